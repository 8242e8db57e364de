//! Connections, and the limits that keep a client from holding on to time or memory.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use axum::Router;
use axum::response::IntoResponse;
use http::{Request, StatusCode};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

use super::tls::Certificate;

/// For the TLS handshake, and again for the request.
pub(super) const SEND_WITHIN: Duration = Duration::from_secs(10);
/// A connection serves one request, so this also cuts off a client that does not read its answer.
const LIFETIME: Duration = Duration::from_secs(30);
const MOST_HEADER_BYTES: usize = 32 * 1024;
const MOST_CONNECTIONS: usize = 128;

/// `[::]` stands for every address, also on a kernel that has no IPv6.
pub(super) async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && error.kind() != ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        bound => bound,
    }
}

pub(super) async fn run(listener: TcpListener, certificate: Option<Certificate>, routes: Router) {
    let mut open = VecDeque::<AbortOnDropHandle<_>>::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => continue,
            Err(error) => {
                tracing::warn!(%error, "a connection can't be accepted");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        open.retain(|connection| !connection.is_finished());
        // The oldest goes, not the newest: idle clients must not lock out the liveness probe.
        if open.len() >= MOST_CONNECTIONS {
            open.pop_front();
        }
        let (handshaker, routes) = (certificate.as_ref().map(Certificate::handshaker), routes.clone());
        let connection = async move {
            let outcome = match handshaker {
                Some(handshaker) => async { answer(handshaker.accept(stream).await?, routes).await }.await,
                None => answer(stream, routes).await,
            };
            if let Err(error) = outcome {
                tracing::debug!(%error, "a connection failed");
            }
        };
        open.push_back(AbortOnDropHandle::new(tokio::spawn(tokio::time::timeout(LIFETIME, connection))));
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router) -> io::Result<()> {
    let service = service_fn(move |request: Request<Incoming>| {
        let routes = routes.clone();
        async move {
            if request.body().is_end_stream() {
                routes.oneshot(request).await
            } else {
                Ok((StatusCode::PAYLOAD_TOO_LARGE, "no request here takes a body\n").into_response())
            }
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(SEND_WITHIN);
    http.keep_alive(false).max_buf_size(MOST_HEADER_BYTES);
    http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}
