//! Parents and children, cut down to what a mirror needs.

use serde::Deserialize;
use serde_json::Value;

use crate::metadata::{Identity, Labels};

/// The most names in a path, `status` included.
pub(super) const DEEPEST: usize = 8;

/// An object whose status is written.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Parent {
    /// Which object, at which version.
    #[serde(rename = "metadata")]
    pub identity: Identity,
    #[serde(default)]
    pub(super) status: Integers,
}

/// A workload whose status is read.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Child {
    pub(super) metadata: ChildMetadata,
    #[serde(default)]
    pub(super) status: Integers,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ChildMetadata {
    pub namespace: Box<str>,
    pub labels: Labels,
    pub owner_references: Box<[Owner]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(super) struct Owner {
    pub uid: Box<str>,
}

/// The integers of a status that a path can name. Mirrors share watches, so it has every one of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub(super) struct Integers(Box<[(Box<str>, i64)]>);

impl Integers {
    pub fn get(&self, path: &str) -> Option<i64> {
        self.0.iter().find(|(known, _)| **known == *path).map(|(_, value)| *value)
    }
}

impl From<Value> for Integers {
    fn from(status: Value) -> Self {
        fn gather(path: &str, depth: usize, value: &Value, found: &mut Vec<(Box<str>, i64)>) {
            found.extend(value.as_i64().map(|number| (path.into(), number)));
            for (name, inner) in value.as_object().filter(|_| depth < DEEPEST).into_iter().flatten() {
                if is_field_name(name) && (inner.is_i64() || inner.is_object()) {
                    gather(&format!("{path}.{name}"), depth + 1, inner, found);
                }
            }
        }
        let mut found = Vec::new();
        gather("status", 1, &status, &mut found);
        Self(found.into())
    }
}

pub(super) fn is_field_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

impl crate::decode::Decode for Parent {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        crate::decode::decode_json(json)
    }
}

impl crate::decode::Decode for Child {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        crate::decode::decode_json(json)
    }
}
