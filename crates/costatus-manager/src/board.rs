//! Where sources leave their latest words, and the actor leaves what it has published.
//!
//! There is one slot for each source and no queue, so a flood of reports takes no more memory than one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use costatus_api::WorkloadKind;
use costatus_core::Timeouts;
use costatus_core::status::{GenerationStart, Goal, Inputs, Report, State, Voice};
use costatus_core::workload::{Expected, Plan};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::watch::Wake;

/// Longer than the actor's longest rest and all the requests of one turn together.
const STUCK_AFTER: Duration = Duration::from_mins(1);

/// Is told of each reconcile: the source, how long it took, and whether it succeeded.
pub type Observer = Arc<dyn Fn(&str, Duration, bool) + Send + Sync>;
pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// A panic elsewhere must not silence every other source.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whose the ClusterOperator is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ownership {
    /// It has not been read yet.
    #[default]
    Unknown,
    /// Ours.
    Ours,
    /// Someone else's; the annotation may say whose.
    Taken(Option<String>),
    /// It was deleted, and is not to be made again.
    Gone,
}

/// How many status writes ended each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Writes {
    /// It landed.
    pub ok: u64,
    /// Someone else wrote first.
    pub conflict: u64,
    /// Anything else.
    pub error: u64,
}

/// What is stored in the cluster, never what is only meant to be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// Whose the ClusterOperator is.
    pub ownership: Ownership,
    /// The stored status. `None` until it has been read.
    pub state: Option<Arc<State>>,
    /// Whether this process has written that status, or found it right.
    pub verified: bool,
    /// The revision of the goal that every source has answered.
    pub answered: Option<u64>,
    /// The revision of the goal that is rolled out in full.
    pub rolled_out: Option<u64>,
    /// How many workloads are ready.
    pub ready: usize,
    /// How many workloads are expected.
    pub desired: usize,
    /// The outcomes of writes.
    pub writes: Writes,
    /// How often each condition has changed its status.
    pub transitions: BTreeMap<String, u64>,
}

/// The state that one StatusManager's tasks share.
pub struct Board {
    pub(crate) name: String,
    pub(crate) wake: Wake,
    pub(crate) clock: Clock,
    pub(crate) snapshot: watch::Sender<Snapshot>,
    pub(crate) desk: Mutex<Desk>,
}

#[derive(Default)]
pub(crate) struct Desk {
    pub inputs: Inputs,
    pub timeouts: Timeouts,
    pub plans: BTreeMap<WorkloadKind, (Option<Arc<Plan>>, Wake)>,
    pub deletion_is_final: bool,
    pub observer: Option<Observer>,
    pub heartbeat: Option<Instant>,
    /// The sources that come and go with their conditions.
    guests: Vec<String>,
}

impl Board {
    pub(crate) fn new(name: &str, clock: Clock) -> Arc<Self> {
        let (wake, snapshot, desk) = Default::default();
        Arc::new(Self { name: name.to_owned(), wake, clock, snapshot, desk })
    }

    pub(crate) fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// Changes one source's voice. `change` returns whether the actor needs to know.
    pub(crate) fn speak(&self, source: &str, change: impl FnOnce(&mut Voice, &Timeouts, Timestamp) -> bool) {
        let desk = &mut *lock(&self.desk);
        if desk.inputs.sources.get_mut(source).is_some_and(|voice| change(voice, &desk.timeouts, self.now()))
        {
            self.wake.notify_one();
        }
    }

    /// Follows what is published.
    pub fn snapshots(&self) -> watch::Receiver<Snapshot> {
        self.snapshot.subscribe()
    }

    /// What is published now.
    pub fn snapshot(&self) -> Snapshot {
        self.snapshot.borrow().clone()
    }

    /// False if the actor has stopped turning. An API server that is down does not stop it.
    pub fn is_responsive(&self) -> bool {
        lock(&self.desk).heartbeat.is_none_or(|beat| beat.elapsed() < STUCK_AFTER)
    }

    /// Sets the goal and the expected workloads together, and returns their revision. Without `workloads`,
    /// no workload source can answer the new goal until a later call gives them.
    pub fn plan(
        &self,
        goal: Goal,
        timeouts: Timeouts,
        workloads: Option<&[(WorkloadKind, Expected)]>,
    ) -> u64 {
        let of_kind = |all: &[(WorkloadKind, Expected)], kind| {
            all.iter().filter(|(has, _)| *has == kind).map(|(_, expected)| expected.clone()).collect()
        };
        let mut desk = lock(&self.desk);
        desk.timeouts = timeouts;
        let same_generation = desk.inputs.goal.as_ref().is_some_and(|old| old.generation == goal.generation);
        let start = match desk.inputs.generation_start {
            Some(start) if same_generation => GenerationStart { grace: timeouts.rollout, ..start },
            earlier => {
                GenerationStart { at: self.now(), by_edit: earlier.is_some(), grace: timeouts.rollout }
            }
        };
        // A library's goal has no config behind it.
        desk.inputs.generation_start = (goal.generation > 0).then_some(start);
        let revision = desk.replan(goal, |kind, _| workloads.map(|all| of_kind(all, kind)));
        self.wake.notify_one();
        revision
    }

    /// Changes the goal, or one kind's workloads, and keeps the rest.
    pub(crate) fn amend(
        &self,
        change: impl FnOnce(&mut Goal),
        workloads: Option<(WorkloadKind, &[Expected])>,
    ) {
        let mut desk = lock(&self.desk);
        let mut goal = desk.inputs.goal.as_deref().cloned().unwrap_or_default();
        change(&mut goal);
        desk.replan(goal, |kind, old| match workloads {
            Some((given, expected)) if given == kind => Some(expected.to_vec()),
            _ => old.map(|old| old.expected.clone()),
        });
        self.wake.notify_one();
    }

    /// Replaces all the sources that come and go.
    pub fn set_guests(&self, reports: BTreeMap<String, Report>) {
        let Desk { inputs, guests, .. } = &mut *lock(&self.desk);
        let before = std::mem::replace(guests, reports.keys().cloned().collect());
        let mut changed = before != *guests;
        inputs.sources.retain(|name, _| reports.contains_key(name) || !before.contains(name));
        for (name, report) in reports {
            changed |= inputs.sources.entry(name).or_default().report(report, self.now());
        }
        if changed {
            self.wake.notify_one();
        }
    }

    /// While this is set, a deleted ClusterOperator stays deleted.
    pub fn set_deletion_final(&self, is_final: bool) {
        lock(&self.desk).deletion_is_final = is_final;
        self.wake.notify_one();
    }

    /// Sets who is told of each reconcile.
    pub fn observe(&self, observer: Observer) {
        lock(&self.desk).observer = Some(observer);
    }
}

impl Desk {
    /// `expected` gives each kind's workloads from those it had; `None` leaves its plan behind.
    fn replan(
        &mut self,
        goal: Goal,
        expected: impl Fn(WorkloadKind, Option<&Plan>) -> Option<Vec<Expected>>,
    ) -> u64 {
        let revision = self.inputs.goal.as_ref().map_or(0, |goal| goal.revision);
        let target = goal.target.clone();
        let plan = |expected| Plan {
            revision: Some(revision),
            expected,
            timeouts: self.timeouts,
            target: target.clone(),
        };
        let plans: Vec<_> =
            self.plans.iter().map(|(kind, (old, _))| expected(*kind, old.as_deref()).map(plan)).collect();
        let goal = Goal { revision, ..goal };
        let same_plans = plans
            .iter()
            .zip(self.plans.values())
            .all(|(new, (old, _))| new.is_some() && new.as_ref() == old.as_deref());
        if same_plans && self.inputs.goal.as_deref() == Some(&goal) {
            return revision;
        }
        let revision = revision + 1;
        self.inputs.goal = Some(Arc::new(Goal { revision, ..goal }));
        for (new, (slot, wake)) in plans.into_iter().zip(self.plans.values_mut()) {
            let Some(new) = new else { continue };
            *slot = Some(Arc::new(Plan { revision: Some(revision), ..new }));
            wake.notify_one();
        }
        revision
    }
}
