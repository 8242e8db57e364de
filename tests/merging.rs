//! Separate sources, one status.

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, Status, wait_for};
use serde_json::json;

use crate::support::{AGENT, OVERLAPPING, Scene, VALID};

#[tokio::test]
async fn a_failure_outlives_other_sources_reports_and_restarts() -> Result<()> {
    let scene = Scene::new("outlives").await?;
    let mut operator = scene.operator().await?;
    let config = format!("version: '1', clusterConfig: {{name: NAME}}, {AGENT}");
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(&config).await?;
    let unaccepted = scene.degraded("NoClusterConfig").await?;
    assert!(
        unaccepted.reason("Available") == "Startup"
            && unaccepted.is_not("Progressing")
            && unaccepted.version().is_none()
    );
    scene.network(VALID).await?;
    let healthy = scene.healthy().await?;
    let related: Vec<_> = healthy.related_objects.iter().map(|object| object["resource"].clone()).collect();
    assert_eq!(
        (healthy.version(), json!(related)),
        (Some("1"), json!(["operatorconfigs", "networks", "namespaces"]))
    );

    scene.network(OVERLAPPING).await?;
    let broken = scene.degraded("InvalidClusterConfig").await?;
    assert!(
        broken.message("Failing").starts_with("ClusterConfig: Network outlives: spec.serviceNetwork[0]: "),
        "{broken}"
    );
    let mark = scene.history.mark();
    scene.cluster.kubelet().hold(&scene.image("2"));
    scene.workload("DaemonSet", "agent", "2", "").await?;
    scene.until("the rollout", |status| status.is("Progressing")).await?;
    operator.restart().await?;
    scene.cluster.kubelet().heal(&scene.image("2"));
    scene.until("the rollout's end", |status| status.is_not("Progressing")).await?;
    scene
        .always(mark, "Degraded as at first", |status| {
            status.condition("Degraded") == broken.condition("Degraded")
        })
        .await?;

    // The invalid config names no workload that exists, and the accepted one goes on being reported.
    scene.config("version: '2', workloads: [{kind: Deployment, namespace: NAME, name: a..b}]").await?;
    let both = scene
        .until("both failures", |status| status.blames("OperatorConfig") && status.blames("ClusterConfig"))
        .await?;
    assert!(both.message("Degraded").contains("OperatorConfig: spec.workloads[0].name: "), "{both}");
    operator.restart().await?;
    scene.network(VALID).await?;
    let one = scene.degraded("InvalidOperatorConfig").await?;
    assert!(
        !one.blames("ClusterConfig") && one.reason("Progressing") == "Held" && one.version() == Some("1"),
        "{one}"
    );
    let status = scene
        .config_status("NAME", |status| status.conditions.iter().any(|c| c.reason == "InvalidOperatorConfig"))
        .await?;
    assert_eq!((status.ready_workloads, status.desired_workloads), (Some(1), Some(1)));
    assert_eq!(
        status.cluster_config.map(|network| network.cluster_network[0].cidr.clone()).as_deref(),
        Some(VALID)
    );
    let since = |status: &Status| status.condition("Degraded").map(|degraded| degraded.last_transition_time);
    scene
        .always(mark, "Degraded and Available", |status| {
            since(status) == since(&broken) && status.is("Available")
        })
        .await?;

    scene.config(&config).await?;
    scene.healthy().await?;
    scene.kubectl("wait --for=condition=Ready opc/NAME --timeout=2m").await?;
    assert!(operator.terminate().await?.success());
    Ok(())
}

#[tokio::test]
async fn other_programs_are_sources_until_they_withdraw() -> Result<()> {
    let scene = Scene::new("guests").await?;
    let mut operator = scene.operator().await?;
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(AGENT).await?;
    scene.healthy().await?;

    scene
        .costatus("condition set opc/NAME BackupDegraded=True --reason NoBucket --message gone")
        .await?
        .ok()?;
    scene.costatus("condition set opc/NAME SchemaUpgradeable=Unknown --reason odd_reason").await?.ok()?;
    let told = scene.until("both", |status| status.is("Degraded") && status.is_not("Upgradeable")).await?;
    assert_eq!(
        [told.reason("Degraded"), told.message("Degraded"), told.reason("Upgradeable")],
        ["NoBucket", "Backup: gone", "External"]
    );
    wait_for("the source's series", PATIENCE, || async {
        let metrics = operator.metrics().await?;
        ensure!(
            metrics.contains("costatus_source_degraded{name=\"guests\",source=\"Backup\"} 1"),
            "{metrics}"
        );
        Ok(())
    })
    .await?;

    let mark = scene.history.mark();
    operator.restart().await?;
    scene.costatus("condition remove opc/NAME SchemaUpgradeable").await?.ok()?;
    scene.until("Upgradeable", |status| status.is("Upgradeable")).await?;
    scene
        .always(mark, "Degraded", |status| status.condition("Degraded") == told.condition("Degraded"))
        .await?;
    scene.costatus("condition set opc/NAME BackupDegraded=False").await?.ok()?;
    scene.healthy().await?;
    Ok(())
}
