//! The parts of a pod's status that both decoding (`pod.rs`) and diagnosis (`cause.rs`) read.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PodCondition, PodStatus};

/// How far a pod is from its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lifecycle {
    /// It is meant to run.
    Live,
    /// It has been deleted, and may run until the end of its grace period.
    Terminating { deadline: Timestamp, grace: Duration },
    /// Its phase is Failed or Succeeded.
    Finished,
}

pub(super) fn condition<'a>(status: &'a PodStatus, type_: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == type_)
}
