//! The objects that the cluster has now, as far as the roles depend on them.

use std::collections::BTreeMap;
use std::fmt::Debug;

use anyhow::Context;
use costatus_apply::ObjectApi;
use costatus_core::config::{ObjectId, is_path_segment};
use costatus_core::plan::{LiveMetadata, Placed};
use costatus_core::rbac::{Account, Existing, LiveRoles, Permissions, role_name};
use costatus_kube::{ApiError, call};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role};
use kube::api::ListParams;
use kube::core::{ApiResource, GroupVersionKind};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

/// The ClusterRole in `manifests/base`.
const BASE_ROLE: &str = "costatus";
const AT_ONCE: usize = 8;

/// The metadata of those of `objects` that exist.
pub async fn metadata(
    client: &Client,
    objects: &[Placed<'_>],
) -> Result<BTreeMap<ObjectId, LiveMetadata>, ApiError> {
    let read = async |Placed { id, resource, .. }: &Placed<'_>| {
        let live = ObjectApi::of(client, resource, id).read().await?;
        Ok::<_, ApiError>(live.map(|live| (id.clone(), live.into())))
    };
    let found: Vec<_> = stream::iter(objects).map(read).buffered(AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

/// Those of `ids` that exist. Each is a role or a binding.
pub async fn roles(client: &Client, ids: impl IntoIterator<Item = &ObjectId>) -> anyhow::Result<LiveRoles> {
    let mut live = LiveRoles::new();
    // A name from a `roleRef` may be any text.
    for id in ids.into_iter().filter(|id| is_path_segment(&id.name)) {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(&id.group, "v1", &id.kind));
        if let Some(object) = ObjectApi::of(client, &resource, id).read_whole().await? {
            live.insert(
                id.clone(),
                serde_json::from_value(serde_json::json!(object)).with_context(|| id.to_string())?,
            );
        }
    }
    Ok(live)
}

/// What the base role gives `account`. It is read from the cluster, because an admin may have narrowed it, or it may be
/// from an earlier release. Other roles of the account don't count: they may go with the config that they are for.
pub async fn base_permissions(client: &Client, account: &Account) -> anyhow::Result<Permissions> {
    let binds_it = |binding: &ClusterRoleBinding| {
        binding.role_ref.name == BASE_ROLE && binding.subjects.iter().flatten().any(|it| account.is(it))
    };
    if !list(client, &ListParams::default()).await?.iter().any(binds_it) {
        return Ok(Permissions::default());
    }
    let roles = list::<ClusterRole>(client, &named(BASE_ROLE)).await?;
    let rules: Vec<_> = roles.into_iter().filter_map(|role| role.rules).flatten().collect();
    Permissions::from_rules(&rules, None).with_context(|| format!("ClusterRole {BASE_ROLE}"))
}

/// What is there already of the objects that would give `granted` for the config called `config`.
pub async fn existing(client: &Client, config: &str, granted: &Permissions) -> Result<Existing, ApiError> {
    let mut existing = Existing::default();
    for namespace in granted.namespaces() {
        if list::<Namespace>(client, &named(namespace)).await?.is_empty() {
            existing.missing_namespaces.insert(namespace.to_owned());
        }
    }
    let (ours, has_any) = (named(&role_name(config)), |rules: &Vec<PolicyRule>| !rules.is_empty());
    for role in list::<Role>(client, &ours).await? {
        existing.earlier_roles.extend(role.rules.filter(has_any).map(|_| role.metadata.namespace));
    }
    for role in list::<ClusterRole>(client, &ours).await? {
        existing.earlier_roles.extend(role.rules.filter(has_any).map(|_| None));
    }
    Ok(existing)
}

fn named(name: &str) -> ListParams {
    ListParams::default().fields(&format!("metadata.name={name}"))
}

/// The matching objects of the whole cluster.
async fn list<K>(client: &Client, params: &ListParams) -> Result<Vec<K>, ApiError>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let (api, resource) = (Api::<K>::all(client.clone()), ApiResource::erase::<K>(&()));
    Ok(call("list", &resource, None, api.list(params)).await?.items)
}
