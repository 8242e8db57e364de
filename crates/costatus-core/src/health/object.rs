//! The parts that objects of all kinds have.

use std::borrow::Cow;

use jiff::Timestamp;

use super::json::Fields;
use super::{Basis, Judgement, Verdict};

pub(super) struct Object<'a> {
    pub root: Fields<'a>,
    pub metadata: Fields<'a>,
    pub status: Fields<'a>,
    /// `status.conditions`.
    pub conditions: Vec<Condition<'a>>,
}

pub(super) struct Condition<'a> {
    pub type_: Cow<'a, str>,
    /// `None` for Unknown, and for any other word.
    pub status: Option<bool>,
    pub reason: Cow<'a, str>,
    pub message: Cow<'a, str>,
    pub since: Option<Timestamp>,
    observed_generation: Option<i64>,
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        let root = Fields::parse(json)?;
        let (metadata, status) = (root.map("metadata"), root.map("status"));
        Some(Self { conditions: Condition::list(&status), root, metadata, status })
    }

    /// Decoded on each call, as it can be most of the object.
    pub fn spec(&self) -> Fields<'a> {
        self.root.map("spec")
    }

    pub fn name(&self) -> Box<str> {
        self.metadata.text("name").into()
    }

    pub fn namespace(&self) -> Box<str> {
        self.metadata.text("namespace").into()
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition<'a>> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// The condition of that type, if it has that status.
    pub fn condition_that_is(&self, type_: &str, status: bool) -> Option<&Condition<'a>> {
        self.condition(type_).filter(|condition| condition.status == Some(status))
    }

    /// Whether the status says that it is about an older generation.
    pub fn is_stale(&self) -> bool {
        self.status.integer("observedGeneration").is_some_and(|observed| self.is_newer_than(observed))
    }

    /// Whether `condition` says so. A zero is a field that its controller never sets.
    pub fn has_outdated(&self, condition: &Condition) -> bool {
        condition.observed_generation.is_some_and(|observed| observed > 0 && self.is_newer_than(observed))
    }

    fn is_newer_than(&self, observed: i64) -> bool {
        self.metadata.integer("generation").is_some_and(|generation| observed < generation)
    }
}

impl<'a> Condition<'a> {
    /// The list `conditions` in `parent`.
    pub fn list(parent: &Fields<'a>) -> Vec<Self> {
        parent.maps("conditions").map(|fields| Self::new(&fields)).collect()
    }

    fn new(fields: &Fields<'a>) -> Self {
        let status = fields.get("status").and_then(super::json::Json::scalar);
        Self {
            type_: fields.text("type"),
            status: status.and_then(|word| word.to_ascii_lowercase().parse().ok()),
            reason: fields.text("reason"),
            message: fields.text("message"),
            since: fields.time("lastTransitionTime"),
            observed_generation: fields.integer("observedGeneration"),
        }
    }

    /// A judgement that this condition decided.
    pub fn decides(&self, verdict: Verdict, basis: Basis) -> Judgement {
        self.decides_in("", verdict, basis)
    }

    /// The same, for a condition that is in the field `place` and not in `status.conditions`.
    pub fn decides_in(&self, place: &str, verdict: Verdict, basis: Basis) -> Judgement {
        let status = match self.status {
            Some(true) => "True",
            Some(false) => "False",
            None => "Unknown",
        };
        // Some controllers put a sentence in the reason. It may have times and counts, which a signal must not.
        let (reason, sentence) =
            if self.reason.contains(' ') { ("", &*self.reason) } else { (&*self.reason, "") };
        let place = if place.is_empty() { String::new() } else { format!(" in {place}") };
        let reason = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
        Judgement::new(verdict, basis, &format!("condition {}{place} is {status}{reason}", self.type_))
            .with_message(&crate::text::colons([sentence, &self.message]))
            .with_since(self.since)
    }
}
