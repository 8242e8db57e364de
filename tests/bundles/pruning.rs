use anyhow::Result;
use costatus_devcluster::{Behaviour, Effect, Fault, Operator, PATIENCE};

use super::{config_map, holds, shows, write_workloads, written};
use crate::support::Scene;

fn only_in(version: &str, object: &str) -> String {
    format!("{{% if version == '{version}' %}}\n{object}\n{{% endif %}}\n")
}

#[tokio::test]
async fn only_our_own_stale_objects_are_pruned_and_only_after_the_rollout() -> Result<()> {
    let scene = Scene::new("prune").await?;
    write_workloads(&scene)?;
    let claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, namespace: NAME}\n\
                 spec:\n  accessModes: [ReadWriteOnce]\n  resources:\n    requests: {storage: 1Gi}";
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: NAME-old}";
    scene.write(
        "b/old.yaml.j2",
        &only_in(
            "1",
            &[&config_map("old", "x"), &config_map("theirs", "x"), claim, namespace].join("\n---\n"),
        ),
    )?;
    let _operator = scene.operator().await?;
    scene.config("version: '1', bundle: {name: b}").await?;
    scene.healthy().await?;

    scene.cluster.kubelet().hold(&scene.image("2"));
    scene.config("version: '2', bundle: {name: b}").await?;
    scene
        .until("the stuck rollout", |status| status.message("Progressing").contains("1 of 3 pods updated"))
        .await?;
    holds(&scene, "old", "x").await?;
    scene.kubectl("annotate configmap theirs costatus.dev/owner-").await?;
    let mark = scene.cluster.audit_mark().await?;
    scene.cluster.kubelet().heal(&scene.image("2"));
    holds(&scene, "old", "").await?;
    shows(
        &scene,
        "get namespaces,pvc -l costatus.dev/managed --field-selector metadata.name=NAME-old -o name",
        "",
    )
    .await?;
    let deleted: Vec<_> = scene
        .requests(mark)
        .await?
        .into_iter()
        .filter(|request| request.verb == "delete")
        .map(|request| request.name)
        .collect();
    assert_eq!(deleted, ["old"]);
    scene.kubectl("get configmap/theirs pvc/data namespace/NAME-old").await.map(drop)
}

/// The bundle `b`. Only version 1 has the ConfigMap `brief`, and version 2 has a kind that is not served.
fn write_three_versions(scene: &Scene) -> Result<()> {
    scene.write("b/kept.yaml", &config_map("kept", "x"))?;
    scene.write("b/brief.yaml.j2", &only_in("1", &config_map("brief", "x")))?;
    scene.write(
        "b/odd.yaml.j2",
        &only_in("2", "apiVersion: nowhere.example.com/v1\nkind: Unserved\nmetadata: {name: u}"),
    )
}

#[tokio::test]
async fn a_kill_in_the_middle_of_an_apply_leaks_nothing() -> Result<()> {
    let scene = Scene::new("killed").await?;
    write_three_versions(&scene)?;

    let (mut operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    // The objects get made, and the operator never gets to record that.
    let unrecorded = proxy.inject(Fault::new(Effect::Silence).method("PUT").path("applied-killed"));
    scene.config("version: '1', bundle: {name: b}").await?;
    unrecorded.wait_for_hits(1).await?;
    operator.kill();
    proxy.heal();

    holds(&scene, "brief", "x").await?;
    scene.config("version: '3', bundle: {name: b}").await?;
    operator.restart().await?;
    holds(&scene, "brief", "").await?;
    holds(&scene, "kept", "x").await
}

#[tokio::test]
async fn a_failed_discovery_prunes_nothing() -> Result<()> {
    let scene = Scene::new("undiscovered").await?;
    write_three_versions(&scene)?;
    let _operator = scene.operator().await?;
    scene.config("version: '1', bundle: {name: b}").await?;
    scene.healthy().await?;

    scene.config("version: '2', bundle: {name: b}, timeouts: {error: 1s}").await?;

    scene.degraded("ApplyError").await?;
    holds(&scene, "brief", "x").await?;
    scene.config("version: '3', bundle: {name: b}").await?;
    holds(&scene, "brief", "").await?;
    holds(&scene, "kept", "x").await
}

async fn install(scene: &Scene) -> Result<Operator> {
    write_workloads(scene)?;
    scene.write("b/map.yaml", &config_map("map", "ours"))?;
    let operator = scene.operator().await?;
    scene.config("version: '1', bundle: {name: b}").await?;
    scene.healthy().await?;

    Ok(operator)
}

#[tokio::test]
async fn an_unmanaged_or_deleted_config_applies_nothing() -> Result<()> {
    let scene = Scene::new("states").await?;
    let mut operator = install(&scene).await?;

    let (mark, history_mark) = (scene.cluster.audit_mark().await?, scene.history.mark());
    scene.config("managementState: Unmanaged, version: '2', bundle: {name: b}").await?;
    let held = scene.observed().await?;
    assert_eq!((held.reason("Progressing"), held.version()), ("Held", Some("1")));
    scene.kubectl(r#"patch configmap map -p {"data":{"key":"theirs"}}"#).await?;
    scene.kubectl("delete opc NAME").await?;
    assert!(
        scene.degraded("NoOperatorConfig").await?.message("Degraded").contains("managementState: Removed")
    );
    operator.restart().await?;
    scene.cluster.kubelet().set_image(&scene.image("1"), Behaviour::StartsAfter(PATIENCE));
    scene.kubectl("rollout restart daemonset/agent").await?;
    scene.until("reports on the operands", |status| status.is("Progressing")).await?;
    scene.cluster.kubelet().heal(&scene.image("1"));
    assert_eq!(written(&scene, mark).await?, [""; 0]);
    scene.always(history_mark, "Available", |status| status.is("Available")).await
}

#[tokio::test]
async fn removed_uninstalls_even_after_the_config_was_deleted() -> Result<()> {
    let scene = Scene::new("uninstall").await?;
    let mut operator = install(&scene).await?;
    let history_mark = scene.history.mark();
    scene.kubectl("delete opc NAME").await?;
    scene.degraded("NoOperatorConfig").await?;
    operator.restart().await?;

    scene.config("managementState: Removed").await?;
    let removed = scene.until("the removal", |status| status.reason("Available") == "Removed").await?;
    assert!(
        removed.is_healthy() && removed.version().is_none() && removed.reason("Degraded") == "Removed",
        "{removed}"
    );
    assert!(
        scene.history.since(history_mark).iter().any(|status| status.reason("Progressing") == "Removing")
    );
    scene.always(history_mark, "Available", |status| status.is("Available")).await?;
    shows(&scene, "get daemonsets,deployments,configmaps -l costatus.dev/managed -o name", "").await?;

    // A new install can follow.
    scene.config("version: '3', bundle: {name: b}").await?;
    scene.until("version 3", |status| status.version() == Some("3")).await.map(drop)
}

#[tokio::test]
async fn deleting_the_clusteroperator_too_leaves_the_operands_for_good() -> Result<()> {
    let scene = Scene::new("let-go").await?;
    let _operator = install(&scene).await?;
    scene.kubectl("delete opc NAME").await?;
    scene.degraded("NoOperatorConfig").await?;
    scene.kubectl("delete co NAME").await?;
    shows(&scene, "-n NAME-operator get configmap/applied-NAME co/NAME --ignore-not-found -o name", "")
        .await?;
    holds(&scene, "map", "ours").await
}

#[tokio::test]
async fn an_object_that_will_not_go_is_a_failure_that_outlives_a_restart() -> Result<()> {
    let scene = Scene::new("lingers").await?;
    scene.write("b/map.yaml", &config_map("map", "x"))?;
    let mut operator = scene.operator().await?;
    scene.config("bundle: {name: b}").await?;
    scene.healthy().await?;
    scene.kubectl(r#"patch configmap map -p {"metadata":{"finalizers":["example.com/wait"]}}"#).await?;
    scene.config("managementState: Removed, timeouts: {error: 1s}").await?;
    assert!(scene.degraded("ApplyError").await?.message("Degraded").ends_with("a finalizer still holds it"));

    let mark = scene.history.mark();
    operator.restart().await?;
    scene.config("managementState: Removed").await?;
    scene.observed().await?;
    scene.always(mark, "Degraded", |status| status.is("Degraded")).await?;
    scene.kubectl(r#"patch configmap map -p {"metadata":{"finalizers":null}}"#).await?;
    scene.until("the removal", |status| status.reason("Degraded") == "Removed").await.map(drop)
}
