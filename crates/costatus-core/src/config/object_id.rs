//! The name of an object, and what its kind means for applying and pruning it.

use std::fmt;

use costatus_api::WorkloadKind;
use serde::{Deserialize, Serialize};

use crate::health::GroupKind;

/// Names an object, whatever its API version.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    /// Empty for the core group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// `None` if it is cluster-scoped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

/// Objects are applied in this order, and pruned in the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// What other objects can't exist without.
    NamespacesAndCrds,
    /// Kubernetes deletes a token Secret whose ServiceAccount does not exist.
    ServiceAccounts,
    /// Every kind that no other stage names.
    Other,
    /// RoleBindings and ClusterRoleBindings.
    RoleBindings,
    /// Workloads, Jobs and Pods.
    Workloads,
    /// Webhook configurations and APIServices. One that came before its server would refuse the rest of the bundle.
    Webhooks,
    /// A stage of pruning only. Custom resources are applied with [`Self::Other`].
    CustomResources,
}

impl ObjectId {
    /// Whether it has the same group and kind as `other`.
    pub fn has_kind_of(&self, other: &Self) -> bool {
        self.group == other.group && self.kind == other.kind
    }

    /// Whether this name from a bundle is that of the object `placed`, which has a namespace only if its kind has them.
    pub fn is_placed_as(&self, placed: &Self) -> bool {
        self.has_kind_of(placed)
            && self.name == placed.name
            && (placed.namespace.is_none() || self.namespace == placed.namespace)
    }

    /// Its kind, if it is a workload.
    pub fn workload_kind(&self) -> Option<WorkloadKind> {
        WorkloadKind::named(&self.kind).filter(|_| self.group == "apps")
    }

    /// Whether it is a Secret, whose data must never be shown.
    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }

    /// Whether it is a CustomResourceDefinition.
    pub fn is_crd(&self) -> bool {
        self.group == "apiextensions.k8s.io" && self.kind == "CustomResourceDefinition"
    }

    /// Whether it is a Job, which runs once and can't be changed.
    pub fn is_job(&self) -> bool {
        self.group == "batch" && self.kind == "Job"
    }

    /// Whether it is a Namespace, which several configs may have.
    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }

    /// Objects are pruned in falling stages. Custom resources go first, while their controller can still
    /// remove its finalizers.
    pub fn prune_stage(&self) -> Stage {
        if GroupKind::is_built_in_group(&self.group) { self.stage() } else { Stage::CustomResources }
    }

    /// Whether deleting it would take other people's data with it.
    pub fn is_never_pruned(&self) -> bool {
        let is_storage = matches!(self.kind.as_str(), "PersistentVolume" | "PersistentVolumeClaim");
        self.is_crd() || self.is_namespace() || (self.group.is_empty() && is_storage)
    }

    /// Objects are applied in rising stages, so that each finds what it needs.
    pub fn stage(&self) -> Stage {
        match (self.group.as_str(), self.kind.as_str()) {
            _ if self.is_namespace() || self.is_crd() => Stage::NamespacesAndCrds,
            ("", "ServiceAccount") => Stage::ServiceAccounts,
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => Stage::RoleBindings,
            ("apps" | "batch", _) | ("", "Pod" | "ReplicationController") => Stage::Workloads,
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Stage::Webhooks,
            _ => Stage::Other,
        }
    }

    /// `namespace/name`, or `name`.
    pub fn key(&self) -> String {
        self.namespace
            .as_ref()
            .map_or_else(|| self.name.clone(), |namespace| format!("{namespace}/{}", self.name))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key())
    }
}
