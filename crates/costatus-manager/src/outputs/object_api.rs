//! The requests about one object of any kind: a read, and a guarded write of one top-level field.

use costatus_core::output::Fields;
use costatus_kube::{ApiError, Failure, call};
use kube::api::{DynamicObject, GetParams, Patch, PatchParams};
use kube::core::{ApiResource, Request};
use kube::{Client, Resource};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::FIELD_MANAGER;

pub(super) struct ObjectApi {
    pub client: Client,
    pub resource: ApiResource,
    pub namespace: Option<String>,
    pub name: String,
}

/// The part of `metadata` that outputs need.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub uid: String,
    pub generation: i64,
    pub resource_version: String,
    pub finalizers: Vec<IgnoredAny>,
}

/// What a write replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Spec,
    Status,
    /// The status, in a dry run.
    StatusOnTrial,
}

impl ObjectApi {
    pub async fn get<T: DeserializeOwned>(&self) -> Result<Option<T>, ApiError> {
        match self.send("get", &self.resource, self.request().get(&self.name, &GetParams::default())).await {
            // The answer is the same for a kind that is not served, but for its wording.
            Err(error)
                if error.failure == Failure::NotFound && error.message.contains(&self.quoted_name()) =>
            {
                Ok(None)
            }
            Err(error) if error.failure == Failure::NotFound => Err(self.explained(
                &error,
                "the cluster does not serve it; install its CRD, or check whether the kind has a namespace",
            )),
            read => read.map(Some),
        }
    }

    /// Replaces the whole field, unless the object has changed since `resource_version`.
    ///
    /// An apply would drop other writers' conditions wherever the CRD makes the list atomic, which is the default. A
    /// merge patch would leave the keys that have gone from the ledger.
    pub async fn replace<T: DeserializeOwned>(
        &self,
        target: Target,
        resource_version: &str,
        value: Fields,
    ) -> Result<T, ApiError> {
        #[derive(Serialize)]
        struct Add<V> {
            op: &'static str,
            path: &'static str,
            value: V,
        }
        let path = if target == Target::Spec { "/spec" } else { "/status" };
        let guard = Add { op: "add", path: "/metadata/resourceVersion", value: resource_version };
        let operations = serde_json::to_value((guard, Add { op: "add", path, value }));
        let patch = operations.and_then(serde_json::from_value).map(Patch::<()>::Json);
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.to_owned()),
            dry_run: target == Target::StatusOnTrial,
            ..PatchParams::default()
        };
        let mut resource = self.resource.clone();
        let request = patch.map_err(kube::core::request::Error::SerializeBody).and_then(|patch| {
            if target == Target::Spec {
                return self.request().patch(&self.name, &params, &patch);
            }
            resource.plural.push_str("/status");
            self.request().patch_subresource("status", &self.name, &params, &patch)
        });
        self.send("patch", &resource, request).await
    }

    /// `error` with another cause.
    pub fn explained(&self, error: &ApiError, cause: &str) -> ApiError {
        let message = format!("{} {}: {cause}", self.resource.kind, self.key());
        ApiError { failure: error.failure, message }
    }

    /// `namespace/name`, or `name`.
    pub fn key(&self) -> String {
        self.namespace
            .as_ref()
            .map_or_else(|| self.name.clone(), |namespace| format!("{namespace}/{}", self.name))
    }

    fn quoted_name(&self) -> String {
        format!("\"{}\" not found", self.name)
    }

    fn request(&self) -> Request {
        Request::new(DynamicObject::url_path(&self.resource, self.namespace.as_deref()))
    }

    async fn send<T: DeserializeOwned>(
        &self,
        verb: &str,
        resource: &ApiResource,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<T, ApiError> {
        let reply = async { self.client.request(request.map_err(kube::Error::BuildRequest)?).await };
        call(verb, resource, self.namespace.as_deref(), reply).await
    }
}
