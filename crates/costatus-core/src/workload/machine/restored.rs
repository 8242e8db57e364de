//! What the ledger said about a workload at a restart. It stays published, word for word, until the pods have
//! been read, so that a restart never clears a condition.

use jiff::Timestamp;

use super::counts::Counts;
use super::failure::Failure;
use crate::Reason;

/// What the status said about a workload before this process started.
#[derive(Clone, Debug, Default)]
pub(crate) struct Published {
    /// The reason and message of its failure.
    pub degraded: Option<(Reason, String)>,
    /// The message of its outage.
    pub unavailable: Option<String>,
    /// When its failure last showed something new.
    pub last_failed: Option<Timestamp>,
}

/// What is taken from the ledger until the pods have been read.
#[derive(Clone, Debug)]
pub(super) struct Restored {
    pub published: Published,
    pub written_at: Timestamp,
    /// The counts at which the rollout's `most_available` was stored.
    pub counts: Option<Counts>,
    pub detail: Detail,
}

/// How much the ledger has of a workload's failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    /// The ledger lists every pod that the failure is about.
    Whole,
    /// The ledger says only that the workload has a failure.
    Summary,
    /// The ledger says only that some workloads' failures did not fit. This may be one of them.
    Omitted { degraded: Option<Failure>, unavailable: bool },
}
