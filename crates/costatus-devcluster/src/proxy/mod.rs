//! A loopback proxy in front of the API server that injects faults.

mod fault;
mod serve;
mod state;

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use kube::Client;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use self::fault::{Effect, Fault, Injected};
use self::state::State;
use crate::identity::Authority;
use crate::process::Scratch;
use crate::sync::lock;
use crate::{Cluster, Identity, PATIENCE, wait_for};

/// Forwards plain HTTP to the API server as the caller's own user, until dropped.
///
/// It is for kube-rs clients: kubectl sends no credentials without TLS.
pub struct Proxy {
    url: String,
    state: Arc<Mutex<State>>,
    upstream: String,
    authority: Arc<Authority>,
    scratch: Arc<Scratch>,
    runtime: tokio::runtime::Handle,
    _task: AbortOnDropHandle<()>,
}

impl Cluster {
    /// Starts a proxy of its own for the caller.
    pub fn proxy(&self) -> Result<Proxy> {
        let _runtime = self.background.handle.enter();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let state = Arc::new(Mutex::new(State {
            faults: Vec::new(),
            users: HashMap::new(),
            anonymous: self.authority.client(&self.url(), None)?,
            under_way: Arc::default(),
            cut: CancellationToken::new(),
            mute: CancellationToken::new(),
        }));
        Ok(Proxy {
            url: format!("http://{}", listener.local_addr()?),
            _task: self.background.spawn(serve::accept(listener.try_into()?, state.clone())),
            state,
            upstream: self.url(),
            authority: self.authority.clone(),
            scratch: self.scratch.clone(),
            runtime: self.background.handle.clone(),
        })
    }
}

impl Proxy {
    /// A kubeconfig that goes through the proxy, for an administrator of this name.
    pub fn kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        self.kubeconfig_as(&Identity::admin(user))
    }

    /// A kubeconfig that goes through the proxy, for any user.
    pub fn kubeconfig_as(&self, identity: &Identity) -> Result<PathBuf> {
        self.authority.kubeconfig(&self.scratch, &self.url, &self.token(identity)?)
    }

    /// A client that goes through the proxy, on the calling runtime.
    pub fn client_as(&self, identity: &Identity) -> Result<Client> {
        self.authority.client(&self.url, Some(&self.token(identity)?))
    }

    fn token(&self, identity: &Identity) -> Result<Identity> {
        if matches!(identity, Identity::Token(_)) {
            return Ok(identity.clone());
        }
        let _runtime = self.runtime.enter();
        // Any local user can reach the port, so the token must be a real secret.
        let mut secret = [0; 24];
        std::io::Read::read_exact(&mut std::fs::File::open("/dev/urandom")?, &mut secret)?;
        let (token, client) = (hex::encode(secret), self.authority.client(&self.upstream, Some(identity))?);
        lock(&self.state).users.insert(format!("Bearer {token}"), client);
        Ok(Identity::Token(token))
    }

    /// Applies a fault to later requests. Of several that match, the oldest wins. Open watches go on: end
    /// them with [`Proxy::drop_connections`].
    pub fn inject(&self, fault: Fault) -> Injected {
        let (armed, injected) = fault.arm();
        lock(&self.state).faults.push(armed);
        injected
    }

    /// Removes every fault. What is silent stays so until [`Proxy::drop_connections`].
    pub fn heal(&self) {
        lock(&self.state).faults.clear();
    }

    /// Silences all later requests, and waits until the API server has answered the earlier ones. A client that is
    /// killed then has no request that could still land.
    pub async fn drain(&self) -> Result<()> {
        self.inject(Fault::new(Effect::Silence));
        wait_for("the API server's answers", PATIENCE, || async {
            let under_way = Arc::strong_count(&lock(&self.state).under_way) - 1;
            ensure!(under_way == 0, "{under_way} requests are under way");
            Ok(())
        })
        .await
    }

    /// Closes every open connection.
    pub fn drop_connections(&self) {
        std::mem::take(&mut lock(&self.state).cut).cancel();
    }

    /// Makes every open connection go silent without closing. New ones work.
    pub fn silence_connections(&self) {
        std::mem::take(&mut lock(&self.state).mute).cancel();
    }
}
