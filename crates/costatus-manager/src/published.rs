//! What a StatusManager has stored in the cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use costatus_api::OperatorCondition;
use costatus_core::status::State;
use costatus_core::{Impact, Reason};
use jiff::Timestamp;

use crate::actor::Merge;

/// For one write. A lost zone fails hundreds of workloads at once.
const MAX_LOGGED_CAUSES: usize = 10;

/// Whose the primary output's object is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ownership {
    /// It has not been read yet.
    #[default]
    Unknown,
    /// This manager's.
    Ours,
    /// Someone else's, so it is left alone. The owner annotation may say whose.
    Taken(Option<String>),
    /// It does not exist, and is not this manager's to create, or is to
    /// [stay deleted](crate::Controls::set_stays_deleted).
    Gone,
}

/// How many writes of the primary output ended each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteCounts {
    /// The write landed.
    pub ok: u64,
    /// Someone else wrote first.
    pub conflict: u64,
    /// The write failed in any other way.
    pub error: u64,
}

/// What is stored in the cluster, never what is only meant to be.
///
/// It is about the [primary output](crate::Output). The conditions are those of a ClusterOperator, even if there is
/// none: Ready, Reconciling and Stalled follow from them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Published {
    /// Whose the object is.
    pub ownership: Ownership,
    /// Whether this process has written the status, or found it right. Until then it is an earlier process's.
    pub verified: bool,
    /// The revision of the [goal](crate::Controls::set_goal), once every source has answered it.
    pub answered: Option<u64>,
    /// The revision of the goal, once it is rolled out in full.
    pub rolled_out: Option<u64>,
    /// How many workloads are ready.
    pub ready_workloads: usize,
    /// How many workloads are expected.
    pub desired_workloads: usize,
    /// The outcomes of this process's writes.
    pub writes: WriteCounts,
    /// How many reads of the object have failed. No write is tried until one succeeds.
    pub failed_reads: u64,
    /// `None` until the status has been read.
    pub(crate) state: Option<Arc<State>>,
    /// By the type of the condition. Like the next, it is shared between clones, of which each config keeps several.
    pub(crate) transitions: Arc<BTreeMap<String, u64>>,
    /// Each output's name, and the error of its last request if that failed.
    pub(crate) outputs: Arc<[(&'static str, Option<String>)]>,
}

/// One of a source's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublishedFinding<'a> {
    /// The source that reported it.
    pub source: &'a str,
    /// What it does to the status once it counts.
    pub impact: Impact,
    /// What it is [about](crate::Finding::about); empty if that was not said.
    pub object: &'a str,
    /// Its cause, for alerts.
    pub reason: &'a Reason,
    /// Its cause, for people.
    pub message: &'a str,
    /// When it began.
    pub since: Timestamp,
    /// When its grace ends. `None` once it counts.
    pub counts_at: Option<Timestamp>,
}

impl Published {
    /// Whether the status has been read. Until then there are no conditions, version or sources.
    pub fn is_known(&self) -> bool {
        self.state.is_some()
    }

    /// The manager's own conditions.
    pub fn conditions(&self) -> &[OperatorCondition] {
        self.state.as_ref().map_or(&[], |state| &state.conditions)
    }

    /// The condition of that type.
    pub fn condition(&self, type_: &str) -> Option<&OperatorCondition> {
        self.state.as_ref()?.condition(type_)
    }

    /// How often this process has changed the status of that condition.
    pub fn transitions(&self, type_: &str) -> u64 {
        self.transitions.get(type_).copied().unwrap_or(0)
    }

    /// The version that has been reached.
    pub fn version(&self) -> Option<&str> {
        self.state.as_ref()?.ledger.version.as_deref()
    }

    /// The name of each operand that has reached a version, and that version.
    pub fn operand_versions(&self) -> impl Iterator<Item = (&str, &str)> {
        let versions = self.state.iter().flat_map(|state| &state.ledger.operand_versions);
        versions.map(|(name, version)| (name.as_str(), version.as_str()))
    }

    /// The name of each output, and the error of its last request if that failed. The names are `ClusterOperator`,
    /// `Conditions` and `OLM`.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.outputs.iter().map(|(name, error)| (*name, error.as_deref()))
    }

    /// The name of each source, and whether it has a failure that is past its grace.
    pub fn sources(&self) -> impl Iterator<Item = (&str, bool)> {
        let sources = self.state.iter().flat_map(|state| &state.ledger.sources);
        sources.map(|(name, source)| (name.as_str(), source.is_degraded()))
    }

    /// The findings of every source, by source. Those that are still inside their grace are among them.
    pub fn findings(&self) -> impl Iterator<Item = PublishedFinding<'_>> {
        self.state.iter().flat_map(|state| &state.ledger.sources).flat_map(|(source, ledger)| {
            ledger.findings.iter().map(|entry| PublishedFinding {
                source,
                impact: entry.impact,
                object: &entry.object,
                reason: &entry.reason,
                message: &entry.message,
                since: entry.since,
                counts_at: entry.counts_at,
            })
        })
    }

    /// The findings that make the component Degraded.
    pub fn failures(&self) -> impl Iterator<Item = PublishedFinding<'_>> {
        self.findings().filter(|finding| finding.impact == Impact::Degraded && finding.counts_at.is_none())
    }

    /// Whether there are failures, and each is expected to end: it is recovering, or an edit may be its fix.
    pub fn is_mending(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.ledger.is_mending())
    }
}

/// What the actor calls.
impl Published {
    /// Sets the error of the output's last request.
    pub(crate) fn set_output(&mut self, name: &'static str, error: Option<String>) {
        let mut outputs: BTreeMap<_, _> = self.outputs.iter().cloned().collect();
        outputs.insert(name, error);
        self.outputs = outputs.into_iter().collect();
    }

    /// What would be published if `merge` were stored.
    pub(crate) fn of(merge: &Merge) -> Self {
        let mut published = Self { ownership: Ownership::Ours, ..Self::default() };
        published.update(merge, 0);
        published
    }

    /// Takes in that `merge` is stored, after that many `writes`. Returns whether that changes anything.
    pub(crate) fn update(&mut self, merge: &Merge, writes: u64) -> bool {
        let before = self.clone();
        for new in &merge.basis.state.conditions {
            let moved = before.condition(&new.type_).is_some_and(|old| old.status != new.status);
            if moved {
                *Arc::make_mut(&mut self.transitions).entry(new.type_.clone()).or_default() += 1;
                tracing::info!(
                    condition = new.type_,
                    status = new.status,
                    reason = new.reason,
                    detail = new.message,
                    "a condition changed"
                );
            }
        }
        self.writes.ok += writes;
        self.state = Some(merge.basis.state.clone());
        self.log_changed_causes(&before);
        self.verified = true;
        self.answered = merge.revision.filter(|_| merge.basis.answered);
        self.rolled_out = merge.revision.filter(|_| merge.rolled_out);
        if merge.basis.answered {
            (self.ready_workloads, self.desired_workloads) = (merge.ready_workloads, merge.desired_workloads);
        }
        *self != before
    }

    /// Logs the causes that join or leave a standing failure, since no condition changes its status for them.
    fn log_changed_causes(&self, before: &Self) {
        if self.state == before.state {
            return;
        }
        let (old, new) = (before.causes(), self.causes());
        if old.is_empty() || new.is_empty() {
            return;
        }
        for (event, these, others) in [("joined", &new, &old), ("left", &old, &new)] {
            let mut changed = these.iter().filter(|(key, _)| !others.contains_key(*key));
            for (_, cause) in changed.by_ref().take(MAX_LOGGED_CAUSES) {
                tracing::info!(
                    source = cause.source,
                    impact = ?cause.impact,
                    reason = cause.reason.as_str(),
                    object = cause.object,
                    detail = cause.message,
                    "a cause {event} the failure"
                );
            }
            if let count @ 1.. = changed.count() {
                tracing::info!(count, "more causes {event} the failure");
            }
        }
    }

    /// The findings that count as Degraded or Unavailable, by what tells them apart.
    fn causes(&self) -> BTreeMap<(&str, Impact, &str, &str), PublishedFinding<'_>> {
        let counts = |it: &PublishedFinding| {
            matches!(it.impact, Impact::Degraded | Impact::Unavailable) && it.counts_at.is_none()
        };
        self.findings()
            .filter(counts)
            .map(|it| ((it.source, it.impact, it.object, it.reason.as_str()), it))
            .collect()
    }
}
