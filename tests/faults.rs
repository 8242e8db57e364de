//! Tampering, broken watches and failover. The soak mixes them all.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use costatus_devcluster::story::Audience;
use costatus_devcluster::{Effect, Fault, Operator, PATIENCE, Proxy, Record, Status, soak, wait_for};

use crate::support::{AGENT, OVERLAPPING, Scene, Timer, VALID, costatus, timers};

const CORRUPT_LEDGER: &str =
    r#"patch co NAME --subresource status --type merge -p {"status":{"extension":{"costatus":"junk"}}}"#;

async fn leads(operator: &Operator, expected: bool) -> Result<()> {
    wait_for("a change of leader", PATIENCE, || async {
        let metrics = operator.metrics().await?;
        ensure!(
            metrics.contains("\ncostatus_leader 1") == expected
                && metrics.contains("costatus_operator_conditions{") == expected,
            "{metrics}"
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_minute_of_faults_brings_no_lie() -> Result<()> {
    soak::run(&Operator::command([costatus()]), Duration::from_mins(1), 1, Audience::Nobody).await.map(drop)
}

/// Returns the status once it is Degraded with `WorkloadMissing`.
async fn lose_the_agent(scene: &Scene) -> Result<Status> {
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(&format!("version: '1', timeouts: {{error: 1s}}, {AGENT}")).await?;
    scene.healthy().await?;
    scene.kubectl("delete daemonset agent").await?;
    scene.degraded("WorkloadMissing").await
}

#[tokio::test]
async fn an_edited_deleted_or_corrupted_status_comes_back_as_it_was() -> Result<()> {
    let scene = Scene::new("tamper").await?;
    let _operator = scene.operator().await?;
    let truth = lose_the_agent(&scene).await?;

    for edit in [
        r#"patch co NAME --subresource status --type merge -p {"status":{"conditions":[],"versions":[]}}"#,
        "delete co NAME",
        CORRUPT_LEDGER,
    ] {
        scene.kubectl(edit).await?;
        scene.history.catch_up().await?;
        let restored = |status: &Status| {
            status.extension["costatus"]["format"] == 1 && status.conditions == truth.conditions
        };
        assert_eq!(scene.until("the repair", restored).await?.version(), Some("1"));
    }

    Ok(())
}

#[tokio::test]
async fn a_failure_stands_though_the_ledger_was_corrupted_during_a_restart() -> Result<()> {
    let scene = Scene::new("corrupted").await?;
    let mut operator = scene.operator().await?;
    let truth = lose_the_agent(&scene).await?;

    // With a longer timeout, only the published condition still says that this failure counts.
    operator.kill();
    scene.kubectl(CORRUPT_LEDGER).await?;
    scene.config(&format!("version: '1', {AGENT}")).await?;
    let mark = scene.history.mark();
    operator.restart().await?;
    assert_eq!(scene.observed().await?.extension["costatus"]["format"], 1);
    scene.always(mark, "as it was", |status| status.conditions == truth.conditions).await?;
    assert!(operator.logs().contains("the ledger is unreadable"));
    Ok(())
}

#[tokio::test]
async fn a_write_that_got_no_answer_stands_though_the_status_is_tampered_with() -> Result<()> {
    let scene = Scene::new("unanswered").await?;
    let (_operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    scene.network(VALID).await?;
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(&format!("clusterConfig: {{name: NAME}}, {AGENT}")).await?;
    scene.healthy().await?;
    scene.observed().await?;
    let object = scene.fill("clusteroperators/NAME");
    for (network, degraded, edit) in [
        (OVERLAPPING, true, CORRUPT_LEDGER),
        (VALID, false, r#"patch co NAME --subresource status --type merge -p {"status":{"conditions":[]}}"#),
        (OVERLAPPING, true, "delete co NAME"),
    ] {
        proxy.inject(Fault::new(Effect::LoseAnswer).writes().path(&object));
        proxy.inject(Fault::new(Effect::Drop).method("GET").path(&object));
        scene.network(network).await?;
        let truth = scene.until("the write", |status| status.is("Degraded") == degraded).await?;
        // Times are in whole seconds, so one that starts again differs only after this.
        tokio::time::sleep(Duration::from_secs(1)).await;
        scene.kubectl(edit).await?;
        scene.history.catch_up().await?;
        proxy.heal();
        let whole =
            |status: &Status| status.extension["costatus"]["format"] == 1 && !status.conditions.is_empty();
        assert_eq!(scene.until("the repair", whole).await?.conditions, truth.conditions, "after {edit}");
    }
    Ok(())
}

#[tokio::test]
async fn a_broken_watch_clears_nothing_and_a_deletion_in_the_gap_is_seen() -> Result<()> {
    let scene = Scene::new("gap").await?;
    let (_operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    scene.network(VALID).await?;
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.workload("DaemonSet", "other", "1", "").await?;
    let both = "workloads: [{kind: DaemonSet, namespace: NAME, name: agent}, {kind: DaemonSet, namespace: NAME, name: other}]";
    scene.config(&format!("clusterConfig: {{name: NAME}}, timeouts: {{error: 1s}}, {both}")).await?;
    scene.healthy().await?;
    scene.network(OVERLAPPING).await?;
    scene.degraded("InvalidClusterConfig").await?;

    let mark = scene.history.mark();
    let gone = proxy.inject(Fault::new(Effect::Status(410)).path("daemonsets"));
    let broken = proxy.inject(Fault::new(Effect::Status(500)).path("networks"));
    proxy.drop_connections();
    gone.wait_for_hits(2).await?;
    broken.wait_for_hits(2).await?;
    scene.kubectl("delete daemonset other").await?;
    proxy.heal();
    let seen = scene.until("the deletion", |status| status.blames("DaemonSets")).await?;
    assert!(seen.message("Degraded").ends_with("\nDaemonSets: gap/other does not exist"), "{seen}");
    assert!(seen.extension.to_string().contains("gap/other"), "the ledger names no workload in this form");
    let truthful = |status: &Status| {
        status.reason("Degraded") == "InvalidClusterConfig"
            && !status.extension.to_string().contains("gap/agent")
    };
    scene.always(mark, "true to what was there", truthful).await
}

#[tokio::test]
async fn a_rollout_is_not_hung_by_the_time_that_the_api_server_was_away() -> Result<()> {
    const ROLLOUT: Duration = Duration::from_secs(20);
    const ERROR: Duration = Duration::from_secs(5);
    let stall = |name, args| async move {
        let scene = Scene::new(name).await?;
        let (_operator, proxy) = scene.operator_behind_a_proxy(args).await?;
        scene.workload("DaemonSet", "agent", "1", "").await?;
        scene.config(&format!("timeouts: {{rollout: {ROLLOUT:?}, error: {ERROR:?}}}, {AGENT}")).await?;
        scene.healthy().await?;
        scene.stall_the_agents_rollout().await?;

        let mark = scene.history.mark();
        proxy.inject(Fault::new(Effect::Drop));
        proxy.drop_connections();
        tokio::time::sleep(ROLLOUT).await;
        let back = Instant::now();
        proxy.heal();
        scene.degraded("RolloutHung").await?;
        let records = scene.history.records();
        let degraded =
            |record: &&Record| record.object.as_ref().is_some_and(|object| object.status.is("Degraded"));
        let first = records.iter().skip(mark).find(degraded).context("never Degraded")?;
        ensure!(first.at >= back + ERROR, "{name}: Degraded {:?} after the return", first.at - back);
        Ok(())
    };
    // A leader loses its term meanwhile.
    tokio::try_join!(
        stall("away-alone", &[]),
        stall("away-elected", &["--leader-elect", "--lease-duration", "3s"])
    )
    .map(drop)
}

#[tokio::test]
async fn a_watch_that_alone_gets_no_answer_buys_a_rollout_no_time() -> Result<()> {
    let scene = Scene::new("lone-watch").await?;
    let (_operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(AGENT).await?;
    scene.healthy().await?;
    scene.stall_the_agents_rollout().await?;
    let is_running = |all: Vec<Timer>| all.iter().any(|timer| timer.seconds() == 600);
    scene.until("the rollout's timer", |status| timers(status, "DaemonSets").is_ok_and(is_running)).await?;

    let broken = proxy.inject(Fault::new(Effect::Status(500)).path("daemonsets"));
    proxy.drop_connections();
    broken.wait_for_hits(1).await?;
    scene.config(&format!("timeouts: {{rollout: 12s}}, {AGENT}")).await?;
    // Long enough to count as an absence, had the whole API server been away.
    tokio::time::sleep(Duration::from_secs(15)).await;
    let mark = scene.history.mark();
    proxy.heal();
    scene.degraded("RolloutHung").await?;
    // Until the source sees again, its finding has the default timeout.
    let on_time = |status: &Status| {
        timers(status, "DaemonSets")
            .is_ok_and(|all| all.iter().all(|timer| [12, 600].contains(&timer.seconds())))
    };
    scene.always(mark, "due at the timeout", on_time).await
}

#[tokio::test]
async fn a_change_behind_a_silent_connection_is_seen() -> Result<()> {
    let scene = Scene::new("silent").await?;
    let (_operator, proxy) = scene.operator_behind_a_proxy(&[]).await?;
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(&format!("timeouts: {{error: 1s}}, {AGENT}")).await?;
    scene.config_status("NAME", |status| status.ready_workloads == Some(1)).await?;
    proxy.silence_connections();
    scene.cluster.kubelet().hold(&scene.image("2"));
    scene.workload("DaemonSet", "agent", "2", "").await?;
    scene.until("the rollout", |status| status.is("Progressing")).await?;
    scene.always(0, "free of failure", |status| status.is_not("Degraded")).await
}

/// A leader behind a proxy, and a standby, over a healthy component.
async fn two_replicas(scene: &Scene) -> Result<(Operator, Proxy, Operator)> {
    let flags = ["--leader-elect", "--lease-duration", "6s"];
    let (first, proxy) = scene.operator_behind_a_proxy(&flags).await?;
    scene.network(VALID).await?;
    scene.workload("DaemonSet", "agent", "1", "").await?;
    scene.config(&format!("clusterConfig: {{name: NAME}}, {AGENT}")).await?;
    leads(&first, true).await?;
    let second = scene
        .launch()?
        .args(flags)
        .kubeconfig(scene.cluster.kubeconfig_for(&scene.fill("NAME-second"))?)
        .start(scene.cluster)
        .await?;
    leads(&second, false).await?;
    scene.healthy().await?;

    Ok((first, proxy, second))
}

#[tokio::test]
async fn only_the_leader_writes_so_one_that_is_cut_off_stands_by() -> Result<()> {
    let scene = Scene::new("elect").await?;
    let (first, proxy, second) = two_replicas(&scene).await?;

    // It can write everything but the Lease, and must not.
    proxy.inject(Fault::new(Effect::Status(500)).path("leases"));
    leads(&second, true).await?;
    let mark = scene.cluster.audit_mark().await?;
    leads(&first, false).await?;
    scene.network(OVERLAPPING).await?;
    scene.degraded("InvalidClusterConfig").await?;
    assert!(scene.requests(mark).await?.iter().all(|request| !request.is_write()));
    assert_eq!([first.get("/readyz").await?.0, first.get("/healthz").await?.0], [200, 200]);

    Ok(())
}

#[tokio::test]
async fn a_leader_that_was_frozen_writes_nothing_stale() -> Result<()> {
    let scene = Scene::new("frozen").await?;
    let (mut first, _proxy, _second) = two_replicas(&scene).await?;
    scene.network(OVERLAPPING).await?;
    scene.degraded("InvalidClusterConfig").await?;

    first.freeze()?;
    scene.network(VALID).await?;
    scene.healthy().await?;
    let mark = scene.history.mark();
    first.thaw()?;
    leads(&first, false).await?;
    scene.always(mark, "healthy", Status::is_healthy).await
}

#[tokio::test]
async fn a_leader_that_is_terminated_releases_the_lease() -> Result<()> {
    let scene = Scene::new("handover").await?;
    let (mut first, _proxy, mut second) = two_replicas(&scene).await?;

    second.freeze()?;
    // The release is given up after two seconds, which a busy machine can take.
    for attempt in 1.. {
        assert!(first.terminate().await?.success());
        let holder =
            scene.kubectl("-n NAME-operator get lease costatus -o jsonpath={.spec.holderIdentity}").await?;
        if holder.is_empty() {
            break;
        }
        ensure!(attempt < 3, "{holder} did not release the Lease");
        first.restart().await?;
        leads(&first, true).await?;
    }
    second.thaw()?;
    leads(&second, true).await
}
