//! The rules of a StatusMirror, which sums counts from workloads (the children) into the status of a custom
//! resource (the parent). [`Rule::plan`] matches children to parents, and works out each parent's patch.

mod check;
mod object;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use check::violations;
use costatus_api::StatusMirrorSpec;
pub use object::{Child, Parent};
use serde_json::Value;

use crate::dropped::{Zeros, compare};
use crate::problem::{Cause, Problem};
use crate::text;

/// A valid mirror.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule(StatusMirrorSpec);

impl Rule {
    /// Checks `spec`. The problem names every rule that it breaks.
    pub fn new(spec: &StatusMirrorSpec) -> Result<Self, Problem> {
        let found = violations(spec);
        if found.is_empty() { Ok(Self(spec.clone())) } else { Err(Problem::invalid(&found)) }
    }

    /// What it was made from.
    pub fn spec(&self) -> &StatusMirrorSpec {
        &self.0
    }

    /// A field that both mirrors would write. The versions of a kind are one object, so they don't matter.
    pub fn shared_field(&self, other: &Self) -> Option<&str> {
        let theirs = |to: &&str| other.0.fields.iter().any(|field| check::overlap(&field.to, to));
        self.0
            .fields
            .iter()
            .map(|field| field.to.as_str())
            .find(theirs)
            .filter(|_| self.kind() == other.kind())
    }

    fn kind(&self) -> (Option<&str>, &str) {
        (self.0.parent.api_version.split('/').next(), &self.0.parent.kind)
    }

    /// Each parent that is out of date, with a merge patch of its status that has only the fields that differ.
    pub fn plan<'a>(
        &self,
        parents: impl IntoIterator<Item = &'a Parent>,
        children: impl IntoIterator<Item = &'a Child>,
    ) -> Vec<(&'a Parent, Value)> {
        let label = self.0.children.parent_label.as_deref();
        // Keyed by namespace and the parent's name (from the label) or UID (from the owner references). A
        // cluster-scoped parent finds its children under "".
        let mut children_by_parent = HashMap::<(&str, &str), Vec<&Child>>::new();
        for child in children {
            let mut parent_keys: Vec<&str> = match label {
                Some(key) => child.metadata.labels.get(key).into_iter().collect(),
                None => child.metadata.owner_references.iter().map(|owner| &*owner.uid).collect(),
            };
            parent_keys.sort_unstable();
            parent_keys.dedup();
            for parent_key in parent_keys {
                children_by_parent.entry((&child.metadata.namespace, parent_key)).or_default().push(child);
                children_by_parent.entry(("", parent_key)).or_default().push(child);
            }
        }
        let patch = |parent: &'a Parent| {
            let parent_key = if label.is_some() { &parent.identity.name } else { &parent.identity.uid };
            let children = children_by_parent
                .get(&(&*parent.identity.namespace, &**parent_key))
                .map_or(&[][..], Vec::as_slice);
            let mut status = Value::Null;
            for field in &self.0.fields {
                let counts = children.iter().filter_map(|child| child.status.get(&field.from));
                let sum = counts.fold(0, i64::saturating_add);
                if parent.status.get(&field.to) != Some(sum) {
                    // No two paths overlap, so each step is into null or a map.
                    *field.to.split('.').skip(1).fold(&mut status, |at, name| &mut at[name]) = sum.into();
                }
            }
            (!status.is_null()).then_some((parent, status))
        };
        parents.into_iter().filter_map(patch).collect()
    }

    /// Names the fields of the patch `sent` that the status in the server's reply does not have.
    pub fn confirm(&self, sent: &Value, stored: &Value) -> Result<(), Problem> {
        let lost = compare("status", &Value::Null, sent, stored, Zeros::Stored);
        if lost.is_empty() {
            return Ok(());
        }
        let (lost, parent) = (text::list(lost, 8), &self.0.parent);
        let message = format!(
            "the API server {lost}; the schema of {} {} must have each field as an integer",
            parent.api_version, parent.kind
        );
        Err(Problem::new(Cause::FieldDropped, message))
    }
}
