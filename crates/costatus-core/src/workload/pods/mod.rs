//! What pods and Events say about why a workload is unhealthy. This module keeps no history and reads no
//! clock; the state machine adds both.

mod cause;
mod event;
mod namespace;
mod pod;
mod status;

pub(crate) use cause::{Cause, CauseKind};
pub use event::Event;
pub(super) use event::{Topic, Warnings};
pub use namespace::PodAccess;
pub(super) use namespace::{Namespace, PodList, Pods};
pub use pod::Pod;
pub(crate) use pod::{Container, ContainerState, Exit};
pub(super) use status::Lifecycle;
