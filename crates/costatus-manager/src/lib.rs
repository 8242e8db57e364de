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
mod api;
mod api_outage;
mod board;
mod carry;
mod election;
pub mod gate;
mod manager;
pub mod mirror;
mod reporter;
mod retry;
mod watch;
mod workloads;

pub use costatus_api::{OperatorCondition, RelatedObject, WorkloadKind};
pub use costatus_core::{Finding, Reason, Timeouts};
pub use election::Election;
pub use manager::{Error, Handle, StatusManager};
pub use reporter::Reporter;
pub use workloads::{Workload, Workloads};

/// What the costatus operator needs beyond the library. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::{ApiError, Failure, call, call_within};
    pub use crate::api_outage::ApiOutages;
    pub use crate::board::{Board, Observer, Ownership, Snapshot, Writes};
    pub use crate::carry::{Sent, Write, Writer, patch_status};
    pub use crate::retry::{Backoff, Pace, rest};
    pub use crate::watch::{
        Changes, Decode, Decoded, Health, Query, Subscription, Wake, Watches, decode_json,
    };
}
