//! What the tasks of one StatusManager share: the sources' latest reports, and what the actor has published.
//!
//! Each source has one slot, under its own name, and nothing writes to another's. There is no queue, so a flood of
//! reports takes no more memory than one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_api::WorkloadKind;
use costatus_core::Timeouts;
use costatus_core::status::{self, GenerationStart, SourceState, StatusGoal};
use costatus_core::workload::{Expected, ExpectedWorkloads};
use costatus_kube::{Wake, lock};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::published::Published;

/// Longer than the actor's longest wait and all the requests of one of its turns together.
const STUCK_AFTER: Duration = Duration::from_mins(1);

/// Is told of each reconcile: the source, how long it took, and whether it succeeded.
pub(crate) type Observer = Arc<dyn Fn(&str, Duration, bool) + Send + Sync>;
pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub(crate) struct Shared {
    /// The name of the ClusterOperator.
    pub name: String,
    /// Wakes the actor.
    pub wake: Wake,
    clock: Clock,
    pub inputs: Mutex<Inputs>,
    pub published: watch::Sender<Published>,
}

/// All that the actor and the built-in sources are told. One lock covers it, so a merge never sees half a change.
#[derive(Default)]
pub(crate) struct Inputs {
    /// The goal, and each source's slot.
    pub merge: status::MergeInputs,
    pub timeouts: Timeouts,
    pub workload_sources: BTreeMap<WorkloadKind, WorkloadSource>,
    pub external_sources: ExternalSourceNames,
    /// A deleted ClusterOperator is not created again.
    pub stays_deleted: bool,
    pub observer: Option<Observer>,
    /// When the actor last began a turn.
    pub heartbeat: Option<Instant>,
}

/// How one kind's workload source gets its work.
#[derive(Default)]
pub(crate) struct WorkloadSource {
    pub plan: Option<Arc<ExpectedWorkloads>>,
    pub wake: Wake,
}

/// Which of the slots belong to other programs, and so come and go with their conditions.
pub(crate) enum ExternalSourceNames {
    /// They have not been read yet. A merge must not take that to mean that there are none.
    Unknown,
    Known(BTreeSet<String>),
}

impl Default for ExternalSourceNames {
    fn default() -> Self {
        Self::Known(BTreeSet::new())
    }
}

impl Shared {
    pub fn new(name: &str, clock: Clock) -> Arc<Self> {
        let (wake, published, inputs) = Default::default();
        Arc::new(Self { name: name.to_owned(), wake, clock, inputs, published })
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// Changes one source's slot. `change` returns whether the actor needs to merge again.
    pub fn update_source(
        &self,
        name: &str,
        change: impl FnOnce(&mut SourceState, &Timeouts, Timestamp) -> bool,
    ) {
        let Inputs { merge, timeouts, .. } = &mut *lock(&self.inputs);
        if merge.sources.get_mut(name).is_some_and(|source| change(source, timeouts, self.now())) {
            self.wake.notify_one();
        }
    }

    /// What is published now.
    pub fn snapshot(&self) -> Published {
        self.published.borrow().clone()
    }

    /// False if the actor has stopped taking turns. An API server that is down does not stop it.
    pub fn is_responsive(&self) -> bool {
        lock(&self.inputs).heartbeat.is_none_or(|beat| beat.elapsed() < STUCK_AFTER)
    }

    /// Sets the goal and the expected workloads together, and returns their revision. Without `workloads`,
    /// no workload source can answer the new goal until a later call gives them.
    pub fn set_goal(
        &self,
        goal: StatusGoal,
        timeouts: Timeouts,
        workloads: Option<&[(WorkloadKind, Expected)]>,
    ) -> u64 {
        let of_kind = |all: &[(WorkloadKind, Expected)], kind| {
            all.iter().filter(|(has, _)| *has == kind).map(|(_, expected)| expected.clone()).collect()
        };
        let mut inputs = lock(&self.inputs);
        inputs.timeouts = timeouts;
        let same_generation = inputs.merge.goal.as_ref().is_some_and(|old| old.generation == goal.generation);
        let start = match inputs.merge.generation_start {
            Some(start) if same_generation => GenerationStart { grace: timeouts.rollout, ..start },
            earlier => {
                GenerationStart { at: self.now(), by_edit: earlier.is_some(), grace: timeouts.rollout }
            }
        };
        // Generation 0 means that no config is behind the goal.
        inputs.merge.generation_start = (goal.generation > 0).then_some(start);
        let revision = inputs.revise(goal, |kind, _| workloads.map(|all| of_kind(all, kind)));
        self.wake.notify_one();
        revision
    }

    /// Changes the goal, or one kind's workloads, and keeps the rest.
    pub fn amend_goal(
        &self,
        change: impl FnOnce(&mut StatusGoal),
        workloads: Option<(WorkloadKind, &[Expected])>,
    ) {
        let mut inputs = lock(&self.inputs);
        let mut goal = inputs.merge.goal.as_deref().cloned().unwrap_or_default();
        change(&mut goal);
        inputs.revise(goal, |kind, old| match workloads {
            Some((given, expected)) if given == kind => Some(expected.to_vec()),
            _ => old.map(|old| old.expected.clone()),
        });
        self.wake.notify_one();
    }
}

impl Inputs {
    /// Stores the goal and each workload source's plan, under a new revision if any of them has changed.
    /// `expected` gives a kind's workloads from its old plan. `None` leaves that plan at its old revision.
    fn revise(
        &mut self,
        goal: StatusGoal,
        expected: impl Fn(WorkloadKind, Option<&ExpectedWorkloads>) -> Option<Vec<Expected>>,
    ) -> u64 {
        let revision = self.merge.goal.as_ref().map_or(0, |goal| goal.revision);
        let target = goal.target.clone();
        let plan = |expected| ExpectedWorkloads {
            revision: Some(revision),
            expected,
            timeouts: self.timeouts,
            target: target.clone(),
        };
        let plans: Vec<_> = (self.workload_sources.iter())
            .map(|(kind, source)| expected(*kind, source.plan.as_deref()).map(plan))
            .collect();
        let goal = StatusGoal { revision, ..goal };
        let same_plans = (plans.iter().zip(self.workload_sources.values()))
            .all(|(new, source)| new.is_some() && new.as_ref() == source.plan.as_deref());
        if same_plans && self.merge.goal.as_deref() == Some(&goal) {
            return revision;
        }
        let revision = revision + 1;
        self.merge.goal = Some(Arc::new(StatusGoal { revision, ..goal }));
        for (new, source) in plans.into_iter().zip(self.workload_sources.values_mut()) {
            let Some(new) = new else { continue };
            source.plan = Some(Arc::new(ExpectedWorkloads { revision: Some(revision), ..new }));
            source.wake.notify_one();
        }
        revision
    }
}
