//! What the end-to-end tests share.

mod ledger;
mod programs;
mod roles;
mod test_env;

use std::path::{Path, PathBuf};

use costatus_devcluster::{Cluster, Options};
pub use ledger::{Timer, timers};
pub use programs::{costatus, program};
pub use test_env::{TestEnv, workload};
use tokio::sync::OnceCell;

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The cluster of this test run. Each test keeps to names and namespaces of its own.
#[expect(clippy::expect_used, reason = "no test can run without it")]
pub async fn cluster() -> &'static Cluster {
    static CLUSTER: OnceCell<Cluster> = OnceCell::const_new();
    CLUSTER
        .get_or_init(|| async { Cluster::start(Options::default()).await.expect("the cluster starts") })
        .await
}

/// The same cluster, once it serves the CRDs.
pub async fn cluster_with_crds() -> anyhow::Result<&'static Cluster> {
    static CRDS: OnceCell<()> = OnceCell::const_new();
    let cluster = cluster().await;
    CRDS.get_or_try_init(|| cluster.install_crds(costatus())).await?;
    Ok(cluster)
}

/// A cluster that no other test uses, for one that stops its API server or changes its nodes or CRDs.
pub async fn private_cluster(options: Options) -> anyhow::Result<&'static Cluster> {
    Ok(Box::leak(Box::new(Cluster::start(options).await?)))
}

/// Part of a config: it watches the test's DaemonSet `agent`.
pub const AGENT: &str = "workloads: [{kind: DaemonSet, namespace: NAME, name: agent}]";
/// Pod ranges for [`TestEnv::network`].
pub const VALID: &str = "10.128.0.0/14";
pub const OVERLAPPING: &str = "172.30.0.0/15";
