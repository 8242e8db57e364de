//! The state machine that follows one workload through time.
//!
//! [`Machine::step`] takes an [`Observation`] and the time, and does no I/O. The machine has two parts:
//! [`State`] says what the workload is doing, and [`Trouble`] holds the history that only an unhealthy
//! workload needs. Read this file first, then `trouble.rs`.
//!
//! | Files | Job |
//! |---|---|
//! | `state.rs`, `counts.rs`, `rollout.rs`, `outage.rs` | What follows from the workload's counts |
//! | `replica.rs`, `crashes.rs` | One wanted pod, and its crashes |
//! | `replicas.rs`, `unreplaced.rs`, `revision.rs`, `misscheduled.rs`, `uncreated.rs` | Matching pods to replicas |
//! | `lag.rs`, `expiry.rs`, `failure.rs` | When trouble becomes a failure |
//! | `release.rs` | What blocks the first Available and a new version |
//! | `findings.rs`, `wording.rs`, `needs.rs` | The outputs: findings, messages, and the next reads |
//! | `stored.rs`, `restored.rs`, `presumed.rs`, `rebuild.rs` | Going on after a restart |
//!
//! The timers and the proving time are shared with resources, in `crate::timer` and `crate::episode`.
//!
//! A workload is *serving* if it has an available pod or wants none, and *short* if it has fewer available
//! pods than it wants. The *present* template is the one in its spec.

mod counts;
mod crashes;
mod expiry;
mod failure;
mod findings;
mod lag;
mod misscheduled;
mod needs;
mod outage;
mod presumed;
mod rebuild;
mod release;
mod replica;
mod replicas;
mod restored;
mod revision;
mod rollout;
mod state;
mod stored;
mod trouble;
mod uncreated;
mod unreplaced;
mod wording;

use counts::Counts;
pub(super) use findings::{Assessment, ReleaseBlocker, Subject};
use jiff::Timestamp;
pub(super) use needs::Needs;
use release::Release;
pub(super) use restored::Published;
use rollout::Rollout;
use state::State;
use trouble::Trouble;

use super::Workload;
use super::live_read::Agreement;
use super::pods::{Namespace, Pods};
use crate::ledger::workload::{Phase, PodFailure, RolloutState};
use crate::timer;
pub(super) use crate::timer::{Context, Gap};

/// What is known of a workload at one time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observation<'a> {
    pub workload: Result<&'a Workload, Absence>,
    /// The pods and warnings around it, while they are being read.
    pub namespace: Option<&'a Namespace>,
}

/// How an expected workload is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Absence {
    NotFound,
    /// The workload's namespace does not exist either.
    NoNamespace,
    /// The workload has been deleted, and a finalizer keeps it.
    Deleting,
    /// A selector matches some workloads, which are judged by themselves, but not enough.
    TooFew {
        matches: usize,
        wanted: usize,
    },
}

/// What is compared between steps to notice a new template or a recreated object.
#[derive(Clone, Debug, Default)]
struct Identity {
    uid: Box<str>,
    template: Box<str>,
    generation: i64,
}

#[derive(Clone, Debug)]
pub(super) struct Machine {
    state: State,
    identity: Identity,
    /// `None` before the first step, and while the workload is missing.
    counts: Option<Counts>,
    /// When the counts or the template last changed.
    changed_at: Timestamp,
    /// Whether the workload has ever been serving. Until then, having no available pod is no outage.
    has_served: bool,
    release: Release,
    /// Boxed, because most workloads never need it.
    trouble: Option<Box<Trouble>>,
}

impl Identity {
    /// Returns whether a rollout may have started.
    fn update(&mut self, workload: &Workload) -> bool {
        // A template can also change its form when the API server is upgraded, but then the generation stays.
        let renewed = self.uid != workload.uid
            || (self.template != workload.template && self.generation != workload.generation);
        self.uid.clone_from(&workload.uid);
        self.template.clone_from(&workload.template);
        self.generation = workload.generation;
        renewed
    }
}

impl Machine {
    /// A machine with no history. It takes its workload for a new one, which is rolling out unless it is complete.
    pub fn new(now: Timestamp) -> Self {
        Self {
            state: State::Settled,
            identity: Identity::default(),
            counts: None,
            changed_at: now,
            has_served: false,
            release: Release::Unchecked,
            trouble: None,
        }
    }

    /// Assumes that `workload` has finished its last rollout, unless it has old pods.
    pub fn assume_rolled_out(&mut self, workload: &Workload) {
        self.identity.update(workload);
    }

    /// Assumes that the workload has been serving, so that having no available pod is an outage.
    pub fn assume_served(&mut self) {
        self.has_served = true;
    }

    /// Takes over the outage of a selector's member that has gone.
    pub fn take_over_outage(&mut self, gone: Option<&Self>, now: Timestamp) {
        self.has_served = true;
        let outage = gone.and_then(|gone| gone.trouble.as_ref()?.outage);
        self.trouble.get_or_insert_with(|| Box::new(Trouble::new(now))).outage = outage;
    }

    /// Records that changes may have been missed before the next observation.
    pub fn note_gap(&mut self, gap: Gap) {
        let Some(trouble) = &mut self.trouble else { return };
        trouble.outage.iter_mut().for_each(|outage| outage.note_gap(gap));
        trouble.uncreated.note_gap(gap, self.identity.generation);
    }

    /// Records that a read of the API server, begun at `at`, agreed with the last observation.
    pub fn confirm(&mut self, at: Timestamp, agreement: Agreement) {
        if let Some(trouble) = &mut self.trouble {
            trouble.confirmed_at = Some(at);
            if agreement == Agreement::Same {
                trouble.health_confirmed_at = Some(at);
            }
        }
    }

    /// Moves the machine on to `cx.now`, given what is known of the workload.
    pub fn step(&mut self, seen: &Observation, cx: &Context) {
        let mut trouble = self.trouble.take().unwrap_or_else(|| Box::new(Trouble::new(cx.now)));
        self.clamp(&mut trouble, cx.now);
        match seen.workload {
            Ok(workload) => self.step_present(&mut trouble, workload, seen.namespace, cx),
            Err(absence) => self.step_missing(&mut trouble, absence, cx),
        }
        trouble.expire_timers(&mut self.state, self.changed_at, cx);
        self.trouble =
            Some(trouble).filter(|trouble| !matches!(self.state, State::Settled) || !trouble.is_empty());
    }

    fn step_missing(&mut self, trouble: &mut Trouble, absence: Absence, cx: &Context) {
        if !matches!(self.state, State::Missing { .. }) {
            self.state = State::Missing { since: cx.now };
            self.changed_at = cx.now;
        }
        self.identity = Identity::default();
        self.counts = None;
        self.release = Release::Unchecked;
        self.has_served &= !matches!(absence, Absence::TooFew { .. });
        trouble.step_missing(self.has_served, cx);
    }

    fn step_present(
        &mut self,
        trouble: &mut Trouble,
        workload: &Workload,
        namespace: Option<&Namespace>,
        cx: &Context,
    ) {
        let read_pods = || namespace.map_or(Pods::Awaited, |namespace| namespace.pods_of(workload, cx.now));
        // First all that the workload says by itself, as the pods may take a while to come.
        let was_missing = self.identity.template.is_empty();
        let renewed = self.identity.update(workload);
        let counts = Counts::of(workload, read_pods, self.counts, trouble.is_down());
        let before = self.counts.replace(counts);
        if renewed || before != Some(counts) {
            self.changed_at = cx.now;
            self.release = Release::Unchecked;
        }
        if renewed && !was_missing {
            trouble.template_changed();
        }
        self.enter_next_state(trouble, workload, counts, renewed, cx.now);
        if let (State::Rolling(rollout), Some(before)) = (&mut self.state, before.or(trouble.stored_counts()))
        {
            rollout.rescale(workload.kind, before, counts, cx.now);
        }
        trouble.step_counts(before, counts, self.has_served, cx);
        self.has_served |= counts.serving;

        // Then the pods, if the new state needs them.
        let rolling = matches!(self.state, State::Rolling(_));
        // While the counts show old pods, the counts block the version, so the pods need no check yet.
        let checks_release = cx.releasing && (!rolling || (workload.old == 0 && workload.is_observed()));
        trouble.update_pods_wanted(
            workload,
            rolling,
            checks_release && self.release != Release::Clear,
            cx.now,
        );
        let pods = if trouble.pods_wanted_from.is_some() { read_pods() } else { Pods::ByCounts };
        let seen =
            trouble::PodInputs { workload, counts, changed_at: self.changed_at, pods: &pods, namespace };
        trouble.step_pods(&mut self.state, &seen, cx);

        match &pods {
            Pods::Read(list) if checks_release => {
                self.release = Release::check(trouble, list, workload, self.changed_at, cx);
            }
            Pods::ByCounts if checks_release => self.release.go_without_pods(trouble.has_crashed(), cx.now),
            _ if !checks_release && self.release != Release::Clear => self.release = Release::Unchecked,
            _ => {}
        }
        // This step may have ended the need for pods.
        trouble.update_pods_wanted(
            workload,
            rolling,
            checks_release && self.release != Release::Clear,
            cx.now,
        );
    }

    /// `renewed` says that the template has changed, or the object has been recreated.
    fn enter_next_state(
        &mut self,
        trouble: &mut Trouble,
        workload: &Workload,
        counts: Counts,
        renewed: bool,
        now: Timestamp,
    ) {
        // A hung rollout or a missing workload stays a failure in the next state, until something gets
        // better.
        let (was_rolling, failing) = match self.state {
            State::Rolling(rollout) => (true, rollout.state != RolloutState::Moving),
            State::Missing { .. } => (false, trouble.failure.is_some()),
            State::Settled | State::Short { .. } => (false, false),
        };
        let started = renewed || was_rolling || workload.replacing;
        let complete = workload.is_complete() && !counts.is_short();
        let rolling = started && !complete && !workload.is_stopped();
        self.state = match self.state {
            State::Rolling(_) if rolling && !renewed => return,
            _ if rolling => State::Rolling(Rollout::new(
                now,
                if failing { RolloutState::Inherited } else { RolloutState::Moving },
            )),
            State::Short { .. } if counts.is_short() => return,
            _ if counts.is_short() => State::Short { since: now },
            _ => State::Settled,
        };
        match self.state {
            State::Short { .. } if failing => trouble.pass_failure_to_pods(PodFailure::Unavailable),
            // A paused rollout may leave a surge pod that is stuck.
            State::Settled if failing && !complete => {
                _ = trouble.replicas.fail_unavailable(PodFailure::Unavailable)
            }
            _ => {}
        }
        if started && complete {
            trouble.rollout_finished();
        }
    }

    /// Pulls every time back to `now`, in case the clock has been set back.
    fn clamp(&mut self, trouble: &mut Trouble, now: Timestamp) {
        match &mut self.state {
            State::Settled => {}
            State::Rolling(rollout) => timer::clamp([&mut rollout.began, &mut rollout.since], now),
            State::Short { since } | State::Missing { since } => timer::clamp([since], now),
        }
        timer::clamp([&mut self.changed_at], now);
        trouble.clamp(now);
    }

    pub fn phase(&self) -> Phase {
        match self.state {
            State::Settled => Phase::Settled,
            State::Rolling(_) => Phase::Rolling,
            State::Short { .. } => Phase::Short,
            State::Missing { .. } => Phase::Missing,
        }
    }

    pub fn has_served(&self) -> bool {
        self.has_served
    }

    /// Whether only a change to the workload can change anything.
    pub fn is_idle(&self) -> bool {
        self.trouble.is_none()
    }
}
