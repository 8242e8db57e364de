//! The signals in phases, flags and counts.

use super::signals::Signals;
use super::vocabulary::{
    BAD, BUSY, NODE_COUNTS, PAUSE_FLAGS, PAUSED, READY_FLAGS, REPLICA_COUNTS, RESULT_FIELDS,
    STATE_COLLECTIONS, STATE_FIELDS, WARNING,
};
use super::words::Words;
use crate::health::json::Fields;
use crate::health::judgement::is_steady;
use crate::health::{Basis, Judgement, Verdict};
use crate::text;

fn signal(verdict: Verdict, signal: &str) -> Judgement {
    Judgement::new(verdict, Basis::Conventions, signal)
}

pub fn pauses(spec: &Fields, signals: &mut Signals) {
    for flag in PAUSE_FLAGS.iter().filter(|flag| spec.boolean(flag) == Some(true)) {
        signals.add(signal(Verdict::Suspended, &format!("spec.{flag} is true")));
    }
}

/// Reads `phase` and its like in `parent`, whose path is `place`.
pub fn states(parent: &Fields, place: &str, signals: &mut Signals) {
    signals.extend(STATE_FIELDS.iter().filter_map(|key| state(parent, place, key)));
}

/// Reads the `health` of each part, in `status.X` or `status.X[]`. A healthy part says nothing of the whole.
pub fn health_of_parts(status: &Fields, signals: &mut Signals) {
    for (key, value) in status.iter() {
        for part in value.parts() {
            let health = state(&part, &format!("status.{key}"), "health");
            signals.extend(health.filter(|it| it.verdict != Verdict::Healthy));
        }
    }
}

/// Reads keys such as `syncStatus` and the states inside them, and those of each entry of a key such as `statuses`.
pub fn other_states(status: &Fields, signals: &mut Signals) {
    for (key, value) in status.iter() {
        let (words, place) = (Words::of(key), format!("status.{key}"));
        let mut found = Signals::default();
        if words.ends_in(STATE_FIELDS) || words.ends_in(RESULT_FIELDS) {
            found.extend(state(status, "status", key));
            value.fields().iter().for_each(|inner| states(inner, &place, &mut found));
        } else if words.ends_in(STATE_COLLECTIONS) {
            let by_name = value.fields().unwrap_or_default();
            let entries = by_name.iter().filter_map(|(_, entry)| entry.fields()).chain(value.maps());
            entries.for_each(|entry| states(&entry, &format!("{place}[]"), &mut found));
        }
        // A task that is `Running` has not succeeded.
        signals.extend(
            found.gravest().filter(|it| it.verdict != Verdict::Healthy || !words.ends_in(RESULT_FIELDS)),
        );
    }
}

fn state(parent: &Fields, place: &str, key: &str) -> Option<Judgement> {
    let value = parent.text(key);
    let words = Words::of(&value);
    let (verdict, gist) = if words.affirms(BAD) {
        (Verdict::Failed, "tells of a failure")
    } else if words.affirms(PAUSED) {
        (Verdict::Suspended, "tells of a pause")
    } else if words.affirms(BUSY) || words.affirms(WARNING) || words.denies_good_state() {
        (Verdict::Progressing, "tells of work to do")
    } else if words.ends_in_good_state() {
        (Verdict::Healthy, "tells of success")
    } else {
        return None;
    };
    Some(if is_steady(&value) {
        signal(verdict, &format!("{place}.{key} is {value}")).with_message(&explanation(parent))
    } else {
        signal(verdict, &format!("{place}.{key} {gist}")).with_message(&value)
    })
}

pub fn flags(status: &Fields, signals: &mut Signals) {
    for (key, flag) in READY_FLAGS.iter().filter_map(|key| Some((key, status.boolean(key)?))) {
        let verdict = if flag { Verdict::Healthy } else { Verdict::Progressing };
        signals.add(signal(verdict, &format!("status.{key} is {flag}")).with_message(&explanation(status)));
    }
}

pub fn counts(spec: &Fields, status: &Fields, signals: &mut Signals) {
    let mut compare = |keys: &[&str], goal: &str, wanted: i64| {
        for (key, count) in keys.iter().filter_map(|key| Some((key, status.integer(key)?))) {
            let (verdict, relation) = if count >= wanted {
                (Verdict::Healthy, "has reached")
            } else {
                (Verdict::Progressing, "is below")
            };
            signals.add(signal(verdict, &format!("status.{key} {relation} {goal}")));
        }
    };
    if let Some(wanted) = spec.integer("replicas") {
        compare(REPLICA_COUNTS, "spec.replicas", wanted);
    } else if let Some(wanted) = status.integer("replicas") {
        compare(REPLICA_COUNTS, "status.replicas", wanted);
    }
    if let Some(wanted) = status.integer("desiredNumberScheduled") {
        compare(NODE_COUNTS, "status.desiredNumberScheduled", wanted);
    }
}

/// The words that stand beside a state, as in a Pod's status.
fn explanation(parent: &Fields) -> String {
    text::colons([&parent.text("reason"), &parent.text("message")])
}
