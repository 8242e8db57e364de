//! The StatusManager as a library, with no operator.

mod controllers;
mod openshift;
mod outputs;
mod shop;

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use costatus_devcluster::{AuditMark, Effect, Fault, Identity, Options, PATIENCE, wait_for};
use costatus_manager::{Error, Finding, Reporter, StatusManager};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{TestEnv, costatus, private_cluster};

fn run<const N: usize>(
    client: kube::Client,
    name: &str,
    sources: [&str; N],
) -> Result<(Vec<Reporter>, AbortOnDropHandle<Infallible>)> {
    let mut manager = StatusManager::new(client, name, "1")?;
    let reporters: Vec<_> =
        sources.into_iter().map(|source| manager.source(source)).collect::<Result<_, _>>()?;
    Ok((reporters, AbortOnDropHandle::new(tokio::spawn(manager.run()))))
}

#[tokio::test]
async fn the_same_findings_in_any_order_are_one_write() -> Result<()> {
    let env = TestEnv::new("once").await?;
    let (sources, _manager) = run(env.cluster.client_as(&Identity::admin(env.name))?, env.name, ["A"])?;
    let mut findings: Vec<_> =
        (0..7).map(|n| Finding::degraded("Broken", n.to_string()).about(n.to_string())).collect();
    sources[0].report(findings.clone());
    env.degraded("Broken").await?;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        random.shuffle(&mut findings);
        sources[0].report(findings.clone());
        tokio::task::yield_now().await;
    }

    // The recovery is a second write, and comes after any that the shuffles caused.
    sources[0].report([]);
    env.healthy().await?;
    assert_eq!(two_status_writes_or_more(&env).await?, 2);
    Ok(())
}

#[tokio::test]
async fn a_refused_write_still_lands() -> Result<()> {
    let env = TestEnv::new("rewritten").await?;
    let proxy = env.cluster.proxy()?;
    let (sources, _manager) = run(proxy.client_as(&Identity::admin(env.name))?, env.name, ["A"])?;
    sources[0].report([Finding::degraded("Broken", "")]);
    env.degraded("Broken").await?;

    let refusal = proxy.inject(Fault::new(Effect::Status(500)).writes().times(1));
    sources[0].report([]);
    env.healthy().await?;
    assert_eq!((refusal.hits(), two_status_writes_or_more(&env).await?), (1, 2));
    Ok(())
}

/// A write is stored before it is audited, so this waits for the second.
async fn two_status_writes_or_more(env: &TestEnv) -> Result<usize> {
    wait_for("the second write", PATIENCE, || async {
        let requests = env.requests(AuditMark::default()).await?;
        let writes = requests.iter().filter(|request| request.subresource == "status").count();
        ensure!(writes >= 2, "{writes} writes");
        Ok(writes)
    })
    .await
}

#[tokio::test]
async fn a_condition_added_between_our_read_and_write_survives_in_a_map_and_in_an_atomic_list() -> Result<()>
{
    let cluster = private_cluster(Options::api_only()).await?;
    cluster.install_crds(costatus()).await?;
    for name in ["map", "atomic"] {
        let env = TestEnv::on(cluster, name).await?;
        if name == "atomic" {
            make_conditions_atomic(&env).await?;
        }
        let (proxy, mark) = (cluster.proxy()?, cluster.audit_mark().await?);
        // With no watch, the manager can learn of the other writer only from the conflict.
        proxy.inject(Fault::new(Effect::Silence).watches());
        let (sources, _manager) = run(proxy.client_as(&Identity::admin(name))?, name, ["A"])?;
        sources[0].report([]);
        env.healthy().await?;
        env.costatus("condition set co/NAME Theirs=True").await?.ok()?;
        sources[0].report([Finding::degraded("Broken", "")]);
        assert!(env.degraded("Broken").await?.is("Theirs"));
        assert!(env.requests(mark).await?.iter().any(|request| request.code == 409));
    }
    cluster.stop_api_server().await;
    Ok(())
}

/// As OpenShift served them up to 4.18.
async fn make_conditions_atomic(env: &TestEnv) -> Result<()> {
    if let Some(folder) = std::env::var_os("COSTATUS_UPSTREAM_CRDS") {
        return env
            .cluster
            .apply(&std::fs::read_to_string(
                Path::new(&folder).join("clusteroperators-atomic-conditions.yaml"),
            )?)
            .await;
    }
    let remove = |key| {
        format!(
            r#"{{"op":"remove","path":"/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/conditions/x-kubernetes-list-{key}"}}"#
        )
    };
    let patch = format!("[{},{}]", remove("type"), remove("map-keys"));
    env.kubectl(&format!("patch crd clusteroperators.config.openshift.io --type=json -p {patch}"))
        .await
        .map(drop)
}

#[tokio::test]
async fn a_source_that_panics_is_reported_and_restarted_while_the_others_go_on() -> Result<()> {
    let env = TestEnv::new("panics").await?;
    let mut manager = StatusManager::new(env.cluster.client()?, env.name, "1")?;
    let steady = manager.source("Steady")?;
    assert_eq!(manager.source("Steady").err(), Some(Error::DuplicateSource("Steady".into())));
    let mended = Arc::new(AtomicBool::new(false));
    let is_mended = mended.clone();
    manager.supervise("Shaky", move |reporter| {
        assert!(is_mended.load(Ordering::SeqCst), "a bug");
        reporter.report([]);
        async { Ok::<_, Infallible>(()) }
    })?;
    let handle = manager.handle();
    let _manager = AbortOnDropHandle::new(tokio::spawn(manager.run()));
    steady.report([]);
    assert!(env.degraded("InternalError").await?.message("Degraded").ends_with("a bug"));
    steady.report([Finding::not_upgradeable("Wait", "")]);
    env.until("the other source", |status| status.is_not("Upgradeable") && status.is("Degraded")).await?;
    mended.store(true, Ordering::SeqCst);
    env.healthy().await?;
    wait_for("the handle", PATIENCE, || async { handle.version().ok_or(anyhow::anyhow!("no version")) })
        .await?;

    Ok(())
}

#[tokio::test]
async fn a_reporter_that_is_dropped_in_a_panic_is_a_failure_that_keeps_its_findings() -> Result<()> {
    let env = TestEnv::new("unwound").await?;
    let (mut sources, _manager) = run(env.cluster.client()?, env.name, ["Steady"])?;
    let steady = sources.remove(0);
    steady.report([Finding::not_upgradeable("Wait", "")]);
    env.healthy().await?;

    let task = tokio::spawn(async move {
        let _held = steady;
        panic!("another bug");
    });
    assert!(task.await.is_err());
    assert!(env.degraded("InternalError").await?.is_not("Upgradeable"));
    Ok(())
}

#[tokio::test]
async fn a_manager_continues_an_unowned_object() -> Result<()> {
    let env = TestEnv::new("unowned").await?;
    env.apply(
        "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: NAME}, spec: {}}",
    )
    .await?;
    let (sources, _manager) = run(env.cluster.client()?, env.name, ["A"])?;
    sources[0].report([]);
    env.healthy().await?;
    assert_eq!(
        env.kubectl(r"get co NAME -o jsonpath={.metadata.annotations.costatus\.dev/owner}").await?,
        "library/unowned"
    );
    Ok(())
}

#[tokio::test]
async fn a_manager_drops_a_source_that_it_no_longer_has() -> Result<()> {
    let env = TestEnv::new("retired").await?;

    let (sources, manager) = run(env.cluster.client()?, env.name, ["Kept", "Retired"])?;
    sources[0].report([]);
    sources[1].report([Finding::degraded("Broken", "")]);
    env.degraded("Broken").await?;
    env.costatus("condition set co/NAME Theirs=True").await?.ok()?;
    drop(manager);

    let (sources, _manager) = run(env.cluster.client()?, env.name, ["Kept"])?;
    sources[0].report([]);
    assert!(env.healthy().await?.is("Theirs"));

    Ok(())
}
