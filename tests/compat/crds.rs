//! Today's CRDs take every object that a release's did, and mean the same by it.

use anyhow::{Result, ensure};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionVersion, JSONSchemaProps, JSONSchemaPropsOrArray,
    JSONSchemaPropsOrBool,
};
use kube::ResourceExt;
use tokio::process::Command;

use super::{kept, read, recordings};
use crate::support::costatus;

pub const FILE: &str = "crds.yaml";

pub async fn printed_by(binary: &str) -> Result<String> {
    let output = Command::new(binary).args(["crds", "--with-openshift"]).output().await?;
    ensure!(output.status.success(), "{binary} cannot print its CRDs");
    Ok(String::from_utf8(output.stdout)?)
}

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn every_crd_field_is_still_there() -> Result<()> {
    let today: Vec<CustomResourceDefinition> = serde_saphyr::from_multiple(&printed_by(costatus()).await?)?;
    for recording in recordings()? {
        let mut breaks = Breaks::default();
        for old in serde_saphyr::from_multiple::<CustomResourceDefinition>(&read(&recording.join(FILE))?)? {
            let name = old.name_any();
            match today.iter().find(|new| new.name_any() == name) {
                Some(new) => breaks.compare_crds(&old, new),
                None => breaks.unless(false, &name, "is gone"),
            }
        }
        kept(&recording, &breaks.0)?;
    }
    Ok(())
}

/// The changes that could break a user's object or script.
#[derive(Default)]
struct Breaks(Vec<String>);

impl Breaks {
    fn unless(&mut self, holds: bool, path: &str, change: &str) {
        self.0.extend((!holds).then(|| format!("{path} {change}")));
    }

    fn compare_crds(&mut self, old: &CustomResourceDefinition, new: &CustomResourceDefinition) {
        let (old, new, kind) = (&old.spec, &new.spec, &old.spec.names.kind);
        self.unless(
            old.scope == new.scope && old.names.kind == new.names.kind,
            kind,
            "has another scope or kind",
        );
        let (old_names, new_names) = (old.names.short_names.as_deref(), new.names.short_names.as_deref());
        self.unless(is_subset(old_names, new_names), kind, "has lost a short name");
        for version in &old.versions {
            match new.versions.iter().find(|new| new.served && new.name == version.name) {
                Some(new) => self.compare_versions(kind, version, new),
                None => self.unless(false, kind, &format!("is not served as {}", version.name)),
            }
        }
    }

    fn compare_versions(
        &mut self,
        kind: &str,
        old: &CustomResourceDefinitionVersion,
        new: &CustomResourceDefinitionVersion,
    ) {
        self.unless(old.subresources == new.subresources, kind, "has other subresources");
        let [old_columns, new_columns] = [old, new].map(|it| it.additional_printer_columns.as_deref());
        self.unless(is_subset(old_columns, new_columns), kind, "has lost a printer column");
        let [old, new] = [old, new].map(|it| it.schema.as_ref()?.open_api_v3_schema.as_ref());
        self.compare_schemas(kind, old, new);
    }

    fn compare_schemas(&mut self, path: &str, old: Option<&JSONSchemaProps>, new: Option<&JSONSchemaProps>) {
        let Some(old) = old else { return };
        let Some(new) = new else { return self.unless(false, path, "is gone") };

        self.unless(old.type_ == new.type_ && old.format == new.format, path, "has another type");
        self.unless(old.default == new.default, path, "has another default");
        self.unless(old.nullable <= new.nullable, path, "no longer takes null");
        let keeps_unknown = |it: &JSONSchemaProps| it.x_kubernetes_preserve_unknown_fields;
        self.unless(keeps_unknown(old) <= keeps_unknown(new), path, "prunes unknown fields");
        let merge =
            |it: &JSONSchemaProps| (it.x_kubernetes_list_type.clone(), it.x_kubernetes_list_map_keys.clone());
        self.unless(merge(old) == merge(new), path, "is merged in another way");
        self.unless(
            is_subset(new.required.as_deref(), old.required.as_deref()),
            path,
            "requires another field",
        );
        let keeps_values = old.enum_.is_some() && is_subset(old.enum_.as_deref(), new.enum_.as_deref());
        self.unless(new.enum_.is_none() || keeps_values, path, "takes fewer values");
        self.unless(new.pattern.is_none() || old.pattern == new.pattern, path, "has another pattern");
        let lower =
            old.minimum >= new.minimum && old.min_length >= new.min_length && old.min_items >= new.min_items;
        self.unless(lower, path, "has a higher minimum");
        let upper = is_no_lower(old.maximum, new.maximum)
            && is_no_lower(old.max_length, new.max_length)
            && is_no_lower(old.max_items, new.max_items);
        self.unless(upper, path, "has a lower maximum");

        for (name, field) in old.properties.iter().flatten() {
            let new_field = new.properties.as_ref().and_then(|fields| fields.get(name));
            self.compare_schemas(&format!("{path}.{name}"), Some(field), new_field);
        }
        self.compare_schemas(&format!("{path}[]"), elements(old), elements(new));
    }
}

fn is_subset<T: PartialEq>(part: Option<&[T]>, whole: Option<&[T]>) -> bool {
    part.unwrap_or_default().iter().all(|item| whole.unwrap_or_default().contains(item))
}

/// An absent maximum is no limit.
fn is_no_lower<T: PartialOrd>(old: Option<T>, new: Option<T>) -> bool {
    new.is_none_or(|new| old.is_some_and(|old| old <= new))
}

/// The schema of a list's items, or of a map's values.
fn elements(schema: &JSONSchemaProps) -> Option<&JSONSchemaProps> {
    match (&schema.items, &schema.additional_properties) {
        (Some(JSONSchemaPropsOrArray::Schema(items)), _) => Some(items),
        (_, Some(JSONSchemaPropsOrBool::Schema(values))) => Some(values),
        _ => None,
    }
}
