//! List, then watch, for ever. Any failure leads to a new list, so "live" always means caught up.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use futures::{AsyncBufRead, AsyncBufReadExt};
use http::header::{ACCEPT_ENCODING, HeaderValue};
use jiff::Timestamp;
use kube::api::{DynamicObject, ListParams, WatchParams};
use kube::core::{ApiResource, Request};
use kube::{Client, Resource};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::feed::{Feed, Objects};
use super::items::Splitter;
use super::{Decode, Decoded, Health, Query};
use crate::request::{ApiError, Failure, call, classify};
use crate::retry::Backoff;

/// It bounds the API server's memory. Ours does not depend on it.
const PAGE: u32 = 2000;
/// The server ends each watch after this long. That is the only sign of life on a quiet connection.
const RENEW_SECONDS: u32 = 20;
const SILENT_AFTER: Duration = Duration::from_secs(RENEW_SECONDS as u64 + 4);
const STEADY_AFTER: Duration = Duration::from_secs(5);

type Contact = Arc<DashMap<String, Timestamp>>;

pub(super) fn resource_name(resource: &ApiResource) -> String {
    format!("{}.{}", resource.plural, resource.group).trim_end_matches('.').to_owned()
}

pub(super) async fn run<T: Decode>(client: Client, query: Query, feed: Arc<Feed<T>>, contact: Contact) {
    let request = Request::new(DynamicObject::url_path(&query.resource, query.namespace.as_deref()));
    let mut stream = Stream { client, query, request, feed, contact, live_since: None };
    let mut backoff = Backoff::default();
    loop {
        let Err(error) = stream.follow().await else {
            backoff.reset();
            tokio::time::sleep(stream.feed.poll_period()).await;
            continue;
        };
        if stream.live_since.take().is_some_and(|since| since.elapsed() > STEADY_AFTER) {
            backoff.reset();
        }
        if error.failure == Failure::Gone {
            stream.feed.set_health(Health::Syncing);
        } else {
            let health = Health::Failed(error.clone());
            if stream.feed.health() != health {
                tracing::warn!(%error, "a watch failed, and is being retried");
            }
            stream.feed.set_health(health);
        }
        tokio::time::sleep(backoff.delay()).await;
    }
}

struct Stream<T> {
    client: Client,
    query: Query,
    request: Request,
    feed: Arc<Feed<T>>,
    contact: Contact,
    live_since: Option<Instant>,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    type_: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
pub(super) struct Header<'a> {
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata<'a> {
    #[serde(borrow)]
    namespace: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    pub resource_version: String,
    pub r#continue: String,
}

impl Metadata<'_> {
    fn key(&self) -> Arc<str> {
        if self.namespace.is_empty() {
            (*self.name).into()
        } else {
            format!("{}/{}", self.namespace, self.name).into()
        }
    }
}

impl<T: Decode> Stream<T> {
    /// Returns `Ok` only for a kind that is polled, once it has published a list.
    async fn follow(&mut self) -> Result<(), ApiError> {
        let list_began = Timestamp::now();
        let (objects, mut version) = self.list().await?;
        let mut listed = Some(objects);
        loop {
            let started = Instant::now();
            let events = match self.watch(&version).await {
                Err(error) if self.query.poll_if_watch_is_denied && error.failure == Failure::Denied => {
                    let objects = match listed {
                        Some(objects) => objects,
                        None => self.list().await?.0,
                    };
                    self.feed.replace(objects, Some(list_began));
                    return Ok(());
                }
                other => other?,
            };
            // Only now, or a role that allows list but not watch would look healthy after each retry.
            if let Some(objects) = listed.take() {
                self.feed.replace(objects, None);
                self.live_since = Some(started);
            }
            self.contact.insert(resource_name(&self.query.resource), Timestamp::now());
            self.receive(events, &mut version, started + SILENT_AFTER).await?;
            if started.elapsed() < Duration::from_secs(1) {
                return Err(self.error(Failure::Unreachable, "watch", "the server ended the watch at once"));
            }
        }
    }

    async fn list(&self) -> Result<(Objects<T>, String), ApiError> {
        let mut params = ListParams::default().limit(PAGE);
        (params.label_selector, params.field_selector) =
            (self.query.labels.clone(), self.query.fields.clone());
        let mut objects = Objects::new();
        loop {
            let request = if T::METADATA_ONLY {
                self.request.list_metadata(&params)
            } else {
                self.request.list(&params)
            };
            let body = self.send("list", request, |request| self.client.request_stream(request)).await?;
            let (version, more) = self.page(body, &mut objects).await?;
            if more.is_empty() {
                return Ok((objects, version));
            }
            params.continue_token = Some(more);
        }
    }

    async fn page(
        &self,
        body: impl AsyncBufRead,
        objects: &mut Objects<T>,
    ) -> Result<(String, String), ApiError> {
        let (mut body, mut splitter) = (pin!(body), Splitter::default());
        loop {
            let read = async { body.fill_buf().await.map_err(kube::Error::ReadEvents) };
            let bytes = call("list", &self.query.resource, self.query.namespace.as_deref(), read).await?;
            let each =
                |metadata: &Metadata, json: &str| drop(objects.insert(metadata.key(), self.decode(json)));
            splitter.feed(bytes, each).map_err(|error| self.garbled("list", &error))?;
            match bytes.len() {
                0 => return splitter.finish().map_err(|error| self.garbled("list", &error)),
                length => body.consume_unpin(length),
            }
        }
    }

    async fn watch(&self, version: &str) -> Result<impl AsyncBufRead + use<T>, ApiError> {
        let mut params = WatchParams::default().timeout(RENEW_SECONDS);
        (params.label_selector, params.field_selector) =
            (self.query.labels.clone(), self.query.fields.clone());
        let request = if T::METADATA_ONLY {
            self.request.watch_metadata(&params, version)
        } else {
            self.request.watch(&params, version)
        };
        self.send("watch", request, |request| self.client.request_stream(request)).await
    }

    async fn receive(
        &self,
        events: impl AsyncBufRead,
        version: &mut String,
        silent: Instant,
    ) -> Result<(), ApiError> {
        let mut events = pin!(events);
        let mut line = String::new();
        loop {
            line.clear();
            match timeout_at(silent, events.read_line(&mut line)).await {
                Ok(Ok(0)) => return Ok(()),
                Ok(Ok(_)) => {}
                Ok(Err(error)) => return Err(self.error(Failure::Unreachable, "watch", &error.to_string())),
                Err(_) => {
                    return Err(self.error(Failure::Unreachable, "watch", "the connection went silent"));
                }
            }
            let Event { type_, object } = self.parse("watch", &line)?;
            if type_ == "ERROR" {
                let (failure, cause) = classify(&self.parse("watch", object.get())?, "watch");
                return Err(self.error(failure, "watch", &cause));
            }
            let Header { metadata } = self.parse("watch", object.get())?;
            match type_ {
                "ADDED" | "MODIFIED" => self.feed.change(metadata.key(), Some(self.decode(object.get()))),
                "DELETED" => self.feed.change(metadata.key(), None),
                _ => {}
            }
            *version = metadata.resource_version;
        }
    }

    async fn send<R, F: Future<Output = kube::Result<R>>>(
        &self,
        verb: &str,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
        send: impl FnOnce(http::Request<Vec<u8>>) -> F,
    ) -> Result<R, ApiError> {
        let mut request = request.map_err(|error| self.error(Failure::Refused, verb, &error.to_string()))?;
        // Inside a cluster, compressing costs both ends more time than it saves.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        call(verb, &self.query.resource, self.query.namespace.as_deref(), send(request)).await
    }

    fn decode(&self, json: &str) -> Decoded<T> {
        T::decode(&self.query.resource.kind, json).map(Arc::new).map_err(Arc::from)
    }

    fn parse<'a, P: Deserialize<'a>>(&self, verb: &str, json: &'a str) -> Result<P, ApiError> {
        serde_json::from_str(json).map_err(|error| self.garbled(verb, &error))
    }

    /// The envelope comes from the API server, so a bad one is a reply that was cut short.
    fn garbled(&self, verb: &str, error: &serde_json::Error) -> ApiError {
        self.error(Failure::Unreachable, verb, &format!("a garbled reply: {error}"))
    }

    fn error(&self, failure: Failure, verb: &str, cause: &str) -> ApiError {
        ApiError::new(failure, verb, &self.query.resource, self.query.namespace.as_deref(), cause)
    }
}
