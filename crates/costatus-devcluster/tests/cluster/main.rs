//! The cluster itself, on the real programs.
#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod api;
mod jobs;
mod kubelet;
mod leaks;
mod proxy;
mod services;

use costatus_devcluster::{Cluster, Options, PATIENCE, wait_for};
use tokio::sync::OnceCell;

/// One cluster for every test that does not disturb others. Each of them has its own runtime.
async fn shared() -> &'static Cluster {
    static CLUSTER: OnceCell<Cluster> = OnceCell::const_new();
    CLUSTER.get_or_init(|| async { Cluster::start(Options::default()).await.unwrap() }).await
}

/// A JSONPath of what `kubectl get` finds. `what` is split at spaces.
async fn get(cluster: &Cluster, what: &str, path: &str) -> anyhow::Result<String> {
    let output = format!("--output=jsonpath={path}");
    let args: Vec<_> = ["get", &output].into_iter().chain(what.split(' ')).collect();
    cluster.kubectl(&args).await?.ok()
}

async fn expect(cluster: &Cluster, what: &str, path: &str, expected: &str) {
    let check = || async {
        let found = get(cluster, what, path).await?;
        anyhow::ensure!(found == expected, "{found:?}");
        Ok(())
    };
    wait_for(&format!("{path} of {what} to be {expected:?}"), PATIENCE, check).await.unwrap();
}
