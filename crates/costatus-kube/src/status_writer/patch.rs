//! The request that writes one object's status.

use costatus_core::metadata::Identity;
use costatus_core::problem::{Cause, Problem};
use http::header::{ACCEPT, HeaderValue};
use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams};
use kube::core::{ApiResource, Request};
use kube::{Client, Resource};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::write::{Sent, Write};
use crate::request::{ApiError, Failure, call};

/// A failed request as a missing permission, or else as `otherwise`.
pub fn problem(error: &ApiError, otherwise: Cause) -> Problem {
    Problem::new(
        if error.failure == Failure::Denied { Cause::PermissionMissing } else { otherwise },
        &error.message,
    )
}

/// Applies our fields of a status alone, so that other programs keep their conditions.
pub async fn apply_status<T: Serialize>(
    client: &Client,
    resource: &ApiResource,
    Write { object, change }: Write<T>,
) -> Sent {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Apply<'a, T> {
        api_version: &'a str,
        kind: &'a str,
        metadata: ObjectMeta,
        status: T,
    }
    #[derive(Deserialize)]
    struct Reply {
        metadata: Identity,
    }
    let metadata = ObjectMeta {
        name: Some(object.name.to_string()),
        resource_version: Some(object.resource_version.to_string()),
        ..ObjectMeta::default()
    };
    let patch = Patch::Apply(Apply {
        api_version: &resource.api_version,
        kind: &resource.kind,
        metadata,
        status: change,
    });
    // The spec may be large, and is of no use here.
    let request = request(resource, true, &object, &patch).map(|mut request| {
        let metadata_only =
            HeaderValue::from_static("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1");
        request.headers_mut().insert(ACCEPT, metadata_only);
        request
    });
    match send(client, resource, true, &object, request).await {
        Ok(Some(Reply { metadata })) => Sent::Stored(metadata.resource_version),
        Ok(None) => Sent::Overtaken,
        Err(problem) => Sent::Failed(problem),
    }
}

/// Patches the status subresource, or else the object itself. `None` means that the object has changed or gone.
pub async fn patch_status<R: DeserializeOwned>(
    client: &Client,
    resource: &ApiResource,
    subresource: bool,
    object: &Identity,
    patch: &Patch<impl Serialize>,
) -> Result<Option<R>, Problem> {
    send(client, resource, subresource, object, request(resource, subresource, object, patch)).await
}

fn request(
    resource: &ApiResource,
    subresource: bool,
    object: &Identity,
    patch: &Patch<impl Serialize>,
) -> kube::Result<http::Request<Vec<u8>>> {
    let force = matches!(patch, Patch::Apply(_));
    let params = PatchParams { field_manager: Some("costatus".to_owned()), force, ..PatchParams::default() };
    let path = Request::new(DynamicObject::url_path(resource, object.namespace()));
    let request = if subresource {
        path.patch_subresource("status", &object.name, &params, patch)
    } else {
        path.patch(&object.name, &params, patch)
    };
    request.map_err(kube::Error::BuildRequest)
}

async fn send<R: DeserializeOwned>(
    client: &Client,
    resource: &ApiResource,
    subresource: bool,
    object: &Identity,
    request: kube::Result<http::Request<Vec<u8>>>,
) -> Result<Option<R>, Problem> {
    let mut named = resource.clone();
    if subresource {
        named.plural.push_str("/status");
    }
    match call("patch", &named, object.namespace(), async { client.request(request?).await }).await {
        Ok(reply) => Ok(Some(reply)),
        Err(error) if matches!(error.failure, Failure::Conflict | Failure::NotFound) => Ok(None),
        // This is how the server says that another object now has the name.
        Err(error) if error.failure == Failure::Refused && error.message.contains("metadata.uid") => Ok(None),
        Err(error) => Err(problem(&error, Cause::WriteError)),
    }
}
