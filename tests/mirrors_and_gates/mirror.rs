//! A parent's status follows its children.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use costatus_api::WorkloadKind;
use costatus_devcluster::{AuditMark, Effect, Fault, Identity, PATIENCE, wait_for};
use costatus_manager::mirror::{Cause, Mirror, Report, Spec};
use kube::Api;
use kube::api::{DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::core::ApiResource;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{example, mirrors, says, settled, unprivileged, writes};
use crate::support::{TestEnv, workload};

const READY: &str = "status.readyReplicas";

fn databases(env: &TestEnv) -> Result<Api<DynamicObject>> {
    let kind = GroupVersionKind::gvk(&env.fill("NAME.example.com"), "v1", "Database");
    Ok(Api::namespaced_with(env.cluster.client()?, env.name, &ApiResource::from_gvk(&kind)))
}

fn database(name: &str) -> String {
    format!(
        "{{apiVersion: NAME.example.com/v1, kind: Database, metadata: {{name: {name}, namespace: NAME}}}}"
    )
}

fn database_crd() -> Result<String> {
    Ok(example("mirror-database.yaml")?.split("---").next().context("a CRD")?.to_owned())
}

fn mirror(name: &str, api_version: &str, to: &str) -> String {
    format!(
        "{{apiVersion: costatus.dev/v1, kind: StatusMirror, metadata: {{name: {name}}}, spec: {{\
         parent: {{apiVersion: {api_version}, kind: Database}}, children: {{kind: StatefulSet}}, \
         fields: [{{from: {READY}, to: {to}}}]}}}}"
    )
}

async fn has_status(env: &TestEnv, name: &str, expected: Value) -> Result<()> {
    let api = databases(env)?;
    wait_for(&format!("{name} to have the status {expected}"), PATIENCE, || async {
        let status = api.get(name).await?.data["status"].take();
        ensure!(status == expected, "{status}");
        Ok(())
    })
    .await
}

/// Waits for the value, and then reads it in kubectl's table.
async fn shows(env: &TestEnv, ready: u32) -> Result<()> {
    has_status(env, "orders", json!({"readyReplicas": ready})).await?;
    let table = env.kubectl("get databases.NAME.example.com").await?;
    assert_eq!(table.split_whitespace().collect::<Vec<_>>(), ["NAME", "READY", "orders", &ready.to_string()]);
    Ok(())
}

#[tokio::test]
async fn the_ready_column_follows_a_stateful_set_even_across_a_restart() -> Result<()> {
    let env = TestEnv::new("mirror-follows").await?;
    let mut operator = env.operator().await?;
    let orders = example("mirror-orders.yaml")?;
    env.apply(&example("mirror-database.yaml")?).await?;
    env.apply(&database("orders")).await?;
    shows(&env, 0).await?;
    env.apply(&orders).await?;
    shows(&env, 3).await?;
    env.apply(&orders.replace("replicas: 3", "replicas: 1")).await?;
    shows(&env, 1).await?;
    env.kubectl("delete statefulset orders").await?;
    shows(&env, 0).await?;

    // With no ready pod, Kubernetes leaves the count out.
    env.apply(&orders).await?;
    has_status(&env, "orders", json!({"readyReplicas": 3})).await?;
    let image = env.fill("NAME.example.com/database:1");
    env.cluster.kubelet().hold(&image);
    has_status(&env, "orders", json!({"readyReplicas": 0})).await?;
    assert_eq!(env.kubectl("get statefulset orders -o jsonpath={.status.readyReplicas}").await?, "");
    env.cluster.kubelet().heal(&image);
    has_status(&env, "orders", json!({"readyReplicas": 3})).await?;

    env.apply(&database("idle")).await?;
    has_status(&env, "idle", json!({"readyReplicas": 0})).await?;
    operator.kill();
    env.kubectl("delete statefulset orders").await?;
    env.apply(&database("new")).await?;
    let mark = env.cluster.audit_mark().await?;
    operator.restart().await?;
    has_status(&env, "orders", json!({"readyReplicas": 0})).await?;
    has_status(&env, "new", json!({"readyReplicas": 0})).await?;
    databases(&env)?.delete("orders", &DeleteParams::default()).await?;
    let name = env.fill("NAME-databases");
    settled(&mirrors(env.cluster)?, &name, |status, ready| {
        status["parents"] == 2 && ready.reason == "AsExpected"
    })
    .await?;
    let mut written: Vec<_> = writes(&env, mark, "databases").await?.into_iter().map(|it| it.name).collect();
    written.sort();
    assert_eq!(written, ["new", "orders"]);
    Ok(())
}

#[tokio::test]
async fn a_mirror_names_each_obstacle_and_goes_on_when_it_is_removed() -> Result<()> {
    let env = TestEnv::new("mirror-names").await?;
    let _operator = unprivileged(&env, "NAME-mirror-databases").await?;
    let (api, first, second) = (mirrors(env.cluster)?, env.fill("NAME-a"), env.fill("NAME-b"));
    env.apply(&mirror("NAME-a", "NAME.example.com/v1", READY)).await?;
    says(&api, &first, "ParentNotInstalled", "does not serve Database").await?;

    env.apply(&database_crd()?.replace("readyReplicas: {", "other: {")).await?;
    env.apply(&database("orders")).await?;
    says(&api, &first, "PermissionMissing", &env.fill(r#"grant "list" on databases.NAME.example.com"#))
        .await?;
    let role = example("rbac-mirror.yaml")?;
    env.apply(&role.replace("[patch]", "[get]")).await?;
    says(&api, &first, "PermissionMissing", &env.fill(r#""patch" on databases.NAME.example.com/status"#))
        .await?;
    env.apply(&role).await?;
    says(&api, &first, "FieldDropped", "orders: the API server dropped status.readyReplicas").await?;

    env.apply(&mirror("NAME-b", "config.openshift.io/v1", READY)).await?;
    says(&api, &second, "InvalidSpec", "never writes to kinds in config.openshift.io").await?;
    env.apply(&mirror("NAME-b", "NAME.example.com/v1", READY)).await?;
    says(&api, &second, "FieldTaken", &format!("{first} already writes {READY}")).await?;
    env.apply(&database_crd()?).await?;
    says(&api, &first, "AsExpected", "").await?;
    has_status(&env, "orders", json!({"readyReplicas": 0})).await?;
    api.delete(&first, &DeleteParams::default()).await?;
    says(&api, &second, "AsExpected", "").await?;
    env.kubectl("delete crd databases.NAME.example.com").await?;
    says(&api, &second, "ParentNotInstalled", "install its CRD").await
}

#[tokio::test]
async fn the_schema_refuses_a_field_outside_the_status() -> Result<()> {
    let env = TestEnv::new("mirror-schema").await?;

    let outside = env.apply(&mirror("NAME-c", "NAME.example.com/v1", "spec.replicas")).await.unwrap_err();
    assert!(format!("{outside:#}").contains("spec.fields[0].to"), "{outside:#}");
    Ok(())
}

/// Creates the Database `orders` with two Deployments that it owns, beside one that it does not. Returns its mirror.
async fn owned_children(env: &TestEnv) -> Result<Spec> {
    // With no status subresource, the object itself is patched.
    env.apply(&database_crd()?.replace("    subresources:\n      status: {}\n", "")).await?;
    env.apply(&database("orders")).await?;
    let uid = databases(env)?.get("orders").await?.metadata.uid.context("a UID")?;
    let owned = format!(
        "ownerReferences: [{{apiVersion: NAME.example.com/v1, kind: Database, name: orders, uid: {uid}}}],"
    );
    for (name, owner) in [("a", &*owned), ("b", &owned), ("stray", "")] {
        let yaml = workload("Deployment", name, &env.image("1"), "");
        env.apply(&yaml.replace("namespace: NAME,", &format!("namespace: NAME, {owner}"))).await?;
    }

    Ok(Spec::new(&env.fill("NAME.example.com/v1"), "Database", WorkloadKind::Deployment).field(READY, READY))
}

#[tokio::test]
async fn the_library_sums_owned_children_once_it_can_write() -> Result<()> {
    let env = TestEnv::new("mirror-library").await?;
    let spec = owned_children(&env).await?;
    let proxy = env.cluster.proxy()?;
    proxy.inject(Fault::new(Effect::Status(500)).writes());

    let mirror = Mirror::new(proxy.client_as(&Identity::admin(env.name))?, &spec)?.within(env.name)?;
    let (sender, mut reports) = tokio::sync::watch::channel(Report::default());
    let _task = AbortOnDropHandle::new(tokio::spawn(
        mirror.run(move |report| drop(sender.send_replace(report.clone()))),
    ));
    let failed =
        reports.wait_for(|report| report.problem.as_ref().is_some_and(|it| it.cause == Cause::WriteError));
    tokio::time::timeout(PATIENCE, failed).await??;
    proxy.heal();
    has_status(&env, "orders", json!({"readyReplicas": 2})).await?;

    let requests = env.requests(AuditMark::default()).await?;
    assert!(requests.iter().all(|it| it.resource.is_empty() || it.namespace == env.name), "{requests:?}");
    Ok(())
}

#[tokio::test]
async fn a_field_that_is_erased_is_restored_without_a_hot_loop() -> Result<()> {
    let env = TestEnv::new("mirror-erased").await?;
    let (spec, api) = (owned_children(&env).await?, databases(&env)?);
    let mirror = Mirror::new(env.cluster.client_as(&Identity::admin(env.name))?, &spec)?.within(env.name)?;
    let _task = AbortOnDropHandle::new(tokio::spawn(mirror.run(|_| {})));
    has_status(&env, "orders", json!({"readyReplicas": 2})).await?;

    let (mark, start) = (env.cluster.audit_mark().await?, Instant::now());
    let theirs = Patch::Merge(json!({"status": {"phase": "Up", "readyReplicas": null}}));
    for _ in 0..60 {
        api.patch("orders", &PatchParams::default(), &theirs).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    has_status(&env, "orders", json!({"phase": "Up", "readyReplicas": 2})).await?;
    let landed = writes(&env, mark, "databases").await?.iter().filter(|it| it.code == 200).count();
    assert!(landed as u64 <= 6 + start.elapsed().as_secs() / 2, "{landed} writes in {:?}", start.elapsed());

    Ok(())
}
