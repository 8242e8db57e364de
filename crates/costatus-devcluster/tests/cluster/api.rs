use costatus_devcluster::{Cluster, Identity, Options, PATIENCE};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;

use crate::shared;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteroperators.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: ClusterOperator, plural: clusteroperators}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

#[tokio::test]
async fn the_audit_log_tells_users_apart_and_rbac_holds() {
    let cluster = shared().await;
    cluster.create_namespace("audit").await.unwrap();
    let token = cluster.kubectl(&["create", "token", "default", "-n", "audit"]).await.unwrap().ok().unwrap();
    let mark = cluster.audit_mark().await.unwrap();
    for identity in [Identity::admin("ann"), Identity::user("bob"), Identity::Token(token.trim().into())] {
        let maps = Api::<ConfigMap>::namespaced(cluster.client_as(&identity).unwrap(), "audit");
        maps.get("absent").await.unwrap_err();
    }
    let events = cluster.audit_since(mark).await.unwrap();
    let ours = events.iter().filter(|event| event.namespace == "audit");
    let mut seen: Vec<_> =
        ours.map(|e| format!("{} {} {}/{} {}", e.user, e.verb, e.resource, e.name, e.code)).collect();
    seen.sort();
    let account = "system:serviceaccount:audit:default get configmaps/absent 403";
    assert_eq!(seen, ["ann get configmaps/absent 404", "bob get configmaps/absent 403", account]);
}

#[tokio::test]
async fn pod_security_is_enforced() {
    let yaml = "
apiVersion: v1
kind: Namespace
metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: strict}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: strict}, spec: {containers: [{name: c, image: c}]}}
";
    let output =
        shared().await.kubectl_with_stdin(&["apply", "--server-side", "-f", "-"], yaml).await.unwrap();
    assert!(output.stderr.contains("violates PodSecurity"), "{output:?}");
}

#[tokio::test]
async fn a_history_has_every_version_across_a_restart_and_a_compaction() {
    let cluster = Cluster::start(Options::api_only()).await.unwrap();
    cluster.apply(CRD).await.unwrap();
    let publish = async |name: &str, version: &str| {
        let yaml = format!(
            "{{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {{name: {name}}},
              status: {{versions: [{{name: operator, version: '{version}'}}]}}}}"
        );
        cluster.apply(&yaml).await.unwrap();
    };
    publish("dns", "1").await;
    let history = cluster.history("dns").await.unwrap();
    publish("dns", "2").await;
    publish("dns-other", "9").await;
    history.wait_until("version 2", PATIENCE, |status| status.version() == Some("2")).await.unwrap();
    cluster.compact_etcd().await.unwrap();
    cluster.stop_api_server().await;
    cluster.client().unwrap().apiserver_version().await.unwrap_err();
    cluster.start_api_server().await.unwrap();
    publish("dns", "3").await;
    publish("dns", "4").await;
    cluster.oc(&["delete", "clusteroperator", "dns"]).await.unwrap().ok().unwrap();
    history.catch_up().await.unwrap();
    let records = history.records();
    let versions: Vec<_> = records.iter().map(|record| record.object.as_ref()?.status.version()).collect();
    assert_eq!(versions, [Some("1"), Some("2"), Some("3"), Some("4"), None]);

    let folder = cluster.dir().to_owned();
    drop(cluster);
    assert!(!folder.exists());
    assert_eq!(crate::leaks::processes_in(&folder), [""; 0]);
}
