//! A ClusterOperator as its readers see it. These types share nothing with the operator that they check.

use std::fmt;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;

/// One version of a ClusterOperator.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct ClusterOperator {
    /// Its metadata.
    pub metadata: ObjectMeta,
    /// Its status, empty until first written.
    pub status: Status,
}

/// A ClusterOperator's status.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// Its conditions, in stored order.
    pub conditions: Vec<Condition>,
    /// The versions that it reports.
    pub versions: Vec<Version>,
    /// `relatedObjects`, as stored.
    pub related_objects: Vec<serde_json::Value>,
    /// Free-form data; null when absent.
    pub extension: serde_json::Value,
    /// Only [another kind](crate::Cluster::history_of) has it.
    pub observed_generation: Option<i64>,
    /// The ledger in another kind; null when absent.
    pub costatus: serde_json::Value,
}

/// One condition.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    /// Such as `Degraded`.
    #[serde(rename = "type")]
    pub type_: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// Empty when absent.
    pub reason: String,
    /// Empty when absent.
    pub message: String,
    /// When `status` last changed.
    pub last_transition_time: Option<Timestamp>,
}

/// One entry of `versions`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
pub struct Version {
    /// `operator` for the component itself.
    pub name: String,
    /// The version reached.
    pub version: String,
}

impl Status {
    /// The condition of this type.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// Whether the condition is present and `True`.
    pub fn is(&self, type_: &str) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == "True")
    }

    /// Whether the condition is present and `False`.
    pub fn is_not(&self, type_: &str) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == "False")
    }

    /// The condition's reason; empty when absent.
    pub fn reason(&self, type_: &str) -> &str {
        self.condition(type_).map_or("", |condition| &condition.reason)
    }

    /// The condition's message; empty when absent.
    pub fn message(&self, type_: &str) -> &str {
        self.condition(type_).map_or("", |condition| &condition.message)
    }

    /// Whether the Degraded message has a line from this source.
    pub fn blames(&self, source: &str) -> bool {
        self.message("Degraded")
            .lines()
            .any(|line| line.split_once(": ").is_some_and(|(name, _)| name == source))
    }

    /// Available, and neither Progressing nor Degraded.
    pub fn is_healthy(&self) -> bool {
        self.is("Available") && self.is_not("Progressing") && self.is_not("Degraded")
    }

    /// The `operator` entry of `versions`.
    pub fn version(&self) -> Option<&str> {
        self.versions.iter().find(|entry| entry.name == "operator").map(|entry| entry.version.as_str())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {}", self.version().unwrap_or("none"))?;
        for Condition { type_, status, reason, message, .. } in &self.conditions {
            write!(f, "; {type_}={status} {reason}")?;
            if !message.is_empty() {
                write!(f, " {message:?}")?;
            }
        }
        Ok(())
    }
}
