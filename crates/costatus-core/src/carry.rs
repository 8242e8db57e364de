//! What mirrors and gates share: the identity of an object, and the ways in which they can fail.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::{Deserialize, Deserializer};

use crate::config::Violation;
use crate::selector::Selector;
use crate::text;

/// Why a mirror or a gate is not doing its whole job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Problem {
    /// What kind of problem it is.
    pub cause: Cause,
    /// One line, for people.
    pub message: String,
}

impl Problem {
    /// A problem whose message is kept to one short line.
    pub fn new(cause: Cause, message: impl AsRef<str>) -> Self {
        Self { cause, message: text::one_line(message.as_ref(), 2048) }
    }

    pub(crate) fn invalid(violations: &[Violation]) -> Self {
        let all: Vec<_> = violations.iter().map(ToString::to_string).collect();
        Self::new(Cause::InvalidSpec, all.join("; "))
    }
}

/// The kinds of [`Problem`]. Each displays as the reason of a Ready condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The spec breaks a rule, or can't be decoded.
    InvalidSpec,
    /// The cluster does not serve the parent's kind.
    ParentNotInstalled,
    /// RBAC denies a request.
    PermissionMissing,
    /// An input can't be read.
    WatchError,
    /// A write failed.
    WriteError,
    /// The server accepted a write, and did not store the field.
    FieldDropped,
    /// An older mirror writes the same field.
    FieldTaken,
    /// An older gate, or another controller, writes the same condition.
    ConditionTaken,
    /// A bug in costatus.
    InternalError,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// One version of one object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Identity {
    /// Empty if it has none.
    pub namespace: Box<str>,
    /// Its name.
    pub name: Box<str>,
    /// Tells it from an earlier object of the same name.
    pub uid: Box<str>,
    /// The version that was seen.
    pub resource_version: Box<str>,
}

impl Identity {
    /// The namespace, if it has one.
    pub fn namespace(&self) -> Option<&str> {
        Some(&*self.namespace).filter(|namespace| !namespace.is_empty())
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// Labels, in less memory than a map.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Labels(Box<[(Box<str>, Box<str>)]>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| **known == *key).map(|(_, value)| &**value)
    }

    pub fn fit(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.get(key))
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(Option::<BTreeMap<_, _>>::deserialize(from)?.into_iter().flatten().collect()))
    }
}

/// Whether `text` can be a label's key. The type of a pod's condition follows the same rule.
pub(crate) fn is_qualified_name(text: &str) -> bool {
    let match_labels = Some([(text.to_owned(), String::new())].into());
    Selector::new(&LabelSelector { match_labels, ..LabelSelector::default() }).is_ok()
}
