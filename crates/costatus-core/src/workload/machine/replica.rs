//! One wanted pod through time. When the pod is replaced, its trouble passes to the replacement.

use std::time::Duration;

use jiff::Timestamp;

use super::crashes::{Crash, CrashLog, Freshness, Run};
use super::episode::{Proof, Proving};
use super::timer::{Context, Stopwatch, Timer, before, clamp};
use crate::ledger::workload::PodFailure;
use crate::text;
use crate::time::{after, until};
use crate::workload::pods::{Cause, CauseKind, ContainerState, Pod, Topic, Warnings};

/// What all the replicas of a workload go by in one step.
pub(super) struct Setting<'a> {
    pub cx: &'a Context<'a>,
    pub warnings: &'a Warnings,
    pub fresh: Freshness,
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
    pub presence: Presence,
    /// Whether this pod has ever been available.
    pub has_served: bool,
    /// Whether this pod continues the time of an earlier one.
    pub is_replacement: bool,
    /// The time in which the workload was short of it.
    pub away: Stopwatch,
    /// How often it has stopped being available.
    pub losses: u8,
    /// The longest that it has stayed available between two losses.
    pub longest_stay: Duration,
    /// Why it is not available, or last was not.
    pub cause: Option<Cause>,
    pub fault: Option<Fault>,
    pub crashes: Vec<CrashLog>,
    /// While it is vacant: until when it is kept, even if the counts show no gap.
    pub kept_until: Option<Timestamp>,
    /// The failure that is published about it.
    pub failure: Option<PodFailure>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Presence {
    /// The pod is terminating, finished or gone, and has no replacement yet.
    #[default]
    Vacant,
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
    /// Makes it stand for `pod`. A pod of another template does not answer for the crashes of its predecessor.
    pub fn assign(&mut self, pod: &Pod) {
        if self.revision == pod.revision && self.failure.is_some() {
            let unproved = std::mem::take(&mut self.crashes).into_iter().filter(|log| !log.is_proved());
            self.crashes = unproved.map(CrashLog::for_replacement).collect();
        } else {
            self.crashes.clear();
        }
        if self.revision != pod.revision {
            (self.fault, self.losses) = (None, 0);
        }
        // The next pod may be rejected as well, so that cause stays until a kubelet has taken it on.
        self.cause.take_if(|cause| cause.kind != CauseKind::Rejected || self.fault.is_none());
        self.kept_until = None;
        (self.pod, self.revision, self.slot) =
            (pod.name.clone(), pod.revision.clone(), pod.slot().map(Into::into));
        (self.node, self.presence, self.has_served) = (pod.node.clone(), Presence::Unready, false);
    }

    /// Takes in that its pod is no longer live. `remains` is that pod, if it still exists.
    pub fn vacate(&mut self, remains: Option<&Pod>, now: Timestamp) {
        if self.is_available() && self.failure.is_none() {
            // A healthy pod was drained or deleted, so its replacement starts with a clean record.
            (self.away, self.losses, self.cause) = (Stopwatch::default(), 0, None);
        }
        self.presence = Presence::Vacant;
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

    /// Takes in its live pod. Returns the crashes that are news.
    pub fn step(&mut self, pod: &Pod, misscheduled: bool, setting: &Setting) -> Vec<Crash> {
        self.node.clone_from(&pod.node);
        self.close_gap(pod, setting);
        let crashes = self.step_containers(pod, setting);
        self.step_presence(pod, misscheduled, !crashes.is_empty(), setting);
        self.step_cause(pod, setting);
        crashes
    }

    /// Of a time in which the pods were not followed, only the part counts that this pod shows to be broken.
    fn close_gap(&mut self, pod: &Pod, setting: &Setting) {
        let Freshness::UnseenSince(unseen) = setting.fresh else { return };
        let last_seen = unseen.max(setting.known_until);
        let away_since = if pod.has_been_ready() { pod.ready_changed } else { pod.created };
        if self.failure.is_none() && last_seen < away_since && away_since <= setting.cx.now {
            self.away.skip(last_seen, away_since, setting.cx);
            self.fault.take_if(|_| pod.has_been_ready());
        }
    }

    fn step_containers(&mut self, pod: &Pod, setting: &Setting) -> Vec<Crash> {
        let mut news = Vec::new();
        for container in &pod.containers {
            let known = self.crashes.iter().any(|log| log.container == container.name);
            if !known && container.last_exit.as_ref().is_some_and(|exit| exit.is_crash) {
                self.crashes.push(CrashLog::new(&container.name));
            }
            let Some(log) = self.crashes.iter_mut().find(|log| log.container == container.name) else {
                continue;
            };
            let crash = log.step(pod, container, setting.fresh, setting.cx.now);
            if pod.is_on_lost_node() {
                // Its status is frozen, so it proves nothing.
                log.interrupt();
            }
            log.read_warnings(pod, setting.warnings);
            // A crash is a fact, so unlike a timer it needs no read to confirm it.
            if crash.zip(log.loop_timer(setting.cx)).is_some_and(|(crash, timer)| crash.at > timer.due) {
                self.failure = Some(PodFailure::Failing);
            }
            news.extend(crash);
        }
        news
    }

    fn step_presence(&mut self, pod: &Pod, misscheduled: bool, crashed: bool, setting: &Setting) {
        let Setting { cx, fresh, .. } = *setting;
        let changed_at = match fresh {
            Freshness::Followed => cx.now,
            Freshness::UnseenSince(_) => pod.ready_changed.min(cx.now),
        };
        let was = self.presence;
        let unbroken =
            self.readiness().filter(|was| pod.ready && was.on_node == pod.ready_changed && !crashed);
        let readiness = unbroken.unwrap_or(Readiness { since: changed_at, on_node: pod.ready_changed });
        self.presence = match pod.ready {
            true if after(readiness.since, setting.min_ready) <= setting.as_of => {
                Presence::Available(readiness)
            }
            true => Presence::Ready(readiness),
            false if misscheduled => Presence::Misscheduled,
            false => Presence::Unready,
        };
        if let Presence::Available(last) = was {
            let stayed = until(last.since, cx.now);
            if stayed >= cx.timeouts.shortfall && self.failure.is_none() {
                self.forget_absences();
            }
            if unbroken.is_none() {
                self.longest_stay =
                    if self.losses == 0 { Duration::ZERO } else { self.longest_stay.max(stayed) };
                self.losses = self.losses.saturating_add(1);
            }
        }
        if fresh != Freshness::Followed && !pod.ready && pod.has_been_ready() {
            let lost_unseen = was == Presence::Unready && self.away.running_since.is_none();
            (self.has_served, self.losses) = (true, self.losses.saturating_add(lost_unseen.into()));
        }
        self.time_absence(Some(pod), setting);
        if self.is_available() && !std::mem::replace(&mut self.has_served, true) && self.failure.is_none() {
            // That was a pod's start, as after scaling or a drain, and adds nothing now that it has succeeded.
            self.forget_absences();
        }
    }

    /// Runs the stopwatch while the workload is short of this replica.
    pub fn time_absence(&mut self, pod: Option<&Pod>, setting: &Setting) {
        let now = setting.cx.now;
        let missed =
            setting.short && !matches!(self.presence, Presence::Available(_) | Presence::Misscheduled);
        match (missed, setting.fresh) {
            (true, Freshness::Followed) => self.away.start(now),
            // A node's time in the future says nothing, and excuses nothing.
            (true, Freshness::UnseenSince(unseen)) => {
                let on_node = pod.map(|pod| pod.ready_changed).filter(|changed| *changed <= now);
                self.away.start(on_node.map_or(unseen, |changed| changed.max(unseen)));
            }
            (false, Freshness::Followed) => self.away.stop(now, setting.cx),
            (false, Freshness::UnseenSince(unseen)) => self.away.stop(unseen, setting.cx),
        }
    }

    fn step_cause(&mut self, pod: &Pod, setting: &Setting) {
        let Setting { cx, warnings, .. } = *setting;
        let mut cause = pod.cause.clone();
        if self.cause.as_ref().is_some_and(|known| known.kind == CauseKind::Rejected) {
            if cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::NotStarted) {
                self.fault = self.fault.map(|fault| Fault { showing: false, ..fault });
                return;
            }
            // A rejected pod counts only until it has been replaced.
            (self.cause, self.fault) = (None, None);
        }
        let mut fault_since = cause.as_ref().filter(|cause| cause.is_fault()).map(|_| match setting.fresh {
            Freshness::Followed => cx.now,
            Freshness::UnseenSince(_) => {
                self.away.running_since.map_or(cx.now, |away| away.max(setting.known_until).min(cx.now))
            }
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
                if let Some(rolling_since) = setting.rolling_since.filter(|_| keeps_failing) {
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
            .filter(|fault| fault.showing && self.presence != Presence::Misscheduled)
            .map(|fault| Timer::new(fault.since, cx.timeouts.error));
        let down =
            self.crashes.iter().filter(|log| log.run == Run::Crashed && self.presence != Presence::Vacant);
        let failing = fault.into_iter().chain(down.filter_map(|log| log.loop_timer(cx)));
        // `rollout` is how long the user gives a new pod.
        let in_rollout =
            rolling_since.zip(self.away.running_since).is_some_and(|(rollout, away)| away >= rollout);
        let limit = cx.timeouts.shortfall.max(if in_rollout { cx.timeouts.rollout } else { Duration::ZERO });
        let away = self.away.timer(limit, cx).map(|timer| (PodFailure::Unavailable, timer));
        failing
            .map(|timer| (PodFailure::Failing, timer))
            .chain(away)
            .filter(|(failure, _)| self.failure < Some(*failure))
    }

    /// Whether its failure outlasts its being available, because it has crashed or relapsed.
    pub fn needs_proof(&self) -> bool {
        self.has_unproved_crash() || (self.losses > 1 && self.failure != Some(PodFailure::Failing))
    }

    pub fn has_unproved_crash(&self) -> bool {
        self.crashes.iter().any(|log| !log.is_proved())
    }

    /// The proof that is under way, if it is available and needs one.
    pub fn proof(&self, proving: Proving) -> Option<Proof> {
        let Presence::Available(readiness) = self.presence else { return None };
        if self.has_unproved_crash() {
            let mut proofs = self.crashes.iter().filter(|log| !log.is_proved()).map(|log| log.proof(proving));
            return proofs.next()?.and_then(|first| proofs.try_fold(first, |all, next| Some(all.and(next?))));
        }
        self.needs_proof().then(|| proving.after_relapses(self.longest_stay).of_run(readiness.since))
    }

    /// Ends its loops and its failure, as far as they are over.
    pub fn recover(&mut self, proving: Proving, as_of: Timestamp) {
        self.crashes.iter_mut().for_each(|log| log.prove(proving, as_of));
        let over = match self.presence {
            Presence::Available(_) if self.needs_proof() => {
                self.proof(proving).is_some_and(|proof| proof.complete <= as_of)
            }
            Presence::Available(_) => true,
            Presence::Misscheduled => !self.has_unproved_crash(),
            _ => false,
        };
        if over && self.failure.take().is_some() && (self.needs_proof() || self.losses == 0) {
            self.forget_absences();
        }
    }

    pub fn forget_absences(&mut self) {
        (self.away.total, self.losses, self.longest_stay) = (Duration::ZERO, 0, Duration::ZERO);
    }

    pub fn is_available(&self) -> bool {
        matches!(self.presence, Presence::Available(_))
    }

    pub fn readiness(&self) -> Option<Readiness> {
        match self.presence {
            Presence::Ready(readiness) | Presence::Available(readiness) => Some(readiness),
            _ => None,
        }
    }

    /// Whether an Event may say more than its status does.
    pub fn wants_warnings(&self) -> bool {
        let unexplained = |cause: &Cause| matches!(cause.kind, CauseKind::Creating | CauseKind::Probe);
        self.crashes.iter().any(CrashLog::wants_warnings)
            || ((self.presence == Presence::Unready || self.needs_proof())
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
        let stands_in =
            self.has_unproved_crash() && !self.has_crashed_itself() && self.presence != Presence::Vacant;
        let what = match (self.cause.as_ref().filter(outranks_crash), crash, &self.cause) {
            (.., Some(own)) if stands_in && self.readiness().is_none() => own.text.clone(),
            (_, crash, _) if stands_in => {
                text::colons(["replaces a pod that was crash-looping", &crash.unwrap_or_default()])
            }
            (None, Some(crash), _) if self.is_looping() || self.failure == Some(PodFailure::Failing) => {
                format!("is crash-looping ({crash})")
            }
            (None, Some(crash), _) => format!("has crashed ({crash})"),
            (None, None, _) if self.presence == Presence::Vacant && self.fault.is_none() => {
                "has no replacement yet".to_owned()
            }
            (None, None, _) if matches!(self.presence, Presence::Ready(_)) && self.losses < 2 => {
                "has not been ready for minReadySeconds yet".to_owned()
            }
            (.., Some(cause)) => cause.text.clone(),
            (.., None) => "is not ready".to_owned(),
        };
        let node = self.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        format!("pod {}{node} {what}", self.pod)
    }

    pub fn clamp(&mut self, now: Timestamp) {
        let ready = match &mut self.presence {
            Presence::Ready(readiness) | Presence::Available(readiness) => Some(&mut readiness.since),
            _ => None,
        };
        let fault = self.fault.as_mut().map(|fault| &mut fault.since);
        clamp([ready, fault, self.away.running_since.as_mut()].into_iter().flatten(), now);
        self.crashes.iter_mut().for_each(|log| log.clamp(now));
    }
}
