//! The task that does the job of one mirror or gate, at one generation.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_core::problem::{Cause, Problem};
use costatus_kube::{Death, lock, supervise};
use tokio_util::task::AbortOnDropHandle;

use super::object::Object;
use super::resource::{Outcome, WorkerResource};
use crate::context::Context;

/// A worker's latest outcome. `None` until it has one.
pub(super) type Latest<K> = Arc<Mutex<Option<Outcome<<K as WorkerResource>::Status>>>>;

/// Starts the task, which ends when the handle is dropped. It calls `on_change` for each new outcome.
pub(super) fn start<K: WorkerResource>(
    context: Context,
    object: &Object<K>,
    job: Result<K::Job, Problem>,
    on_change: impl Fn() + Send + Sync + 'static,
) -> (Latest<K>, AbortOnDropHandle<()>) {
    let (latest, identity) = (Latest::<K>::default(), object.identity.clone());
    let shared = latest.clone();
    let task = tokio::spawn(async move {
        let kind = K::kind(&());
        let record = |outcome: Outcome<K::Status>, took| {
            context.metrics.monitor.record_reconcile(&kind, took, outcome.ready.is_ok());
            let mut last = lock(&shared);
            if let Err(problem) = &outcome.ready
                && last.as_ref().is_none_or(|last| last.ready != outcome.ready)
            {
                tracing::warn!(%kind, name = %identity, reason = %problem.cause, %problem, "not ready");
            }
            if last.as_ref() != Some(&outcome) {
                *last = Some(outcome);
                on_change();
            }
        };
        let fail =
            |problem| record(Outcome { details: K::Status::default(), ready: Err(problem) }, Duration::ZERO);
        let work = || async {
            let Err(problem) =
                async { K::work(context.watches.clone(), &identity.namespace, job.clone()?, &record).await }
                    .await;
            // A job that can't begin is not tried again: only an edit can change that.
            Ok::<_, Infallible>(problem)
        };
        let on_death = |_: &Death| {
            fail(Problem::new(Cause::InternalError, "it panicked, and is being restarted; see the log"))
        };
        fail(supervise(&format!("{kind} {identity}"), work, on_death).await);
    });
    (latest, AbortOnDropHandle::new(task))
}
