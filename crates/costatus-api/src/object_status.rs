//! The status that the library writes on an operator's own custom resource.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Condition;

/// Whether the object is Ready, and for which generation.
// Use it as the whole status, or as a field with `#[serde(flatten)]`. The doc comments here end up in the user's CRD.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("default" = {"observedGeneration": -1}))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectStatus {
    /// The newest generation that has been reconciled; -1 before the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling and Stalled, and any that others add.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// What the operator continues from after a restart. Its field `version` is the version that has been reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::opaque_object")]
    costatus: Option<serde_json::Map<String, serde_json::Value>>,
}
