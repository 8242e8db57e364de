//! What the end-to-end tests share.

use costatus_devcluster::{Cluster, Options};
use tokio::sync::OnceCell;

/// The cluster of this test run. Each test keeps to names and namespaces of its own.
#[expect(clippy::expect_used, reason = "no test can run without it")]
pub async fn cluster() -> &'static Cluster {
    static CLUSTER: OnceCell<Cluster> = OnceCell::const_new();
    CLUSTER
        .get_or_init(|| async { Cluster::start(Options::default()).await.expect("the cluster starts") })
        .await
}
