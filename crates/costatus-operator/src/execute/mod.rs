//! Carries out what the [planner](costatus_core::plan) has decided, and hands back what happened. Nothing here
//! decides what becomes of an object.

mod apply;
mod background;
mod drift;
mod error;
mod locks;
mod prune;
mod record;
mod write;

pub(crate) use apply::Applier;
pub(crate) use drift::{DriftWatch, NotSynced};
pub(crate) use error::{Error, cause_of};
pub(crate) use locks::ApplyLocks;
pub(crate) use prune::Pruner;
pub(crate) use record::{RecordStore, ensure_namespace, recorded_names};
