//! Makes one object as the bundle has it: carries out each [`Decision`] about it, until nothing is left to do.

use std::time::Duration;

use costatus_apply::{Decision, Mode, ObjectApi, OtherConfigs, decide};
use costatus_core::plan::{Apply, ApplyOutcome, Cause, FIELD_MANAGER, LiveMetadata, Replacement, Rewrite};
use costatus_kube::{ApiError, Failure};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ObjectMeta, PropagationPolicy};
use kube::{Api, Client};
use kube_runtime::conditions::is_crd_established;
use kube_runtime::wait::await_condition;
use tokio::time::{Instant, sleep, timeout};

/// A controller's updates of the status move the resourceVersion too, so a conflict is tried again at once.
const MOST_ATTEMPTS: usize = 5;
const ESTABLISHED_WITHIN: Duration = Duration::from_secs(10);
/// The garbage collector needs a while to orphan the pods of a StatefulSet that is being replaced.
const GONE_WITHIN: Duration = Duration::from_secs(30);
const GONE_POLL: Duration = Duration::from_millis(200);

pub(super) async fn write(
    client: &Client,
    apply: &Apply,
    others: &OtherConfigs,
) -> Result<ApplyOutcome, ApiError> {
    let api = ObjectApi::of(client, &apply.resource, &apply.id);
    let mut attempts = 0;
    loop {
        attempts += 1;
        match attempt(&api, apply, others).await {
            Ok(ApplyOutcome::Failed(Cause::BeingReplaced)) if attempts < MOST_ATTEMPTS => {}
            Err(error) if error.failure == Failure::Conflict && attempts < MOST_ATTEMPTS => {}
            result => return result,
        }
    }
}

/// If the CRD is never established, the applies of its objects fail and say so.
pub(super) async fn wait_until_established(client: &Client, crd: &str) {
    let crds = Api::<CustomResourceDefinition>::all(client.clone());
    let _ = timeout(ESTABLISHED_WITHIN, await_condition(crds, crd, is_crd_established())).await;
}

async fn attempt(
    api: &ObjectApi<'_>,
    apply: &Apply,
    others: &OtherConfigs,
) -> Result<ApplyOutcome, ApiError> {
    let (before, mut after, shortcoming) = match decide(api, apply, others, Mode::Write).await? {
        Decision::Done(outcome) => return Ok(outcome),
        Decision::Applied { before, reply, shortcoming } => (before, reply.metadata, shortcoming),
        Decision::Rewrite { before, rewrite, .. } => {
            match write_rewrite(api, apply, &before, &rewrite).await? {
                Ok(after) => (Some(before), after, rewrite.update().shortcoming.clone()),
                Err(invalid) => return Ok(ApplyOutcome::Failed(invalid)),
            }
        }
        Decision::Replace { live, replacement, fields } => {
            if let Some(outcome) = replacement.outcome_before_deleting(apply) {
                return Ok(outcome);
            }
            tracing::info!(object = %apply.id, fields, "replacing");
            match replace(api, apply, &live, &replacement).await? {
                Ok(after) => (None, after, None),
                Err(cause) => return Ok(ApplyOutcome::Failed(cause)),
            }
        }
    };
    if let Some(entries) = apply.without_ignored_fields(&after) {
        after = api.set_managed_fields(&after, entries).await?;
    }
    Ok(shortcoming.map_or_else(|| apply.written(before.as_deref(), &after), ApplyOutcome::Failed))
}

/// Gives the object's metadata afterwards, or why the API server finds it invalid after all.
async fn write_rewrite(
    api: &ObjectApi<'_>,
    apply: &Apply,
    before: &ObjectMeta,
    rewrite: &Rewrite<'_>,
) -> Result<Result<ObjectMeta, Cause>, ApiError> {
    // A kill between these two writes leaves the content as it was, and the next attempt goes on from there.
    let claimed = match rewrite.managed_fields() {
        Some(entries) => Some(api.set_managed_fields(before, entries).await?),
        None => None,
    };
    let (update, live) = (rewrite.update(), claimed.as_ref().unwrap_or(before));
    match api.apply(&update.manager, update.manifest.clone(), Some(live), Mode::Write).await {
        Ok(reply) => {
            let obstacles = rewrite.obstacles();
            if !obstacles.is_empty() {
                tracing::info!(object = %apply.id, fields = obstacles.join(", "), "removed what was in the way");
            }
            Ok(Ok(reply.metadata))
        }
        Err(error) => Ok(Err(error.into_invalid(&apply.id)?.0)),
    }
}

/// Gives the new object's metadata, or why there is none yet.
async fn replace(
    api: &ObjectApi<'_>,
    apply: &Apply,
    live: &LiveMetadata,
    replacement: &Replacement,
) -> Result<Result<ObjectMeta, Cause>, ApiError> {
    let orphans = apply.orphans_when_replaced();
    api.delete(live, if orphans { PropagationPolicy::Orphan } else { PropagationPolicy::Background }).await?;
    let deadline = Instant::now() + GONE_WITHIN;
    while let Some(present) = api.read().await? {
        if present.uid.as_ref() != Some(&live.uid) || Instant::now() > deadline {
            return Ok(Err(Cause::BeingReplaced));
        }
        sleep(GONE_POLL).await;
    }
    let created = match api.apply(FIELD_MANAGER, replacement.manifest.clone(), None, Mode::Write).await {
        Ok(reply) => reply.metadata,
        Err(error) => return Ok(Err(error.into_invalid(&apply.id)?.0)),
    };
    disown_other_keys(api, apply, replacement, created).await.map(Ok)
}

/// Conflicts are tried again here. A new attempt would not know the keys, and would take them for dropped ones.
async fn disown_other_keys(
    api: &ObjectApi<'_>,
    apply: &Apply,
    replacement: &Replacement,
    mut created: ObjectMeta,
) -> Result<ObjectMeta, ApiError> {
    while let Some(entries) = replacement.without_other_keys(apply, &created) {
        match api.set_managed_fields(&created, entries).await {
            Err(conflict) if conflict.failure == Failure::Conflict => {
                let is_newer = |now: &ObjectMeta| {
                    now.uid == created.uid && now.resource_version != created.resource_version
                };
                created = api.read().await?.filter(is_newer).ok_or(conflict)?;
            }
            stored => return stored,
        }
    }
    Ok(created)
}
