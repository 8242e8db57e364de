//! What StatusMirrors and ReadinessGates share. Each object has a worker, which does its job in a task of its own,
//! and a kube-runtime `Controller` writes what the workers find to the objects' statuses.

mod controller;
mod item;
mod kind;
mod object;
mod status;
mod worker;

pub(super) use controller::run;
pub(super) use kind::{Kind, Outcome, Specified};
