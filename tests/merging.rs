//! Separate sources, one status.

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, Status, wait_for};
use serde_json::json;

use crate::support::{AGENT, OVERLAPPING, TestEnv, VALID};

#[tokio::test]
async fn a_failure_outlives_other_sources_reports_and_restarts() -> Result<()> {
    let env = TestEnv::new("outlives").await?;
    let mut operator = env.operator().await?;
    let config = format!("version: '1', clusterConfig: {{name: NAME}}, {AGENT}");
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(&config).await?;
    let unaccepted = env.degraded("NoClusterConfig").await?;
    assert!(
        unaccepted.reason("Available") == "Startup"
            && unaccepted.is_not("Progressing")
            && unaccepted.version().is_none()
    );
    env.network(VALID).await?;
    let healthy = env.healthy().await?;
    let related: Vec<_> = healthy.related_objects.iter().map(|object| object["resource"].clone()).collect();
    assert_eq!(
        (healthy.version(), json!(related)),
        (Some("1"), json!(["operatorconfigs", "networks", "namespaces"]))
    );

    env.network(OVERLAPPING).await?;
    let broken = env.degraded("InvalidClusterConfig").await?;
    assert!(
        broken.message("Failing").starts_with("ClusterConfig: Network outlives: spec.serviceNetwork[0]: "),
        "{broken}"
    );
    let mark = env.history.mark();
    env.cluster.kubelet().hold(&env.image("2"));
    env.workload("DaemonSet", "agent", "2", "").await?;
    env.until("the rollout", |status| status.is("Progressing")).await?;
    operator.restart().await?;
    env.cluster.kubelet().heal(&env.image("2"));
    env.until("the rollout's end", |status| status.is_not("Progressing")).await?;
    env.always(mark, "Degraded as at first", |status| {
        status.condition("Degraded") == broken.condition("Degraded")
    })
    .await?;

    // The invalid config names no workload that exists, and the accepted one goes on being reported.
    env.config("version: '2', workloads: [{kind: Deployment, namespace: NAME, name: a..b}]").await?;
    let both = env
        .until("both failures", |status| status.blames("OperatorConfig") && status.blames("ClusterConfig"))
        .await?;
    assert!(both.message("Degraded").contains("OperatorConfig: spec.workloads[0].name: "), "{both}");
    operator.restart().await?;
    env.network(VALID).await?;
    let one = env.degraded("InvalidOperatorConfig").await?;
    assert!(
        !one.blames("ClusterConfig") && one.reason("Progressing") == "Held" && one.version() == Some("1"),
        "{one}"
    );
    let status = env
        .config_status("NAME", |status| status.conditions.iter().any(|c| c.reason == "InvalidOperatorConfig"))
        .await?;
    assert_eq!((status.ready_workloads, status.desired_workloads), (Some(1), Some(1)));
    assert_eq!(
        status.cluster_config.map(|network| network.cluster_network[0].cidr.clone()).as_deref(),
        Some(VALID)
    );
    let since = |status: &Status| status.condition("Degraded").map(|degraded| degraded.last_transition_time);
    env.always(mark, "Degraded and Available", |status| {
        since(status) == since(&broken) && status.is("Available")
    })
    .await?;

    env.config(&config).await?;
    env.healthy().await?;
    env.kubectl("wait --for=condition=Ready opc/NAME --timeout=2m").await?;
    assert!(operator.terminate().await?.success());
    Ok(())
}

#[tokio::test]
async fn other_programs_are_sources_until_they_withdraw() -> Result<()> {
    let env = TestEnv::new("external").await?;
    let mut operator = env.operator().await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(AGENT).await?;
    env.healthy().await?;

    env.costatus("condition set opc/NAME BackupDegraded=True --reason NoBucket --message gone")
        .await?
        .ok()?;
    env.costatus("condition set opc/NAME SchemaUpgradeable=Unknown --reason odd_reason").await?.ok()?;
    let merged = env.until("both", |status| status.is("Degraded") && status.is_not("Upgradeable")).await?;
    assert_eq!(
        [merged.reason("Degraded"), merged.message("Degraded"), merged.reason("Upgradeable")],
        ["NoBucket", "Backup: gone", "External"]
    );
    wait_for("the source's series", PATIENCE, || async {
        let metrics = operator.metrics().await?;
        ensure!(
            metrics.contains("costatus_source_degraded{name=\"external\",source=\"Backup\"} 1"),
            "{metrics}"
        );
        Ok(())
    })
    .await?;

    let mark = env.history.mark();
    operator.restart().await?;
    env.costatus("condition remove opc/NAME SchemaUpgradeable").await?.ok()?;
    env.until("Upgradeable", |status| status.is("Upgradeable")).await?;
    env.always(mark, "Degraded", |status| status.condition("Degraded") == merged.condition("Degraded"))
        .await?;
    env.costatus("condition set opc/NAME BackupDegraded=False").await?.ok()?;
    env.healthy().await?;
    Ok(())
}
