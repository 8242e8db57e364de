//! An OperatorConfig as the watch keeps it. A spec that can't be decoded does not hide the rest.

use std::sync::Arc;

use costatus_api::{ALLOW_UNSAFE_ANNOTATION, Condition, OperatorConfig, OperatorConfigSpec};
use costatus_core::output::{READY, RECONCILING, STALLED};
use costatus_core::text;
use costatus_kube::{Decode, Health, Query, Subscription, Wake, Watches, decode_json};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::ObjectMeta;
use kube::core::ApiResource;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Debug)]
pub(crate) struct Config {
    pub name: String,
    pub uid: String,
    pub generation: i64,
    pub allowed_token: Option<String>,
    /// The conditions that other programs have set.
    pub foreign_conditions: Box<[Condition]>,
    /// Most changes are to the status, so the spec is decoded only by the one who needs it.
    spec: Option<Box<RawValue>>,
}

/// Leaves out managedFields, which is as large and as deeply nested as the spec.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    generation: i64,
    annotations: std::collections::BTreeMap<String, String>,
}

impl Decode for Config {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Wire {
            metadata: Metadata,
            spec: Option<Box<RawValue>>,
            status: Option<Status>,
        }
        #[derive(Deserialize)]
        struct Status {
            #[serde(default)]
            conditions: Vec<Condition>,
        }
        let Wire { metadata, spec, status } = decode_json(json)?;
        let conditions = status.into_iter().flat_map(|status| status.conditions);
        let token = metadata.annotations.get(ALLOW_UNSAFE_ANNOTATION);
        Ok(Self {
            allowed_token: token.map(|token| token.trim().to_owned()),
            name: metadata.name,
            uid: metadata.uid,
            generation: metadata.generation,
            foreign_conditions: conditions
                .filter(|it| ![READY, RECONCILING, STALLED].contains(&&*it.type_))
                .collect(),
            spec,
        })
    }
}

impl Config {
    /// The spec, or the path of the field that does not fit.
    pub fn spec(&self) -> Result<OperatorConfigSpec, String> {
        decode_json(self.spec.as_ref().map_or("{}", |spec| spec.get()))
            .map_err(|why| text::cut(format!("spec.{why}"), 600))
    }

    /// What tells this generation from any other.
    pub fn metadata(&self) -> ObjectMeta {
        ObjectMeta { uid: Some(self.uid.clone()), generation: Some(self.generation), ..ObjectMeta::default() }
    }

    pub fn reference(&self) -> ObjectReference {
        let ApiResource { api_version, kind, .. } = resource();
        let (name, uid) = (Some(self.name.clone()), Some(self.uid.clone()));
        ObjectReference {
            api_version: Some(api_version),
            kind: Some(kind),
            name,
            uid,
            ..ObjectReference::default()
        }
    }
}

pub(crate) fn resource() -> ApiResource {
    ApiResource::erase::<OperatorConfig>(&())
}

/// One task's view of one config.
pub(crate) struct ConfigWatch {
    name: String,
    subscription: Subscription<Config>,
}

/// What is known of a config.
pub(crate) enum ConfigState {
    Present(Arc<Config>),
    Deleted,
    Undecodable(Arc<str>),
    NotSynced(Health),
}

impl ConfigWatch {
    pub fn new(watches: &Watches, name: &str, wake: &Wake) -> Self {
        Self {
            name: name.to_owned(),
            subscription: Subscription::to_object(watches, Query::all(resource()), name, wake),
        }
    }

    pub fn current(&mut self) -> ConfigState {
        match (self.subscription.poll().health, self.subscription.get(&self.name)) {
            (Health::Live, Some(Ok(config))) => ConfigState::Present(config),
            (Health::Live, Some(Err(why))) => ConfigState::Undecodable(why),
            (Health::Live, None) => ConfigState::Deleted,
            (health, _) => ConfigState::NotSynced(health),
        }
    }
}
