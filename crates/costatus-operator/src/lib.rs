//! The costatus operator: config reconcilers, bundles, mirrors, gates and HTTP.
//!
//! This crate is the inside of the `costatus` binary. Its items may change in any release.

pub mod bundle;
mod configs;
pub mod files;
mod http;
mod metrics;
pub mod operands;
mod run;
mod settings;

pub(crate) use run::Context;
pub use run::{Error, run};
pub use settings::Settings;
