//! An API server that sheds load, is slow, or stops taking our token, is not answered with more load.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use costatus_devcluster::{
    Effect, Fault, Operator, Options, PATIENCE, ProxiedRequest, Proxy, Status, wait_for,
};
use tokio::time::sleep;

use super::{create_configs, metric, private_env, until_all_available};
use crate::support::{AGENT, TestEnv};

/// The operator takes a watch that ends sooner than a second for a failure.
const SETTLED: Duration = Duration::from_secs(2);

/// Version 1 of a watched DaemonSet is healthy.
async fn healthy_behind_a_proxy(name: &'static str) -> Result<(TestEnv, Operator, Proxy)> {
    let env = TestEnv::new(name).await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    let (operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    env.config(&format!("version: '1', {AGENT}")).await?;
    env.healthy().await?;
    Ok((env, operator, proxy))
}

/// Ends every watch as the API server would, so that its renewal meets `fault`. Returns when that was.
async fn renew_watches_into(fault: Fault, proxy: &Proxy) -> Result<Instant> {
    wait_for("the watches to settle", PATIENCE, || async {
        ensure!(proxy.open_watches(SETTLED).len() == proxy.open_watches(Duration::ZERO).len());
        Ok(())
    })
    .await?;
    let (since, injected) = (Instant::now(), proxy.inject(fault.watches()));
    proxy.end_watches(SETTLED);
    injected.wait_for_hits(1).await?;
    Ok(since)
}

/// The lists that fill a cache. Pods are listed whenever a rollout needs them.
fn full_lists(proxy: &Proxy, since: Instant) -> Vec<String> {
    let requests = proxy.requests_since(since).into_iter();
    requests.filter(|it| it.is_list() && !it.path().ends_with("/pods")).map(|it| it.target).collect()
}

#[tokio::test]
async fn a_throttled_watch_waits_for_as_long_as_it_is_told_and_is_resumed() -> Result<()> {
    const RETRY_AFTER: Duration = Duration::from_secs(30);
    let (env, operator, proxy) = healthy_behind_a_proxy("told-to-wait").await?;
    let throttle = Fault::new(Effect::Throttle(RETRY_AFTER)).lasting(Duration::from_secs(10));
    let (mark, since) = (env.history.mark(), renew_watches_into(throttle, &proxy).await?);
    env.config(&format!("version: '2', {AGENT}, timeouts: {{error: 1s}}")).await?;
    env.until("version 2", |status| status.version() == Some("2")).await?;

    assert_eq!(full_lists(&proxy, since), [""; 0]);
    let watches: Vec<_> = proxy.requests_since(since).into_iter().filter(ProxiedRequest::is_watch).collect();
    for throttled in watches.iter().filter(|watch| watch.effect.is_some()) {
        // Two watches of one path may have been sent together.
        let too_soon = throttled.at + Duration::from_secs(2)..throttled.at + RETRY_AFTER;
        let again = watches.iter().find(|it| it.path() == throttled.path() && too_soon.contains(&it.at));
        assert!(again.is_none(), "{throttled:?} was followed by {again:?}");
    }
    assert!(metric(&operator, "costatus_throttled_requests_total").await? > 0);
    env.always(mark, "not Degraded", |status| status.is_not("Degraded")).await
}

#[tokio::test]
async fn a_watch_that_is_admitted_late_is_not_listed_again_and_releases_no_version_meanwhile() -> Result<()> {
    let (env, operator, proxy) = healthy_behind_a_proxy("admitted-late").await?;
    env.cluster.kubelet().hold(&env.image("2"));
    let slow = Fault::new(Effect::Delay(Duration::from_secs(5))).path("/daemonsets");
    let (mark, since) = (env.history.mark(), renew_watches_into(slow, &proxy).await?);
    // A cache counts as the present for the first second of its watch's wait.
    sleep(SETTLED).await;
    env.workload("DaemonSet", "agent", "2", "").await?;
    env.config(&format!("version: '2', {AGENT}")).await?;

    wait_for("the late watch to run to its end", PATIENCE, || async {
        let requests = proxy.requests_since(since);
        ensure!(requests.iter().filter(|it| it.effect.is_some()).count() >= 2);
        Ok(())
    })
    .await?;
    env.until("the rollout", |status| status.is("Progressing")).await?;
    assert_eq!(full_lists(&proxy, since), [""; 0], "{}", operator.logs());
    env.always(mark, "version 1", |status| status.version() == Some("1")).await
}

#[tokio::test]
async fn a_source_whose_watch_is_late_holds_the_version_that_it_has_already_answered() -> Result<()> {
    let (env, _operator, proxy) = healthy_behind_a_proxy("answered-and-late").await?;
    let kubelet = env.cluster.kubelet();
    kubelet.hold(&env.image("2"));
    kubelet.hold(&env.image("3"));
    env.workload("Deployment", "web", "1", "").await?;
    env.workload("DaemonSet", "agent", "2", "").await?;
    let workloads =
        "{kind: DaemonSet, namespace: NAME, name: agent}, {kind: Deployment, namespace: NAME, name: web}";
    env.config(&format!("version: '2', workloads: [{workloads}]")).await?;
    let waits_for = |name| move |status: &Status| status.message("Progressing").contains(name);
    env.kubectl("rollout status deployment/web").await?;
    env.until("only the DaemonSet", |status| waits_for("/agent")(status) && !waits_for("/web")(status))
        .await?;

    let slow = Fault::new(Effect::Delay(Duration::from_secs(10))).path("/deployments");
    let mark = env.history.mark();
    renew_watches_into(slow, &proxy).await?;
    sleep(SETTLED).await;
    env.workload("Deployment", "web", "3", "").await?;
    kubelet.heal(&env.image("2"));
    env.until("the Deployment's rollout", waits_for("/web")).await?;
    env.always(mark, "version 1", |status| status.version() == Some("1")).await
}

#[tokio::test]
async fn a_token_file_is_read_again_after_a_401() -> Result<()> {
    let env = TestEnv::new("new-token").await?;
    let proxy = env.cluster.proxy()?;
    let token = proxy.token_file(env.name)?;
    let operator = env.launch()?.kubeconfig(token.kubeconfig()).start(env.cluster).await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(&format!("version: '1', {AGENT}")).await?;
    env.healthy().await?;
    // A token that is refused in its first second is kept for that long.
    sleep(SETTLED).await;

    let since = Instant::now();
    token.rotate()?;
    env.config(&format!("version: '2', {AGENT}")).await?;
    env.until("version 2", |status| status.version() == Some("2")).await?;
    assert!(proxy.requests_since(since).iter().any(|request| request.user.is_empty()), "no 401");
    assert!(!operator.logs().contains("Unauthorized"), "{}", operator.logs());
    Ok(())
}

/// Gives the operator one or two seats, and has the API server refuse whatever finds them taken.
const FEW_SEATS: &str = "
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: NAME}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: NAME}
spec:
  matchingPrecedence: 500
  priorityLevelConfiguration: {name: NAME}
  rules:
  - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: NAME-operator, name: costatus}}]
    resourceRules: [{verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true}]
";

#[tokio::test]
async fn under_priority_and_fairness_every_config_gets_its_status_and_nothing_is_listed_twice() -> Result<()>
{
    const CONFIGS: usize = 12;
    let env = private_env("fairness", Options::api_only().priority_and_fairness()).await?;
    env.install_base_roles().await?;
    env.apply(FEW_SEATS).await?;
    let agent = "{kind: DaemonSet, namespace: NAME, name: agent, critical: false}";
    create_configs(&env, CONFIGS, |_| format!("workloads: [{agent}], timeouts: {{error: 1s}}")).await?;
    let mark = env.cluster.audit_mark().await?;
    let operator = env.confined_operator().await?;
    until_all_available(&env, &operator, CONFIGS).await?;

    let requests = env.confined_requests(mark).await?;
    assert!(requests.iter().any(|request| request.code == 429), "nothing was refused");
    let is_full_list = |uri: &str| uri.contains("/daemonsets?") && uri.contains("limit=100");
    assert_eq!(requests.iter().filter(|it| it.code == 200 && is_full_list(&it.uri)).count(), 1);
    env.cluster.stop_api_server().await;
    Ok(())
}
