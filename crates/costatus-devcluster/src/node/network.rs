//! The sandbox's network: a bridge for the pods, no route out, and a relay to the API server.

use std::os::fd::AsFd;

use anyhow::{Context, Result, anyhow};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::sandbox::Sandbox;
use crate::Cluster;
use crate::identity::API_SERVER;

pub(super) const NODE: &str = "10.244.0.1";
pub(super) const PODS: &str = "10.244.0.0/24";
pub(super) const BRIDGE: &str = "cni0";

/// A bridge with no address of its own borrows one from a pod. When that changes, the other pods lose the API
/// server until their ARP entries expire.
const BRIDGE_MAC: &str = "02:00:00:00:00:01";

pub(super) fn create_bridge(sandbox: &Sandbox) -> Result<()> {
    sandbox.run(&["ip", "link", "set", "lo", "up"])?;
    sandbox.run(&["ip", "link", "add", BRIDGE, "type", "bridge"])?;
    sandbox.run(&["ip", "link", "set", BRIDGE, "address", BRIDGE_MAC])?;
    sandbox.run(&["ip", "address", "add", &format!("{NODE}/24"), "dev", BRIDGE])?;
    sandbox.run(&["ip", "address", "add", &format!("{API_SERVER}/32"), "dev", BRIDGE])?;
    sandbox.run(&["ip", "link", "set", BRIDGE, "up"])
}

/// Passes each connection to [`API_SERVER`] in the sandbox on to the cluster's, until dropped.
pub(super) fn relay(sandbox: &Sandbox, cluster: &Cluster) -> Result<AbortOnDropHandle<()>> {
    let listener = listen_inside(sandbox)?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _runtime = cluster.background.handle.enter();
        TcpListener::from_std(listener)?
    };
    let upstream = cluster.url().trim_start_matches("https://").to_owned();
    Ok(cluster.background.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((inside, _)) = listener.accept().await {
            connections.spawn(pass_on(inside, upstream.clone()));
            while connections.try_join_next().is_some() {}
        }
    }))
}

/// A socket stays in the namespace where it was made, so one short-lived thread enters the sandbox's to make it.
fn listen_inside(sandbox: &Sandbox) -> Result<std::net::TcpListener> {
    let namespace = sandbox.network_namespace()?;
    let thread = std::thread::spawn(move || {
        move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
        std::net::TcpListener::bind((API_SERVER, 443))
    });
    thread.join().map_err(|_| anyhow!("the thread panicked"))?.context("cannot listen in the sandbox")
}

async fn pass_on(mut inside: TcpStream, upstream: String) -> std::io::Result<()> {
    let mut outside = TcpStream::connect(upstream).await?;
    inside.set_nodelay(true)?;
    outside.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut inside, &mut outside).await.map(drop)
}
