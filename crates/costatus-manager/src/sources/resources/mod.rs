//! The source `Resources`: objects of any kind but the three of workloads.
//!
//! `reconciler.rs` feeds the core's tracker and sends its reports. `kind.rs` discovers and watches one kind,
//! `related.rs` watches the objects that verdicts depend on, and `read.rs` has the direct requests.

mod kind;
mod read;
mod reconciler;
mod related;

use std::sync::Arc;

use costatus_api::{HealthRule, ResourceRef};
use costatus_core::config::validate_resources;
use costatus_core::resource::ExpectedResources;
use costatus_core::text;
pub(crate) use reconciler::reconcile;

use crate::error::Error;

/// The objects for the source [`Resources`](crate::StatusManager::resources) to judge, and how.
///
/// ```
/// # use costatus_manager::Resources;
/// # fn wire(manager: &mut costatus_manager::StatusManager) -> Result<(), Box<dyn std::error::Error>> {
/// let entry = r#"{"apiVersion": "batch/v1", "kind": "Job", "namespace": "shop", "name": "migrate"}"#;
/// manager.resources()?;
/// manager.controls().set_resources(Resources::new(&[serde_json::from_str(entry)?], &[])?);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Resources(pub(crate) Arc<ExpectedResources>);

impl Resources {
    /// Takes entries like those of an OperatorConfig's `spec.resources` and `spec.health`.
    pub fn new(resources: &[ResourceRef], health: &[HealthRule]) -> Result<Self, Error> {
        let (expected, health) = validate_resources(resources, health)
            .map_err(|violations| Error::InvalidResources(text::list(violations, usize::MAX)))?;
        Ok(ExpectedResources { expected, health }.into())
    }
}

/// For resources that the rules in `costatus-core` have read from an OperatorConfig.
impl From<ExpectedResources> for Resources {
    fn from(expected: ExpectedResources) -> Self {
        Self(Arc::new(expected))
    }
}
