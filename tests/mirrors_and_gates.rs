//! StatusMirrors and ReadinessGates.

mod gate;
mod mirror;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use costatus_api::{Condition, ReadinessGate, StatusMirror};
use costatus_devcluster::{AuditEvent, AuditMark, Cluster, Identity, Operator, Options, PATIENCE, wait_for};
use kube::Api;
use kube::api::{DeleteParams, DynamicObject};
use kube::core::ApiResource;
use serde_json::Value;

use crate::support::{TestEnv, costatus, repository};

/// A file of `manifests/examples`, with names that are the test's own.
fn example(file: &str) -> Result<String> {
    let text = std::fs::read_to_string(repository("manifests/examples").join(file))?;
    Ok(text
        .replace("shop", "NAME")
        .replace("example.com", "NAME.example.com")
        .replace("name: costatus-", "name: NAME-"))
}

fn mirrors(cluster: &Cluster) -> Result<Api<DynamicObject>> {
    Ok(Api::all_with(cluster.client()?, &ApiResource::erase::<StatusMirror>(&())))
}

fn gates(cluster: &Cluster, namespace: &str) -> Result<Api<DynamicObject>> {
    Ok(Api::namespaced_with(cluster.client()?, namespace, &ApiResource::erase::<ReadinessGate>(&())))
}

/// Waits until the status is about the present generation and passes `test`, and returns its Ready condition.
async fn settled(
    api: &Api<DynamicObject>,
    name: &str,
    test: impl Fn(&Value, &Condition) -> bool,
) -> Result<Condition> {
    wait_for(&format!("the status of {name}"), PATIENCE, || async {
        let object = api.get(name).await?;
        let status = &object.data["status"];
        let ready = serde_json::from_value(status["conditions"][0].clone()).context("no condition")?;
        ensure!(
            status["observedGeneration"].as_i64() == object.metadata.generation && test(status, &ready),
            "{status}"
        );
        Ok(ready)
    })
    .await
}

/// Waits until the Ready condition has this reason, and this text in its message.
async fn says(api: &Api<DynamicObject>, name: &str, reason: &str, text: &str) -> Result<()> {
    let ready = settled(api, name, |_, ready| ready.reason == reason && ready.message.contains(text)).await?;
    ensure!(ready.status == matches!(reason, "AsExpected" | "Open" | "Closed").into(), "{ready:?}");
    Ok(())
}

/// The operator's writes to objects of one resource.
async fn writes(env: &TestEnv, mark: AuditMark, resource: &str) -> Result<Vec<AuditEvent>> {
    Ok(env.requests(mark).await?.into_iter().filter(|it| it.is_write() && it.resource == resource).collect())
}

/// An operator that has the base role, and the ClusterRole `role` once that exists.
async fn unprivileged(env: &TestEnv, role: &str) -> Result<Operator> {
    let base = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NAME-base}
rules:
- {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [costatus.dev], resources: [operatorconfigs, statusmirrors, readinessgates], verbs: [get, list, watch]}
- {apiGroups: [costatus.dev], resources: [statusmirrors/status, readinessgates/status], verbs: [patch]}
- {apiGroups: [config.openshift.io], resources: [clusteroperators], verbs: [get, list, watch]}
- {apiGroups: [''], resources: [pods], verbs: [list]}";
    env.apply(base).await?;
    for role in ["NAME-base", role] {
        let binding = format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: {role}}}, \
             roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {role}}}, \
             subjects: [{{apiGroup: rbac.authorization.k8s.io, kind: User, name: NAME}}]}}"
        );
        env.apply(&binding).await?;
    }
    let kubeconfig = env.cluster.kubeconfig_as(&Identity::user(env.name))?;
    env.launch()?.kubeconfig(kubeconfig).start(env.cluster).await
}

#[tokio::test]
async fn an_undecodable_object_of_a_crd_that_came_late_says_so() -> Result<()> {
    let cluster = Cluster::start(Options::api_only()).await?;
    let mut crds = [costatus_api::crds(), costatus_api::openshift_crds()].concat();
    let late: Vec<_> = crds
        .extract_if(.., |crd| matches!(&*crd.spec.names.kind, "StatusMirror" | "ReadinessGate"))
        .collect();
    for crd in crds {
        cluster.apply(&serde_json::to_string(&crd)?).await?;
    }
    let _operator = Operator::command([costatus()]).start(&cluster).await?;

    // Another release's schema may take what this one can't read.
    for crd in late {
        let mut crd = serde_json::to_value(crd)?;
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] =
            serde_json::json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        cluster.apply(&crd.to_string()).await?;
    }
    let objects = "
{apiVersion: costatus.dev/v1, kind: StatusMirror, metadata: {name: odd}, spec: {children: {kind: Job}}}
---
{apiVersion: costatus.dev/v1, kind: ReadinessGate, metadata: {name: odd}, spec: {latch: sometimes}}
---
{apiVersion: costatus.dev/v1, kind: ReadinessGate, metadata: {name: good},
 spec: {selector: {}, conditionType: a.example/b, waitFor: {selector: {}}}}";
    cluster.apply(objects).await?;
    says(&mirrors(&cluster)?, "odd", "InvalidSpec", "spec.children.kind: unknown variant `Job`").await?;
    says(&gates(&cluster, "default")?, "odd", "InvalidSpec", "spec.latch: invalid type").await?;
    says(&gates(&cluster, "default")?, "good", "Closed", "waiting for 1 ready pod").await
}

#[tokio::test]
async fn pods_are_watched_only_where_and_while_there_is_a_gate() -> Result<()> {
    let env = TestEnv::new("gate-watches").await?;
    let operator = env.operator().await?;
    // More than it takes for watches of workloads to be merged into one of the whole cluster.
    let namespaces: Vec<_> = (0..10).map(|number| format!("{}-{number}", env.name)).collect();
    for namespace in &namespaces {
        let yaml = format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}\n---\n\
             {{apiVersion: costatus.dev/v1, kind: ReadinessGate, metadata: {{name: NAME, namespace: {namespace}}}, \
             spec: {{selector: {{}}, conditionType: a.example/b, waitFor: {{selector: {{}}}}}}}}"
        );
        env.apply(&yaml).await?;
    }
    for namespace in &namespaces {
        says(&gates(env.cluster, namespace)?, env.name, "Closed", "").await?;
    }
    let requests = env.requests(AuditMark::default()).await?;
    let watched: BTreeSet<_> =
        requests.iter().filter(|it| it.resource == "pods").map(|it| &it.namespace).collect();
    assert_eq!(watched, namespaces.iter().collect());

    let watches_pods = || async { anyhow::Ok(operator.metrics().await?.contains(r#"{resource="pods"}"#)) };
    assert!(watches_pods().await?);
    for namespace in &namespaces {
        gates(env.cluster, namespace)?.delete(env.name, &DeleteParams::default()).await?;
    }
    wait_for("the watches to end", PATIENCE, || async {
        ensure!(!watches_pods().await?, "pods are still watched");
        Ok(())
    })
    .await
}
