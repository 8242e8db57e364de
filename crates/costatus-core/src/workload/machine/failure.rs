//! A workload's failure: trouble that has outlasted its grace, and so makes Degraded True.

use jiff::Timestamp;

use crate::Reason;
use crate::ledger::workload::PodFailure;

/// A failure that is past its grace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Failure {
    pub since: Timestamp,
    /// When the latest thing began that went wrong with the present template.
    pub last_failed: Timestamp,
}

impl PodFailure {
    pub fn reason(self) -> Reason {
        match self {
            Self::Unavailable => Reason::PodsUnavailable,
            Self::Failing => Reason::PodsFailing,
        }
    }
}
