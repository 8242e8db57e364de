//! What a StatusManager has stored in the cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use costatus_api::OperatorCondition;
use costatus_core::status::State;
use costatus_core::{Impact, Reason};

/// Whose the ClusterOperator is.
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
    /// It was deleted, and is to [stay so](crate::Controls::set_stays_deleted).
    Gone,
}

/// How many writes of the ClusterOperator ended each way.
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Published {
    /// Whose the ClusterOperator is.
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
    /// How many reads of the ClusterOperator have failed. No write is tried until one succeeds.
    pub failed_reads: u64,
    /// `None` until the status has been read.
    pub(crate) state: Option<Arc<State>>,
    /// By the type of the condition.
    pub(crate) transitions: BTreeMap<String, u64>,
}

/// A finding that makes the component Degraded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublishedFailure<'a> {
    /// The source that reported it.
    pub source: &'a str,
    /// What it is [about](crate::Finding::about); empty if that was not said.
    pub object: &'a str,
    /// Its cause, for alerts.
    pub reason: &'a Reason,
    /// Its cause, for people.
    pub message: &'a str,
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

    /// The name of each source, and whether it has a failure that is past its grace.
    pub fn sources(&self) -> impl Iterator<Item = (&str, bool)> {
        let sources = self.state.iter().flat_map(|state| &state.ledger.sources);
        sources.map(|(name, source)| (name.as_str(), source.is_degraded()))
    }

    /// The failures that are past their grace.
    pub fn failures(&self) -> impl Iterator<Item = PublishedFailure<'_>> {
        self.state.iter().flat_map(|state| &state.ledger.sources).flat_map(|(source, ledger)| {
            let failures = ledger
                .findings
                .iter()
                .filter(|entry| entry.impact == Impact::Degraded && entry.is_past_grace());
            failures.map(|entry| PublishedFailure {
                source,
                object: &entry.object,
                reason: &entry.reason,
                message: &entry.message,
            })
        })
    }

    /// Whether there are failures, and each is expected to end: it is recovering, or an edit may be its fix.
    pub fn is_mending(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.ledger.is_mending())
    }
}
