//! The plan of one reconcile, from the acceptance to the report. Its methods are in the order of their use.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::acceptance::ConfigChange;
use super::apply::{Apply, ApplyOutcome};
use super::current::CurrentConfig;
use super::enforcement::{self, ApplyResults, Enforcement, Suspension};
use super::expectations::{self, DeployedWorkload, Expectations};
use super::failure::ApplyFailure;
use super::findings::{Remarks, findings};
use super::history::History;
use super::placement::{Placement, PlacementError};
use super::prune::{
    self, PruneOutcome, PrunePrecondition, PruneQueue, PruneWait, Prunes, PublishedRevisions,
};
use super::refusal::Refusal;
use super::rendered::Rendered;
use super::resources::{self, Manifest};
use crate::config::{Accepted, Item, ObjectId, Record};
use crate::resource::ExpectedResources;
use crate::status::Target;
use crate::workload::{Applied, Expected};
use crate::{Finding, Timeouts};

/// The plan of one reconcile. It holds the record as it is to be stored.
#[derive(Debug)]
pub struct Plan<'a> {
    config: &'a CurrentConfig,
    network_name: Option<String>,
    record: Record,
    /// `None` if the current config is in force.
    refusal: Option<Refusal>,
    enforcement: Enforcement,
    /// A prune or a recheck has left stale objects. Nothing watches those, so only a retry sees them go.
    prune_unfinished: bool,
    /// What the bundle says of its objects beyond the record. Empty unless it has been rendered and placed.
    manifests: BTreeMap<ObjectId, Manifest>,
    remarks: Remarks,
}

impl<'a> Plan<'a> {
    /// Puts the current config in force, or keeps the recorded one if `acceptance` is a refusal.
    pub fn new(
        config: &'a CurrentConfig,
        mut record: Record,
        acceptance: Result<ConfigChange, Refusal>,
    ) -> Self {
        let network_name = config.network_name(&record);
        let stops_removal = enforcement::stops_removal(config, &record);
        let refusal = acceptance.map(|change| change.write_to(&mut record)).err();
        if stops_removal {
            enforcement::stop_removal(&mut record);
        }
        if record.is_removing() {
            record.inventory.iter_mut().for_each(|item| item.stale = true);
        }
        enforcement::forget_uninstalled(&mut record);
        let enforcement = Enforcement::decide(config, &record);
        let manifests = BTreeMap::new();
        Self {
            config,
            network_name,
            record,
            refusal,
            enforcement,
            prune_unfinished: false,
            manifests,
            remarks: Remarks::default(),
        }
    }

    /// The record to store.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The config whose objects are to be rendered and applied. `None` if nothing may be applied.
    pub fn config_to_apply(&self) -> Option<&Accepted> {
        self.record.accepted.as_ref().filter(|_| matches!(self.enforcement, Enforcement::Apply))
    }

    /// Notes that [the config to apply](Self::config_to_apply) can't be rendered again.
    pub fn suspend(&mut self, why: Suspension) {
        self.enforcement = Enforcement::Suspended(why);
    }

    /// Notes that the objects of [the config to apply](Self::config_to_apply) can't be placed.
    pub fn reject_placement(&mut self, error: Box<PlacementError>) {
        self.enforcement = Enforcement::Unplaceable(error);
    }

    /// Lists the objects in the inventory, marks the rest of it stale, and gives the applies in their order.
    ///
    /// Store [the record](Self::record) before the first apply, so that a kill at any point leaks nothing.
    pub fn applies(&mut self, rendered: &Rendered, placement: &Placement) -> Vec<Apply> {
        self.manifests =
            placement.placed.iter().map(|placed| (placed.id.clone(), Manifest::of(placed))).collect();
        self.remarks.skipped_hooks.clone_from(&rendered.skipped_hooks);
        self.mark_stale(rendered, placement);
        let listed = std::mem::take(&mut self.record.inventory);
        let mut items: BTreeMap<_, _> = listed.into_iter().map(|item| (item.id.clone(), item)).collect();
        let config = Arc::from(self.config.name.as_str());
        let placed = placement.placed.iter();
        let applies = placed
            .map(|placed| Apply::listed_as(&config, placed, items.entry(placed.id.clone()).or_default()))
            .collect();
        self.record.inventory = items.into_values().collect();
        applies
    }

    /// Marks the items that the bundle no longer renders, unless a file has become empty as they went missing. Such
    /// a file is more often being written, or its generator has failed, than meant to be empty.
    fn mark_stale(&mut self, rendered: &Rendered, placement: &Placement) {
        // An object whose kind is not served at the moment is still wanted.
        let is_wanted = |item: &Item| {
            self.manifests.contains_key(&item.id)
                || placement.unplaced.iter().any(|it| it.id.is_placed_as(&item.id))
        };
        let Record { inventory, empty_files, .. } = &mut self.record;
        let missing = inventory.iter().filter(|item| !item.stale && !is_wanted(item));
        let missing: Vec<_> = missing.map(|item| item.id.clone()).collect();
        let is_emptied = |file: &String| !missing.is_empty() && !empty_files.contains(file);
        let (emptied, harmless): (Vec<_>, _) = rendered.empty_files.iter().cloned().partition(is_emptied);
        *empty_files = harmless;
        for item in inventory {
            item.stale = !is_wanted(item) && (item.stale || emptied.is_empty());
        }
        self.remarks.emptied = (!emptied.is_empty()).then_some((emptied, missing));
    }

    /// Notes how each of the [applies](Self::applies) was left. `failures` are those of unplaced objects, of refused
    /// watches, and [those that the outcomes amount to](History::failures).
    pub fn record_applies(&mut self, outcomes: Vec<(&Apply, ApplyOutcome)>, failures: Vec<ApplyFailure>) {
        let mut results = ApplyResults { failures, ..ApplyResults::default() };
        for (apply, outcome) in outcomes {
            let id = &apply.id;
            if let Some(generation) = apply.checked_generation(&outcome) {
                results.checked_generations.insert(id.clone(), generation);
            }
            if let Some(live) = outcome.live().filter(|live| !live.kept_keys.is_empty()) {
                results.kept_keys.insert(id.clone(), live.kept_keys.clone());
            }
            if outcome.is_pending() {
                results.pending.insert(id.clone());
            }
            // `applies` has sorted the inventory.
            if let Ok(at) = self.record.inventory.binary_search_by(|item| item.id.cmp(id)) {
                apply.record(&outcome, &mut self.record.inventory[at]);
            }
        }
        self.enforcement = Enforcement::Applied(results);
    }

    /// Whether the objects were applied, so that they are to be watched for edits.
    pub fn has_applied(&self) -> bool {
        matches!(self.enforcement, Enforcement::Applied(_))
    }

    /// Whether some object could not be applied or can't be watched.
    pub fn has_apply_failures(&self) -> bool {
        !self.enforcement.failures().is_empty()
    }

    /// Whether the requests of some object have not ended, or have not begun.
    pub fn is_applying(&self) -> bool {
        matches!(&self.enforcement, Enforcement::Applied(results) if !results.pending.is_empty())
    }

    /// What the status says about the bundle, whatever becomes of its objects.
    pub fn remarks(&self) -> Vec<String> {
        self.remarks.about_the_bundle(&self.record).into_iter().map(|finding| finding.message).collect()
    }

    /// Whether one of the [remarks](Self::remarks) keeps the version from the target.
    pub fn holds_version(&self) -> bool {
        self.remarks.about_the_bundle(&self.record).iter().any(|finding| finding.holds_version)
    }

    /// The objects that are pruned if all else goes well, in the order of the inventory.
    pub fn objects_to_prune(&self) -> impl Iterator<Item = &Item> {
        let prunes =
            matches!(self.enforcement, Enforcement::Remove | Enforcement::Apply | Enforcement::Applied(_));
        self.record.stale_items().filter(move |_| prunes)
    }

    /// What to do about the stale objects. `revision` is what the StatusManager has numbered
    /// [this plan's expectations](Self::expectations).
    pub fn prunes(&self, revision: u64, published: PublishedRevisions) -> Prunes {
        let wait = |reason| {
            let recheck = self.enforcement.failed_prunes(&self.record).map(|(item, _)| item.id.clone());
            Prunes::Wait { reason, recheck: recheck.collect() }
        };
        let precondition = match &self.enforcement {
            _ if self.has_apply_failures() => return wait(PruneWait::ApplyFailed),
            _ if self.record.stale_items().next().is_none() => return Prunes::Nothing,
            _ if self.is_applying() => return wait(PruneWait::Applying),
            Enforcement::Remove => PrunePrecondition::Answered(revision),
            Enforcement::Applied(_) if self.refusal.is_some() => return wait(PruneWait::ConfigRefused),
            Enforcement::Applied(_) => PrunePrecondition::RolledOut(revision),
            _ => return wait(PruneWait::NotApplied),
        };
        if precondition.is_met(published) {
            Prunes::Proceed { precondition, queue: PruneQueue::new(self.record.stale_items()) }
        } else {
            wait(PruneWait::Precondition(precondition))
        }
    }

    /// Notes how the stale objects that were pruned or rechecked were left.
    pub fn record_prunes(&mut self, outcomes: &BTreeMap<ObjectId, PruneOutcome>) {
        prune::record_outcomes(&mut self.record, outcomes);
        for (id, outcome) in outcomes {
            match outcome {
                PruneOutcome::AwaitsHeir(config) => {
                    drop(self.remarks.heirs.insert(id.clone(), config.clone()))
                }
                PruneOutcome::Pending => drop(self.remarks.pending_prunes.insert(id.clone())),
                _ => {}
            }
        }
        enforcement::forget_uninstalled(&mut self.record);
        self.prune_unfinished = self.record.stale_items().next().is_some();
    }

    /// The timeouts of the config in force.
    pub fn timeouts(&self) -> Timeouts {
        expectations::timeouts(&self.record)
    }

    /// The generation of the config that this plan is for. Zero if the config is deleted.
    pub fn generation(&self) -> i64 {
        self.config.generation
    }

    /// The version to reach. `release_version` is that of a bundle whose config gives none.
    pub fn target(&self, release_version: Option<&str>) -> Target {
        expectations::target(self.config, &self.record, release_version)
    }

    /// Whether the config is Removed, and every operand has gone.
    pub fn is_removed(&self) -> bool {
        self.record.is_removing() && self.record.inventory.is_empty()
    }

    /// The workloads that must roll out to reach the target, and the objects to name as related.
    pub fn expectations(&self, history: &History) -> Expectations {
        // A workload whose turn has not come is not missing.
        let is_due =
            |it: &DeployedWorkload| it.item.was_applied() || !self.enforcement.is_pending(&it.item.id);
        let deployed = expectations::deployed_workloads(&self.record).filter(is_due).map(|workload| {
            let DeployedWorkload { item, kind, expected } = workload;
            (kind, Expected { applied: self.applied(item, history), ..expected })
        });
        // Where both name one workload, the first counts, and only the deployed one knows of our apply.
        let mut workloads: Vec<_> = deployed.chain(expectations::watched_workloads(&self.record)).collect();
        for (kind, expected) in &mut workloads {
            expected.added = history.is_added(*kind, expected);
        }
        let network = self.network_name.as_deref();
        let related_objects =
            expectations::related_objects(&self.config.name, network, &self.record, &workloads);
        Expectations { workloads, resources: self.resources(history), related_objects }
    }

    /// The objects to judge that are not workloads. Before the applies, it has the Jobs that are about to be created.
    pub fn resources(&self, history: &History) -> ExpectedResources {
        resources::expected(&self.record, &self.enforcement, &self.manifests, history)
    }

    /// What this reconcile vouches for about a workload. `None` unless the workload is as the bundle has it.
    fn applied(&self, item: &Item, history: &History) -> Option<Applied> {
        let Enforcement::Applied(results) = &self.enforcement else { return None };
        let subject = item.id.to_string();
        if results.pending.contains(&item.id)
            || results.failures.iter().any(|failure| failure.subject == subject)
        {
            return None;
        }
        let generation = item.generation.max(results.checked_generations.get(&item.id).copied())?;
        let written = history.has_written(&item.id);
        Some(Applied { uid: item.uid.clone(), generation, written, checks_edits: true })
    }

    /// The OperatorConfig source's findings.
    pub fn findings(&self) -> Vec<Finding> {
        findings(self.config, &self.record, self.refusal.as_ref(), &self.enforcement, &self.remarks)
    }

    /// Whether to reconcile again after a backoff, even if no input changes.
    pub fn needs_retry(&self) -> bool {
        self.has_apply_failures() || self.is_applying() || self.prune_unfinished
    }
}
