//! Runs kube-runtime's watcher, and keeps a cache filled from it.
//!
//! The watcher resumes a watch after a clean end or a 429. After any other failure it is replaced, and so lists again:
//! a server that was restored from a backup accepts a watch from a resourceVersion that it has not reached, and then
//! sends nothing. So a cache that is live is always caught up, and it is that list which shows a restore.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client};
use tokio::time::{Instant, sleep};

use super::cache::{Cache, Decoded, Health, WentBack};
use super::client::{RENEW_SECONDS, Signal, WatchLayer};
use super::decoder::Decoder;
use super::query::Query;
use super::raw::RawObject;
use crate::budget::{Budget, Shortage, WatchNeed};
use crate::request::{ApiError, Failure, classify};
use crate::restores::Restores;
use crate::retry::Backoff;
use crate::supervisor::{Death, supervise};

/// A watch that was live for this long is retried from the shortest delay.
const STEADY_AFTER: Duration = Duration::from_secs(5);

/// The task of one watch.
pub(super) struct Follower<T> {
    pub client: Client,
    pub budget: Budget,
    pub restores: Restores,
    pub query: Query,
    pub decoder: Decoder<T>,
    pub cache: Arc<Cache<T>>,
}

/// How far one watcher is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    ListAndWatch,
    ListOnly,
}

/// How a watcher ended.
enum Stopped {
    /// Its list is whole, and it may not watch.
    Listed,
    Failed {
        error: ApiError,
        /// When its list was whole, if it got that far.
        listed_at: Option<Instant>,
    },
    Restored,
}

impl<T: Send + Sync + 'static> Follower<T> {
    /// Runs until it is dropped. If it panics, the cache says so and stops being live.
    pub async fn run(self) {
        let on_death = |death: &Death| {
            let error = self.query.error(Failure::Internal, "watch", &format!("the task {death}"));
            self.cache.set_health(Health::Failed(error));
        };
        let name = format!("watch of {}", self.query.resource_name());
        match supervise(&name, || self.restores.restarting(|| self.follow()), on_death).await {}
    }

    async fn follow(&self) -> Result<Infallible, Infallible> {
        let mut backoff = Backoff::default();
        loop {
            let list_began = Timestamp::now();
            let pause = match self.attempt().await {
                Stopped::Listed if self.cache.show_polled_list(list_began) => {
                    backoff.reset();
                    self.cache.poll_period()
                }
                // It was a renewal that was denied, or this future is about to be dropped.
                Stopped::Listed | Stopped::Restored => backoff.delay(),
                Stopped::Failed { error, listed_at } => {
                    if self.cache.health() == Health::Live
                        && listed_at.is_some_and(|at| at.elapsed() > STEADY_AFTER)
                    {
                        backoff.reset();
                    }
                    show_failure(&self.cache, error);
                    backoff.delay()
                }
            };
            sleep(pause).await;
        }
    }

    /// Runs one watcher, on a connection of the budget.
    async fn attempt(&self) -> Stopped {
        let need = if self.query.poll_if_unwatchable { WatchNeed::Optional } else { WatchNeed::Required };
        let connection = self.budget.watch_connection(need);
        let mode = match (&connection, need) {
            (Some(_), _) => Mode::ListAndWatch,
            (None, WatchNeed::Optional) => Mode::ListOnly,
            (None, WatchNeed::Required) => {
                let cause = "the limit of open files allows no more watches";
                let error = self.query.error(Failure::Shortage, "watch", cause);
                self.budget.note_shortage(Shortage::Watches, &error);
                return Stopped::Failed { error, listed_at: None };
            }
        };
        let stopped = if self.decoder.metadata_only {
            self.list_and_watch::<true>(mode).await
        } else {
            self.list_and_watch::<false>(mode).await
        };
        match stopped {
            Stopped::Failed { error, listed_at: Some(_) }
                if need == WatchNeed::Optional && error.failure == Failure::Denied =>
            {
                Stopped::Listed
            }
            stopped => stopped,
        }
    }

    async fn list_and_watch<const METADATA_ONLY: bool>(&self, mode: Mode) -> Stopped {
        let Self { query, cache, .. } = self;
        let (layer, restores) = (self.layer(), self.restores.count());
        let mut events = pin!(watcher(api::<METADATA_ONLY>(layer.client(), query), config(query)));
        let (mut listed_at, mut throttled) = (None, Backoff::default());
        loop {
            match events.next().await {
                Some(Ok(Event::Init)) => cache.begin_list(restores),
                Some(Ok(Event::InitApply(object))) => {
                    if let Err(WentBack) =
                        cache.add_to_list(object.key(), object.stamp(), || self.decode(&object))
                    {
                        self.restores
                            .report(restores, format_args!("{} {}", query.resource.kind, object.key()));
                        return Stopped::Restored;
                    }
                }
                Some(Ok(Event::InitDone)) if mode == Mode::ListOnly => return Stopped::Listed,
                // The list is shown once its watch has been accepted. Otherwise a role that allows list but not
                // watch would look healthy after each retry.
                Some(Ok(Event::InitDone)) => listed_at = Some(Instant::now()),
                Some(Ok(Event::Apply(object))) => {
                    cache.change(object.key(), object.stamp(), Some(self.decode(&object)))
                }
                Some(Ok(Event::Delete(object))) => {
                    if self.decoder.keeps_deleted {
                        cache.keep_deleted(object.key(), self.decode(&object));
                    }
                    cache.change(object.key(), object.stamp(), None);
                }
                Some(Err(failure)) => match layer.take_failure() {
                    // The watcher goes on from where it was.
                    Some(error) if error.failure == Failure::Throttled => sleep(throttled.delay()).await,
                    error => {
                        return Stopped::Failed {
                            error: error.unwrap_or_else(|| explain(query, &failure)),
                            listed_at,
                        };
                    }
                },
                None => {
                    let error = query.error(Failure::Unreachable, "watch", "the watcher ended");
                    return Stopped::Failed { error, listed_at };
                }
            }
        }
    }

    fn layer(&self) -> Arc<WatchLayer> {
        let (cache, share) = (self.cache.clone(), self.budget.share_of_lists(&self.query.resource.group));
        WatchLayer::new(self.client.clone(), share, self.query.clone(), move |signal| match signal {
            Signal::Late => cache.fell_behind(),
            Signal::Throttled(error) => show_failure(&cache, error),
            Signal::Accepted => cache.watch_accepted(),
            Signal::CaughtUp => cache.caught_up(),
        })
    }

    fn decode<const METADATA_ONLY: bool>(&self, object: &RawObject<METADATA_ONLY>) -> Decoded<T> {
        (self.decoder.decode)(&self.query.resource.kind, object.json.get()).map(Arc::new).map_err(Arc::from)
    }
}

/// An expired resourceVersion is routine, and our own shortage is no failure of what is watched.
fn show_failure<T>(cache: &Cache<T>, error: ApiError) {
    let health = match error.failure {
        Failure::Gone | Failure::Shortage => Health::Syncing,
        _ => Health::Failed(error),
    };
    if let Health::Failed(error) = &health
        && cache.health() != health
    {
        tracing::warn!(%error, "a watch failed, and is being retried");
    }
    cache.set_health(health);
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
    query.error(failure, verb, &cause)
}
