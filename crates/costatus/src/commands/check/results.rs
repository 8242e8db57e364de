//! What a check finds. `-o` prints it as it is.

use std::fmt;

use costatus_bundle::files::Origin;
use costatus_core::health::Verdict;
use costatus_core::workload::Standing;
use serde::Serialize;

use crate::read::component::State;

/// The detail that says why a failure is only undecided.
pub const NOT_CRITICAL: &str = "is not critical";

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckResults {
    pub objects: Vec<CheckedObject>,
    /// Objects of the files that were not checked.
    pub skipped: usize,
    pub cannot_tell: Vec<String>,
}

#[derive(Serialize)]
pub struct CheckedObject {
    pub kind: String,
    /// Absent for the kinds that have checks of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
    /// Absent for an object in a cluster.
    #[serde(flatten)]
    pub place: Option<Place>,
    #[serde(flatten)]
    pub assessment: Assessment,
}

#[derive(Clone, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
}

#[derive(Serialize)]
pub struct Assessment {
    pub level: Level,
    #[serde(rename = "verdict")]
    pub state: ObjectState,
    /// What decided. Absent for the kinds that have checks of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    pub details: Vec<String>,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Ok,
    /// Knowing would take time, or more than was read.
    Undecided,
    Failed,
}

/// What an object was found to be, in one word.
#[derive(Clone, Copy, Serialize)]
pub enum ObjectState {
    Valid,
    Invalid,
    /// A workload's manifest, which has no status.
    NoStatus,
    /// A workload from an export, which has no spec.
    NoSpec,
    /// It was named, and the cluster does not have it.
    Missing,
    #[serde(untagged)]
    Workload(Standing),
    #[serde(untagged)]
    ClusterOperator(State),
    #[serde(untagged)]
    Resource(Verdict),
}

impl CheckResults {
    pub fn has_failure(&self) -> bool {
        self.objects.iter().any(|object| object.assessment.level == Level::Failed)
    }
}

impl CheckedObject {
    pub fn title(&self) -> String {
        title(&self.kind, self.namespace.as_deref(), &self.name)
    }
}

/// Such as `Job shop/setup`.
pub fn title(kind: &str, namespace: Option<&str>, name: &str) -> String {
    let namespace = namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{kind} {namespace}{}", if name.is_empty() { "(no name)" } else { name })
}

impl From<&Origin> for Place {
    fn from(origin: &Origin) -> Self {
        Self { file: origin.file.clone(), line: origin.line }
    }
}

impl Assessment {
    pub fn new(level: Level, state: ObjectState, details: Vec<String>) -> Self {
        Self { level, state, signal: None, details }
    }

    pub fn undecided(state: ObjectState, detail: &str) -> Self {
        Self::new(Level::Undecided, state, vec![detail.to_owned()])
    }

    pub fn missing(signal: &str) -> Self {
        Self { signal: Some(signal.to_owned()), ..Self::new(Level::Failed, ObjectState::Missing, Vec::new()) }
    }

    /// The same of an object that can't degrade its component.
    pub fn excused(mut self) -> Self {
        if self.level == Level::Failed {
            self.level = Level::Undecided;
            self.details.push(NOT_CRITICAL.to_owned());
        }
        self
    }
}

impl fmt::Display for ObjectState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Valid => f.write_str("Valid"),
            Self::Invalid => f.write_str("Invalid"),
            Self::NoStatus => f.write_str("NoStatus"),
            Self::NoSpec => f.write_str("NoSpec"),
            Self::Missing => f.write_str("Missing"),
            Self::Workload(standing) => write!(f, "{standing:?}"),
            Self::ClusterOperator(state) => state.fmt(f),
            Self::Resource(verdict) => write!(f, "{verdict:?}"),
        }
    }
}
