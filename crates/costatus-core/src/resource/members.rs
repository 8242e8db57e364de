//! Which objects of one kind the config and the bundle mean.

use std::collections::BTreeMap;

use super::expected::{Expected, Served};
use super::object::Resource;
use super::tracked::Role;
use crate::selector::Selector;
use crate::workload::Pick;

#[derive(Debug, Default)]
pub(super) struct Members {
    /// The objects that are expected by name, by their keys.
    pub named: BTreeMap<Box<str>, Role>,
    /// By `namespace/[selector]`.
    pub selectors: BTreeMap<Box<str>, Selection>,
}

#[derive(Debug)]
pub(super) struct Selection {
    /// `None` for every namespace.
    pub namespace: Option<String>,
    pub selector: Selector,
    pub min_count: usize,
    pub critical: bool,
    pub matches: usize,
}

impl Selection {
    fn selects(&self, key: &str, object: &Resource) -> bool {
        let namespace = key.split_once('/').map(|(namespace, _)| namespace);
        (self.namespace.is_none() || self.namespace.as_deref() == namespace) && object.matches(&self.selector)
    }

    /// Whether the object counts towards `min_count`.
    pub fn counts(&self, key: &str, object: &Resource) -> bool {
        !object.deleting && self.selects(key, object)
    }
}

impl Members {
    /// Where several entries mean one object, the strictest counts.
    pub fn new(expected: &[Expected], served: Served) -> Self {
        let mut members = Self::default();
        for expected in expected {
            let key = expected.key(served).into();
            match &expected.pick {
                Pick::Name(_) => {
                    let role = members.named.entry(key).or_default();
                    role.by_name = true;
                    role.critical |= expected.critical;
                    role.in_config |= expected.deployed.is_none();
                    role.deployed = role.deployed.take().or_else(|| expected.deployed.clone().map(Box::new));
                }
                Pick::Labels(selector) => {
                    let selection = members.selectors.entry(key).or_insert_with(|| Selection {
                        namespace: expected.namespace(served).map(str::to_owned),
                        selector: selector.clone(),
                        min_count: 0,
                        critical: false,
                        matches: 0,
                    });
                    selection.min_count = selection.min_count.max(expected.min_count);
                    selection.critical |= expected.critical;
                }
            }
        }
        members
    }

    /// Why the object `key` is judged. `None` if it is not.
    pub fn role(&self, key: &str, object: Option<&Resource>) -> Option<Role> {
        let mut role = self.named.get(key).cloned();
        for selection in
            self.selectors.values().filter(|it| object.is_some_and(|object| it.selects(key, object)))
        {
            let role = role.get_or_insert_default();
            role.in_config = true;
            role.critical |= selection.critical;
        }
        role
    }

    /// Counts a change of the object `key`. Returns the keys of the selectors that it has joined or left.
    pub fn count(&mut self, key: &str, before: Option<&Resource>, now: Option<&Resource>) -> Vec<Box<str>> {
        let mut changed = Vec::new();
        for (selector_key, selection) in &mut self.selectors {
            let [was, is] =
                [before, now].map(|object| object.is_some_and(|object| selection.counts(key, object)));
            if was != is {
                selection.matches = (selection.matches + usize::from(is)).saturating_sub(was.into());
                changed.push(selector_key.clone());
            }
        }
        changed
    }
}
