//! The request that writes one object's status.

use costatus_core::metadata::Identity;
use costatus_core::problem::{Cause, Problem};
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::core::{ApiResource, Request};
use kube::{Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::request::{ApiError, Failure, call};

/// A failed request as a missing permission, or else as `otherwise`.
pub fn problem(error: &ApiError, otherwise: Cause) -> Problem {
    Problem::new(
        if error.failure == Failure::Denied { Cause::PermissionMissing } else { otherwise },
        &error.message,
    )
}

/// Patches the status subresource, or else the object itself. `None` means that the object has changed or gone.
pub async fn patch_status<R: DeserializeOwned>(
    client: &Client,
    resource: &ApiResource,
    subresource: bool,
    object: &Identity,
    patch: &Patch<impl Serialize>,
) -> Result<Option<R>, Problem> {
    let force = matches!(patch, Patch::Apply(_));
    let params = PatchParams { field_manager: Some("costatus".to_owned()), force, ..PatchParams::default() };
    let path = Request::new(DynamicObject::url_path(resource, object.namespace()));
    let mut named = resource.clone();
    let request = if subresource {
        named.plural.push_str("/status");
        path.patch_subresource("status", &object.name, &params, patch)
    } else {
        path.patch(&object.name, &params, patch)
    };
    let send = async { client.request(request.map_err(kube::Error::BuildRequest)?).await };
    match call("patch", &named, object.namespace(), send).await {
        Ok(reply) => Ok(Some(reply)),
        Err(error) if matches!(error.failure, Failure::Conflict | Failure::NotFound) => Ok(None),
        // This is how the server says that another object now has the name.
        Err(error) if error.failure == Failure::Refused && error.message.contains("metadata.uid") => Ok(None),
        Err(error) => Err(problem(&error, Cause::WriteError)),
    }
}
