//! The API server's only way out: an HTTP CONNECT proxy on a Unix socket.
//!
//! A Service's or a pod's address may be a stranger's on the machine's own network, and a webhook's URL may name any
//! host. So nothing is dialled here but 127.0.0.1, and no name is looked up.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{Rules, ServiceName, slices_of, stand_in};
use crate::identity::Authority;
use crate::process::Scratch;

/// In the cluster's folder, where the API server runs.
const SOCKET: &str = "egress.sock";

/// The proxy's socket, before anything answers on it.
pub(crate) struct Socket(std::os::unix::net::UnixListener);

impl Socket {
    /// Also writes the API server's `egress.json`.
    pub(crate) fn bind(scratch: &Scratch) -> Result<Self> {
        let connection = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": SOCKET}}});
        // Services, pods and nodes are `cluster`. A webhook's URL is `controlplane`.
        let selections =
            ["cluster", "controlplane"].map(|name| json!({"name": name, "connection": connection}));
        let config = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": selections,
        });
        scratch.write("egress.json", &config.to_string())?;
        let path = scratch.path.join(SOCKET);
        let listener = std::os::unix::net::UnixListener::bind(&path);
        listener.map(Self).with_context(|| format!("cannot listen on {}", path.display()))
    }

    pub(super) fn listen(self) -> Result<UnixListener> {
        self.0.set_nonblocking(true)?;
        Ok(UnixListener::from_std(self.0)?)
    }
}

enum Backend {
    StandIn(ServiceName),
    /// A server of the test's own, named by a webhook's URL.
    Loopback(TcpStream),
}

#[derive(Clone)]
pub(super) struct Router {
    pub(super) client: Client,
    pub(super) authority: Arc<Authority>,
    pub(super) rules: watch::Receiver<Rules>,
}

impl Router {
    pub(super) async fn run(self, listener: UnixListener) {
        let mut calls = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(calls.spawn(self.clone().answer(stream))),
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
            while calls.try_join_next().is_some() {}
        }
    }

    async fn answer(self, stream: UnixStream) -> Result<()> {
        let mut stream = BufReader::new(stream);
        let target = read_target(&mut stream).await?;
        let backend = self.backend(&target).await;
        // The API server quotes the status line in its error.
        let status = backend.as_ref().map_or_else(|why| format!("502 {why}"), |_| "200 OK".into());
        stream.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).await?;
        match backend? {
            Backend::StandIn(service) => stand_in::serve(stream, &service, &self.authority).await,
            Backend::Loopback(mut server) => {
                tokio::io::copy_bidirectional(&mut stream, &mut server).await?;
                Ok(())
            }
        }
    }

    async fn backend(&self, target: &str) -> Result<Backend> {
        let address: SocketAddr = target.parse().context("the local cluster looks up no names")?;
        if address.ip() == Ipv4Addr::LOCALHOST {
            return Ok(Backend::Loopback(TcpStream::connect(address).await.context("connection refused")?));
        }
        let at_address = ListParams::default().fields(&format!("spec.clusterIP={}", address.ip()));
        let services = Api::<Service>::all(self.client.clone()).list(&at_address).await;
        let service = services.context("cannot list Services")?.items.pop();
        let service = service.ok_or_else(|| anyhow!("no Service has this address"))?;
        let (namespace, name) = (service.namespace().unwrap_or_default(), service.name_any());
        let key = (namespace.clone(), name.clone());
        ensure!(self.rules.borrow().has_stand_in(&key), "the Service {namespace}/{name} has no stand-in");
        let slices = Api::<EndpointSlice>::namespaced(self.client.clone(), &namespace);
        let slices = slices.list(&slices_of(&name)).await.context("cannot list EndpointSlices")?;
        ensure!(
            slices.iter().any(has_ready_endpoint),
            "the Service {namespace}/{name} has no ready endpoint"
        );
        Ok(Backend::StandIn(key))
    }
}

fn has_ready_endpoint(slice: &EndpointSlice) -> bool {
    let mut endpoints = slice.endpoints.iter();
    endpoints.any(|endpoint| endpoint.conditions.as_ref().and_then(|it| it.ready) != Some(false))
}

/// Reads `CONNECT host:port HTTP/1.1` and its headers.
async fn read_target(stream: &mut BufReader<UnixStream>) -> Result<String> {
    let mut lines = stream.lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    Ok(request.split(' ').nth(1).context("no CONNECT request")?.to_owned())
}
