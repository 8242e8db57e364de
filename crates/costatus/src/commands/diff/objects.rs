//! What the applies and prunes of a plan would do to each object. The operator asks the same questions.

use anyhow::bail;
use costatus_apply::{Decision, Mode, ObjectApi, OtherConfigs, decide};
use costatus_core::config::Item;
use costatus_core::plan::{
    Apply, ApplyOutcome, Cause, DiscoveredKinds, Heirs, LiveMetadata, PruneOutcome, PruneStep,
    RenderedObject, prune_step,
};
use costatus_kube::{ApiError, Failure, discovery};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Client;
use kube::api::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};

use super::change::{Action, Change};

const AT_ONCE: usize = 8;

/// The changes that `applies` would make.
pub async fn applied(
    client: &Client,
    others: &OtherConfigs,
    applies: &[Apply],
) -> anyhow::Result<Vec<Change>> {
    let dry_runs = applies.iter().map(|apply| Box::pin(dry_run(client, others, apply, applies)));
    stream::iter(dry_runs).buffered(AT_ONCE).try_collect().await
}

/// The failure of an object whose kind is not served. The error means that discovery itself has failed.
pub fn unplaced(kinds: &DiscoveredKinds<ApiError>, object: &RenderedObject) -> anyhow::Result<Change> {
    match kinds.error(object) {
        Some(error) => bail!(error.clone()),
        None => Ok(Change::new(&object.id, Action::Fail).because(Cause::KindNotServed(object.gvk()))),
    }
}

async fn dry_run(
    client: &Client,
    others: &OtherConfigs,
    apply: &Apply,
    all: &[Apply],
) -> anyhow::Result<Change> {
    let (id, api) = (&apply.id, ObjectApi::of(client, &apply.resource, &apply.id));
    // The server's defaults would only bury what the bundle says.
    let created = || Change::between(id, Action::Create, Value::Null, apply.manifest());
    let failed = |cause: &Cause| Change::new(id, Action::Fail).because(cause);
    Ok(match decide(&api, apply, others, Mode::DryRun).await {
        Ok(
            Decision::Done(ApplyOutcome::Failed(cause)) | Decision::Applied { shortcoming: Some(cause), .. },
        ) => failed(&cause),
        Ok(Decision::Done(_)) => Change::new(id, Action::Unchanged),
        Ok(Decision::Applied { before: None, .. }) => created(),
        Ok(Decision::Applied { before: Some(before), reply, .. }) => {
            updated(&api, apply, *before, &reply, Vec::new()).await?
        }
        Ok(Decision::Rewrite { before, rewrite, reply }) => {
            if let Some(cause) = &rewrite.update().shortcoming {
                return Ok(failed(cause));
            }
            let remarks = [
                ("in the way, and so removed", rewrite.obstacles()),
                ("these keys stay", rewrite.kept_keys()),
            ];
            let remarks = remarks.into_iter().filter(|(_, fields)| !fields.is_empty());
            let remarks = remarks.map(|(words, fields)| format!("{words}: {}", fields.join(", ")));
            updated(&api, apply, *before, &reply, remarks.collect()).await?
        }
        Ok(Decision::Replace { replacement, fields, .. }) => {
            let change =
                Change::between(id, Action::Replace, json!(api.read_whole().await?), replacement.shown);
            fields
                .into_iter()
                .fold(change, |change, fields| change.because(format!("{fields} can't be changed")))
        }
        // A dry run creates no namespace or CRD for the object.
        Err(error) if error.failure == Failure::NotFound && all.iter().any(|other| needs(apply, other)) => {
            created()
        }
        // A dry run that was not permitted or not answered foretells nothing.
        Err(error) if error.failure == Failure::Denied || error.failure.is_unanswered() => {
            bail!("{id}: {}", error.into_cause(id))
        }
        Err(error) => failed(&error.into_cause(id)),
    })
}

/// The change to an object that exists, and would become `reply`.
async fn updated(
    api: &ObjectApi<'_>,
    apply: &Apply,
    before: ObjectMeta,
    reply: &DynamicObject,
    mut remarks: Vec<String>,
) -> anyhow::Result<Change> {
    let before = LiveMetadata::from(before);
    let action = match before.owning_config() {
        _ if before.is_applied_by(apply.config()) => Action::Update,
        Some(owner) if apply.id.is_namespace() => {
            remarks.insert(0, format!("it is shared with config/{owner}"));
            Action::Update
        }
        owner => {
            remarks.splice(..0, owner.map(|owner| format!("config/{owner} has dropped it")));
            Action::TakeOver
        }
    };
    let change = Change::between(&apply.id, action, json!(api.read_whole().await?), json!(reply));
    Ok(if remarks.is_empty() { change } else { change.because(remarks.join("; ")) })
}

/// Whether `other` is the namespace or the CRD of the object of `apply`.
fn needs(apply: &Apply, other: &Apply) -> bool {
    other.defines(apply) || (other.id.is_namespace() && apply.id.namespace.as_ref() == Some(&other.id.name))
}

/// The changes that pruning `stale` would make. An object that is gone, or is no longer the config's, has none.
pub async fn pruned(
    client: &Client,
    config: &str,
    stale: &[&Item],
    heirs: &Heirs,
) -> anyhow::Result<Vec<Change>> {
    let mut changes = Vec::new();
    for same_kind in stale.chunk_by(|a, b| a.id.has_kind_of(&b.id)) {
        let Some(Item { id: first, .. }) = same_kind.first() else { continue };
        let found = discovery::find_in_any_version(client, &first.group, &first.kind)
            .await
            .map_err(ApiError::from)?;
        let Some(discovery::Kind { resource, .. }) = found else { continue };
        for item in same_kind {
            let id = &item.id;
            let live = ObjectApi::of(client, &resource, id).read().await?.map(LiveMetadata::from);
            changes.push(match (prune_step(config, item, live.as_ref(), heirs.of(id)), heirs.of(id)) {
                (PruneStep::Done(PruneOutcome::Gone), _) => continue,
                (PruneStep::Done(PruneOutcome::AwaitsHeir(_)) | PruneStep::Release(_), Some(heir)) => {
                    Change::new(id, Action::HandOver).because(format!("config/{} renders it", heir.config))
                }
                (PruneStep::Release(_), None) if id.is_never_pruned() => {
                    Change::new(id, Action::Leave).because("its kind is never pruned")
                }
                (PruneStep::Release(_), None) => {
                    Change::new(id, Action::Leave).because("it is marked to be kept")
                }
                (PruneStep::Delete(_) | PruneStep::Done(_), _) => Change::new(id, Action::Prune),
            });
        }
    }
    Ok(changes)
}
