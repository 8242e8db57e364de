//! Events on an OperatorConfig.

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, wait_for};
use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use crate::support::TestEnv;

async fn events_with(env: &TestEnv, text: &str) -> Result<Vec<String>> {
    events_of(env, env.name, text).await
}

/// Waits for an Event of `config` whose line contains `text`, and returns all the lines, oldest first.
async fn events_of(env: &TestEnv, config: &str, text: &str) -> Result<Vec<String>> {
    let api = Api::<Event>::namespaced(env.cluster.client()?, "default");
    let ours = ListParams::default()
        .fields(&format!("involvedObject.kind=OperatorConfig,involvedObject.name={config}"));
    wait_for(text, PATIENCE, || async {
        let mut events = api.list(&ours).await?.items;
        events.sort_by_key(|event| event.resource_version().and_then(|version| version.parse::<u64>().ok()));
        let line = |event: Event| {
            [event.type_, event.reason, event.message].map(Option::unwrap_or_default).join(" ")
        };
        let lines: Vec<_> = events.into_iter().map(line).collect();
        ensure!(lines.iter().any(|line| line.contains(text)), "{lines:#?}");
        Ok(lines)
    })
    .await
}

#[tokio::test]
async fn events_mark_changes_of_status_version_and_config_and_nothing_else() -> Result<()> {
    let env = TestEnv::new("eventful").await?;
    let mut operator = env.operator().await?;
    let object =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NAME}, data: {a: '{{ version }}'}}";
    env.write("NAME/a.yaml.j2", object)?;
    env.network("10.128.0.0/14").await?;
    let spec =
        |version| format!("version: '{version}', clusterConfig: {{name: NAME}}, bundle: {{name: NAME}}");
    env.config(&spec(1)).await?;
    events_with(&env, "Normal VersionChanged Reached version 1").await?;
    env.config(&spec(2)).await?;
    events_with(&env, "Normal VersionChanged Reached version 2").await?;
    events_with(&env, "Normal ConfigApplied Changed spec.version; wrote ConfigMap eventful/a").await?;
    env.network("172.30.0.0/15").await?;
    let before =
        events_with(&env, "Warning ConditionChanged Degraded is True (InvalidClusterConfig)").await?;

    // A new message, a new reason, a restart and a repair cause no Event.
    env.network("172.28.0.0/14").await?;
    env.until("the new message", |status| status.message("Degraded").contains("172.28.0.0/14")).await?;
    env.kubectl("delete network NAME").await?;
    env.degraded("NoClusterConfig").await?;
    operator.restart().await?;
    env.kubectl("delete configmap a").await?;
    wait_for("the repair", PATIENCE, || env.kubectl("get configmap a")).await?;

    env.network("10.128.0.0/14").await?;
    let after = events_with(&env, "Normal ConditionChanged Degraded is False").await?;
    assert_eq!(after.len(), before.len() + 1, "{after:#?}");
    Ok(())
}

#[tokio::test]
async fn a_config_with_the_longest_name_gets_its_events() -> Result<()> {
    let env = TestEnv::new("long-events").await?;
    let _operator = env.operator().await?;
    // The name of its Events is cut right after the dash.
    let name = format!("{:a<235}-{}", env.name, "b".repeat(9));
    env.config_named(
        &name,
        "version: '1', workloads: [{kind: DaemonSet, namespace: NAME, name: a, critical: false}]",
    )
    .await?;
    events_of(&env, &name, "Normal").await.map(drop)
}
