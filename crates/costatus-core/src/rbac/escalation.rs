//! What Kubernetes asks of whoever writes a role or a binding, so that nobody grants more than they have.
//!
//! It checks every create, update and patch against the object as it would be afterwards, also when only a label
//! changes. A delete, and a patch of `managedFields` alone, are not checked.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::rbac::v1::{AggregationRule, PolicyRule, RoleRef};
use kube_core::ObjectMeta;
use serde::Deserialize;

use super::RBAC_GROUP;
use super::permissions::{Objects, Permissions, TooManyRules};
use crate::config::ObjectId;

/// The part of a role or a binding that Kubernetes checks, and its metadata.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RbacObject {
    #[serde(default)]
    pub(super) metadata: ObjectMeta,
    pub(super) rules: Option<Vec<PolicyRule>>,
    pub(super) aggregation_rule: Option<AggregationRule>,
    role_ref: Option<RoleRef>,
}

/// Roles and bindings as the cluster has them. One that does not exist has no entry.
pub type LiveRoles = BTreeMap<ObjectId, RbacObject>;

/// A role or a binding from which no permissions can be worked out.
#[derive(Debug, thiserror::Error)]
pub enum InvalidRole {
    /// A field has the wrong type.
    #[error("{0} is not valid: {1}")]
    Malformed(ObjectId, String),
    /// It is too large.
    #[error("{0}: {1}")]
    TooLarge(ObjectId, TooManyRules),
}

pub(super) fn is_role_or_binding(id: &ObjectId) -> bool {
    id.group == RBAC_GROUP
        && matches!(&*id.kind, "Role" | "ClusterRole" | "RoleBinding" | "ClusterRoleBinding")
}

/// The role of that kind and name, as a binding in `namespace` means it.
pub(super) fn role_id(kind: &str, name: &str, namespace: Option<&str>) -> ObjectId {
    let namespace = namespace.filter(|_| kind == "Role").map(str::to_owned);
    ObjectId { group: RBAC_GROUP.into(), kind: kind.into(), namespace, name: name.into() }
}

/// `role` as the object of a permission that holds in `namespace`, or else in the whole cluster.
pub(super) fn role_within<'a>(role: &'a ObjectId, namespace: Option<&'a str>) -> Objects<'a> {
    let resource = if role.kind == "Role" { "roles" } else { "clusterroles" };
    Objects::all(RBAC_GROUP, resource, namespace).named(&role.name)
}

/// What it takes to write each of `written`. One object may be there twice: as it is in force, and as it will be.
pub(super) fn to_write(written: &[(&ObjectId, RbacObject)]) -> Result<Permissions, InvalidRole> {
    let mut needed = Permissions::default();
    let (mut held, mut aggregated) = (BTreeSet::new(), BTreeSet::new());
    for &(id, ref role) in written.iter().filter(|(id, _)| id.kind.ends_with("Role")) {
        if role.aggregation_rule.is_some() {
            // It can gather any rule, so Kubernetes asks for `escalate` or for every permission that there is.
            needed.grant(&["escalate"], role_within(id, id.namespace.as_deref()));
            aggregated.insert(id);
        } else {
            let rules = role.rules.as_deref().unwrap_or_default();
            let holds = Permissions::from_rules(rules, id.namespace.as_deref());
            needed.merge(holds.map_err(|error| InvalidRole::TooLarge(id.clone(), error))?);
            held.insert(id);
        }
    }
    for (id, binding) in written {
        let Some(RoleRef { kind, name, .. }) = &binding.role_ref else { continue };
        let role = role_id(kind, name, id.namespace.as_deref());
        // Whoever holds a role's rules may bind it.
        if !held.contains(&role) || aggregated.contains(&role) {
            needed.grant(&["bind"], role_within(&role, id.namespace.as_deref()));
        }
    }
    Ok(needed)
}
