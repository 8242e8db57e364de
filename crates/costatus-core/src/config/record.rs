//! The applied record: the config in force, and the objects that were made from it.

use std::fmt;
use std::ops::Not;

use costatus_api::WorkloadKind;
use serde::{Deserialize, Serialize};

use super::Accepted;
use crate::stored::{Unreadable, Versioned};

const FORMAT: u32 = 1;

/// What the ConfigMap `applied-<name>` holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// The config in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Accepted>,
    /// The last config that had a bundle, while the one in force has none and its objects still exist. Without
    /// it, dropping the bundle and adding it back would get any change through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Accepted>,
    /// How many unsafe changes have been allowed.
    #[serde(default)]
    pub unsafe_changes: u64,
    /// Every object that may exist because of us. Each is listed before it is first applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inventory: Vec<Item>,
}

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

/// One object of the inventory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    /// Which object.
    #[serde(flatten)]
    pub id: ObjectId,
    /// Its resource, in the plural.
    pub resource: String,
    /// The bundle no longer renders it, so it waits to be pruned.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub stale: bool,
    /// It is a workload that can't degrade the component.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub non_critical: bool,
    /// Its UID after our last apply. Empty until there has been one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// A workload's generation after our last apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generation: Option<i64>,
    /// A digest of the names of the fields that our last apply left us owning.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fields: String,
    /// The digest of the manifest that was last applied, for a workload or a Job. Never for a Secret.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
    /// Why the last attempt to prune it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prune_error: String,
}

impl Record {
    /// Puts `next` in force.
    pub fn accept(&mut self, next: Accepted) {
        let has_bundle = |accepted: &Accepted| accepted.spec.bundle.is_some();
        let keeps_bundle = has_bundle(&next);
        let last = self.accepted.replace(next).filter(has_bundle).or(self.dropped.take());
        self.dropped = last.filter(|_| !keeps_bundle);
    }

    /// Reads the stored form.
    pub fn from_json(json: &str) -> Result<Self, Unreadable> {
        match serde_json::from_str::<Versioned<()>>(json)?.format {
            FORMAT => Ok(serde_json::from_str(json)?),
            other => Err(Unreadable::Format(other)),
        }
    }

    /// The stored form.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&Versioned { format: FORMAT, body: self }).unwrap_or_default()
    }
}

impl ObjectId {
    /// The stage of webhook configurations and APIServices.
    pub const WEBHOOK_STAGE: u8 = 4;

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

    /// Objects are pruned in falling stages. Custom resources go first, while their controller can still
    /// remove its finalizers.
    pub fn prune_stage(&self) -> u8 {
        if self.group.contains('.') && !self.group.ends_with(".k8s.io") { 5 } else { self.stage() }
    }

    /// Whether deleting it would take other people's data with it.
    pub fn is_never_pruned(&self) -> bool {
        self.is_crd()
            || (self.group.is_empty() && matches!(self.kind.as_str(), "Namespace" | "PersistentVolumeClaim"))
    }

    /// Objects are applied in rising stages, so that each finds what it needs.
    pub fn stage(&self) -> u8 {
        match (self.group.as_str(), self.kind.as_str()) {
            ("", "Namespace") => 0,
            _ if self.is_crd() => 0,
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => 2,
            ("apps" | "batch", _) | ("", "Pod" | "ReplicationController") => 3,
            // A webhook that is registered before its server runs would refuse the rest of the bundle.
            ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Self::WEBHOOK_STAGE,
            _ => 1,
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
