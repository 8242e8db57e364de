use anyhow::{Result, ensure};
use costatus_devcluster::{Effect, Fault, Operator, PATIENCE, Proxy, Status, wait_for};

use super::{config_map, holds, shows, write_workloads};
use crate::support::{Scene, workload};

fn stuck(status: &Status) -> bool {
    status.message("Progressing").contains("1 old pod left")
}

/// Installs version 1 of the Deployment `web`, and holds up its rollout to version 2.
async fn stall_an_upgrade(scene: &Scene) -> Result<(Operator, Proxy)> {
    scene.write("b/web.yaml.j2", &workload("Deployment", "web", &scene.image("{{ version }}"), ""))?;
    let running = scene.operator_behind_a_proxy(&[]).await?;
    scene.config("version: '1', bundle: {name: b}").await?;
    scene.healthy().await?;

    scene.cluster.kubelet().hold(&scene.image("2"));
    scene.config("version: '2', bundle: {name: b}").await?;
    scene.until("the stuck rollout", stuck).await?;

    Ok(running)
}

#[tokio::test]
async fn an_upgrade_undone_by_hand_is_not_reached() -> Result<()> {
    let scene = Scene::new("undone").await?;
    let (_operator, proxy) = stall_an_upgrade(&scene).await?;

    // The repair hangs, as it would behind a slow webhook.
    proxy.inject(Fault::new(Effect::Silence).method("PATCH").path("deployments/web"));
    scene.kubectl("rollout undo deployment/web").await?;
    scene
        .until("the edit", |status| status.message("Progressing").contains("changed since it was applied"))
        .await?;
    proxy.heal();
    proxy.drop_connections();
    scene.until("the repair", stuck).await?;
    scene.always(0, "short of version 2", |status| status.version() != Some("2")).await?;
    scene.cluster.kubelet().heal(&scene.image("2"));
    scene.until("version 2", |status| status.version() == Some("2")).await.map(drop)
}

#[tokio::test]
async fn an_upgrade_that_is_only_restarted_or_scaled_is_reached() -> Result<()> {
    let scene = Scene::new("restarted").await?;
    let _running = stall_an_upgrade(&scene).await?;

    scene.kubectl("rollout restart deployment/web").await?;
    scene.kubectl("scale deployment/web --replicas 2").await?;
    scene.cluster.kubelet().heal(&scene.image("2"));
    scene.until("version 2", |status| status.version() == Some("2")).await.map(drop)
}

#[tokio::test]
async fn an_apply_that_fails_once_and_is_slow_the_next_time_is_no_failure() -> Result<()> {
    let scene = Scene::new("retried").await?;
    scene.write("b/map.yaml", &config_map("map", "ours"))?;
    let (_operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    scene.config("bundle: {name: b}, timeouts: {error: 1s}").await?;
    scene.healthy().await?;

    let mark = scene.history.mark();
    let apply = |effect| Fault::new(effect).method("PATCH").path("configmaps/map").times(1);
    proxy.inject(apply(Effect::Status(500)));
    let retry = proxy.inject(apply(Effect::Silence));
    scene.write("b/map.yaml", &config_map("map", "new"))?;
    retry.wait_for_hits(1).await?;
    scene.until("the failed attempt", |status| status.extension.to_string().contains("ApplyError")).await?;
    // The grace runs out while the second attempt hangs.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    scene.always(mark, "short of Degraded", |status| status.is_not("Degraded")).await?;
    proxy.drop_connections();
    holds(&scene, "map", "new").await
}

#[tokio::test]
async fn objects_that_cannot_be_watched_are_a_failure_however_the_watch_fails() -> Result<()> {
    let scene = Scene::new("unwatched").await?;
    scene.write("b/map.yaml", &config_map("map", "ours"))?;
    let (_operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    let fault = |code| Fault::new(Effect::Status(code)).path("/unwatched/configmaps?");
    proxy.inject(fault(403));
    scene.config("bundle: {name: b}, timeouts: {error: 1s}").await?;
    assert!(scene.degraded("ApplyError").await?.message("Degraded").contains("watch of ConfigMap"));

    let mark = scene.history.mark();
    proxy.heal();
    proxy.inject(fault(500));
    scene.until("the lack of answers", |status| status.message("Degraded").lines().count() == 2).await?;
    scene.config("bundle: {name: b}, timeouts: {error: 0s}").await?;
    scene.until("a refusal beside both", |status| status.message("Degraded").lines().count() == 3).await?;
    scene.config("bundle: {name: b}, timeouts: {error: 1s}").await?;
    scene.kubectl("delete configmap map").await?;
    scene.always(mark, "Degraded", |status| status.is("Degraded")).await?;
    proxy.heal();
    holds(&scene, "map", "ours").await?;
    scene.healthy().await.map(drop)
}

fn config_in(state: &str) -> String {
    format!("managementState: {state}, version: '1', bundle: {{name: b}}, timeouts: {{error: 1s}}")
}

/// Installs a bundle, and begins a removal in which the DaemonSet's delete is refused.
async fn stall_a_removal(scene: &Scene) -> Result<(Operator, Proxy)> {
    write_workloads(scene)?;
    scene.write("b/map.yaml", &config_map("map", "x"))?;
    let (operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    scene.config(&config_in("Managed")).await?;
    scene.healthy().await?;
    proxy.inject(Fault::new(Effect::Status(403)).method("DELETE").path("daemonsets/agent"));
    scene.config(&config_in("Removed")).await?;
    scene.degraded("ApplyError").await?;
    Ok((operator, proxy))
}

#[tokio::test]
async fn a_failed_delete_holds_up_the_later_steps() -> Result<()> {
    let scene = Scene::new("halted").await?;
    let _running = stall_a_removal(&scene).await?;
    holds(&scene, "map", "x").await
}

#[tokio::test]
async fn unmanaged_stops_a_removal() -> Result<()> {
    let scene = Scene::new("stop-unmanaged").await?;
    let _running = stall_a_removal(&scene).await?;
    scene.config(&config_in("Unmanaged")).await?;
    let stopped = scene.config_status("NAME", |status| status.desired_workloads == Some(1)).await?;
    assert_eq!(stopped.ready_workloads, Some(1));
    scene
        .until("the stop", |status| status.is_not("Progressing") && status.is_not("Degraded"))
        .await
        .map(drop)
}

#[tokio::test]
async fn a_refused_config_stops_a_removal_for_good() -> Result<()> {
    let scene = Scene::new("stop-refused").await?;
    let _running = stall_a_removal(&scene).await?;

    scene.config("version: '1', bundle: {name: absent}").await?;
    scene
        .until("the refusal", |status| {
            status.reason("Degraded") == "RenderError" && status.is_not("Progressing")
        })
        .await?;
    scene.kubectl("delete opc NAME").await?;
    assert!(scene.degraded("NoOperatorConfig").await?.is_not("Progressing"));

    Ok(())
}

#[tokio::test]
async fn deleting_the_config_does_not_stop_a_removal() -> Result<()> {
    let scene = Scene::new("stop-deleted").await?;
    let (_operator, proxy) = stall_a_removal(&scene).await?;

    scene.kubectl("delete opc NAME").await?;
    scene.until("the deletion", |status| status.message("Degraded").contains("was deleted")).await?;
    proxy.heal();
    shows(&scene, "get co/NAME daemonset/agent configmap/map --ignore-not-found -o name", "").await
}

#[tokio::test]
async fn pruning_waits_for_a_non_critical_successor() -> Result<()> {
    let scene = Scene::new("successor").await?;
    let web = workload("Deployment", "web-{{ version }}", &scene.image("{{ version }}"), "");
    let marked = "namespace: NAME, annotations: {costatus.dev/non-critical: 'true'},";
    let web = web.replace("web-{{ version }}", "'web-{{ version }}'").replace("namespace: NAME,", marked);
    scene.write("b/web.yaml.j2", &web)?;
    let _operator = scene.operator().await?;
    let config = |version| format!("version: '{version}', bundle: {{name: b}}, timeouts: {{error: 1s}}");
    scene.config(&config(1)).await?;
    scene.healthy().await?;

    scene.cluster.kubelet().hold(&scene.image("2"));
    scene.config(&config(2)).await?;
    let waiting = |status: &Status| status.message("Progressing").contains("pod web-2-");
    let stuck = scene.until("the stuck successor", waiting).await?;
    assert_eq!(stuck.version(), Some("2"));
    assert!(stuck.message("Progressing").contains("has rolled out: Deployment successor/web-1"), "{stuck}");
    assert_eq!(scene.kubectl("get deployment web-1 -o jsonpath={.metadata.deletionTimestamp}").await?, "");
    scene.cluster.kubelet().heal(&scene.image("2"));
    shows(&scene, "get deployments -o name", "deployment.apps/web-2").await
}

#[tokio::test]
async fn an_object_that_has_gone_is_not_blamed_while_pruning_waits() -> Result<()> {
    let scene = Scene::new("blameless").await?;
    let web = workload("Deployment", "web-{{ version }}", &scene.image("1"), "");
    scene.write("b/web.yaml.j2", &web.replace("web-{{ version }}", "'web-{{ version }}'"))?;
    let _operator = scene.operator().await?;
    let config = |version| format!("version: '{version}', bundle: {{name: b}}, timeouts: {{error: 1s}}");
    scene.config(&config(1)).await?;
    scene.healthy().await?;
    scene.kubectl(r#"patch deployment web-1 -p {"metadata":{"finalizers":["example.com/wait"]}}"#).await?;
    scene.config(&config(2)).await?;
    scene.degraded("ApplyError").await?;

    scene.costatus("condition set opc/NAME MigrationProgressing=true").await?.ok()?;
    scene.until("the closed gate", |status| status.is("Progressing")).await?;
    scene.kubectl(r#"patch deployment web-1 -p {"metadata":{"finalizers":null}}"#).await?;
    scene.until("the recovery", |status| status.is_not("Degraded")).await.map(drop)
}

#[tokio::test]
async fn neither_a_forbidden_kind_nor_the_bundles_own_webhook_blocks_a_removal() -> Result<()> {
    let scene = Scene::new("blocker").await?;
    let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let names = "group: NAME.example.com, scope: Namespaced, names: {kind: Thing, plural: things}";
    scene.apply(&format!("{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: things.NAME.example.com}}, spec: {{{names}, versions: [{version}]}}}}")).await?;
    for name in ["guarded", "forbidden"] {
        let thing = format!(
            "{{apiVersion: NAME.example.com/v1, kind: Thing, metadata: {{name: {name}, namespace: NAME}}}}"
        );
        scene.write(&format!("b/{name}.yaml"), &thing)?;
    }
    let rule =
        "{operations: [DELETE], apiGroups: [NAME.example.com], apiVersions: [v1], resources: [things]}";
    let hook = format!(
        "{{name: a.NAME.example.com, clientConfig: {{service: {{namespace: NAME, name: absent}}}}, rules: [{rule}], sideEffects: None, admissionReviewVersions: [v1]}}"
    );
    scene.write("b/hook.yaml", &format!("{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: NAME}}, webhooks: [{hook}]}}"))?;
    scene.write("b/map.yaml", &config_map("map", "x"))?;
    let (_operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    proxy.inject(Fault::new(Effect::Status(403)).path("things/forbidden"));
    scene.config("bundle: {name: b}").await?;
    wait_for("the webhook to refuse", PATIENCE, || async {
        let answer = scene.kubectl("delete things.NAME.example.com guarded --dry-run=server").await;
        ensure!(format!("{answer:?}").contains("failed calling webhook"), "{answer:?}");
        Ok(())
    })
    .await?;

    scene.config("managementState: Removed").await?;
    shows(&scene, "get things.NAME.example.com/guarded configmap/map --ignore-not-found -o name", "").await
}
