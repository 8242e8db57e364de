//! The costatus operator. Start with `component.rs`, which wires the reconcilers to a StatusManager.
//!
//! This crate is the inside of the `costatus` binary. Its items may change in any release.

mod component;
mod config_watch;
mod configs;
mod context;
pub mod execute;
mod http;
mod metrics;
mod outputs;
mod reconcilers;
mod run;
mod settings;
mod shared;

pub use reconcilers::operator_config::decide::{baseline, cluster_in_force, freezes, frozen};
pub use run::{Error, run};
pub use settings::{Settings, TlsFiles};
