//! Where in the API each rendered object goes, given what discovery has found.

use std::collections::BTreeSet;

use kube_core::ApiResource;

use super::kinds::{DiscoveredKinds, ServedKind};
use super::rendered::{Location, RenderedObject};
use crate::config::ObjectId;

/// An object, and where it goes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placed<'a> {
    /// The object.
    pub object: &'a RenderedObject,
    /// Its true name: with a namespace only if its kind has them.
    pub id: ObjectId,
    /// Its endpoint.
    pub resource: ApiResource,
}

/// Where the objects of a bundle go.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Placement<'a> {
    /// The objects whose kind is known, in the order in which to apply them.
    pub placed: Vec<Placed<'a>>,
    /// The objects whose kind is not served, or could not be discovered.
    pub unplaced: Vec<&'a RenderedObject>,
}

impl Placement<'_> {
    /// Whether there is no object at all, as for a config without a bundle.
    pub fn is_empty(&self) -> bool {
        self.placed.is_empty() && self.unplaced.is_empty()
    }
}

/// A fault in a bundle that shows only once the scope of its kinds is known. Nothing is to be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlacementError {
    /// An object of a namespaced kind has no namespace.
    #[error("{0}: {1} has no namespace; set metadata.namespace, or spec.bundle.namespace in the config")]
    NoNamespace(Location, ObjectId),
    /// Two objects of a cluster-scoped kind differ only in their namespace.
    #[error("{0}: {1} is in the bundle twice")]
    Duplicate(Location, ObjectId),
}

/// Places `objects`, once discovery has been asked [what they need](DiscoveredKinds::to_discover).
pub fn place<'a, E>(
    objects: &'a [RenderedObject],
    kinds: &DiscoveredKinds<E>,
) -> Result<Placement<'a>, Box<PlacementError>> {
    let kind_of = kinds.lookup(objects);
    let mut ids = BTreeSet::new();
    let mut placement = Placement::default();
    for object in objects {
        let Some(ServedKind { resource, namespaced }) = kind_of(object) else {
            placement.unplaced.push(object);
            continue;
        };
        let mut id = object.id.clone();
        if !namespaced {
            id.namespace = None;
        } else if id.namespace.is_none() {
            return Err(Box::new(PlacementError::NoNamespace(object.location.clone(), id)));
        }
        if !ids.insert(id.clone()) {
            return Err(Box::new(PlacementError::Duplicate(object.location.clone(), id)));
        }
        placement.placed.push(Placed { object, id, resource });
    }
    placement.placed.sort_by_key(|placed| placed.id.stage());
    Ok(placement)
}
