use anyhow::{Result, ensure};
use costatus_devcluster::{Effect, Fault, Operator, PATIENCE, Proxy, Status, wait_for};

use super::{config_map, holds, shows, write_workloads};
use crate::support::{TestEnv, workload};

fn stuck(status: &Status) -> bool {
    status.message("Progressing").contains("1 old pod left")
}

/// Installs version 1 of the Deployment `web`, and holds up its rollout to version 2.
async fn stall_an_upgrade(env: &TestEnv) -> Result<(Operator, Proxy)> {
    env.write("b/web.yaml.j2", &workload("Deployment", "web", &env.image("{{ version }}"), ""))?;
    let running = env.operator_behind_a_proxy(&[]).await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;

    env.cluster.kubelet().hold(&env.image("2"));
    env.config("version: '2', bundle: {name: b}").await?;
    env.until("the stuck rollout", stuck).await?;

    Ok(running)
}

#[tokio::test]
async fn an_upgrade_undone_by_hand_is_not_reached() -> Result<()> {
    let env = TestEnv::new("undone").await?;
    let (_operator, proxy) = stall_an_upgrade(&env).await?;

    // The repair hangs, as it would behind a slow webhook.
    proxy.inject(Fault::new(Effect::Silence).method("PATCH").path("deployments/web"));
    env.kubectl("rollout undo deployment/web").await?;
    env.until("the old pods to be complete, and the repair to be pending", |status| {
        let message = status.message("Progressing");
        message.contains("objects are being applied") && !message.contains("Deployments:")
    })
    .await?;
    proxy.heal();
    proxy.drop_connections();
    env.until("the repair", stuck).await?;
    env.always(0, "short of version 2", |status| status.version() != Some("2")).await?;
    env.cluster.kubelet().heal(&env.image("2"));
    env.until("version 2", |status| status.version() == Some("2")).await.map(drop)
}

#[tokio::test]
async fn an_upgrade_that_is_only_restarted_or_scaled_is_reached() -> Result<()> {
    let env = TestEnv::new("restarted").await?;
    let _running = stall_an_upgrade(&env).await?;

    env.kubectl("rollout restart deployment/web").await?;
    env.kubectl("scale deployment/web --replicas 2").await?;
    env.cluster.kubelet().heal(&env.image("2"));
    env.until("version 2", |status| status.version() == Some("2")).await.map(drop)
}

#[tokio::test]
async fn an_apply_that_fails_once_and_is_slow_the_next_time_is_no_failure() -> Result<()> {
    let env = TestEnv::new("retried").await?;
    env.write("b/map.yaml", &config_map("map", "ours"))?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    env.config("bundle: {name: b}, timeouts: {error: 1s}").await?;
    env.healthy().await?;

    let mark = env.history.mark();
    let apply = |effect| Fault::new(effect).method("PATCH").path("configmaps/map").times(1);
    proxy.inject(apply(Effect::Status(500)));
    let retry = proxy.inject(apply(Effect::Silence));
    env.write("b/map.yaml", &config_map("map", "new"))?;
    retry.wait_for_hits(1).await?;
    env.until("the failed attempt", |status| status.extension.to_string().contains("ApplyError")).await?;
    // The grace runs out while the second attempt hangs.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    env.always(mark, "short of Degraded", |status| status.is_not("Degraded")).await?;
    proxy.drop_connections();
    holds(&env, "map", "new").await
}

#[tokio::test]
async fn objects_that_cannot_be_watched_are_a_failure_however_the_watch_fails() -> Result<()> {
    let env = TestEnv::new("unwatched").await?;
    env.write("b/map.yaml", &config_map("map", "ours"))?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    let fault = |code| Fault::new(Effect::Status(code)).path("/unwatched/configmaps?");
    proxy.inject(fault(403));
    env.config("bundle: {name: b}, timeouts: {error: 1s}").await?;
    assert!(env.degraded("ApplyError").await?.message("Degraded").contains("watch of ConfigMap"));

    let mark = env.history.mark();
    proxy.heal();
    proxy.inject(fault(500));
    env.until("the lack of answers", |status| status.message("Degraded").lines().count() == 2).await?;
    env.config("bundle: {name: b}, timeouts: {error: 0s}").await?;
    env.until("a refusal beside both", |status| status.message("Degraded").lines().count() == 3).await?;
    env.config("bundle: {name: b}, timeouts: {error: 1s}").await?;
    env.kubectl("delete configmap map").await?;
    env.always(mark, "Degraded", |status| status.is("Degraded")).await?;
    proxy.heal();
    holds(&env, "map", "ours").await?;
    env.healthy().await.map(drop)
}

fn config_in(state: &str) -> String {
    format!("managementState: {state}, version: '1', bundle: {{name: b}}, timeouts: {{error: 1s}}")
}

/// Installs a bundle, and begins a removal in which the DaemonSet's delete is refused.
async fn stall_a_removal(env: &TestEnv) -> Result<(Operator, Proxy)> {
    write_workloads(env)?;
    env.write("b/map.yaml", &config_map("map", "x"))?;
    let (operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    env.config(&config_in("Managed")).await?;
    env.healthy().await?;
    proxy.inject(Fault::new(Effect::Status(403)).method("DELETE").path("daemonsets/agent"));
    env.config(&config_in("Removed")).await?;
    env.degraded("ApplyError").await?;
    Ok((operator, proxy))
}

#[tokio::test]
async fn a_failed_delete_holds_up_the_later_steps() -> Result<()> {
    let env = TestEnv::new("halted").await?;
    let _running = stall_a_removal(&env).await?;
    holds(&env, "map", "x").await
}

#[tokio::test]
async fn unmanaged_stops_a_removal() -> Result<()> {
    let env = TestEnv::new("stop-unmanaged").await?;
    let _running = stall_a_removal(&env).await?;
    env.config(&config_in("Unmanaged")).await?;
    let stopped = env.config_status("NAME", |status| status.desired_workloads == Some(1)).await?;
    assert_eq!(stopped.ready_workloads, Some(1));
    env.until("the stop", |status| status.is_not("Progressing") && status.is_not("Degraded")).await.map(drop)
}

#[tokio::test]
async fn a_refused_config_stops_a_removal_for_good() -> Result<()> {
    let env = TestEnv::new("stop-refused").await?;
    let _running = stall_a_removal(&env).await?;

    env.config("version: '1', bundle: {name: absent}").await?;
    env.until("the refusal", |status| {
        status.reason("Degraded") == "RenderError" && status.is_not("Progressing")
    })
    .await?;
    env.kubectl("delete opc NAME").await?;
    assert!(env.degraded("NoOperatorConfig").await?.is_not("Progressing"));

    Ok(())
}

#[tokio::test]
async fn deleting_the_config_does_not_stop_a_removal() -> Result<()> {
    let env = TestEnv::new("stop-deleted").await?;
    let (_operator, proxy) = stall_a_removal(&env).await?;

    env.kubectl("delete opc NAME").await?;
    env.until("the deletion", |status| status.message("Degraded").contains("was deleted")).await?;
    proxy.heal();
    shows(&env, "get co/NAME daemonset/agent configmap/map --ignore-not-found -o name", "").await
}

#[tokio::test]
async fn pruning_waits_for_a_non_critical_successor() -> Result<()> {
    let env = TestEnv::new("successor").await?;
    let web = workload("Deployment", "web-{{ version }}", &env.image("{{ version }}"), "");
    let marked = "namespace: NAME, annotations: {costatus.dev/non-critical: 'true'},";
    let web = web.replace("web-{{ version }}", "'web-{{ version }}'").replace("namespace: NAME,", marked);
    env.write("b/web.yaml.j2", &web)?;
    let _operator = env.operator().await?;
    let config = |version| format!("version: '{version}', bundle: {{name: b}}, timeouts: {{error: 1s}}");
    env.config(&config(1)).await?;
    env.healthy().await?;

    env.cluster.kubelet().hold(&env.image("2"));
    env.config(&config(2)).await?;
    let waiting = |status: &Status| status.message("Progressing").contains("pod web-2-");
    let stuck = env.until("the stuck successor", waiting).await?;
    assert_eq!(stuck.version(), Some("2"));
    assert!(stuck.message("Progressing").contains("has rolled out: Deployment successor/web-1"), "{stuck}");
    assert_eq!(env.kubectl("get deployment web-1 -o jsonpath={.metadata.deletionTimestamp}").await?, "");
    env.cluster.kubelet().heal(&env.image("2"));
    shows(&env, "get deployments -o name", "deployment.apps/web-2").await
}

#[tokio::test]
async fn an_object_that_has_gone_is_not_blamed_while_pruning_waits() -> Result<()> {
    let env = TestEnv::new("blameless").await?;
    let web = workload("Deployment", "web-{{ version }}", &env.image("1"), "");
    env.write("b/web.yaml.j2", &web.replace("web-{{ version }}", "'web-{{ version }}'"))?;
    let _operator = env.operator().await?;
    let config = |version| format!("version: '{version}', bundle: {{name: b}}, timeouts: {{error: 1s}}");
    env.config(&config(1)).await?;
    env.healthy().await?;
    env.kubectl(r#"patch deployment web-1 -p {"metadata":{"finalizers":["example.com/wait"]}}"#).await?;
    env.config(&config(2)).await?;
    env.degraded("ApplyError").await?;

    env.costatus("condition set opc/NAME MigrationProgressing=true").await?.ok()?;
    env.until("the closed gate", |status| status.is("Progressing")).await?;
    env.kubectl(r#"patch deployment web-1 -p {"metadata":{"finalizers":null}}"#).await?;
    env.until("the recovery", |status| status.is_not("Degraded")).await.map(drop)
}

#[tokio::test]
async fn neither_a_forbidden_kind_nor_the_bundles_own_webhook_blocks_a_removal() -> Result<()> {
    let env = TestEnv::new("blocker").await?;
    let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let names = "group: NAME.example.com, scope: Namespaced, names: {kind: Thing, plural: things}";
    env.apply(&format!("{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: things.NAME.example.com}}, spec: {{{names}, versions: [{version}]}}}}")).await?;
    for name in ["guarded", "forbidden"] {
        let thing = format!(
            "{{apiVersion: NAME.example.com/v1, kind: Thing, metadata: {{name: {name}, namespace: NAME}}}}"
        );
        env.write(&format!("b/{name}.yaml"), &thing)?;
    }
    let rule =
        "{operations: [DELETE], apiGroups: [NAME.example.com], apiVersions: [v1], resources: [things]}";
    let hook = format!(
        "{{name: a.NAME.example.com, clientConfig: {{service: {{namespace: NAME, name: absent}}}}, rules: [{rule}], sideEffects: None, admissionReviewVersions: [v1]}}"
    );
    env.write("b/hook.yaml", &format!("{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: NAME}}, webhooks: [{hook}]}}"))?;
    env.write("b/map.yaml", &config_map("map", "x"))?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    proxy.inject(Fault::new(Effect::Status(403)).path("things/forbidden"));
    env.config("bundle: {name: b}").await?;
    wait_for("the webhook to refuse", PATIENCE, || async {
        let answer = env.kubectl("delete things.NAME.example.com guarded --dry-run=server").await;
        ensure!(format!("{answer:?}").contains("failed calling webhook"), "{answer:?}");
        Ok(())
    })
    .await?;

    env.config("managementState: Removed").await?;
    shows(&env, "get things.NAME.example.com/guarded configmap/map --ignore-not-found -o name", "").await
}
