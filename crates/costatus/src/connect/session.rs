//! Gives each request the user's credential, and gets a new one when it has expired or the server refuses it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use jiff::Timestamp;
use kube::client::{Body, ConfigExt};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder};

use super::credentials::{Credential, Login};
use super::transport::{Pool, Transport};

/// Without this, a server that refuses every credential would have a plugin run for every request.
const KEEP_REFUSED_FOR: Duration = Duration::from_secs(1);
/// Long enough for a login in a browser. A plugin that hangs must not stop the operator for good.
const RENEW_WITHIN: Duration = Duration::from_mins(5);

/// Sends one request to the cluster.
pub type Service = BoxCloneSyncService<Request<Body>, Response<Incoming>, BoxError>;

/// A credential could not be renewed, so the request was not sent.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoginError(String);

/// One credential, and the connections that show its certificate.
struct Session {
    credential: Credential,
    pool: Pool,
    started: Instant,
    refused: AtomicBool,
}

struct Sessions {
    login: Login,
    transport: Transport,
    current: Arc<Session>,
}

/// Logs in.
pub async fn start(settings: &kube::Config, transport: Transport, mut login: Login) -> Result<Service> {
    let credential = login.credential().await?;
    let current = Session::new(transport.pool(credential.certificate.clone())?, credential);
    let sessions = Arc::new(Mutex::new(Sessions { login, transport, current }));
    let service = ServiceBuilder::new()
        .layer(settings.base_uri_layer())
        .layer(settings.extra_headers_layer().context("cannot act as the kubeconfig's `as` user")?)
        .service_fn(move |request| send(sessions.clone(), request));
    Ok(Service::new(service))
}

/// A token may be replaced before it expires. So a request that is refused with it is sent once more with the next.
async fn send(
    sessions: Arc<Mutex<Sessions>>,
    request: Request<Body>,
) -> Result<Response<Incoming>, BoxError> {
    let (head, body) = request.into_parts();
    let body = body.collect_bytes().await?;
    let request = || Request::from_parts(head.clone(), body.clone().into());
    let session = usable(sessions.clone()).await.map_err(|error| LoginError(format!("{error:#}")))?;
    let response = session.send(request()).await?;
    if response.status() == StatusCode::UNAUTHORIZED
        && let Ok(next) = usable(sessions).await
        && next.credential.authorization != session.credential.authorization
    {
        return next.send(request()).await;
    }
    Ok(response)
}

/// Requests wait for the lock, so that many of them share one renewal.
async fn usable(sessions: Arc<Mutex<Sessions>>) -> Result<Arc<Session>> {
    let mut sessions = sessions.lock_owned().await;
    if !sessions.current.is_over() {
        return Ok(sessions.current.clone());
    }
    // In a task, as a request that is given up must not stop a login half way, or lose a refresh token.
    let renewal = async move { tokio::time::timeout(RENEW_WITHIN, sessions.renew()).await };
    tokio::spawn(renewal).await?.ok().context("the login did not end in 5 minutes")?
}

impl Session {
    fn new(pool: Pool, credential: Credential) -> Arc<Self> {
        Arc::new(Self { credential, pool, started: Instant::now(), refused: AtomicBool::new(false) })
    }

    async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        if let Some(value) = &self.credential.authorization {
            request.headers_mut().insert(AUTHORIZATION, value.clone());
        }
        let response = self.pool.send(request).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.refused.store(true, Ordering::Relaxed);
        }
        Ok(response)
    }

    fn is_over(&self) -> bool {
        self.credential.expires.is_some_and(|expires| expires <= Timestamp::now())
            || (self.refused.load(Ordering::Relaxed) && self.started.elapsed() >= KEEP_REFUSED_FOR)
    }
}

impl Sessions {
    async fn renew(&mut self) -> Result<Arc<Session>> {
        let credential = self.login.credential().await?;
        let [old, new] = [&self.current.credential, &credential]
            .map(|one| one.certificate.as_ref().map(|pair| &pair.cert));
        let pool = if old == new {
            self.current.pool.clone()
        } else {
            self.transport.pool(credential.certificate.clone())?
        };
        self.current = Session::new(pool, credential);
        Ok(self.current.clone())
    }
}
