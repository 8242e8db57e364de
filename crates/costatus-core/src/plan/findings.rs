//! Stage 5, for the OperatorConfig source: the findings that the earlier stages amount to.

use std::fmt::Display;

use super::acceptance::freezes;
use super::current::CurrentConfig;
use super::enforcement::{Enforcement, Suspension};
use super::expectations::timeouts;
use super::refusal::Refusal;
use crate::config::Record;
use crate::{Finding, Impact, Reason, text};

/// How many stale objects a message names.
const MOST_NAMED: usize = 5;

pub(super) fn findings(
    config: &CurrentConfig,
    record: &Record,
    refusal: Option<&Refusal>,
    enforcement: &Enforcement,
) -> Vec<Finding> {
    let mut findings = refusal.map(|refusal| of_refusal(refusal, record)).unwrap_or_default();
    let stale = record
        .stale_items()
        .next()
        .map(|_| text::list(record.stale_items().map(|item| &item.id), MOST_NAMED));
    match enforcement {
        Enforcement::NothingInForce => findings.push(starting("no config has been accepted yet")),
        Enforcement::LeaveAlone if refusal.is_none() => findings.extend(of_unmanaged(config, record)),
        Enforcement::LeaveAlone => {}
        Enforcement::Remove => {
            if let Some(stale) = stale {
                let message = format!("removing {stale}");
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
            if !results.failures.is_empty() {
                let message = "some objects can't be applied";
                findings.extend([waiting(message), starting(message)]);
            }
            if let Some(stale) = stale {
                let message = format!("to be pruned once the rest has rolled out: {stale}");
                findings.push(Finding::new(Impact::Note, Reason::Deploying, message));
            }
        }
    }
    findings.extend(apply_errors(record, enforcement));
    findings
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
fn apply_errors(record: &Record, enforcement: &Enforcement) -> Vec<Finding> {
    let grace = timeouts(record).error;
    let finding = |subject: &str, cause: &dyn Display| {
        Finding::degraded(Reason::ApplyError, format!("{subject}: {cause}"))
            .about(subject)
            .after_retrying_for(grace)
    };
    let applies = enforcement.failures().iter().map(|failure| finding(&failure.subject, &failure.cause));
    let prunes = enforcement.failed_prunes(record).map(|(item, error)| finding(&item.id.to_string(), error));
    applies.chain(prunes).collect()
}

/// Every fault of the config is about one object, so that going from one fault to another is no recovery.
fn bad_config(reason: Reason, message: impl AsRef<str>) -> Finding {
    Finding::degraded(reason, message).about("OperatorConfig")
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
