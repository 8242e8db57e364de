//! Discovery: where in the API each rendered object goes.

use std::collections::{BTreeMap, BTreeSet};

use costatus_core::config::{Item, ObjectId};
use costatus_kube::{ApiError, Failure, call};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};
use kube::Client;
use kube::core::{ApiResource, GroupVersion, GroupVersionKind};
use serde::de::DeserializeOwned;

use super::Object;
use costatus_bundle::files;

/// What the API server has said of its kinds.
#[derive(Debug, Default)]
pub struct Kinds {
    /// By apiVersion and kind: the plural, and whether it is namespaced.
    known: BTreeMap<(String, String), (String, bool)>,
}

/// An object, and where it goes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Placed<'a> {
    /// The object.
    pub object: &'a Object,
    /// Its true name: with a namespace only if its kind has them.
    pub id: ObjectId,
    /// Its endpoint.
    pub resource: ApiResource,
}

impl Placed<'_> {
    /// Makes `item` the inventory's entry for this object, keeping what it knows of the last apply.
    pub(crate) fn enter(&self, item: &mut Item) {
        item.id.clone_from(&self.id);
        item.prune_error.clear();
        item.resource.clone_from(&self.resource.plural);
        (item.stale, item.non_critical) = (false, self.object.non_critical);
    }
}

/// Where the objects of a bundle go.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Placement<'a> {
    /// Those whose kind is known, in the order in which to apply them.
    pub placed: Vec<Placed<'a>>,
    /// The others, each with the cause.
    pub unknown: Vec<(ObjectId, ApiError)>,
}

impl Kinds {
    /// Places `objects`. A kind that one of them defines need not be served yet. The error is a fault in the
    /// bundle, for which nothing is to be applied.
    pub async fn place<'a>(
        &mut self,
        client: &Client,
        objects: &'a [Object],
    ) -> Result<Placement<'a>, files::Error> {
        let definitions: Vec<_> = objects.iter().filter_map(|object| object.defines.as_ref()).collect();
        let mut asked: BTreeMap<String, Result<(), ApiError>> = BTreeMap::new();
        let mut seen = BTreeSet::new();
        let mut placement = Placement::default();
        for object in objects {
            let gvk = GroupVersionKind::gvk(&object.id.group, &object.version, &object.id.kind);
            let key = (gvk.api_version(), gvk.kind.clone());
            let defined = definitions.iter().find(|crd| crd.group == gvk.group && crd.names.kind == gvk.kind);
            if defined.is_none() && !self.known.contains_key(&key) && !asked.contains_key(&key.0) {
                asked.insert(key.0.clone(), self.discover(client, &gvk.group, &gvk.version).await);
            }
            let found = defined.map(|crd| (&crd.names.plural, crd.scope == "Namespaced"));
            let Some((plural, namespaced)) =
                found.or_else(|| self.known.get(&key).map(|(plural, namespaced)| (plural, *namespaced)))
            else {
                let message = format!(
                    "the cluster does not serve {} in {}; install its CRD, or add that to the bundle",
                    key.1, key.0
                );
                let failed = asked.get(&key.0).and_then(|outcome| outcome.clone().err());
                placement.unknown.push((
                    object.id.clone(),
                    failed.unwrap_or(ApiError { failure: Failure::NotFound, message }),
                ));
                continue;
            };
            if namespaced && object.id.namespace.is_none() {
                return Err(object
                    .origin
                    .error(format!("{} has no namespace; set metadata.namespace", object.id)));
            }
            let id = ObjectId {
                namespace: object.id.namespace.clone().filter(|_| namespaced),
                ..object.id.clone()
            };
            if !seen.insert(id.clone()) {
                return Err(object.origin.error(format!("{id} is in the bundle twice")));
            }
            placement.placed.push(Placed {
                object,
                id,
                resource: ApiResource::from_gvk_with_plural(&gvk, plural),
            });
        }
        placement.placed.sort_by_key(|placed| placed.id.stage());
        Ok(placement)
    }

    /// The endpoint of a kind in any version that is served now. `None` if the kind is gone.
    pub async fn locate(&mut self, client: &Client, id: &ObjectId) -> Result<Option<ApiResource>, ApiError> {
        let versions = match id.group.as_str() {
            "" => vec!["v1".to_owned()],
            group => {
                let served = fetch::<APIGroup>(client, &format!("/apis/{group}")).await?;
                served.into_iter().flat_map(|group| group.versions).map(|version| version.version).collect()
            }
        };
        for version in versions {
            self.discover(client, &id.group, &version).await?;
            let gvk = GroupVersionKind::gvk(&id.group, &version, &id.kind);
            if let Some((plural, _)) = self.known.get(&(gvk.api_version(), id.kind.clone())) {
                return Ok(Some(ApiResource::from_gvk_with_plural(&gvk, plural)));
            }
        }
        Ok(None)
    }

    async fn discover(&mut self, client: &Client, group: &str, version: &str) -> Result<(), ApiError> {
        let api_version = GroupVersion::gv(group, version).api_version();
        let root = if group.is_empty() { "api" } else { "apis" };
        let served = fetch::<APIResourceList>(client, &format!("/{root}/{api_version}")).await?;
        self.known.retain(|(known, _), _| *known != api_version);
        for resource in
            served.into_iter().flat_map(|list| list.resources).filter(|resource| !resource.name.contains('/'))
        {
            self.known.insert((api_version.clone(), resource.kind), (resource.name, resource.namespaced));
        }
        Ok(())
    }
}

/// Reads a path that is no resource. `None` if it is not served.
pub(super) async fn fetch<T: DeserializeOwned>(client: &Client, path: &str) -> Result<Option<T>, ApiError> {
    let what = ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk("", "", ""),
        &path.replace('/', " ").trim().replace(' ', "."),
    );
    let request = async {
        client.request(http::Request::get(path).body(Vec::new()).map_err(kube::Error::HttpError)?).await
    };
    match call("discover", &what, None, request).await {
        Err(error) if error.failure == Failure::NotFound => Ok(None),
        other => other.map(Some),
    }
}
