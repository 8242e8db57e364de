//! The part of `Network.config.openshift.io/v1` that costatus reads.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The address ranges of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "config.openshift.io",
    version = "v1",
    kind = "Network",
    doc = "The network settings of the whole cluster. By custom there is one, named cluster.",
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.networkType"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NetworkSpec {
    /// The network plug-in that the cluster runs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub network_type: String,
    /// The ranges that pods get their addresses from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cluster_network: Vec<ClusterNetworkEntry>,
    /// The ranges that Services get their addresses from: one CIDR, or one for each IP family.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub service_network: Vec<String>,
}

/// One range of pod addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClusterNetworkEntry {
    /// The whole range, as a CIDR.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cidr: String,
    /// The prefix length of each node's share. Zero if the plug-in does not divide the range.
    #[serde(default)]
    #[schemars(range(min = 0))]
    pub host_prefix: i64,
}
