//! The entries of an OperatorConfig's `spec.health`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// How to judge the objects of one kind, or of one API group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HealthRule {
    /// The API group, with no version. The core group is "".
    #[schemars(length(max = 253))]
    pub group: String,
    /// The kind. Without it, the entry is for each kind of the group that has no entry of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub kind: Option<String>,
    /// An object is healthy if all of these hold, and else progressing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub ready: Vec<HealthTest>,
    /// An object has failed if any of these holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub failed: Vec<HealthTest>,
    /// The path of the field in which an object explains its state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512))]
    pub message_field: Option<String>,
    /// If true, an object only has to exist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignore: Option<bool>,
    /// Keys that mean nothing. They are kept so that they can be refused: a client may let the API server drop a
    /// misspelt test without a word.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, serde_json::Value>,
}

/// A test of one condition, or of one field.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HealthTest {
    /// The type of a condition in status.conditions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 316))]
    pub condition: Option<String>,
    /// The status that the condition must have: True, False or Unknown. The default is True.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<HealthValue>,
    /// The condition must have one of these reasons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), inner(length(max = 1024)))]
    pub reasons: Option<Vec<String>>,
    /// The path of a field: keys joined by dots. A key that has a dot is quoted, as in `data["tls.crt"]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512))]
    pub field: Option<String>,
    /// The field must have one of these values.
    #[serde(default, rename = "in", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub in_: Option<Vec<HealthValue>>,
    /// The field must be there, and have none of these values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub not_in: Option<Vec<HealthValue>>,
    /// Whether the field must be there, or must not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exists: Option<bool>,
    /// The path of another field. Both must be there, and be equal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512))]
    pub equals_field: Option<String>,
    /// Keys that mean nothing, as for an entry.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, serde_json::Value>,
}

/// A value that is compared by its text, so that it needs no quotes in YAML.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string, a number or a boolean")]
#[expect(missing_docs, reason = "named as in JSON")]
#[non_exhaustive]
pub enum HealthValue {
    String(String),
    Number(serde_json::Number),
    Boolean(bool),
}

impl fmt::Display for HealthValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String(text) => text.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Boolean(flag) => flag.fmt(f),
        }
    }
}

impl JsonSchema for HealthValue {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "HealthValue".into()
    }

    /// A structural schema has one type or none. No list or map can meet these bounds, which leaves the scalars.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-preserve-unknown-fields": true,
            "maxLength": 1024,
            "minItems": 1,
            "maxItems": 0,
            "minProperties": 1,
            "maxProperties": 0,
        })
    }
}
