//! Asks the API server which kinds it serves. That needs no permission, unlike reading CRDs.
//!
//! "Not installed" is an answer (`None`, or an empty list), and never stands for a failed request.
//!
//! Where the group is known, only that group is asked: the aggregated document can be megabytes. [`all_kinds`] reads
//! that document, which the API server answers from memory, so an APIService that is down delays nothing.

use std::time::Duration;

use costatus_core::health::GroupKind;
use costatus_core::plan::{DiscoveredKinds, RenderedObject, ServedKind};
use costatus_core::selector::is_dns_name;
use kube::Client;
use kube::core::discovery::v2::APIResourceDiscovery;
use kube::core::{ApiResource, GroupVersion, GroupVersionKind};
use kube::discovery::{ApiCapabilities, Scope, pinned_group, verbs};
use serde::Deserialize;

use crate::request::{ApiError, DEADLINE, RequestError, with_deadline};

/// A kind at one version, as the API server serves it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    /// Its endpoint.
    pub resource: ApiResource,
    /// Whether its objects are in namespaces.
    pub namespaced: bool,
    /// Such as `status` and `scale`.
    pub subresources: Vec<String>,
    /// Its singular and short names. Only [`all_kinds`] gives them.
    pub aliases: Vec<String>,
}

impl Kind {
    /// Whether the kind has a subresource such as `status`.
    pub fn has_subresource(&self, name: &str) -> bool {
        self.subresources.iter().any(|subresource| subresource == name)
    }

    /// The kind's name as kubectl prints it: `deployment.apps`, `pod`.
    pub fn name(&self) -> String {
        let ApiResource { kind, group, .. } = &self.resource;
        format!("{}.{group}", kind.to_lowercase()).trim_end_matches('.').to_owned()
    }

    fn from_capabilities((resource, capabilities): (ApiResource, ApiCapabilities)) -> Self {
        Self {
            resource,
            namespaced: capabilities.scope == Scope::Namespaced,
            subresources: capabilities
                .subresources
                .into_iter()
                .map(|(resource, _)| resource.plural)
                .collect(),
            aliases: Vec::new(),
        }
    }

    /// `None` for an entry that only holds subresources.
    fn from_aggregated(group_version: &GroupVersion, entry: APIResourceDiscovery) -> Option<Self> {
        let kind = entry.response_kind?.kind.filter(|kind| !kind.is_empty())?;
        Some(Self {
            resource: ApiResource::from_gvk_with_plural(
                &group_version.clone().with_kind(&kind),
                &entry.resource?,
            ),
            namespaced: entry.scope.as_deref() == Some("Namespaced"),
            subresources: entry.subresources.into_iter().filter_map(|entry| entry.subresource).collect(),
            aliases: entry.short_names.into_iter().chain(entry.singular_resource).collect(),
        })
    }
}

/// A request failed, so it is not known what a group serves.
#[derive(Debug, thiserror::Error)]
#[error("can't discover {target}: {cause}")]
pub struct Error {
    /// The group, or the group and version, that was asked.
    pub target: String,
    /// How the request failed.
    pub cause: RequestError,
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self {
            failure: error.cause.classify("discover").0,
            message: costatus_core::text::one_line(&error.to_string(), 1024),
        }
    }
}

/// The kinds of one group and version, in one request. There are none if the cluster does not serve it.
pub async fn kinds_in(client: &Client, group_version: &GroupVersion) -> Result<Vec<Kind>, Error> {
    let GroupVersion { group, version } = group_version;
    if !is_group(group) || !is_dns_name(version, 63) {
        return Ok(Vec::new());
    }
    let served = get_if_served(group_version.api_version(), pinned_group(client, group_version)).await?;
    let resources = served.into_iter().flat_map(|served| served.versioned_resources(version));
    Ok(readable_first(resources.collect()))
}

/// One kind may have several resources, and the first is used. OpenShift lists `processedtemplates`, which can only
/// be created, before `templates`.
fn readable_first(mut resources: Vec<(ApiResource, ApiCapabilities)>) -> Vec<Kind> {
    resources.sort_by_key(|(_, capabilities)| !capabilities.supports_operation(verbs::GET));
    resources.into_iter().map(Kind::from_capabilities).collect()
}

/// Asks about the kinds of `objects` that `known` lacks, so that the planner can place them.
pub async fn discover(client: &Client, objects: &[RenderedObject], known: &mut DiscoveredKinds<ApiError>) {
    let served = |Kind { resource, namespaced, .. }| ServedKind { resource, namespaced };
    for group_version in known.to_discover(objects) {
        let answer = kinds_in(client, &group_version).await.map_err(ApiError::from);
        // Each config has its own copy, so the group's other kinds are not kept.
        let is_used = |Kind { resource, .. }: &Kind| {
            known.contains(resource) || objects.iter().any(|object| object.id.kind == resource.kind)
        };
        let mut used: Result<Vec<_>, _> =
            answer.map(|kinds| kinds.into_iter().filter(is_used).map(served).collect());
        used.iter_mut().for_each(Vec::shrink_to_fit);
        known.insert(&group_version, used);
    }
}

/// One kind at one version, in one request. `None` if it is not installed.
pub async fn find(client: &Client, gvk: &GroupVersionKind) -> Result<Option<Kind>, Error> {
    let kinds = kinds_in(client, &GroupVersion::gv(&gvk.group, &gvk.version)).await?;
    Ok(kinds.into_iter().find(|kind| kind.resource.kind == gvk.kind))
}

/// A kind at the most preferred version that serves it. `None` if no version does.
pub async fn find_in_any_version(client: &Client, group: &str, kind: &str) -> Result<Option<Kind>, Error> {
    for version in versions(client, group).await? {
        if let Some(found) = find(client, &GroupVersionKind::gvk(group, &version, kind)).await? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// A kind at `version` if that serves it, and else at the most preferred version that does.
pub async fn find_preferring(
    client: &Client,
    kind: &GroupKind,
    version: Option<&str>,
) -> Result<Option<Kind>, Error> {
    let GroupKind { group, kind } = kind;
    if let Some(version) = version
        && let Some(found) = find(client, &GroupVersionKind::gvk(group, version, kind)).await?
    {
        return Ok(Some(found));
    }
    find_in_any_version(client, group, kind).await
}

/// `kube::discovery::group` would list every group of the cluster, and then read every version of this one.
async fn versions(client: &Client, group: &str) -> Result<Vec<String>, Error> {
    #[derive(Deserialize)]
    struct Group {
        versions: Vec<Version>,
    }
    #[derive(Deserialize)]
    struct Version {
        version: String,
    }
    if group.is_empty() {
        return Ok(vec!["v1".to_owned()]);
    }
    if !is_group(group) {
        return Ok(Vec::new());
    }
    let request = async {
        let request = http::Request::get(format!("/apis/{group}")).body(Vec::new());
        client.request::<Group>(request.map_err(kube::Error::HttpError)?).await
    };
    let served = get_if_served(group.to_owned(), request).await?;
    Ok(served.into_iter().flat_map(|group| group.versions).map(|entry| entry.version).collect())
}

/// A group's name becomes part of a URL, where other text could lead to another endpoint.
fn is_group(name: &str) -> bool {
    name.is_empty() || is_dns_name(name, 253)
}

async fn get_if_served<T>(
    target: String,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<Option<T>, Error> {
    match with_deadline(DEADLINE, request).await {
        Ok(reply) => Ok(Some(reply)),
        Err(RequestError::Kube(kube::Error::Api(status))) if status.code == 404 => Ok(None),
        Err(cause) => Err(Error { target, cause }),
    }
}

/// What the whole cluster serves.
#[derive(Debug, Default)]
pub struct AllKinds {
    /// In the server's order: the core group first, and each group's preferred version first.
    pub kinds: Vec<Kind>,
    /// Each `apiVersion` whose APIService does not answer. It is not known which kinds those have.
    pub unavailable: Vec<String>,
}

/// Why [`all_kinds`] failed.
#[derive(Debug, thiserror::Error)]
pub enum AllKindsError {
    /// A request failed.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// The server answered in the older format.
    #[error("the cluster does not offer aggregated discovery, which came with Kubernetes 1.27")]
    NotAggregated,
}

/// Every kind of the cluster, in two requests that run at once.
// `kube::Discovery::run_aggregated` drops the short names, and whether an APIService is down.
pub async fn all_kinds(client: &Client, deadline: Duration) -> Result<AllKinds, AllKindsError> {
    let (core, others) = futures::try_join!(
        with_deadline(deadline, client.list_core_api_versions_aggregated()),
        with_deadline(deadline, client.list_api_groups_aggregated()),
    )?;
    if core.items.is_empty() {
        return Err(AllKindsError::NotAggregated);
    }
    let mut all = AllKinds::default();
    for group in core.items.into_iter().chain(others.items) {
        let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        for served in group.versions {
            let group_version = GroupVersion::gv(&name, &served.version.unwrap_or_default());
            if served.freshness.as_deref() == Some("Stale") {
                all.unavailable.push(group_version.api_version());
            } else {
                let entries = served.resources.into_iter();
                all.kinds.extend(entries.filter_map(|entry| Kind::from_aggregated(&group_version, entry)));
            }
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_two_resources_of_one_kind_the_one_that_can_be_read_comes_first() {
        let gvk = GroupVersionKind::gvk("template.openshift.io", "v1", "Template");
        let served = [("processedtemplates", "create"), ("templates", "get")].map(|(plural, verb)| {
            let capabilities = ApiCapabilities {
                scope: Scope::Namespaced,
                subresources: Vec::new(),
                operations: vec![verb.into()],
            };
            (ApiResource::from_gvk_with_plural(&gvk, plural), capabilities)
        });
        assert_eq!(readable_first(served.into())[0].resource.plural, "templates");
    }
}
