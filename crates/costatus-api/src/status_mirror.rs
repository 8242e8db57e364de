//! `StatusMirror.costatus.dev/v1`.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Condition, WorkloadKind};

/// Which counts go from which workloads to which parents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "costatus.dev",
    version = "v1",
    kind = "StatusMirror",
    status = "StatusMirrorStatus",
    doc = "Copies counts from the status of workloads to the status of the custom resources they belong to.",
    printcolumn = r#"{"name":"Parent","type":"string","jsonPath":".spec.parent.kind"}"#,
    printcolumn = r#"{"name":"Children","type":"string","jsonPath":".spec.children.kind"}"#,
    printcolumn = r#"{"name":"Parents","type":"integer","jsonPath":".status.parents"}"#,
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[non_exhaustive]
pub struct StatusMirrorSpec {
    /// The custom kind whose status is written.
    pub parent: MirrorParent,
    /// The workloads whose status is read.
    pub children: MirrorChildren,
    /// The counts to copy. Each is summed over a parent's children, and an absent one is 0.
    #[schemars(length(min = 1, max = 32))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["to"]))]
    pub fields: Vec<MirrorField>,
}

impl StatusMirrorSpec {
    /// A mirror from `children` to the objects of `kind` that own them. It still needs a [`field`](Self::field).
    pub fn new(api_version: &str, kind: &str, children: WorkloadKind) -> Self {
        Self {
            parent: MirrorParent { api_version: api_version.to_owned(), kind: kind.to_owned() },
            children: MirrorChildren { kind: children, parent_label: None },
            fields: Vec::new(),
        }
    }

    /// Ties a child to the parent that this label of it names, in place of its owner.
    #[must_use]
    pub fn parent_label(mut self, key: &str) -> Self {
        self.children.parent_label = Some(key.to_owned());
        self
    }

    /// Adds a count to copy.
    #[must_use]
    pub fn field(mut self, from: &str, to: &str) -> Self {
        self.fields.push(MirrorField { from: from.to_owned(), to: to.to_owned() });
        self
    }
}

/// Names a custom kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MirrorParent {
    /// Its group and version, such as example.com/v1.
    #[schemars(length(max = 317), pattern("^[a-z0-9][-a-z0-9.]*/[a-z][-a-z0-9]*$"))]
    pub api_version: String,
    /// Its kind, such as Database.
    #[schemars(length(max = 63), pattern("^[A-Za-z][-A-Za-z0-9]*$"))]
    pub kind: String,
}

/// Says which workloads belong to a parent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MirrorChildren {
    /// The kind of workload.
    pub kind: WorkloadKind,
    /// The label of a workload that holds its parent's name. Without it, owner references tie them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 317))]
    pub parent_label: Option<String>,
}

const STATUS_PATH: &str = r"^status(\.[-A-Za-z0-9_]+)+$";

/// One count to copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MirrorField {
    /// An integer in the children's status, such as status.readyReplicas.
    #[schemars(length(max = 256), pattern(STATUS_PATH))]
    pub from: String,
    /// Where the sum goes in the parent's status, such as status.replicas.ready.
    #[schemars(length(max = 256), pattern(STATUS_PATH))]
    pub to: String,
}

/// Whether the mirror works.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("default" = {"observedGeneration": -1}))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StatusMirrorStatus {
    /// The generation that this status is about; -1 before the first.
    #[serde(default = "unobserved")]
    pub observed_generation: i64,
    /// Ready: True while the mirror works, or else False with what is wrong.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// How many objects of the parent kind there are. Absent while they can't be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parents: Option<i64>,
}

fn unobserved() -> i64 {
    -1
}

impl Default for StatusMirrorStatus {
    fn default() -> Self {
        Self { observed_generation: unobserved(), conditions: Vec::new(), parents: None }
    }
}
