use std::time::Duration;

use anyhow::ensure;
use costatus_devcluster::{Behaviour, Cluster, Options, PATIENCE, wait_for};
use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodStatus};
use kube::Api;
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::json;

use crate::shared;

async fn create_pod(cluster: &Cluster, name: &str, spec: &str) {
    let yaml = format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{{spec}}}}}");
    cluster.apply(&yaml).await.unwrap();
}

/// Waits until the pod's phase, readiness and reasons for waiting read as `expected`.
async fn expect_pod(cluster: &Cluster, name: &str, expected: &str) -> PodStatus {
    let pods = Api::<Pod>::default_namespaced(cluster.client().unwrap());
    let check = || async {
        let status = pods.get(name).await?.status.unwrap_or_default();
        let mut words: Vec<_> = status.phase.iter().cloned().collect();
        let ready = status.conditions.iter().flatten().find(|condition| condition.type_ == "Ready");
        words.extend(ready.map(|ready| ready.reason.clone().unwrap_or(format!("Ready={}", ready.status))));
        let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        words.extend(containers.filter_map(|container| container.state.clone()?.waiting?.reason));
        ensure!(words.join(" ") == expected, "{words:?}");
        Ok(status)
    };
    wait_for(expected, PATIENCE, check).await.unwrap()
}

async fn apply_daemonset(cluster: &Cluster, image: &str) {
    let yaml = format!(
        "{{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: agent}},
          spec: {{selector: {{matchLabels: {{app: agent}}}}, template: {{
            metadata: {{labels: {{app: agent}}}}, spec: {{containers: [{{name: c, image: '{image}'}}]}}}}}}}}"
    );
    cluster.apply(&yaml).await.unwrap();
}

async fn expect_daemonset(cluster: &Cluster, expected: &str) {
    let sets = Api::<DaemonSet>::default_namespaced(cluster.client().unwrap());
    let check = || async {
        let status = sets.get("agent").await?.status.unwrap_or_default();
        let counts = format!(
            "{} desired, {} updated, {} available, {} misscheduled",
            status.desired_number_scheduled,
            status.updated_number_scheduled.unwrap_or_default(),
            status.number_available.unwrap_or_default(),
            status.number_misscheduled,
        );
        ensure!(counts == expected, "{counts}");
        Ok(())
    };
    wait_for(expected, PATIENCE, check).await.unwrap();
}

async fn pod_when(
    cluster: &Cluster,
    name: &str,
    what: &str,
    test: impl Fn(Option<&Pod>) -> bool,
) -> Option<Pod> {
    let pods = Api::<Pod>::default_namespaced(cluster.client().unwrap());
    let check = || async {
        let pod = pods.get_opt(name).await?;
        ensure!(test(pod.as_ref()), "{pod:?}");
        Ok(pod)
    };
    wait_for(what, PATIENCE, check).await.unwrap()
}

fn first_container(status: &PodStatus) -> &ContainerStatus {
    &status.container_statuses.as_ref().unwrap()[0]
}

fn last_exit_code(status: &PodStatus) -> Option<i32> {
    Some(status.container_statuses.as_ref()?[0].last_state.as_ref()?.terminated.as_ref()?.exit_code)
}

#[tokio::test]
async fn a_daemonset_rolls_out_and_follows_its_nodes() {
    let cluster = Cluster::start(Options::default()).await.unwrap();
    apply_daemonset(&cluster, "agent:1").await;
    expect_daemonset(&cluster, "3 desired, 3 updated, 3 available, 0 misscheduled").await;
    cluster.kubelet().hold("agent:2");
    apply_daemonset(&cluster, "agent:2").await;
    expect_daemonset(&cluster, "3 desired, 1 updated, 2 available, 0 misscheduled").await;
    cluster.restart_api_server().await.unwrap();
    cluster.kubelet().heal("agent:2");
    expect_daemonset(&cluster, "3 desired, 3 updated, 3 available, 0 misscheduled").await;
    cluster.kubelet().add_node("node-4").await.unwrap();
    expect_daemonset(&cluster, "4 desired, 4 updated, 4 available, 0 misscheduled").await;
    cluster.kubelet().set_node_up("node-2", false).await.unwrap();
    expect_daemonset(&cluster, "3 desired, 3 updated, 3 available, 1 misscheduled").await;
    cluster.kubelet().reboot_node("node-2", Duration::ZERO).await.unwrap();
    expect_daemonset(&cluster, "4 desired, 4 updated, 4 available, 0 misscheduled").await;
}

#[tokio::test]
async fn a_dead_nodes_pods_freeze_until_it_is_back() {
    let cluster = Cluster::start(Options::default().nodes(1)).await.unwrap();
    let containers = "containers: [{name: c, image: c}]";
    let impatient = "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, \
                     effect: NoExecute, tolerationSeconds: 1}]";
    apply_daemonset(&cluster, "agent:1").await;
    create_pod(&cluster, "stays", containers).await;
    create_pod(&cluster, "evicted", &format!("{containers}, {impatient}")).await;
    expect_daemonset(&cluster, "1 desired, 1 updated, 1 available, 0 misscheduled").await;
    expect_pod(&cluster, "evicted", "Running Ready=True").await;
    let before = expect_pod(&cluster, "stays", "Running Ready=True").await;

    cluster.kubelet().set_node_up("node-1", false).await.unwrap();
    expect_daemonset(&cluster, "0 desired, 0 updated, 0 available, 1 misscheduled").await;
    let terminating = |pod: Option<&Pod>| pod.is_some_and(|pod| pod.metadata.deletion_timestamp.is_some());
    pod_when(&cluster, "evicted", "the eviction", terminating).await;
    let frozen = expect_pod(&cluster, "stays", "Running Ready=False").await;
    assert_eq!(frozen.container_statuses, before.container_statuses);
    assert!(frozen.conditions.unwrap().iter().all(|it| (it.status == "True") == (it.type_ != "Ready")));
    expect_pod(&cluster, "evicted", "Running Ready=False").await;

    cluster.kubelet().reboot_node("node-1", Duration::ZERO).await.unwrap();
    pod_when(&cluster, "evicted", "the pod to go", |pod| pod.is_none()).await;
    let back = expect_pod(&cluster, "stays", "Running Ready=True").await;
    assert_eq!((first_container(&back).restart_count, last_exit_code(&back)), (1, Some(255)));
}

#[tokio::test]
async fn a_crashing_pod_is_ready_again_after_its_back_off() {
    let cluster = shared().await;
    cluster
        .kubelet()
        .set_image("crashes", Behaviour::CrashesAfter { run: Duration::from_secs(1), exit_code: 7 });
    create_pod(cluster, "crashes", "containers: [{name: c, image: crashes}]").await;
    let waiting = expect_pod(cluster, "crashes", "Running ContainersNotReady CrashLoopBackOff").await;
    let ready = expect_pod(cluster, "crashes", "Running Ready=True").await;
    cluster.kubelet().heal("crashes");
    assert!(first_container(&ready).restart_count > first_container(&waiting).restart_count);
    assert_eq!(last_exit_code(&ready), Some(7));
    assert!(ready.conditions.unwrap().iter().all(|condition| condition.message.is_none()));
}

#[tokio::test]
async fn a_deleted_pod_stays_until_it_has_drained() {
    let cluster = shared().await;
    cluster.kubelet().set_drain("drains", Duration::from_hours(1));
    let spec = "terminationGracePeriodSeconds: 3600, containers: [{name: c, image: drains}]";
    create_pod(cluster, "drains", spec).await;
    expect_pod(cluster, "drains", "Running Ready=True").await;
    let pods = Api::<Pod>::default_namespaced(cluster.client().unwrap());
    pods.delete("drains", &DeleteParams::default()).await.unwrap();
    // A status that is written after the deletion shows that the kubelet has kept the pod.
    cluster.kubelet().hold("drains");
    expect_pod(cluster, "drains", "Running ContainersNotReady").await;
    cluster.kubelet().set_drain("drains", Duration::ZERO);
    pod_when(cluster, "drains", "the pod to go", |pod| pod.is_none()).await;
}

#[tokio::test]
async fn a_rejected_pod_has_a_reason_but_no_conditions() {
    let cluster = shared().await;
    cluster.kubelet().set_image("rejected", Behaviour::Rejected);
    create_pod(cluster, "rejected", "containers: [{name: c, image: rejected}]").await;
    let status = expect_pod(cluster, "rejected", "Failed").await;
    assert_eq!(status.reason.as_deref(), Some("SysctlForbidden"));
    assert_eq!((status.conditions, status.container_statuses), (None, None));
}

#[tokio::test]
async fn an_image_fails_in_each_way_and_heals() {
    let cluster = shared().await;
    create_pod(cluster, "faulty", "containers: [{name: c, image: 'faulty:missing'}]").await;
    expect_pod(cluster, "faulty", "Pending ContainersNotReady ImagePullBackOff").await;
    for (behaviour, expected) in [
        (Behaviour::ConfigError, "Pending ContainersNotReady CreateContainerConfigError"),
        (Behaviour::StartsAfter(PATIENCE * 9), "Pending ContainersNotReady ContainerCreating"),
        (Behaviour::CrashLoop, "Running ContainersNotReady CrashLoopBackOff"),
        (Behaviour::Healthy, "Running Ready=True"),
    ] {
        cluster.kubelet().set_image("faulty:missing", behaviour);
        expect_pod(cluster, "faulty", expected).await;
    }
    cluster.kubelet().set_pod_ready("default", "faulty", false);
    expect_pod(cluster, "faulty", "Running ContainersNotReady").await;
    cluster.kubelet().set_pod_ready("default", "faulty", true);
    cluster.kubelet().set_image("faulty:missing", Behaviour::Flap(Duration::from_millis(700)));
    for expected in ["Running Ready=True", "Running ContainersNotReady", "Running Ready=True"] {
        expect_pod(cluster, "faulty", expected).await;
    }
    cluster.kubelet().heal("faulty:missing");
}

#[tokio::test]
async fn a_crashing_init_container_holds_the_others_back() {
    let cluster = shared().await;
    let spec = "initContainers: [{name: i, image: 'init:crashloop'}], containers: [{name: c, image: c}]";
    create_pod(cluster, "init", spec).await;
    expect_pod(cluster, "init", "Pending ContainersNotReady CrashLoopBackOff PodInitializing").await;
    cluster.kubelet().heal("init:crashloop");
    expect_pod(cluster, "init", "Running Ready=True").await;
}

#[tokio::test]
async fn a_gate_holds_a_pod_and_survives_the_kubelets_writes() {
    let cluster = shared().await;
    let spec = "readinessGates: [{conditionType: example.com/open}], containers: [{name: c, image: c}]";
    create_pod(cluster, "gated", spec).await;
    expect_pod(cluster, "gated", "Running ReadinessGatesNotReady").await;
    cluster.kubelet().keep_rewriting("default", Duration::from_secs(5));
    let pods = Api::<Pod>::default_namespaced(cluster.client().unwrap());
    let open = json!({"status": {"conditions": [{"type": "example.com/open", "status": "True"}]}});
    pods.patch_status("gated", &PatchParams::default(), &Patch::Strategic(open)).await.unwrap();
    let before = expect_pod(cluster, "gated", "Running Ready=True").await;
    let rewritten = || async {
        cluster.kubelet().keep_rewriting("default", Duration::from_secs(1));
        let status = pods.get("gated").await?.status.unwrap_or_default();
        ensure!(status.message != before.message, "no further write");
        Ok(status)
    };
    assert_eq!(wait_for("a rewrite", PATIENCE, rewritten).await.unwrap().conditions, before.conditions);
}
