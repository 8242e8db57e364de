//! One replica: a pod that the workload wants, followed through its replacements. The timers and the failure
//! belong to the replica, not to the pod, so deleting a failing pod neither resets a timer nor clears
//! Degraded.

use std::time::Duration;

use jiff::Timestamp;

use super::crashes::{Crash, CrashLog, Freshness, Run};
use crate::episode::{Proof, Proving};
use crate::ledger::workload::PodFailure;
use crate::text;
use crate::time::{after, until};
use crate::timer::{Context, Stopwatch, Timer, before, clamp};
use crate::workload::pods::{Cause, CauseKind, ContainerState, Pod, Topic, Warnings};

/// The inputs that all the replicas of a workload share in one step.
pub(super) struct ReplicaInputs<'a> {
    pub cx: &'a Context<'a>,
    pub warnings: &'a Warnings,
    pub freshness: Freshness,
    /// The latest time at which the pods are known to have been as they are.
    pub as_of: Timestamp,
    /// When the workload's counts last changed.
    pub changed_at: Timestamp,
    /// Any trouble that began before this is known already, from the ledger.
    pub known_until: Timestamp,
    pub min_ready: Duration,
    /// The workload has fewer available pods than it wants.
    pub short: bool,
    /// When the rollout that is under way began.
    pub rolling_since: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Replica {
    pub pod: Box<str>,
    pub node: Option<Box<str>>,
    /// See [`Pod::slot`].
    pub slot: Option<Box<str>>,
    pub revision: Box<str>,
    pub state: ReplicaState,
    /// Whether this pod has ever been available.
    pub has_served: bool,
    /// Whether this pod continues the time of an earlier one.
    pub is_replacement: bool,
    /// The time for which this replica has been unavailable while the workload was short of pods.
    pub unavailable_time: Stopwatch,
    /// How often it has stopped being available.
    pub losses: u8,
    /// The longest that it has stayed available between two losses.
    pub longest_available: Duration,
    /// Why it is not available, or last was not.
    pub cause: Option<Cause>,
    pub fault: Option<Fault>,
    pub crashes: Vec<CrashLog>,
    /// While it has no pod: until when it is kept, even if the counts show no pod missing.
    pub kept_until: Option<Timestamp>,
    /// The failure that is published about it.
    pub failure: Option<PodFailure>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ReplicaState {
    /// The pod is terminating, finished or gone, and has no replacement yet.
    #[default]
    Unreplaced,
    Unready,
    /// A DaemonSet's unready pod on a dead or tainted node, which the DaemonSet no longer wants.
    Misscheduled,
    /// Ready, but not yet for `minReadySeconds`.
    Ready(Readiness),
    Available(Readiness),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Readiness {
    pub since: Timestamp,
    /// The same time on the node. If it changes, the pod has been unready in between.
    on_node: Timestamp,
}

/// Something that keeps a pod from running, and is `PodsFailing` if it lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fault {
    pub since: Timestamp,
    /// False between two attempts, as when a rejected pod's replacement has yet to be rejected.
    pub showing: bool,
}

impl Replica {
    /// Makes `pod` this replica's pod. A pod of another template does not inherit the crashes of its
    /// predecessor.
    pub fn assign(&mut self, pod: &Pod) {
        if self.revision == pod.revision && self.failure.is_some() {
            let unproved = std::mem::take(&mut self.crashes).into_iter().filter(|log| !log.is_proved());
            self.crashes = unproved.map(CrashLog::for_replacement).collect();
        } else {
            self.crashes.clear();
        }
        if self.revision != pod.revision {
            self.fault = None;
            self.losses = 0;
        }
        // The next pod may be rejected as well, so that cause stays until a kubelet has taken it on.
        self.cause.take_if(|cause| cause.kind != CauseKind::Rejected || self.fault.is_none());
        self.kept_until = None;
        self.pod = pod.name.clone();
        self.revision = pod.revision.clone();
        self.slot = pod.slot().map(Into::into);
        self.node.clone_from(&pod.node);
        self.state = ReplicaState::Unready;
        self.has_served = false;
    }

    /// Records that the replica's pod is no longer live. `remains` is that pod, if the object still exists.
    pub fn lose_pod(&mut self, remains: Option<&Pod>, now: Timestamp) {
        if self.is_available() && self.failure.is_none() {
            // A healthy pod was drained or deleted, so its replacement starts with a clean record.
            self.unavailable_time = Stopwatch::default();
            self.losses = 0;
            self.cause = None;
        }
        self.state = ReplicaState::Unreplaced;
        self.crashes.iter_mut().for_each(CrashLog::interrupt);
        self.fault = self.fault.map(|fault| Fault { showing: false, ..fault });
        match remains.and_then(|pod| pod.cause.as_ref()) {
            Some(cause) if cause.is_fault() => {
                self.cause = Some(cause.clone());
                self.fault =
                    Some(Fault { since: self.fault.map_or(now, |fault| fault.since), showing: true });
            }
            Some(cause) if self.cause.is_none() => self.cause = Some(cause.clone()),
            _ => {}
        }
    }

    /// Updates the replica from its live pod. Returns the crashes that were not known before.
    pub fn step(&mut self, pod: &Pod, misscheduled: bool, inputs: &ReplicaInputs) -> Vec<Crash> {
        self.node.clone_from(&pod.node);
        self.close_gap(pod, inputs);
        let crashes = self.step_containers(pod, inputs);
        self.step_state(pod, misscheduled, !crashes.is_empty(), inputs);
        self.step_cause(pod, inputs);
        crashes
    }

    /// After a gap in observation, counts only the time since the pod's own status says it became unready.
    fn close_gap(&mut self, pod: &Pod, inputs: &ReplicaInputs) {
        let Freshness::UnseenSince(unseen) = inputs.freshness else { return };
        let last_seen = unseen.max(inputs.known_until);
        let unavailable_since = if pod.has_been_ready() { pod.ready_changed } else { pod.created };
        if self.failure.is_none() && last_seen < unavailable_since && unavailable_since <= inputs.cx.now {
            self.unavailable_time.skip(last_seen, unavailable_since, inputs.cx);
            self.fault.take_if(|_| pod.has_been_ready());
        }
    }

    fn step_containers(&mut self, pod: &Pod, inputs: &ReplicaInputs) -> Vec<Crash> {
        let mut new_crashes = Vec::new();
        for container in &pod.containers {
            let known = self.crashes.iter().any(|log| log.container == container.name);
            if !known && container.last_exit.as_ref().is_some_and(|exit| exit.is_crash) {
                self.crashes.push(CrashLog::new(&container.name));
            }
            let Some(log) = self.crashes.iter_mut().find(|log| log.container == container.name) else {
                continue;
            };
            let crash = log.step(pod, container, inputs.freshness, inputs.cx.now);
            if pod.is_on_lost_node() {
                // The status of a pod on a lost node is frozen, so it does not show that the container still
                // runs.
                log.interrupt();
            }
            log.read_warnings(pod, inputs.warnings);
            // A crash is a fact, so unlike a timer it needs no read to confirm it.
            if crash.zip(log.loop_timer(inputs.cx)).is_some_and(|(crash, timer)| crash.at > timer.due) {
                self.failure = Some(PodFailure::Failing);
            }
            new_crashes.extend(crash);
        }
        new_crashes
    }

    fn step_state(&mut self, pod: &Pod, misscheduled: bool, crashed: bool, inputs: &ReplicaInputs) {
        let ReplicaInputs { cx, freshness, .. } = *inputs;
        let changed_at = match freshness {
            Freshness::Continuous => cx.now,
            Freshness::UnseenSince(_) => pod.ready_changed.min(cx.now),
        };
        let was = self.state;
        let unbroken =
            self.readiness().filter(|was| pod.ready && was.on_node == pod.ready_changed && !crashed);
        let readiness = unbroken.unwrap_or(Readiness { since: changed_at, on_node: pod.ready_changed });
        self.state = match pod.ready {
            true if after(readiness.since, inputs.min_ready) <= inputs.as_of => {
                ReplicaState::Available(readiness)
            }
            true => ReplicaState::Ready(readiness),
            false if misscheduled => ReplicaState::Misscheduled,
            false => ReplicaState::Unready,
        };
        if let ReplicaState::Available(last) = was {
            let available_for = until(last.since, cx.now);
            if available_for >= cx.timeouts.shortfall && self.failure.is_none() {
                self.reset_unavailable_time();
            }
            if unbroken.is_none() {
                self.longest_available =
                    if self.losses == 0 { Duration::ZERO } else { self.longest_available.max(available_for) };
                self.losses = self.losses.saturating_add(1);
            }
        }
        if freshness != Freshness::Continuous && !pod.ready && pod.has_been_ready() {
            let lost_unseen = was == ReplicaState::Unready && self.unavailable_time.running_since.is_none();
            self.has_served = true;
            self.losses = self.losses.saturating_add(lost_unseen.into());
        }
        self.track_unavailable_time(Some(pod), inputs);
        if self.is_available() && !std::mem::replace(&mut self.has_served, true) && self.failure.is_none() {
            // A new pod has become available, as after scaling or a drain. Its startup time counts towards no
            // later failure.
            self.reset_unavailable_time();
        }
    }

    /// Runs the stopwatch while the workload is short of this replica.
    pub fn track_unavailable_time(&mut self, pod: Option<&Pod>, inputs: &ReplicaInputs) {
        let now = inputs.cx.now;
        let missed =
            inputs.short && !matches!(self.state, ReplicaState::Available(_) | ReplicaState::Misscheduled);
        match (missed, inputs.freshness) {
            (true, Freshness::Continuous) => self.unavailable_time.start(now),
            // A time in the future comes from a wrong clock on the node, and must not delay the timer.
            (true, Freshness::UnseenSince(unseen)) => {
                let on_node = pod.map(|pod| pod.ready_changed).filter(|changed| *changed <= now);
                self.unavailable_time.start(on_node.map_or(unseen, |changed| changed.max(unseen)));
            }
            (false, Freshness::Continuous) => self.unavailable_time.stop(now, inputs.cx),
            (false, Freshness::UnseenSince(unseen)) => self.unavailable_time.stop(unseen, inputs.cx),
        }
    }

    /// Updates why the pod is not ready, and the fault if that cause is one.
    fn step_cause(&mut self, pod: &Pod, inputs: &ReplicaInputs) {
        let ReplicaInputs { cx, warnings, .. } = *inputs;
        let mut cause = pod.cause.clone();
        if self.cause.as_ref().is_some_and(|known| known.kind == CauseKind::Rejected) {
            if cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::NotStarted) {
                self.fault = self.fault.map(|fault| Fault { showing: false, ..fault });
                return;
            }
            // A rejected pod counts only until it has been replaced.
            self.cause = None;
            self.fault = None;
        }
        let mut fault_since =
            cause.as_ref().filter(|cause| cause.is_fault()).map(|_| match inputs.freshness {
                Freshness::Continuous => cx.now,
                Freshness::UnseenSince(_) => self
                    .unavailable_time
                    .running_since
                    .map_or(cx.now, |since| since.max(inputs.known_until).min(cx.now)),
            });
        if let Some(cause) = &mut cause {
            let warning = match cause.kind {
                CauseKind::Creating => warnings.about(&pod.uid, Topic::Setup),
                CauseKind::Probe => warnings.about(&pod.uid, Topic::ReadinessProbe),
                _ => None,
            };
            if let Some(warning) = warning {
                cause.text = format!("{}: {}", cause.text, warning.text);
                // Outside a rollout, a volume or sandbox waits for its node, which is a shortfall like any other.
                let keeps_failing =
                    cause.kind == CauseKind::Creating && warning.lasted() >= cx.timeouts.error / 4;
                if let Some(rolling_since) = inputs.rolling_since.filter(|_| keeps_failing) {
                    fault_since = Some(before(cx.now, warning.lasted()).max(rolling_since));
                }
            }
        }
        let runs =
            pod.ready || pod.containers.iter().any(|it| matches!(it.state, ContainerState::Running { .. }));
        self.fault = match (fault_since, self.fault) {
            (Some(since), earlier) => {
                Some(Fault { since: earlier.map_or(since, |fault| fault.since), showing: true })
            }
            (None, earlier) => earlier.filter(|_| !runs).map(|fault| Fault { showing: false, ..fault }),
        };
        if let Some(cause) = cause
            && !self.cause.as_ref().is_some_and(|known| known.covers(&cause))
        {
            self.cause = Some(cause);
        }
    }

    /// The timers that end in a failure if nothing changes.
    pub fn timers(
        &self,
        rolling_since: Option<Timestamp>,
        cx: &Context,
    ) -> impl Iterator<Item = (PodFailure, Timer)> {
        let fault = self
            .fault
            .filter(|fault| fault.showing && self.state != ReplicaState::Misscheduled)
            .map(|fault| Timer::new(fault.since, cx.timeouts.error));
        let down = self
            .crashes
            .iter()
            .filter(|log| log.run == Run::Crashed && self.state != ReplicaState::Unreplaced);
        let failing = fault.into_iter().chain(down.filter_map(|log| log.loop_timer(cx)));
        // A pod that became unavailable during a rollout gets the `rollout` timeout, if that is longer than
        // `shortfall`.
        let in_rollout = rolling_since
            .zip(self.unavailable_time.running_since)
            .is_some_and(|(rollout, since)| since >= rollout);
        let limit = cx.timeouts.shortfall.max(if in_rollout { cx.timeouts.rollout } else { Duration::ZERO });
        let unavailable =
            self.unavailable_time.timer(limit, cx).map(|timer| (PodFailure::Unavailable, timer));
        failing
            .map(|timer| (PodFailure::Failing, timer))
            .chain(unavailable)
            .filter(|(failure, _)| self.failure < Some(*failure))
    }

    /// Whether the replica must stay available for the proving time, because it has crashed or relapsed.
    pub fn needs_proof(&self) -> bool {
        self.has_unproved_crash() || (self.losses > 1 && self.failure != Some(PodFailure::Failing))
    }

    pub fn has_unproved_crash(&self) -> bool {
        self.crashes.iter().any(|log| !log.is_proved())
    }

    /// The proof that is under way, if it is available and needs one.
    pub fn proof(&self, proving: Proving) -> Option<Proof> {
        let ReplicaState::Available(readiness) = self.state else { return None };
        if self.has_unproved_crash() {
            let mut proofs = self.crashes.iter().filter(|log| !log.is_proved()).map(|log| log.proof(proving));
            return proofs.next()?.and_then(|first| proofs.try_fold(first, |all, next| Some(all.and(next?))));
        }
        self.needs_proof().then(|| proving.after_relapses(self.longest_available).of_run(readiness.since))
    }

    /// Clears the crash loops and the failure that are proved to be over at `as_of`.
    pub fn recover(&mut self, proving: Proving, as_of: Timestamp) {
        self.crashes.iter_mut().for_each(|log| log.prove(proving, as_of));
        let over = match self.state {
            ReplicaState::Available(_) if self.needs_proof() => {
                self.proof(proving).is_some_and(|proof| proof.complete <= as_of)
            }
            ReplicaState::Available(_) => true,
            ReplicaState::Misscheduled => !self.has_unproved_crash(),
            _ => false,
        };
        if over && self.failure.take().is_some() && (self.needs_proof() || self.losses == 0) {
            self.reset_unavailable_time();
        }
    }

    pub fn reset_unavailable_time(&mut self) {
        self.unavailable_time.total = Duration::ZERO;
        self.losses = 0;
        self.longest_available = Duration::ZERO;
    }

    /// Forgets what can be kept up to date only while the pod is observed.
    pub fn keep_only_crashes(&mut self) {
        self.state = ReplicaState::default();
        self.unavailable_time = Stopwatch::default();
        self.losses = 0;
        self.fault = None;
    }

    pub fn is_available(&self) -> bool {
        matches!(self.state, ReplicaState::Available(_))
    }

    pub fn readiness(&self) -> Option<Readiness> {
        match self.state {
            ReplicaState::Ready(readiness) | ReplicaState::Available(readiness) => Some(readiness),
            _ => None,
        }
    }

    /// Whether an Event may say more than its status does.
    pub fn wants_warnings(&self) -> bool {
        let unexplained = |cause: &Cause| matches!(cause.kind, CauseKind::Creating | CauseKind::Probe);
        self.crashes.iter().any(CrashLog::wants_warnings)
            || ((self.state == ReplicaState::Unready || self.needs_proof())
                && !self.has_crashed_itself()
                && self.cause.as_ref().is_some_and(unexplained))
    }

    /// Whether a crash that is not proved over is this pod's, and not only its predecessor's.
    fn has_crashed_itself(&self) -> bool {
        self.crashes.iter().any(|log| !log.is_proved() && log.counted.is_some())
    }

    fn is_looping(&self) -> bool {
        self.crashes.iter().any(|log| log.loop_since.is_some() || log.is_down_again())
            || self.cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::BackOff)
    }

    /// Such as `pod a-1 on node n is crash-looping (...)`. The words stay the same through a crash cycle.
    pub fn describe(&self) -> String {
        let crash = self.crashes.iter().filter(|log| !log.is_proved()).find_map(CrashLog::describe);
        let outranks_crash = |cause: &&Cause| {
            self.readiness().is_none()
                && matches!(
                    cause.kind,
                    CauseKind::Pull | CauseKind::Refused | CauseKind::Rejected | CauseKind::NodeLost
                )
        };
        let inherited_crash =
            self.has_unproved_crash() && !self.has_crashed_itself() && self.state != ReplicaState::Unreplaced;
        let what = match (self.cause.as_ref().filter(outranks_crash), crash, &self.cause) {
            (.., Some(own)) if inherited_crash && self.readiness().is_none() => own.text.clone(),
            (_, crash, _) if inherited_crash => {
                text::colons(["replaces a pod that was crash-looping", &crash.unwrap_or_default()])
            }
            (None, Some(crash), _) if self.is_looping() || self.failure == Some(PodFailure::Failing) => {
                format!("is crash-looping ({crash})")
            }
            (None, Some(crash), _) => format!("has crashed ({crash})"),
            (None, None, _) if self.state == ReplicaState::Unreplaced && self.fault.is_none() => {
                "has no replacement yet".to_owned()
            }
            (None, None, _) if matches!(self.state, ReplicaState::Ready(_)) && self.losses < 2 => {
                "has not been ready for minReadySeconds yet".to_owned()
            }
            (.., Some(cause)) => cause.text.clone(),
            (.., None) => "is not ready".to_owned(),
        };
        let node = self.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        format!("pod {}{node} {what}", self.pod)
    }

    pub fn clamp(&mut self, now: Timestamp) {
        let ready = match &mut self.state {
            ReplicaState::Ready(readiness) | ReplicaState::Available(readiness) => Some(&mut readiness.since),
            _ => None,
        };
        let fault = self.fault.as_mut().map(|fault| &mut fault.since);
        clamp([ready, fault, self.unavailable_time.running_since.as_mut()].into_iter().flatten(), now);
        self.crashes.iter_mut().for_each(|log| log.clamp(now));
    }
}
