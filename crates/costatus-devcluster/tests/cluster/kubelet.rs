use std::time::Duration;

use anyhow::ensure;
use costatus_devcluster::{Behaviour, Cluster, Options, PATIENCE, wait_for};
use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::{Pod, PodStatus};
use kube::Api;
use kube::api::{Patch, PatchParams};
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

#[tokio::test]
async fn a_daemonset_rolls_out_and_follows_its_nodes() {
    let cluster = Cluster::start(Options::default()).await.unwrap();
    let sets = Api::<DaemonSet>::default_namespaced(cluster.client().unwrap());
    let apply = async |image: &str| {
        let yaml = format!(
            "{{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: agent}},
              spec: {{selector: {{matchLabels: {{app: agent}}}}, template: {{
                metadata: {{labels: {{app: agent}}}}, spec: {{containers: [{{name: c, image: '{image}'}}]}}}}}}}}"
        );
        cluster.apply(&yaml).await.unwrap();
    };
    let expect = async |updated: i32, available: i32| {
        let check = || async {
            let status = sets.get("agent").await?.status.unwrap_or_default();
            let counts = (status.updated_number_scheduled, status.number_available);
            ensure!(counts == (Some(updated), Some(available)), "{status:?}");
            Ok(())
        };
        wait_for(&format!("{updated} updated and {available} available"), PATIENCE, check).await.unwrap();
    };
    apply("agent:1").await;
    expect(3, 3).await;
    cluster.kubelet().hold("agent:2");
    apply("agent:2").await;
    expect(1, 2).await;
    cluster.restart_api_server().await.unwrap();
    cluster.kubelet().heal("agent:2");
    expect(3, 3).await;
    cluster.kubelet().add_node("node-4").await.unwrap();
    expect(4, 4).await;
    cluster.kubelet().set_node_up("node-2", false).await.unwrap();
    expect(4, 3).await;
    cluster.kubelet().reboot_node("node-2", Duration::ZERO).await.unwrap();
    expect(4, 4).await;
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
