//! What the proxy's handle and its connections share.

use std::collections::HashMap;
use std::sync::Arc;

use kube::Client;
use tokio_util::sync::CancellationToken;

use super::fault::Armed;

pub(super) struct State {
    pub(super) faults: Vec<Armed>,
    /// A certificate cannot pass through, so its user gets a token that stands for a client with it.
    pub(super) users: HashMap<String, Client>,
    /// For all other requests, whose own `Authorization` header passes through.
    pub(super) anonymous: Client,
    /// Each request holds a clone until the API server has answered it, unless it is silenced.
    pub(super) under_way: Arc<()>,
    /// Each of these is shared by the connections accepted since it last fired.
    pub(super) cut: CancellationToken,
    pub(super) mute: CancellationToken,
}
