//! What the sources read to judge workloads and other objects.

use std::collections::BTreeMap;

use costatus_api::WorkloadKind;

use super::permissions::{Objects, Permissions};
use crate::config::{CheckedConfig, ObjectId};
use crate::health::{GroupKind, RelatedKind, Rules};
use crate::plan::ServedKind;
use crate::resource::{Scope, Served};

pub(super) const FOLLOW: &[&str] = &["list", "watch"];

/// Grants what `spec.workloads` and `spec.resources` need. An entry whose kind is not in `kinds` gets nothing.
pub(super) fn named(
    needed: &mut Permissions,
    config: &CheckedConfig,
    kinds: &BTreeMap<GroupKind, ServedKind>,
) {
    for (kind, expected) in &config.workloads {
        workload(needed, *kind, &expected.namespace);
    }
    for expected in &config.resources {
        let Some(ServedKind { resource, namespaced }) = kinds.get(&expected.kind) else { continue };
        let served = Served { namespaced: *namespaced, ..Served::default() };
        for Scope { namespace, .. } in Scope::covering(std::slice::from_ref(expected), served) {
            needed.grant(FOLLOW, Objects::all(&resource.group, &resource.plural, namespace.as_deref()));
            related(
                needed,
                config.health.for_kind(&expected.kind).related_when_named(),
                namespace.as_deref(),
            );
        }
    }
}

/// Grants what judging an object of the bundle needs, beyond the watch of its own kind.
pub(super) fn deployed(needed: &mut Permissions, id: &ObjectId, health: &Rules) {
    if let (Some(kind), Some(namespace)) = (id.workload_kind(), &id.namespace) {
        workload(needed, kind, namespace);
    }
    let rules = health.for_kind(&GroupKind::new(&id.group, &id.kind));
    related(needed, rules.related_in_a_bundle(), id.namespace.as_deref());
}

fn workload(needed: &mut Permissions, kind: WorkloadKind, namespace: &str) {
    let plural = format!("{}s", kind.as_str().to_lowercase());
    needed.grant(FOLLOW, Objects::all("apps", &plural, Some(namespace)));
    needed.grant(FOLLOW, Objects::all("", "pods", Some(namespace)));
    needed.grant(&["list"], Objects::all("", "events", Some(namespace)));
    // A missing workload's message says whether its namespace is missing too.
    needed.grant(&["get"], Objects::all("", "namespaces", None).named(namespace));
}

/// `namespace` is that of the judged object. A webhook configuration has none, and its Services may be anywhere.
fn related(needed: &mut Permissions, kinds: &[RelatedKind], namespace: Option<&str>) {
    for kind in kinds {
        let (resource, namespace) =
            (kind.resource(), namespace.filter(|_| *kind != RelatedKind::StorageClass));
        needed.grant(FOLLOW, Objects::all(&resource.group, &resource.plural, namespace));
    }
}
