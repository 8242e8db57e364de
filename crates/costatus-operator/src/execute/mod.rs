//! Carries out what the [planner](costatus_core::plan) has decided, and hands back what happened. Nothing here
//! decides what becomes of an object.

mod apply;
mod drift;
mod error;
mod objects;
mod prune;
mod record;

pub(crate) use apply::{Applier, ApplyLocks};
pub(crate) use drift::DriftWatch;
pub(crate) use error::Error;
pub(crate) use objects::{ObjectApi, cause_of};
pub(crate) use prune::Pruner;
pub(crate) use record::{RecordStore, ensure_namespace, recorded_names};
