//! What the proxy's handle and its connections share.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use kube::Client;
use tokio_util::sync::CancellationToken;

use super::ProxiedRequest;
use super::fault::Armed;
use super::watches::OpenWatch;

const REQUESTS_KEPT: usize = 50_000;

#[derive(Clone)]
pub(super) struct User {
    pub(super) name: String,
    pub(super) client: Client,
}

/// Any local user can reach the port, so a token must be a real secret.
pub(super) fn new_token() -> Result<String> {
    let mut secret = [0; 24];
    std::io::Read::read_exact(&mut std::fs::File::open("/dev/urandom")?, &mut secret)?;
    Ok(hex::encode(secret))
}

pub(super) struct State {
    pub(super) faults: Vec<Armed>,
    /// A certificate cannot pass through, so its user gets a token that stands for a client with it.
    pub(super) users: HashMap<String, User>,
    /// For all other requests, whose own `Authorization` header passes through.
    pub(super) anonymous: Client,
    /// Each request holds a clone until the API server has answered it, unless it is silenced.
    pub(super) under_way: Arc<()>,
    /// Each of these is shared by the connections accepted since it last fired.
    pub(super) cut: CancellationToken,
    pub(super) mute: CancellationToken,
    pub(super) requests: VecDeque<ProxiedRequest>,
    pub(super) watches: Vec<OpenWatch>,
}

impl State {
    pub(super) fn record(&mut self, request: ProxiedRequest) {
        if self.requests.len() == REQUESTS_KEPT {
            self.requests.pop_front();
        }
        self.requests.push_back(request);
    }

    /// Returns what ends the watch.
    pub(super) fn admit_watch(&mut self, request: ProxiedRequest) -> CancellationToken {
        let end = CancellationToken::new();
        self.watches.retain(|watch| !watch.end.is_cancelled());
        self.watches.push(OpenWatch { request, admitted: std::time::Instant::now(), end: end.clone() });
        end
    }
}
