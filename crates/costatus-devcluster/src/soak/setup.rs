//! What the rounds and the faults of a soak act on.

use std::time::Duration;

use super::journal::Journal;
use super::resources::Resources;
use super::workloads::Workloads;
use super::world::World;
use crate::{Cluster, Operator, Proxy};

pub(super) const LEASE: Duration = Duration::from_secs(3);

pub(super) struct Soak<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) proxy: Proxy,
    pub(super) replicas: [Operator; 2],
    pub(super) journal: Journal,
    pub(super) world: World,
    pub(super) workloads: Workloads<'a>,
    pub(super) resources: Resources<'a>,
    pub(super) random: fastrand::Rng,
}
