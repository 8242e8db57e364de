//! Carries out the prunes of a plan.

use std::collections::{BTreeMap, HashSet};

use costatus_apply::{ObjectApi, OtherConfigs};
use costatus_core::config::{Item, ObjectId};
use costatus_core::plan::{Heir, Heirs, LiveMetadata, PruneOutcome, PruneQueue, PruneStep, prune_step};
use costatus_core::text;
use costatus_kube::{ApiError, Failure, Lane, Wake, discovery};
use kube::Client;
use kube::api::PropagationPolicy;
use kube::core::ApiResource;

use super::background::{Background, PATIENCE};
use super::error::cause_of;
use crate::shared::Component;

/// How the requests about one stale object ended.
struct Ended {
    was_deleted: bool,
    /// The error means that the API server does not answer.
    result: Result<PruneOutcome, ApiError>,
}

/// Prunes one config's stale objects.
pub(crate) struct Pruner<'a> {
    component: &'a Component,
    background: Background<Ended>,
}

impl<'a> Pruner<'a> {
    pub fn new(component: &'a Component, wake: &Wake) -> Self {
        Self { component, background: Background::new(component.share.clone(), wake.clone()) }
    }

    /// Starts a reconcile: what an earlier one has queued is deleted only if this one queues it again.
    pub fn drop_queued(&mut self) {
        self.background.drop_queued();
    }

    /// Whether a prune has ended that no reconcile has taken in.
    pub fn poll_ended(&mut self) -> bool {
        self.background.poll_ended()
    }

    /// Drops the results that have not been taken in. Their objects may be applied again before the next prune.
    pub fn forget_results(&mut self) {
        self.background.retain(|_, _| false);
    }

    /// Prunes as far as `queue` allows, and that is quick. The error means that the API server does not answer.
    pub async fn prune_all(
        &mut self,
        mut queue: PruneQueue,
    ) -> Result<BTreeMap<ObjectId, PruneOutcome>, ApiError> {
        let mut deleted = Vec::new();
        let result = self.drain(&mut queue, &mut deleted).await;
        if !deleted.is_empty() {
            deleted.sort();
            tracing::info!(objects = text::list(&deleted, 50), "pruned");
        }
        result.map(|()| queue.into_outcomes())
    }

    /// Finds which of `ids` have gone. It deletes nothing, and says nothing of an object that can't be read.
    pub async fn recheck(&self, ids: Vec<ObjectId>) -> BTreeMap<ObjectId, PruneOutcome> {
        let Component { context, name, share, .. } = self.component;
        let mut gone = BTreeMap::new();
        for id in ids {
            let check = || async {
                match locate(&context.client, &id).await? {
                    Some(resource) => is_gone(&ObjectApi::of(&context.client, &resource, &id), name).await,
                    None => Ok(true),
                }
            };
            if share.run(Lane::Read, check).await == Ok(true) {
                gone.insert(id, PruneOutcome::Gone);
            }
        }
        gone
    }

    async fn drain(&mut self, queue: &mut PruneQueue, deleted: &mut Vec<ObjectId>) -> Result<(), ApiError> {
        let (client, share) = (&self.component.context.client, &self.component.share);
        let stale = queue.objects();
        let is_stale: HashSet<_> = stale.iter().collect();
        self.background.retain(|id, _| is_stale.contains(id));
        // This may render other configs' bundles, which must not hold up the reads.
        let heirs = share.run(Lane::Change, || heirs(self.component, &stale)).await?;
        let mut patience = PATIENCE;
        while let Some(mut items) = queue.next_kind() {
            let Some(Item { id: first, .. }) = items.first() else { continue };
            let resource = match share.run(Lane::Read, || locate(client, first)).await {
                Ok(Some(resource)) => resource,
                unserved => {
                    let outcome = match unserved {
                        Err(error) => PruneOutcome::Failed(
                            share.run(Lane::Read, || cause_of(client, first, error)).await?,
                        ),
                        // The objects of a kind go with its CRD.
                        Ok(_) => PruneOutcome::Gone,
                    };
                    items.iter().for_each(|item| queue.note(item, outcome.clone()));
                    continue;
                }
            };
            // Or those at the end would never get their turn behind deletes that hang.
            fastrand::shuffle(&mut items);
            for item in &items {
                if !self.background.has(&item.id) {
                    let work = self.prune(item.clone(), resource.clone(), heirs.of(&item.id).cloned());
                    self.background.start(item.id.clone(), PruneQueue::attempt(item), work);
                }
            }
            self.background.wait_for(items.iter().map(|item| &item.id), &mut patience).await;
            for item in &items {
                let ended = self.background.take(&item.id);
                deleted.extend(ended.as_ref().is_some_and(|it| it.was_deleted).then(|| item.id.clone()));
                queue.note(item, ended.map_or(Ok(PruneOutcome::Pending), |it| it.result)?);
            }
        }
        Ok(())
    }

    /// The requests about one object.
    fn prune(
        &self,
        item: Item,
        resource: ApiResource,
        heir: Option<Heir>,
    ) -> impl Future<Output = Ended> + use<> {
        let Component { context, name, apply_locks, .. } = self.component;
        let (client, config, locks) = (context.client.clone(), name.clone(), apply_locks.clone());
        async move {
            let (api, mut was_deleted) = (ObjectApi::of(&client, &resource, &item.id), false);
            // The future is large, and thousands of tasks may be queued.
            let step = Box::pin(take_step(&api, &config, &item, heir.as_ref(), &mut was_deleted));
            let result = match locks.holding(&item.id, step).await {
                Ok(outcome) => Ok(outcome),
                Err(error) if error.failure == Failure::Conflict => Ok(PruneOutcome::Conflict),
                Err(error) => Box::pin(cause_of(&client, &item.id, error)).await.map(PruneOutcome::Failed),
            };
            Ended { was_deleted, result }
        }
    }
}

async fn heirs(component: &Component, stale: &[ObjectId]) -> Result<Heirs, ApiError> {
    let Component { context, name, .. } = component;
    let is_other = |config: &str, _| config != name && context.settings.handles(config);
    OtherConfigs::new(&context.client, &context.settings.namespace)
        .heirs(stale, &context.renderings, is_other)
        .await
}

/// Reads the object, and takes the step that the planner gives for it.
async fn take_step(
    api: &ObjectApi<'_>,
    config: &str,
    item: &Item,
    heir: Option<&Heir>,
    was_deleted: &mut bool,
) -> Result<PruneOutcome, ApiError> {
    let live = api.read().await?.map(LiveMetadata::from);
    match prune_step(config, item, live.as_ref(), heir) {
        PruneStep::Done(outcome) => Ok(outcome),
        PruneStep::Release(live) => api.release(config, live).await.map(|()| PruneOutcome::LeftBehind),
        PruneStep::Delete(live) => {
            api.delete(live, PropagationPolicy::Background).await?;
            *was_deleted = true;
            Ok(if is_gone(api, config).await? { PruneOutcome::Gone } else { PruneOutcome::Terminating })
        }
    }
}

async fn is_gone(api: &ObjectApi<'_>, config: &str) -> Result<bool, ApiError> {
    Ok(!api.read().await?.is_some_and(|live| LiveMetadata::from(live).is_applied_by(config)))
}

/// The endpoint of a stale object, whose kind may be served no longer in the version that it was applied in. `None`
/// if the kind is gone.
async fn locate(client: &Client, id: &ObjectId) -> Result<Option<ApiResource>, ApiError> {
    Ok(discovery::find_in_any_version(client, &id.group, &id.kind).await?.map(|kind| kind.resource))
}
