//! Configs that depend on other ClusterOperators.

use anyhow::Result;
use costatus_devcluster::PATIENCE;

use super::{fails, mentions, reaches, was_never_degraded};
use crate::support::TestEnv;

fn judging(names: &[&str]) -> String {
    let entry = |name| format!("{{apiVersion: config.openshift.io/v1, kind: ClusterOperator, name: {name}}}");
    format!("resources: [{}]", names.iter().map(entry).collect::<Vec<_>>().join(", "))
}

#[tokio::test]
async fn a_roll_up_names_the_one_that_fails() -> Result<()> {
    let env = TestEnv::new("res-rollup").await?;
    let _operator = env.operator().await?;
    for name in ["a", "b", "c"] {
        env.workload("Deployment", name, "1", "").await?;
        let workloads = format!("workloads: [{{kind: Deployment, namespace: NAME, name: {name}}}]");
        env.config_named(&format!("NAME-{name}"), &format!("timeouts: {{error: 1s}}, {workloads}")).await?;
    }
    env.config(&format!(
        "version: '1', timeouts: {{error: 2s}}, {}",
        judging(&["NAME-a", "NAME-b", "NAME-c"])
    ))
    .await?;
    reaches(&env, "1").await?;
    env.kubectl("delete deployment b").await?;
    let status = fails(&env, "ResourceFailed", "ClusterOperator NAME-b has failed").await?;
    let message = status.message("Degraded");
    assert!(message.lines().count() == 1 && message.contains("WorkloadMissing"), "{status}");
    env.workload("Deployment", "b", "1", "").await?;
    env.healthy().await.map(drop)
}

#[tokio::test]
async fn two_configs_that_name_each_other_install_and_say_so() -> Result<()> {
    let env = TestEnv::new("res-circle").await?;
    let other = env.cluster.history(&env.fill("NAME-b")).await?;
    let _operator = env.operator().await?;
    env.config(&format!("version: '1', {}", judging(&["NAME", "NAME-b"]))).await?;
    assert!(mentions(&env, "ClusterOperator NAME is not judged").await?.is_not("Available"));
    env.config_named("NAME-b", &judging(&["NAME"])).await?;
    reaches(&env, "1").await?;
    mentions(&env, "ClusterOperator NAME-b is not judged: its config depends on this one").await?;
    let note = env.fill("ClusterOperator NAME is not judged: its config depends on this one");
    other
        .wait_until("the other", PATIENCE, |it| it.is_healthy() && it.message("Progressing").contains(&note))
        .await?;
    was_never_degraded(&env).await?;

    // Once the circle is open, the other is judged.
    let absent = "resources: [{apiVersion: v1, kind: Pod, namespace: NAME, name: absent}]";
    env.config(&format!("timeouts: {{error: 1s}}, {}", judging(&["NAME-b"]))).await?;
    env.config_named("NAME-b", &format!("timeouts: {{error: 1s}}, {absent}")).await?;
    fails(&env, "ResourceFailed", "ClusterOperator NAME-b has failed").await.map(drop)
}
