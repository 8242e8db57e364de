//! From what the sources say to the status of a ClusterOperator.

mod conditions;
mod entries;
mod inputs;
mod merge;
mod message;
mod state;
#[cfg(test)]
mod tests;

pub use crate::ledger::{Edit, Entry, Inherited, Ledger, OmittedFailure, Outlook, SourceLedger};
pub(crate) use conditions::MANAGER;
pub use conditions::{AVAILABLE, DEGRADED, FAILING, PROGRESSING, UPGRADEABLE};
pub use inputs::{
    Agreement, Fault, GenerationStart, Goal, Inputs, OperandTotals, SourceReport, SourceState, Target,
    is_source_name,
};
pub use merge::{Merged, merge};
pub use state::{Change, State};
