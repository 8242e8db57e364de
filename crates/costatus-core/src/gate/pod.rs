//! A pod, cut down to what a gate needs.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::reasons::{CLOSED, OPEN};
use crate::metadata::{Identity, Labels};

/// A pod that may wait, or be waited for.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Wire")]
#[non_exhaustive]
pub struct Pod {
    /// Which pod, at which version.
    pub identity: Identity,
    pub(super) labels: Labels,
    /// It is terminating, or has finished.
    pub(super) ending: bool,
    pub(super) ready: bool,
    pub(super) gates: Box<[Declared]>,
}

/// One entry of `spec.readinessGates`, and its condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Declared {
    pub type_: Box<str>,
    pub is_true: bool,
    pub author: Author,
}

/// Who wrote a pod's condition, judging by its reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Author {
    Nobody,
    /// A gate wrote the condition. Has its message, if the condition is False with the reason for a closed
    /// gate.
    Gate(Option<Box<str>>),
    Other,
}

#[derive(Deserialize)]
struct Wire {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: Box<str>,
    name: Box<str>,
    uid: Box<str>,
    resource_version: Box<str>,
    labels: Labels,
    deletion_timestamp: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    readiness_gates: Vec<Gate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gate {
    condition_type: Box<str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: String,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
}

impl From<Wire> for Pod {
    fn from(Wire { metadata, spec, status }: Wire) -> Self {
        let find = |type_: &str| status.conditions.iter().find(|condition| condition.r#type == type_);
        let is_true = |type_: &str| find(type_).is_some_and(|condition| condition.status == "True");
        let declared = |Gate { condition_type: type_ }| {
            let author = find(&type_).map_or(Author::Nobody, |it| match (&*it.reason, &*it.status) {
                (CLOSED, "False") => Author::Gate(Some(it.message.as_str().into())),
                (CLOSED | OPEN, _) => Author::Gate(None),
                _ => Author::Other,
            });
            Declared { is_true: is_true(&type_), type_, author }
        };
        let Metadata { namespace, name, uid, resource_version, labels, deletion_timestamp } = metadata;
        Self {
            identity: Identity { namespace, name, uid, resource_version },
            labels,
            ending: deletion_timestamp.is_some() || matches!(&*status.phase, "Succeeded" | "Failed"),
            ready: is_true("Ready"),
            gates: spec.readiness_gates.into_iter().map(declared).collect(),
        }
    }
}

impl crate::decode::Decode for Pod {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        crate::decode::decode_json(json)
    }
}
