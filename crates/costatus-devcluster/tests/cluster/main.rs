//! The cluster itself, on the real programs.
#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod api;
mod kubelet;
mod leaks;
mod proxy;

use costatus_devcluster::{Cluster, Options};
use tokio::sync::OnceCell;

/// One cluster for every test that does not disturb others. Each of them has its own runtime.
async fn shared() -> &'static Cluster {
    static CLUSTER: OnceCell<Cluster> = OnceCell::const_new();
    CLUSTER.get_or_init(|| async { Cluster::start(Options::default()).await.unwrap() }).await
}
