//! The rules of costatus. Nothing here does I/O or reads a clock: time is always an argument.
//!
//! Start with [`status::merge`]. This crate is the inside of `costatus-manager` and the operator; only the
//! items that `costatus-manager` re-exports are a stable interface.

pub mod config;
pub mod controller;
pub mod decode;
pub mod discover;
pub mod dropped;
mod episode;
mod fields;
mod finding;
pub mod gate;
pub mod health;
pub mod history;
pub mod leader;
pub mod lease;
mod ledger;
pub mod metadata;
pub mod mirror;
pub mod output;
pub mod plan;
pub mod problem;
pub mod rbac;
mod reason;
pub mod resource;
pub mod resource_version;
pub mod restore;
pub mod selector;
pub mod shortage;
pub mod status;
mod stored;
#[cfg(test)]
mod testing;
pub mod text;
pub mod time;
mod timer;
pub mod workload;

pub use finding::{Finding, Impact, Timing};
pub use reason::Reason;
pub use stored::Unreadable;
pub use time::Timeouts;
