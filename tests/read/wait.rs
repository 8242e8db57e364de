use anyhow::Result;
use costatus_devcluster::{Behaviour, Effect, Fault, Operator};

use super::Running;
use crate::support::{Scene, VALID, workload};

fn config(version: &str) -> String {
    format!("version: '{version}', bundle: {{name: app}}, timeouts: {{error: 1s}}")
}

#[tokio::test]
async fn a_pipeline_waits_through_an_install_a_bad_upgrade_and_its_repair() -> Result<()> {
    let scene = Scene::new("pipeline").await?;
    let (kubelet, proxy) = (scene.cluster.kubelet(), scene.cluster.proxy()?);
    let kubeconfig = proxy.kubeconfig_for("pipeline-user")?;
    let wait = |flags: &str| Running::start(&kubeconfig, format!("wait pipeline {flags}").trim());
    // Without minReadySeconds, the moment before the bad version's first crash would release it.
    scene.write(
        "app/web.yaml.j2",
        &workload("Deployment", "web", &scene.image("{{ version }}"), "minReadySeconds: 5"),
    )?;

    let mut install = wait("--version 1")?;
    install.says("does not exist yet").await?;
    proxy.inject(Fault::new(Effect::Drop));
    proxy.drop_connections();
    install.says("can't get").await?;
    proxy.heal();
    let mut operator = scene.operator().await?;
    scene.config(&config("1")).await?;
    assert_eq!(install.ends(0).await?, "pipeline is ready at version 1");
    assert!(wait("--version 7 --timeout 10s")?.ends(1).await?.ends_with("its version is 1, not 7"));

    // The status still says Ready, but of the previous generation.
    operator.freeze()?;
    kubelet.set_image(&scene.image("2"), Behaviour::CrashLoop);
    scene.config(&config("2")).await?;
    let mut upgrade = wait("")?;
    upgrade.says("has not reported on generation 2").await?;
    operator.thaw()?;
    let failure = upgrade.ends(1).await?;
    assert!(failure.starts_with("pipeline has failed Degraded, PodsFailing: "), "{failure}");
    assert!(failure.contains("is crash-looping"), "{failure}");

    // Degraded stands until the repair has done some good, which is no reason to give up on it.
    kubelet.hold(&scene.image("3"));
    scene.config(&config("3")).await?;
    assert!(scene.observed().await?.is("Degraded"));
    let (repair, impatient) = (wait("--version 3")?, wait("--timeout 10s")?.ends(1).await?);
    assert!(
        impatient.starts_with("pipeline is not ready after 10s a new rollout is under way"),
        "{impatient}"
    );
    kubelet.heal(&scene.image("3"));
    assert_eq!(repair.ends(0).await?, "pipeline is ready at version 3");
    Ok(())
}

#[tokio::test]
async fn another_operators_object_is_judged_alone_until_a_config_wants_its_name() -> Result<()> {
    let scene = Scene::new("theirs").await?;
    scene
        .apply(
            "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: NAME}, spec: {}}",
        )
        .await?;
    let mut waiting = Running::start(scene.cluster.kubeconfig(), "wait co/theirs")?;
    waiting.says("no Available condition").await?;
    scene.costatus("condition set co/NAME Available=true").await?.ok()?;
    assert_eq!(waiting.ends(0).await?, "theirs is ready");

    scene.config(&config("1")).await?;
    let failure = Running::start(scene.cluster.kubeconfig(), "wait theirs")?.ends(1).await?;
    assert!(failure.contains("NameTaken: ClusterOperator theirs belongs to another operator"), "{failure}");
    Ok(())
}

fn wait(scene: &Scene, flags: &str) -> Result<Running> {
    Running::start(scene.cluster.kubeconfig(), format!("wait {} {flags}", scene.name).trim())
}

fn spec(state: &str, version: &str) -> String {
    format!("managementState: {state}, clusterConfig: {{name: NAME}}, {}", config(version))
}

async fn install(scene: &Scene) -> Result<Operator> {
    scene.write("app/web.yaml", &workload("Deployment", "web", &scene.image("1"), ""))?;
    scene.network(VALID).await?;
    let operator = scene.operator().await?;
    scene.config(&spec("Managed", "1")).await?;
    wait(scene, "")?.ends(0).await?;
    Ok(operator)
}

#[tokio::test]
async fn a_status_that_is_behind_is_waited_out() -> Result<()> {
    let scene = Scene::new("behind").await?;
    let mut operator = install(&scene).await?;
    scene.network("172.30.0.0/15").await?;
    assert!(wait(&scene, "")?.ends(1).await?.starts_with("behind has failed Degraded, InvalidClusterConfig"));
    wait(&scene, "--version 2")?.says("its target is version 1, not 2 yet").await?;
    operator.freeze()?;
    scene.network(VALID).await?;
    let stale = wait(&scene, "--timeout 10s")?.ends(1).await?;
    assert!(stale.starts_with("behind is not ready after 10s the operator has not taken in"), "{stale}");
    operator.thaw()?;
    wait(&scene, "")?.ends(0).await?;

    Ok(())
}

#[tokio::test]
async fn a_held_version_is_waited_out() -> Result<()> {
    let scene = Scene::new("holding").await?;
    let _operator = install(&scene).await?;
    scene.config(&spec("Unmanaged", "2")).await?;
    let mut held = wait(&scene, "")?;
    held.says("Held: ").await?;
    scene.config(&spec("Removed", "2")).await?;
    assert_eq!(held.ends(0).await?, "holding is removed");

    scene.config(&spec("Managed", "3")).await?;
    wait(&scene, "--version 3")?.ends(0).await.map(drop)
}

#[tokio::test]
async fn a_deleted_config_whose_operands_run_is_a_failure() -> Result<()> {
    let scene = Scene::new("orphaned").await?;
    let _operator = install(&scene).await?;
    scene.kubectl("delete opc NAME").await?;
    assert!(wait(&scene, "")?.ends(1).await?.contains("NoOperatorConfig"));
    Ok(())
}

#[tokio::test]
async fn a_cluster_that_is_still_away_at_the_timeout_is_exit_status_2() -> Result<()> {
    let scene = Scene::new("unreached").await?;

    let proxy = scene.cluster.proxy()?;
    proxy.inject(Fault::new(Effect::Status(503)).path("/unreached"));
    Running::start(&proxy.kubeconfig_for("unreached-user")?, "wait unreached --timeout 2s")?
        .ends(2)
        .await
        .map(drop)
}

#[tokio::test]
async fn a_workload_that_serves_nothing_or_crash_loops_is_waited_for_inside_its_grace() -> Result<()> {
    let scene = Scene::new("ingrace").await?;
    let (_operator, kubelet) = (scene.operator().await?, scene.cluster.kubelet());
    scene.workload("StatefulSet", "db", "1", "replicas: 2").await?;
    let db = "workloads: [{kind: StatefulSet, namespace: NAME, name: db}]";
    scene.config(&format!("timeouts: {{error: 1h, outage: 1h}}, {db}")).await?;
    scene.healthy().await?;
    let waits_for = async |words: &str| -> Result<Running> {
        scene.until(words, |status| status.extension.to_string().contains(words)).await?;
        let mut waiting = Running::start(scene.cluster.kubeconfig(), "wait ingrace")?;
        waiting.says(words).await?;
        Ok(waiting)
    };

    kubelet.set_image(&scene.image("1"), Behaviour::Unready);
    let waiting = waits_for("has 0 of 2 pods available").await?;
    kubelet.set_pod("ingrace", "db-0", Some(Behaviour::Healthy));
    assert_eq!(waiting.ends(0).await?, "ingrace is ready");
    kubelet.set_pod("ingrace", "db-1", Some(Behaviour::CrashLoop));
    waits_for("is crash-looping").await?;
    assert!(scene.observed().await?.is_healthy());
    scene.kubectl("delete statefulset/db").await.map(drop)
}
