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
use crate::support::{Scene, workload};

const READY: &str = "status.readyReplicas";

fn databases(scene: &Scene) -> Result<Api<DynamicObject>> {
    let kind = GroupVersionKind::gvk(&scene.fill("NAME.example.com"), "v1", "Database");
    Ok(Api::namespaced_with(scene.cluster.client()?, scene.name, &ApiResource::from_gvk(&kind)))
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

async fn has_status(scene: &Scene, name: &str, expected: Value) -> Result<()> {
    let api = databases(scene)?;
    wait_for(&format!("{name} to have the status {expected}"), PATIENCE, || async {
        let status = api.get(name).await?.data["status"].take();
        ensure!(status == expected, "{status}");
        Ok(())
    })
    .await
}

/// Waits for the value, and then reads it in kubectl's table.
async fn shows(scene: &Scene, ready: u32) -> Result<()> {
    has_status(scene, "orders", json!({"readyReplicas": ready})).await?;
    let table = scene.kubectl("get databases.NAME.example.com").await?;
    assert_eq!(table.split_whitespace().collect::<Vec<_>>(), ["NAME", "READY", "orders", &ready.to_string()]);
    Ok(())
}

#[tokio::test]
async fn the_ready_column_follows_a_stateful_set_even_across_a_restart() -> Result<()> {
    let scene = Scene::new("mirror-follows").await?;
    let mut operator = scene.operator().await?;
    let orders = example("mirror-orders.yaml")?;
    scene.apply(&example("mirror-database.yaml")?).await?;
    scene.apply(&database("orders")).await?;
    shows(&scene, 0).await?;
    scene.apply(&orders).await?;
    shows(&scene, 3).await?;
    scene.apply(&orders.replace("replicas: 3", "replicas: 1")).await?;
    shows(&scene, 1).await?;
    scene.kubectl("delete statefulset orders").await?;
    shows(&scene, 0).await?;

    // With no ready pod, Kubernetes leaves the count out.
    scene.apply(&orders).await?;
    has_status(&scene, "orders", json!({"readyReplicas": 3})).await?;
    let image = scene.fill("NAME.example.com/database:1");
    scene.cluster.kubelet().hold(&image);
    has_status(&scene, "orders", json!({"readyReplicas": 0})).await?;
    assert_eq!(scene.kubectl("get statefulset orders -o jsonpath={.status.readyReplicas}").await?, "");
    scene.cluster.kubelet().heal(&image);
    has_status(&scene, "orders", json!({"readyReplicas": 3})).await?;

    scene.apply(&database("idle")).await?;
    has_status(&scene, "idle", json!({"readyReplicas": 0})).await?;
    operator.kill();
    scene.kubectl("delete statefulset orders").await?;
    scene.apply(&database("new")).await?;
    let mark = scene.cluster.audit_mark().await?;
    operator.restart().await?;
    has_status(&scene, "orders", json!({"readyReplicas": 0})).await?;
    has_status(&scene, "new", json!({"readyReplicas": 0})).await?;
    databases(&scene)?.delete("orders", &DeleteParams::default()).await?;
    let name = scene.fill("NAME-databases");
    settled(&mirrors(scene.cluster)?, &name, |status, ready| {
        status["parents"] == 2 && ready.reason == "AsExpected"
    })
    .await?;
    let mut written: Vec<_> =
        writes(&scene, mark, "databases").await?.into_iter().map(|it| it.name).collect();
    written.sort();
    assert_eq!(written, ["new", "orders"]);
    Ok(())
}

#[tokio::test]
async fn a_mirror_names_each_obstacle_and_goes_on_when_it_is_removed() -> Result<()> {
    let scene = Scene::new("mirror-names").await?;
    let _operator = unprivileged(&scene, "NAME-mirror-databases").await?;
    let (api, first, second) = (mirrors(scene.cluster)?, scene.fill("NAME-a"), scene.fill("NAME-b"));
    scene.apply(&mirror("NAME-a", "NAME.example.com/v1", READY)).await?;
    says(&api, &first, "ParentNotInstalled", "does not serve Database").await?;

    scene.apply(&database_crd()?.replace("readyReplicas: {", "other: {")).await?;
    scene.apply(&database("orders")).await?;
    says(&api, &first, "PermissionMissing", &scene.fill(r#"grant "list" on databases.NAME.example.com"#))
        .await?;
    let role = example("rbac-mirror.yaml")?;
    scene.apply(&role.replace("[patch]", "[get]")).await?;
    says(&api, &first, "PermissionMissing", &scene.fill(r#""patch" on databases.NAME.example.com/status"#))
        .await?;
    scene.apply(&role).await?;
    says(&api, &first, "FieldDropped", "orders: the API server dropped status.readyReplicas").await?;

    scene.apply(&mirror("NAME-b", "config.openshift.io/v1", READY)).await?;
    says(&api, &second, "InvalidSpec", "never writes to kinds in config.openshift.io").await?;
    scene.apply(&mirror("NAME-b", "NAME.example.com/v1", READY)).await?;
    says(&api, &second, "FieldTaken", &format!("{first} already writes {READY}")).await?;
    scene.apply(&database_crd()?).await?;
    says(&api, &first, "AsExpected", "").await?;
    has_status(&scene, "orders", json!({"readyReplicas": 0})).await?;
    api.delete(&first, &DeleteParams::default()).await?;
    says(&api, &second, "AsExpected", "").await?;
    scene.kubectl("delete crd databases.NAME.example.com").await?;
    says(&api, &second, "ParentNotInstalled", "install its CRD").await
}

#[tokio::test]
async fn the_schema_refuses_a_field_outside_the_status() -> Result<()> {
    let scene = Scene::new("mirror-schema").await?;

    let outside = scene.apply(&mirror("NAME-c", "NAME.example.com/v1", "spec.replicas")).await.unwrap_err();
    assert!(format!("{outside:#}").contains("spec.fields[0].to"), "{outside:#}");
    Ok(())
}

/// Creates the Database `orders` with two Deployments that it owns, beside one that it does not. Returns its mirror.
async fn owned_children(scene: &Scene) -> Result<Spec> {
    // With no status subresource, the object itself is patched.
    scene.apply(&database_crd()?.replace("    subresources:\n      status: {}\n", "")).await?;
    scene.apply(&database("orders")).await?;
    let uid = databases(scene)?.get("orders").await?.metadata.uid.context("a UID")?;
    let owned = format!(
        "ownerReferences: [{{apiVersion: NAME.example.com/v1, kind: Database, name: orders, uid: {uid}}}],"
    );
    for (name, owner) in [("a", &*owned), ("b", &owned), ("stray", "")] {
        let yaml = workload("Deployment", name, &scene.image("1"), "");
        scene.apply(&yaml.replace("namespace: NAME,", &format!("namespace: NAME, {owner}"))).await?;
    }

    Ok(Spec::new(&scene.fill("NAME.example.com/v1"), "Database", WorkloadKind::Deployment)
        .field(READY, READY))
}

#[tokio::test]
async fn the_library_sums_owned_children_once_it_can_write() -> Result<()> {
    let scene = Scene::new("mirror-library").await?;
    let spec = owned_children(&scene).await?;
    let proxy = scene.cluster.proxy()?;
    proxy.inject(Fault::new(Effect::Status(500)).writes());

    let mirror = Mirror::new(proxy.client_as(&Identity::admin(scene.name))?, &spec)?.within(scene.name)?;
    let (sender, mut reports) = tokio::sync::watch::channel(Report::default());
    let _task = AbortOnDropHandle::new(tokio::spawn(
        mirror.run(move |report| drop(sender.send_replace(report.clone()))),
    ));
    let failed =
        reports.wait_for(|report| report.problem.as_ref().is_some_and(|it| it.cause == Cause::WriteError));
    tokio::time::timeout(PATIENCE, failed).await??;
    proxy.heal();
    has_status(&scene, "orders", json!({"readyReplicas": 2})).await?;

    let requests = scene.requests(AuditMark::default()).await?;
    assert!(requests.iter().all(|it| it.resource.is_empty() || it.namespace == scene.name), "{requests:?}");
    Ok(())
}

#[tokio::test]
async fn a_field_that_is_erased_is_restored_without_a_hot_loop() -> Result<()> {
    let scene = Scene::new("mirror-erased").await?;
    let (spec, api) = (owned_children(&scene).await?, databases(&scene)?);
    let mirror =
        Mirror::new(scene.cluster.client_as(&Identity::admin(scene.name))?, &spec)?.within(scene.name)?;
    let _task = AbortOnDropHandle::new(tokio::spawn(mirror.run(|_| {})));
    has_status(&scene, "orders", json!({"readyReplicas": 2})).await?;

    let (mark, start) = (scene.cluster.audit_mark().await?, Instant::now());
    let theirs = Patch::Merge(json!({"status": {"phase": "Up", "readyReplicas": null}}));
    for _ in 0..60 {
        api.patch("orders", &PatchParams::default(), &theirs).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    has_status(&scene, "orders", json!({"phase": "Up", "readyReplicas": 2})).await?;
    let landed = writes(&scene, mark, "databases").await?.iter().filter(|it| it.code == 200).count();
    assert!(landed as u64 <= 6 + start.elapsed().as_secs() / 2, "{landed} writes in {:?}", start.elapsed());

    Ok(())
}
