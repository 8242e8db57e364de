//! A mirror or a gate as the watch keeps it. Only its metadata has to decode, so it can always be told what is wrong.

use costatus_core::metadata::Identity;
use costatus_core::output::READY;
use costatus_core::problem::{Cause, Problem};
use costatus_kube::{Decode, decode_json};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::resource::WorkerResource;

pub(super) struct Object<K: WorkerResource> {
    pub identity: Identity,
    pub spec: Result<K::Spec, Problem>,
    pub generation: i64,
    pub created: Timestamp,
    /// Without the conditions that others wrote.
    pub status: K::Status,
}

#[derive(Deserialize)]
struct Wire<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(flatten)]
    identity: Identity,
    generation: i64,
    creation_timestamp: Timestamp,
}

impl<K: WorkerResource> Decode for Object<K> {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        let Wire { metadata, spec, status } =
            serde_json::from_str(json).map_err(|error| error.to_string())?;
        let spec = decode_json(spec.map_or("{}", RawValue::get)).map_err(|why| {
            let path =
                why.strip_prefix(".:").map_or_else(|| format!("spec.{why}"), |why| format!("spec:{why}"));
            Problem::new(Cause::InvalidSpec, path)
        });
        // A status that can't be read is written afresh.
        let mut status =
            status.and_then(|status| serde_json::from_str(status.get()).ok()).unwrap_or_default();
        K::common_fields(&mut status).1.retain(|condition| condition.type_ == READY);
        let Metadata { identity, generation, creation_timestamp: created } = metadata;
        Ok(Self { identity, spec, generation, created, status })
    }
}
