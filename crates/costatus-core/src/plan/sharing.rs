//! A Namespace that is in several bundles.
//!
//! The first config owns it as it would any object. Each further one applies as a field manager of its own, and has
//! an annotation of its own, so the API server keeps the labels of all of them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use super::failure::Cause;
use super::metadata::{FIELD_MANAGER, LiveMetadata};
use crate::fields::{Managers, Segment};
use crate::text;

const ANNOTATION_PREFIX: &str = "costatus.dev/shared-";

/// A config that applies a Namespace beside its owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Share {
    pub config: String,
    /// The digest of the manifest that it has applied.
    pub digest: String,
    /// A digest of the names of the fields that it owns.
    pub owned_fields: String,
}

/// A config's name may be too long for the key of an annotation, or for a field manager.
pub(super) fn share_annotation(config: &str) -> String {
    format!("{ANNOTATION_PREFIX}{}", text::digest(config))
}

pub(super) fn share_manager(config: &str) -> String {
    format!("{FIELD_MANAGER}-{}", text::digest(config))
}

pub(super) fn share_annotation_value(config: &str, digest: &str) -> String {
    format!("config/{config} {digest}")
}

/// The config and the digest in one annotation, if that is the annotation of a share.
pub(super) fn parse_share<'a>(key: &str, value: &'a str) -> Option<(&'a str, &'a str)> {
    key.strip_prefix(ANNOTATION_PREFIX)?;
    value.strip_prefix("config/")?.split_once(' ').filter(|(config, _)| share_annotation(config) == key)
}

/// Takes out of `manifest` each label and annotation that another config sets to another value, and says which.
///
/// The rest is still applied. That gives up our part in the old value, so two configs can move to a new one in turn.
pub(super) fn remove_conflicts(config: &str, live: &ObjectMeta, manifest: &mut Value) -> Option<Cause> {
    let (managers, metadata) = (Managers::of(live), LiveMetadata::from(live.clone()));
    let owner = metadata.owning_config().map(|owner| (owner, FIELD_MANAGER.to_owned()));
    let sharers = metadata.shares.iter().map(|share| (share.config.as_str(), share_manager(&share.config)));
    let mut conflicts = Vec::new();
    for (other, manager) in owner.into_iter().chain(sharers).filter(|(other, _)| *other != config) {
        let Some(theirs) = managers.applier(&manager) else { continue };
        for (field, word, values) in
            [("labels", "label", &live.labels), ("annotations", "annotation", &live.annotations)]
        {
            let Some(Value::Object(wanted)) = manifest.pointer_mut(&format!("/metadata/{field}")) else {
                continue;
            };
            for (key, value) in values.iter().flatten() {
                let is_theirs = theirs.fields.under(&Segment::keys(&["metadata", field, key])).is_member;
                if is_theirs && wanted.get(key).is_some_and(|wanted| wanted != value) {
                    wanted.remove(key);
                    conflicts.push(format!("config/{other} sets its {word} {key} to {value:?}"));
                }
            }
        }
    }
    (!conflicts.is_empty()).then(|| Cause::SharedConflict(text::list(conflicts, 3)))
}
