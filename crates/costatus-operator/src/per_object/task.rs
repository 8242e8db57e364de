//! The life of one mirror or gate, at one generation.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::Condition;
use costatus_core::config::READY;
use costatus_core::metadata::Identity;
use costatus_core::problem::{Cause, Problem};
use costatus_core::time::whole_seconds;
use costatus_kube::status_writer::{Sent, StatusWriter, Write, patch_status};
use costatus_kube::{Backoff, Health, Query, Subscription, Wake, wait_for_wake};
use futures::FutureExt;
use jiff::Timestamp;
use kube::Client;
use kube::api::Patch;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;

use super::{Carrier, Object, Outcome, resource};
use crate::context::Context;

type Latest<C> = watch::Sender<Option<Outcome<C>>>;

pub(super) async fn run<C: Carrier>(
    context: Context,
    object: Arc<Object<C>>,
    rule: Result<C::Rule, Problem>,
) {
    let latest = Latest::<C>::new(None);
    let tell = |outcome: Outcome<C>, took| {
        let kind = C::kind(&());
        context.metrics.reconciled(&kind, took, outcome.ready.is_ok());
        latest.send_if_modified(|last| {
            let known = last.as_ref().filter(|last| last.ready == outcome.ready);
            if let (None, Err(problem)) = (known, &outcome.ready) {
                tracing::warn!(%kind, name = %object.identity, reason = %problem.cause, %problem, "not ready");
            }
            let changed = known.is_none_or(|last| last.details != outcome.details);
            *last = Some(outcome);
            changed
        });
    };
    let fail = |problem| tell(Outcome { details: C::Status::default(), ready: Err(problem) }, Duration::ZERO);
    let died =
        || fail(Problem::new(Cause::InternalError, "it panicked, and is being restarted; see the log"));
    let work = async {
        match &rule {
            Ok(rule) => {
                let start =
                    || C::work(context.watches.clone(), &object.identity.namespace, rule.clone(), &tell);
                keep_alive(start, died).await
            }
            Err(problem) => {
                fail(problem.clone());
                std::future::pending().await
            }
        }
    };
    tokio::join!(work, keep_alive(|| publish(&context, &object, latest.subscribe()), died));
}

/// Starts the future again after each panic.
async fn keep_alive<F: Future<Output = Infallible>>(start: impl Fn() -> F, died: impl Fn()) -> Infallible {
    let mut backoff = Backoff::default();
    loop {
        let Err(_) = AssertUnwindSafe(async { start().await }).catch_unwind().await;
        died();
        tokio::time::sleep(backoff.delay()).await;
    }
}

/// Keeps the object's own status equal to the latest outcome.
async fn publish<C: Carrier>(
    context: &Context,
    ours: &Object<C>,
    mut latest: watch::Receiver<Option<Outcome<C>>>,
) -> Infallible {
    let (wake, key) = (Wake::default(), ours.identity.to_string());
    let mut watch =
        Subscription::<Object<C>>::to_object(&context.watches, Query::all(resource::<C>()), &key, &wake);
    let (mut writer, mut logged) = (StatusWriter::default(), None);
    loop {
        let live = watch.poll().health == Health::Live;
        let object = watch
            .get(&key)
            .and_then(Result::ok)
            .filter(|now| live && now.identity.uid == ours.identity.uid && now.generation == ours.generation);
        let needed = latest.borrow_and_update().as_ref().zip(object).and_then(|(outcome, object)| {
            let change = status(&object, outcome, Timestamp::now());
            (change != object.status).then(|| Write { object: object.identity.clone(), change })
        });
        let wait =
            writer.write(needed.into_iter().collect(), |write| send::<C>(&context.client, write)).await;
        let problem = writer.problem();
        if let Some(problem) = problem.as_ref().filter(|_| problem != logged) {
            tracing::warn!(kind = %C::kind(&()), %problem, "a status can't be written, and is being retried");
        }
        logged = problem;
        tokio::select! {
            () = wait_for_wake(&wake, wait) => {}
            _ = latest.changed() => {}
        }
    }
}

fn status<C: Carrier>(object: &Object<C>, outcome: &Outcome<C>, now: Timestamp) -> C::Status {
    let mut ready = match &outcome.ready {
        Ok((reason, message)) => Condition::new(READY, true.into(), reason, message),
        Err(problem) => Condition::new(READY, false.into(), &problem.cause.to_string(), &problem.message),
    };
    let (mut stored, mut next) = (object.status.clone(), outcome.details.clone());
    let same = C::common(&mut stored).1.iter().find(|old| old.status == ready.status);
    ready.last_transition_time = same.and_then(|old| old.last_transition_time).or(Some(whole_seconds(now)));
    ready.observed_generation = Some(object.generation);
    let (generation, conditions) = C::common(&mut next);
    (*generation, *conditions) = (object.generation, vec![ready]);
    next
}

/// Applies our fields alone, so other programs keep their conditions.
async fn send<C: Carrier>(client: &Client, Write { object, change }: Write<C::Status>) -> Sent {
    #[derive(Deserialize)]
    struct Reply {
        metadata: Identity,
    }
    let resource = resource::<C>();
    let patch = Patch::Apply(json!({
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": object.name, "resourceVersion": object.resource_version},
        "status": change,
    }));
    match patch_status(client, &resource, true, &object, &patch).await {
        Ok(Some(Reply { metadata })) => Sent::Stored(metadata.resource_version),
        Ok(None) => Sent::Overtaken,
        Err(problem) => Sent::Failed(problem),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_panic_is_told_and_the_work_starts_again() {
        let (deaths, revived) = (Cell::new(0), Wake::default());
        let start = || async {
            assert!(deaths.get() > 0, "the first start panics");
            revived.notify_one();
            std::future::pending().await
        };
        tokio::select! {
            never = keep_alive(start, || deaths.set(deaths.get() + 1)) => match never {},
            () = revived.notified() => assert_eq!(deaths.get(), 1),
        }
    }
}
