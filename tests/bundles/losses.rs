//! Nothing is lost by accident.

use anyhow::Result;

use super::{config_map, diff, forecast, holds, kubectl_apply, reach, shows, uid, web, written};
use crate::support::TestEnv;

fn annotated(name: &str, annotation: &str) -> String {
    config_map(name, "x")
        .replace("namespace: NAME", &format!("namespace: NAME, annotations: {{{annotation}}}"))
}

#[tokio::test]
async fn a_file_that_is_empty_for_a_while_prunes_nothing() -> Result<()> {
    let env = TestEnv::new("truncated").await?;
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NAME}}";
    env.write("b/map.yaml", &config_map("map", "x"))?;
    env.write("b/secret.yaml", secret)?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b}").await?;
    env.healthy().await?;
    let first = uid(&env, "secret/login").await?;

    let note = "secret.yaml has become empty, so these are not pruned: Secret truncated/login";
    for empty in ["", "# Generated.\n---\n", "{apiVersion: v1, kind: List, items: []}"] {
        env.write("b/secret.yaml", empty)?;
        env.until("the note", |status| status.message("Progressing").contains(note)).await?;
        let summary = diff(&env, "NAME", "bundle: {name: b}", "--summary").await?;
        assert!(summary.contains("has become empty") && summary.ends_with("No changes.\n"), "{summary}");
        env.write("b/secret.yaml", secret)?;
        env.until("the end of the note", |status| status.message("Progressing").is_empty()).await?;
    }
    assert_eq!(uid(&env, "secret/login").await?, first);

    std::fs::remove_file(env.bundles().join("b/secret.yaml"))?;
    shows(&env, "get secret login --ignore-not-found -o name", "").await
}

#[tokio::test]
async fn volumes_claims_and_kept_objects_are_let_go() -> Result<()> {
    let env = TestEnv::new("spared").await?;
    let storage = "storageClassName: NAME, accessModes: [ReadWriteOnce]";
    let objects = [
        format!(
            "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: NAME}}, spec: {{{storage}, capacity: {{storage: 1Gi}}, nfs: {{server: example.invalid, path: /}}}}}}"
        ),
        format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data, namespace: NAME}}, spec: {{{storage}, volumeName: NAME, resources: {{requests: {{storage: 1Gi}}}}}}}}"
        ),
        annotated("helm", "helm.sh/resource-policy: keep"),
        annotated("ours", "costatus.dev/prune: 'false'"),
        config_map("by-hand", "x"),
        config_map("before", "x"),
        config_map("plain", "x"),
    ];
    kubectl_apply(&env, &[], &annotated("before", "helm.sh/resource-policy: keep")).await?;
    env.write("1/all.yaml", &objects.join("\n---\n"))?;
    env.write("2/all.yaml", &config_map("new", "x"))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    env.kubectl("annotate configmap by-hand costatus.dev/prune=false").await?;

    let forecast = forecast(&env, "2").await?;
    assert_eq!(forecast.objects.iter().filter(|object| object.action == "leave").count(), 6, "{forecast:?}");
    let mark = env.cluster.audit_mark().await?;
    reach(&env, "2").await?;
    env.until("what was left", |status| {
        ["not deleted", "PersistentVolume spared", "spared/by-hand"]
            .iter()
            .all(|it| status.message("Progressing").contains(it))
            && !status.message("Progressing").contains("to be pruned")
    })
    .await?;
    let deleted = env.requests(mark).await?.into_iter().filter(|request| request.verb == "delete");
    assert_eq!(deleted.map(|request| request.name).collect::<Vec<_>>(), ["plain"]);
    shows(&env, "get configmaps,pvc -l costatus.dev/managed -o name", "configmap/new").await
}

#[tokio::test]
async fn a_gateway_goes_before_its_controller() -> Result<()> {
    let env = TestEnv::new("gateway").await?;
    let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let names =
        "group: gateway.networking.k8s.io, scope: Namespaced, names: {kind: Gateway, plural: gateways}";
    let metadata =
        "name: gateways.gateway.networking.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}";
    env.write("1/crd.yaml", &format!("{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{{metadata}}}, spec: {{{names}, versions: [{version}]}}}}"))?;
    env.write("1/gateway.yaml", "{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: NAME, finalizers: [example.com/wait]}}")?;
    env.write("1/web.yaml", &web(&env, "", "containers: [{name: main, image: IMAGE}]"))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;

    env.config("managementState: Removed, timeouts: {error: 1s}").await?;
    assert!(env.degraded("ApplyError").await?.message("Degraded").contains("Gateway gateway/edge"));
    assert_eq!(env.kubectl("get deployment web -o jsonpath={.metadata.deletionTimestamp}").await?, "");
    env.kubectl(r#"patch gateway edge --type merge -p {"metadata":{"finalizers":null}}"#).await?;
    shows(&env, "get deployments -o name", "").await
}

#[tokio::test]
async fn an_account_is_created_before_its_token() -> Result<()> {
    let env = TestEnv::new("tokens").await?;
    env.write("1/a.yaml", "{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: NAME, annotations: {kubernetes.io/service-account.name: account}}}")?;
    env.write(
        "1/b.yaml",
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: account, namespace: NAME}}",
    )?;
    let mark = env.cluster.audit_mark().await?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    assert_eq!(written(&env, mark).await?, ["account", "token"]);
    Ok(())
}

#[tokio::test]
async fn a_bundle_that_is_too_large_for_its_record_is_refused_first() -> Result<()> {
    let env = TestEnv::new("oversize").await?;
    env.write(
        "1/maps.yaml",
        &(0..7000).map(|at| config_map(&format!("map-{at}"), "x")).collect::<Vec<_>>().join("---\n"),
    )?;
    assert_eq!(forecast(&env, "1").await?.result, "refused");
    let mark = env.cluster.audit_mark().await?;
    let _operator = env.operator().await?;
    super::deploy(&env, "1").await?;
    assert!(
        env.degraded("RenderError").await?.message("Degraded").contains("too large: its 7000 objects need")
    );
    assert_eq!(written(&env, mark).await?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn hooks_for_a_delete_or_a_test_are_not_applied() -> Result<()> {
    let env = TestEnv::new("hooked").await?;
    env.write("1/delete.yaml", &annotated("cleanup", "helm.sh/hook: 'pre-delete, test'"))?;
    env.write("1/install.yaml", &annotated("install", "helm.sh/hook: 'pre-install,pre-rollback'"))?;
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    let note = "not applied, as Helm hooks for a delete, a rollback or a test: ConfigMap hooked/cleanup";
    env.until("the note", |status| status.message("Progressing").contains(note)).await?;
    holds(&env, "install", "x").await?;
    holds(&env, "cleanup", "").await
}

#[tokio::test]
async fn a_role_with_an_unusual_name_is_applied_repaired_and_pruned() -> Result<()> {
    let env = TestEnv::new("spaced").await?;
    let role = |name| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: '{name}', namespace: NAME}}}}"
        )
    };
    env.write("1/roles.yaml", &["Log Readers", "é?#+"].map(role).join("\n---\n"))?;
    env.write("2/roles.yaml", &role("plain"))?;
    let names = "get roles -o jsonpath={.items[*].metadata.name}";
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    env.kubectl("delete roles --all").await?;
    shows(&env, names, "Log Readers é?#+").await?;
    assert_eq!(forecast(&env, "2").await?.of("Log Readers")?.action, "prune");
    reach(&env, "2").await?;
    shows(&env, names, "plain").await
}
