//! The layer on the watcher's client. It adds what the watcher lacks:
//!
//! - a deadline on each list;
//! - a signal when a watch has been accepted;
//! - an error when a watch is cut or goes silent, which the watcher would resume without a word.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::{AsyncBufRead, AsyncBufReadExt, Stream, TryStreamExt, stream};
use http::header::{ACCEPT_ENCODING, HeaderValue};
use http::{Request, Response};
use http_body::Frame;
use http_body_util::StreamBody;
use kube::Client;
use kube::client::Body;
use tokio::time::{Instant, timeout_at};

use super::query::Query;
use crate::request::{ApiError, Failure, call};
use crate::sync::lock;

/// The server ends each watch after this long. That is the only sign of life on a quiet connection.
pub(super) const RENEW_SECONDS: u32 = 20;
/// A second less than the watcher's own idle timeout, so that this comes first.
const SILENT_AFTER: Duration = Duration::from_secs(RENEW_SECONDS as u64 + 4);
/// The watcher renews an ended watch with no pause, so one that ends sooner than this would be a hot loop.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);

/// All that the watcher learns of a failure. It takes some errors for a clean end, by their kind or their text.
#[derive(Debug, thiserror::Error)]
#[error("the request failed")]
struct RequestFailed;

pub(super) struct WatchLayer {
    inner: Client,
    query: Query,
    on_watch_accepted: Box<dyn Fn() + Send + Sync>,
    failure: Mutex<Option<ApiError>>,
}

impl WatchLayer {
    pub fn new(
        inner: Client,
        query: Query,
        on_watch_accepted: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            inner,
            query,
            on_watch_accepted: Box::new(on_watch_accepted),
            failure: Mutex::new(None),
        })
    }

    /// The client to give to the watcher.
    pub fn client(self: &Arc<Self>) -> Client {
        let layer = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let layer = layer.clone();
            async move {
                let frames = layer.send(request).await?.map_ok(Frame::data);
                Ok::<_, RequestFailed>(Response::new(StreamBody::new(frames)))
            }
        });
        Client::new(service, self.inner.default_namespace())
    }

    /// The cause of the watcher's error, if a request failed.
    pub fn take_failure(&self) -> Option<ApiError> {
        lock(&self.failure).take()
    }

    /// Returns the body of a successful reply.
    async fn send(
        self: Arc<Self>,
        request: Request<Body>,
    ) -> Result<impl Stream<Item = Result<Bytes, RequestFailed>>, RequestFailed> {
        let is_watch = request.extensions().get::<&str>().is_some_and(|verb| verb.starts_with("watch"));
        let mut request = request.map(|_| Vec::new());
        // Inside a cluster, compressing costs both ends more time than it saves.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let (verb, sent_at) = (if is_watch { "watch" } else { "list" }, Instant::now());
        let reply = call(
            verb,
            &self.query.resource,
            self.query.namespace.as_deref(),
            self.inner.request_stream(request),
        );
        let body = Box::pin(reply.await.map_err(|error| self.fail(error))?);
        if is_watch {
            (self.on_watch_accepted)();
        }
        Ok(stream::try_unfold((self, body), move |(layer, mut body)| async move {
            let chunk = if is_watch {
                layer.read_watch(&mut body, sent_at).await
            } else {
                layer.read_list(&mut body).await
            };
            let chunk = chunk.map_err(|error| layer.fail(error))?;
            Ok((!chunk.is_empty()).then_some((chunk, (layer, body))))
        }))
    }

    /// Each chunk has a deadline of its own, so a large page on a slow link still arrives.
    async fn read_list(&self, body: &mut (impl AsyncBufRead + Unpin)) -> Result<Bytes, ApiError> {
        let read = async { read_chunk(body).await.map_err(kube::Error::ReadEvents) };
        call("list", &self.query.resource, self.query.namespace.as_deref(), read).await
    }

    async fn read_watch(
        &self,
        body: &mut (impl AsyncBufRead + Unpin),
        sent_at: Instant,
    ) -> Result<Bytes, ApiError> {
        let cause = match timeout_at(sent_at + SILENT_AFTER, read_chunk(body)).await {
            Ok(Ok(chunk)) if !chunk.is_empty() || sent_at.elapsed() >= SHORTEST_WATCH => return Ok(chunk),
            Ok(Ok(_)) => "the server ended the watch at once".to_owned(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the connection went silent".to_owned(),
        };
        Err(ApiError::new(
            Failure::Unreachable,
            "watch",
            &self.query.resource,
            self.query.namespace.as_deref(),
            &cause,
        ))
    }

    fn fail(&self, error: ApiError) -> RequestFailed {
        *lock(&self.failure) = Some(error);
        RequestFailed
    }
}

/// Empty at the end of the body.
async fn read_chunk(body: &mut (impl AsyncBufRead + Unpin)) -> std::io::Result<Bytes> {
    let chunk = Bytes::copy_from_slice(body.fill_buf().await?);
    body.consume_unpin(chunk.len());
    Ok(chunk)
}
