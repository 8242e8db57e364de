//! What pods and Events say, with no history and no clock.

mod cause;
mod event;
mod namespace;
mod pod;
mod status;

pub(super) use cause::{Cause, CauseKind};
pub use event::Event;
pub(super) use event::{Topic, Warnings};
pub use namespace::PodAccess;
pub(super) use namespace::{Namespace, PodList, Pods};
pub use pod::Pod;
pub(super) use pod::{Container, ContainerState, Exit};
pub(super) use status::Lifecycle;
