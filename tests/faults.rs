//! Tampering, broken watches and failover. The soak mixes them all.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use costatus_devcluster::story::Audience;
use costatus_devcluster::{Effect, Fault, Operator, PATIENCE, Proxy, Record, Status, soak, wait_for};

use crate::support::{AGENT, OVERLAPPING, TestEnv, Timer, VALID, costatus, timers};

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
    let settings = soak::Settings::opening(1, 12);
    soak::run(&Operator::command([costatus()]), &settings, Audience::Nobody).await.map(drop)
}

/// Returns the status once it is Degraded with `WorkloadMissing`.
async fn lose_the_agent(env: &TestEnv) -> Result<Status> {
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(&format!("version: '1', timeouts: {{error: 1s}}, {AGENT}")).await?;
    env.healthy().await?;
    env.kubectl("delete daemonset agent").await?;
    env.degraded("WorkloadMissing").await
}

#[tokio::test]
async fn an_edited_deleted_or_corrupted_status_comes_back_as_it_was() -> Result<()> {
    let env = TestEnv::new("tamper").await?;
    let _operator = env.operator().await?;
    let truth = lose_the_agent(&env).await?;

    for edit in [
        r#"patch co NAME --subresource status --type merge -p {"status":{"conditions":[],"versions":[]}}"#,
        "delete co NAME",
        CORRUPT_LEDGER,
    ] {
        env.kubectl(edit).await?;
        env.history.catch_up().await?;
        let restored = |status: &Status| {
            status.extension["costatus"]["format"] == 1 && status.conditions == truth.conditions
        };
        assert_eq!(env.until("the repair", restored).await?.version(), Some("1"));
    }

    Ok(())
}

#[tokio::test]
async fn a_failure_stands_though_the_ledger_was_corrupted_during_a_restart() -> Result<()> {
    let env = TestEnv::new("corrupted").await?;
    let mut operator = env.operator().await?;
    let truth = lose_the_agent(&env).await?;

    // With a longer timeout, only the published condition still says that this failure counts.
    operator.kill();
    env.kubectl(CORRUPT_LEDGER).await?;
    env.config(&format!("version: '1', {AGENT}")).await?;
    let mark = env.history.mark();
    operator.restart().await?;
    assert_eq!(env.observed().await?.extension["costatus"]["format"], 1);
    env.always(mark, "as it was", |status| status.conditions == truth.conditions).await?;
    assert!(operator.logs().contains("the ledger is unreadable"));
    Ok(())
}

#[tokio::test]
async fn a_write_that_got_no_answer_stands_though_the_status_is_tampered_with() -> Result<()> {
    let env = TestEnv::new("unanswered").await?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    env.network(VALID).await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(&format!("clusterConfig: {{name: NAME}}, {AGENT}")).await?;
    env.healthy().await?;
    env.observed().await?;
    let object = env.fill("clusteroperators/NAME");
    for (network, degraded, edit) in [
        (OVERLAPPING, true, CORRUPT_LEDGER),
        (VALID, false, r#"patch co NAME --subresource status --type merge -p {"status":{"conditions":[]}}"#),
        (OVERLAPPING, true, "delete co NAME"),
    ] {
        proxy.inject(Fault::new(Effect::LoseAnswer).writes().path(&object));
        proxy.inject(Fault::new(Effect::Drop).method("GET").path(&object));
        env.network(network).await?;
        let truth = env.until("the write", |status| status.is("Degraded") == degraded).await?;
        // Times are in whole seconds, so one that starts again differs only after this.
        tokio::time::sleep(Duration::from_secs(1)).await;
        env.kubectl(edit).await?;
        env.history.catch_up().await?;
        proxy.heal();
        let whole =
            |status: &Status| status.extension["costatus"]["format"] == 1 && !status.conditions.is_empty();
        assert_eq!(env.until("the repair", whole).await?.conditions, truth.conditions, "after {edit}");
    }
    Ok(())
}

#[tokio::test]
async fn a_broken_watch_clears_nothing_and_a_deletion_in_the_gap_is_seen() -> Result<()> {
    let env = TestEnv::new("gap").await?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    env.network(VALID).await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.workload("DaemonSet", "other", "1", "").await?;
    let both = "workloads: [{kind: DaemonSet, namespace: NAME, name: agent}, {kind: DaemonSet, namespace: NAME, name: other}]";
    env.config(&format!("clusterConfig: {{name: NAME}}, timeouts: {{error: 1s}}, {both}")).await?;
    env.healthy().await?;
    env.network(OVERLAPPING).await?;
    env.degraded("InvalidClusterConfig").await?;

    let mark = env.history.mark();
    let gone = proxy.inject(Fault::new(Effect::Status(410)).path("daemonsets"));
    let broken = proxy.inject(Fault::new(Effect::Status(500)).path("networks"));
    proxy.drop_connections();
    gone.wait_for_hits(2).await?;
    broken.wait_for_hits(2).await?;
    env.kubectl("delete daemonset other").await?;
    proxy.heal();
    let seen = env.until("the deletion", |status| status.blames("DaemonSets")).await?;
    assert!(seen.message("Degraded").ends_with("\nDaemonSets: gap/other does not exist"), "{seen}");
    assert!(seen.extension.to_string().contains("gap/other"), "the ledger names no workload in this form");
    let truthful = |status: &Status| {
        status.reason("Degraded") == "InvalidClusterConfig"
            && !status.extension.to_string().contains("gap/agent")
    };
    env.always(mark, "true to what was there", truthful).await
}

#[tokio::test]
async fn a_rollout_is_not_hung_by_the_time_that_the_api_server_was_away() -> Result<()> {
    const ROLLOUT: Duration = Duration::from_secs(20);
    const ERROR: Duration = Duration::from_secs(5);
    let stall = |name, args| async move {
        let env = TestEnv::new(name).await?;
        let (_operator, proxy) = env.operator_behind_a_proxy(args).await?;
        env.workload("DaemonSet", "agent", "1", "").await?;
        env.config(&format!("timeouts: {{rollout: {ROLLOUT:?}, error: {ERROR:?}}}, {AGENT}")).await?;
        env.healthy().await?;
        env.stall_the_agents_rollout().await?;

        let mark = env.history.mark();
        proxy.inject(Fault::new(Effect::Drop));
        proxy.drop_connections();
        tokio::time::sleep(ROLLOUT).await;
        let back = Instant::now();
        proxy.heal();
        env.degraded("RolloutHung").await?;
        let records = env.history.records();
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
    let env = TestEnv::new("lone-watch").await?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(AGENT).await?;
    env.healthy().await?;
    env.stall_the_agents_rollout().await?;
    let is_running = |all: Vec<Timer>| all.iter().any(|timer| timer.seconds() == 600);
    env.until("the rollout's timer", |status| timers(status, "DaemonSets").is_ok_and(is_running)).await?;

    let broken = proxy.inject(Fault::new(Effect::Status(500)).path("daemonsets"));
    proxy.drop_connections();
    broken.wait_for_hits(1).await?;
    env.config(&format!("timeouts: {{rollout: 12s}}, {AGENT}")).await?;
    // Long enough to count as an API outage, had the whole API server been away.
    tokio::time::sleep(Duration::from_secs(15)).await;
    let mark = env.history.mark();
    proxy.heal();
    env.degraded("RolloutHung").await?;
    // Until the source sees again, its finding has the default timeout.
    let on_time = |status: &Status| {
        timers(status, "DaemonSets")
            .is_ok_and(|all| all.iter().all(|timer| [12, 600].contains(&timer.seconds())))
    };
    env.always(mark, "due at the timeout", on_time).await
}

#[tokio::test]
async fn a_change_behind_a_silent_connection_is_seen() -> Result<()> {
    let env = TestEnv::new("silent").await?;
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(&format!("timeouts: {{error: 1s}}, {AGENT}")).await?;
    env.config_status("NAME", |status| status.ready_workloads == Some(1)).await?;
    proxy.silence_connections();
    env.cluster.kubelet().hold(&env.image("2"));
    env.workload("DaemonSet", "agent", "2", "").await?;
    env.until("the rollout", |status| status.is("Progressing")).await?;
    env.always(0, "free of failure", |status| status.is_not("Degraded")).await
}

/// A leader behind a proxy, and a standby, over a healthy component.
async fn two_replicas(env: &TestEnv) -> Result<(Operator, Proxy, Operator)> {
    let flags = ["--leader-elect", "--lease-duration", "6s"];
    let (first, proxy) = env.operator_behind_a_proxy(&flags).await?;
    env.network(VALID).await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(&format!("clusterConfig: {{name: NAME}}, {AGENT}")).await?;
    leads(&first, true).await?;
    let second = env
        .launch()?
        .args(flags)
        .kubeconfig(env.cluster.kubeconfig_for(&env.fill("NAME-second"))?)
        .start(env.cluster)
        .await?;
    leads(&second, false).await?;
    env.healthy().await?;

    Ok((first, proxy, second))
}

#[tokio::test]
async fn only_the_leader_writes_so_one_that_is_cut_off_stands_by() -> Result<()> {
    let env = TestEnv::new("elect").await?;
    let (first, proxy, second) = two_replicas(&env).await?;

    // It can write everything but the Lease, and must not.
    proxy.inject(Fault::new(Effect::Status(500)).path("leases"));
    leads(&second, true).await?;
    let mark = env.cluster.audit_mark().await?;
    leads(&first, false).await?;
    env.network(OVERLAPPING).await?;
    env.degraded("InvalidClusterConfig").await?;
    assert!(env.requests(mark).await?.iter().all(|request| !request.is_write()));
    assert_eq!([first.get("/readyz").await?.0, first.get("/healthz").await?.0], [200, 200]);

    Ok(())
}

#[tokio::test]
async fn a_leader_that_was_frozen_writes_nothing_stale() -> Result<()> {
    let env = TestEnv::new("frozen").await?;
    let (mut first, _proxy, _second) = two_replicas(&env).await?;
    env.network(OVERLAPPING).await?;
    env.degraded("InvalidClusterConfig").await?;

    first.freeze()?;
    env.network(VALID).await?;
    env.healthy().await?;
    let mark = env.history.mark();
    first.thaw()?;
    leads(&first, false).await?;
    env.always(mark, "healthy", Status::is_healthy).await
}

#[tokio::test]
async fn a_leader_that_is_terminated_releases_the_lease() -> Result<()> {
    let env = TestEnv::new("handover").await?;
    let (mut first, _proxy, mut second) = two_replicas(&env).await?;

    second.freeze()?;
    // The release is given up after two seconds, which a busy machine can take.
    for attempt in 1.. {
        assert!(first.terminate().await?.success());
        let holder =
            env.kubectl("-n NAME-operator get lease costatus -o jsonpath={.spec.holderIdentity}").await?;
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
