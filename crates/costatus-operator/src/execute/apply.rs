//! Carries out the applies of a plan: stage by stage, and several objects at once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use costatus_apply::OtherConfigs;
use costatus_core::plan::{Apply, ApplyOutcome, Attempt, History};
use costatus_kube::{ApiError, Wake};

use super::background::{Background, PATIENCE};
use super::drift::DriftWatch;
use super::error::cause_of;
use super::write::{wait_until_established, write};
use crate::shared::Component;

/// How the requests about one object ended.
struct Ended {
    /// That of the manifest, which may have changed since.
    digest: String,
    took: Duration,
    /// The error means that the API server does not answer.
    result: Result<ApplyOutcome, ApiError>,
}

/// Writes one config's objects.
pub(crate) struct Applier<'a> {
    component: &'a Component,
    background: Background<Ended>,
    /// The API server did not answer the last request that ended. That stands until another has ended.
    unanswered: Option<ApiError>,
}

impl<'a> Applier<'a> {
    pub fn new(component: &'a Component, wake: &Wake) -> Self {
        Self {
            component,
            background: Background::new(component.share.clone(), wake.clone()),
            unanswered: None,
        }
    }

    /// Starts a reconcile: what an earlier one has queued is written only if this one queues it again.
    pub fn drop_queued(&mut self) {
        self.background.drop_queued();
    }

    /// Whether an apply has ended that no reconcile has taken in.
    pub fn poll_ended(&mut self) -> bool {
        self.background.poll_ended()
    }

    /// Drops the results that have not been taken in. Their objects may be pruned before the next apply.
    pub fn forget_results(&mut self) {
        self.background.retain(|_, _| false);
    }

    /// Carries out `applies` as far as that is quick, and has `drift` watch their objects. The error means that the
    /// API server does not answer. Even then, `outcomes` gains those of the applies that had ended.
    pub async fn apply_all<'p>(
        &mut self,
        applies: &'p [Apply],
        history: &mut History,
        drift: &mut DriftWatch,
        outcomes: &mut Vec<(&'p Apply, ApplyOutcome)>,
    ) -> Result<(), ApiError> {
        let digests: HashMap<_, _> = applies.iter().map(|apply| (&apply.id, apply.digest())).collect();
        self.background.retain(|id, ended| digests.get(id) == Some(&ended.digest.as_str()));
        let late: Vec<_> = applies.iter().filter(|apply| self.background.has(&apply.id)).collect();
        let context = &self.component.context;
        let others = Arc::new(OtherConfigs::new(&context.client, &context.settings.namespace));
        drift.reset_to(applies);

        let (mut patience, mut changes_wait) = (PATIENCE, false);
        for stage in applies.chunk_by(|a, b| a.id.stage() == b.id.stage()) {
            // The kind of a new object may not be served until an earlier stage has ended.
            drift.watch(stage.iter().filter(|apply| !changes_wait || apply.is_on_record())).await;
            let mut unsettled = Vec::new();
            for apply in stage {
                let cached = drift.cached(apply);
                let settled = cached.as_ref().and_then(|cached| apply.outcome_from_cache(cached));
                match settled.filter(|_| !self.background.has(&apply.id)) {
                    Some(outcome) => outcomes.push((apply, outcome)),
                    None => unsettled.push((apply, history.attempt(apply, cached.as_deref()))),
                }
            }
            let is_due = |(_, attempt): &&(&Apply, Attempt)| !(changes_wait && *attempt == Attempt::Change);
            self.start(unsettled.iter().filter(is_due).copied().collect(), applies, &others);
            self.background.wait_for(unsettled.iter().map(|(apply, _)| &apply.id), &mut patience).await;
            for (apply, attempt) in unsettled {
                let outcome = self.take_outcome(apply, history);
                changes_wait |= outcome.is_pending() && attempt == Attempt::Change;
                outcomes.push((apply, outcome));
            }
            if let Some(error) = &self.unanswered
                && outcomes.iter().any(|(_, outcome)| *outcome == ApplyOutcome::Pending)
            {
                return Err(error.clone());
            }
        }
        self.unanswered = None;
        for (apply, outcome) in outcomes {
            if let Some(expected) = apply.expected_after(outcome) {
                drift.expect(apply, expected);
            }
        }
        // An edit that came between the end of such a task and this reconcile was not compared with anything.
        late.into_iter().for_each(|apply| drift.check_again(apply));
        Ok(())
    }

    fn start(&mut self, mut due: Vec<(&Apply, Attempt)>, all: &[Apply], others: &Arc<OtherConfigs>) {
        due.retain(|(apply, _)| !self.background.has(&apply.id));
        let (mut retries, first): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|(_, it)| *it == Attempt::Retry);
        // Or those at the end would never get their turn behind retries that hang.
        fastrand::shuffle(&mut retries);
        for (apply, attempt) in first.into_iter().chain(retries) {
            let Component { context, apply_locks, .. } = self.component;
            let (client, locks, others) = (context.client.clone(), apply_locks.clone(), others.clone());
            // A large CRD takes a second to be established, and only the objects of its kind need that.
            let is_awaited = apply.id.is_crd() && all.iter().any(|other| apply.defines(other));
            let (id, apply) = (apply.id.clone(), apply.clone());
            self.background.start(id, attempt, async move {
                let started = Instant::now();
                // The future is large, and thousands of tasks may be queued.
                let result = match locks
                    .holding(&apply.id, async { Box::pin(write(&client, &apply, &others)).await })
                    .await
                {
                    Ok(outcome) => Ok(outcome),
                    Err(error) => {
                        Box::pin(cause_of(&client, &apply.id, error)).await.map(ApplyOutcome::Failed)
                    }
                };
                if is_awaited && matches!(result, Ok(ApplyOutcome::Written { .. })) {
                    Box::pin(wait_until_established(&client, &apply.id.name)).await;
                }
                Ended { digest: apply.digest().to_owned(), took: started.elapsed(), result }
            });
        }
    }

    /// An object whose request got no answer is pending.
    fn take_outcome(&mut self, apply: &Apply, history: &mut History) -> ApplyOutcome {
        match self.background.take(&apply.id).filter(|ended| ended.digest == apply.digest()) {
            Some(Ended { result, took, .. }) => {
                history.note_attempt(&apply.id, took);
                self.unanswered = result.as_ref().err().cloned();
                result.unwrap_or(ApplyOutcome::Pending)
            }
            None => ApplyOutcome::Pending,
        }
    }
}
