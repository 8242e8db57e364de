//! Verdicts on workloads that Kubernetes' own controllers roll out.

mod episodes;

use anyhow::Result;
use costatus_devcluster::{Behaviour, Options, Status};

use crate::support::{AGENT, TestEnv, costatus, private_cluster};

/// Part of a config: it watches every workload in the test's namespace, and needs one of each kind.
const EVERY_KIND: &str = "workloads: [{kind: DaemonSet, namespace: NAME, selector: {}}, \
                          {kind: StatefulSet, namespace: NAME, selector: {}}, \
                          {kind: Deployment, namespace: NAME, selector: {}}]";

/// Each is named after its kind and `tag`.
async fn one_of_each_kind(env: &TestEnv, tag: &str) -> Result<()> {
    for kind in ["DaemonSet", "StatefulSet", "Deployment"] {
        env.workload(kind, &format!("{}-{tag}", kind.to_lowercase()), tag, "").await?;
    }
    Ok(())
}

/// Whether the ledger has the workload in that phase, which shows that the operator has seen it so.
fn is_in(phase: &str, source: &str, key: &str) -> impl Fn(&Status) -> bool {
    move |status| {
        let listed = status.extension["costatus"]["sources"][source]["workloads"].as_array();
        listed.into_iter().flatten().any(|workload| workload["name"] == key && workload["phase"] == phase)
    }
}

#[tokio::test]
async fn a_reboot_a_new_node_a_scale_up_and_an_api_outage_change_no_condition() -> Result<()> {
    let cluster = private_cluster(Options::default()).await?;
    cluster.install_crds(costatus()).await?;
    let (env, kubelet) = (TestEnv::on(cluster, "calm").await?, cluster.kubelet());
    let mut operator = env.operator().await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.workload("StatefulSet", "db", "1", "replicas: 3").await?;
    env.workload("Deployment", "web", "1", "replicas: 2").await?;
    let all = ["DaemonSet", "StatefulSet", "Deployment"]
        .map(|kind| format!("{{kind: {kind}, namespace: NAME, selector: {{}}}}"));
    env.config(&format!("version: '1', timeouts: {{error: 1s}}, workloads: [{}]", all.join(", "))).await?;
    let healthy = env.healthy().await?;
    let mark = env.history.mark();

    kubelet.set_node_up("node-1", false).await?;
    env.until("the dead node", |status| {
        status.message("Progressing").contains("node-1 is not ready: its node has stopped")
    })
    .await?;
    operator.restart().await?;
    kubelet.reboot_node("node-1", std::time::Duration::ZERO).await?;
    kubelet.set_image(&env.image("1"), Behaviour::StartsAfter(costatus_devcluster::PATIENCE));
    kubelet.add_node("node-4").await?;
    env.kubectl("scale deployment/web statefulset/db --replicas 4").await?;
    env.until("a short Deployment", is_in("Short", "Deployments", "calm/web")).await?;
    operator.restart().await?;
    kubelet.heal(&env.image("1"));
    env.config_status("NAME", |status| status.ready_workloads == Some(3)).await?;
    env.kubectl("scale statefulset/db --replicas 1").await?;
    env.kubectl("delete pod db-0").await?;

    cluster.stop_api_server().await;
    costatus_devcluster::wait_for("the operator to notice", costatus_devcluster::PATIENCE, || async {
        anyhow::ensure!(operator.logs().contains("Connection refused"), "not yet");
        Ok(())
    })
    .await?;
    assert_eq!(operator.get("/healthz").await?.0, 200);
    cluster.start_api_server().await?;
    env.config(&format!("version: '1', workloads: [{}]", all[..2].join(", "))).await?;
    env.config_status("NAME", |status| {
        (status.ready_workloads, status.desired_workloads) == (Some(2), Some(2))
    })
    .await?;
    let verdicts = |status: &Status| {
        let all = status.conditions.iter().cloned();
        all.map(|it| (it.type_, it.status, it.reason, it.last_transition_time)).collect::<Vec<_>>()
    };
    env.always(mark, "as it was", |status| verdicts(status) == verdicts(&healthy)).await?;
    cluster.stop_api_server().await;
    Ok(())
}

#[tokio::test]
async fn each_kind_of_failing_pod_is_named_with_its_node_and_cause() -> Result<()> {
    let env = TestEnv::new("causes").await?;
    let _operator = env.operator().await?;
    env.cluster.kubelet().set_image(&env.image("config"), Behaviour::ConfigError);
    env.workload("DaemonSet", "agent", "crashloop", "").await?;
    env.workload("StatefulSet", "db", "config", "").await?;
    env.workload("Deployment", "pull", "missing", "").await?;
    let init = format!("    initContainers: [{{name: setup, image: '{}'}}]", env.image("crashloop"));
    env.workload("Deployment", "init", "1", &init).await?;
    env.config(&format!("timeouts: {{error: 1s}}, {EVERY_KIND}")).await?;

    let causes = [
        "is crash-looping (container main",
        "is crash-looping (init container setup",
        "can't pull its image",
        "has a config error",
    ];
    let named = |status: &Status| {
        status.message("Degraded").lines().filter(|line| line.contains(" on node node-")).count() == 4
    };
    let status = env
        .until("all four", |status| {
            named(status) && causes.iter().all(|cause| status.message("Degraded").contains(cause))
        })
        .await?;
    assert_eq!(status.reason("Available"), "Startup");
    assert!(status.message("Degraded").contains("pod db-0 on node"), "{status}");
    env.degraded("PodsFailing").await.map(drop)
}

#[tokio::test]
async fn the_install_waits_for_a_missing_workload_and_not_for_those_that_cannot_run() -> Result<()> {
    let env = TestEnv::new("waits").await?;
    let _operator = env.operator().await?;
    let nowhere = "    nodeSelector: {planet: mars}";
    env.workload("DaemonSet", "idle", "1", nowhere).await?;
    env.workload("Deployment", "extra", "1", nowhere).await?;
    let config = |more: &str| {
        let some = "{kind: DaemonSet, namespace: NAME, name: idle}, {kind: Deployment, namespace: NAME, name: extra, critical: false}";
        format!(
            "version: '1', timeouts: {{error: 1s, outage: 1s}}, workloads: [{some}, {{kind: Deployment, namespace: NAME, name: web}}{more}]"
        )
    };
    env.config(&config(", {kind: StatefulSet, namespace: NAME-absent, name: db}")).await?;
    let status = env.until("both missing", |status| status.message("Degraded").lines().count() == 2).await?;
    assert_eq!([status.reason("Degraded"), status.reason("Available")], ["WorkloadMissing", "Startup"]);
    assert_eq!(
        status.message("Degraded"),
        "Deployments: waits/web does not exist\nStatefulSets: waits-absent/db does not exist (its namespace does not exist)"
    );

    env.config(&config("")).await?;
    env.workload("Deployment", "web", "1", "").await?;
    let waiting = |status: &Status| status.message("Progressing").contains("is unschedulable");
    let status = env
        .until("the install", |status| status.is("Available") && status.is_not("Degraded") && waiting(status))
        .await?;
    assert!(status.is("Progressing") && status.version() == Some("1"), "{status}");

    env.kubectl("delete deployment web").await?;
    env.until("an outage", |status| status.reason("Available") == "WorkloadUnavailable").await.map(drop)
}

#[tokio::test]
async fn a_partition_on_delete_and_a_pause_hold_the_version() -> Result<()> {
    let env = TestEnv::new("stopped").await?;
    let _operator = env.operator().await?;
    let deploy = async |tag: &str, stops: bool| -> Result<()> {
        let stop = |text: &'static str| if stops { text } else { "" };
        env.workload(
            "StatefulSet",
            "parted",
            tag,
            &format!("replicas: 3\n  {}", stop("updateStrategy: {rollingUpdate: {partition: 2}}")),
        )
        .await?;
        env.workload("StatefulSet", "manual", tag, "replicas: 2\n  updateStrategy: {type: OnDelete}").await?;
        env.workload("Deployment", "paused", tag, stop("paused: true")).await?;
        let all = "{kind: StatefulSet, namespace: NAME, selector: {}}, {kind: Deployment, namespace: NAME, name: paused}";
        env.config(&format!("version: '{tag}', workloads: [{all}]")).await
    };
    deploy("1", false).await?;
    env.healthy().await?;
    deploy("2", true).await?;
    let counts = [
        "manual is updated OnDelete with 2 old pods",
        "parted is stopped at partition 2 with 2 old pods",
        "paused is paused with 1 old pod",
    ];
    let held = |status: &Status| {
        status.reason("Progressing") == "Held"
            && counts.iter().all(|count| status.message("Progressing").contains(count))
    };
    assert_eq!(env.until("all three held", held).await?.version(), Some("1"));
    env.config_status("NAME", |status| {
        status.conditions.iter().any(|c| c.type_ == "Ready" && c.reason == "Held")
    })
    .await?;

    deploy("2", false).await?;
    env.kubectl("delete pod -l app=manual").await?;
    env.until("version 2", |status| status.is_healthy() && status.version() == Some("2")).await?;
    env.always(0, "free of failure", |status| status.is_not("Degraded")).await
}

#[tokio::test]
async fn a_stuck_rollout_is_hung_with_no_event_and_stays_so_across_a_restart() -> Result<()> {
    let env = TestEnv::new("hung").await?;
    let mut operator = env.operator().await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    env.config(AGENT).await?;
    env.healthy().await?;
    env.stall_the_agents_rollout().await?;
    env.config(&format!("timeouts: {{rollout: 3s}}, {AGENT}")).await?;
    let hung = env.degraded("RolloutHung").await?;
    assert!(
        hung.message("Degraded").contains("makes no progress: 1 of 3 pods updated, 2 available; pod agent-"),
        "{hung}"
    );

    let mark = env.history.mark();
    operator.restart().await?;
    env.config(&format!("timeouts: {{rollout: 1h}}, {AGENT}")).await?;
    env.observed().await?;
    env.always(mark, "Degraded", |status| status.is("Degraded")).await?;
    env.cluster.kubelet().heal(&env.image("2"));
    env.healthy().await.map(drop)
}
