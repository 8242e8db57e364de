//! The signals in lists of conditions.

use super::signals::Signals;
use super::vocabulary::{BAD, BUSY, CORE_TYPES, ENDED, GOOD, PAUSED, SUMMARY_TYPES};
use super::words::{Words, is_in};
use crate::health::object::{Condition, Object};
use crate::health::{Basis, Judgement, Verdict};

/// Reads `status.conditions`, `status.X.conditions` and `status.X[].conditions`, each list apart.
pub fn read(object: &Object, signals: &mut Signals) {
    read_list(object, &object.conditions, "", signals);
    for (key, value) in object.status.iter().filter(|(key, _)| *key != "conditions") {
        for part in value.parts() {
            read_list(object, &Condition::list(&part), &format!("status.{key}"), signals);
        }
    }
}

fn read_list(object: &Object, conditions: &[Condition], place: &str, signals: &mut Signals) {
    let is_summary = |condition: &Condition| is_in(short_type(condition), SUMMARY_TYPES);
    let is_up = conditions.iter().any(|it| is_summary(it) && it.status == Some(true));
    // One lesser condition may be left behind for good, so only a whole list tells.
    let is_all_outdated = conditions.iter().all(|it| object.has_outdated(it));
    // The signal must not change when a controller writes its list in another order.
    let mut conditions: Vec<_> = conditions.iter().collect();
    conditions.sort_by_key(|it| (!is_summary(it), &it.type_));
    for condition in conditions {
        if is_in(short_type(condition), CORE_TYPES) && object.has_outdated(condition) {
            signals.add(Judgement::stale());
        } else if let Some(verdict) = verdict(condition, is_up) {
            let is_stale = verdict == Verdict::Healthy && is_all_outdated;
            signals.add(if is_stale {
                Judgement::stale()
            } else {
                condition.decides_in(place, verdict, Basis::Conventions)
            });
        }
    }
}

/// The type without a prefix such as `example.com/`.
fn short_type<'a>(condition: &'a Condition) -> &'a str {
    condition.type_.rsplit('/').next().unwrap_or_default()
}

/// What one condition says. `is_up` is whether Ready or Available is True in its list.
fn verdict(condition: &Condition, is_up: bool) -> Option<Verdict> {
    let name = short_type(condition);
    let (type_, reason) = (Words::of(name), Words::of(&condition.reason));
    let is_true = condition.status == Some(true);
    let is_core = is_in(name, CORE_TYPES);

    // The last word says what a type is about: `FailureDomainsAvailable` is good news.
    let is_bad = if type_.ends_in(GOOD) { type_.has(&["not"]) } else { type_.affirms(BAD) };

    if is_bad && !type_.starts_with(&["no"]) {
        is_true.then_some(Verdict::Failed)
    } else if type_.ends_in(PAUSED) {
        (is_true && type_.affirms(PAUSED)).then_some(Verdict::Suspended)
    } else if type_.ends_in(BUSY) {
        // As on a Deployment, Progressing may stay True after the rollout.
        let has_finished = is_in(name, &["Progressing"]) && is_up && reason.has_good_state();
        match condition.status {
            Some(true) if !has_finished && type_.affirms(BUSY) => Some(Verdict::Progressing),
            Some(false) if reason.affirms(BAD) => Some(Verdict::Failed),
            _ => None,
        }
    } else if !is_core && !type_.ends_in(GOOD) {
        None
    } else if is_true {
        // Complete says that it has ended, and its reason says how.
        Some(if type_.ends_in(ENDED) && reason.affirms(BAD) { Verdict::Failed } else { Verdict::Healthy })
    } else {
        (is_core || !is_up).then(|| unmet(condition, &reason))
    }
}

/// The verdict of a good condition that is not True.
fn unmet(condition: &Condition, reason: &Words) -> Verdict {
    if reason.affirms(PAUSED) {
        Verdict::Suspended
    } else if reason.affirms(BAD) {
        Verdict::Failed
    } else if condition.status.is_none()
        || reason.is_empty()
        || reason.has(BUSY)
        || reason.denies_good_state()
    {
        Verdict::Progressing
    } else {
        Verdict::Failed
    }
}
