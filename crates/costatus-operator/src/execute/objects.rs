//! Requests about one object of any kind. Only its metadata is ever read back.

use costatus_core::config::ObjectId;
use costatus_core::plan::{Cause, FIELD_MANAGER, LiveMetadata, release_patch};
use costatus_kube::{APPLY_WITHIN, ApiError, Failure, call, call_within};
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, Preconditions};
use kube::core::{ApiResource, GroupVersionKind};
use kube::{Api, Client};
use serde_json::{Map, Value};

/// The endpoint of one object.
pub(crate) struct ObjectApi<'a> {
    api: Api<DynamicObject>,
    resource: &'a ApiResource,
    namespace: Option<&'a str>,
    name: &'a str,
}

impl<'a> ObjectApi<'a> {
    pub fn new(
        client: &Client,
        resource: &'a ApiResource,
        namespace: Option<&'a str>,
        name: &'a str,
    ) -> Self {
        let api = match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
            None => Api::all_with(client.clone(), resource),
        };
        Self { api, resource, namespace, name }
    }

    pub fn of(client: &Client, resource: &'a ApiResource, id: &'a ObjectId) -> Self {
        Self::new(client, resource, id.namespace.as_deref(), &id.name)
    }

    /// `None` if there is no such object.
    pub async fn read(&self) -> Result<Option<LiveMetadata>, ApiError> {
        match call("get", self.resource, self.namespace, self.api.get_metadata(self.name)).await {
            Ok(object) => Ok(Some(object.metadata.into())),
            Err(error) if error.failure == Failure::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Applies `manifest` server-side, taking over any field that another manager owns.
    pub async fn apply(&self, manifest: Map<String, Value>) -> Result<LiveMetadata, ApiError> {
        let (params, patch) = (PatchParams::apply(FIELD_MANAGER).force(), Patch::Apply(manifest));
        let request = self.api.patch_metadata(self.name, &params, &patch);
        Ok(call_within(APPLY_WITHIN, "patch", self.resource, self.namespace, request).await?.metadata.into())
    }

    /// Takes our label and annotations off the object, unless it has changed since `live` was read.
    pub async fn release(&self, live: &LiveMetadata) -> Result<(), ApiError> {
        let (params, patch) = (PatchParams::default(), Patch::Merge(release_patch(live)));
        let request = self.api.patch_metadata(self.name, &params, &patch);
        call("patch", self.resource, self.namespace, request).await.map(drop)
    }

    /// Deletes the object, unless it has been changed or replaced since `live` was read.
    pub async fn delete(&self, live: &LiveMetadata) -> Result<(), ApiError> {
        let unchanged = Preconditions {
            uid: Some(live.uid.clone()),
            resource_version: Some(live.resource_version.clone()),
        };
        let params = DeleteParams::background().preconditions(unchanged);
        match call("delete", self.resource, self.namespace, self.api.delete(self.name, &params)).await {
            Err(error) if error.failure != Failure::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}

/// What the status may say of a failed request about `id`. The error means that the API server as a whole does not
/// answer, which is no object's fault.
pub(crate) async fn cause_of(client: &Client, id: &ObjectId, error: ApiError) -> Result<Cause, ApiError> {
    if error.failure == Failure::Unreachable {
        check_api_server(client).await?;
    }
    Ok(error.into_cause(id))
}

async fn check_api_server(client: &Client) -> Result<(), ApiError> {
    let version = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk("", "", ""), "version");
    let request = async {
        client
            .request_text(http::Request::get("/version").body(Vec::new()).map_err(kube::Error::HttpError)?)
            .await
    };
    match call("discover", &version, None, request).await {
        Err(error) if error.failure != Failure::NotFound => Err(error),
        _ => Ok(()),
    }
}
