//! From what the sources say to the status of a ClusterOperator.

mod conditions;
mod entries;
mod inputs;
mod ledger;
mod merge;
mod message;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use conditions::MANAGER;
pub use conditions::{AVAILABLE, DEGRADED, FAILING, PROGRESSING, UPGRADEABLE};
pub use inputs::{
    Agreement, Fault, GenerationStart, Goal, Inputs, Report, SourceState, Tally, Target, is_source_name,
};
pub use ledger::{Edit, Entry, Inherited, Ledger, OmittedFailure, Outlook, SourceLedger};
pub use merge::{Merged, merge};
pub use state::{Change, State};
