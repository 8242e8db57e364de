//! What is done about the objects of the config in force: applied, left alone or removed.

use std::collections::{BTreeMap, BTreeSet};

use costatus_api::ManagementState;

use super::current::CurrentConfig;
use super::failure::ApplyFailure;
use super::placement::PlacementError;
use crate::config::{Accepted, Item, ObjectId, PruneError, Record};

/// What is done about the objects of the config in force.
#[derive(Debug)]
pub(super) enum Enforcement {
    /// No config has ever been accepted.
    NothingInForce,
    /// The config is Unmanaged or deleted, so its objects are neither written nor pruned.
    LeaveAlone,
    /// Every object is to be pruned.
    Remove,
    /// The objects are to be applied. One of the next three follows.
    Apply,
    /// The objects can't be rendered again.
    Suspended(Suspension),
    /// The objects can't be placed.
    Unplaceable(Box<PlacementError>),
    /// Every object has been applied, has been found right, has failed or is pending.
    Applied(ApplyResults),
}

/// Why the config in force can't be rendered again as it was accepted. Nothing is repaired or pruned meanwhile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Suspension {
    /// The bundle is gone, or no longer has the digest that is on record.
    #[error("the bundle's files have changed")]
    BundleChanged,
    /// The record withholds a value, and the current config no longer has it.
    #[error("a value that goes into a Secret has changed")]
    SecretValueChanged,
    /// The same files and values no longer render. The text names the file.
    #[error("{0}")]
    Unrenderable(String),
}

/// What an apply of every object has shown.
#[derive(Debug, Default)]
pub(super) struct ApplyResults {
    pub failures: Vec<ApplyFailure>,
    /// The objects whose requests have not ended, or have not begun.
    pub pending: BTreeSet<ObjectId>,
    /// The keys that takeovers have left in Secrets and ConfigMaps.
    pub kept_keys: BTreeMap<ObjectId, Box<[String]>>,
    /// The generation at which each workload was found intact. An autoscaler moves it too, so it is not stored.
    pub checked_generations: BTreeMap<ObjectId, i64>,
}

impl Enforcement {
    pub fn decide(config: &CurrentConfig, record: &Record) -> Self {
        // Unmanaged is obeyed even in a config that is refused for something else.
        let may_write = !config.is_deleted() && !config.asks_for(ManagementState::Unmanaged);
        match record.accepted.as_ref().map(|in_force| in_force.spec.management_state) {
            None => Self::NothingInForce,
            Some(ManagementState::Removed) => Self::Remove,
            Some(ManagementState::Managed) if may_write => Self::Apply,
            Some(_) => Self::LeaveAlone,
        }
    }

    pub fn failures(&self) -> &[ApplyFailure] {
        match self {
            Self::Applied(results) => &results.failures,
            _ => &[],
        }
    }

    /// Whether the object's requests have not ended, or have not begun.
    pub fn is_pending(&self, id: &ObjectId) -> bool {
        matches!(self, Self::Applied(results) if results.pending.contains(id))
    }

    /// The items that an earlier prune failed on. They are no failure while nothing is to be pruned.
    pub fn failed_prunes<'a>(&self, record: &'a Record) -> impl Iterator<Item = (&'a Item, &'a PruneError)> {
        let items = if matches!(self, Self::Remove | Self::Applied(_)) { &record.inventory[..] } else { &[] };
        items.iter().filter_map(|item| Some((item, item.prune_error.as_ref()?)))
    }
}

/// Whether `config` stops a removal that has begun. Any other management state does, even in a config that is
/// refused. Deleting the config does not.
pub(super) fn stops_removal(config: &CurrentConfig, record: &Record) -> bool {
    record.is_removing()
        && !record.inventory.is_empty()
        && !config.is_deleted()
        && !config.asks_for(ManagementState::Removed)
}

/// Puts the objects that a removal has not deleted yet back in service.
pub(super) fn stop_removal(record: &mut Record) {
    for item in record.inventory.iter_mut().filter(|item| item.prune_error != Some(PruneError::Terminating)) {
        item.stale = false;
        item.prune_error = None;
    }
    // If the current config was refused, the Removed one is still in force.
    if record.is_removing()
        && let Some(in_force) = &mut record.accepted
    {
        in_force.spec.management_state = ManagementState::Unmanaged;
    }
}

/// Once no operand is left, forgets what the operands were rendered from. A later install may differ in anything.
pub(super) fn forget_uninstalled(record: &mut Record) {
    if !record.inventory.is_empty() {
        return;
    }
    record.dropped = None;
    record.empty_files.clear();
    if record.is_removing()
        && let Some(Accepted { mut spec, .. }) = record.accepted.take()
    {
        spec.bundle = None;
        spec.cluster_config = None;
        spec.version = None;
        record.accepted = Some(Accepted { spec, ..Accepted::default() });
    }
}
