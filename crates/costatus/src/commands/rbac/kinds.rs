//! Finds the resource of each kind that a config uses. RBAC knows only resources.

use std::collections::{BTreeMap, BTreeSet};

use costatus_core::health::GroupKind;
use costatus_core::plan::{DiscoveredKinds, Placement, ServedKind};
use costatus_core::rbac::Life;
use costatus_kube::{ApiError, discovery};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Client;
use kube::core::{ApiResource, GroupVersionKind};

#[derive(Default)]
pub struct Kinds {
    /// The kinds in `spec.resources`.
    pub of_resources: BTreeMap<GroupKind, ServedKind>,
    /// The kinds, there or in the bundle, that neither the cluster nor a CRD of the bundle defines.
    pub not_served: BTreeSet<GroupKind>,
}

/// A discovery that fails is an error, because roles without that kind would take its permissions away.
pub async fn find(
    client: &Client,
    life: &Life<'_>,
    placement: &Placement<'_>,
    discovered: &DiscoveredKinds<ApiError>,
) -> Result<Kinds, ApiError> {
    let mut kinds = Kinds::default();
    for object in &placement.unplaced {
        if let Some(error) = discovered.error(object) {
            return Err(error.clone());
        }
        kinds.not_served.insert(GroupKind::new(&object.id.group, &object.id.kind));
    }
    for (kind, version) in life.kinds_to_discover() {
        let served = discovery::find_preferring(client, kind, version).await?;
        let served = served.map(|it| ServedKind { resource: it.resource, namespaced: it.namespaced });
        match served.or_else(|| defined_in(placement, kind)) {
            Some(served) => drop(kinds.of_resources.insert(kind.clone(), served)),
            None => drop(kinds.not_served.insert(kind.clone())),
        }
    }
    Ok(kinds)
}

fn defined_in(placement: &Placement, kind: &GroupKind) -> Option<ServedKind> {
    placement.placed.iter().filter(|placed| placed.id.is_crd()).find_map(|placed| {
        let manifest = placed.object.manifest("", None, None).into();
        let crd = serde_json::from_value::<CustomResourceDefinition>(manifest).ok()?.spec;
        let gvk = GroupVersionKind::gvk(&crd.group, &crd.versions.first()?.name, &crd.names.kind);
        (gvk.group == kind.group && gvk.kind == kind.kind).then(|| ServedKind {
            resource: ApiResource::from_gvk_with_plural(&gvk, &crd.names.plural),
            namespaced: crd.scope == "Namespaced",
        })
    })
}
