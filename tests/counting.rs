//! Ordinary events that must not be counted or logged as failures.

use anyhow::{Result, ensure};
use costatus_devcluster::{Effect, Fault, Identity, PATIENCE, wait_for};
use costatus_manager::StatusManager;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{TestEnv, cluster_with_crds};

#[tokio::test]
async fn a_failed_read_is_no_failed_write() -> Result<()> {
    let proxy = cluster_with_crds().await?.proxy()?;
    let reads =
        proxy.inject(Fault::new(Effect::Status(500)).method("GET").path("clusteroperators/counted").times(3));
    let writes = proxy.inject(Fault::new(Effect::Status(500)).method("PUT").times(2));
    let manager = StatusManager::new(proxy.client_as(&Identity::admin("counted"))?, "counted", "1")?;
    let status = manager.handle();
    let _running = AbortOnDropHandle::new(tokio::spawn(manager.run()));
    let counts = wait_for("the first write", PATIENCE, || async {
        let counts = status.published().writes;
        ensure!(counts.ok > 0, "{counts:?}");
        Ok(counts)
    });
    assert_eq!((counts.await?.error, reads.hits(), writes.hits()), (2, 3, 2));
    assert_eq!(status.published().failed_reads, 3);
    Ok(())
}

#[tokio::test]
async fn losing_the_race_for_the_lease_is_no_warning() -> Result<()> {
    let env = TestEnv::new("lease-race").await?;
    let proxy = env.cluster.proxy()?;
    let lost = proxy.inject(Fault::new(Effect::Status(409)).writes().path("/leases").times(1));
    let launch = env.launch()?.args(["--leader-elect"]).kubeconfig(proxy.kubeconfig_for(env.name)?);
    let operator = launch.start(env.cluster).await?;
    env.write(
        "b/settings.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: NAME}}",
    )?;
    env.config("bundle: {name: b}").await?;
    env.healthy().await?;
    assert_eq!(lost.hits(), 1);
    let logs = operator.logs();
    assert!(logs.contains("leading") && !logs.contains("the election can't go on"), "{logs}");
    Ok(())
}
