//! What the applies and prunes of a plan would do to each object, by the API server's own dry run.

use anyhow::bail;
use costatus_core::config::ObjectId;
use costatus_core::plan::{
    Apply, ApplyOutcome, ApplyStep, Cause, DiscoveredKinds, FIELD_MANAGER, LiveMetadata, Placed, PruneStep,
    RenderedObject, prune_step,
};
use costatus_kube::{APPLY_WITHIN, ApiError, Failure, call, call_within, discovery};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::core::ApiResource;
use kube::{Api, Client};
use serde_json::{Value, json};

use super::change::{Action, Change};

const AT_ONCE: usize = 8;

/// The changes that the applies of the config called `config` would make.
pub async fn applied(client: &Client, config: &str, applies: &[Apply<'_>]) -> anyhow::Result<Vec<Change>> {
    let dry_runs = applies.iter().map(|apply| dry_run(client, config, apply, applies));
    stream::iter(dry_runs).buffered(AT_ONCE).try_collect().await
}

/// The failure of an object whose kind is not served. The error means that discovery itself has failed.
pub fn unplaced(kinds: &DiscoveredKinds<ApiError>, object: &RenderedObject) -> anyhow::Result<Change> {
    match kinds.error(object) {
        Some(error) => bail!(error.clone()),
        None => Ok(Change::failed(&object.id, Cause::KindNotServed(object.gvk()).to_string())),
    }
}

async fn dry_run(
    client: &Client,
    config: &str,
    apply: &Apply<'_>,
    all: &[Apply<'_>],
) -> anyhow::Result<Change> {
    let Placed { object, id, resource, .. } = apply.placed;
    let (api, namespace) = (api(client, resource, id), id.namespace.as_deref());
    let live = unless_absent(call("get", resource, namespace, api.get(&id.name)).await)?;
    let metadata = live.as_ref().map(|live| LiveMetadata::from(live.metadata.clone()));
    match apply.step(config, metadata.as_ref()) {
        ApplyStep::Done(ApplyOutcome::Failed(cause)) => return Ok(Change::failed(id, cause.to_string())),
        // A Job that has run and expired.
        ApplyStep::Done(_) if live.is_none() => return Ok(Change::new(id, Action::Keep)),
        ApplyStep::DeleteFirst(_) => return Ok(Change::new(id, Action::Replace)),
        ApplyStep::Done(_) | ApplyStep::Write { .. } => {}
    }
    let manifest = object.manifest(config, namespace, None);
    let (params, patch) = (PatchParams::apply(FIELD_MANAGER).force().dry_run(), Patch::Apply(&manifest));
    let reply =
        call_within(APPLY_WITHIN, "patch", resource, namespace, api.patch(&id.name, &params, &patch)).await;
    match (live, reply) {
        (Some(live), Ok(reply)) => Ok(Change::between(id, json!(live), json!(reply))),
        // The server's defaults would only bury what the bundle says.
        (None, Ok(_)) => Ok(Change::between(id, Value::Null, manifest.into())),
        // A dry run creates no namespace or CRD for the object.
        (None, Err(error))
            if error.failure == Failure::NotFound
                && all.iter().any(|other| needs(apply.placed, &other.placed.id)) =>
        {
            Ok(Change::between(id, Value::Null, manifest.into()))
        }
        (_, Err(error)) => refused(id, error),
    }
}

/// Whether `other` is the namespace or the CRD of `placed`.
fn needs(placed: &Placed, other: &ObjectId) -> bool {
    let is_its_crd =
        other.is_crd() && other.name == format!("{}.{}", placed.resource.plural, placed.resource.group);
    let is_a_namespace = other.group.is_empty() && other.kind == "Namespace";
    is_its_crd || (is_a_namespace && placed.id.namespace.as_ref() == Some(&other.name))
}

/// What a failed dry run foretells. One that was not permitted or not answered foretells nothing, and is an error.
fn refused(id: &ObjectId, error: ApiError) -> anyhow::Result<Change> {
    let failure = error.failure;
    let cause = error.into_cause(id);
    match failure {
        Failure::Denied | Failure::Unreachable => bail!("{id}: {cause}"),
        _ => Ok(Change::failed(id, cause.to_string())),
    }
}

/// The changes that pruning `stale` would make. An object that is gone, or is no longer the config's, has none.
pub async fn pruned(client: &Client, config: &str, stale: &[&ObjectId]) -> anyhow::Result<Vec<Change>> {
    let mut changes = Vec::new();
    for same_kind in stale.chunk_by(|a, b| a.has_kind_of(b)) {
        let Some(first) = same_kind.first() else { continue };
        let found = discovery::find_in_any_version(client, &first.group, &first.kind)
            .await
            .map_err(ApiError::from)?;
        let Some(discovery::Kind { resource, .. }) = found else { continue };
        for id in same_kind {
            let api = api(client, &resource, id);
            let read = call("get", &resource, id.namespace.as_deref(), api.get_metadata(&id.name)).await;
            let live = unless_absent(read)?.map(|live| LiveMetadata::from(live.metadata));
            match prune_step(config, id, live.as_ref()) {
                PruneStep::Forget => {}
                PruneStep::Release(_) => changes.push(Change::new(id, Action::Release)),
                PruneStep::Delete(_) | PruneStep::AwaitFinalizers => {
                    changes.push(Change::new(id, Action::Prune))
                }
            }
        }
    }
    Ok(changes)
}

fn api(client: &Client, resource: &ApiResource, id: &ObjectId) -> Api<DynamicObject> {
    match &id.namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    }
}

fn unless_absent<T>(read: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match read {
        Err(error) if error.failure == Failure::NotFound => Ok(None),
        other => other.map(Some),
    }
}
