//! The DaemonSets, Deployments and StatefulSets sources.
//!
//! Their reconciler is the library's, in `costatus-manager/src/sources/workloads/`, and its rules are in
//! `costatus-core/src/workload/`. The OperatorConfig reconciler names their workloads in the goal that it sets.

use costatus_manager::{Error, StatusManager, WorkloadKind};

/// Adds one source for each kind of workload.
pub(crate) fn register(manager: &mut StatusManager) -> Result<(), Error> {
    WorkloadKind::ALL.iter().try_for_each(|kind| manager.workloads(*kind).map(drop))
}
