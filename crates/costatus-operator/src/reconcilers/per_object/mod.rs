//! What StatusMirrors and ReadinessGates share. Each object has a worker, which does its job in a task of its own,
//! and a kube-runtime `Controller` writes what the workers find to the objects' statuses.

mod controller;
mod item;
mod object;
mod resource;
mod status;
mod worker;

pub(super) use controller::run;
pub(super) use resource::{Outcome, Specified, WorkerResource};
