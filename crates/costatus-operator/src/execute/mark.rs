//! How we know an object for ours, and for unchanged, from its metadata alone.
//!
//! Whoever changes or removes a field that we applied takes it out of our entry in `managedFields`. So an object
//! is intact while it has the digest of what we would apply, and we own the fields that we did after applying
//! it. That needs no copy of the object, no Secret in memory, and no guess at the server's defaults.

use costatus_api::OWNER_ANNOTATION;
use costatus_core::text;
use costatus_kube::{ApiError, Decode, Failure, call, decode_json};
use kube::api::{DynamicObject, ObjectMeta};
use kube::core::ApiResource;
use kube::{Api, Client};
use serde::Deserialize;

use super::FIELD_MANAGER;

/// The label on every applied object, so that watches see no others.
pub const MANAGED_LABEL: &str = "costatus.dev/managed";
/// The annotation that holds the digest of the manifest that was applied.
pub const DIGEST_ANNOTATION: &str = "costatus.dev/digest";

pub(crate) const TERMINATING: &str = "it has been deleted, and a finalizer still holds it";

/// What an object's metadata says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    /// Its UID.
    pub uid: String,
    /// Its resourceVersion.
    pub resource_version: String,
    /// Its generation, if its kind has one.
    pub generation: Option<i64>,
    /// Whose it is.
    pub owner: Option<String>,
    pub(super) digest: Option<String>,
    pub(super) fields: String,
    pub(super) terminating: bool,
}

impl From<ObjectMeta> for Mark {
    fn from(metadata: ObjectMeta) -> Self {
        let mut annotations = metadata.annotations.unwrap_or_default();
        let ours = metadata.managed_fields.into_iter().flatten().find(|entry| {
            entry.manager.as_deref() == Some(FIELD_MANAGER)
                && entry.operation.as_deref() == Some("Apply")
                && entry.subresource.is_none()
        });
        let mut fields = ours.and_then(|entry| entry.fields_v1).map(|fields| fields.0).unwrap_or_default();
        fields.sort_all_objects();
        Self {
            uid: metadata.uid.unwrap_or_default(),
            resource_version: metadata.resource_version.unwrap_or_default(),
            generation: metadata.generation,
            owner: annotations.remove(OWNER_ANNOTATION),
            digest: annotations.remove(DIGEST_ANNOTATION),
            fields: text::digest(fields.to_string()),
            terminating: metadata.deletion_timestamp.is_some(),
        }
    }
}

impl Decode for Mark {
    const METADATA_ONLY: bool = true;

    fn decode(_: &str, json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Object {
            metadata: ObjectMeta,
        }
        decode_json::<Object>(json).map(|object| object.metadata.into())
    }
}

pub(super) fn api(client: &Client, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

impl Mark {
    /// Reads it from the API server. `None` if there is no such object.
    pub async fn read(
        client: &Client,
        resource: &ApiResource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Self>, ApiError> {
        match call("get", resource, namespace, api(client, resource, namespace).get_metadata(name)).await {
            Ok(object) => Ok(Some(object.metadata.into())),
            Err(error) if error.failure == Failure::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Deletes the object, unless it has been changed or replaced since this was read.
    pub(crate) async fn delete(
        &self,
        client: &Client,
        resource: &ApiResource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<(), ApiError> {
        let unchanged = kube::api::Preconditions {
            uid: Some(self.uid.clone()),
            resource_version: Some(self.resource_version.clone()),
        };
        let params = kube::api::DeleteParams::background().preconditions(unchanged);
        match call("delete", resource, namespace, api(client, resource, namespace).delete(name, &params))
            .await
        {
            Err(error) if error.failure != Failure::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}
