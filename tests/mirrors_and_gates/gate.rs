//! Pods wait for what they need.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{AuditEvent, AuditMark, Effect, Fault, Identity, PATIENCE, wait_for};
use costatus_kube::status_writer::patch_status;
use costatus_manager::gate::{Cause, Gate, Report, Spec, WaitFor};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, PodCondition};
use kube::Api;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::core::ApiResource;
use serde_json::{Value, from_value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{example, gates, says, settled, unprivileged, writes};
use crate::support::TestEnv;

const TYPE: &str = "example.com/db-ready";

fn pods(env: &TestEnv) -> Result<Api<Pod>> {
    Ok(Api::namespaced(env.cluster.client()?, env.name))
}

fn gate(name: &str, rest: &str) -> String {
    format!(
        "{{apiVersion: costatus.dev/v1, kind: ReadinessGate, metadata: {{name: {name}, namespace: NAME}}, \
         spec: {{selector: {{matchLabels: {{app: web}}}}, conditionType: {TYPE}, {rest}}}}}"
    )
}

async fn create(api: &Api<Pod>, name: &str, app: &str, mut spec: Value) -> Result<()> {
    spec["containers"] = json!([{"name": "main", "image": "example.invalid/gated:1"}]);
    let pod = from_value(json!({"metadata": {"name": name, "labels": {"app": app}}, "spec": spec}))?;
    Ok(api.create(&PostParams::default(), &pod).await.map(drop)?)
}

fn gated() -> Value {
    json!({"nodeName": "node-1", "readinessGates": [{"conditionType": TYPE}]})
}

/// No kubelet runs it, so its status is the test's.
fn unscheduled() -> Value {
    json!({"schedulerName": "none"})
}

async fn set(api: &Api<Pod>, name: &str, type_: &str, status: &str) -> Result<()> {
    let patch = Patch::Strategic(json!({"status": {"conditions": [{"type": type_, "status": status}]}}));
    Ok(api.patch_status(name, &PatchParams::default(), &patch).await.map(drop)?)
}

fn conditions<'a>(pod: &'a Pod, type_: &str) -> Vec<&'a PodCondition> {
    pod.status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten())
        .filter(|it| it.type_ == type_)
        .collect()
}

/// Waits until exactly `count` web pods have one condition of that type, with that status. Returns them.
async fn web_pods(api: &Api<Pod>, count: usize, type_: &str, status: &str) -> Result<Vec<Pod>> {
    wait_for(&format!("{count} pods with {type_}={status}"), PATIENCE, || async {
        // Long lists in quick succession would slow down the very thing that is awaited.
        tokio::time::sleep(Duration::from_millis(5 * count as u64)).await;
        let mut pods = api.list(&ListParams::default().labels("app=web")).await?.items;
        pods.retain(|pod| matches!(conditions(pod, type_)[..], [only] if only.status == status));
        ensure!(pods.len() == count, "{} pods", pods.len());
        Ok(pods)
    })
    .await
}

#[tokio::test]
async fn web_pods_turn_ready_only_after_a_database_pod_does() -> Result<()> {
    let env = TestEnv::new("gate-example").await?;
    let mut operator = unprivileged(&env, "NAME-gates").await?;
    let (api, pods, name) = (gates(env.cluster, env.name)?, pods(&env)?, env.fill("NAME-web-needs-db"));
    let (yaml, role) = (example("gate-web-needs-db.yaml")?, example("rbac-gate.yaml")?);
    let (type_, kubelet) = (env.fill("NAME.example.com/db-ready"), env.cluster.kubelet());
    kubelet.hold(&env.image("db"));
    env.workload("StatefulSet", "db", "db", "").await?;
    env.apply(&yaml).await?;
    says(&api, &name, "PermissionMissing", r#"grant "watch" on pods in namespace gate-example"#).await?;
    env.apply(&role.replace("[patch]", "[get]")).await?;
    says(&api, &name, "PermissionMissing", r#"grant "patch" on pods/status"#).await?;
    env.apply(&role).await?;

    web_pods(&pods, 2, "ContainersReady", "True").await?;
    for pod in web_pods(&pods, 2, &type_, "False").await? {
        assert_eq!(
            conditions(&pod, &type_)[0].message.as_deref(),
            Some("waiting for 1 ready pod matching app=db")
        );
        assert_eq!(conditions(&pod, "Ready")[0].status, "False");
    }
    kubelet.heal(&env.image("db"));
    web_pods(&pods, 2, "Ready", "True").await?;
    says(&api, &name, "Open", "").await?;

    // The latch is kept in the pods, so it outlasts both the database and the operator. A new pod waits.
    let mark = env.cluster.audit_mark().await?;
    kubelet.hold(&env.image("db"));
    says(&api, &name, "Closed", "").await?;
    operator.restart().await?;
    let more = yaml.replace("replicas: 2", "replicas: 3");
    env.apply(&more).await?;
    web_pods(&pods, 1, &type_, "False").await?;
    settled(&api, &name, |status, _| status["pods"] == 3 && status["openPods"] == 2).await?;
    assert_eq!(writes(&env, mark, "pods").await?.len(), 1);

    env.apply(&more.replace("  waitFor:", "  latch: false\n  waitFor:")).await?;
    web_pods(&pods, 3, "Ready", "False").await?;
    Ok(())
}

#[tokio::test]
async fn two_hundred_pods_open_with_one_write_each_while_the_kubelet_writes_too() -> Result<()> {
    let env = TestEnv::new("gate-many").await?;
    let _operator = env.operator().await?;
    let (api, pods) = (gates(env.cluster, env.name)?, &pods(&env)?);
    env.apply(&gate("NAME", "waitFor: {selector: {matchLabels: {app: db}}}")).await?;
    create(pods, "db", "db", unscheduled()).await?;
    let web = |number| async move { create(pods, &format!("web-{number}"), "web", gated()).await };
    stream::iter(0..200).map(web).buffer_unordered(8).try_collect::<()>().await?;
    web_pods(pods, 200, "ContainersReady", "True").await?;
    let before = web_pods(pods, 200, TYPE, "False").await?;
    assert_eq!(writes(&env, AuditMark::default(), "pods").await?.len(), 200);

    let mark = env.cluster.audit_mark().await?;
    env.cluster.kubelet().keep_rewriting(env.name, PATIENCE);
    let by_kubelet = |it: &AuditEvent| it.user == "devcluster-kubelet" && it.namespace == env.name;
    wait_for("the kubelet to rewrite", PATIENCE, || async {
        env.cluster.audit_since(mark).await?.into_iter().find(by_kubelet).context("no write")
    })
    .await?;
    let start = Timestamp::now();
    set(pods, "db", "Ready", "True").await?;
    settled(&api, env.name, |status, _| status["openPods"] == 200).await?;
    env.cluster.kubelet().keep_rewriting(env.name, Duration::ZERO);
    for (before, after) in before.iter().zip(web_pods(pods, 200, "Ready", "True").await?) {
        assert!(matches!(conditions(&after, TYPE)[..], [only] if only.status == "True"), "{after:?}");
        for type_ in ["Initialized", "ContainersReady"] {
            assert_eq!(conditions(before, type_), conditions(&after, type_));
        }
        // The server's own record of which fields the gate has set.
        let mut managers = after.metadata.managed_fields.iter().flatten();
        let ours = managers.find(|it| it.manager.as_deref() == Some("costatus")).context("our fields")?;
        let fields = json!(ours.fields_v1).to_string();
        assert!(fields.matches("\"k:").count() == 1 && fields.contains(TYPE), "{fields}");
    }

    let ours = writes(&env, mark, "pods").await?;
    assert!(ours.iter().all(|it| it.code == 200 && it.subresource == "status"), "{ours:?}");
    assert_eq!((ours.len(), ours.iter().map(|it| &it.name).collect::<BTreeSet<_>>().len()), (200, 200));
    let end = ours.iter().map(|it| it.at).max().context("a write")?;
    let audit = env.cluster.audit_since(mark).await?;
    let raced = audit.iter().filter(|it| by_kubelet(it) && (start..end).contains(&it.at)).count();
    assert!(raced > 0, "the kubelet did not write meanwhile");
    println!(
        "200 pods opened in {:.2} s, among {raced} kubelet writes",
        end.duration_since(start).as_secs_f64()
    );
    Ok(())
}

#[tokio::test]
async fn a_gate_leaves_the_conditions_that_are_not_its_own() -> Result<()> {
    let env = TestEnv::new("gate-others").await?;
    let _operator = env.operator().await?;
    let (api, pods) = (gates(env.cluster, env.name)?, pods(&env)?);
    let (first, second) = (env.fill("NAME-a"), env.fill("NAME-b"));
    create(&pods, "ours", "web", gated()).await?;
    create(&pods, "undeclared", "web", unscheduled()).await?;
    create(&pods, "unselected", "other", gated()).await?;
    create(&pods, "theirs", "web", gated()).await?;
    env.costatus(&format!("condition set pod/theirs {TYPE}=False --reason ByHand -n NAME")).await?.ok()?;
    env.apply(&gate("NAME-a", "waitFor: {clusterOperator: NAME}")).await?;
    says(&api, &first, "ConditionTaken", "theirs (by another controller)").await?;
    env.apply(&gate("NAME-b", "waitFor: {selector: {}}, latch: false")).await?;
    says(&api, &second, "ConditionTaken", &format!("ours (by ReadinessGate {first})")).await?;
    pods.delete("theirs", &DeleteParams::default()).await?;
    says(&api, &first, "Closed", "gate-others to be Available; not holding 1 selected pod").await?;

    env.workload("Deployment", "agent", "1", "").await?;
    env.config("workloads: [{kind: Deployment, namespace: NAME, name: agent}]").await?;
    web_pods(&pods, 1, "Ready", "True").await?;
    let written = writes(&env, AuditMark::default(), "pods").await?;
    assert_eq!(written.iter().map(|it| &it.name).collect::<Vec<_>>(), ["ours", "ours"]);

    api.delete(&first, &DeleteParams::default()).await?;
    says(&api, &second, "Open", "").await
}

#[tokio::test]
async fn a_gate_closes_when_its_cluster_operator_is_removed() -> Result<()> {
    let env = TestEnv::new("gate-removed").await?;
    let _operator = env.operator().await?;
    let api = gates(env.cluster, env.name)?;
    env.apply(&gate("NAME", "waitFor: {clusterOperator: NAME}")).await?;
    env.workload("Deployment", "agent", "1", "").await?;
    env.config("workloads: [{kind: Deployment, namespace: NAME, name: agent}]").await?;
    says(&api, env.name, "Open", "").await?;

    env.config("managementState: Removed").await?;
    env.until("the removal", |status| status.reason("Available") == "Removed").await?;
    says(&api, env.name, "Closed", "gate-removed to be Available").await
}

#[tokio::test]
async fn the_schema_refuses_a_condition_that_kubernetes_writes() -> Result<()> {
    let env = TestEnv::new("gate-schema").await?;

    let refused =
        env.apply(&gate("NAME-c", "waitFor: {selector: {}}").replace(TYPE, "Ready")).await.unwrap_err();
    assert!(format!("{refused:#}").contains("Kubernetes itself writes that condition"), "{refused:#}");
    Ok(())
}

/// Creates a web pod and a ready database pod, and returns a gate between them that does not latch.
async fn web_needs_db(pods: &Api<Pod>) -> Result<Spec> {
    create(pods, "web", "web", gated()).await?;
    create(pods, "db", "db", unscheduled()).await?;
    set(pods, "db", "Ready", "True").await?;
    let app = |name| from_value(json!({"matchLabels": {"app": name}}));
    Ok(Spec::new(app("web")?, TYPE, WaitFor::pods(app("db")?, 1)).latch(false))
}

#[tokio::test]
async fn the_library_writes_nothing_while_it_cannot_watch() -> Result<()> {
    let env = TestEnv::new("gate-library").await?;
    let (pods, proxy) = (pods(&env)?, env.cluster.proxy()?);
    let spec = web_needs_db(&pods).await?;
    let broken = proxy.inject(Fault::new(Effect::Status(500)).watches());
    let gate = Gate::new(proxy.client_as(&Identity::admin(env.name))?, env.name, &spec)?;
    let (sender, mut reports) = tokio::sync::watch::channel(Report::default());
    let _task = AbortOnDropHandle::new(tokio::spawn(
        gate.run(move |report| drop(sender.send_replace(report.clone()))),
    ));
    let failed =
        reports.wait_for(|report| report.problem.as_ref().is_some_and(|it| it.cause == Cause::WatchError));
    tokio::time::timeout(PATIENCE, failed).await??;
    broken.wait_for_hits(3).await?;
    assert!(writes(&env, AuditMark::default(), "pods").await?.is_empty());
    proxy.heal();
    web_pods(&pods, 1, "Ready", "True").await?;

    Ok(())
}

#[tokio::test]
async fn a_terminating_pod_does_not_count_as_ready() -> Result<()> {
    let env = TestEnv::new("gate-terminating").await?;
    let pods = pods(&env)?;
    let gate = Gate::new(env.cluster.client()?, env.name, &web_needs_db(&pods).await?)?;
    let _task = AbortOnDropHandle::new(tokio::spawn(gate.run(|_| {})));
    web_pods(&pods, 1, "Ready", "True").await?;

    let linger = Patch::Merge(json!({"metadata": {"finalizers": ["example.com/linger"]}}));
    pods.patch("db", &PatchParams::default(), &linger).await?;
    pods.delete("db", &DeleteParams::default()).await?;
    web_pods(&pods, 1, "Ready", "False").await?;
    assert_eq!(conditions(&pods.get("db").await?, "Ready")[0].status, "True");
    Ok(())
}

#[tokio::test]
async fn a_write_for_an_earlier_pod_of_the_same_name_is_neither_stored_nor_an_error() -> Result<()> {
    let env = TestEnv::new("gate-reborn").await?;
    let pods = pods(&env)?;
    create(&pods, "web", "web", unscheduled()).await?;
    let earlier: costatus_core::metadata::Identity = from_value(json!(pods.get("web").await?.metadata))?;
    pods.delete("web", &DeleteParams::default()).await?;
    create(&pods, "web", "web", unscheduled()).await?;

    let status = json!({"conditions": [{"type": TYPE, "status": "True"}]});
    let patch = Patch::Strategic(json!({"metadata": {"uid": earlier.uid}, "status": status}));
    let (client, resource) = (env.cluster.client()?, ApiResource::erase::<Pod>(&()));
    assert_eq!(patch_status::<Pod>(&client, &resource, true, &earlier, &patch).await, Ok(None));
    assert!(conditions(&pods.get("web").await?, TYPE).is_empty());
    Ok(())
}
