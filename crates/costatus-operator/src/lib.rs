//! The costatus operator. Start with `component.rs`, which wires the reconcilers to a StatusManager.
//!
//! This crate is the inside of the `costatus` binary. Its items may change in any release.

mod blocking;
mod bundle_watch;
mod component;
mod config_watch;
mod configs;
mod context;
mod error;
mod execute;
mod http;
mod metrics;
mod outputs;
mod reconcilers;
mod run;
mod settings;
mod shared;

pub use error::Error;
pub use run::run;
pub use settings::{Settings, TlsFiles};
