//! `spec.bundle.ignore` and `spec.bundle.namespace`, which let a published manifest work unchanged.

use anyhow::{Context, Result};

use super::{diff, holds, kubectl_apply, shows, web, written};
use crate::support::TestEnv;

/// It has no rules, so it is never called.
fn webhook(timeout: u32) -> String {
    let hook = format!(
        "{{name: a.example.com, clientConfig: {{url: 'https://127.0.0.1:1', caBundle: Cg==}}, timeoutSeconds: {timeout}, sideEffects: None, admissionReviewVersions: [v1]}}"
    );
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: NAME}}, webhooks: [{hook}]}}"
    )
}

const CA_BUNDLE: &str = "get validatingwebhookconfiguration NAME -o jsonpath={..caBundle}/{..timeoutSeconds}";

#[tokio::test]
async fn a_fight_names_the_entry_that_ends_it() -> Result<()> {
    let env = TestEnv::new("injected").await?;
    env.write("b/hook.yaml", &webhook(1))?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b}, timeouts: {error: 1s}").await?;
    let inject = r#"patch validatingwebhookconfiguration NAME -p {"webhooks":[{"name":"a.example.com","clientConfig":{"caBundle":"cmVhbA=="}}]}"#;
    env.healthy().await?;
    for _ in 0..8 {
        shows(&env, CA_BUNDLE, "Cg==/1").await?;
        env.kubectl(inject).await?;
    }
    let status = env.degraded("ApplyError").await?;
    let (_, entry) = status.message("Degraded").split_once("spec.bundle.ignore: ").context("no entry")?;
    assert!(entry.contains("['webhooks[].clientConfig.caBundle']"), "{entry}");

    env.config(&format!("bundle: {{name: b, ignore: [{entry}]}}")).await?;
    env.until("the end of the fight", |status| status.is_not("Degraded")).await?;
    env.kubectl(inject).await?;
    env.write("b/hook.yaml", &webhook(2))?;
    shows(&env, CA_BUNDLE, "cmVhbA==/2").await
}

#[tokio::test]
async fn an_ignored_field_is_set_at_creation_and_then_costs_no_write() -> Result<()> {
    let env = TestEnv::new("left-alone").await?;
    let map = |key| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: map}}, data: {{key: '{key}', a.b: first}}}}"
        )
    };
    let config = |ignore| format!("bundle: {{name: b, namespace: NAME, ignore: [{ignore}]}}");
    env.write("b/map.yaml", &map(1))?;
    let _operator = env.operator().await?;
    env.config(&config(r#"{kind: ConfigMap, fields: ['data["a.b"]']}"#)).await?;
    env.healthy().await?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"a.b":"first","key":"1"}"#).await?;

    // With no force, this is refused if we still own the field.
    let mark = env.cluster.audit_mark().await?;
    let theirs =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: map, namespace: NAME}, data: {a.b: theirs}}";
    kubectl_apply(&env, &["--server-side", "--field-manager=operand"], theirs).await?;
    env.config(&(config(r#"{kind: ConfigMap, fields: ['data["a.b"]']}"#) + ", version: '2'")).await?;
    env.observed().await?;
    assert_eq!(written(&env, mark).await?, [""; 0]);

    env.write("b/map.yaml", &map(2))?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"a.b":"theirs","key":"2"}"#).await?;
    env.config(&config("")).await?;
    shows(&env, "get configmap map -o jsonpath={.data}", r#"{"a.b":"first","key":"2"}"#).await
}

#[tokio::test]
async fn an_ignored_field_in_a_list_that_is_replaced_whole_keeps_its_value() -> Result<()> {
    let env = TestEnv::new("atomic").await?;
    let role = |verb| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: role, namespace: NAME}}, rules: [{{apiGroups: [''], resources: [pods], resourceNames: [first], verbs: [{verb}]}}]}}"
        )
    };
    env.write("b/role.yaml", &role("get"))?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b, ignore: [{kind: Role, fields: ['rules[].resourceNames']}]}").await?;
    env.healthy().await?;
    env.kubectl(r#"patch role role --type json -p [{"op":"replace","path":"/rules/0/resourceNames/0","value":"theirs"}]"#).await?;
    env.write("b/role.yaml", &role("patch"))?;
    shows(&env, "get role role -o jsonpath={..verbs[0]}/{..resourceNames[0]}", "patch/theirs").await
}

#[tokio::test]
async fn the_bundles_namespace_is_for_objects_that_name_none_and_changing_it_is_unsafe() -> Result<()> {
    let env = TestEnv::new("defaulted").await?;
    env.write("b/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: map}, data: {key: x}}")?;
    env.write(
        "b/role.yaml",
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NAME}}",
    )?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b, namespace: NAME}").await?;
    env.healthy().await?;
    holds(&env, "map", "x").await?;

    let moved = "bundle: {name: b, namespace: NAME-operator}";
    assert!(diff(&env, "NAME", moved, "-o yaml").await?.contains("result: refused"));
    env.config(moved).await?;
    let status = env.degraded("UnsafeChange").await?;
    assert!(status.message("Degraded").contains("spec.bundle.namespace"), "{status}");
    Ok(())
}

#[tokio::test]
async fn an_ignored_field_stays_when_the_bundle_drops_its_parent() -> Result<()> {
    let env = TestEnv::new("parentless").await?;
    let pod = |resources| web(&env, "", &format!("containers: [{{name: main, image: IMAGE, {resources}}}]"));
    env.write("b/web.yaml", &pod("resources: {limits: {cpu: 2m}, requests: {cpu: 1m}}"))?;
    let _operator = env.operator().await?;
    let ignore = "{kind: Deployment, fields: ['spec.template.spec.containers[].resources.limits']}";
    env.config(&format!("bundle: {{name: b, ignore: [{ignore}]}}")).await?;
    env.healthy().await?;
    env.write("b/web.yaml", &pod(""))?;
    shows(&env, "get deployment web -o jsonpath={..resources}", r#"{"limits":{"cpu":"2m"}}"#).await
}
