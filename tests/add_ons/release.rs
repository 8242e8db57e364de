//! One release of an add-on, and what a fresh install of it looks like with no costatus involved.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use kube::api::{DynamicObject, GroupVersionKind};
use kube::core::ApiResource;
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;
use serde_json::Value;

use super::add_bundle;
use crate::support::TestEnv;

/// What the API server, a controller or costatus sets, as JSON pointers. `*` is each item of a list.
const NOT_FROM_THE_MANIFEST: &[&str] = &[
    "/status",
    "/metadata/creationTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/uid",
    "/metadata/labels/costatus.dev~1managed",
    "/metadata/annotations/costatus.dev~1digest",
    "/metadata/annotations/costatus.dev~1owner",
    "/metadata/annotations/deployment.kubernetes.io~1revision",
    "/metadata/annotations/deprecated.daemonset.template.generation",
    "/spec/clusterIP",
    "/spec/clusterIPs",
    "/spec/healthCheckNodePort",
    "/spec/ports/*/nodePort",
    "/spec/selector/matchLabels/batch.kubernetes.io~1controller-uid",
    "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid",
    "/spec/template/metadata/labels/controller-uid",
];

/// An object's resource and name. No add-on has one name twice in different namespaces.
pub type Key = (String, String);

pub struct Release {
    pub version: &'static str,
    pub bundle: String,
    pub path: String,
    manifests: BTreeMap<Key, DynamicObject>,
    /// What the API server would store on a cluster that does not have the add-on.
    pub fresh: BTreeMap<Key, DynamicObject>,
}

#[derive(Deserialize)]
struct List {
    items: Vec<DynamicObject>,
}

impl Release {
    /// Call this before the add-on is installed, and once `namespace` exists.
    pub async fn load(env: &TestEnv, version: &'static str, file: &str, namespace: &str) -> Result<Self> {
        let bundle = format!("{}-{version}", env.name);
        let text = add_bundle(env, &bundle, file)?;
        let path = env.bundles().join(&bundle).join(file).to_string_lossy().into_owned();
        let dry_run =
            ["apply", "--server-side", "--dry-run=server", "-n", namespace, "-o", "json", "-f", &path];
        let fresh: List = serde_json::from_str(&env.cluster.kubectl(&dry_run).await?.ok()?)?;
        let options = serde_saphyr::options! { budget: None };
        let manifests = by_key(serde_saphyr::from_multiple_with_options(&text, options)?)?;
        Ok(Self { version, bundle, path, manifests, fresh: by_key(fresh.items)? })
    }

    /// The objects that only one of the two releases has, or that their manifests give differently.
    pub fn differences(&self, other: &Self) -> BTreeSet<Key> {
        let keys = self.manifests.keys().chain(other.manifests.keys());
        keys.filter(|key| self.manifests.get(key) != other.manifests.get(key)).cloned().collect()
    }
}

fn resource_of(object: &DynamicObject) -> Result<ApiResource> {
    Ok(ApiResource::from_gvk(&GroupVersionKind::try_from(object.types.as_ref().context("no kind")?)?))
}

fn by_key(objects: Vec<DynamicObject>) -> Result<BTreeMap<Key, DynamicObject>> {
    objects
        .into_iter()
        .map(|object| Ok(((resource_of(&object)?.plural, object.name_any()), object)))
        .collect()
}

/// The cluster's object of the same kind and name as `object`.
pub async fn live(client: &Client, object: &DynamicObject) -> Result<Option<DynamicObject>> {
    let api: Api<DynamicObject> = match object.namespace() {
        Some(namespace) => Api::namespaced_with(client.clone(), &namespace, &resource_of(object)?),
        None => Api::all_with(client.clone(), &resource_of(object)?),
    };
    Ok(api.get_opt(&object.name_any()).await?)
}

/// Each field in which two objects differ, but for the `ignored` ones and those that no manifest sets.
pub fn mismatches(fresh: &DynamicObject, live: &DynamicObject, ignored: &[&str]) -> Result<Vec<String>> {
    let skipped = [NOT_FROM_THE_MANIFEST, ignored].concat();
    let mut found = Vec::new();
    compare("", &serde_json::to_value(fresh)?, &serde_json::to_value(live)?, &skipped, &mut found);
    Ok(found)
}

fn compare(path: &str, fresh: &Value, live: &Value, skipped: &[&str], found: &mut Vec<String>) {
    if fresh == live || skipped.contains(&path) {
        return;
    }
    match (fresh, live) {
        // An absent map counts as an empty one, since our own label may be all that it holds.
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let maps = [fresh, live].into_iter().filter_map(Value::as_object);
            for key in maps.flat_map(serde_json::Map::keys).collect::<BTreeSet<_>>() {
                compare(
                    &format!("{path}/{}", key.replace('/', "~1")),
                    &fresh[key],
                    &live[key],
                    skipped,
                    found,
                );
            }
        }
        (Value::Array(fresh), Value::Array(live)) if fresh.len() == live.len() => {
            for (fresh, live) in fresh.iter().zip(live) {
                compare(&format!("{path}/*"), fresh, live, skipped, found);
            }
        }
        _ => found.push(format!("{path} is {:.300}, and fresh {:.300}", live.to_string(), fresh.to_string())),
    }
}
