//! Trouble that comes and goes, under Kubernetes' own controllers.

use std::time::Duration;

use anyhow::{Result, ensure};
use costatus_devcluster::{Behaviour, Options, PATIENCE, Status, wait_for};

use super::{EVERY_KIND, one_of_each_kind};
use crate::support::{AGENT, TestEnv, costatus, private_cluster};

fn crashes_after(millis: u64) -> Behaviour {
    Behaviour::CrashesAfter { run: Duration::from_millis(millis), exit_code: 42 }
}

/// Waits until each pod in the namespace has been restarted `more` times again.
async fn restarts(env: &TestEnv, more: u32) -> Result<()> {
    let counts = async || -> Result<Vec<u32>> {
        let listed =
            env.kubectl("get pods -o jsonpath={.items[*].status.containerStatuses[0].restartCount}").await?;
        Ok(listed.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
    };
    let before = counts().await?;
    ensure!(!before.is_empty(), "no pod has a restart count");
    wait_for("more restarts", PATIENCE, || async {
        let now = counts().await?;
        ensure!(
            now.len() == before.len() && now.iter().zip(&before).all(|(now, before)| *now >= before + more),
            "{now:?} after {before:?}"
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn crash_loops_stay_degraded_with_no_write_and_across_a_restart_until_they_have_healed() -> Result<()> {
    let env = TestEnv::new("loops").await?;
    let (mut operator, kubelet) = (env.operator().await?, env.cluster.kubelet());
    one_of_each_kind(&env, "1").await?;
    // An `error` this long keeps a stall of the machine from passing for a recovery.
    env.config(&format!("timeouts: {{error: 12s, outage: 1h}}, {EVERY_KIND}")).await?;
    env.healthy().await?;
    kubelet.set_image(&env.image("2"), crashes_after(1000));
    kubelet.set_termination_message(&env.image("2"), "no \x1b[31mdatabase\n");
    env.kubectl("delete daemonset,statefulset,deployment --all").await?;
    one_of_each_kind(&env, "2").await?;

    let cause = r"is crash-looping (container main: exit code 42, Error: no \u{1b}[31mdatabase)";
    // Three nodes for the DaemonSet, and one pod each for the others.
    env.until("every pod", |status| status.message("Degraded").matches(cause).count() == 5).await?;
    let published = env.history.mark();
    restarts(&env, 2).await?;
    let (steady, audit) = (env.history.mark(), env.cluster.audit_mark().await?);
    restarts(&env, 3).await?;
    let mut requests = env.requests(audit).await?;
    requests.retain(|request| request.verb != "watch");
    assert!(requests.is_empty() && env.history.since(steady).is_empty(), "{requests:?}");

    operator.restart().await?;
    restarts(&env, 2).await?;
    env.always(published, "failing", |status| status.message("Degraded").matches(cause).count() == 5).await?;
    kubelet.heal(&env.image("2"));
    env.healthy().await.map(drop)
}

#[tokio::test]
async fn a_lone_replica_that_keeps_going_down_is_unavailable_once() -> Result<()> {
    let env = TestEnv::new("flaps").await?;
    let _operator = env.operator().await?;
    env.workload("StatefulSet", "db", "1", "").await?;
    env.config("timeouts: {outage: 3s}, workloads: [{kind: StatefulSet, namespace: NAME, name: db}]").await?;
    env.healthy().await?;
    env.cluster.kubelet().set_image(&env.image("1"), Behaviour::Flap(Duration::from_secs(1)));
    let relapsed = |status: &Status| {
        status.is_not("Available") && status.message("Available").contains("stays available")
    };
    env.until("an outage", relapsed).await?;
    let mark = env.history.mark();
    for ready in ["true", "false", "true", "false"] {
        env.kubectl(&format!("wait pod/db-0 --timeout=100s --for=condition=Ready={ready}")).await?;
    }
    env.always(mark, "unavailable", |status| status.is_not("Available")).await
}

#[tokio::test]
async fn pods_that_cannot_be_created_or_are_rejected_are_named_with_the_refusal() -> Result<()> {
    let refusals = [
        ("noquota", "exceeded quota: none"),
        ("noaccount", r#"serviceaccount "absent" not found"#),
        ("nosecurity", "violates PodSecurity"),
        ("nosysctl", "was rejected (SysctlForbidden: "),
    ];
    let refused = async |(name, cause): (&'static str, &str)| -> Result<()> {
        let env = TestEnv::new(name).await?;
        let (_operator, mut extra) = (env.operator().await?, "");
        match name {
            "noquota" => {
                env.kubectl("create quota none --hard=pods=0").await?;
                env.kubectl("wait quota/none --timeout=100s --for=jsonpath={.status.hard.pods}=0").await?;
            }
            "noaccount" => extra = "    serviceAccountName: absent",
            "nosecurity" => {
                drop(env.kubectl("label namespace NAME pod-security.kubernetes.io/enforce=restricted").await?)
            }
            _ => env.cluster.kubelet().set_image(&env.image("1"), Behaviour::Rejected),
        }
        for kind in ["DaemonSet", "StatefulSet", "Deployment"] {
            env.workload(kind, &kind.to_lowercase(), "1", extra).await?;
        }
        env.config(&format!("timeouts: {{error: 2s}}, {EVERY_KIND}")).await?;
        let named = |status: &Status| {
            status.message("Degraded").lines().filter(|line| line.contains(cause)).count() == 3
        };
        assert_eq!(env.until(cause, named).await?.reason("Degraded"), "PodsFailing");
        // A ReplicaSet would go on replacing its rejected pods.
        env.kubectl("delete daemonset,statefulset,deployment --all").await.map(drop)
    };
    futures::future::try_join_all(refusals.map(refused)).await.map(drop)
}

#[tokio::test]
async fn the_version_waits_for_an_old_pod_that_drains() -> Result<()> {
    let env = TestEnv::new("drains").await?;
    let (_operator, kubelet) = (env.operator().await?, env.cluster.kubelet());
    let deploy = async |version: &str| {
        env.workload("Deployment", "web", version, "    terminationGracePeriodSeconds: 3600").await?;
        let web = "workloads: [{kind: Deployment, namespace: NAME, name: web}]";
        env.config(&format!("version: '{version}', timeouts: {{error: 1s, shortfall: 1s}}, {web}")).await
    };
    deploy("1").await?;
    env.healthy().await?;
    let mark = env.history.mark();
    kubelet.set_drain(&env.image("1"), Duration::from_hours(1));
    deploy("2").await?;
    env.until("the wait", |status| {
        status.message("Progressing").contains("waits for old pods to stop: web-")
    })
    .await?;
    env.always(mark, "at version 1", |status| status.version() == Some("1") && status.is_not("Degraded"))
        .await?;
    kubelet.set_drain(&env.image("1"), Duration::ZERO);
    env.until("version 2", |status| status.is_healthy() && status.version() == Some("2")).await.map(drop)
}

/// Watches one entry of `workloads`, and waits until Degraded names `cause`.
async fn fails_with(env: &TestEnv, workload: &str, cause: &str) -> Result<()> {
    let _operator = env.operator().await?;
    env.config(&format!("timeouts: {{error: 1s}}, workloads: [{workload}]")).await?;
    env.until(cause, |status| status.message("Degraded").contains(cause)).await.map(drop)
}

#[tokio::test]
async fn a_long_name_hides_no_crash_loop() -> Result<()> {
    let env = TestEnv::new("long-name").await?;
    let long = crate::support::workload("Deployment", "long", &env.image("crashloop"), "");
    env.apply(&long.replace("{name: long,", &format!("{{name: {},", "n".repeat(250)))).await?;
    fails_with(&env, "{kind: Deployment, namespace: NAME, selector: {}}", "is crash-looping").await?;
    env.kubectl("delete deployment --all").await.map(drop)
}

#[tokio::test]
async fn a_finalizer_hides_no_deletion() -> Result<()> {
    let env = TestEnv::new("hidden").await?;
    env.workload("DaemonSet", "held", "1", "").await?;
    env.kubectl(r#"patch daemonset/held --type=merge -p {"metadata":{"finalizers":["example.com/hold"]}}"#)
        .await?;
    env.kubectl("delete daemonset/held").await?;
    fails_with(&env, "{kind: DaemonSet, namespace: NAME, name: held}", "hidden/held is being deleted").await
}

#[tokio::test]
async fn a_selector_that_matches_too_few_is_a_failure() -> Result<()> {
    let env = TestEnv::new("too-few").await?;
    env.workload("StatefulSet", "db", "1", "").await?;
    let selector = "{kind: StatefulSet, namespace: NAME, selector: {}, minCount: 2}";
    fails_with(&env, selector, "matches 1 of the 2 workloads that it needs").await
}

#[tokio::test]
async fn neither_scaling_nor_a_new_node_ends_a_hang() -> Result<()> {
    let cluster = private_cluster(Options::default()).await?;
    cluster.install_crds(costatus()).await?;
    let (env, kubelet) = (TestEnv::on(cluster, "nodes").await?, cluster.kubelet());
    let _operator = env.operator().await?;
    let deploy = async |tag| {
        env.workload("DaemonSet", "agent", tag, "").await?;
        env.workload("Deployment", "web", tag, "replicas: 4").await
    };
    deploy("1").await?;
    let both = "workloads: [{kind: DaemonSet, namespace: NAME, name: agent}, {kind: Deployment, namespace: NAME, name: web}]";
    env.config(both).await?;
    env.healthy().await?;
    kubelet.set_image(&env.image("2"), Behaviour::Unready);
    deploy("2").await?;
    env.config(&format!("timeouts: {{rollout: 3s}}, {both}")).await?;
    let hung = |status: &Status| status.message("Degraded").matches("makes no progress").count() == 2;
    env.until("both hung", hung).await?;
    let mark = env.history.mark();
    env.kubectl("scale deployment/web --replicas 6").await?;
    kubelet.add_node("node-4").await?;
    let grown = |status: &Status| {
        ["2 of 4 pods updated", "of 6 pods updated"].iter().all(|it| status.message("Degraded").contains(it))
    };
    env.until("more pods", grown).await?;
    env.always(mark, "hung", hung).await?;
    kubelet.heal(&env.image("2"));
    env.healthy().await?;

    cluster.stop_api_server().await;
    Ok(())
}

#[tokio::test]
async fn a_dead_node_is_a_note_until_a_daemonset_has_no_other() -> Result<()> {
    let cluster = private_cluster(Options::default().nodes(4)).await?;
    cluster.install_crds(costatus()).await?;
    let (env, kubelet) = (TestEnv::on(cluster, "dead-nodes").await?, cluster.kubelet());
    let _operator = env.operator().await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(AGENT).await?;
    env.healthy().await?;

    // Only a change to one of its pods makes a DaemonSet's controller count them again.
    let mark = env.history.mark();
    env.config(&format!("timeouts: {{outage: 1s}}, {AGENT}")).await?;
    kubelet.set_node_up("node-1", false).await?;
    let noted = "on node node-1 is not ready: its node has stopped reporting";
    env.until("a note", |status| status.message("Progressing").contains(noted)).await?;
    env.always(mark, "healthy", Status::is_healthy).await?;
    for node in ["node-2", "node-3", "node-4"] {
        kubelet.set_node_up(node, false).await?;
    }
    env.kubectl("wait daemonset/agent --timeout=100s --for=jsonpath={.status.numberMisscheduled}=4").await?;
    let lost = |status: &Status| {
        status.is_not("Available") && status.message("Available").contains("its node has stopped reporting")
    };
    env.until("an outage", lost).await?;
    cluster.stop_api_server().await;
    Ok(())
}
