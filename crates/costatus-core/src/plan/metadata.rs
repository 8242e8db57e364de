//! How an object is known to be ours, and unchanged, from its metadata alone.
//!
//! Whoever changes or removes a field that we applied takes it out of our entry in `managedFields`. So an object
//! is intact while it has the digest of what we would apply, and we own the fields that we did after applying
//! it. That needs no copy of the object, no Secret in memory, and no guess at the server's defaults.

use costatus_api::OWNER_ANNOTATION;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::decode::{Decode, decode_json};
use crate::text;

/// The field manager under which costatus applies.
pub const FIELD_MANAGER: &str = "costatus";
/// The label on every applied object, so that watches see no others.
pub const MANAGED_LABEL: &str = "costatus.dev/managed";
/// The annotation that holds the digest of the manifest that was applied.
pub const DIGEST_ANNOTATION: &str = "costatus.dev/digest";

/// The value of the owner annotation on the objects of the config called `config`.
pub(super) fn owner_annotation(config: &str) -> String {
    format!("config/{config}")
}

/// What the planner needs of a live object's metadata.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveMetadata {
    /// The object's UID.
    pub uid: String,
    /// Its resourceVersion.
    pub resource_version: String,
    pub(super) generation: Option<i64>,
    /// The owner annotation.
    pub(super) owner: Option<String>,
    /// The digest annotation.
    pub(super) digest: Option<String>,
    /// A digest of the names of the fields that our field manager owns.
    pub(super) owned_fields: String,
    pub(super) terminating: bool,
}

impl From<ObjectMeta> for LiveMetadata {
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
            owned_fields: text::digest(fields.to_string()),
            terminating: metadata.deletion_timestamp.is_some(),
        }
    }
}

impl Decode for LiveMetadata {
    const METADATA_ONLY: bool = true;

    fn decode(_: &str, json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Object {
            metadata: ObjectMeta,
        }
        decode_json::<Object>(json).map(|object| object.metadata.into())
    }
}

impl LiveMetadata {
    /// Whether the object's owner annotation names the config called `config`.
    pub fn is_owned_by(&self, config: &str) -> bool {
        self.owner == Some(owner_annotation(config))
    }
}

/// The merge patch that takes our label and annotations off an object, so that another config may take it over.
pub fn release_patch(live: &LiveMetadata) -> Value {
    json!({"metadata": {
        "resourceVersion": live.resource_version,
        "labels": {MANAGED_LABEL: null},
        "annotations": {OWNER_ANNOTATION: null, DIGEST_ANNOTATION: null},
    }})
}

/// What an object's metadata shows while the object is as we applied it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedMetadata {
    /// `None` if no apply of this manifest is on record. Then no live object matches.
    pub(super) uid: Option<String>,
    pub(super) digest: String,
    pub(super) owned_fields: String,
    /// The last generation at which a workload was found intact. A later one holds the version until it has been
    /// checked, so it must not match.
    pub(super) checked_generation: Option<i64>,
}

impl ExpectedMetadata {
    /// Whether the live object is as we applied it.
    pub fn matches(&self, live: &LiveMetadata) -> bool {
        !live.terminating
            && self.uid.as_ref() == Some(&live.uid)
            && live.digest.as_ref() == Some(&self.digest)
            && live.owned_fields == self.owned_fields
            && self.checked_generation.is_none_or(|checked| live.generation <= Some(checked))
    }
}
