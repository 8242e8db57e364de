//! Runs kube-runtime's watcher, and keeps a cache filled from it.
//!
//! The watcher resumes a watch only after a clean end. After any failure it is replaced, and so lists again: a
//! server that was restored from a backup accepts a watch from a resourceVersion that it has not reached, and
//! then sends nothing. So a cache that is live is always caught up.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client};
use tokio::time::Instant;

use super::cache::{Cache, Health};
use super::client::{RENEW_SECONDS, WatchLayer};
use super::decoder::Decoder;
use super::query::Query;
use super::raw::RawObject;
use crate::request::{ApiError, Failure, classify};
use crate::retry::Backoff;
use crate::supervisor::{Death, supervise};

/// A watch that was live for this long is retried from the shortest delay.
const STEADY_AFTER: Duration = Duration::from_secs(5);

/// Runs until it is dropped. If it panics, the cache says so and stops being live.
pub(super) async fn run<T: Send + Sync>(
    client: Client,
    query: Query,
    decoder: Decoder<T>,
    cache: Arc<Cache<T>>,
) {
    let on_death = |death: &Death| {
        cache.set_health(Health::Failed(error(
            &query,
            Failure::Internal,
            "watch",
            &format!("the task {death}"),
        )));
    };
    let name = format!("watch of {}", query.resource_name());
    match supervise::<Infallible, Infallible, _>(
        &name,
        || follow(&client, &query, &decoder, &cache),
        on_death,
    )
    .await {}
}

async fn follow<T: Send + Sync>(
    client: &Client,
    query: &Query,
    decoder: &Decoder<T>,
    cache: &Arc<Cache<T>>,
) -> Result<Infallible, Infallible> {
    let mut backoff = Backoff::default();
    loop {
        let list_began = Timestamp::now();
        let Stopped { error, listed_at } = if decoder.metadata_only {
            list_and_watch::<T, true>(client, query, decoder, cache).await
        } else {
            list_and_watch::<T, false>(client, query, decoder, cache).await
        };
        if query.poll_if_watch_is_denied && error.failure == Failure::Denied && listed_at.is_some() {
            let pause = if cache.show_polled_list(list_began) {
                backoff.reset();
                cache.poll_period()
            } else {
                // It was a renewal that was denied, so there is no new list yet.
                backoff.delay()
            };
            tokio::time::sleep(pause).await;
            continue;
        }
        if cache.health() == Health::Live && listed_at.is_some_and(|at| at.elapsed() > STEADY_AFTER) {
            backoff.reset();
        }
        let health = if error.failure == Failure::Gone { Health::Syncing } else { Health::Failed(error) };
        if let Health::Failed(error) = &health
            && cache.health() != health
        {
            tracing::warn!(%error, "a watch failed, and is being retried");
        }
        cache.set_health(health);
        tokio::time::sleep(backoff.delay()).await;
    }
}

/// How a watcher ended.
struct Stopped {
    error: ApiError,
    /// When its list was whole, if it got that far.
    listed_at: Option<Instant>,
}

/// Runs one watcher until its first error.
async fn list_and_watch<T: Send + Sync, const METADATA_ONLY: bool>(
    client: &Client,
    query: &Query,
    decoder: &Decoder<T>,
    cache: &Arc<Cache<T>>,
) -> Stopped {
    let accepted = cache.clone();
    let layer = WatchLayer::new(client.clone(), query.clone(), move || accepted.watch_accepted());
    let mut events = pin!(watcher(api::<METADATA_ONLY>(layer.client(), query), config(query)));
    let decode = |object: &RawObject<METADATA_ONLY>| {
        (decoder.decode)(&query.resource.kind, object.json.get()).map(Arc::new).map_err(Arc::from)
    };
    let mut listed_at = None;
    loop {
        match events.next().await {
            Some(Ok(Event::Init)) => cache.begin_list(),
            Some(Ok(Event::InitApply(object))) => {
                cache.add_to_list(object.key(), decode(&object), decoder.is_same)
            }
            // The list is shown once its watch has been accepted. Otherwise a role that allows list but not
            // watch would look healthy after each retry.
            Some(Ok(Event::InitDone)) => listed_at = Some(Instant::now()),
            Some(Ok(Event::Apply(object))) => cache.change(object.key(), Some(decode(&object))),
            Some(Ok(Event::Delete(object))) => {
                if decoder.keeps_deleted {
                    cache.keep_deleted(object.key(), decode(&object));
                }
                cache.change(object.key(), None);
            }
            Some(Err(failure)) => {
                return Stopped {
                    error: layer.take_failure().unwrap_or_else(|| explain(query, &failure)),
                    listed_at,
                };
            }
            None => {
                return Stopped {
                    error: error(query, Failure::Unreachable, "watch", "the watcher ended"),
                    listed_at,
                };
            }
        }
    }
}

fn api<const METADATA_ONLY: bool>(client: Client, query: &Query) -> Api<RawObject<METADATA_ONLY>> {
    match &query.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &query.resource),
        None => Api::all_with(client, &query.resource),
    }
}

/// The default list is the most recent one. A list at resourceVersion 0 could be stale.
fn config(query: &Query) -> watcher::Config {
    let (label_selector, field_selector) = (query.labels.clone(), query.fields.clone());
    watcher::Config { label_selector, field_selector, ..watcher::Config::default() }
        .timeout(RENEW_SECONDS)
        .page_size(query.page_size)
}

/// An error of the watcher's own, with no failed request behind it.
fn explain(query: &Query, failure: &watcher::Error) -> ApiError {
    let verb = if matches!(failure, watcher::Error::InitialListFailed(_)) { "list" } else { "watch" };
    let (failure, cause) = match failure {
        watcher::Error::WatchError(status) | watcher::Error::WatchFailed(kube::Error::Api(status)) => {
            classify(status, verb)
        }
        watcher::Error::InitialListFailed(kube::Error::BuildRequest(cause))
        | watcher::Error::WatchStartFailed(kube::Error::BuildRequest(cause)) => {
            (Failure::Refused, cause.to_string())
        }
        watcher::Error::NoResourceVersion => {
            (Failure::Refused, "the reply has no resourceVersion".to_owned())
        }
        // Objects are decoded later, so this is an envelope that was cut short.
        watcher::Error::InitialListFailed(cause)
        | watcher::Error::WatchStartFailed(cause)
        | watcher::Error::WatchFailed(cause) => (Failure::Unreachable, format!("a garbled reply: {cause}")),
    };
    error(query, failure, verb, &cause)
}

fn error(query: &Query, failure: Failure, verb: &str, cause: &str) -> ApiError {
    ApiError::new(failure, verb, &query.resource, query.namespace.as_deref(), cause)
}
