//! What the reconcilers of one OperatorConfig share, and the messages between them.

use std::sync::Arc;

use costatus_api::NetworkSpec;
use costatus_kube::{Share, budget_of};
use costatus_manager::{Controls, Generations, Handle, StatusManager};
use tokio::sync::{Notify, watch};

use crate::context::Context;
use crate::execute::ApplyLocks;

/// One OperatorConfig's component.
pub(crate) struct Component {
    pub context: Arc<Context>,
    /// The name of the config, and of its ClusterOperator.
    pub name: String,
    /// Reads what the StatusManager has published.
    pub status: Handle,
    /// Sets the StatusManager's goal.
    pub controls: Controls,
    /// Says which generation of the config has been reconciled.
    pub generations: Generations,
    /// What its reconcilers take their turns in the budget with.
    pub share: Share,
    pub apply_locks: ApplyLocks,
    /// From the OperatorConfig reconciler to the ClusterConfig one. `None` until the config has been read.
    pub network_wanted: watch::Sender<Option<WantedNetwork>>,
    /// The answer to that.
    pub network_found: watch::Sender<Option<CheckedNetwork>>,
    /// From the OperatorConfig reconciler to the config's status.
    pub in_force: watch::Sender<Option<ClusterConfigInForce>>,
    /// The config is gone, and nothing is left to report on.
    pub finished: Notify,
}

impl Component {
    pub fn new(
        context: Arc<Context>,
        name: &str,
        apply_locks: ApplyLocks,
        manager: &mut StatusManager,
    ) -> Self {
        Self {
            share: budget_of(&context.watches).share(),
            context,
            name: name.to_owned(),
            status: manager.handle(),
            controls: manager.controls(),
            generations: manager.generations(),
            apply_locks,
            network_wanted: watch::Sender::default(),
            network_found: watch::Sender::default(),
            in_force: watch::Sender::default(),
            finished: Notify::new(),
        }
    }
}

/// The name of the Network that the config asks for, if any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WantedNetwork(pub Option<String>);

/// The verdict on a Network. It has been reported by the time that anyone sees this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CheckedNetwork {
    pub wanted: WantedNetwork,
    /// `None` unless it is valid.
    pub values: Option<NetworkSpec>,
}

/// The cluster config that the OperatorConfig source has put in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClusterConfigInForce {
    /// The revision of the goal that stands for it.
    pub revision: u64,
    pub values: Option<NetworkSpec>,
}
