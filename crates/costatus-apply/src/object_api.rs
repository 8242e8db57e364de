//! Requests about one object of any kind. Unless a method says otherwise, only its metadata is read back.

use costatus_core::config::ObjectId;
use costatus_core::plan::{Cause, FIELD_MANAGER, InvalidField, LiveMetadata, release_patch};
use costatus_core::text;
use costatus_kube::{APPLY_WITHIN, ApiError, Failure, RequestError, call, with_deadline};
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::api::{
    DeleteParams, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams, Preconditions, PropagationPolicy,
};
use kube::core::{ApiResource, Request};
use kube::{Api, Client};
use serde_json::{Value, json};

/// Whether an apply is real.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The object is written, and only its metadata is read back.
    Write,
    /// Nothing is stored, and the whole object is read back.
    DryRun,
}

/// A write that has failed.
#[derive(Debug)]
pub enum WriteError {
    /// The API server has answered 422 Invalid, and names these fields.
    Invalid(ApiError, Vec<InvalidField>),
    /// The manifest does not fit its kind's schema, so no apply of it can succeed.
    Malformed(ApiError),
    /// Anything else.
    Other(ApiError),
}

impl WriteError {
    /// What the status may say if the object `id` is invalid. Any other failure is the error.
    pub fn into_invalid(self, id: &ObjectId) -> Result<(Cause, Vec<InvalidField>), ApiError> {
        match self {
            Self::Invalid(_, fields) if id.is_secret() && !fields.is_empty() => {
                Ok((Cause::SecretInvalid(text::list(fields.iter().map(|it| &it.field), 5)), fields))
            }
            Self::Invalid(error, fields) => Ok((error.into_cause(id), fields)),
            Self::Malformed(error) => Ok((error.into_cause(id), Vec::new())),
            Self::Other(error) => Err(error),
        }
    }
}

/// The endpoint of one object.
pub struct ObjectApi<'a> {
    api: Api<DynamicObject>,
    client: &'a Client,
    resource: &'a ApiResource,
    namespace: Option<&'a str>,
    name: &'a str,
}

impl<'a> ObjectApi<'a> {
    /// The endpoint of the object with that name.
    pub fn new(
        client: &'a Client,
        resource: &'a ApiResource,
        namespace: Option<&'a str>,
        name: &'a str,
    ) -> Self {
        let api = match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
            None => Api::all_with(client.clone(), resource),
        };
        Self { api, client, resource, namespace, name }
    }

    /// The endpoint of `id`.
    pub fn of(client: &'a Client, resource: &'a ApiResource, id: &'a ObjectId) -> Self {
        Self::new(client, resource, id.namespace.as_deref(), &id.name)
    }

    /// `None` if there is no such object.
    pub async fn read(&self) -> Result<Option<ObjectMeta>, ApiError> {
        let reply = call("get", self.resource, self.namespace, self.api.get_metadata(self.name)).await;
        Ok(unless_absent(reply)?.map(|object| object.metadata))
    }

    /// The whole object. `None` if there is none.
    pub async fn read_whole(&self) -> Result<Option<DynamicObject>, ApiError> {
        unless_absent(call("get", self.resource, self.namespace, self.api.get(self.name)).await)
    }

    /// Applies `manifest` server-side as `manager`, taking over any field that another manager owns. With `live`,
    /// that fails unless the object still has its resourceVersion.
    pub async fn apply(
        &self,
        manager: &str,
        mut manifest: Value,
        live: Option<&ObjectMeta>,
        mode: Mode,
    ) -> Result<DynamicObject, WriteError> {
        if let (Some(live), Mode::Write) = (live, mode) {
            manifest["metadata"]["resourceVersion"] = json!(live.resource_version);
        }
        let (params, patch) = (PatchParams::apply(manager).force(), Patch::Apply(manifest));
        let request = match mode {
            Mode::Write => self.request().patch_metadata(self.name, &params, &patch),
            Mode::DryRun => self.request().patch(self.name, &params.dry_run(), &patch),
        };
        self.send("patch", request).await
    }

    /// Has the API server try, in a dry run, to turn `live` into `object`. It answers with the whole result.
    ///
    /// A patch does what `kubectl replace` would, and needs no permission to update.
    pub async fn try_as(&self, live: &Value, object: &Value) -> Result<DynamicObject, WriteError> {
        let mut operations = replacements(&[], live, object, &["metadata", "status"]);
        operations.extend(replacements(&["metadata"], &live["metadata"], &object["metadata"], &[]));
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
        let patch = Patch::<()>::Json(json_patch::Patch(operations));
        self.send("patch", self.request().patch(self.name, &params.dry_run().validation_strict(), &patch))
            .await
    }

    /// Has the API server try, in a dry run, to create the object anew. It checks the permission, the schema, the
    /// webhooks and the quota before it finds that the name is taken, so AlreadyExists means that all of them agree.
    pub async fn try_to_create(&self, manifest: &Value) -> Result<(), WriteError> {
        let params = PostParams { dry_run: true, field_manager: Some(FIELD_MANAGER.into()) };
        match self.send("create", self.request().create(&params, manifest.to_string().into_bytes())).await {
            Err(WriteError::Other(error)) if error.failure == Failure::Conflict => Ok(()),
            reply => reply.map(drop),
        }
    }

    /// Stores other owners for the object's fields, unless it has changed since `live` was read.
    pub async fn set_managed_fields(
        &self,
        live: &ObjectMeta,
        entries: Vec<ManagedFieldsEntry>,
    ) -> Result<ObjectMeta, ApiError> {
        self.patch(json!({"metadata": {"resourceVersion": live.resource_version, "managedFields": entries}}))
            .await
    }

    /// Takes the marks of the config called `config` off the object, unless it has changed since `live` was read.
    pub async fn release(&self, config: &str, live: &LiveMetadata) -> Result<(), ApiError> {
        self.patch(release_patch(config, live)).await.map(drop)
    }

    /// Deletes the object, unless it has been changed or replaced since `live` was read.
    pub async fn delete(&self, live: &LiveMetadata, dependents: PropagationPolicy) -> Result<(), ApiError> {
        let unchanged = Preconditions {
            uid: Some(live.uid.clone()),
            resource_version: Some(live.resource_version.clone()),
        };
        let params = DeleteParams { propagation_policy: Some(dependents), ..DeleteParams::default() }
            .preconditions(unchanged);
        let reply = with_deadline(APPLY_WITHIN, self.api.delete(self.name, &params)).await;
        unless_absent(reply.map_err(|error| error.to_api_error("delete", self.resource, self.namespace)))
            .map(drop)
    }

    async fn patch(&self, patch: Value) -> Result<ObjectMeta, ApiError> {
        let request = self.request().patch_metadata(self.name, &PatchParams::default(), &Patch::Merge(patch));
        match self.send("patch", request).await {
            Ok(reply) => Ok(reply.metadata),
            Err(WriteError::Invalid(error, _) | WriteError::Malformed(error) | WriteError::Other(error)) => {
                Err(error)
            }
        }
    }

    fn request(&self) -> Request {
        Request::new(self.api.resource_url())
    }

    async fn send(
        &self,
        verb: &str,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<DynamicObject, WriteError> {
        let reply = async { self.client.request(request.map_err(kube::Error::BuildRequest)?).await };
        with_deadline(APPLY_WITHIN, reply).await.map_err(|error| {
            let api_error = error.to_api_error(verb, self.resource, self.namespace);
            match error {
                RequestError::Kube(kube::Error::Api(status)) if status.code == 422 => {
                    let causes = status.details.into_iter().flat_map(|details| details.causes);
                    let named = causes.filter(|cause| !cause.field.is_empty() && cause.field != "patch");
                    let fields =
                        named.map(|cause| InvalidField { field: cause.field, message: cause.message });
                    WriteError::Invalid(api_error, fields.collect())
                }
                // The API server gives this the code 500, and no reason.
                _ if api_error.message.contains("failed to create typed patch object") => {
                    WriteError::Malformed(ApiError { failure: Failure::Refused, ..api_error })
                }
                _ => WriteError::Other(api_error),
            }
        })
    }
}

/// The operations that turn the mapping `old` at `parent` into `new`. Each replaces one key whole, so they have the
/// same result if a controller changes the object meanwhile.
fn replacements(parent: &[&str], old: &Value, new: &Value, except: &[&str]) -> Vec<PatchOperation> {
    let path = |key: &str| PointerBuf::from_tokens(parent.iter().copied().chain([key]));
    let [old_keys, new_keys] = [old, new].map(|side| {
        side.as_object().into_iter().flatten().filter(|(key, _)| !except.contains(&key.as_str()))
    });
    let removed = old_keys.filter(|(key, _)| new.get(key).is_none());
    let changed = new_keys.filter(|(key, value)| old.get(key) != Some(value));
    let removes = removed.map(|(key, _)| PatchOperation::Remove(RemoveOperation { path: path(key) }));
    let adds = changed
        .map(|(key, value)| PatchOperation::Add(AddOperation { path: path(key), value: value.clone() }));
    removes.chain(adds).collect()
}

fn unless_absent<T>(reply: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match reply {
        Err(error) if error.failure == Failure::NotFound => Ok(None),
        other => other.map(Some),
    }
}
