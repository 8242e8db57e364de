//! What the API server finds behind a Service.

use anyhow::ensure;
use costatus_devcluster::{Cluster, Options, PATIENCE, wait_for};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use crate::{expect, get, shared};

/// The Service `backend` with one pod, whose image is named after the namespace.
async fn create_backend(cluster: &Cluster, namespace: &str, type_: &str) {
    cluster.create_namespace(namespace).await.unwrap();
    let yaml = format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: backend, namespace: {namespace}, labels: {{app: backend}}}},
          spec: {{containers: [{{name: c, image: {namespace}}}]}}}}
---
{{apiVersion: v1, kind: Service, metadata: {{name: backend, namespace: {namespace}}},
  spec: {{type: {type_}, selector: {{app: backend}}, ports: [{{port: 443}}]}}}}"
    );
    cluster.apply(&yaml).await.unwrap();
}

/// A webhook for the Secrets of one namespace.
async fn create_webhook(cluster: &Cluster, namespace: &str, client_config: &str) {
    let yaml = format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
          metadata: {{name: {namespace}}}, webhooks: [{{name: hook.example.com, clientConfig: {{{client_config}}},
            namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {namespace}}}}},
            rules: [{{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [secrets]}}],
            sideEffects: None, admissionReviewVersions: [v1]}}]}}"
    );
    cluster.apply(&yaml).await.unwrap();
}

/// Waits until the answer to a new Secret has these words.
async fn expect_admission(cluster: &Cluster, namespace: &str, words: &str) {
    let check = || async {
        let output = cluster
            .kubectl(&["create", "secret", "generic", "s", "--dry-run=server", "-n", namespace])
            .await?;
        ensure!(output.stdout.contains(words) || output.stderr.contains(words), "{output:?}");
        Ok(())
    };
    wait_for(words, PATIENCE, check).await.unwrap();
}

#[tokio::test]
async fn an_api_service_is_available_only_with_a_stand_in() {
    // An APIService that is down stalls the garbage collector, and the deletion of namespaces.
    let cluster = Cluster::start(Options::default().nodes(1)).await.unwrap();
    create_backend(&cluster, "api", "ClusterIP").await;
    let api_service =
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com},
        spec: {group: example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100,
               insecureSkipTLSVerify: true, service: {namespace: api, name: backend}}}";
    cluster.apply(api_service).await.unwrap();
    let reason_is = async |reason| {
        expect(&cluster, "apiservice v1.example.com", "{.status.conditions[0].reason}", reason).await
    };
    reason_is("FailedDiscoveryCheck").await;
    cluster.services().start_stand_in("api", "backend").await.unwrap();
    reason_is("Passed").await;
    let discovery = || async { cluster.kubectl(&["api-resources"]).await?.ok() };
    wait_for("a discovery with no error", PATIENCE, discovery).await.unwrap();
    cluster.services().stop_stand_in("api", "backend").await.unwrap();
    reason_is("FailedDiscoveryCheck").await;
    cluster.services().start_all_stand_ins();
    cluster.restart_api_server().await.unwrap();
    reason_is("Passed").await;
}

#[tokio::test]
async fn a_webhook_needs_a_stand_in_and_a_ready_pod() {
    let cluster = shared().await;
    create_backend(cluster, "hook", "ClusterIP").await;
    create_webhook(cluster, "hook", "service: {namespace: hook, name: backend}").await;
    expect_admission(cluster, "hook", "the Service hook/backend has no stand-in").await;
    cluster.services().start_stand_in("hook", "backend").await.unwrap();
    expect_admission(cluster, "hook", "secret/s created").await;
    cluster.kubelet().hold("hook");
    expect_admission(cluster, "hook", "the Service hook/backend has no ready endpoint").await;
}

#[tokio::test]
async fn a_webhooks_url_reaches_only_127_0_0_1() {
    let cluster = shared().await;
    cluster.create_namespace("url").await.unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    create_webhook(cluster, "url", &format!("url: 'https://localhost:{port}'")).await;
    expect_admission(cluster, "url", "the local cluster looks up no names").await;

    create_webhook(cluster, "url", &format!("url: 'https://127.0.0.1:{port}'")).await;
    let first_byte = async { listener.accept().await.unwrap().0.read_u8().await.unwrap() };
    tokio::select! {
        byte = first_byte => assert_eq!(byte, 22, "a TLS handshake"),
        () = expect_admission(cluster, "url", "secret/s created") => panic!("the webhook was not called"),
    }
}

#[tokio::test]
async fn a_load_balancer_has_an_address_unless_it_is_withheld() {
    let cluster = shared().await;
    create_backend(cluster, "balanced", "LoadBalancer").await;
    let (service, path) = ("service backend -n balanced", "{.status.loadBalancer.ingress[*].ip}");
    let has_address = || async {
        let address = get(cluster, service, path).await?;
        ensure!(address.starts_with("192.0.2."), "{address:?}");
        Ok(())
    };
    wait_for("an address", PATIENCE, has_address).await.unwrap();
    cluster.services().withhold_address("balanced", "backend");
    expect(cluster, service, path, "").await;
    cluster.services().grant_address("balanced", "backend");
    wait_for("an address again", PATIENCE, has_address).await.unwrap();
}
