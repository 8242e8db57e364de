//! Derives the five conditions from the ledger. A condition's reason is that of its oldest finding, and its
//! transition time moves only when its status does.

use costatus_api::OperatorCondition;
use jiff::Timestamp;

use super::message::Message;
use crate::ledger::Ledger;
use crate::time::whole_seconds;
use crate::{Impact, Reason};

/// The component does its job.
pub const AVAILABLE: &str = "Available";
/// The component is being changed.
pub const PROGRESSING: &str = "Progressing";
/// Something has been wrong for longer than its grace.
pub const DEGRADED: &str = "Degraded";
/// Degraded, under its original name.
pub const FAILING: &str = "Failing";
/// The cluster may be upgraded.
pub const UPGRADEABLE: &str = "Upgradeable";

pub(crate) const OURS: [&str; 5] = [AVAILABLE, PROGRESSING, DEGRADED, FAILING, UPGRADEABLE];
/// The name on lines that the merge adds itself.
pub(crate) const MANAGER: &str = "StatusManager";

/// A condition without its type and transition time.
#[derive(Clone)]
struct Derived {
    status: bool,
    reason: Reason,
    message: String,
}

/// `awaited` is what a first install waits for, by source. It is shown for the sources that have no line of their own.
pub(crate) fn derive(
    ledger: &Ledger,
    awaited: &[(&str, &str)],
    with_failing: bool,
    previous: &[OperatorCondition],
    now: Timestamp,
) -> Vec<OperatorCondition> {
    let condition = |type_: &str, Derived { status, reason, message }| {
        let mut next = OperatorCondition::new(type_, status.into(), whole_seconds(now));
        if let Some(same) = previous.iter().find(|old| old.type_ == type_ && old.status == next.status) {
            next.last_transition_time = same.last_transition_time;
        }
        next.reason = reason.into();
        next.message = message;
        next
    };
    let degraded = for_impact(ledger, Impact::Degraded);
    let mut all = vec![
        condition(AVAILABLE, available(ledger, awaited)),
        condition(PROGRESSING, progressing(ledger)),
        condition(DEGRADED, degraded.clone()),
    ];
    all.extend(with_failing.then(|| condition(FAILING, degraded)));
    all.push(condition(UPGRADEABLE, for_impact(ledger, Impact::NotUpgradeable)));
    all
}

/// The condition that is unhealthy if any finding of that impact counts.
fn for_impact(ledger: &Ledger, impact: Impact) -> Derived {
    // Degraded is True when unhealthy; Available and Upgradeable are False.
    let unhealthy = impact == Impact::Degraded;
    match oldest(ledger, impact) {
        Some(reason) => Derived { status: unhealthy, reason, message: lines(ledger, &[impact]).finish() },
        None if impact == Impact::NotUpgradeable => {
            Derived { status: !unhealthy, reason: Reason::AsExpected, message: String::new() }
        }
        None => Derived { status: !unhealthy, reason: healthy(ledger), message: String::new() },
    }
}

fn available(ledger: &Ledger, awaited: &[(&str, &str)]) -> Derived {
    if ledger.installed || ledger.removed {
        return for_impact(ledger, Impact::Unavailable);
    }
    let mut message = lines(ledger, &[Impact::Unavailable, Impact::Startup]);
    for (name, line) in awaited.iter().filter(|(name, _)| !message.has_source(name)).collect::<Vec<_>>() {
        message.add(name, line);
    }
    Derived { status: false, reason: Reason::Startup, message: message.finish() }
}

fn progressing(ledger: &Ledger) -> Derived {
    let held = ledger.is_behind() && oldest(ledger, Impact::Held).is_some();
    let (status, reason) = match oldest(ledger, Impact::Progressing) {
        Some(reason) => (true, reason),
        None if held => (false, Reason::Held),
        None if ledger.is_behind() => (true, Reason::Deploying),
        None => (false, healthy(ledger)),
    };
    let operator = ledger.target.iter().map(|target| (String::new(), ledger.version.as_ref(), target));
    let operands = (ledger.operand_targets.iter())
        .map(|(name, target)| (format!("{name} "), ledger.operand_versions.get(name), target));
    let version_lines: Vec<_> = (operator.chain(operands))
        .filter(|(_, version, target)| *version != Some(target))
        .map(|(name, version, target)| match (version, status) {
            (Some(version), true) => format!("moving {name}from version {version} to {target}"),
            (None, true) => format!("installing {name}version {target}"),
            (_, false) => format!("{name}version {target} is held back"),
        })
        .collect();
    let mut message = lines(ledger, &[Impact::Progressing, Impact::Held, Impact::Waiting, Impact::Note]);
    for version_line in &version_lines {
        message.add(MANAGER, version_line);
    }
    Derived { status, reason, message: message.finish() }
}

fn healthy(ledger: &Ledger) -> Reason {
    if ledger.removed { Reason::Removed } else { Reason::AsExpected }
}

/// The reason of the oldest finding. Ties go by source and object, never by arrival.
fn oldest(ledger: &Ledger, impact: Impact) -> Option<Reason> {
    let inherited =
        ledger.inherited.iter().filter(|old| old.impact == impact).map(|old| (old.since, &old.reason));
    let entries = ledger.sources.values().flat_map(|source| &source.findings);
    let counting = entries.filter(|entry| entry.impact == impact && entry.is_past_grace());
    let all = inherited.chain(counting.map(|entry| (entry.since, &entry.reason)));
    all.min_by_key(|(since, _)| *since).map(|(_, reason)| reason.clone())
}

fn lines<'a>(ledger: &'a Ledger, impacts: &[Impact]) -> Message<'a> {
    let mut message = Message::default();
    for (name, source) in &ledger.sources {
        for entry in
            source.findings.iter().filter(|entry| entry.is_past_grace() && impacts.contains(&entry.impact))
        {
            message.add(name, &entry.message);
        }
    }
    for old in ledger.inherited.iter().filter(|old| impacts.contains(&old.impact)) {
        message.inherit(&old.message);
    }
    message
}
