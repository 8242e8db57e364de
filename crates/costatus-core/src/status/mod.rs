//! Merges the reports of several sources into the status of one ClusterOperator.
//!
//! Each source has its own slot in [`MergeInputs`], so none can clear another's failure. [`merge()`] times each
//! finding (`entries.rs`), records the result in the [`Ledger`], and derives the conditions from that ledger
//! (`conditions.rs`). A finding *counts* once it is past its grace; only then does it show in a condition.

mod conditions;
mod entries;
mod inputs;
mod merge;
mod message;
mod source;
mod state;
#[cfg(test)]
mod tests;

pub use crate::ledger::{Edit, Entry, Inherited, Ledger, OmittedFailure, Outlook, SourceLedger};
pub use conditions::{AVAILABLE, DEGRADED, FAILING, PROGRESSING, UPGRADEABLE};
pub(crate) use conditions::{MANAGER, OURS, derive as derive_conditions};
pub use inputs::{Agreement, GenerationStart, MergeInputs, OperandTotals, SourceReport, StatusGoal, Target};
pub use merge::{Merged, OPERATOR, merge};
pub(crate) use message::LIMIT as MESSAGE_LIMIT;
pub use source::{Fault, SourceState, is_source_name};
pub use state::{Change, State};
