//! Stage 5, for the OperatorConfig source: the findings that the earlier stages amount to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::acceptance::freezes;
use super::current::CurrentConfig;
use super::enforcement::{ApplyResults, Enforcement, Suspension};
use super::expectations::timeouts;
use super::refusal::Refusal;
use crate::config::{Item, LeftBehind, ObjectId, Record};
use crate::finding::Timing;
use crate::{Finding, Impact, Reason, text};

/// How many objects a message names.
const MOST_NAMED: usize = 5;

/// What a reconcile has left undone, beside its failures.
#[derive(Debug, Default)]
pub(super) struct Remarks {
    pub skipped_hooks: Vec<ObjectId>,
    /// The files that have become empty, and the objects that are not pruned because of that.
    pub emptied: Option<(Vec<String>, Vec<ObjectId>)>,
    /// The stale objects that wait for another config to take them, with its name.
    pub heirs: BTreeMap<ObjectId, String>,
    /// The stale objects whose requests have not ended.
    pub pending_prunes: BTreeSet<ObjectId>,
}

impl Remarks {
    /// The findings that follow from the bundle's files alone.
    pub fn about_the_bundle(&self, record: &Record) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(accepted) = &record.accepted
            && let (Some(wanted), Some(files)) = (&accepted.spec.version, &accepted.bundle_version)
            && wanted != files
        {
            findings.push(held(&format!(
                "spec.version is {wanted}, and bundle.yaml says that the files are version {files}"
            )));
        }
        if let Some((files, objects)) = &self.emptied {
            findings.push(held(&format!(
                "{} has become empty, so these are not pruned: {}. To prune them, delete the file",
                text::list(files, MOST_NAMED),
                text::list(objects, MOST_NAMED)
            )));
        }
        if !self.skipped_hooks.is_empty() {
            let hooks = text::list(&self.skipped_hooks, MOST_NAMED);
            findings.push(note(format!(
                "not applied, as Helm hooks for a delete, a rollback or a test: {hooks}"
            )));
        }
        findings
    }
}

/// The stale objects, by what becomes of them. Each is a list in words, if there is any.
struct Stale {
    deleted: Option<String>,
    left: Option<String>,
    handed_over: Option<String>,
}

impl Stale {
    fn of(record: &Record, heirs: &BTreeMap<ObjectId, String>) -> Self {
        let without_heir = record.stale_items().filter(|item| !heirs.contains_key(&item.id));
        let (left, deleted): (Vec<&Item>, _) = without_heir.partition(|item| item.is_never_deleted());
        let named = |items: Vec<&Item>| listed(items.iter().map(|item| item.id.to_string()).collect());
        let handovers = heirs.iter().map(|(id, config)| format!("{id} to config/{config}"));
        Self { deleted: named(deleted), left: named(left), handed_over: listed(handovers.collect()) }
    }

    /// `deleting` introduces the objects that are deleted.
    fn message(self, deleting: &str) -> Option<String> {
        let parts = [
            (deleting, self.deleted),
            ("handing over", self.handed_over),
            ("never deleted, so it stays:", self.left),
        ];
        let parts: Vec<_> =
            parts.into_iter().filter_map(|(words, list)| Some(format!("{words} {}", list?))).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}

fn listed(names: Vec<String>) -> Option<String> {
    (!names.is_empty()).then(|| text::list(names, MOST_NAMED))
}

pub(super) fn findings(
    config: &CurrentConfig,
    record: &Record,
    refusal: Option<&Refusal>,
    enforcement: &Enforcement,
    remarks: &Remarks,
) -> Vec<Finding> {
    let mut findings = refusal.map(|refusal| of_refusal(refusal, record)).unwrap_or_default();
    let stale = Stale::of(record, &remarks.heirs);
    match enforcement {
        Enforcement::NothingInForce => findings.push(starting("no config has been accepted yet")),
        Enforcement::LeaveAlone if refusal.is_none() => findings.extend(of_unmanaged(config, record)),
        Enforcement::LeaveAlone => {}
        Enforcement::Remove => {
            if let Some(message) = stale.message("removing") {
                findings.extend([
                    Finding::new(Impact::Progressing, Reason::Removing, &message),
                    starting(&message),
                ]);
            }
        }
        Enforcement::Apply => findings.push(waiting("nothing is applied")),
        Enforcement::Suspended(why) => findings.push(of_suspension(why, refusal)),
        Enforcement::Unplaceable(error) => {
            findings
                .extend([bad_config(Reason::RenderError, error.to_string()), waiting("nothing is applied")]);
        }
        Enforcement::Applied(results) => {
            findings.extend(of_applies(results));
            findings.extend(remarks.about_the_bundle(record));
            findings.extend(stale.message("to be pruned once the rest has rolled out:").map(note));
        }
    }
    findings.extend(of_left_behind(&record.left_behind));
    findings.extend(apply_errors(record, enforcement, &remarks.pending_prunes));
    findings
}

fn of_applies(results: &ApplyResults) -> Vec<Finding> {
    let mut findings = Vec::new();
    let unfinished = [
        (!results.failures.is_empty()).then_some("some objects can't be applied"),
        (!results.pending.is_empty()).then_some("objects are being applied"),
    ];
    if let Some(message) = unfinished.into_iter().flatten().next() {
        findings.extend([waiting(message), starting(message)]);
    }
    let kept = results.kept_keys.iter().map(|(id, keys)| format!("{id} ({})", text::list(keys, 8)));
    let kept = listed(kept.collect());
    findings.extend(kept.map(|kept| note(format!("keys from before the takeover stay in {kept}"))));
    findings
}

fn of_left_behind(left: &LeftBehind) -> Option<Finding> {
    let more = if left.more == 0 { String::new() } else { format!(" and {} more", left.more) };
    (!left.is_empty()).then(|| note(format!("not deleted, so it stays: {}{more}", left.named.join(", "))))
}

fn of_refusal(refusal: &Refusal, record: &Record) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(reason) = refusal.reason() {
        findings.extend(refusal.messages().iter().map(|message| bad_config(reason.clone(), message)));
    }
    if record.accepted.is_some() {
        findings.push(held("the last accepted config stays in force"));
    }
    findings
}

fn of_unmanaged(config: &CurrentConfig, record: &Record) -> Vec<Finding> {
    let Some(spec) = config.spec().filter(|spec| freezes(record, spec)) else { return Vec::new() };
    let message = "the config is Unmanaged, so nothing is applied";
    let never_installed = spec.bundle.is_some() && record.inventory.is_empty();
    [held(message)].into_iter().chain(never_installed.then(|| starting(message))).collect()
}

/// A suspension is part of the refusal that led to it, if that is a failure.
fn of_suspension(why: &Suspension, refusal: Option<&Refusal>) -> Finding {
    let message = format!("repair is suspended, because {why} since the last accepted config");
    match refusal.and_then(Refusal::reason) {
        Some(reason) => bad_config(reason, message),
        None => held(&message),
    }
}

/// One finding for each object that can't be applied or pruned. It counts once retries have failed for long enough.
fn apply_errors(
    record: &Record,
    enforcement: &Enforcement,
    pending_prunes: &BTreeSet<ObjectId>,
) -> Vec<Finding> {
    let grace = timeouts(record).error;
    let finding = |subject: &str, cause: &dyn Display, grace, awaits_retry| Finding {
        timing: Timing::Retried { grace, awaits_retry },
        ..Finding::degraded(Reason::ApplyError, format!("{subject}: {cause}")).about(subject)
    };
    let applies = enforcement.failures().iter().map(|failure| {
        let grace = grace.saturating_sub(failure.first_attempt);
        finding(&failure.subject, &failure.cause, grace, failure.awaits_retry)
    });
    let prunes = enforcement
        .failed_prunes(record)
        .map(|(item, error)| finding(&item.id.to_string(), error, grace, pending_prunes.contains(&item.id)));
    applies.chain(prunes).collect()
}

/// Every fault of the config is about one object, so that going from one fault to another is no recovery.
fn bad_config(reason: Reason, message: impl AsRef<str>) -> Finding {
    Finding::degraded(reason, message).about("OperatorConfig")
}

fn note(message: String) -> Finding {
    Finding::new(Impact::Note, Reason::Deploying, message)
}

/// The version stays where it is, by the user's choice.
fn held(message: &str) -> Finding {
    Finding::new(Impact::Held, Reason::Held, message)
}

/// The version stays where it is for now.
fn waiting(message: &str) -> Finding {
    Finding::new(Impact::Waiting, Reason::Deploying, message)
}

/// A first install is not finished.
fn starting(message: &str) -> Finding {
    Finding::new(Impact::Startup, Reason::Startup, message)
}
