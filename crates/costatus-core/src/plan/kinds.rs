//! What is known of the kinds that a bundle uses: from discovery, or from the bundle's own CRDs.

use std::collections::BTreeMap;

use kube_core::{ApiResource, GroupVersion};

use super::rendered::{DefinedKind, RenderedObject};

/// A kind at one version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServedKind {
    /// The kind's endpoint.
    pub resource: ApiResource,
    /// Whether its objects have namespaces.
    pub namespaced: bool,
}

/// The answers that discovery has given. `E` is the error of a failed request.
#[derive(Debug)]
pub struct DiscoveredKinds<E> {
    /// By apiVersion.
    served: BTreeMap<String, Vec<ServedKind>>,
    /// By apiVersion: why the last request failed. An earlier answer still stands.
    errors: BTreeMap<String, E>,
}

impl<E> Default for DiscoveredKinds<E> {
    fn default() -> Self {
        Self { served: BTreeMap::new(), errors: BTreeMap::new() }
    }
}

impl<E> DiscoveredKinds<E> {
    /// What to ask about before `objects` are placed: each group and version with a kind that is not known yet.
    pub fn to_discover(&self, objects: &[RenderedObject]) -> Vec<GroupVersion> {
        let lookup = self.lookup(objects);
        let mut unknown = Vec::new();
        for object in objects.iter().filter(|object| lookup(object).is_none()) {
            let group_version = GroupVersion::gv(&object.id.group, &object.version);
            if !unknown.contains(&group_version) {
                unknown.push(group_version);
            }
        }
        unknown
    }

    /// Whether an earlier answer had that kind.
    pub fn contains(&self, resource: &ApiResource) -> bool {
        let mut kinds = self.served.get(&resource.api_version).into_iter().flatten();
        kinds.any(|known| known.resource.kind == resource.kind)
    }

    /// Notes discovery's answer: the kinds of one group and version.
    pub fn insert(&mut self, group_version: &GroupVersion, answer: Result<Vec<ServedKind>, E>) {
        let api_version = group_version.api_version();
        match answer {
            Ok(kinds) => {
                self.errors.remove(&api_version);
                self.served.insert(api_version, kinds);
            }
            Err(error) => drop(self.errors.insert(api_version, error)),
        }
    }

    /// Why the kind of an unplaced object could not be discovered. `None` if the cluster does not serve the kind.
    pub fn error(&self, object: &RenderedObject) -> Option<&E> {
        self.errors.get(&object.gvk().api_version())
    }

    /// Gives the kind of each of `objects`. A kind that one of them defines need not be served yet.
    pub(super) fn lookup(
        &self,
        objects: &[RenderedObject],
    ) -> impl Fn(&RenderedObject) -> Option<ServedKind> {
        let defined: Vec<&DefinedKind> =
            objects.iter().filter_map(|object| object.defines.as_ref()).collect();
        move |object| {
            let gvk = object.gvk();
            if let Some(crd) = defined.iter().find(|crd| crd.group == gvk.group && crd.names.kind == gvk.kind)
            {
                let resource = ApiResource::from_gvk_with_plural(&gvk, &crd.names.plural);
                return Some(ServedKind { resource, namespaced: crd.scope == "Namespaced" });
            }
            self.served.get(&gvk.api_version())?.iter().find(|kind| kind.resource.kind == gvk.kind).cloned()
        }
    }
}
