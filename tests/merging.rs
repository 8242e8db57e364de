//! Separate sources, one status.

use anyhow::Result;

use crate::support::Scene;

const AGENT: &str = "workloads: [{kind: DaemonSet, namespace: NAME, name: agent}]";
const VALID: &str = "10.128.0.0/14";
const OVERLAPPING: &str = "172.30.0.0/15";

#[tokio::test]
async fn a_failure_outlives_healthy_reports_and_a_restart() -> Result<()> {
    let scene = Scene::new("outlives").await?;
    let mut operator = scene.operator().await?;
    scene.network(VALID).await?;
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(&format!("version: '1', clusterConfig: {{name: NAME}}, {AGENT}")).await?;
    assert_eq!(scene.healthy().await?.version(), Some("1"));

    scene.network(OVERLAPPING).await?;
    let broken = scene.degraded("InvalidClusterConfig").await?;
    let mark = scene.history.mark();
    scene.cluster.kubelet().hold(&scene.image("2"));
    scene.workload("DaemonSet", "agent", "2", "").await?;
    scene.until("the rollout", |status| status.is("Progressing")).await?;
    operator.restart().await?;
    scene.cluster.kubelet().heal(&scene.image("2"));
    scene.until("the rollout's end", |status| status.is_not("Progressing")).await?;

    let unmoved =
        |status: &costatus_devcluster::Status| status.condition("Degraded") == broken.condition("Degraded");
    scene
        .always(mark, "Degraded as at first, and Available", |status| {
            unmoved(status) && status.is("Available")
        })
        .await?;
    assert!(
        broken.message("Failing").starts_with("ClusterConfig: Network outlives: spec.serviceNetwork[0]: "),
        "{broken}"
    );
    assert!(operator.terminate().await?.success());
    Ok(())
}
