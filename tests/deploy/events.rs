//! Events on an OperatorConfig.

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, wait_for};
use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use crate::support::Scene;

/// Waits for an Event whose line contains `text`, and returns all the lines, oldest first.
async fn events_with(scene: &Scene, text: &str) -> Result<Vec<String>> {
    let api = Api::<Event>::namespaced(scene.cluster.client()?, "default");
    let ours = ListParams::default()
        .fields(&scene.fill("involvedObject.kind=OperatorConfig,involvedObject.name=NAME"));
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
    let scene = Scene::new("eventful").await?;
    let mut operator = scene.operator().await?;
    let object =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NAME}, data: {a: '{{ version }}'}}";
    scene.write("NAME/a.yaml.j2", object)?;
    scene.network("10.128.0.0/14").await?;
    let spec =
        |version| format!("version: '{version}', clusterConfig: {{name: NAME}}, bundle: {{name: NAME}}");
    scene.config(&spec(1)).await?;
    events_with(&scene, "Normal VersionChanged Reached version 1").await?;
    scene.config(&spec(2)).await?;
    events_with(&scene, "Normal VersionChanged Reached version 2").await?;
    events_with(&scene, "Normal ConfigApplied Changed spec.version; wrote ConfigMap eventful/a").await?;
    scene.network("172.30.0.0/15").await?;
    let before =
        events_with(&scene, "Warning ConditionChanged Degraded is True (InvalidClusterConfig)").await?;

    // A new message, a new reason, a restart and a repair are no news.
    scene.network("172.28.0.0/14").await?;
    scene.until("the new message", |status| status.message("Degraded").contains("172.28.0.0/14")).await?;
    scene.kubectl("delete network NAME").await?;
    scene.degraded("NoClusterConfig").await?;
    operator.restart().await?;
    scene.kubectl("delete configmap a").await?;
    wait_for("the repair", PATIENCE, || scene.kubectl("get configmap a")).await?;

    scene.network("10.128.0.0/14").await?;
    let after = events_with(&scene, "Normal ConditionChanged Degraded is False").await?;
    assert_eq!(after.len(), before.len() + 1, "{after:#?}");
    Ok(())
}
