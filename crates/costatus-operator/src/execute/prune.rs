//! Pruning: only what is in the inventory and still carries our mark.

use std::collections::BTreeMap;

use costatus_api::OWNER_ANNOTATION;
use costatus_core::config::{Item, ObjectId};
use costatus_core::text;
use costatus_kube::{ApiError, Failure, call};
use kube::api::{Patch, PatchParams};
use kube::core::ApiResource;
use serde_json::json;

use super::mark::{TERMINATING, api};
use super::{Applier, DIGEST_ANNOTATION, Kinds, MANAGED_LABEL, Mark};

impl Applier {
    /// Prunes the stale items, and adds those that it deletes to `deleted`. An item leaves the inventory only
    /// once its object is seen to be gone, or to be no longer ours; until then it keeps the cause.
    pub async fn prune(
        &self,
        items: &mut BTreeMap<ObjectId, Item>,
        deleted: &mut Vec<ObjectId>,
    ) -> Result<(), ApiError> {
        let mut stale: Vec<ObjectId> =
            items.values().filter(|item| item.stale).map(|item| item.id.clone()).collect();
        stale.sort_by_key(|id| std::cmp::Reverse(id.prune_stage()));
        let (mut kinds, mut lingering) = (Kinds::default(), None);
        for same_kind in stale.chunk_by(|a, b| (&a.group, &a.kind) == (&b.group, &b.kind)) {
            // What has not gone yet may need the stages below it to remove its finalizers.
            let Some(first) = same_kind.first().filter(|first| lingering <= Some(first.prune_stage())) else {
                break;
            };
            let located = kinds.locate(&self.context.client, first).await;
            for id in same_kind {
                let gone = match &located {
                    Ok(Some(resource)) => self.prune_one(id, resource, deleted).await,
                    Ok(None) => Ok(true),
                    Err(error) => Err(error.clone()),
                };
                let never_made = items.get(id).is_some_and(|item| item.uid.is_empty());
                let (holds, cause) = match gone {
                    Ok(true) => {
                        items.remove(id);
                        continue;
                    }
                    Ok(false) => (id.prune_stage(), TERMINATING.to_owned()),
                    Err(error) if error.failure == Failure::Conflict => {
                        lingering = lingering.max(Some(id.prune_stage()));
                        continue;
                    }
                    Err(error) => {
                        // It may be one of the bundle's own webhooks that refuses.
                        let holds =
                            if never_made { 0 } else { id.prune_stage().min(ObjectId::WEBHOOK_STAGE) };
                        (holds, text::cut(self.blame(id, error).await?.error.message, 200))
                    }
                };
                lingering = lingering.max(Some(holds));
                items.entry(id.clone()).and_modify(|item| item.prune_error = cause);
            }
        }
        Ok(())
    }

    /// Drops the items that would not go and have gone since. It deletes nothing.
    pub async fn forget_gone(&self, items: &mut BTreeMap<ObjectId, Item>) {
        let unpruned = items.values().filter(|item| !item.prune_error.is_empty());
        let (unpruned, mut kinds): (Vec<_>, _) =
            (unpruned.map(|item| item.id.clone()).collect(), Kinds::default());
        for id in unpruned {
            let gone = match kinds.locate(&self.context.client, &id).await {
                Ok(Some(resource)) => matches!(self.read_ours(&id, &resource).await, Ok(None)),
                located => located.is_ok(),
            };
            if gone {
                items.remove(&id);
            }
        }
    }

    async fn read_ours(&self, id: &ObjectId, resource: &ApiResource) -> Result<Option<Mark>, ApiError> {
        let live = Mark::read(&self.context.client, resource, id.namespace.as_deref(), &id.name).await?;
        Ok(live.filter(|live| live.owner.as_ref().is_some_and(|owner| self.is_us(owner))))
    }

    async fn prune_one(
        &self,
        id: &ObjectId,
        resource: &ApiResource,
        deleted: &mut Vec<ObjectId>,
    ) -> Result<bool, ApiError> {
        let (client, namespace) = (&self.context.client, id.namespace.as_deref());
        let Some(live) = self.read_ours(id, resource).await? else { return Ok(true) };
        if id.is_never_pruned() {
            // It stays, but without our mark, so that another config may take it.
            let unmark = Patch::Merge(json!({"metadata": {
                "resourceVersion": live.resource_version,
                "labels": {MANAGED_LABEL: null},
                "annotations": {OWNER_ANNOTATION: null, DIGEST_ANNOTATION: null},
            }}));
            call(
                "patch",
                resource,
                namespace,
                api(client, resource, namespace).patch_metadata(&id.name, &PatchParams::default(), &unmark),
            )
            .await?;
            return Ok(true);
        }
        if live.terminating {
            return Ok(false);
        }
        live.delete(client, resource, namespace, &id.name).await?;
        deleted.push(id.clone());
        Ok(self.read_ours(id, resource).await?.is_none())
    }
}
