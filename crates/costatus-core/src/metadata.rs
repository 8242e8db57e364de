//! The parts of an object's metadata that watches keep.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::{Deserialize, Deserializer};

use crate::selector::Selector;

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

/// Labels, in one allocation: keys and values in turn, each ended by a NUL. Kubernetes allows none in a label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Labels(Box<str>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        let mut parts = self.0.split('\0');
        std::iter::from_fn(|| parts.next().zip(parts.next()))
            .find(|(known, _)| *known == key)
            .map(|(_, value)| value)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.get(key))
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let labels = Option::<BTreeMap<String, String>>::deserialize(from)?.unwrap_or_default();
        let parts: Vec<&str> = labels.iter().flat_map(|(key, value)| [key, "\0", value, "\0"]).collect();
        Ok(Self(parts.concat().into()))
    }
}

/// Whether `text` can be a label's key. The type of a pod's condition follows the same rule.
pub(crate) fn is_qualified_name(text: &str) -> bool {
    let match_labels = Some([(text.to_owned(), String::new())].into());
    Selector::new(&LabelSelector { match_labels, ..LabelSelector::default() }).is_ok()
}
