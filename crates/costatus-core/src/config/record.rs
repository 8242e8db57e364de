//! The applied record: the config in force, and the objects that were made from it.

use std::ops::Not;

use costatus_api::ManagementState;
use serde::{Deserialize, Serialize};

use super::change::Accepted;
use super::object_id::ObjectId;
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
    /// it, dropping the bundle and adding it back would get any change through. Boxed, as few records have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Box<Accepted>>,
    /// How many unsafe changes have been allowed.
    #[serde(default)]
    pub unsafe_changes: u64,
    /// Every object that may exist because of us. Each is listed before it is first applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inventory: Vec<Item>,
    /// The bundle's files that were empty with no object missing. Any other empty file may have lost its objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub empty_files: Vec<String>,
    /// What has been let go, and not deleted, since the config last changed.
    #[serde(default, skip_serializing_if = "LeftBehind::is_empty")]
    pub left_behind: LeftBehind,
}

/// Objects that the bundle has dropped, and that still exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftBehind {
    /// The first few, as the status names them.
    pub named: Vec<String>,
    /// How many more there are.
    pub more: usize,
}

impl LeftBehind {
    const MOST_NAMED: usize = 8;

    /// Whether nothing was left.
    pub fn is_empty(&self) -> bool {
        self.named.is_empty()
    }

    pub(crate) fn add(&mut self, id: &ObjectId) {
        if self.named.len() < Self::MOST_NAMED { self.named.push(id.to_string()) } else { self.more += 1 }
    }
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
    /// It can't degrade the component.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub non_critical: bool,
    /// Its manifest has an annotation that forbids deleting it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub keep: bool,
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
    /// The replicas to create it with, while it is being replaced and the bundle does not set them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i64>,
    /// Why the last attempt to prune it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prune_error: Option<PruneError>,
}

impl Item {
    /// Whether an apply of the object is on record. If not, the object has only been listed.
    pub fn was_applied(&self) -> bool {
        !self.uid.is_empty()
    }

    /// Whether the object is let go, and not deleted, once it is stale. An annotation on the live object can have
    /// the same effect.
    pub fn is_never_deleted(&self) -> bool {
        self.keep || self.id.is_never_pruned()
    }
}

/// Why a stale object is still there. The record stores it as its message, so the wording is part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(from = "String", into = "String")]
pub enum PruneError {
    /// The object has a deletionTimestamp.
    #[error("it has been deleted, and a finalizer still holds it")]
    Terminating,
    /// A request failed, with this message.
    #[error("{0}")]
    Failed(String),
}

impl From<String> for PruneError {
    fn from(message: String) -> Self {
        if message == Self::Terminating.to_string() { Self::Terminating } else { Self::Failed(message) }
    }
}

impl From<PruneError> for String {
    fn from(error: PruneError) -> Self {
        error.to_string()
    }
}

impl Record {
    /// Puts `next` in force.
    pub fn accept(&mut self, next: Accepted) {
        let has_bundle = |accepted: &Accepted| accepted.spec.bundle.is_some();
        let keeps_bundle = has_bundle(&next);
        let last = self.accepted.replace(next).filter(has_bundle).map(Box::new).or(self.dropped.take());
        self.dropped = last.filter(|_| !keeps_bundle);
    }

    /// Whether the config in force is Removed.
    pub fn is_removing(&self) -> bool {
        self.accepted
            .as_ref()
            .is_some_and(|accepted| accepted.spec.management_state == ManagementState::Removed)
    }

    /// The items that wait to be pruned.
    pub fn stale_items(&self) -> impl Iterator<Item = &Item> {
        self.inventory.iter().filter(|item| item.stale)
    }

    /// Whether the object waits to be pruned, so that another config may take it.
    pub fn has_dropped(&self, id: &ObjectId) -> bool {
        self.stale_items().any(|item| item.id == *id)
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
