//! Carries out the applies of a plan: stage by stage, and several objects at once.

use std::sync::Arc;
use std::time::Duration;

use costatus_core::config::ObjectId;
use costatus_core::plan::{Apply, ApplyOutcome, ApplyStep, Cause, Placed};
use costatus_kube::{ApiError, Failure};
use dashmap::DashMap;
use futures::{StreamExt, stream};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, Client};
use kube_runtime::conditions::is_crd_established;
use kube_runtime::wait::await_condition;
use tokio::time::timeout;

use super::drift::DriftWatch;
use super::objects::{ObjectApi, cause_of};

const AT_ONCE: usize = 8;
/// A controller's updates of the status move the resourceVersion too, so a conflict is tried again at once.
const MOST_ATTEMPTS: usize = 5;
const ESTABLISHED_WITHIN: Duration = Duration::from_secs(10);

/// One lock for each object that is being applied, so that two configs can't both find it without an owner.
pub(crate) type ApplyLocks = Arc<DashMap<ObjectId, Arc<tokio::sync::Mutex<()>>>>;

/// Writes one config's objects.
pub(crate) struct Applier<'a> {
    pub client: &'a Client,
    /// The config's name.
    pub config: &'a str,
    pub apply_locks: &'a ApplyLocks,
}

impl Applier<'_> {
    /// Carries out `applies`, and has `drift` watch their objects. The error means that the API server does not
    /// answer. Even then, `outcomes` gains those of the applies that had ended.
    pub async fn apply_all<'p>(
        &self,
        applies: &'p [Apply<'p>],
        drift: &mut DriftWatch,
        outcomes: &mut Vec<(&'p Apply<'p>, ApplyOutcome)>,
    ) -> Result<(), ApiError> {
        drift.reset_to(applies);
        for stage in applies.chunk_by(|a, b| a.placed.id.stage() == b.placed.id.stage()) {
            drift.watch(stage).await;
            let results =
                stream::iter(0..stage.len()).map(|at| self.apply(&stage[at], drift)).buffered(AT_ONCE);
            let mut results = results.zip(stream::iter(stage));
            while let Some((result, apply)) = results.next().await {
                let outcome = match result {
                    Ok(outcome) => outcome,
                    Err(error) => ApplyOutcome::Failed(cause_of(self.client, &apply.placed.id, error).await?),
                };
                outcomes.push((apply, outcome));
            }
        }
        for (apply, outcome) in outcomes {
            if let Some(expected) = apply.expected_after(outcome) {
                drift.expect(apply.placed, expected);
            }
        }
        Ok(())
    }

    async fn apply(&self, apply: &Apply<'_>, drift: &DriftWatch) -> Result<ApplyOutcome, ApiError> {
        if let Some(outcome) = drift.cached(apply.placed).and_then(|cached| apply.outcome_from_cache(&cached))
        {
            return Ok(outcome);
        }
        let id = &apply.placed.id;
        let lock = self.apply_locks.entry(id.clone()).or_default().clone();
        let result = {
            let _held = lock.lock().await;
            self.attempt_until_settled(apply).await
        };
        drop(lock);
        self.apply_locks.remove_if(id, |_, lock| Arc::strong_count(lock) == 1);
        if id.is_crd() && matches!(result, Ok(ApplyOutcome::Written(_))) {
            let crds = Api::<CustomResourceDefinition>::all(self.client.clone());
            // If the CRD is never established, the applies of its objects fail and say so.
            let _ = timeout(ESTABLISHED_WITHIN, await_condition(crds, &id.name, is_crd_established())).await;
        }
        result
    }

    async fn attempt_until_settled(&self, apply: &Apply<'_>) -> Result<ApplyOutcome, ApiError> {
        let mut attempts = 0;
        loop {
            let result = self.attempt(apply).await;
            attempts += 1;
            let is_unsettled = match &result {
                Ok(outcome) => *outcome == ApplyOutcome::Failed(Cause::BeingReplaced),
                Err(error) => error.failure == Failure::Conflict,
            };
            if !is_unsettled || attempts == MOST_ATTEMPTS {
                return result;
            }
        }
    }

    /// Reads the object, and takes the one step that the planner gives for it.
    async fn attempt(&self, apply: &Apply<'_>) -> Result<ApplyOutcome, ApiError> {
        let Placed { object, id, resource, .. } = apply.placed;
        let api = ObjectApi::of(self.client, resource, id);
        let live = api.read().await?;
        match apply.step(self.config, live.as_ref()) {
            ApplyStep::Done(outcome) => Ok(outcome),
            ApplyStep::Write { resource_version } => {
                let manifest = object.manifest(self.config, id.namespace.as_deref(), resource_version);
                api.apply(manifest).await.map(ApplyOutcome::Written)
            }
            ApplyStep::DeleteFirst(live) => {
                api.delete(live).await?;
                Ok(ApplyOutcome::Failed(Cause::BeingReplaced))
            }
        }
    }
}
