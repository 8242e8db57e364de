//! The parts of a pod's status that both decoding (`pod.rs`) and diagnosis (`cause.rs`) read.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, PodCondition, PodStatus};

/// Whether a pod is meant to run, is terminating or has finished.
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

/// Which of a pod's two lists a container is in. A sidecar is an init container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ContainerKind {
    Init,
    Regular,
}

/// The status of each container, init containers first.
pub(super) fn containers(status: &PodStatus) -> impl Iterator<Item = (ContainerKind, &ContainerStatus)> {
    let init = status.init_container_statuses.iter().flatten().map(|it| (ContainerKind::Init, it));
    init.chain(status.container_statuses.iter().flatten().map(|it| (ContainerKind::Regular, it)))
}
