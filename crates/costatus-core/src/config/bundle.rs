//! Validation of `spec.bundle`, and what its `ignore` means for one object.

use costatus_api::{BundleRef, IgnoredFields};

use super::object_id::ObjectId;
use super::references::check_namespace;
use super::violation::Violation;
use crate::fields::{FieldPath, Step};

/// An apply can't do without these.
const IDENTITY: [&str; 5] = ["apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"];

/// Whether `path`, inside a bundle, is that of its settings.
pub fn is_settings_file(path: &str) -> bool {
    ["bundle.yaml", "bundle.yml"].iter().any(|name| path.eq_ignore_ascii_case(name))
}

/// Every rule that `bundle` breaks.
pub(super) fn validate_bundle(bundle: &BundleRef) -> Vec<Violation> {
    let mut found = Vec::new();
    let is_folder_name = bundle.name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && bundle.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if !is_folder_name {
        let problem = format!("{:?} is not the plain name of a folder", bundle.name);
        found.push(Violation::new("spec.bundle.name", problem));
    }
    if let Some(Err(violation)) = bundle.namespace.as_deref().map(check_namespace) {
        found.push(Violation::new("spec.bundle.namespace", violation.problem));
    }
    for (at, IgnoredFields { kind, fields, .. }) in bundle.ignore.iter().enumerate() {
        let entry = format!("spec.bundle.ignore[{at}]");
        if !kind.starts_with(|c: char| c.is_ascii_uppercase()) || kind.contains(['.', '/', ' ']) {
            let problem = format!("{kind:?} is not a kind, such as ConfigMap");
            found.push(Violation::new(format!("{entry}.kind"), problem));
        }
        if fields.is_empty() {
            found.push(Violation::new(format!("{entry}.fields"), "must name at least one field"));
        }
        for (at, field) in fields.iter().enumerate() {
            if let Err(problem) = ignored_path(field) {
                found.push(Violation::new(format!("{entry}.fields[{at}]"), problem));
            }
        }
    }
    found
}

fn ignored_path(text: &str) -> Result<FieldPath, &'static str> {
    // Other tools take JSON pointers. Here one would be a single key, and match nothing.
    if text.starts_with('/') {
        return Err("must be keys joined by dots, such as spec.replicas, and no JSON pointer");
    }
    let mut path: FieldPath = text.parse()?;
    // To ignore each item of a list is to ignore the list.
    while path.0.last() == Some(&Step::EachItem) {
        path.0.pop();
    }
    if IDENTITY.contains(&path.to_string().as_str()) {
        return Err("says which object it is, and so can't be ignored");
    }
    Ok(path)
}

/// The fields of the object `id` that a valid `bundle` ignores, sorted.
pub(crate) fn ignored_fields(bundle: &BundleRef, id: &ObjectId) -> Vec<FieldPath> {
    let is_for_it = |entry: &&IgnoredFields| {
        entry.kind == id.kind && entry.name.as_ref().is_none_or(|name| *name == id.name)
    };
    let texts = bundle.ignore.iter().filter(is_for_it).flat_map(|entry| &entry.fields);
    let mut paths: Vec<_> = texts.filter_map(|text| ignored_path(text).ok()).collect();
    for first in paths.iter_mut().filter_map(|path| path.0.first_mut()) {
        // A Secret's stringData is applied as data.
        if id.is_secret() && *first == Step::Key("stringData".into()) {
            *first = Step::Key("data".into());
        }
    }
    paths.sort();
    paths.dedup();
    paths
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_violation_of_a_bundle_names_its_field() {
        let bundle = json!({"name": "b", "namespace": "Web", "ignore": [
            {"kind": "configmaps", "fields": []},
            {"kind": "Service", "fields": ["spec.ports[].nodePort", "spec.ports[0]", "/spec/type", "metadata"]},
        ]});
        let found = validate_bundle(&serde_json::from_value(bundle).unwrap());
        let fields: Vec<_> = found.iter().map(|it| it.field.replace("spec.bundle.", "")).collect();
        let ignore = ["[0].kind", "[0].fields", "[1].fields[1]", "[1].fields[2]", "[1].fields[3]"];
        assert_eq!(fields[0], "namespace");
        assert_eq!(fields[1..], ignore.map(|field| format!("ignore{field}")));
    }

    #[test]
    fn an_entry_is_for_its_kind_and_name() {
        let bundle = json!({"name": "b", "ignore": [
            {"kind": "Secret", "fields": ["stringData.a", "data.a"]},
            {"kind": "Secret", "name": "s", "fields": ["list[]"]},
            {"kind": "Secret", "name": "other", "fields": ["type"]},
            {"kind": "ConfigMap", "fields": ["data.b"]},
        ]});
        let id = ObjectId { kind: "Secret".into(), name: "s".into(), ..ObjectId::default() };
        let paths = ignored_fields(&serde_json::from_value(bundle).unwrap(), &id);
        assert_eq!(paths.iter().map(ToString::to_string).collect::<Vec<_>>(), ["data.a", "list"]);
    }
}
