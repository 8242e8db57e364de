//! What the reconcilers of one OperatorConfig share, and the messages between them.

use costatus_api::NetworkSpec;
use costatus_manager::{Controls, Handle, StatusManager};
use tokio::sync::{Notify, watch};

use crate::context::Context;
use crate::execute::ApplyLocks;

/// One OperatorConfig's component.
pub(crate) struct Component {
    pub context: Context,
    /// The name of the config, and of its ClusterOperator.
    pub name: String,
    /// Reads what the StatusManager has published.
    pub status: Handle,
    /// Sets the StatusManager's goal.
    pub controls: Controls,
    pub apply_locks: ApplyLocks,
    /// From the OperatorConfig reconciler to the ClusterConfig one. `None` until the config has been read.
    pub network_wanted: watch::Sender<Option<WantedNetwork>>,
    /// The answer to that.
    pub network_found: watch::Sender<Option<CheckedNetwork>>,
    /// From the OperatorConfig reconciler to the writer of the config's status.
    pub progress: watch::Sender<Option<ReconciledGeneration>>,
    /// The config is gone, and nothing is left to report on.
    pub finished: Notify,
}

impl Component {
    pub fn new(context: Context, name: &str, apply_locks: ApplyLocks, manager: &StatusManager) -> Self {
        Self {
            context,
            name: name.to_owned(),
            status: manager.handle(),
            controls: manager.controls(),
            apply_locks,
            network_wanted: watch::Sender::default(),
            network_found: watch::Sender::default(),
            progress: watch::Sender::default(),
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

/// How far the OperatorConfig source has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ReconciledGeneration {
    pub uid: String,
    pub generation: i64,
    /// The revision of the goal that stands for that generation.
    pub revision: u64,
    /// Some object of that generation has not been applied.
    pub incomplete: bool,
    pub cluster: Option<NetworkSpec>,
}
