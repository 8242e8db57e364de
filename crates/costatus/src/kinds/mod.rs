//! Asks the cluster which kinds it serves.

mod names;

use anyhow::anyhow;
use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::core::ApiResource;

use crate::connect::{Cluster, Failure};

const PARALLEL_REQUESTS: usize = 16;

/// A kind at one version, as discovery describes it.
#[derive(Clone, Debug)]
pub struct Kind {
    pub resource: ApiResource,
    pub namespaced: bool,
    /// Its singular and short names.
    aliases: Vec<String>,
    subresources: Vec<String>,
}

impl Kind {
    pub fn has_subresource(&self, name: &str) -> bool {
        self.subresources.iter().any(|subresource| subresource == name)
    }

    /// Its name as kubectl prints it: `deployment.apps`, `pod`.
    pub fn name(&self) -> String {
        let ApiResource { kind, group, .. } = &self.resource;
        format!("{}.{group}", kind.to_lowercase()).trim_end_matches('.').to_owned()
    }
}

/// The kinds of one `apiVersion`. There are none if the cluster does not serve it.
pub async fn served(cluster: &Cluster, api_version: &str) -> Result<Vec<Kind>, Failure> {
    // It becomes part of a URL.
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '-')
    };
    let list = match api_version.split_once('/') {
        Some((group, version)) if is_name(group) && is_name(version) => {
            cluster.call(cluster.client.list_api_group_resources(api_version)).await
        }
        None if is_name(api_version) => {
            cluster.call(cluster.client.list_core_api_resources(api_version)).await
        }
        _ => return Ok(Vec::new()),
    };
    match list {
        Ok(list) => Ok(kinds_of(api_version, &list)),
        Err(failure) if failure.code() == Some(404) => Ok(Vec::new()),
        Err(failure) => Err(failure),
    }
}

/// The kind that a user named as in kubectl: `deploy`, `Deployment`, `deployments.apps`, `deployments.v1.apps`.
pub async fn resolve(cluster: &Cluster, name: &str) -> anyhow::Result<Kind> {
    let mut kinds = served(cluster, "v1").await?;
    // The core group wins, so no other need be asked.
    if let Ok(kind) = names::find(&kinds, name) {
        return Ok(kind.clone());
    }
    let mut versions = Vec::new();
    for group in cluster.call(cluster.client.list_api_groups()).await?.groups {
        let preferred = group.preferred_version;
        let others = group.versions.into_iter().filter(|version| Some(version) != preferred.as_ref());
        versions.extend(preferred.clone().into_iter().chain(others).map(|version| version.group_version));
    }
    let mut answers = stream::iter(versions)
        .map(|version| async move { (served(cluster, &version).await, version) })
        .buffered(PARALLEL_REQUESTS);
    // One broken aggregated API must not hide the other kinds.
    let mut silent = Vec::new();
    while let Some((answer, version)) = answers.next().await {
        match answer {
            Ok(found) => kinds.extend(found),
            Err(_) => silent.push(version),
        }
    }
    names::find(&kinds, name).cloned().map_err(|error| match silent.as_slice() {
        [] => anyhow!(error),
        silent => anyhow!("{error} (discovery failed for {})", silent.join(", ")),
    })
}

fn kinds_of(api_version: &str, list: &APIResourceList) -> Vec<Kind> {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let main = list.resources.iter().filter(|resource| !resource.name.contains('/'));
    main.map(|resource| Kind {
        resource: ApiResource {
            group: group.to_owned(),
            version: version.to_owned(),
            api_version: api_version.to_owned(),
            kind: resource.kind.clone(),
            plural: resource.name.clone(),
        },
        namespaced: resource.namespaced,
        aliases: resource.short_names.iter().flatten().chain([&resource.singular_name]).cloned().collect(),
        subresources: (list.resources.iter())
            .filter_map(|other| other.name.strip_prefix(&resource.name)?.strip_prefix('/'))
            .map(str::to_owned)
            .collect(),
    })
    .collect()
}
