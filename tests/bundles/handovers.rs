//! Objects that are in the bundles of two configs.

use anyhow::Result;
use costatus_devcluster::{PATIENCE, Status};

use super::{config_map, diff, holds, reach, shows, uid};
use crate::support::TestEnv;

const SERVICE: &str =
    "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NAME}, spec: {ports: [{port: 80}]}}";
const OWNER: &str = r"get service web -o jsonpath={.metadata.annotations.costatus\.dev/owner}";
/// Another operator has the ClusterOperator of this name, so the config of that name stands by.
const TAKEN: &str = "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: NAME-b, annotations: {costatus.dev/owner: library/other}}, spec: {}}";

/// Each of the bundles `a` and `b` has a ConfigMap, and the Service if its value `service` is true.
fn write_bundles(env: &TestEnv) -> Result<()> {
    for name in ["a", "b"] {
        env.write(&format!("{name}/map.yaml"), &config_map(name, "x"))?;
        env.write(
            &format!("{name}/service.yaml.j2"),
            &format!("{{% if values.service %}}\n{SERVICE}\n{{% endif %}}"),
        )?;
    }
    Ok(())
}

fn spec(bundle: &str, has_service: bool) -> String {
    format!("bundle: {{name: {bundle}, values: {{service: {has_service}}}}}, timeouts: {{error: 1s}}")
}

#[tokio::test]
async fn an_object_that_one_config_drops_and_another_renders_is_handed_over() -> Result<()> {
    let env = TestEnv::new("handed").await?;
    write_bundles(&env)?;
    let _operator = env.operator().await?;
    env.config_named("NAME-a", &spec("a", true)).await?;
    holds(&env, "a", "x").await?;
    env.config_status("NAME-a", |_| true).await?;
    let first = uid(&env, "service/web").await?;
    env.config(&spec("b", true)).await?;
    assert!(env.degraded("ApplyError").await?.message("Degraded").contains("belongs to config/handed-a"));

    let summary = diff(&env, "NAME-a", &spec("a", false), "--summary").await?;
    assert!(summary.contains("to hand over    Service handed/web: config/handed renders it"), "{summary}");
    env.config_named("NAME-a", &spec("a", false)).await?;
    env.healthy().await?;
    assert_eq!((uid(&env, "service/web").await?, env.kubectl(OWNER).await?), (first, "config/handed".into()));
    Ok(())
}

#[tokio::test]
async fn a_removal_deletes_nothing_that_a_config_renders_which_has_not_been_reconciled() -> Result<()> {
    let env = TestEnv::new("unseen-heir").await?;
    write_bundles(&env)?;
    let _operator = env.operator().await?;
    env.config(&spec("a", true)).await?;
    env.healthy().await?;
    let first = uid(&env, "service/web").await?;

    env.apply(TAKEN).await?;
    env.config_named("NAME-b", &spec("b", true)).await?;
    env.config("managementState: Removed").await?;
    let waiting = "handing over Service unseen-heir/web to config/unseen-heir-b";
    env.until("the wait", |status| status.message("Progressing").contains(waiting)).await?;
    holds(&env, "a", "").await?;

    env.kubectl("delete co NAME-b").await?;
    env.until("the removal", |status| status.reason("Available") == "Removed").await?;
    assert_eq!(
        (uid(&env, "service/web").await?, env.kubectl(OWNER).await?),
        (first, "config/unseen-heir-b".into())
    );
    Ok(())
}

#[tokio::test]
async fn the_base_role_is_enough_to_render_a_config_with_a_network_before_a_prune() -> Result<()> {
    let env = TestEnv::new("confined-heir").await?;
    write_bundles(&env)?;
    env.install_base_roles().await?;
    env.grant(&spec("a", true)).await?;
    env.network("10.128.0.0/14").await?;
    // The second config stands by, and so has no record that would hold its Network.
    env.apply(TAKEN).await?;
    env.config_named("NAME-b", &format!("clusterConfig: {{name: NAME}}, {}", spec("b", false))).await?;
    let _operator = env.confined_operator().await?;
    env.config(&spec("a", true)).await?;
    env.healthy().await?;

    env.config(&spec("a", false)).await?;
    shows(&env, "get services -o name", "").await
}

#[tokio::test]
async fn a_shared_namespace_has_the_labels_of_every_bundle() -> Result<()> {
    let env = TestEnv::new("co-tenant").await?;
    let namespace =
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: NAME-shared\n  labels: {{ values.labels }}";
    env.write("b/namespace.yaml.j2", namespace)?;
    let spec =
        |labels| format!("bundle: {{name: b, values: {{labels: {{{labels}}}}}}}, timeouts: {{error: 1s}}");
    let labels =
        "get namespace NAME-shared --ignore-not-found -o jsonpath={..labels.a}/{..labels.b}/{..labels.both}";
    let first = env.cluster.history("co-tenant-a").await?;
    let _operator = env.operator().await?;
    env.config_named("NAME-a", &spec("a: x, both: old")).await?;
    first.wait_until("the first config", PATIENCE, Status::is_healthy).await?;
    env.config(&spec("b: x, both: old")).await?;
    env.healthy().await?;
    shows(&env, labels, "x/x/old").await?;

    env.config(&spec("b: z, both: new")).await?;
    let status = env.degraded("ApplyError").await?;
    assert!(
        status.message("Degraded").contains(r#"config/co-tenant-a sets its label both to "old""#),
        "{status}"
    );
    shows(&env, labels, "x/z/old").await?;
    env.config_named("NAME-a", &spec("a: x, both: new")).await?;
    env.healthy().await?;
    shows(&env, labels, "x/z/new").await?;

    env.config_named("NAME-a", "managementState: Removed").await?;
    let removed =
        first.wait_until("the removal", PATIENCE, |status| status.reason("Available") == "Removed").await?;
    assert!(removed.message("Progressing").contains("it stays: Namespace co-tenant-shared"), "{removed}");
    env.kubectl("label namespace NAME-shared b-").await?;
    shows(&env, labels, "x/z/new").await?;
    assert!(first.since(0).iter().all(|status| !status.is("Degraded")));

    env.config("managementState: Removed").await?;
    env.until("the removal", |status| status.reason("Available") == "Removed").await?;
    let metadata = env
        .kubectl("get namespace NAME-shared -o jsonpath={.metadata.labels}{.metadata.annotations}")
        .await?;
    assert!(!metadata.contains("costatus"), "{metadata}");
    Ok(())
}

#[tokio::test]
async fn a_secrets_keys_and_a_namespaces_labels_outlive_the_config_that_applied_them() -> Result<()> {
    let env = TestEnv::new("inherited").await?;
    for (bundle, data, labels) in
        [("a", "stringData: {password: a}", "labels: {a: x, again: x}"), ("b", "", "labels: {b: x}")]
    {
        env.write(
            &format!("{bundle}/secret.yaml"),
            &format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s, namespace: NAME}}, {data}}}"),
        )?;
        env.write(
            &format!("{bundle}/namespace.yaml"),
            &format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: NAME-own, {labels}}}}}"),
        )?;
    }
    let mut operator = env.operator().await?;
    env.config("bundle: {name: a}").await?;
    env.healthy().await?;

    operator.kill();
    env.config("managementState: Removed").await?;
    env.config_named("NAME-b", "bundle: {name: b}").await?;
    operator.restart().await?;
    env.until("the removal", |status| status.reason("Available") == "Removed").await?;
    env.config_status("NAME-b", |_| true).await?;
    let shown = "get secret/s namespace/NAME-own -o jsonpath={..data.password}/{..labels.a}/{..labels.b}";
    assert_eq!(env.kubectl(shown).await?, "YQ==/x/x");

    // The next config finds the Namespace with no owner.
    env.config_named("NAME-b", "managementState: Removed").await?;
    shows(&env, "get namespaces -l costatus.dev/managed,a,b -o name", "").await?;
    for (version, labels, expected) in [("c", "again: x", "x/x/x"), ("d", "", "x/x/")] {
        let metadata = format!("{{name: NAME-own, labels: {{{labels}}}}}");
        env.write(
            &format!("{version}/namespace.yaml"),
            &format!("{{apiVersion: v1, kind: Namespace, metadata: {metadata}}}"),
        )?;
        reach(&env, version).await?;
        shows(
            &env,
            "get namespace NAME-own -o jsonpath={..labels.a}/{..labels.b}/{..labels.again}",
            expected,
        )
        .await?;
    }
    Ok(())
}
