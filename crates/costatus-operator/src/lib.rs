//! The costatus operator: config reconcilers, bundles, mirrors, gates and HTTP.
//!
//! This crate is the inside of the `costatus` binary. Its items may change in any release.

pub mod bundle;
mod carry;
mod configs;
pub mod files;
mod gate;
mod http;
mod metrics;
mod mirror;
pub mod operands;
mod run;
mod settings;

pub use configs::decide::{baseline, cluster_in_force, freezes, frozen};
pub(crate) use run::Context;
pub use run::{Error, run};
pub use settings::{Settings, TlsFiles};
