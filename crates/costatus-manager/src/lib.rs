//! One true `ClusterOperator` status from many reconcilers.
//!
//! Give each reconciler a [`Reporter`]. It can change its own findings and no one else's, and the
//! [`StatusManager`] merges them all into one status. This needs the ClusterOperator CRD, and no other.
//!
//! ```no_run
//! use costatus_manager::{Finding, StatusManager, Workload, WorkloadKind};
//!
//! # async fn operator(client: kube::Client) -> Result<(), costatus_manager::Error> {
//! let mut manager = StatusManager::new(client, "storage", "1.4.0")?;
//! let backups = manager.source("Backups")?;
//! manager.workloads(WorkloadKind::DaemonSet)?.expect([Workload::named("storage", "agent")]);
//! tokio::spawn(manager.run());
//!
//! backups.report([Finding::degraded("BackupFailed", "the bucket refuses our key")]);
//! backups.report([]); // healthy again
//! # Ok(()) }
//! ```

mod actor;
#[cfg(any(feature = "mirror", feature = "gate"))]
mod batch;
mod controls;
mod election;
mod error;
#[cfg(feature = "gate")]
pub mod gate;
mod generations;
mod handle;
mod manager;
#[cfg(feature = "metrics")]
mod metrics;
#[cfg(feature = "mirror")]
pub mod mirror;
mod monitor;
mod outputs;
mod published;
mod reporter;
mod shared;
mod sources;
pub mod testing;

pub use controls::{Controls, Goal};
pub use costatus_api::{
    Condition, ConditionStatus, ObjectStatus, OperatorCondition, RelatedObject, WorkloadKind,
};
pub use costatus_core::status::Target;
pub use costatus_core::{Finding, Impact, Reason, Timeouts};
pub use costatus_kube::Watches;
pub use election::{Election, Shutdown};
pub use error::Error;
pub use generations::Generations;
pub use handle::Handle;
pub use manager::StatusManager;
pub use monitor::{Leading, Monitor};
pub use outputs::Output;
pub use published::{Ownership, Published, PublishedFinding, WriteCounts};
pub use reporter::Reporter;
pub use sources::controller::ControllerOptions;
pub use sources::external::ExternalSources;
pub use sources::workloads::{Workload, Workloads};
