//! Taking over what kubectl installed, and what people do to it afterwards.

use anyhow::Result;
use costatus_devcluster::Operator;
use serde_json::json;

use super::{config_map, diff, forecast, kubectl_apply, reach, shows, spec_of, web, written};
use crate::support::TestEnv;

const OLD_POD: &str =
    "containers: [{name: main, image: IMAGE, env: [{name: OLD, value: x}]}, {name: sidecar, image: IMAGE}]";
const NEW_POD: &str = "containers: [{name: main, image: IMAGE}]";
const CONTAINERS: &str = "get deployment web -o jsonpath={.spec.template.spec.containers[*].name}";
const VARIABLES: &str = "get deployment web -o jsonpath={.spec.template.spec.containers[0].env[*].name}";

/// A restart must find every object intact.
async fn assert_a_resync_writes_nothing(env: &TestEnv, operator: &mut Operator, version: &str) -> Result<()> {
    operator.kill();
    let mark = env.cluster.audit_mark().await?;
    env.config(&spec_of(version).replace("2s", "3s")).await?;
    operator.restart().await?;
    env.observed().await?;
    assert_eq!(written(env, mark).await?, [""; 0]);
    Ok(())
}

async fn what_the_bundle_does_not_set_goes(name: &'static str, flags: &[&str]) -> Result<()> {
    let env = TestEnv::new(name).await?;
    kubectl_apply(&env, flags, &web(&env, "replicas: 2", OLD_POD)).await?;
    env.kubectl("set env deployment/web -c main MINE=1").await?;
    env.kubectl("label deployment/web team=a").await?;
    env.write("2/web.yaml", &web(&env, "", NEW_POD))?;

    let forecast = forecast(&env, "2").await?;
    let change = forecast.of("web")?;
    assert_eq!(change.action, "takeOver");
    assert!(
        change.removed().contains(&"name: sidecar") && change.removed().contains(&"- name: OLD"),
        "{}",
        change.diff
    );
    assert!(
        !change.removed().iter().any(|line| line.contains("MINE") || line.contains("replicas")),
        "{}",
        change.diff
    );

    let mut operator = env.operator().await?;
    reach(&env, "2").await?;
    assert_eq!(
        (env.kubectl(CONTAINERS).await?, env.kubectl(VARIABLES).await?),
        ("main".into(), "MINE".into())
    );
    assert_eq!(
        env.kubectl("get deployment web -o jsonpath={.metadata.labels.team}{.spec.replicas}").await?,
        "a2"
    );
    assert_a_resync_writes_nothing(&env, &mut operator, "2").await
}

#[tokio::test]
async fn a_takeover_replaces_a_client_side_apply() -> Result<()> {
    what_the_bundle_does_not_set_goes("from-client", &[]).await
}

#[tokio::test]
async fn a_takeover_replaces_a_server_side_apply() -> Result<()> {
    what_the_bundle_does_not_set_goes("from-server", &["--server-side"]).await
}

#[tokio::test]
async fn a_takeover_of_the_same_manifest_restarts_no_pod() -> Result<()> {
    let env = TestEnv::new("as-it-was").await?;
    let manifest = web(&env, "strategy: {}", &format!("serviceAccountName: default, {OLD_POD}"));
    kubectl_apply(&env, &[], &manifest).await?;
    env.write("1/web.yaml", &manifest)?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    assert_eq!(env.kubectl("get replicasets -o name").await?.lines().count(), 1);
    Ok(())
}

#[tokio::test]
async fn a_takeover_keeps_the_keys_of_a_client_side_apply() -> Result<()> {
    the_keys_of_a_secret_and_of_a_config_map_that_ships_empty_stay("client-keys", &[]).await
}

#[tokio::test]
async fn a_takeover_keeps_the_keys_of_a_server_side_apply() -> Result<()> {
    the_keys_of_a_secret_and_of_a_config_map_that_ships_empty_stay("server-keys", &["--server-side"]).await
}

async fn the_keys_of_a_secret_and_of_a_config_map_that_ships_empty_stay(
    name: &'static str,
    flags: &[&str],
) -> Result<()> {
    let env = TestEnv::new(name).await?;
    let object = |kind, name, rest| {
        format!(
            "---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, namespace: NAME}}, {rest}}}\n"
        )
    };
    let bundle = |secret, empty, full| {
        object("Secret", "login", secret)
            + &object("ConfigMap", "empty", empty)
            + &object("ConfigMap", "full", full)
    };
    kubectl_apply(
        &env,
        flags,
        &bundle("stringData: {password: hunter2, user: a}", "data: {theirs: a}", "data: {old: a}"),
    )
    .await?;
    env.write("1/all.yaml", &bundle("stringData: {user: b}", "", "data: {new: b}"))?;
    env.write("2/all.yaml", &bundle("", "data: {new: b}", "data: {new: b}"))?;

    let text = diff(&env, "NAME", &spec_of("1"), "").await?;
    assert!(
        text.contains("these keys stay: password")
            && !text.contains("hunter2")
            && !text.contains("aHVudGVyMg"),
        "{text}"
    );
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    let note = env.fill("stay in ConfigMap NAME/empty (theirs), Secret NAME/login (password)");
    env.until("the note", |status| status.message("Progressing").contains(&note)).await?;

    reach(&env, "2").await?;
    let data =
        env.kubectl("get secret/login configmap/empty configmap/full -o jsonpath={.items[*].data}").await?;
    assert_eq!(data, r#"{"password":"aHVudGVyMg=="} {"new":"b","theirs":"a"} {"new":"b"}"#);
    Ok(())
}

#[tokio::test]
async fn of_a_restored_object_only_what_was_applied_goes() -> Result<()> {
    let env = TestEnv::new("from-backup").await?;
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": r#"{"data":{"old":"a"}}"#});
    let saved =
        json!({"metadata": {"name": "map", "annotations": annotations}, "data": {"old": "a", "edited": "a"}});
    // Without --raw, kubectl would write the annotation anew.
    let create =
        ["create", "--raw", "/api/v1/namespaces/from-backup/configmaps?fieldManager=restore", "-f", "-"];
    env.cluster.kubectl_with_stdin(&create, &saved.to_string()).await?.ok()?;
    env.write("1/map.yaml", &config_map("map", "ours"))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"edited":"a","key":"ours"}"#).await
}

#[tokio::test]
async fn a_takeover_replaces_an_apply_whose_fields_have_no_owners() -> Result<()> {
    let env = TestEnv::new("untracked").await?;
    kubectl_apply(
        &env,
        &[],
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: map, namespace: NAME}\ndata: {old: a}",
    )
    .await?;
    env.kubectl(r#"patch configmap map -p {"metadata":{"managedFields":[{}]},"data":{"edited":"a"}}"#)
        .await?;
    assert_eq!(env.kubectl("get configmap map -o jsonpath={.metadata.managedFields}").await?, "");
    env.write("1/map.yaml", &config_map("map", "ours"))?;
    let mut operator = env.operator().await?;
    reach(&env, "1").await?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"edited":"a","key":"ours"}"#).await?;
    assert_a_resync_writes_nothing(&env, &mut operator, "1").await
}

#[tokio::test]
async fn an_undo_of_a_renamed_container_is_undone_in_full() -> Result<()> {
    let env = TestEnv::new("undo-rename").await?;
    env.write("1/web.yaml", &web(&env, "", "containers: [{name: old, image: IMAGE}]"))?;
    env.write("2/web.yaml", &web(&env, "", NEW_POD))?;
    let mut operator = env.operator().await?;
    reach(&env, "1").await?;
    reach(&env, "2").await?;

    env.kubectl("rollout undo deployment/web").await?;
    shows(&env, CONTAINERS, "main").await?;
    env.healthy().await?;
    env.config(&spec_of("2").replace("2s", "4s")).await?;
    env.observed().await?;
    assert_a_resync_writes_nothing(&env, &mut operator, "2").await
}

#[tokio::test]
async fn an_undo_that_only_adds_is_undone_and_a_restart_is_not() -> Result<()> {
    let env = TestEnv::new("undo-add").await?;
    for (version, pod) in [("1", OLD_POD), ("2", NEW_POD)] {
        env.write(&format!("{version}/web.yaml"), &web(&env, "", pod).replace("Deployment", "DaemonSet"))?;
    }
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    reach(&env, "2").await?;

    env.kubectl("rollout undo daemonset/web").await?;
    shows(&env, &CONTAINERS.replace("deployment", "daemonset"), "main").await?;
    env.kubectl("rollout restart daemonset/web").await?;
    reach(&env, "1").await?;
    let annotations =
        env.kubectl("get daemonset web -o jsonpath={.spec.template.metadata.annotations}").await?;
    assert!(annotations.contains("restartedAt"), "{annotations}");
    Ok(())
}

#[tokio::test]
async fn a_key_that_an_admin_adds_outlives_an_upgrade() -> Result<()> {
    let env = TestEnv::new("edited-key").await?;
    env.write("1/map.yaml", &config_map("map", "1"))?;
    env.write("2/map.yaml", &config_map("map", "2"))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    env.kubectl(r#"patch configmap map --field-manager kubectl-edit -p {"data":{"mine":"a"}}"#).await?;
    reach(&env, "2").await?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"key":"2","mine":"a"}"#).await
}

#[tokio::test]
async fn keys_that_nobody_owns_outlive_the_bundles_last_key() -> Result<()> {
    let env = TestEnv::new("loose-keys").await?;
    let secret =
        |data| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s, namespace: NAME}}, {data}}}");
    env.write("1/secret.yaml", &secret("stringData: {ours: a}"))?;
    env.write("2/secret.yaml", &secret(""))?;
    env.write("3/secret.yaml", &secret("immutable: false"))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    kubectl_apply(&env, &["--server-side", "--field-manager=operand"], &secret("stringData: {theirs: a}"))
        .await?;
    for version in ["2", "3"] {
        reach(&env, version).await?;
        assert_eq!(env.kubectl("get secret s -o jsonpath={.data}").await?, r#"{"theirs":"YQ=="}"#);
    }
    Ok(())
}

/// An earlier release left kubectl's fields with kubectl. Applying under our own name gives the same owners.
#[tokio::test]
async fn what_an_earlier_takeover_left_goes_only_when_the_manifest_changes() -> Result<()> {
    let env = TestEnv::new("half-taken").await?;
    env.write("1/map.yaml", &config_map("map", "1"))?;
    env.write("2/map.yaml", &config_map("map", "2"))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    env.kubectl(r#"patch configmap map --field-manager kubectl-client-side-apply -p {"data":{"old":"a"}}"#)
        .await?;

    env.kubectl(r#"patch configmap map -p {"data":{"key":"edited"}}"#).await?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"key":"1","old":"a"}"#).await?;
    assert_eq!(forecast(&env, "2").await?.of("map")?.removed(), [r#"key: "1""#, "old: a"]);
    reach(&env, "2").await?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"key":"2"}"#).await
}

#[tokio::test]
async fn replicas_that_the_bundle_drops_stay_and_a_service_account_that_it_drops_goes() -> Result<()> {
    let env = TestEnv::new("dropped").await?;
    let account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: old, namespace: NAME}}";
    env.write(
        "1/all.yaml",
        &(web(&env, "replicas: 6", &format!("serviceAccountName: old, {NEW_POD}")) + account),
    )?;
    let autoscaler = "---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaler, namespace: NAME}, \
                      spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 9}}";
    env.write("2/all.yaml", &(web(&env, "", NEW_POD) + autoscaler))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    assert_eq!(
        forecast(&env, "2").await?.of("web")?.removed(),
        ["serviceAccount: old", "serviceAccountName: old"]
    );
    reach(&env, "2").await?;
    shows(
        &env,
        "get deployment web -o jsonpath={.spec.replicas}{.spec.template.spec.serviceAccountName}",
        "6",
    )
    .await
}

#[tokio::test]
async fn a_controller_with_helm_built_in_keeps_its_finalizer_and_what_is_no_release() -> Result<()> {
    let env = TestEnv::new("embedded").await?;
    for (name, annotation) in [("released", "meta.helm.sh/release-name"), ("patched", "example.com/seen")] {
        let metadata =
            format!("namespace: NAME, finalizers: [example.com/wait], annotations: {{{annotation}: a}}");
        let theirs = config_map(name, "x").replace("namespace: NAME", &metadata).replace("key:", "theirs:");
        kubectl_apply(&env, &["--server-side", "--field-manager=helm-controller"], &theirs).await?;
        env.write(&format!("1/{name}.yaml"), &config_map(name, "x"))?;
    }
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    for (name, left) in [("released", "example.com/wait/"), ("patched", "example.com/wait/x")] {
        shows(
            &env,
            &format!("get configmap {name} -o jsonpath={{.metadata.finalizers[0]}}/{{.data.theirs}}"),
            left,
        )
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn diff_shows_no_copy_of_a_secret_that_another_tool_keeps_in_an_annotation() -> Result<()> {
    let env = TestEnv::new("copied").await?;
    let secret = |metadata| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s, namespace: NAME, {metadata}}}}}")
    };
    env.apply(&secret("annotations: {example.com/original: 'password: hunter2'}")).await?;
    env.write("1/secret.yaml", &secret(""))?;
    let text = diff(&env, "NAME", &spec_of("1"), "").await?;
    assert!(text.contains("example.com/original") && !text.contains("hunter2"), "{text}");
    Ok(())
}
