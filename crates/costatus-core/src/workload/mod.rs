//! Verdicts on DaemonSets, Deployments and StatefulSets.
//!
//! [`Workload`] is one object as it is now. [`Memory`] follows it through time. [`Tracker`] does that for all
//! the expected workloads of one kind, and makes the source's report.

mod expected;
mod memory;
mod object;
mod pods;
mod restart;
mod snapshot;
#[cfg(test)]
mod tests;
mod tracked;
mod tracker;
mod verdict;

pub use expected::{Applied, Expected, Pick, Plan};
pub use memory::{Memory, Phase};
pub use object::{Stop, Workload};
pub use pods::PodFacts;
pub use snapshot::{Snapshot, Standing};
pub use tracked::{Look, Sight};
pub use tracker::{Tracker, source_name};
