//! Today's binary takes over from the last release's. No transition time moves, and no operand is written.

use std::time::Duration;

use anyhow::{Result, ensure};
use costatus_devcluster::{
    AuditEvent, AuditMark, Behaviour, Cluster, Condition, Operator, PATIENCE, Status, wait_for,
};
use jiff::Timestamp;

use super::last_release;
use super::scenario::{self, Scenario};
use crate::support::{OVERLAPPING, TestEnv, VALID, costatus, timers, workload};

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn a_takeover_in_a_failure_moves_no_time() -> Result<()> {
    let env = TestEnv::new("takeover-failure").await?;
    write_the_bundle(&env)?;
    env.network(VALID).await?;
    let config = |version: &str, outage: &str| {
        let timeouts = format!("timeouts: {{error: 2s, outage: {outage}}}");
        format!("version: '{version}', clusterConfig: {{name: NAME}}, bundle: {{name: b}}, {timeouts}")
    };
    let mut released = env.launch_of(last_release().await?)?.start(env.cluster).await?;
    env.config(&config("1", "1h")).await?;
    env.healthy().await?;
    let never_ready = Behaviour::CrashesAfter { run: Duration::ZERO, exit_code: 1 };
    env.cluster.kubelet().set_image(&env.image("2"), never_ready);
    env.config(&config("2", "1h")).await?;
    env.degraded("PodsFailing").await?;
    env.network(OVERLAPPING).await?;
    let before = env.until("both failures", |status| status.blames("ClusterConfig")).await?;

    released.kill();
    let (mark, audit) = (env.history.mark(), env.cluster.audit_mark().await?);
    let today = start_a_second_later(env.operator()).await?;
    wait_for_a_reconcile(&today).await?;
    env.config(&config("2", "2h")).await?;
    let after = env.observed().await?;
    assert!(after.blames("ClusterConfig") && after.blames("DaemonSets"), "{after}");
    env.always(mark, "as it was", |status| without_messages(status) == without_messages(&before)).await?;
    assert_eq!(operand_writes(env.cluster, env.name, audit).await?, [""; 0]);

    // Each of the release's findings ends with its own cause.
    env.network(VALID).await?;
    let one = env.until("one failure", |status| !status.blames("ClusterConfig")).await?;
    assert_eq!(without_messages(&one), without_messages(&before));
    env.cluster.kubelet().heal(&env.image("2"));
    env.until("version 2", |status| status.is_healthy() && status.version() == Some("2")).await.map(drop)
}

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn a_takeover_in_an_upgrade_applies_nothing_again() -> Result<()> {
    let env = TestEnv::new("takeover-upgrade").await?;
    write_the_bundle(&env)?;
    let config = |version: &str, rollout: &str| {
        format!("version: '{version}', bundle: {{name: b}}, timeouts: {{rollout: {rollout}}}")
    };
    let released = env.launch_of(last_release().await?)?.args(["--leader-elect"]);
    let released = released.kubeconfig(env.cluster.kubeconfig_for("takeover-released")?);
    let mut released = released.start(env.cluster).await?;
    env.config(&config("1", "1h")).await?;
    env.healthy().await?;
    env.cluster.kubelet().hold(&env.image("2"));
    env.config(&config("2", "1h")).await?;
    env.until("the first new pod", |status| status.message("Progressing").contains("1 of 3 pods")).await?;
    let before = env.observed().await?;

    // As in a rolling update of the operator: the new replica stands by until the old one hands over the Lease.
    let (mark, audit) = (env.history.mark(), env.cluster.audit_mark().await?);
    let today = start_a_second_later(env.launch()?.args(["--leader-elect"]).start(env.cluster)).await?;
    assert!(today.metrics().await?.contains("\ncostatus_leader 0"));
    assert!(released.terminate().await?.success());
    wait_for_a_reconcile(&today).await?;
    env.config(&config("2", "2h")).await?;
    env.observed().await?;
    env.always(mark, "as it was", |status| without_messages(status) == without_messages(&before)).await?;
    assert_eq!(operand_writes(env.cluster, env.name, audit).await?, [""; 0]);

    // The prune that the release had put off is all that is left to do.
    env.cluster.kubelet().heal(&env.image("2"));
    env.until("version 2", |status| status.is_healthy() && status.version() == Some("2")).await?;
    let writes = wait_for("the prune", PATIENCE, || async {
        let writes = operand_writes(env.cluster, env.name, audit).await?;
        ensure!(!writes.is_empty(), "no write");
        Ok(writes)
    });
    assert_eq!(writes.await?, ["delete configmaps takeover-upgrade/in-version-1"]);
    Ok(())
}

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn a_takeover_changes_nothing_whatever_the_reason() -> Result<()> {
    let mut scenario = Scenario::play(last_release().await?).await?;
    let token = scenario.token().await?;
    scenario.operator.kill();
    let (before, audit) = (scenario.conditions().await?, scenario.cluster.audit_mark().await?);
    let mut histories = Vec::new();
    for name in scenario.kubectl("get co -o jsonpath={.items[*].metadata.name}").await?.split(' ') {
        histories.push((name.to_owned(), scenario.cluster.history(name).await?));
    }

    scenario.cluster.install_crds(costatus()).await?;
    start_a_second_later(scenario.start(costatus())).await?;
    wait_for_a_reconcile(&scenario.operator).await?;
    let after = scenario.conditions().await?;
    // An observed generation shows that every source has reported.
    for name in scenario.kubectl("get operatorconfigs -o name").await?.lines() {
        let harmless = r#"{"spec":{"timeouts":{"outage":"61m"}}}"#;
        scenario.kubectl(&format!("patch {name} --type merge -p {harmless}")).await?;
    }
    scenario.settle().await?;

    for (name, history) in histories {
        history.catch_up().await?;
        let statuses = history.since(0);
        statuses.iter().for_each(|status| {
            assert_eq!(without_messages(status), without_messages(&statuses[0]), "{name}")
        });
        if name == "in-grace" {
            let running = timers(&statuses[0], "StatefulSets")?;
            assert_eq!(running.len(), 1);
            for status in &statuses {
                assert_eq!(timers(status, "StatefulSets")?, running);
            }
        }
    }
    // A config's own conditions may rightly change with its generation.
    let at_the_end = scenario.conditions().await?;
    let later =
        after.iter().chain(at_the_end.iter().filter(|(object, _)| !object.starts_with("OperatorConfig")));
    for (object, condition) in later {
        let earlier = before.iter().find(|(of, it)| of == object && it.type_ == condition.type_);
        assert_eq!(Some(without_message(condition)), earlier.map(|(_, it)| without_message(it)), "{object}");
    }
    let mut writes = operand_writes(&scenario.cluster, scenario::OPERATOR, audit).await?;
    // The mirror `dropped` keeps trying.
    writes.retain(|write| !write.starts_with("patch databases "));
    assert_eq!(writes, [""; 0]);

    // A token that the release gave out still works.
    scenario.kubectl(&format!("annotate --overwrite operatorconfig unsafe {token}")).await?;
    scenario.kubectl("wait operatorconfig/unsafe --for=condition=Ready --timeout=100s").await.map(drop)
}

/// The bundle `b`: a DaemonSet and a ConfigMap that change with the version, and a Secret that does not.
fn write_the_bundle(env: &TestEnv) -> Result<()> {
    env.write("b/agent.yaml.j2", &workload("DaemonSet", "agent", &env.image("{{ version }}"), ""))?;
    let object = |kind: &str, name: &str| {
        format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: NAME\n")
    };
    env.write("b/map.yaml.j2", &object("ConfigMap", "in-version-{{ version }}"))?;
    env.write("b/secret.yaml", &(object("Secret", "login") + "stringData: {password: example}\n"))
}

/// Transition times are in whole seconds, so one that starts again differs only after this.
async fn start_a_second_later<T>(start: impl Future<Output = T>) -> T {
    tokio::time::sleep(Duration::from_secs(1)).await;
    start.await
}

/// Waits until the operator has reconciled a config as it found it.
async fn wait_for_a_reconcile(operator: &Operator) -> Result<()> {
    wait_for("a reconcile", PATIENCE, || async {
        let metrics = operator.metrics().await?;
        let series = r#"costatus_reconciles_total{reconciler="OperatorConfig"} "#;
        let count = metrics.lines().find_map(|line| line.strip_prefix(series));
        ensure!(count.is_some_and(|count| count != "0"), "{count:?} reconciles");
        Ok(())
    })
    .await
}

/// All of a status that a takeover must keep. Messages may be worded anew.
fn without_messages(status: &Status) -> (Option<&str>, Vec<(String, Option<Timestamp>)>) {
    (status.version(), status.conditions.iter().map(without_message).collect())
}

fn without_message(condition: &Condition) -> (String, Option<Timestamp>) {
    (scenario::summary(condition), condition.last_transition_time)
}

/// The user's writes, less those to the operator's own objects.
async fn operand_writes(cluster: &Cluster, user: &str, mark: AuditMark) -> Result<Vec<String>> {
    let is_own = |write: &AuditEvent| {
        let own =
            ["clusteroperators", "operatorconfigs", "statusmirrors", "readinessgates", "events", "leases"];
        own.contains(&write.resource.as_str()) || write.name.starts_with("applied-")
    };
    let mut requests = cluster.audit_since(mark).await?;
    requests.retain(|request| request.user == user && request.is_write() && !is_own(request));
    Ok(requests
        .iter()
        .map(|it| format!("{} {} {}/{}", it.verb, it.resource, it.namespace, it.name))
        .collect())
}
