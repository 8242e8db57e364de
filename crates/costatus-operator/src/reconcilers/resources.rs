//! The Resources source: `spec.resources`, and the bundle's objects that are not workloads.
//!
//! Its reconciler is the library's, in `costatus-manager/src/sources/resources/`. Its rules are in
//! `costatus-core/src/health/` and `resource/`. The OperatorConfig reconciler names its objects in the goal.

use costatus_manager::{Error, StatusManager};

/// Adds the source.
pub(crate) fn register(manager: &mut StatusManager) -> Result<(), Error> {
    manager.resources()
}
