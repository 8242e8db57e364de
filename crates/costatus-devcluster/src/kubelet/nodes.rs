//! Node objects, as their kubelets and the node lifecycle controller would keep them.
//!
//! The real controller would need a heartbeat from every node, and would take a stalled machine or a
//! restart of the API server for dead nodes. So its writes are made here, at once. The evictions that
//! follow a taint are the real taint eviction controller's.

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, NodeCondition, Pod, PodCondition, PodStatus, Taint};
use kube::Api;
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::json;

use super::status::{condition, whole_seconds};

const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    Ready,
    Unreachable,
}

pub(super) async fn add(nodes: &Api<Node>, name: &str) -> Result<()> {
    let room = json!({"cpu": "256", "memory": "1Ti", "ephemeral-storage": "1Ti", "pods": "1000"});
    let labels = json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"});
    let node = serde_json::from_value(json!({
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": room, "allocatable": room, "conditions": [ready_condition(Health::Ready)]},
    }))?;
    let created = nodes.create(&PostParams::default(), &node).await;
    created.map(drop).with_context(|| format!("cannot add the node {name}"))
}

/// Sets the node's Ready condition, and the taints that go with it. Other taints stay.
pub(super) async fn set_health(nodes: &Api<Node>, name: &str, health: Health) -> Result<()> {
    let context = || format!("cannot change the node {name}");
    let patch = Patch::Strategic(json!({"status": {"conditions": [ready_condition(health)]}}));
    let node = nodes.patch_status(name, &PatchParams::default(), &patch).await.with_context(context)?;
    let mut taints = node.spec.and_then(|spec| spec.taints).unwrap_or_default();
    taints.retain(|taint| taint.key != UNREACHABLE);
    if health == Health::Unreachable {
        taints.extend(["NoSchedule", "NoExecute"].map(|effect| Taint {
            key: UNREACHABLE.into(),
            effect: effect.into(),
            time_added: Some(whole_seconds(Timestamp::now())),
            value: None,
        }));
    }
    let patch = Patch::Merge(json!({"spec": {"taints": taints}}));
    nodes.patch(name, &PatchParams::default(), &patch).await.map(drop).with_context(context)
}

/// The controller's one change to a pod of a dead node. It gives no reason, and leaves all else as it was.
pub(super) fn marked_unready(pod: &Pod) -> Option<PodStatus> {
    let ready = condition(pod, "Ready").filter(|ready| ready.status == "True")?;
    let last_transition_time = Some(whole_seconds(Timestamp::now()));
    let unready = PodCondition { status: "False".into(), last_transition_time, ..ready.clone() };
    Some(PodStatus { conditions: Some(vec![unready]), ..PodStatus::default() })
}

fn ready_condition(health: Health) -> NodeCondition {
    let (status, reason, message) = match health {
        Health::Ready => ("True", "KubeletReady", "kubelet is posting ready status"),
        Health::Unreachable => ("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."),
    };
    NodeCondition {
        type_: "Ready".into(),
        status: status.into(),
        reason: Some(reason.into()),
        message: Some(message.into()),
        last_transition_time: Some(whole_seconds(Timestamp::now())),
        last_heartbeat_time: None,
    }
}
