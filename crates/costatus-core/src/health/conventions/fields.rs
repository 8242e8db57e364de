//! The signals in phases, flags and counts.

use super::signals::Signals;
use super::vocabulary::{BAD, BUSY, PAUSE_FLAGS, PAUSED, READY_FLAGS, REPLICA_COUNTS, STATE_FIELDS};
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
    STATE_FIELDS.iter().for_each(|key| state(parent, place, key, signals));
}

/// Reads keys such as `syncStatus`, and the states inside them.
pub fn other_states(status: &Fields, signals: &mut Signals) {
    for (key, value) in status.iter().filter(|(key, _)| Words::of(key).ends_in(STATE_FIELDS)) {
        match value.fields() {
            Some(inner) => states(&inner, &format!("status.{key}"), signals),
            None => state(status, "status", key, signals),
        }
    }
}

fn state(parent: &Fields, place: &str, key: &str, signals: &mut Signals) {
    let value = parent.text(key);
    let words = Words::of(&value);
    let (verdict, gist) = if words.has(BAD) {
        (Verdict::Failed, "tells of a failure")
    } else if words.has(PAUSED) {
        (Verdict::Suspended, "tells of a pause")
    } else if words.has(BUSY) || words.denies_good_state() {
        (Verdict::Progressing, "tells of work to do")
    } else if words.ends_in_good_state() {
        (Verdict::Healthy, "tells of success")
    } else {
        return;
    };
    signals.add(if is_steady(&value) {
        signal(verdict, &format!("{place}.{key} is {value}")).with_message(&explanation(parent))
    } else {
        signal(verdict, &format!("{place}.{key} {gist}")).with_message(&value)
    });
}

pub fn flags(status: &Fields, signals: &mut Signals) {
    for (key, flag) in READY_FLAGS.iter().filter_map(|key| Some((key, status.boolean(key)?))) {
        let verdict = if flag { Verdict::Healthy } else { Verdict::Progressing };
        signals.add(signal(verdict, &format!("status.{key} is {flag}")).with_message(&explanation(status)));
    }
}

pub fn replicas(spec: &Fields, status: &Fields, signals: &mut Signals) {
    let wanted = |place, parent: &Fields| Some((place, parent.integer("replicas")?));
    let Some((place, wanted)) = wanted("spec", spec).or_else(|| wanted("status", status)) else { return };
    for (key, count) in REPLICA_COUNTS.iter().filter_map(|key| Some((key, status.integer(key)?))) {
        let (verdict, relation) = if count >= wanted {
            (Verdict::Healthy, "has reached")
        } else {
            (Verdict::Progressing, "is below")
        };
        signals.add(signal(verdict, &format!("status.{key} {relation} {place}.replicas")));
    }
}

/// The words that stand beside a state, as in a Pod's status.
fn explanation(parent: &Fields) -> String {
    text::colons([&parent.text("reason"), &parent.text("message")])
}
