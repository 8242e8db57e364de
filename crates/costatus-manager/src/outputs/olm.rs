//! The requests that read and write OLM's OperatorCondition. The role that OLM gives an operator has get, update and
//! patch on that one object, and no watch.

use std::sync::Once;

use costatus_core::output::{Fields, OlmConditions};
use costatus_kube::ApiError;
use kube::Client;
use kube::core::{ApiResource, GroupVersionKind};
use serde::Deserialize;

use super::object_api::{Metadata, ObjectApi, Target};
use crate::actor::{self, Store, WatchUpdate};

const NAME_VARIABLE: &str = "OPERATOR_CONDITION_NAME";

type Stored = actor::Stored<OlmConditions>;

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
    spec: Option<Fields>,
}

impl From<Object> for Stored {
    fn from(Object { metadata, spec }: Object) -> Self {
        let status = OlmConditions::new(spec.unwrap_or_default());
        Self { resource_version: metadata.resource_version, owner: None, status }
    }
}

pub(super) struct OlmStore {
    api: ObjectApi,
}

impl OlmStore {
    /// `None` outside OLM.
    pub fn from_environment(client: &Client) -> Option<Self> {
        // Once for the process, though each term of leadership has a new manager.
        static SAID: Once = Once::new();
        let Some(name) = std::env::var(NAME_VARIABLE).ok().filter(|name| !name.is_empty()) else {
            SAID.call_once(|| tracing::info!("{NAME_VARIABLE} is not set, so the OLM output is off"));
            return None;
        };
        let kind = GroupVersionKind::gvk("operators.coreos.com", "v2", "OperatorCondition");
        let namespace = Some(client.default_namespace().to_owned());
        let api =
            ObjectApi { client: client.clone(), resource: ApiResource::from_gvk(&kind), namespace, name };
        Some(Self { api })
    }
}

impl Store for OlmStore {
    type Status = OlmConditions;

    const NAME: &'static str = "OLM";

    fn poll_watch(&mut self) -> WatchUpdate<OlmConditions> {
        WatchUpdate::Unwatched
    }

    async fn read(&mut self) -> Result<Option<Stored>, ApiError> {
        Ok(self.api.get::<Object>().await?.map(Stored::from))
    }

    async fn write(&mut self, over: &Stored, status: OlmConditions) -> Result<Stored, ApiError> {
        Ok(self.api.replace::<Object>(Target::Spec, &over.resource_version, status.to_json()).await?.into())
    }
}
