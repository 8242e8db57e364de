//! Reading what a running StatusManager has published.

use std::fmt;
use std::sync::Arc;

use costatus_api::OperatorCondition;
use futures::{Stream, stream};
use tokio::sync::watch;

use crate::published::Published;
use crate::shared::Shared;

/// Reads what a [`StatusManager`](crate::StatusManager) has published, for probes and metrics.
#[derive(Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

impl Handle {
    /// The conditions that are stored in the cluster. Empty until they have been read or written.
    pub fn conditions(&self) -> Vec<OperatorCondition> {
        self.published().conditions().to_vec()
    }

    /// The version that is stored in the cluster.
    pub fn version(&self) -> Option<String> {
        self.published().version().map(str::to_owned)
    }

    /// All that is stored in the cluster now.
    pub fn published(&self) -> Published {
        self.0.snapshot()
    }

    /// Follows what is stored in the cluster. A slow reader sees only the latest.
    pub fn subscribe(&self) -> watch::Receiver<Published> {
        self.0.published.subscribe()
    }

    /// What is stored in the cluster, as soon as that is known and after each change. A slow reader sees only the
    /// latest.
    pub fn stream(&self) -> impl Stream<Item = Published> + Send + Unpin + use<> {
        let mut receiver = self.subscribe();
        receiver.mark_changed();
        Box::pin(stream::unfold(receiver, |mut receiver| async {
            receiver.changed().await.ok()?;
            let published = receiver.wait_for(Published::is_known).await.ok()?.clone();
            Some((published, receiver))
        }))
    }

    /// False if the manager is stuck or has stopped. It stays true while the API server is down, so it suits
    /// a liveness probe. With an [`Election`](crate::Election), a manager stops with its term: ask a
    /// [`Monitor`](crate::Monitor) instead.
    pub fn is_responsive(&self) -> bool {
        self.0.is_responsive()
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.0.name).finish()
    }
}
