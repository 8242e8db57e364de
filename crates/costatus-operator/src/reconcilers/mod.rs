//! One file or folder for each reconciler.
//!
//! The first five are the sources of a component's status, and `component.rs` wires them. Each reports through a
//! [`Reporter`] of its own, which can't touch another source's findings. Mirrors and gates feed no ClusterOperator.

pub(crate) mod cluster_config;
pub(crate) mod external;
pub(crate) mod operator_config;
pub(crate) mod resources;
pub(crate) mod workloads;

mod per_object;
pub(crate) mod readiness_gate;
pub(crate) mod status_mirror;

use costatus_kube::{ApiError, Failure};
use costatus_manager::Reporter;

/// Says that a source can't renew its report, because a request for its input has failed.
fn report_failed_request(reporter: &Reporter, error: &ApiError) {
    match error.failure {
        Failure::Shortage => reporter.out_of_date(),
        Failure::Unreachable | Failure::Throttled => reporter.unreachable(error),
        _ => reporter.unreadable(error),
    }
}
