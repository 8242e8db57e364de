//! The proxy's connections and requests.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, bail};
use http::{Request, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::state::State;
use super::watches::{Answer, endable};
use super::{Effect, ProxiedRequest};
use crate::sync::lock;

pub(super) async fn accept(listener: TcpListener, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (cut, mute) = {
            let state = lock(&state);
            (state.cut.clone(), state.mute.clone())
        };
        let state = state.clone();
        connections.spawn(async move {
            let service = service_fn(|request| answer(request, &state));
            let connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            tokio::select! {
                biased;
                () = cut.cancelled() => {}
                // The connection stays open, and is no longer driven.
                () = mute.cancelled() => cut.cancelled().await,
                _ = connection => {}
            }
        });
        while connections.try_join_next().is_some() {}
    }
}

/// An error closes the connection, which is also how the caller learns that the API server is down.
async fn answer(request: Request<Incoming>, state: &Mutex<State>) -> Result<Response<Answer>> {
    let (mut head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let target = head.uri.to_string();
    let (proxied, client, _under_way) = {
        let mut state = lock(state);
        let effect = state.faults.iter_mut().find_map(|fault| fault.hit(head.method.as_str(), &target));
        let token = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let (user, client) = match token.and_then(|token| state.users.get(token.strip_prefix("Bearer ")?)) {
            Some(user) => {
                head.headers.remove(header::AUTHORIZATION);
                (user.name.clone(), user.client.clone())
            }
            None => (String::new(), state.anonymous.clone()),
        };
        let request =
            ProxiedRequest { at: Instant::now(), user, method: head.method.to_string(), target, effect };
        state.record(request.clone());
        (request, client, (effect != Some(Effect::Silence)).then(|| state.under_way.clone()))
    };
    let (effect, watch) = (proxied.effect, proxied.is_watch());
    match effect {
        Some(Effect::Status(code)) => return refusal(code, watch, 1),
        Some(Effect::Throttle(wait)) => return refusal(429, watch, wait.as_secs()),
        Some(Effect::Echo) => return Ok(Response::new(Body::from(body).boxed_unsync())),
        Some(Effect::Drop) => bail!("dropped"),
        Some(Effect::Delay(delay)) => tokio::time::sleep(delay).await,
        Some(Effect::Silence) => std::future::pending().await,
        Some(Effect::LoseAnswer | Effect::LateError) | None => {}
    }
    for name in [header::HOST, header::ACCEPT_ENCODING, header::TRANSFER_ENCODING] {
        head.headers.remove(name);
    }
    let response = client.send(Request::from_parts(head, body.into())).await?;
    match effect {
        Some(Effect::LoseAnswer) => bail!("dropped"),
        Some(Effect::LateError) => refusal(500, false, 0),
        _ if watch && response.status().is_success() => {
            let end = lock(state).admit_watch(proxied);
            Ok(response.map(|body| endable(body, end)))
        }
        _ => Ok(response.map(BodyExt::boxed_unsync)),
    }
}

fn refusal(code: u16, watch: bool, retry_after: u64) -> Result<Response<Answer>> {
    let reason = match code {
        410 => "Expired".to_owned(),
        500 => "InternalError".to_owned(),
        _ => StatusCode::from_u16(code)?.canonical_reason().unwrap_or_default().replace(' ', ""),
    };
    let mut status = json!({
        "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": "injected by the proxy",
    });
    if code == 429 {
        status["details"] = json!({"retryAfterSeconds": retry_after});
    }
    let (code, body) =
        if watch && code == 410 { (200, json!({"type": "ERROR", "object": status})) } else { (code, status) };
    let mut response = Response::builder().status(code).header(header::CONTENT_TYPE, "application/json");
    if code == 429 {
        response = response.header(header::RETRY_AFTER, retry_after);
    }
    Ok(response.body(Body::from(format!("{body}\n").into_bytes()).boxed_unsync())?)
}
