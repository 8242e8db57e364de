use anyhow::Result;
use costatus_devcluster::{Behaviour, Effect, Fault, Operator, PATIENCE};

use super::{config_map, holds, shows, write_workloads, written};
use crate::support::TestEnv;

fn only_in(version: &str, object: &str) -> String {
    format!("{{% if version == '{version}' %}}\n{object}\n{{% endif %}}\n")
}

#[tokio::test]
async fn only_our_own_stale_objects_are_pruned_and_only_after_the_rollout() -> Result<()> {
    let env = TestEnv::new("prune").await?;
    write_workloads(&env)?;
    let claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, namespace: NAME}\n\
                 spec:\n  storageClassName: NAME\n  accessModes: [ReadWriteOnce]\n  resources:\n    requests: {storage: 1Gi}";
    let class = "provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer";
    env.apply(&format!(
        "{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: NAME}}, {class}}}"
    ))
    .await?;
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: NAME-old}";
    env.write(
        "b/old.yaml.j2",
        &only_in(
            "1",
            &[&config_map("old", "x"), &config_map("theirs", "x"), claim, namespace].join("\n---\n"),
        ),
    )?;
    let _operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;

    env.cluster.kubelet().hold(&env.image("2"));
    env.config("version: '2', bundle: {name: b}").await?;
    env.until("the stuck rollout", |status| status.message("Progressing").contains("1 of 3 pods updated"))
        .await?;
    holds(&env, "old", "x").await?;
    env.kubectl("annotate configmap theirs costatus.dev/owner-").await?;
    let mark = env.cluster.audit_mark().await?;
    env.cluster.kubelet().heal(&env.image("2"));
    holds(&env, "old", "").await?;
    shows(
        &env,
        "get namespaces,pvc -l costatus.dev/managed --field-selector metadata.name=NAME-old -o name",
        "",
    )
    .await?;
    let deleted: Vec<_> = env
        .requests(mark)
        .await?
        .into_iter()
        .filter(|request| request.verb == "delete")
        .map(|request| request.name)
        .collect();
    assert_eq!(deleted, ["old"]);
    env.kubectl("get configmap/theirs pvc/data namespace/NAME-old").await.map(drop)
}

/// The bundle `b`. Only version 1 has the ConfigMap `brief`, and version 2 has a kind that is not served.
fn write_three_versions(env: &TestEnv) -> Result<()> {
    env.write("b/kept.yaml", &config_map("kept", "x"))?;
    env.write("b/brief.yaml.j2", &only_in("1", &config_map("brief", "x")))?;
    env.write(
        "b/odd.yaml.j2",
        &only_in("2", "apiVersion: nowhere.example.com/v1\nkind: Unserved\nmetadata: {name: u}"),
    )
}

#[tokio::test]
async fn a_kill_in_the_middle_of_an_apply_leaks_nothing() -> Result<()> {
    let env = TestEnv::new("killed").await?;
    write_three_versions(&env)?;

    let (mut operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    // The objects get made, and the operator never gets to record that.
    let unrecorded = proxy.inject(Fault::new(Effect::Silence).method("PUT").path("applied-killed"));
    env.config("version: '1', bundle: {name: b}").await?;
    unrecorded.wait_for_hits(1).await?;
    operator.kill();
    proxy.heal();

    holds(&env, "brief", "x").await?;
    env.config("version: '3', bundle: {name: b}").await?;
    operator.restart().await?;
    holds(&env, "brief", "").await?;
    holds(&env, "kept", "x").await
}

#[tokio::test]
async fn a_failed_discovery_prunes_nothing() -> Result<()> {
    let env = TestEnv::new("undiscovered").await?;
    write_three_versions(&env)?;
    let _operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;

    env.config("version: '2', bundle: {name: b}, timeouts: {error: 1s}").await?;

    env.degraded("ApplyError").await?;
    holds(&env, "brief", "x").await?;
    env.config("version: '3', bundle: {name: b}").await?;
    holds(&env, "brief", "").await?;
    holds(&env, "kept", "x").await
}

async fn install(env: &TestEnv) -> Result<Operator> {
    write_workloads(env)?;
    env.write("b/map.yaml", &config_map("map", "ours"))?;
    let operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;

    Ok(operator)
}

#[tokio::test]
async fn an_unmanaged_or_deleted_config_applies_nothing() -> Result<()> {
    let env = TestEnv::new("states").await?;
    let mut operator = install(&env).await?;

    let (mark, history_mark) = (env.cluster.audit_mark().await?, env.history.mark());
    env.config("managementState: Unmanaged, version: '2', bundle: {name: b}").await?;
    let held = env.observed().await?;
    assert_eq!((held.reason("Progressing"), held.version()), ("Held", Some("1")));
    env.kubectl(r#"patch configmap map -p {"data":{"key":"theirs"}}"#).await?;
    env.kubectl("delete opc NAME").await?;
    assert!(env.degraded("NoOperatorConfig").await?.message("Degraded").contains("managementState: Removed"));
    operator.restart().await?;
    env.cluster.kubelet().set_image(&env.image("1"), Behaviour::StartsAfter(PATIENCE));
    env.kubectl("rollout restart daemonset/agent").await?;
    env.until("reports on the operands", |status| status.is("Progressing")).await?;
    env.cluster.kubelet().heal(&env.image("1"));
    assert_eq!(written(&env, mark).await?, [""; 0]);
    env.always(history_mark, "Available", |status| status.is("Available")).await
}

#[tokio::test]
async fn removed_uninstalls_even_after_the_config_was_deleted() -> Result<()> {
    let env = TestEnv::new("uninstall").await?;
    let mut operator = install(&env).await?;
    let history_mark = env.history.mark();
    env.kubectl("delete opc NAME").await?;
    env.degraded("NoOperatorConfig").await?;
    operator.restart().await?;

    env.config("managementState: Removed").await?;
    let removed = env.until("the removal", |status| status.reason("Available") == "Removed").await?;
    assert!(
        removed.is_healthy() && removed.version().is_none() && removed.reason("Degraded") == "Removed",
        "{removed}"
    );
    assert!(env.history.since(history_mark).iter().any(|status| status.reason("Progressing") == "Removing"));
    env.always(history_mark, "Available", |status| status.is("Available")).await?;
    shows(&env, "get daemonsets,deployments,configmaps -l costatus.dev/managed -o name", "").await?;

    // A new install can follow.
    env.config("version: '3', bundle: {name: b}").await?;
    env.until("version 3", |status| status.version() == Some("3")).await.map(drop)
}

#[tokio::test]
async fn deleting_the_clusteroperator_too_leaves_the_operands_for_good() -> Result<()> {
    let env = TestEnv::new("let-go").await?;
    let _operator = install(&env).await?;
    env.kubectl("delete opc NAME").await?;
    env.degraded("NoOperatorConfig").await?;
    env.kubectl("delete co NAME").await?;
    shows(&env, "-n NAME-operator get configmap/applied-NAME co/NAME --ignore-not-found -o name", "").await?;
    holds(&env, "map", "ours").await
}

#[tokio::test]
async fn an_object_that_will_not_go_is_a_failure_that_outlives_a_restart() -> Result<()> {
    let env = TestEnv::new("lingers").await?;
    env.write("b/map.yaml", &config_map("map", "x"))?;
    let mut operator = env.operator().await?;
    env.config("bundle: {name: b}").await?;
    env.healthy().await?;
    env.kubectl(r#"patch configmap map -p {"metadata":{"finalizers":["example.com/wait"]}}"#).await?;
    env.config("managementState: Removed, timeouts: {error: 1s}").await?;
    assert!(env.degraded("ApplyError").await?.message("Degraded").ends_with("a finalizer still holds it"));

    let mark = env.history.mark();
    operator.restart().await?;
    env.config("managementState: Removed").await?;
    env.observed().await?;
    env.always(mark, "Degraded", |status| status.is("Degraded")).await?;
    env.kubectl(r#"patch configmap map -p {"metadata":{"finalizers":null}}"#).await?;
    env.until("the removal", |status| status.reason("Degraded") == "Removed").await.map(drop)
}
