//! The layer on the watcher's client. It adds what the watcher lacks:
//!
//! - a deadline and a slot of the budget for each page of a list, and another try at a page that is throttled;
//! - a signal when a watch has been accepted, when it is late, and when it has caught up;
//! - an error when a watch is cut or goes silent, which the watcher would resume without a word.

use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::{AsyncBufRead, AsyncBufReadExt, StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT_ENCODING, HeaderValue};
use http::{Request, Response};
use http_body::Frame;
use http_body_util::StreamBody;
use kube::Client;
use kube::client::Body;
use tokio::time::{Instant, timeout, timeout_at};

use super::query::Query;
use crate::budget::{Lane, Share};
use crate::request::{ApiError, Failure, call, call_within};
use crate::retry::Backoff;
use crate::sync::lock;

/// The server ends each watch after this long. That is the only sign of life on a quiet connection.
pub(super) const RENEW_SECONDS: u32 = 20;
/// From the watch's admission. It is a second less than the watcher's own idle timeout, so that this comes first.
const SILENT_AFTER: Duration = Duration::from_secs(RENEW_SECONDS as u64 + 4);
/// The watcher renews an ended watch with no pause, so one that ends sooner than this would be a hot loop.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);
/// Priority and fairness may queue a request for 15 s.
const ADMITTED_WITHIN: Duration = Duration::from_secs(16);
/// While a watch waits for longer than this, its cache does not count as the present.
const LATE_AFTER: Duration = Duration::from_secs(1);
/// Nothing marks the end of the events that a late watch has missed. They come at once, so a pause is taken for that.
const CAUGHT_UP_AFTER_A_PAUSE_OF: Duration = Duration::from_millis(500);
/// A busy watch may never pause.
const CAUGHT_UP_WITHIN: Duration = Duration::from_secs(2);

/// All that the watcher learns of a failure. It takes some errors for a clean end, by their kind or their text.
#[derive(Debug, thiserror::Error)]
#[error("the request failed")]
struct RequestFailed;

/// What the layer tells the cache.
pub(super) enum Signal {
    /// A watch has not been admitted yet.
    Late,
    /// The API server sheds load. The same request will be tried again.
    Throttled(ApiError),
    Accepted,
    /// The accepted watch has brought what happened before it.
    CaughtUp,
}

pub(super) struct WatchLayer {
    inner: Client,
    share: Share,
    query: Query,
    signal: Box<dyn Fn(Signal) + Send + Sync>,
    /// A watch was late or throttled, and none has been accepted since.
    is_behind: AtomicBool,
    failure: Mutex<Option<ApiError>>,
}

/// The body of an accepted watch.
struct Events {
    layer: Arc<WatchLayer>,
    body: Pin<Box<dyn AsyncBufRead + Send>>,
    accepted_at: Instant,
    is_catching_up: bool,
}

impl WatchLayer {
    pub fn new(
        inner: Client,
        share: Share,
        query: Query,
        signal: impl Fn(Signal) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (is_behind, failure) = Default::default();
        Arc::new(Self { inner, share, query, signal: Box::new(signal), is_behind, failure })
    }

    /// The client to give to the watcher.
    pub fn client(self: &Arc<Self>) -> Client {
        let layer = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let layer = layer.clone();
            let is_watch = request.extensions().get::<&str>().is_some_and(|verb| verb.starts_with("watch"));
            let mut request = request.map(|_| Vec::new());
            // Inside a cluster, compressing costs both ends more time than it saves.
            request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            async move {
                let chunks = if is_watch {
                    stream::try_unfold(layer.watch(request).await?, Events::next).boxed()
                } else {
                    stream::iter([Ok(layer.list(request).await?)]).boxed()
                };
                Ok::<_, RequestFailed>(Response::new(StreamBody::new(chunks.map_ok(Frame::data))))
            }
        });
        Client::new(service, self.inner.default_namespace())
    }

    /// The cause of the watcher's error, if a request failed.
    pub fn take_failure(&self) -> Option<ApiError> {
        lock(&self.failure).take()
    }

    /// The watcher would answer a throttled page by listing all the others again.
    async fn list(&self, request: Request<Vec<u8>>) -> Result<Bytes, RequestFailed> {
        let mut backoff = Backoff::default();
        loop {
            match self.share.run(Lane::Read, || self.read_page(request.clone())).await {
                Err(error) if error.failure == Failure::Throttled => self.throttled(error),
                page => return page.map_err(|error| self.fail(error)),
            }
            tokio::time::sleep(backoff.delay()).await;
        }
    }

    /// Each chunk has a deadline of its own, so a large page on a slow link still arrives.
    async fn read_page(&self, request: Request<Vec<u8>>) -> Result<Bytes, ApiError> {
        let (resource, namespace) = (&self.query.resource, self.query.namespace.as_deref());
        let mut body = pin!(call("list", resource, namespace, self.inner.request_stream(request)).await?);
        let mut page = Vec::new();
        loop {
            let read = async { body.fill_buf().await.map_err(kube::Error::ReadEvents) };
            let chunk = call("list", resource, namespace, read).await?;
            if chunk.is_empty() {
                return Ok(page.into());
            }
            let length = chunk.len();
            page.extend_from_slice(chunk);
            body.consume_unpin(length);
        }
    }

    async fn watch(self: Arc<Self>, request: Request<Vec<u8>>) -> Result<Events, RequestFailed> {
        let body = self.admit(request).await.map_err(|error| {
            if error.failure == Failure::Throttled {
                self.throttled(error.clone());
            }
            self.fail(error)
        })?;
        (self.signal)(Signal::Accepted);
        let is_catching_up = self.is_behind.swap(false, Ordering::Relaxed);
        if !is_catching_up {
            (self.signal)(Signal::CaughtUp);
        }
        Ok(Events { layer: self, body: Box::pin(body), accepted_at: Instant::now(), is_catching_up })
    }

    async fn admit(&self, request: Request<Vec<u8>>) -> Result<impl AsyncBufRead + use<>, ApiError> {
        let (resource, namespace) = (&self.query.resource, self.query.namespace.as_deref());
        let request = self.inner.request_stream(request);
        let mut reply = pin!(call_within(ADMITTED_WITHIN, "watch", resource, namespace, request));
        if let Ok(reply) = timeout(LATE_AFTER, &mut reply).await {
            return reply;
        }
        self.is_behind.store(true, Ordering::Relaxed);
        (self.signal)(Signal::Late);
        reply.await
    }

    fn throttled(&self, error: ApiError) {
        self.is_behind.store(true, Ordering::Relaxed);
        (self.signal)(Signal::Throttled(error));
    }

    fn fail(&self, error: ApiError) -> RequestFailed {
        *lock(&self.failure) = Some(error);
        RequestFailed
    }
}

impl Events {
    /// The watcher asks for a chunk only once it has handed on every event of the earlier ones.
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, RequestFailed> {
        if self.is_catching_up
            && (self.accepted_at.elapsed() > CAUGHT_UP_WITHIN
                || timeout(CAUGHT_UP_AFTER_A_PAUSE_OF, self.body.fill_buf()).await.is_err())
        {
            self.is_catching_up = false;
            (self.layer.signal)(Signal::CaughtUp);
        }
        let cause = match timeout_at(self.accepted_at + SILENT_AFTER, self.body.fill_buf()).await {
            Ok(Ok([])) if self.accepted_at.elapsed() >= SHORTEST_WATCH => return Ok(None),
            Ok(Ok([])) => "the server ended the watch at once".to_owned(),
            Ok(Ok(chunk)) => {
                let chunk = Bytes::copy_from_slice(chunk);
                self.body.consume_unpin(chunk.len());
                return Ok(Some((chunk, self)));
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the connection went silent".to_owned(),
        };
        Err(self.layer.fail(self.layer.query.error(Failure::Unreachable, "watch", &cause)))
    }
}
