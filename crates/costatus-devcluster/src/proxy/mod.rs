//! A loopback proxy in front of the API server that injects faults.

mod fault;
mod log;
mod serve;
mod state;
mod token_file;
mod watches;

use std::collections::{HashMap, VecDeque};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kube::Client;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use self::fault::{Effect, Fault, Injected};
pub use self::log::ProxiedRequest;
use self::state::{State, User, new_token};
pub use self::token_file::TokenFile;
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
            requests: VecDeque::new(),
            watches: Vec::new(),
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
        let (token, user) = (new_token()?, self.user(identity)?);
        lock(&self.state).users.insert(token.clone(), user);
        Ok(Identity::Token(token))
    }

    fn user(&self, identity: &Identity) -> Result<User> {
        let _runtime = self.runtime.enter();
        let name = match identity {
            Identity::Admin(name) | Identity::User(name) => name.clone(),
            Identity::Token(_) => String::new(),
        };
        Ok(User { name, client: self.authority.client(&self.upstream, Some(identity))? })
    }

    /// The last 50,000 requests, oldest first.
    pub fn requests(&self) -> Vec<ProxiedRequest> {
        lock(&self.state).requests.iter().cloned().collect()
    }

    /// Those of [`Proxy::requests`] that arrived at or after an instant.
    pub fn requests_since(&self, since: Instant) -> Vec<ProxiedRequest> {
        let requests = &lock(&self.state).requests;
        requests.range(requests.partition_point(|request| request.at < since)..).cloned().collect()
    }

    /// The watches that have been open for so long.
    pub fn open_watches(&self, open_for: Duration) -> Vec<ProxiedRequest> {
        let state = lock(&self.state);
        let open =
            state.watches.iter().filter(|it| !it.end.is_cancelled() && it.admitted.elapsed() >= open_for);
        open.map(|watch| watch.request.clone()).collect()
    }

    /// Ends each watch that has been open for so long, as the API server would: normally, and between two
    /// events. Returns how many.
    pub fn end_watches(&self, open_for: Duration) -> usize {
        let watches = &mut lock(&self.state).watches;
        watches.retain(|watch| !watch.end.is_cancelled());
        let old: Vec<_> = watches.extract_if(.., |watch| watch.admitted.elapsed() >= open_for).collect();
        for watch in &old {
            watch.end.cancel();
        }
        old.len()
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
