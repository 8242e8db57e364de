//! Stage 3: what to do about each object that the config in force wants.

use super::failure::Cause;
use super::metadata::{ExpectedMetadata, LiveMetadata};
use super::placement::Placed;
use crate::config::Item;

/// One object that must be as the bundle has it. Whether that takes a write depends on the live object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Apply<'a> {
    /// The object, and where it goes.
    pub placed: &'a Placed<'a>,
    expected: ExpectedMetadata,
}

/// The next thing to do about one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApplyStep<'a> {
    /// No request is needed, or none would help.
    Done(ApplyOutcome),
    /// Apply the manifest. If the object exists, the apply must fail unless it still has this resourceVersion.
    Write {
        /// The precondition.
        resource_version: Option<&'a str>,
    },
    /// The object can't be changed. Delete it, read it again and ask for the next step.
    DeleteFirst(&'a LiveMetadata),
}

/// How one object was left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApplyOutcome {
    /// The object was right already.
    Unchanged {
        /// The generation at which it was found so.
        generation: Option<i64>,
    },
    /// The object was applied, and the API server answered with this.
    Written(LiveMetadata),
    /// The object is not as it should be.
    Failed(Cause),
}

impl<'a> Apply<'a> {
    /// Makes `item` the inventory's entry for `placed`, keeping what it knows of the last apply.
    pub(super) fn listed_as(placed: &'a Placed<'a>, item: &mut Item) -> Self {
        item.id.clone_from(&placed.id);
        item.resource.clone_from(&placed.resource.plural);
        item.non_critical = placed.object.non_critical;
        item.keep = placed.object.annotations.keep;
        item.stale = false;
        item.prune_error = None;
        // An apply that landed unrecorded is made again, or an old generation would pass for the new one.
        let is_recorded = item.was_applied() && item.digest == recorded_digest(placed);
        let expected = ExpectedMetadata {
            uid: is_recorded.then(|| item.uid.clone()),
            digest: placed.object.digest.clone(),
            owned_fields: item.fields.clone(),
            checked_generation: None,
        };
        Self { placed, expected }
    }

    /// The outcome, if a watch's copy of the metadata settles it. A watch may be behind, and does not see an object
    /// that has never been ours, so it can't show that a write is needed.
    pub fn outcome_from_cache(&self, cached: &LiveMetadata) -> Option<ApplyOutcome> {
        self.expected.matches(cached).then_some(ApplyOutcome::Unchanged { generation: cached.generation })
    }

    /// What the config called `config` must do, given a fresh read of the object.
    pub fn step<'live>(&self, config: &str, live: Option<&'live LiveMetadata>) -> ApplyStep<'live> {
        let has_run_and_expired = self.placed.object.expires && self.expected.uid.is_some();
        // The TTL controller deletes a Job in the foreground, so it stays for a while until its pods have gone.
        let is_expiring = |live: &LiveMetadata| {
            has_run_and_expired && live.terminating && self.expected.uid.as_ref() == Some(&live.uid)
        };
        let Some(live) = live.filter(|live| !is_expiring(live)) else {
            return if has_run_and_expired {
                ApplyStep::Done(ApplyOutcome::Unchanged { generation: None })
            } else {
                ApplyStep::Write { resource_version: None }
            };
        };
        let is_ours = live.is_owned_by(config);
        if let Some(owner) = live.owner.as_ref().filter(|_| !is_ours) {
            ApplyStep::Done(ApplyOutcome::Failed(Cause::OwnedByOther(owner.clone())))
        } else if self.expected.matches(live) {
            ApplyStep::Done(ApplyOutcome::Unchanged { generation: live.generation })
        } else if live.terminating {
            ApplyStep::Done(ApplyOutcome::Failed(Cause::Terminating))
        } else if self.placed.id.is_job() && is_ours && live.digest.as_ref() != Some(&self.expected.digest) {
            ApplyStep::DeleteFirst(live)
        } else {
            ApplyStep::Write { resource_version: Some(&live.resource_version) }
        }
    }

    /// What the object's metadata must go on showing after `outcome`. Anything else calls for a reconcile.
    pub fn expected_after(&self, outcome: &ApplyOutcome) -> Option<ExpectedMetadata> {
        let mut expected = self.expected.clone();
        match outcome {
            ApplyOutcome::Failed(_) => return None,
            ApplyOutcome::Unchanged { .. } => {}
            ApplyOutcome::Written(live) => {
                expected.uid = Some(live.uid.clone());
                expected.owned_fields.clone_from(&live.owned_fields);
            }
        }
        expected.checked_generation = self.checked_generation(outcome);
        Some(expected)
    }

    /// The generation at which `outcome` shows a workload to be as we applied it. `None` for any other kind.
    pub(super) fn checked_generation(&self, outcome: &ApplyOutcome) -> Option<i64> {
        self.placed.id.workload_kind()?;
        match outcome {
            ApplyOutcome::Unchanged { generation } => *generation,
            ApplyOutcome::Written(live) => live.generation,
            ApplyOutcome::Failed(_) => None,
        }
    }

    /// Notes a write in the object's entry of the inventory.
    pub(super) fn record_write(&self, written: LiveMetadata, item: &mut Item) {
        item.uid = written.uid;
        item.fields = written.owned_fields;
        item.generation = written.generation.filter(|_| self.placed.id.workload_kind().is_some());
        recorded_digest(self.placed).clone_into(&mut item.digest);
    }
}

/// The record holds digests only for workloads and Jobs. That of a Secret would help to guess its data.
fn recorded_digest<'a>(placed: &Placed<'a>) -> &'a str {
    if placed.id.workload_kind().is_some() || placed.id.is_job() { &placed.object.digest } else { "" }
}
