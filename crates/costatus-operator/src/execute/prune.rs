//! Carries out the prunes of a plan.

use std::collections::BTreeMap;

use costatus_core::config::ObjectId;
use costatus_core::plan::{PruneOutcome, PruneQueue, PruneStep, prune_step};
use costatus_core::text;
use costatus_kube::{ApiError, Failure, discovery};
use kube::Client;
use kube::core::ApiResource;

use super::objects::{ObjectApi, cause_of};

/// Prunes one config's stale objects, in one reconcile.
pub(crate) struct Pruner<'a> {
    client: &'a Client,
    config: &'a str,
    deleted: Vec<ObjectId>,
}

impl<'a> Pruner<'a> {
    pub fn new(client: &'a Client, config: &'a str) -> Self {
        Self { client, config, deleted: Vec::new() }
    }

    /// Prunes as far as `queue` allows. The error means that the API server does not answer.
    pub async fn prune_all(
        mut self,
        mut queue: PruneQueue,
    ) -> Result<BTreeMap<ObjectId, PruneOutcome>, ApiError> {
        let result = self.drain(&mut queue).await;
        if !self.deleted.is_empty() {
            tracing::info!(objects = text::list(&self.deleted, 50), "pruned");
        }
        result.map(|()| queue.into_outcomes())
    }

    /// Finds which of `ids` have gone. It deletes nothing, and says nothing of an object that can't be read.
    pub async fn recheck(self, ids: Vec<ObjectId>) -> BTreeMap<ObjectId, PruneOutcome> {
        let mut gone = BTreeMap::new();
        for id in ids {
            let is_gone = match locate(self.client, &id).await {
                Ok(Some(resource)) => self.is_gone(&id, &resource).await.unwrap_or(false),
                Ok(None) => true,
                Err(_) => false,
            };
            if is_gone {
                gone.insert(id, PruneOutcome::Gone);
            }
        }
        gone
    }

    async fn drain(&mut self, queue: &mut PruneQueue) -> Result<(), ApiError> {
        while let Some(ids) = queue.next_kind() {
            let Some(first) = ids.first() else { continue };
            let resource = locate(self.client, first).await;
            for id in ids {
                let result = match &resource {
                    Ok(Some(resource)) => self.prune(&id, resource).await,
                    // The objects of a kind go with its CRD.
                    Ok(None) => Ok(PruneOutcome::Gone),
                    Err(error) => Err(error.clone()),
                };
                let outcome = match result {
                    Ok(outcome) => outcome,
                    Err(error) if error.failure == Failure::Conflict => PruneOutcome::Conflict,
                    Err(error) => PruneOutcome::Failed(cause_of(self.client, &id, error).await?),
                };
                queue.note(id, outcome);
            }
        }
        Ok(())
    }

    /// Reads the object, and takes the step that the planner gives for it.
    async fn prune(&mut self, id: &ObjectId, resource: &ApiResource) -> Result<PruneOutcome, ApiError> {
        let api = ObjectApi::of(self.client, resource, id);
        let live = api.read().await?;
        match prune_step(self.config, id, live.as_ref()) {
            PruneStep::Forget => Ok(PruneOutcome::Gone),
            PruneStep::AwaitFinalizers => Ok(PruneOutcome::Terminating),
            PruneStep::Release(live) => api.release(live).await.map(|()| PruneOutcome::Gone),
            PruneStep::Delete(live) => {
                api.delete(live).await?;
                self.deleted.push(id.clone());
                Ok(if self.is_gone(id, resource).await? {
                    PruneOutcome::Gone
                } else {
                    PruneOutcome::Terminating
                })
            }
        }
    }

    async fn is_gone(&self, id: &ObjectId, resource: &ApiResource) -> Result<bool, ApiError> {
        let live = ObjectApi::of(self.client, resource, id).read().await?;
        Ok(prune_step(self.config, id, live.as_ref()) == PruneStep::Forget)
    }
}

/// The endpoint of a stale object, whose kind may be served no longer in the version that it was applied in. `None`
/// if the kind is gone.
async fn locate(client: &Client, id: &ObjectId) -> Result<Option<ApiResource>, ApiError> {
    Ok(discovery::find_in_any_version(client, &id.group, &id.kind).await?.map(|kind| kind.resource))
}
