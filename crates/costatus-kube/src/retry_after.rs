//! Honours `Retry-After`, for every caller at once.
//!
//! Until the time that the API server has named, the same request is not sent again. It gets the same answer, at once.
//! So no caller waits inside a deadline or on a slot, and no write goes stale in here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Method, Request, Response, StatusCode};
use kube::Client;
use kube::client::Body;
use tokio::time::Instant;

use crate::budget::{Budget, Shortage};
use crate::request::{Failure, classify_error};
use crate::sync::lock;

/// The API server asks for 32 s at most. A proxy that asks for a day must not blind us for that long.
const LONGEST: Duration = Duration::from_mins(5);

/// What makes two requests the same. A webhook may refuse one object with 429, and that must hold up no other.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    method: Method,
    path: String,
    is_watch: bool,
}

#[derive(Clone)]
struct Refusal {
    until: Instant,
    code: StatusCode,
    body: Bytes,
}

struct Layer {
    inner: Client,
    budget: Budget,
    refusals: Mutex<HashMap<Key, Refusal>>,
}

/// A client that honours `Retry-After`. It tells `budget` of each 429, and of each socket that the kernel refuses.
pub fn honouring_retry_after(inner: Client, budget: Budget) -> Client {
    let namespace = inner.default_namespace().to_owned();
    let layer = Arc::new(Layer { inner, budget, refusals: Mutex::default() });
    Client::new(tower::service_fn(move |request| layer.clone().send(request)), namespace)
}

impl Layer {
    async fn send(self: Arc<Self>, request: Request<Body>) -> kube::Result<Response<Body>> {
        let key = Key::of(&request);
        if let Some(refusal) = lock(&self.refusals).get(&key).filter(|it| Instant::now() < it.until) {
            return Ok(refusal.answer());
        }
        let reply = self.inner.send(request).await.inspect_err(|error| {
            let error = classify_error(error);
            if error.failure == Failure::Shortage {
                self.budget.note_shortage(Shortage::Files, format_args!("can't connect: {error}"));
            }
        })?;
        if reply.status() == StatusCode::TOO_MANY_REQUESTS {
            self.budget.note_throttled();
        }
        let Some(wait) = wait_asked_by(&reply) else { return Ok(reply) };
        let (code, until) = (reply.status(), Instant::now() + wait);
        let refusal = Refusal { until, code, body: reply.into_body().collect_bytes().await? };
        let (answer, mut refusals) = (refusal.answer(), lock(&self.refusals));
        refusals.retain(|_, refusal| Instant::now() < refusal.until);
        // A watch that gets a 5xx starts over with a list, which has to wait too.
        if code.is_server_error() {
            refusals.insert(Key { is_watch: false, ..key.clone() }, refusal.clone());
        }
        refusals.insert(key, refusal);
        Ok(answer)
    }
}

impl Key {
    fn of(request: &Request<Body>) -> Self {
        let is_watch = request.uri().query().unwrap_or_default().split('&').any(|pair| pair == "watch=true");
        Self { method: request.method().clone(), path: request.uri().path().to_owned(), is_watch }
    }
}

impl Refusal {
    fn answer(&self) -> Response<Body> {
        let mut answer = Response::new(self.body.clone().into());
        *answer.status_mut() = self.code;
        answer
    }
}

/// As in client-go, the header counts on a 429 or a 5xx, and only as a number of seconds.
fn wait_asked_by(reply: &Response<Body>) -> Option<Duration> {
    let is_refusal = reply.status() == StatusCode::TOO_MANY_REQUESTS || reply.status().is_server_error();
    let seconds =
        reply.headers().get(RETRY_AFTER).filter(|_| is_refusal)?.to_str().ok()?.trim().parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_counts_on_a_refusal_and_up_to_a_limit() {
        for (code, header, seconds) in [
            (429, "30", Some(30)),
            (503, "1", Some(1)),
            (429, "86400", Some(300)),
            (429, "soon", None),
            (429, "-1", None),
            (200, "30", None),
        ] {
            let reply =
                Response::builder().status(code).header(RETRY_AFTER, header).body(Body::empty()).unwrap();
            assert_eq!(wait_asked_by(&reply), seconds.map(Duration::from_secs), "{code} {header}");
        }
    }
}
