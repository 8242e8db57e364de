//! Pruning: only what is in the inventory and still carries our mark.

use std::collections::BTreeMap;

use costatus_api::OWNER_ANNOTATION;
use costatus_core::config::{Item, ObjectId};
use costatus_manager::internal::{ApiError, Failure, call};
use kube::api::{Patch, PatchParams};
use kube::core::ApiResource;
use serde_json::json;

use super::mark::api;
use super::{Applier, DIGEST_ANNOTATION, Failed, Kinds, MANAGED_LABEL, Mark};

impl Applier {
    /// Prunes the stale items, and adds those that it deletes to `deleted`. An item leaves the inventory only
    /// once its object is seen to be gone, or to be no longer ours.
    pub async fn prune(
        &self,
        items: &mut BTreeMap<ObjectId, Item>,
        deleted: &mut Vec<ObjectId>,
    ) -> Result<Vec<Failed>, ApiError> {
        let mut stale: Vec<ObjectId> =
            items.values().filter(|item| item.stale).map(|item| item.id.clone()).collect();
        stale.sort_by_key(|id| std::cmp::Reverse(id.stage()));
        let (mut kinds, mut failures) = (Kinds::default(), Vec::new());
        for same_kind in stale.chunk_by(|a, b| (&a.group, &a.kind) == (&b.group, &b.kind)) {
            let Some(first) = same_kind.first() else { continue };
            let located = kinds.locate(&self.context.client, first).await;
            for id in same_kind {
                let gone = match &located {
                    Ok(Some(resource)) => self.prune_one(id, resource, deleted).await,
                    Ok(None) => Ok(true),
                    Err(error) => Err(error.clone()),
                };
                match gone {
                    Ok(true) => drop(items.remove(id)),
                    Ok(false) => {}
                    Err(error) if error.failure == Failure::Conflict => {}
                    Err(error) => failures.push(self.blame(id, error).await?),
                }
            }
        }
        Ok(failures)
    }

    async fn prune_one(
        &self,
        id: &ObjectId,
        resource: &ApiResource,
        deleted: &mut Vec<ObjectId>,
    ) -> Result<bool, ApiError> {
        let (client, namespace) = (&self.context.client, id.namespace.as_deref());
        let read = || Mark::read(client, resource, namespace, &id.name);
        let Some(live) =
            read().await?.filter(|live| live.owner.as_ref().is_some_and(|owner| self.is_us(owner)))
        else {
            return Ok(true);
        };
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
        Ok(read().await?.is_none())
    }
}
