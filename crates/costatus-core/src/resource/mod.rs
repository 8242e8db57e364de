//! Follows objects of any kind through time, for the source `Resources`. [`crate::health`] judges one moment.
//!
//! | Files | Job |
//! |---|---|
//! | `expected.rs`, `object.rs` | The inputs: what to judge, and what a watch keeps of an object |
//! | `observation.rs`, `runs.rs` | What an object is now, given its verdict and the Jobs that have gone |
//! | `trouble.rs` | When that becomes a failure, and when the failure ends |
//! | `tracked.rs`, `findings.rs`, `wording.rs` | One object: its history, its findings and their words |
//! | `kind.rs`, `members.rs`, `live_read.rs` | The objects of one kind, and the reads that they need |
//! | `access.rs` | A kind or a namespace that can't be read |
//! | `tracker.rs`, `restart.rs` | All the kinds, the report, and going on from the ledger |
//! | `circles.rs` | The ClusterOperators that a config must not judge |
//!
//! The timers and the proving time are the workloads' own, in `crate::timer` and `crate::episode`.

mod access;
mod circles;
mod expected;
mod findings;
mod kind;
mod live_read;
mod members;
mod object;
mod observation;
mod restart;
mod runs;
#[cfg(test)]
mod tests;
mod tracked;
mod tracker;
mod trouble;
mod wording;

pub use circles::{Dependencies, in_a_circle_with, is_cluster_operator};
pub use expected::{Deployed, Expected, ExpectedResources, KindPlan, Scope, Served};
pub use live_read::{Found, LiveRead, Question};
pub use object::{Listing, Resource, Seen, is_job};
pub use observation::Obstacle;
pub use tracker::{SOURCE, Tracker};
