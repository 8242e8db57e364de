//! Stage 4: when stale objects may be pruned, in which order, and how.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::failure::Cause;
use super::metadata::LiveMetadata;
use crate::config::{Item, ObjectId, PruneError, Record, Stage};
use crate::text;

/// The record holds a message for each object that will not go, and must fit in a ConfigMap.
const MESSAGE_LIMIT: usize = 200;

/// The revisions of the goal that the stored ClusterOperator has caught up with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PublishedRevisions {
    /// The revision that every source has reported on.
    pub answered: Option<u64>,
    /// The revision whose workloads have all rolled out.
    pub rolled_out: Option<u64>,
}

/// What must be published before the stale objects go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrunePrecondition {
    /// That this revision has rolled out, so that what replaces the stale objects serves.
    RolledOut(u64),
    /// That every source has reported on this revision, so that none expects the removed workloads any more.
    Answered(u64),
}

impl PrunePrecondition {
    /// Whether that has been published.
    pub fn is_met(self, published: PublishedRevisions) -> bool {
        match self {
            Self::RolledOut(revision) => published.rolled_out == Some(revision),
            Self::Answered(revision) => published.answered == Some(revision),
        }
    }
}

/// Why the stale objects stay for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PruneWait {
    /// Some object could not be applied.
    ApplyFailed,
    /// The objects were not applied: the config is Unmanaged or deleted, or repair is suspended.
    NotApplied,
    /// The current config is refused, and may want the stale objects.
    ConfigRefused,
    /// The status has not caught up yet.
    Precondition(PrunePrecondition),
}

/// What to do about the stale objects.
#[derive(Debug)]
pub enum Prunes {
    /// No object is stale.
    Nothing,
    /// Delete nothing.
    Wait {
        /// Why not.
        reason: PruneWait,
        /// The objects that are named as failures. Read each, because one that has gone is no failure any more.
        recheck: Vec<ObjectId>,
    },
    /// Prune them.
    Proceed {
        /// The precondition, which is met.
        precondition: PrunePrecondition,
        /// The objects.
        queue: PruneQueue,
    },
}

impl Prunes {
    /// The precondition that this answer depends on. Plan again when it is met, or no longer is.
    pub fn precondition(&self) -> Option<PrunePrecondition> {
        match self {
            Self::Wait { reason: PruneWait::Precondition(precondition), .. }
            | Self::Proceed { precondition, .. } => Some(*precondition),
            Self::Wait { .. } | Self::Nothing => None,
        }
    }
}

/// The next thing to do about one stale object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PruneStep<'a> {
    /// The object is gone, or is no longer this config's.
    Forget,
    /// The object's kind is never deleted. Take our label and annotations off it.
    Release(&'a LiveMetadata),
    /// The object has been deleted, and a finalizer holds it.
    AwaitFinalizers,
    /// Delete the object, unless it has changed since this was read.
    Delete(&'a LiveMetadata),
}

/// What the config called `config` must do about a stale object, given a fresh read of it.
pub fn prune_step<'a>(config: &str, id: &ObjectId, live: Option<&'a LiveMetadata>) -> PruneStep<'a> {
    match live.filter(|live| live.is_owned_by(config)) {
        None => PruneStep::Forget,
        Some(live) if id.is_never_pruned() => PruneStep::Release(live),
        Some(live) if live.terminating => PruneStep::AwaitFinalizers,
        Some(live) => PruneStep::Delete(live),
    }
}

/// How one stale object was left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PruneOutcome {
    /// The object was seen to be gone, or to be no longer this config's.
    Gone,
    /// The object has been deleted, and is still there.
    Terminating,
    /// The object changed between the read and the write. That is no failure, and the next attempt reads it again.
    Conflict,
    /// A request failed.
    Failed(Cause),
}

/// The stale objects, one kind at a time. An object that will not go holds up the later stages, because it may need
/// what is in them to remove its finalizers.
#[derive(Debug)]
pub struct PruneQueue {
    kinds: VecDeque<Vec<ObjectId>>,
    /// The objects that were listed, and never applied as far as the record knows.
    never_applied: BTreeSet<ObjectId>,
    /// No stage below this one is pruned.
    lowest_stage: Stage,
    outcomes: BTreeMap<ObjectId, PruneOutcome>,
}

impl PruneQueue {
    pub(super) fn new<'a>(stale: impl Iterator<Item = &'a Item>) -> Self {
        let mut stale: Vec<_> = stale.collect();
        stale.sort_by_key(|item| (Reverse(item.id.prune_stage()), &item.id));
        let kinds = stale.chunk_by(|a, b| a.id.has_kind_of(&b.id));
        Self {
            kinds: kinds.map(|items| items.iter().map(|item| item.id.clone()).collect()).collect(),
            never_applied: stale
                .iter()
                .filter(|item| !item.was_applied())
                .map(|item| item.id.clone())
                .collect(),
            lowest_stage: Stage::NamespacesAndCrds,
            outcomes: BTreeMap::new(),
        }
    }

    /// The objects to prune next, all of one kind. [`Self::note`] the outcome of each before asking again.
    pub fn next_kind(&mut self) -> Option<Vec<ObjectId>> {
        let stage = self.kinds.front()?.first()?.prune_stage();
        if stage < self.lowest_stage { None } else { self.kinds.pop_front() }
    }

    /// Notes how an object was left.
    pub fn note(&mut self, id: ObjectId, outcome: PruneOutcome) {
        let holds_up_below = match outcome {
            PruneOutcome::Gone => None,
            PruneOutcome::Terminating | PruneOutcome::Conflict => Some(id.prune_stage()),
            PruneOutcome::Failed(_) if self.never_applied.contains(&id) => None,
            // One of the bundle's own webhooks may be what refuses the delete.
            PruneOutcome::Failed(_) => Some(id.prune_stage().min(Stage::Webhooks)),
        };
        self.lowest_stage = holds_up_below.map_or(self.lowest_stage, |stage| stage.max(self.lowest_stage));
        self.outcomes.insert(id, outcome);
    }

    /// Every outcome that has been noted.
    pub fn into_outcomes(self) -> BTreeMap<ObjectId, PruneOutcome> {
        self.outcomes
    }
}

/// An item leaves the inventory only once its object is gone. Until then it keeps the cause.
pub(super) fn record_outcomes(record: &mut Record, outcomes: &BTreeMap<ObjectId, PruneOutcome>) {
    record.inventory.retain_mut(|item| {
        match outcomes.get(&item.id) {
            Some(PruneOutcome::Gone) => return false,
            Some(PruneOutcome::Terminating) => item.prune_error = Some(PruneError::Terminating),
            Some(PruneOutcome::Failed(cause)) => {
                item.prune_error = Some(PruneError::Failed(text::cut(cause.to_string(), MESSAGE_LIMIT)));
            }
            Some(PruneOutcome::Conflict) | None => {}
        }
        true
    });
}
