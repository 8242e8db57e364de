//! Reads manifest files and renders bundles. Nothing here needs a cluster or an async runtime.
//!
//! This crate is the inside of the `costatus` binary. Its items may change in any release.

pub mod bundle;
pub mod files;
pub mod render;
