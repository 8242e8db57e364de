//! The server, and the limits that keep a client from holding on to time or memory.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use axum::middleware::{AddExtension, Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use axum_server::Server;
use axum_server::accept::Accept;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use costatus_kube::{RateLimiter, lock};
use futures::future::BoxFuture;
use http::StatusCode;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::either::Either;
use tower::Layer;

use super::connections::{ConnectionLimits, Permit};

/// For the TLS handshake, and again for the request.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection serves one request, so this also cuts off a client that does not read its answer.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 32 * 1024;
const MAX_CONNECTIONS: usize = 128;

/// `[::]` stands for every address, also on a kernel that has no IPv6.
pub(super) async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && error.kind() != ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await
        }
        bound => bound,
    }
}

/// Serves `routes` until the future is dropped.
pub(super) async fn run(listener: TcpListener, tls: Option<RustlsConfig>, routes: Router) {
    run_with(ConnectionLimits::new(MAX_CONNECTIONS, CONNECTION_LIFETIME), listener, tls, routes).await;
}

async fn run_with(
    limits: ConnectionLimits,
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    routes: Router,
) {
    let tls = tls.map(|config| RustlsAcceptor::new(config).handshake_timeout(READ_TIMEOUT));
    // A listener that is out of file descriptors fails many times a second.
    let warnings = Mutex::new(RateLimiter::new(1, Duration::from_secs(1)));
    let mut server = Server::<SocketAddr>::from_listener(listener)
        .acceptor(Acceptor { limits: Arc::new(limits), tls })
        .http1_only()
        .accept_error_handler(move |client, error| {
            let mut warnings = lock(&warnings);
            if client.is_some() || error.kind() == ErrorKind::ConnectionAborted {
                tracing::debug!(%error, "a connection failed");
            } else if warnings.wait().is_zero() {
                warnings.acquire();
                tracing::warn!(%error, "a connection can't be accepted");
            }
        });
    let mut http = server.http_builder().http1();
    http.header_read_timeout(READ_TIMEOUT).keep_alive(false).max_buf_size(MAX_HEADER_BYTES);
    if let Err(error) = server.serve(routes.layer(from_fn(refuse_body)).into_make_service()).await {
        tracing::error!(%error, "the HTTP server stopped");
    }
}

async fn refuse_body(request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        next.run(request).await
    } else {
        (StatusCode::PAYLOAD_TOO_LARGE, "no request here takes a body\n").into_response()
    }
}

/// Applies the limits, and then TLS if there is a certificate. With one acceptor for HTTP and HTTPS, the binary
/// holds one copy of the server.
#[derive(Clone)]
struct Acceptor {
    limits: Arc<ConnectionLimits>,
    tls: Option<RustlsAcceptor>,
}

impl Accept<TcpStream, Router> for Acceptor {
    type Stream = Either<<RustlsAcceptor as Accept<TcpStream, ()>>::Stream, TcpStream>;
    type Service = AddExtension<Router, Arc<Permit>>;
    type Future = BoxFuture<'static, io::Result<(Self::Stream, Self::Service)>>;

    fn accept(&self, stream: TcpStream, routes: Router) -> Self::Future {
        let Self { limits, tls } = self.clone();
        Box::pin(async move {
            let permit = limits.admit(&stream)?;
            let stream = match tls {
                Some(tls) => Either::Left(tls.accept(stream, ()).await?.0),
                None => Either::Right(stream),
            };
            // The service lives as long as the connection, so it holds the permit.
            Ok((stream, Extension(Arc::new(permit)).layer(routes)))
        })
    }
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::sync::mpsc;
    use tokio::time::{Instant, timeout};

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(20);
    const NEVER: Duration = Duration::from_hours(1);

    /// A server whose `/hang` never answers.
    struct TestServer {
        address: SocketAddr,
        hanging: mpsc::UnboundedReceiver<()>,
    }

    impl TestServer {
        async fn start(max_open: usize, lifetime: Duration) -> Self {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let (address, (started, hanging)) = (listener.local_addr().unwrap(), mpsc::unbounded_channel());
            let hang = async move || {
                started.send(()).unwrap();
                std::future::pending::<()>().await;
            };
            let routes = Router::new().route("/", get("ok")).route("/hang", get(hang));
            tokio::spawn(run_with(ConnectionLimits::new(max_open, lifetime), listener, None, routes));
            Self { address, hanging }
        }

        async fn request(&self, path: &str) -> TcpStream {
            let mut stream = TcpStream::connect(self.address).await.unwrap();
            stream.write_all(format!("GET {path} HTTP/1.1\r\n\r\n").as_bytes()).await.unwrap();
            stream
        }

        async fn hanging_request(&mut self) -> TcpStream {
            let stream = self.request("/hang").await;
            self.hanging.recv().await.unwrap();
            stream
        }
    }

    /// All that the server sends before it closes the connection. `None` if it is still open after `wait`.
    async fn answer(stream: &mut TcpStream, wait: Duration) -> Option<String> {
        let mut text = String::new();
        timeout(wait, stream.read_to_string(&mut text)).await.ok()?.unwrap();
        Some(text)
    }

    #[tokio::test]
    async fn a_connection_is_closed_at_the_end_of_its_lifetime() {
        let (lifetime, started) = (Duration::from_millis(300), Instant::now());
        let server = TestServer::start(9, lifetime).await;
        let mut stream = server.request("/hang").await;
        assert_eq!(answer(&mut stream, PATIENCE).await.as_deref(), Some(""));
        assert!(started.elapsed() >= lifetime);
    }

    #[tokio::test]
    async fn past_the_limit_only_the_oldest_connection_is_closed() {
        let mut server = TestServer::start(2, NEVER).await;
        let (mut oldest, mut second) = (server.hanging_request().await, server.hanging_request().await);
        assert!(answer(&mut server.request("/").await, PATIENCE).await.unwrap().ends_with("ok"));
        assert_eq!(answer(&mut oldest, PATIENCE).await.as_deref(), Some(""));
        assert_eq!(answer(&mut second, Duration::from_millis(100)).await, None);
    }

    #[tokio::test]
    async fn a_finished_connection_frees_its_place() {
        let mut server = TestServer::start(3, NEVER).await;
        let mut oldest = server.hanging_request().await;
        for _ in 0..10 {
            assert!(answer(&mut server.request("/").await, PATIENCE).await.unwrap().ends_with("ok"));
        }
        assert_eq!(answer(&mut oldest, Duration::from_millis(100)).await, None);
    }
}
