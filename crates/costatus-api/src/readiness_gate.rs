//! `ReadinessGate.costatus.dev/v1`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Condition;
use crate::schema::DNS_SUBDOMAIN;

/// The pod conditions that Kubernetes itself writes. A gate can't have one of them.
pub const BUILT_IN_POD_CONDITIONS: &[&str] = &[
    "AllContainersRestarting",
    "ContainersReady",
    "DisruptionTarget",
    "Initialized",
    "PodHasNetwork",
    "PodReadyToStartContainers",
    "PodResizeInProgress",
    "PodResizePending",
    "PodScheduled",
    "Ready",
];

/// Which pods wait, and for what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "costatus.dev",
    version = "v1",
    kind = "ReadinessGate",
    namespaced,
    status = "ReadinessGateStatus",
    doc = "Keeps pods from turning Ready until other pods are ready, or a ClusterOperator is Available.",
    printcolumn = r#"{"name":"Open","type":"boolean","jsonPath":".status.open"}"#,
    printcolumn = r#"{"name":"Pods-Open","type":"integer","jsonPath":".status.openPods"}"#,
    printcolumn = r#"{"name":"Pods","type":"integer","jsonPath":".status.pods"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReadinessGateSpec {
    /// The pods that wait, in the gate's namespace. An empty selector matches all of them.
    pub selector: LabelSelector,
    /// The condition to set, such as example.com/db-ready. It is set only on pods that list it in
    /// spec.readinessGates.
    #[schemars(length(min = 1, max = 317))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": format!("!(self in {BUILT_IN_POD_CONDITIONS:?})"),
        "message": "Kubernetes itself writes that condition; choose a type such as example.com/db-ready",
    }]))]
    pub condition_type: String,
    /// What they wait for.
    pub wait_for: WaitFor,
    /// If true, a pod for which the gate has opened stays open. If false, it closes again.
    #[serde(default = "yes")]
    pub latch: bool,
}

fn yes() -> bool {
    true
}

impl ReadinessGateSpec {
    /// A gate that latches.
    pub fn new(selector: LabelSelector, condition_type: &str, wait_for: WaitFor) -> Self {
        Self { selector, condition_type: condition_type.to_owned(), wait_for, latch: true }
    }

    /// Sets whether a pod for which the gate has opened stays open.
    #[must_use]
    pub fn latch(self, latch: bool) -> Self {
        Self { latch, ..self }
    }
}

/// Ready pods, or a ClusterOperator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.selector) != has(self.clusterOperator)", "message": "set either selector or clusterOperator"},
    {"rule": "!has(self.minReady) || has(self.selector)", "message": "minReady needs a selector"},
]))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WaitFor {
    /// Pods in the gate's namespace. Terminating ones don't count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// How many of those must be ready. The default is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub min_ready: Option<i32>,
    /// The name of a ClusterOperator that must be Available.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(DNS_SUBDOMAIN))]
    pub cluster_operator: Option<String>,
}

impl WaitFor {
    /// At least `min_ready` ready pods that match.
    pub fn pods(selector: LabelSelector, min_ready: i32) -> Self {
        Self { selector: Some(selector), min_ready: Some(min_ready), cluster_operator: None }
    }

    /// The ClusterOperator of that name to be Available.
    pub fn cluster_operator(name: &str) -> Self {
        Self { selector: None, min_ready: None, cluster_operator: Some(name.to_owned()) }
    }
}

/// Whether the gate works, and whether it is open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("default" = {"observedGeneration": -1}))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReadinessGateStatus {
    /// The generation that this status is about; -1 before the first.
    #[serde(default = "unobserved")]
    pub observed_generation: i64,
    /// Ready: True while the gate works, open or closed, or else False with what is wrong.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Whether what the gate waits for is there now. Absent while that can't be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open: Option<bool>,
    /// How many selected pods declare the condition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pods: Option<i64>,
    /// How many of those have it True.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_pods: Option<i64>,
}

fn unobserved() -> i64 {
    -1
}

impl Default for ReadinessGateStatus {
    fn default() -> Self {
        Self {
            observed_generation: unobserved(),
            conditions: Vec::new(),
            open: None,
            pods: None,
            open_pods: None,
        }
    }
}
