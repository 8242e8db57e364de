//! The roles, bindings and namespaces that the cluster has now.

use std::fmt::Debug;

use anyhow::Context;
use costatus_core::config::ObjectId;
use costatus_core::rbac::{Account, Existing, LiveRoles, Permissions, role_name};
use costatus_kube::{ApiError, call};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role};
use kube::api::{DynamicObject, ListParams};
use kube::core::{ApiResource, GroupVersionKind};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

/// The ClusterRole in `manifests/base`.
const BASE_ROLE: &str = "costatus";

/// Those of `ids` that exist. Each is a role or a binding.
pub async fn roles(client: &Client, ids: impl IntoIterator<Item = &ObjectId>) -> anyhow::Result<LiveRoles> {
    let mut live = LiveRoles::new();
    for id in ids {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(&id.group, "v1", &id.kind));
        let api: Api<DynamicObject> = match &id.namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        };
        // A name from a `roleRef` may be any text. In a field selector it can't lead to another endpoint.
        let found = call("list", &resource, id.namespace.as_deref(), api.list(&named(&id.name))).await?;
        if let Some(object) = found.items.into_iter().next() {
            live.insert(id.clone(), serde_json::from_value(object.data).with_context(|| id.to_string())?);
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
    let escaped = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    ListParams::default().fields(&format!("metadata.name={escaped}"))
}

/// The matching objects of the whole cluster.
async fn list<K>(client: &Client, params: &ListParams) -> Result<Vec<K>, ApiError>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned,
{
    let (api, resource) = (Api::<K>::all(client.clone()), ApiResource::erase::<K>(&()));
    Ok(call("list", &resource, None, api.list(params)).await?.items)
}
