//! How an object is known to be ours, and unchanged, from its metadata alone.
//!
//! Whoever changes or removes a field that we applied takes it out of our entry in `managedFields`. So an object
//! is intact while it has the digest of what we would apply, and we own the fields that we did after applying
//! it. That needs no copy of the object, no Secret in memory, and no guess at the server's defaults.

use std::sync::Arc;

use costatus_api::OWNER_ANNOTATION;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde::Deserialize;
use serde_json::{Value, json};

use super::annotations::Annotations;
use super::sharing::{Share, parse_share, share_annotation, share_manager};
use super::takeover::{DATA_FIELDS, KEPT_MANAGER, is_name_of_an_undo};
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
    /// The configs that apply a Namespace beside its owner.
    pub(super) shares: Box<[Share]>,
    /// The keys that a takeover has left in a Secret or a ConfigMap, and that the bundle does not set.
    pub(super) kept_keys: Box<[String]>,
    pub(super) annotations: Annotations,
    /// A `kubectl rollout undo` owns a part of the pod template. It may only have added to what we own.
    pub(super) has_undo: bool,
    pub(super) terminating: bool,
}

impl From<ObjectMeta> for LiveMetadata {
    fn from(metadata: ObjectMeta) -> Self {
        let mut annotations = metadata.annotations.unwrap_or_default();
        let entries = Entries(metadata.managed_fields.unwrap_or_default());
        let share = |(config, digest): (&str, &str)| Share {
            config: config.to_owned(),
            digest: digest.to_owned(),
            owned_fields: entries.digest_of_applied(&share_manager(config)),
        };
        Self {
            uid: metadata.uid.unwrap_or_default(),
            resource_version: metadata.resource_version.unwrap_or_default(),
            generation: metadata.generation,
            shares: annotations
                .iter()
                .filter_map(|(key, value)| parse_share(key, value))
                .map(share)
                .collect(),
            annotations: Annotations::read(|key| annotations.get(key).map(String::as_str)),
            owner: annotations.remove(OWNER_ANNOTATION),
            digest: annotations.remove(DIGEST_ANNOTATION),
            owned_fields: entries.digest_of_applied(FIELD_MANAGER),
            kept_keys: entries.kept_keys(),
            has_undo: entries
                .fields("Update", is_name_of_an_undo)
                .any(|it| it.pointer("/f:spec/f:template").is_some()),
            terminating: metadata.deletion_timestamp.is_some(),
        }
    }
}

/// `managedFields`, read in place. Every event of every watch comes through here.
struct Entries(Vec<ManagedFieldsEntry>);

impl Entries {
    fn fields(&self, operation: &str, is_manager: impl Fn(&str) -> bool) -> impl Iterator<Item = &Value> {
        let entries = self.0.iter().filter(move |entry| {
            entry.manager.as_deref().is_some_and(&is_manager)
                && entry.operation.as_deref() == Some(operation)
                && entry.subresource.is_none()
        });
        entries.filter_map(|entry| Some(&entry.fields_v1.as_ref()?.0))
    }

    /// Records hold this digest. A `Value` has its keys sorted, so the server's order does not move it.
    fn digest_of_applied(&self, manager: &str) -> String {
        text::digest(self.fields("Apply", |name| name == manager).next().unwrap_or(&Value::Null).to_string())
    }

    fn kept_keys(&self) -> Box<[String]> {
        let ours = self.fields("Apply", |name| name == FIELD_MANAGER).next().unwrap_or(&Value::Null);
        let mut keys = Vec::new();
        for kept in self.fields("Update", |name| name == KEPT_MANAGER) {
            for field in DATA_FIELDS.map(|field| format!("f:{field}")) {
                let all = kept[&field].as_object().into_iter().flat_map(|data| data.keys());
                let not_ours = all.filter(|key| ours[&field].get(key).is_none());
                keys.extend(not_ours.filter_map(|key| key.strip_prefix("f:")).map(str::to_owned));
            }
        }
        keys.into()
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
        self.owning_config() == Some(config)
    }

    /// The config that the owner annotation names.
    pub fn owning_config(&self) -> Option<&str> {
        self.owner.as_deref()?.strip_prefix("config/")
    }

    /// Whether the config called `config` owns the object, or shares it.
    pub fn is_applied_by(&self, config: &str) -> bool {
        self.is_owned_by(config) || self.share_of(config).is_some()
    }

    pub(super) fn share_of(&self, config: &str) -> Option<&Share> {
        self.shares.iter().find(|share| share.config == config)
    }

    /// The digest of the manifest that the config called `config` has applied.
    pub(super) fn digest_of(&self, config: &str) -> Option<&str> {
        let as_owner = self.digest.as_deref().filter(|_| self.is_owned_by(config));
        self.share_of(config).map(|share| share.digest.as_str()).or(as_owner)
    }

    /// A digest of the names of the fields that the config called `config` owns.
    pub(super) fn owned_fields_of(&self, config: &str) -> &str {
        self.share_of(config).map_or(&self.owned_fields, |share| &share.owned_fields)
    }
}

/// The merge patch that takes the annotations of the config called `config` off an object, so that another config
/// may take it over. Our label goes with the last config.
pub fn release_patch(config: &str, live: &LiveMetadata) -> Value {
    let mut metadata = json!({"resourceVersion": live.resource_version});
    if live.is_owned_by(config) {
        metadata["annotations"] = json!({OWNER_ANNOTATION: null, DIGEST_ANNOTATION: null});
    }
    if live.share_of(config).is_some() {
        metadata["annotations"][share_annotation(config)] = Value::Null;
    }
    let mut configs = live.owning_config().into_iter().chain(live.shares.iter().map(|share| &*share.config));
    if configs.all(|other| other == config) {
        metadata["labels"] = json!({MANAGED_LABEL: null});
    }
    json!({"metadata": metadata})
}

/// What an object's metadata shows while the object is as one config applied it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedMetadata {
    pub(super) config: Arc<str>,
    /// `None` if no apply of this manifest is on record. Then no live object matches.
    pub(super) uid: Option<String>,
    pub(super) digest: String,
    pub(super) owned_fields: String,
    /// A workload's generation after our last apply. An undo from before that, which an earlier release did not
    /// take back in full, waits for the next write: upgrading costatus must restart no pod.
    pub(super) applied_generation: Option<i64>,
    /// The last generation at which a workload was found intact. A later one holds the version until it has been
    /// checked, so it must not match.
    pub(super) checked_generation: Option<i64>,
}

impl ExpectedMetadata {
    /// Whether the live object is as we applied it.
    pub fn matches(&self, live: &LiveMetadata) -> bool {
        let is_undone =
            live.has_undo && self.applied_generation.is_some_and(|ours| live.generation > Some(ours));
        !live.terminating
            && !is_undone
            && self.uid.as_ref() == Some(&live.uid)
            && live.digest_of(&self.config) == Some(&self.digest)
            && live.owned_fields_of(&self.config) == self.owned_fields
            && self.checked_generation.is_none_or(|checked| live.generation <= Some(checked))
    }
}
