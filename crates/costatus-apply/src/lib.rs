//! The reads and dry runs by which the [planner](costatus_core::plan) learns what to do about one object of a bundle.
//!
//! The operator and `costatus diff` both call [`decide`] and [`OtherConfigs::heirs`]. The operator carries the answer
//! out, and `diff` prints it, so the two can't disagree.
//!
//! This crate is the inside of the `costatus` binary. Its items may change in any release.

mod decide;
mod object_api;
mod other_configs;

pub use decide::{Decision, decide};
pub use object_api::{Mode, ObjectApi, WriteError};
pub use other_configs::{OtherConfigs, Renderings, read_record};
