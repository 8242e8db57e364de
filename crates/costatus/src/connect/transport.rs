//! Opens connections to one server: TCP, then any proxy, then TLS.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::PROXY_AUTHORIZATION;
use http::{HeaderValue, Request, Response, Uri};
use hyper::body::Incoming;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::legacy::{self, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt, service_fn};

use super::proxy::{Protocol, Proxy};
use super::root_cause;

/// For all three steps.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Enough for the operator's usual requests. The connections of a burst are closed after it.
const MOST_IDLE: usize = 40;

/// A connection keeps the largest buffer that it has needed, and by default a list makes that 400 KiB.
const READ_BUFFER: usize = 32 * 1024;

type Connector = BoxCloneSyncService<Uri, Stream, BoxError>;

/// How to reach a server and check it.
pub struct Transport {
    tls: ClientConfig,
    server_name: Option<ServerName<'static>>,
    route: Route,
}

#[derive(Clone)]
enum Route {
    Direct,
    /// The proxy passes bytes on.
    Tunnel(Proxy),
    /// The proxy is sent whole requests, as an HTTP proxy expects for a server with no TLS.
    Forward(Proxy),
}

/// Open connections, which all show the same client certificate or none.
#[derive(Clone)]
pub struct Pool {
    client: Client<Connector, Body>,
    proxy_authorization: Option<HeaderValue>,
}

impl Transport {
    pub fn new(settings: &kube::Config, proxy: Option<Proxy>) -> Result<Self> {
        let is_plain = settings.cluster_url.scheme_str() == Some("http");
        let server_name = settings.tls_server_name.clone().map(ServerName::try_from).transpose();
        Ok(Self {
            tls: settings.rustls_client_config().map_err(|error| anyhow!(root_cause(&error)))?,
            server_name: server_name.context("tls-server-name")?,
            route: match proxy {
                None => Route::Direct,
                Some(proxy) if is_plain && proxy.protocol == Protocol::Http => Route::Forward(proxy),
                Some(proxy) => Route::Tunnel(proxy),
            },
        })
    }

    pub fn pool(&self, certificate: Option<Arc<CertifiedKey>>) -> Result<Pool> {
        let mut tls = self.tls.clone();
        // A resumed TLS session would go on under the certificate of an earlier pool.
        tls.resumption = rustls::client::Resumption::default();
        if let Some(certificate) = certificate {
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certificate));
        }
        // As in kubectl, an https:// proxy is checked like the server.
        let (route, first_hop) = (self.route.clone(), self.with_tls(tls.clone(), connector(tcp)));
        let to_server = connector(move |server| route.clone().open(first_hop.clone(), server));
        let secured = self.with_tls(tls, to_server);
        let in_time = connector(move |server| {
            let opened = tokio::time::timeout(CONNECT_TIMEOUT, secured.clone().oneshot(server));
            async { opened.await.map_err(|_| format!("no connection in {} s", CONNECT_TIMEOUT.as_secs()))? }
        });
        Ok(Pool {
            client: Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_max_idle_per_host(MOST_IDLE)
                .http1_max_buf_size(READ_BUFFER)
                .build(in_time),
            proxy_authorization: match &self.route {
                Route::Forward(proxy) => proxy.authorization()?,
                Route::Direct | Route::Tunnel(_) => None,
            },
        })
    }

    /// Adds TLS to the connections to an https:// address.
    fn with_tls(&self, tls: ClientConfig, inner: Connector) -> Connector {
        let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = self.server_name.clone() {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let secured: HttpsConnector<Connector> = builder.enable_http1().wrap_connector(inner);
        Connector::new(secured.map_response(|stream| Stream {
            forwards: stream.connected().is_proxied(),
            io: Box::new(stream),
        }))
    }
}

impl Pool {
    pub async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, legacy::Error> {
        if let Some(value) = &self.proxy_authorization {
            request.headers_mut().insert(PROXY_AUTHORIZATION, value.clone());
        }
        self.client.request(request).await
    }
}

fn connector<F>(open: impl Fn(Uri) -> F + Clone + Send + Sync + 'static) -> Connector
where
    F: Future<Output = Result<Stream, BoxError>> + Send + 'static,
{
    Connector::new(service_fn(open))
}

async fn tcp(address: Uri) -> Result<Stream, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    // Shared among a name's addresses, so that a dead one leaves time for the next.
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    // Nagle's algorithm often delays a new connection's first request by 40 ms. Each watch takes a connection, so
    // the next request tends to be such a one.
    tcp.set_nodelay(true);
    Ok(Stream { io: Box::new(tcp.oneshot(address).await?), forwards: false })
}

impl Route {
    async fn open(self, first_hop: Connector, server: Uri) -> Result<Stream, BoxError> {
        let (proxy, opened) = match &self {
            Self::Direct => return tcp(server).await,
            Self::Tunnel(proxy) => (proxy, proxy.tunnel(first_hop, server).await),
            Self::Forward(proxy) => {
                let stream = first_hop.oneshot(proxy.address.clone()).await;
                (proxy, stream.map(|stream| Stream { forwards: true, ..stream }))
            }
        };
        opened.map_err(|error| {
            let address = proxy.address.to_string();
            let (address, cause) = (address.trim_end_matches('/'), root_cause(&*error));
            format!("the proxy {address} of {} failed: {cause}", proxy.origin).into()
        })
    }
}

impl Proxy {
    async fn tunnel(&self, first_hop: Connector, server: Uri) -> Result<Stream, BoxError> {
        // Connected here, as the SOCKS client's errors drop their cause.
        let mut stream = Some(match self.protocol {
            Protocol::Http => first_hop.oneshot(self.address.clone()).await?,
            Protocol::Socks5 => tcp(self.address.clone()).await?,
        });
        let once = service_fn(move |_: Uri| {
            std::future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
        });
        if self.protocol == Protocol::Socks5 {
            let mut socks = SocksV5::new(self.address.clone(), once);
            if let Some((user, password)) = self.login.clone() {
                socks = socks.with_auth(user, password);
            }
            return Ok(socks.oneshot(server).await?);
        }
        let mut tunnel = Tunnel::new(self.address.clone(), once);
        if let Some(value) = self.authorization()? {
            tunnel = tunnel.with_auth(value);
        }
        Ok(tunnel.oneshot(server).await?)
    }

    fn authorization(&self) -> Result<Option<HeaderValue>> {
        self.login.as_ref().map(|(user, password)| basic(user, password)).transpose()
    }
}

/// The value of an `Authorization` header.
pub fn authorization(scheme: &str, secret: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme} {secret}"))
        .map_err(|_| anyhow!("the token has a line break or another control character"))?;
    value.set_sensitive(true);
    Ok(value)
}

pub fn basic(user: &str, password: &str) -> Result<HeaderValue> {
    authorization("Basic", &BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// The certificates in the PEM of a field, in DER.
pub fn certificates(field: &str, pem: &[u8]) -> Result<Vec<Vec<u8>>> {
    let found: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(pem).map(|der| der.map(|der| der.to_vec())).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .with_context(|| format!("its {field} is not a PEM certificate"))
}

/// A client certificate with its key, both from PEM.
pub fn client_certificate(certificate: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>> {
    let chain = certificates("client certificate", certificate)?.into_iter().map(Into::into).collect();
    let key =
        PrivateKeyDer::from_pem_slice(key).ok().context("its client key is not an unencrypted PEM key")?;
    let key = rustls::crypto::ring::sign::any_supported_type(&key).context("cannot use its client key")?;
    let pair = CertifiedKey::new(chain, key);
    // Any other error is that rustls can't parse the certificate, such as one of X.509 version 1. The server can.
    if let Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) = pair.keys_match() {
        bail!("its client key does not belong to its client certificate");
    }
    Ok(Arc::new(pair))
}

trait Io: Read + Write + Send + Unpin {}
impl<T: Read + Write + Send + Unpin> Io for T {}

/// A connection by any route. One type for all keeps one copy of the HTTP client in the binary.
struct Stream {
    io: Box<dyn Io>,
    /// See [`Route::Forward`].
    forwards: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.forwards)
    }
}

impl Read for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(cx, buf)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
