//! `ClusterOperator.config.openshift.io/v1`.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::OperatorCondition;

/// Empty: a ClusterOperator exists for its status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "config.openshift.io",
    version = "v1",
    kind = "ClusterOperator",
    shortname = "co",
    status = "ClusterOperatorStatus",
    doc = "Says whether one component is working, changing or broken, and why.",
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.versions[?(@.name==\"operator\")].version"}"#,
    printcolumn = r#"{"name":"Available","type":"string","jsonPath":".status.conditions[?(@.type==\"Available\")].status"}"#,
    printcolumn = r#"{"name":"Progressing","type":"string","jsonPath":".status.conditions[?(@.type==\"Progressing\")].status"}"#,
    printcolumn = r#"{"name":"Degraded","type":"string","jsonPath":".status.conditions[?(@.type==\"Degraded\")].status"}"#,
    printcolumn = r#"{"name":"Since","type":"date","jsonPath":".status.conditions[?(@.type==\"Available\")].lastTransitionTime"}"#
)]
#[non_exhaustive]
pub struct ClusterOperatorSpec {}

/// The health and version of the component.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClusterOperatorStatus {
    /// Available, Progressing, Degraded, Failing and Upgradeable, and any that others add.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<OperatorCondition>,
    /// The entry named `operator` is the version that has been rolled out in full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<OperandVersion>,
    /// What `oc adm inspect` collects for this component.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related_objects: Vec<RelatedObject>,
    /// The owner's own data. costatus keeps its ledger under the key `costatus`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub extension: Option<serde_json::Map<String, serde_json::Value>>,
}

impl ClusterOperatorStatus {
    /// The condition of that type.
    pub fn condition(&self, type_: &str) -> Option<&OperatorCondition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// Whether the condition of that type is there and True.
    pub fn is_true(&self, type_: &str) -> bool {
        self.condition(type_).is_some_and(OperatorCondition::is_true)
    }

    /// The version that has been rolled out in full.
    pub fn version(&self) -> Option<&str> {
        self.versions.iter().find(|entry| entry.name == "operator").map(|entry| entry.version.as_str())
    }
}

/// The version of one part of the component.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OperandVersion {
    /// The part.
    pub name: String,
    /// Its version.
    pub version: String,
}

/// An object that helps to debug the component.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct RelatedObject {
    /// Its API group; empty for the core group.
    pub group: String,
    /// Its resource, in the plural.
    pub resource: String,
    /// Its namespace, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

impl RelatedObject {
    /// An object that has no namespace.
    pub fn cluster_scoped(group: &str, resource: &str, name: &str) -> Self {
        Self {
            group: group.to_owned(),
            resource: resource.to_owned(),
            namespace: None,
            name: name.to_owned(),
        }
    }
}
