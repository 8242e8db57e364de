//! What the operator asks of the API server. Counts only: timings are for `make bench`.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use costatus_devcluster::bench::Fleet;
use costatus_devcluster::{AuditEvent, AuditMark, Operator, Options, PATIENCE, wait_for};

use crate::support::{TestEnv, costatus, private_cluster};

fn optional(namespace: &str) -> String {
    format!("{{kind: DaemonSet, namespace: {namespace}, name: agent, critical: false}}")
}

#[tokio::test]
async fn configs_share_watches_and_watch_only_the_namespaces_that_they_name() -> Result<()> {
    let env = TestEnv::new("shares").await?;
    let mark = env.cluster.audit_mark().await?;
    let operator = env.operator().await?;
    let lists = async || -> Result<Vec<AuditEvent>> {
        let all = env.requests(mark).await?.into_iter();
        Ok(all
            .filter(|request| {
                request.verb == "list" && (request.uri.contains("/apps/") || request.resource == "pods")
            })
            .collect())
    };
    for n in 0..10 {
        env.config_named(&format!("NAME-{n}"), &format!("workloads: [{}]", optional("NAME"))).await?;
    }
    for n in 0..10 {
        env.config_status(&format!("NAME-{n}"), |_| true).await?;
    }
    assert_eq!(
        lists().await?.iter().map(|list| (&*list.resource, &*list.namespace)).collect::<Vec<_>>(),
        [("daemonsets", "shares")]
    );

    let many: Vec<_> = (0..40).map(|n| optional(&format!("NAME-{n}"))).collect();
    env.config(&format!("workloads: [{}]", many.join(","))).await?;
    env.observed().await?;
    assert_eq!(lists().await?.len(), 9, "eight namespaces, and one watch for the rest");

    // A watch that a stalled API server ends too late is rightly listed again, so that period is not the one to judge.
    for _ in 0..3 {
        let idle = requests_until_a_renewal(&env).await?;
        let quiet = idle.iter().all(|request| request.verb == "watch" || request.resource == "events");
        if quiet {
            return Ok(());
        }
        ensure!(operator.logs().contains("went silent"), "{idle:?}");
    }
    bail!("none of three periods was idle")
}

/// A renewal shows that a whole period has passed.
async fn requests_until_a_renewal(env: &TestEnv) -> Result<Vec<AuditEvent>> {
    let mark = env.cluster.audit_mark().await?;
    let renewed = |request: &AuditEvent| request.verb == "watch" && request.namespace == "shares-0";
    wait_for("a renewal", PATIENCE, || async {
        let requests = env.requests(mark).await?;
        ensure!(requests.iter().any(renewed), "none yet");
        Ok(requests)
    })
    .await
}

/// A cluster with no controllers, where 51 watched workloads are ready and the operator is idle.
async fn idle_fleet() -> Result<(TestEnv, Fleet, Operator)> {
    let cluster = private_cluster(Options::api_only()).await?;
    cluster.install_crds(costatus()).await?;
    let env = TestEnv::on(cluster, "counts").await?;
    let (fleet, operator) = (Fleet::create(cluster, "counts", 51).await?, env.operator().await?);
    env.config(&format!("workloads: {}", fleet.selectors())).await?;
    requests_up_to_events(&env, AuditMark::default(), 2).await?;
    env.config_status("NAME", |status| status.ready_workloads == Some(51)).await?;
    Ok((env, fleet, operator))
}

/// The requests since `mark`, less watches. The last requests that a change causes are an Event and a
/// write of the config's status, in either order.
async fn requests_up_to_events(env: &TestEnv, mark: AuditMark, events: usize) -> Result<Vec<String>> {
    wait_for("the Event", PATIENCE, || async {
        let mut requests = env.requests(mark).await?;
        requests.retain(|request| request.verb != "watch");
        ensure!(
            requests.iter().filter(|request| request.resource == "events").count() >= events,
            "{requests:?}"
        );
        ensure!(requests.iter().any(|it| it.is_write() && it.resource == "operatorconfigs"), "{requests:?}");
        Ok(requests.into_iter().map(|request| format!("{} {}", request.verb, request.resource)).collect())
    })
    .await
}

#[tokio::test]
async fn a_change_is_one_status_write_and_no_read() -> Result<()> {
    let (env, fleet, _operator) = idle_fleet().await?;
    let cluster = env.cluster;
    let elsewhere = Fleet::create(cluster, "elsewhere", 11).await?;
    for rolling in [true, false, true] {
        let mark = cluster.audit_mark().await?;
        elsewhere.storm(20, Duration::ZERO).await?;
        fleet.set_rolling(0, rolling).await?;
        let mut requests = requests_up_to_events(&env, mark, 1).await?;
        requests.sort();
        assert_eq!(requests, ["create events", "patch operatorconfigs", "update clusteroperators"]);
    }

    cluster.stop_api_server().await;
    Ok(())
}

#[tokio::test]
async fn a_storm_is_a_few_writes() -> Result<()> {
    let (env, fleet, _operator) = idle_fleet().await?;
    let cluster = env.cluster;
    let mark = cluster.audit_mark().await?;
    fleet.set_rolling(0, true).await?;
    requests_up_to_events(&env, mark, 1).await?;

    let (mark, start) = (cluster.audit_mark().await?, Instant::now());
    fleet.storm(400, Duration::ZERO).await?;
    fleet.set_rolling(0, false).await?;
    let requests = requests_up_to_events(&env, mark, 1).await?;
    // Each of the two statuses may be reworded once in two seconds, however long this machine takes.
    assert!(requests.len() as u64 <= 7 + start.elapsed().as_secs(), "{requests:?}");
    cluster.stop_api_server().await;
    Ok(())
}
