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
mod batch;
mod controls;
mod election;
mod error;
pub mod gate;
mod handle;
mod manager;
pub mod mirror;
mod outputs;
mod published;
mod reporter;
mod shared;
mod sources;

pub use controls::{Controls, Goal};
pub use costatus_api::{Condition, OperatorCondition, RelatedObject, WorkloadKind};
pub use costatus_core::status::Target;
pub use costatus_core::{Finding, Reason, Timeouts};
pub use costatus_kube::Watches;
pub use election::Election;
pub use error::Error;
pub use handle::Handle;
pub use manager::StatusManager;
pub use published::{Ownership, Published, PublishedFailure, WriteCounts};
pub use reporter::Reporter;
pub use sources::external::ExternalSources;
pub use sources::workloads::{Workload, Workloads};
