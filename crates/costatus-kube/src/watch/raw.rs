//! An object as the watcher hands it on: its name, and JSON that is yet to be decoded.
//!
//! If the watcher decoded objects itself, one that does not fit its type would fail the whole list.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use costatus_core::restore::ObjectVersion;
use kube::Resource;
use kube::api::ObjectMeta;
use kube::core::{ApiResource, DynamicResourceScope};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// What a cache keeps of an object's JSON, beside the decoded object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp {
    pub version: ObjectVersion,
    /// A CRD's defaults or its conversion can change the JSON under the same resourceVersion.
    json_hash: u64,
}

/// With `METADATA_ONLY`, the server is asked to leave out all but the metadata.
#[derive(Clone, Debug)]
pub(super) struct RawObject<const METADATA_ONLY: bool> {
    /// Only what names the object and its version.
    metadata: ObjectMeta,
    pub json: Box<RawValue>,
}

impl<const METADATA_ONLY: bool> RawObject<METADATA_ONLY> {
    /// `namespace/name`, or `name`.
    pub fn key(&self) -> Arc<str> {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        match self.metadata.namespace.as_deref() {
            None | Some("") => name.into(),
            Some(namespace) => format!("{namespace}/{name}").into(),
        }
    }

    pub fn stamp(&self) -> Stamp {
        let ObjectMeta { uid, resource_version, generation, .. } = &self.metadata;
        let [uid, resource_version] = [uid, resource_version].map(|text| text.as_deref().unwrap_or_default());
        let mut hasher = DefaultHasher::new();
        hasher.write(self.json.get().as_bytes());
        Stamp {
            version: ObjectVersion::new(uid, resource_version, generation.unwrap_or_default()),
            json_hash: hasher.finish(),
        }
    }
}

impl<'de, const METADATA_ONLY: bool> Deserialize<'de> for RawObject<METADATA_ONLY> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Object {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata {
            namespace: Option<String>,
            name: Option<String>,
            uid: Option<String>,
            resource_version: Option<String>,
            generation: Option<i64>,
        }
        let json = Box::<RawValue>::deserialize(from)?;
        let Object { metadata: Metadata { namespace, name, uid, resource_version, generation } } =
            serde_json::from_str(json.get()).map_err(D::Error::custom)?;
        Ok(Self {
            metadata: ObjectMeta {
                namespace,
                name,
                uid,
                resource_version,
                generation,
                ..ObjectMeta::default()
            },
            json,
        })
    }
}

impl<const METADATA_ONLY: bool> Resource for RawObject<METADATA_ONLY> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        METADATA_ONLY
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
