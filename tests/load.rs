//! What the operator asks of the API server, and what it does on its worst days. Counts only: timings are for
//! `make bench`.

mod restores;
mod shedding;
mod shortages;
mod writers;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use costatus_api::OperatorConfig;
use costatus_devcluster::bench::Fleet;
use costatus_devcluster::{AuditEvent, AuditMark, Operator, Options, PATIENCE, wait_for};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Api;
use kube::api::PostParams;

use crate::support::{TestEnv, costatus, private_cluster};

/// A test's environment on a cluster of its own.
async fn private_env(name: &'static str, options: Options) -> Result<TestEnv> {
    let cluster = private_cluster(options).await?;
    cluster.install_crds(costatus()).await?;
    TestEnv::on(cluster, name).await
}

/// Creates the configs `NAME-0000` and so on. `spec` gives the inside of a YAML flow mapping.
async fn create_configs(env: &TestEnv, count: usize, spec: impl Fn(usize) -> String) -> Result<()> {
    let api = Api::<OperatorConfig>::all(env.cluster.client()?);
    let create = async |index| {
        let spec = serde_saphyr::from_str(&env.fill(&format!("{{{}}}", spec(index))))?;
        let config = OperatorConfig::new(&format!("{}-{index:04}", env.name), spec);
        api.create(&PostParams::default(), &config).await?;
        anyhow::Ok(())
    };
    stream::iter(0..count).map(create).buffer_unordered(4).try_collect().await
}

/// The value of the series that is written so.
async fn metric(operator: &Operator, series: &str) -> Result<u64> {
    let metrics = operator.metrics().await?;
    let value = metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    Ok(value.with_context(|| format!("no {series}"))?.parse()?)
}

/// Waits for the configs of [`create_configs`], and fails if one has been Degraded by then.
async fn until_all_available(env: &TestEnv, operator: &Operator, configs: usize) -> Result<()> {
    // They start in the order of their names. A scrape of a thousand is slow, so that comes last.
    for index in (0..configs).rev().step_by(100).rev() {
        env.config_status(&format!("NAME-{index:04}"), |_| true).await?;
    }
    let metrics = wait_for("every config to be available", PATIENCE, || async {
        let metrics = operator.metrics().await?;
        let up =
            metrics.lines().filter(|line| line.starts_with("costatus_operator_up{") && line.ends_with(" 1"));
        ensure!(up.count() == configs);
        Ok(metrics)
    })
    .await?;
    ensure!(metrics.matches("# TYPE costatus_operator_up ").count() == 1, "a family is in several parts");
    let degraded =
        [r#"operator_conditions{condition="Degraded""#, r#"transitions_total{condition="Degraded""#];
    let is_zero = |line: &&str| degraded.iter().any(|series| line.contains(series)) && line.ends_with(" 0");
    ensure!(metrics.lines().filter(is_zero).count() == 2 * configs, "a config has been Degraded");
    Ok(())
}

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
    let env = private_env("counts", Options::api_only()).await?;
    let (fleet, operator) = (Fleet::create(env.cluster, "counts", 51).await?, env.operator().await?);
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
