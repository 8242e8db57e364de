//! The words of a finding about a resource. They are steady, because each change of them is a status write.

use std::time::Duration;

use jiff::Timestamp;

use super::access::is_area;
use super::observation::{Observation, State};
use crate::health::GroupKind;
use crate::text;
use crate::time::{after, whole_seconds};

/// An object must keep to its new words for this long, if its verdict is the same, before they are shown.
const STEADY_FOR: Duration = Duration::from_secs(5);
const THE_FAILURE_WAS: &str = "; the failure was: ";

/// The observation whose words are shown.
#[derive(Clone, Debug)]
pub(super) struct Wording {
    pub shown: Observation,
    /// Other words for the same verdict, and when they will be shown.
    next: Option<(Observation, Timestamp)>,
}

fn say_the_same(a: &Observation, b: &Observation) -> bool {
    a.text == b.text && text::steady_words(&a.message).eq(text::steady_words(&b.message))
}

impl Wording {
    pub fn new(shown: Observation) -> Self {
        Self { shown, next: None }
    }

    pub fn update(&mut self, seen: &Observation, now: Timestamp) {
        let next = self.next.take().filter(|(next, _)| say_the_same(next, seen));
        let due = next.map_or(Timestamp::MAX, |(_, due)| due).min(after(now, STEADY_FOR));
        let is_the_objects_own = seen.basis.is_some();
        if seen.state != self.shown.state || !is_the_objects_own || seen.is_final() {
            self.shown = seen.clone();
        } else if !say_the_same(&self.shown, seen) {
            if due <= now { self.shown = seen.clone() } else { self.next = Some((seen.clone(), due)) }
        }
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.next.as_ref().map(|(_, due)| *due)
    }
}

/// How the ledger names the object `key`. Two groups may have kinds of one name.
pub(super) fn object_name(kind: &GroupKind, key: &str) -> String {
    let dot = if kind.group.is_empty() { "" } else { "." };
    format!("{}{dot}{} {key}", kind.kind, kind.group)
}

/// How a message names it. An area that can't be read has only its kind, as the cause names its namespace.
pub(super) fn title(kind: &GroupKind, key: &str) -> String {
    let key = if is_area(key) { "" } else { key };
    text::foreign(&format!("{} {key}", kind.kind), 512)
}

pub(super) fn unknown(kind: &GroupKind) -> Observation {
    let entry = format!("{{group: \"{}\", kind: {}, ignore: true}}", kind.group, kind.kind);
    let is_secret = *kind == GroupKind::new("", "Secret");
    let otherwise = if is_secret { "" } else { "; or give that entry ready tests in place of ignore" };
    let advice = format!("if it only has to exist, add {entry} to spec.health{otherwise}");
    Observation::new(State::Unknown, format!("shows no sign of its health; {advice}"))
}

pub(super) fn too_few(matches: usize, wanted: usize) -> Observation {
    match matches {
        0 => Observation::new(State::Missing, "matches nothing"),
        _ => Observation::new(
            State::Missing,
            format!("matches {matches} of the {wanted} objects that it needs"),
        ),
    }
}

pub(super) fn recovering(title: &str, until: Timestamp, failure: &str) -> String {
    let until = whole_seconds(until);
    format!("{title} is recovering, and must stay healthy until {until}{THE_FAILURE_WAS}{failure}")
}

/// The failure's own message, from one that may say that it is recovering.
pub(super) fn without_recovery(message: &str) -> &str {
    message.split_once(THE_FAILURE_WAS).map_or(message, |(_, failure)| failure)
}
