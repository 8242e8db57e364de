//! Stage 4: when stale objects may be pruned, in which order, and how.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::capacity::drop_causes_that_do_not_fit;
use super::failure::Cause;
use super::handover::Heir;
use super::history::Attempt;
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
    /// Some object is still being applied.
    Applying,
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PruneStep<'a> {
    /// No request is needed, or none would help.
    Done(PruneOutcome),
    /// Take our label and annotations off the object, and leave it behind.
    Release(&'a LiveMetadata),
    /// Delete the object, unless it has changed since this was read.
    Delete(&'a LiveMetadata),
}

/// What the config called `config` must do about a stale object, given a fresh read of it. `heir` is another config
/// that wants it.
pub fn prune_step<'a>(
    config: &str,
    item: &Item,
    live: Option<&'a LiveMetadata>,
    heir: Option<&Heir>,
) -> PruneStep<'a> {
    let Some(live) = live.filter(|live| live.is_applied_by(config)) else {
        return PruneStep::Done(PruneOutcome::Gone);
    };
    let is_never_deleted = item.is_kept(live);
    match heir {
        // The object stays ours until the heir has taken it. If the heir drops it first, it is still pruned.
        Some(heir) if heir.takes_it && !is_never_deleted && !live.terminating => {
            PruneStep::Done(PruneOutcome::AwaitsHeir(heir.config.clone()))
        }
        _ if is_never_deleted || (heir.is_some() && !live.terminating) => PruneStep::Release(live),
        _ if live.terminating => PruneStep::Done(PruneOutcome::Terminating),
        _ => PruneStep::Delete(live),
    }
}

impl Item {
    /// Whether a prune lets the object go, and does not delete it. A mark on the `live` object counts too.
    pub(crate) fn is_kept(&self, live: &LiveMetadata) -> bool {
        self.is_never_deleted() || live.annotations.keep
    }
}

/// How one stale object was left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PruneOutcome {
    /// The object was seen to be gone, or to be no longer this config's.
    Gone,
    /// The object still exists, and is no longer this config's.
    LeftBehind,
    /// The config with this name renders the object, and has not taken it yet.
    AwaitsHeir(String),
    /// The object has been deleted, and is still there.
    Terminating,
    /// The object changed between the read and the write. That is no failure, and the next attempt reads it again.
    Conflict,
    /// The object's requests have not ended.
    Pending,
    /// A request failed.
    Failed(Cause),
}

/// The stale objects, one kind at a time. An object that will not go holds up the later stages, because it may need
/// what is in them to remove its finalizers.
#[derive(Debug)]
pub struct PruneQueue {
    kinds: VecDeque<Vec<Item>>,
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
            kinds: kinds.map(|items| items.iter().copied().cloned().collect()).collect(),
            lowest_stage: Stage::NamespacesAndCrds,
            outcomes: BTreeMap::new(),
        }
    }

    /// All the objects that are still in the queue.
    pub fn objects(&self) -> Vec<ObjectId> {
        self.kinds.iter().flatten().map(|item| item.id.clone()).collect()
    }

    /// Why the object needs requests.
    pub fn attempt(item: &Item) -> Attempt {
        if matches!(item.prune_error, Some(PruneError::Failed(_))) { Attempt::Retry } else { Attempt::Change }
    }

    /// The objects to prune next, all of one kind. [`Self::note`] the outcome of each before asking again.
    pub fn next_kind(&mut self) -> Option<Vec<Item>> {
        let stage = self.kinds.front()?.first()?.id.prune_stage();
        if stage < self.lowest_stage { None } else { self.kinds.pop_front() }
    }

    /// Notes how an object was left.
    pub fn note(&mut self, item: &Item, outcome: PruneOutcome) {
        let id = item.id.clone();
        let is_failing = matches!(outcome, PruneOutcome::Failed(_))
            || (outcome == PruneOutcome::Pending && Self::attempt(item) == Attempt::Retry);
        let holds_up_below = match outcome {
            PruneOutcome::Gone | PruneOutcome::LeftBehind | PruneOutcome::AwaitsHeir(_) => None,
            _ if is_failing && !item.was_applied() => None,
            // One of the bundle's own webhooks may be what refuses the delete.
            _ if is_failing => Some(id.prune_stage().min(Stage::Webhooks)),
            _ => Some(id.prune_stage()),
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
            Some(PruneOutcome::LeftBehind) => {
                record.left_behind.add(&item.id);
                return false;
            }
            Some(PruneOutcome::AwaitsHeir(_)) => item.prune_error = None,
            Some(PruneOutcome::Terminating) => item.prune_error = Some(PruneError::Terminating),
            Some(PruneOutcome::Failed(cause)) => {
                item.prune_error = Some(PruneError::Failed(text::cut(cause.to_string(), MESSAGE_LIMIT)));
            }
            Some(PruneOutcome::Conflict | PruneOutcome::Pending) | None => {}
        }
        true
    });
    drop_causes_that_do_not_fit(record);
}
