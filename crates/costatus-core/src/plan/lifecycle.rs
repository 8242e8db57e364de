//! Stage 1: whether there is a component to reconcile at all.

use super::current::CurrentConfig;
use crate::config::Record;

/// Whose the ClusterOperator with the config's name is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterOperatorOwner {
    /// The ClusterOperator has not been read yet.
    Unknown,
    /// This config's.
    ThisConfig,
    /// Another operator's.
    Other,
    /// The ClusterOperator was deleted, and is not to be created again.
    Deleted,
}

/// What is to become of a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifecycle {
    /// Go on to the next stage.
    Reconcile,
    /// The ClusterOperator is not ours, or not known to be. Write nothing, and wait.
    StandBy,
    /// The config is deleted, and the ClusterOperator was never its own. Stop, and delete nothing.
    Stop,
    /// The user has deleted the config and its ClusterOperator, to leave the operands running. Delete the record.
    DeleteRecord,
    /// The config is deleted, and has no operands. Delete the ClusterOperator and the record.
    DeleteClusterOperatorAndRecord,
}

/// Decides what is to become of a component. `record` counts only if the ClusterOperator is this config's.
pub fn lifecycle(owner: ClusterOperatorOwner, config: &CurrentConfig, record: &Record) -> Lifecycle {
    match owner {
        ClusterOperatorOwner::ThisConfig if config.is_deleted() && record.inventory.is_empty() => {
            Lifecycle::DeleteClusterOperatorAndRecord
        }
        ClusterOperatorOwner::ThisConfig => Lifecycle::Reconcile,
        ClusterOperatorOwner::Deleted if config.is_deleted() => Lifecycle::DeleteRecord,
        ClusterOperatorOwner::Other if config.is_deleted() => Lifecycle::Stop,
        _ => Lifecycle::StandBy,
    }
}
