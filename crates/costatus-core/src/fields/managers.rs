//! An object's `managedFields`: which field manager owns which fields.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta};

use super::set::FieldSet;

/// One entry of `managedFields`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Manager {
    /// The entry without its fields.
    entry: ManagedFieldsEntry,
    pub fields: FieldSet,
}

impl Manager {
    pub fn name(&self) -> &str {
        self.entry.manager.as_deref().unwrap_or_default()
    }

    /// Whether it wrote by server-side apply. Any other write is an update.
    pub fn applies(&self) -> bool {
        self.entry.operation.as_deref() == Some("Apply")
    }

    /// Whether it wrote the object itself, and not a subresource such as `scale` or `status`.
    pub fn wrote_the_object(&self) -> bool {
        self.entry.subresource.as_deref().is_none_or(str::is_empty)
    }

    /// The version of the API in which its fields are named.
    pub fn api_version(&self) -> &str {
        self.entry.api_version.as_deref().unwrap_or_default()
    }

    fn is(&self, name: &str, applies: bool) -> bool {
        self.name() == name && self.applies() == applies && self.wrote_the_object()
    }
}

/// All the entries of one object.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Managers(pub Vec<Manager>);

impl Managers {
    pub fn of(metadata: &ObjectMeta) -> Self {
        let manager = |entry: &ManagedFieldsEntry| Manager {
            fields: entry.fields_v1.as_ref().map(|wire| FieldSet::from_wire(&wire.0)).unwrap_or_default(),
            entry: ManagedFieldsEntry {
                api_version: entry.api_version.clone(),
                fields_type: entry.fields_type.clone(),
                fields_v1: None,
                manager: entry.manager.clone(),
                operation: entry.operation.clone(),
                subresource: entry.subresource.clone(),
                time: entry.time.clone(),
            },
        };
        Self(metadata.managed_fields.iter().flatten().map(manager).collect())
    }

    /// The entries as the API server takes them.
    pub fn to_wire(&self) -> Vec<ManagedFieldsEntry> {
        let entry = |manager: &Manager| ManagedFieldsEntry {
            fields_v1: Some(FieldsV1(manager.fields.to_wire())),
            ..manager.entry.clone()
        };
        let entries: Vec<_> = self.0.iter().filter(|manager| !manager.fields.is_empty()).map(entry).collect();
        // The API server takes an empty list to mean no change, and one empty entry to mean none.
        if entries.is_empty() { vec![ManagedFieldsEntry::default()] } else { entries }
    }

    /// The entry of the server-side applies of the manager called `name`.
    pub fn applier(&self, name: &str) -> Option<&Manager> {
        self.0.iter().find(|manager| manager.is(name, true))
    }

    /// The fields of that entry. `api_version` is for a new entry, if there is none.
    pub fn applied_by(&mut self, name: &str, api_version: &str) -> &mut FieldSet {
        self.fields_of(name, true, api_version)
    }

    /// The fields of the updates of the manager called `name`.
    pub fn updated_by(&mut self, name: &str, api_version: &str) -> &mut FieldSet {
        self.fields_of(name, false, api_version)
    }

    /// The fields of every entry but that of the applies of the manager called `name`.
    pub fn owned_by_others(&self, name: &str) -> FieldSet {
        let mut all = FieldSet::default();
        self.0
            .iter()
            .filter(|manager| !manager.is(name, true))
            .for_each(|other| all.add(other.fields.clone()));
        all
    }

    fn fields_of(&mut self, name: &str, applies: bool, api_version: &str) -> &mut FieldSet {
        let at = self.0.iter().position(|manager| manager.is(name, applies)).unwrap_or_else(|| {
            let entry = ManagedFieldsEntry {
                api_version: Some(api_version.to_owned()),
                fields_type: Some("FieldsV1".to_owned()),
                manager: Some(name.to_owned()),
                operation: Some(if applies { "Apply" } else { "Update" }.to_owned()),
                ..ManagedFieldsEntry::default()
            };
            self.0.push(Manager { entry, fields: FieldSet::default() });
            self.0.len() - 1
        });
        &mut self.0[at].fields
    }
}
