//! Kinds that come, go and move, and the built-in kinds that depend on other objects.

use anyhow::{Result, ensure};
use costatus_devcluster::{Effect, Fault, Options, PATIENCE, wait_for};

use super::{QUEUE, create_queues, fails, queue_crd, reaches, set_condition, was_never_degraded};
use crate::support::{TestEnv, costatus, private_cluster};

const NAMESPACE: &str = "resources: [{apiVersion: v1, kind: Namespace, name: NAME}]";
const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NAME}, spec: {selector: {app: web}, ports: [{port: 443}]}}";

#[tokio::test]
async fn a_crd_that_is_installed_later_moved_and_removed_is_followed() -> Result<()> {
    let env = TestEnv::new("res-late").await?;
    let _operator = env.operator().await?;
    env.config(&format!("version: '1', timeouts: {{error: 1s}}, {QUEUE}")).await?;
    assert_eq!(fails(&env, "WatchError", "does not serve that kind").await?.version(), None);
    create_queues(&env, &["a"]).await?;
    reaches(&env, "1").await?;

    let mark = env.cluster.audit_mark().await?;
    env.apply(&queue_crd(&[("v2", true), ("v1", false)])).await?;
    wait_for("a watch of v2", PATIENCE, || async {
        let requests = env.requests(mark).await?;
        ensure!(
            requests.iter().any(|it| it.verb == "watch" && it.uri.contains(".example.com/v2/")),
            "none yet"
        );
        Ok(())
    })
    .await?;
    // kubectl may have the old version in its cache.
    let patch = r#"{"status":{"conditions":[{"type":"Ready","status":"False","reason":"Jammed"}]}}"#;
    let line = format!("patch queues.v2.NAME.example.com a --subresource=status --type=merge -p {patch}");
    wait_for("kubectl to know v2", PATIENCE, || env.kubectl(&line)).await?;
    fails(&env, "ResourceFailed", "Jammed").await?;

    env.kubectl("delete crd queues.NAME.example.com").await?;
    fails(&env, "WatchError", "does not serve that kind").await?;
    env.config(NAMESPACE).await?;
    env.healthy().await.map(drop)
}

#[tokio::test]
async fn a_watch_ends_with_its_need() -> Result<()> {
    let env = TestEnv::new("res-need").await?;
    create_queues(&env, &["a"]).await?;
    let operator = env.operator().await?;
    let is_watched = || async { Ok::<_, anyhow::Error>(operator.metrics().await?.contains("\"queues.")) };
    env.config(QUEUE).await?;
    env.healthy().await?;
    assert!(is_watched().await?);
    env.config(NAMESPACE).await?;
    wait_for("the watch to end", PATIENCE, || async {
        ensure!(!is_watched().await?, "it is still there");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_kind_that_hangs_or_fails_delays_no_other() -> Result<()> {
    let env = TestEnv::new("res-hangs").await?;
    create_queues(&env, &["a"]).await?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    proxy.inject(Fault::new(Effect::Silence).path("/apis/silent.example.com"));
    proxy.inject(Fault::new(Effect::Status(503)).path("/apis/dead.example.com"));
    let entries = ["silent", "dead", "NAME"].map(|group| {
        format!("{{apiVersion: {group}.example.com/v1, kind: Queue, namespace: NAME, name: a}}")
    });
    env.config(&format!("timeouts: {{error: 1s}}, resources: [{}]", entries.join(", "))).await?;
    set_condition(&env, "a", "Ready", "False", "Jammed").await?;
    let status = env
        .until("the failed Queue and the dead API", |status| {
            ["Jammed", "can't discover dead.example.com"]
                .iter()
                .all(|it| status.message("Degraded").contains(it))
        })
        .await?;
    // The silent one takes two deadlines of a request to be a failure.
    assert!(!status.message("Degraded").contains("silent"), "{status}");
    Ok(())
}

#[tokio::test]
async fn a_webhook_and_a_service_need_a_ready_endpoint() -> Result<()> {
    let env = TestEnv::new("res-hook").await?;
    env.workload("Deployment", "web", "1", "").await?;
    env.apply(SERVICE).await?;
    let hook = |name: &str, policy: &str, service: &str| {
        format!(
            "{{name: {name}.example.com, failurePolicy: {policy}, sideEffects: None, admissionReviewVersions: [v1], \
             clientConfig: {{service: {{namespace: NAME, name: {service}}}}}}}"
        )
    };
    env.apply(&format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, \
         metadata: {{name: NAME}}, webhooks: [{}, {}]}}",
        hook("closed", "Fail", "web"),
        hook("open", "Ignore", "absent")
    ))
    .await?;
    let _operator = env.operator().await?;
    let resources = "resources: [{apiVersion: v1, kind: Service, namespace: NAME, name: web}, \
        {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, name: NAME}]";
    env.config(&format!("timeouts: {{error: 1s}}, {resources}")).await?;
    env.healthy().await?;
    env.kubectl("scale deployment web --replicas=0").await?;
    fails(&env, "ResourceFailed", "Resources: Service NAME/web has failed").await?;
    fails(&env, "ResourceFailed", "ValidatingWebhookConfiguration NAME has failed").await?;
    env.kubectl("scale deployment web --replicas=1").await?;
    env.healthy().await.map(drop)
}

/// An APIService that is down disturbs the whole cluster, and so does a restart of the API server.
#[tokio::test]
async fn a_dead_api_service_in_a_bundle_is_a_failure_and_an_api_outage_is_none() -> Result<()> {
    let cluster = private_cluster(Options::default().nodes(1)).await?;
    cluster.install_crds(costatus()).await?;
    let env = TestEnv::on(cluster, "res-api").await?;
    env.write("b/web.yaml", &crate::support::workload("Deployment", "web", &env.image("1"), ""))?;
    env.write("b/service.yaml", SERVICE)?;
    env.write(
        "b/api.yaml",
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.NAME.example.com}, spec: {\
         group: NAME.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, \
         insecureSkipTLSVerify: true, service: {namespace: NAME, name: web}}}",
    )?;
    let _operator = env.operator().await?;
    env.config("version: '1', timeouts: {error: 1s}, bundle: {name: b}").await?;
    let status = fails(&env, "ResourceFailed", "APIService v1.NAME.example.com has failed").await?;
    assert_eq!((status.version(), status.is("Available")), (None, false));
    cluster.services().start_stand_in(env.name, "web").await?;
    reaches(&env, "1").await?;

    let other = TestEnv::on(cluster, "other").await?;
    create_queues(&other, &["a"]).await?;
    let _operator = other.operator().await?;
    other.config(&format!("version: '1', timeouts: {{error: 2s}}, {QUEUE}")).await?;
    reaches(&other, "1").await?;
    cluster.restart_api_server().await?;
    other.config(&format!("version: '2', timeouts: {{error: 2s}}, {QUEUE}")).await?;
    reaches(&other, "2").await?;
    was_never_degraded(&other).await
}
