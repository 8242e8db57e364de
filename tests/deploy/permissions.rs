//! A missing permission says what to grant, and granting it is enough.

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{Behaviour, Identity, Operator, PATIENCE, Status, wait_for};
use k8s_openapi::api::rbac::v1::{ClusterRole, Role};
use serde_json::json;

use super::rendered::Rendered;
use crate::support::TestEnv;

/// Starts the test's operator with the base roles, less any rule about `without`.
async fn confined(env: &TestEnv, without: &[&str]) -> Result<Operator> {
    let base = Rendered::build("base", &[], "").await?;
    let mut rules = base.get::<ClusterRole>("ClusterRole", "costatus")?.rules.context("no rules")?;
    for resources in rules.iter_mut().filter_map(|rule| rule.resources.as_mut()) {
        resources.retain(|resource| !without.contains(&resource.as_str()));
    }
    rules.retain(|rule| rule.resources.as_ref().is_some_and(|resources| !resources.is_empty()));
    env.cluster.create_namespace(&env.fill("NAME-operator")).await?;
    grant(env, "base", None, &json!(rules)).await?;
    grant(env, "own", Some("NAME-operator"), &json!(base.get::<Role>("Role", "costatus")?.rules)).await?;
    let kubeconfig = env.cluster.kubeconfig_as(&Identity::user(env.name))?;
    env.launch()?.kubeconfig(kubeconfig).start(env.cluster).await
}

async fn grant(env: &TestEnv, name: &str, namespace: Option<&str>, rules: &serde_json::Value) -> Result<()> {
    let (group, name) = ("rbac.authorization.k8s.io", format!("NAME-{name}"));
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    let (version, metadata) = (format!("{group}/v1"), json!({"name": name, "namespace": namespace}));
    let role = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules});
    let binding = json!({
        "apiVersion": version, "kind": format!("{kind}Binding"), "metadata": metadata,
        "roleRef": {"apiGroup": group, "kind": kind, "name": name},
        "subjects": [{"apiGroup": group, "kind": "User", "name": "NAME"}],
    });
    env.apply(&format!("{role}\n---\n{binding}")).await
}

async fn asks_for(env: &TestEnv, reason: &str, permission: &str) -> Result<()> {
    let text = env.fill(&format!("missing permission: grant {permission} in namespace NAME"));
    let asked = env.until(&text, |status| {
        status.is("Degraded")
            && status.reason("Degraded") == reason
            && status.message("Degraded").contains(&text)
    });
    asked.await.map(drop)
}

#[tokio::test]
async fn a_kind_that_cannot_be_listed_is_named_while_other_sources_go_on() -> Result<()> {
    let env = TestEnv::new("unlisted").await?;
    let _operator = confined(&env, &["daemonsets"]).await?;
    env.workload("DaemonSet", "a", "1", "").await?;
    let mark = env.cluster.audit_mark().await?;
    let workloads =
        "{kind: DaemonSet, namespace: NAME, name: a}, {kind: Deployment, namespace: NAME, name: b}";
    env.config(&format!("timeouts: {{error: 1s}}, workloads: [{workloads}]")).await?;
    env.until("both sources", |status| status.blames("DaemonSets") && status.blames("Deployments")).await?;
    env.workload("Deployment", "b", "1", "").await?;
    env.until("the other source to recover", |status| !status.blames("Deployments")).await?;
    asks_for(&env, "WatchError", "\"list\" on daemonsets.apps").await?;

    let tries = wait_for("seven refusals", PATIENCE, || async {
        let mut tries = env.requests(mark).await?;
        tries.retain(|request| request.code == 403);
        ensure!(tries.len() >= 7, "{} refusals", tries.len());
        Ok(tries)
    });
    let tries = tries.await?;
    assert!(tries.iter().all(|request| request.resource == "daemonsets"), "{tries:?}");
    // A busy machine can only lengthen a pause.
    assert!(tries[6].at.duration_since(tries[5].at).as_secs() >= 1, "{tries:?}");

    let rule = |verbs: &[&str]| json!([{"apiGroups": ["apps"], "resources": ["daemonsets"], "verbs": verbs}]);
    grant(&env, "more", Some("NAME"), &rule(&["list"])).await?;
    asks_for(&env, "WatchError", "\"watch\" on daemonsets.apps").await?;
    grant(&env, "more", Some("NAME"), &rule(&["list", "watch"])).await?;
    env.healthy().await.map(drop)
}

#[tokio::test]
async fn a_bundle_asks_for_each_verb_that_it_lacks() -> Result<()> {
    let env = TestEnv::new("ungranted").await?;
    env.write("NAME/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: NAME}}")?;
    let _operator = confined(&env, &[]).await?;
    env.config("version: '1', timeouts: {error: 1s}, bundle: {name: NAME}").await?;
    let rule = |verbs: &[&str]| json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]);
    asks_for(&env, "ApplyError", "\"list\" on configmaps").await?;
    grant(&env, "more", Some("NAME"), &rule(&["get", "list", "watch"])).await?;
    asks_for(&env, "ApplyError", "\"patch\" on configmaps").await?;
    grant(&env, "more", Some("NAME"), &rule(&["get", "list", "watch", "patch"])).await?;
    asks_for(&env, "ApplyError", "\"create\" on configmaps").await?;
    grant(&env, "more", Some("NAME"), &rule(&["get", "list", "watch", "patch", "create"])).await?;
    assert_eq!(env.healthy().await?.version(), Some("1"));
    env.kubectl("get configmap a").await.map(drop)
}

#[tokio::test]
async fn with_fewer_rights_on_pods_and_events_it_says_what_it_cannot_see_and_is_not_degraded_for_that()
-> Result<()> {
    let env = TestEnv::new("oldroles").await?;
    let (_operator, kubelet) = (confined(&env, &["pods", "events"]).await?, env.cluster.kubelet());
    let says = async |type_, text: &str| {
        let text = env.fill(text);
        env.until(&text, |status| status.message(type_).contains(&text)).await.map(drop)
    };
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(&format!("version: '1', timeouts: {{error: 2s}}, {}", crate::support::AGENT)).await?;
    assert_eq!(env.healthy().await?.version(), Some("1"));
    kubelet.set_image(&env.image("2"), Behaviour::Unready);
    env.workload("DaemonSet", "agent", "2", "").await?;
    says(
        "Progressing",
        r#"only its counts are known: missing permission: grant "list" on pods in namespace NAME"#,
    )
    .await?;

    // With list alone, the pods are polled.
    grant(
        &env,
        "more",
        Some("NAME"),
        &json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]),
    )
    .await?;
    says("Progressing", r#"can't be read: missing permission: grant "list" on events in namespace NAME"#)
        .await?;
    env.always(0, "free of failure", |status: &Status| status.is_not("Degraded")).await?;
    env.workload("DaemonSet", "agent", "crashloop", "").await?;
    says("Degraded", "is crash-looping (container main: exit code 1, Error").await?;
    env.workload("DaemonSet", "agent", "3", "").await?;
    env.healthy().await?;
    env.always(0, "free of WatchError", |status| status.reason("Degraded") != "WatchError").await
}

#[tokio::test]
async fn the_base_role_reads_every_built_in_kind_that_has_a_rule() -> Result<()> {
    let env = TestEnv::new("built-in").await?;
    let _operator = confined(&env, &[]).await?;
    let kinds = [
        ("v1", "Pod"),
        ("v1", "Service"),
        ("v1", "PersistentVolumeClaim"),
        ("batch/v1", "Job"),
        ("batch/v1", "CronJob"),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
        ("apiregistration.k8s.io/v1", "APIService"),
        ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
        ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
        ("config.openshift.io/v1", "ClusterOperator"),
        ("discovery.k8s.io/v1", "EndpointSlice"),
        ("storage.k8s.io/v1", "StorageClass"),
        ("v1", "ConfigMap"),
    ];
    let entries = kinds.map(|(version, kind)| {
        format!("{{apiVersion: {version}, kind: {kind}, namespace: NAME, name: absent}}")
    });
    env.config(&format!("timeouts: {{error: 1s}}, resources: [{}]", entries.join(", "))).await?;
    let advice = env.fill(
        "ConfigMap can't be judged: missing permission: grant \"list\" on configmaps in namespace NAME",
    );
    env.until("all but the ConfigMap to be missing", |status| {
        let message = status.message("Degraded");
        message.matches("does not exist").count() == kinds.len() - 1 && message.contains(&advice)
    })
    .await?;
    grant(
        &env,
        "more",
        Some("NAME"),
        &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}]),
    )
    .await?;
    env.until("the grant", |status| {
        status.message("Degraded").matches("does not exist").count() == kinds.len()
    })
    .await
    .map(drop)
}

#[tokio::test]
async fn with_older_roles_an_object_of_a_bundle_that_cannot_be_judged_is_a_note() -> Result<()> {
    let env = TestEnv::new("old-roles").await?;
    let spec = "{storageClassName: any, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let claim = format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: a, namespace: NAME}}, spec: {spec}}}"
    );
    env.write("NAME/a.yaml", &claim)?;
    let _operator = confined(&env, &["storageclasses"]).await?;
    let rules = json!([{"apiGroups": [""], "resources": ["persistentvolumeclaims"], "verbs": ["*"]}]);
    grant(&env, "more", Some("NAME"), &rules).await?;
    env.config("version: '1', bundle: {name: NAME}").await?;
    let status = env.healthy().await?;
    let note = "is not judged: missing permission: grant \"list\" on storageclasses.storage.k8s.io";
    assert!(status.version() == Some("1") && status.message("Progressing").contains(note), "{status}");
    Ok(())
}

#[tokio::test]
async fn a_resource_that_may_be_listed_and_not_watched_asks_for_watch() -> Result<()> {
    let env = TestEnv::new("list-only").await?;
    let _operator = confined(&env, &[]).await?;
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]);
    grant(&env, "more", Some("NAME"), &rules).await?;
    env.config(
        "timeouts: {error: 1s}, resources: [{apiVersion: v1, kind: ConfigMap, namespace: NAME, name: a}]",
    )
    .await?;
    asks_for(&env, "WatchError", "\"watch\" on configmaps").await
}

#[tokio::test]
async fn a_namespace_that_may_not_be_read_hides_no_other() -> Result<()> {
    let env = TestEnv::new("one-closed").await?;
    let _operator = confined(&env, &[]).await?;
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}]);
    grant(&env, "more", Some("NAME"), &rules).await?;
    let entry =
        |namespace| format!("{{apiVersion: v1, kind: ConfigMap, namespace: {namespace}, name: absent}}");
    env.config(&format!("timeouts: {{error: 1s}}, resources: [{}, {}]", entry("NAME"), entry("default")))
        .await?;
    let lines = [&env.fill("ConfigMap NAME/absent does not exist"), "on configmaps in namespace default"];
    env.until("both", |status| lines.iter().all(|line| status.message("Degraded").contains(line))).await?;
    grant(&env, "more", Some("default"), &rules).await?;
    env.until("the grant", |status| status.message("Degraded").matches("does not exist").count() == 2)
        .await
        .map(drop)
}
