//! What the tasks of one StatusManager share: the sources' latest reports, and what the actor has published.
//!
//! Each source has one slot, under its own name, and nothing writes to another's. There is no queue, so a flood of
//! reports takes no more memory than one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_api::WorkloadKind;
use costatus_core::history::Recorder;
use costatus_core::output::Observer;
use costatus_core::resource::{self, ExpectedResources};
use costatus_core::status::{self, GenerationStart, SourceState, State, StatusGoal};
use costatus_core::workload::{Expected, ExpectedWorkloads, source_name};
use costatus_core::{Finding, Timeouts};
use costatus_kube::{Budget, Restores, Share, Wake, Watches, budget_of, lock, restores_of};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::actor::Primary;
use crate::generations::Observers;
use crate::monitor::Monitor;
use crate::outputs::cluster_operator::Owner;
use crate::published::Published;

/// Longer than the actor's longest wait and all the requests of one of its turns together.
const STUCK_AFTER: Duration = Duration::from_mins(1);

/// Is told of each reconcile: the source, how long it took, and whether it succeeded.
pub(crate) type ReconcileObserver = Arc<dyn Fn(&str, Duration, bool) + Send + Sync>;
pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub(crate) struct Shared {
    /// The component's name in logs and metrics.
    pub name: String,
    /// Wakes the primary output's actor.
    pub wake: Wake,
    clock: Clock,
    /// What its actors and sources take their turns in the budget with.
    pub share: Share,
    pub restores: Restores,
    pub inputs: Mutex<Inputs>,
    pub published: watch::Sender<Published>,
    pub primary: Primary,
    /// The state that the sources go by. It is the published one, unless another output has had to merge instead.
    pub latest: watch::Sender<Option<Arc<State>>>,
}

/// All that the actor and the built-in sources are told. One lock covers it, so a merge never sees half a change.
#[derive(Default)]
pub(crate) struct Inputs {
    /// The goal, and each source's slot.
    pub merge: status::MergeInputs,
    pub timeouts: Timeouts,
    pub workload_sources: BTreeMap<WorkloadKind, WorkloadSource>,
    /// `None` unless that source is registered.
    pub resource_source: Option<ResourceSource>,
    pub external_sources: ExternalSourceNames,
    pub observers: Observers,
    /// The ClusterOperator's name, if it is an output, and who writes it.
    pub cluster_operator: Option<(String, Owner)>,
    /// Set if an OperatorConfig is an output, since that keeps a history.
    pub history: Option<Recorder>,
    /// A deleted ClusterOperator is not created again.
    pub stays_deleted: bool,
    pub on_reconcile: Option<ReconcileObserver>,
    pub monitor: Option<Monitor>,
    /// The manager is writing its last reports.
    pub is_stopping: bool,
    /// When the actor last began a turn. `None` while it waits for a slot.
    pub heartbeat: Option<Instant>,
    /// Another process has been seen to write the primary output.
    pub has_other_writer: bool,
    /// The count of restores that the published state is from.
    restores: u64,
}

/// How one kind's workload source gets its work.
#[derive(Default)]
pub(crate) struct WorkloadSource {
    pub plan: Option<Arc<ExpectedWorkloads>>,
    pub wake: Wake,
    /// What it has worked out so far was without the ledger, which has now been read.
    pub must_start_over: bool,
}

/// How the source `Resources` gets its work.
#[derive(Default)]
pub(crate) struct ResourceSource {
    /// The revision of the goal, and that goal's resources.
    pub plan: Option<(u64, Arc<ExpectedResources>)>,
    pub wake: Wake,
    pub must_start_over: bool,
    /// The findings of another program that reports under the same name. They are part of each report.
    pub external: Vec<Finding>,
}

/// What a change of the goal says about the objects to judge. The others stay.
pub(crate) enum Amendment {
    None,
    Workloads(WorkloadKind, Vec<Expected>),
    Resources(Arc<ExpectedResources>),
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
    pub fn new(name: &str, clock: Clock, watches: &Watches) -> Arc<Self> {
        Self::with_budget(name, clock, budget_of(watches), restores_of(watches).clone())
    }

    pub fn with_budget(name: &str, clock: Clock, budget: &Budget, restores: Restores) -> Arc<Self> {
        let (wake, published, primary, latest) = Default::default();
        let (name, share) = (name.to_owned(), budget.share());
        let inputs = Mutex::new(Inputs { restores: restores.count(), ..Inputs::default() });
        Arc::new(Self { name, wake, clock, share, restores, inputs, published, primary, latest })
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// Changes the inputs in one step. `change` returns whether the actor needs to merge again.
    pub fn update(&self, change: impl FnOnce(&mut Inputs, Timestamp) -> bool) {
        if change(&mut lock(&self.inputs), self.now()) {
            self.wake.notify_one();
        }
    }

    /// Takes in the state that the primary output had stored before this process.
    pub fn start_from(&self, stored: &Arc<State>) {
        self.published.send_modify(|published| published.state = Some(stored.clone()));
        let Inputs { merge, workload_sources, resource_source, .. } = &mut *lock(&self.inputs);
        if self.latest.send_replace(Some(stored.clone())).is_some() {
            for (kind, source) in workload_sources {
                merge.sources.insert(source_name(*kind), SourceState::default());
                source.must_start_over = true;
                source.wake.notify_one();
            }
            if let Some(source) = resource_source {
                merge.sources.insert(resource::SOURCE.to_owned(), SourceState::default());
                source.must_start_over = true;
                source.wake.notify_one();
            }
        }
    }

    /// Drops what was published before the restore with that count. Each actor calls this, and the first one acts. The
    /// sources [start over](Self::start_from) once the restored status has been read.
    pub fn forget_before(&self, restores: u64) {
        let mut inputs = lock(&self.inputs);
        if std::mem::replace(&mut inputs.restores, restores) == restores {
            return;
        }
        inputs.history = inputs.history.as_ref().map(|_| Recorder::default());
        drop(inputs);
        self.primary.forget();
        self.published.send_modify(|published| {
            (published.state, published.answered, published.rolled_out) = (None, None, None);
        });
    }

    /// From now on, a source that stops is no failure.
    pub fn begin_shutdown(&self) {
        self.update(|inputs, _| {
            inputs.merge.sources.values_mut().for_each(SourceState::excuse_stop);
            !std::mem::replace(&mut inputs.merge.draining, true)
        });
    }

    /// The ClusterOperator's name, and the owner annotation that makes it ours.
    pub fn cluster_operator(&self) -> Option<(String, String)> {
        let (name, owner) = lock(&self.inputs).cluster_operator.clone()?;
        Some((name.clone(), owner.annotation(&name)))
    }

    /// Changes one source's slot. `change` returns whether the actor needs to merge again.
    pub fn update_source(
        &self,
        name: &str,
        change: impl FnOnce(&mut SourceState, &Timeouts, Timestamp) -> bool,
    ) {
        self.update(|Inputs { merge, timeouts, .. }, now| {
            merge.sources.get_mut(name).is_some_and(|source| change(source, timeouts, now))
        });
    }

    /// What is published now.
    pub fn snapshot(&self) -> Published {
        self.published.borrow().clone()
    }

    /// False if the actor has stopped taking turns. An API server that is down does not stop it.
    pub fn is_responsive(&self) -> bool {
        lock(&self.inputs).heartbeat.is_none_or(|beat| beat.elapsed() < STUCK_AFTER)
    }

    /// Sets the goal and the expected objects together, and returns their revision. Without `workloads` or
    /// `resources`, their sources can't answer the new goal until a later call gives them.
    pub fn set_goal(
        &self,
        goal: StatusGoal,
        timeouts: Timeouts,
        workloads: Option<&[(WorkloadKind, Expected)]>,
        resources: Option<Arc<ExpectedResources>>,
    ) -> u64 {
        let of_kind = |all: &[(WorkloadKind, Expected)], kind| {
            let of_kind = all.iter().filter(|(has, _)| *has == kind).map(|(_, expected)| expected.clone());
            of_kind.collect::<Box<[_]>>().into_vec()
        };
        let mut inputs = lock(&self.inputs);
        inputs.timeouts = timeouts;
        inputs.start_generation(goal.generation, self.now());
        let revision = inputs.revise(goal, |kind, _| workloads.map(|all| of_kind(all, kind)), resources);
        self.wake.notify_one();
        revision
    }

    /// Changes the goal, or some of the expected objects, and keeps the rest.
    pub fn amend_goal(&self, change: impl FnOnce(&mut StatusGoal), amendment: Amendment) {
        let mut inputs = lock(&self.inputs);
        let mut goal = inputs.merge.goal.as_deref().cloned().unwrap_or_default();
        change(&mut goal);
        let resources = match &amendment {
            Amendment::Resources(resources) => Some(resources.clone()),
            _ => inputs.resource_source.as_ref().and_then(|source| Some(source.plan.as_ref()?.1.clone())),
        };
        let workloads = move |kind, old: Option<&ExpectedWorkloads>| match &amendment {
            Amendment::Workloads(given, expected) if *given == kind => Some(expected.clone()),
            _ => old.map(|old| old.expected.clone()),
        };
        inputs.revise(goal, workloads, resources);
        self.wake.notify_one();
    }
}

impl Inputs {
    /// Stores what one reconciler of the output's object has done. Returns true, as the actor needs to look at it.
    pub fn observe(&mut self, slot: usize, observer: Observer, now: Timestamp) -> bool {
        let has_own_generation = self.merge.goal.as_ref().is_some_and(|goal| goal.generation > 0);
        if let (Observer::Reconciled(result), false) = (&observer, has_own_generation) {
            self.start_generation(result.generation, now);
        }
        self.observers.set(slot, observer);
        true
    }

    /// Notes when a generation was first seen, since it may be the fix of the failures from before it.
    fn start_generation(&mut self, generation: i64, now: Timestamp) {
        let grace = self.timeouts.rollout;
        let start = match self.merge.generation_start {
            Some(start) if start.generation == generation => GenerationStart { grace, ..start },
            earlier => GenerationStart { generation, at: now, by_edit: earlier.is_some(), grace },
        };
        // Generation 0 means that no object is behind the goal.
        self.merge.generation_start = (generation > 0).then_some(start);
    }

    /// Stores the goal and each built-in source's plan, under a new revision if any of them has changed.
    /// `expected` gives a kind's workloads from its old plan. `None` leaves that plan at its old revision.
    fn revise(
        &mut self,
        goal: StatusGoal,
        expected: impl Fn(WorkloadKind, Option<&ExpectedWorkloads>) -> Option<Vec<Expected>>,
        resources: Option<Arc<ExpectedResources>>,
    ) -> u64 {
        let revision = self.merge.goal.as_ref().map_or(0, |goal| goal.revision);
        let (target, operand_versions) = (goal.target.clone(), goal.operand_versions.clone());
        let plan = |expected| ExpectedWorkloads {
            revision: Some(revision),
            expected,
            timeouts: self.timeouts,
            target: target.clone(),
            operand_versions: operand_versions.clone(),
        };
        let plans: Vec<_> = (self.workload_sources.iter())
            .map(|(kind, source)| expected(*kind, source.plan.as_deref()).map(plan))
            .collect();
        let goal = StatusGoal { revision, ..goal };
        let same_plans = (plans.iter().zip(self.workload_sources.values()))
            .all(|(new, source)| new.is_some() && new.as_ref() == source.plan.as_deref());
        let same_resources = (self.resource_source.as_ref()).is_none_or(|source| {
            source.plan.is_some() && source.plan == resources.clone().map(|it| (revision, it))
        });
        if same_plans && same_resources && self.merge.goal.as_deref() == Some(&goal) {
            return revision;
        }
        let revision = revision + 1;
        self.merge.goal = Some(Arc::new(StatusGoal { revision, ..goal }));
        for (new, source) in plans.into_iter().zip(self.workload_sources.values_mut()) {
            let Some(new) = new else { continue };
            source.plan = Some(Arc::new(ExpectedWorkloads { revision: Some(revision), ..new }));
            source.wake.notify_one();
        }
        if let Some((source, resources)) = self.resource_source.as_mut().zip(resources) {
            source.plan = Some((revision, resources));
            source.wake.notify_one();
        }
        revision
    }
}
