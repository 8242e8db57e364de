//! Noticing a fight: an object that someone else changes back as fast as we repair it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::apply::Apply;
use super::failure::{ApplyFailure, Cause};

/// This many writes of the same manifest, each soon after the last, are a fight.
const WRITES_IN_A_FIGHT: u32 = 8;
/// A fight is over once the object has needed no write for this long.
const OVER_AFTER: Duration = Duration::from_secs(15);
/// How many fields the message names. Once those are ignored, it names the next.
const MOST_FIELDS: usize = 8;

/// The objects that were written lately, by the name that the status gives them.
#[derive(Debug, Default)]
pub(super) struct Fights(BTreeMap<String, Streak>);

/// Writes of one manifest, each soon after the last.
#[derive(Debug)]
struct Streak {
    /// `None` if the previous process made the writes.
    digest: Option<String>,
    writes: u32,
    last_write: Instant,
    /// The fields that the writes took back.
    fields: BTreeSet<String>,
    /// What the status says if this is a fight.
    cause: Cause,
}

impl Streak {
    fn is_over(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.last_write) >= OVER_AFTER
    }
}

impl Fights {
    /// Goes on with a fight that the previous process published.
    pub fn resume(&mut self, subject: &str, cause: Cause, now: Instant) {
        let streak = Streak {
            digest: None,
            writes: WRITES_IN_A_FIGHT,
            last_write: now,
            fields: BTreeSet::new(),
            cause,
        };
        self.0.insert(subject.to_owned(), streak);
    }

    pub fn count_write(&mut self, apply: &Apply, gained_fields: &[String], now: Instant) {
        let (subject, digest) = (apply.id.to_string(), apply.digest());
        let continued = self
            .0
            .remove(&subject)
            .filter(|streak| !streak.is_over(now) && streak.digest.as_ref().is_none_or(|old| old == digest));
        let (writes, mut fields) = continued.map(|streak| (streak.writes, streak.fields)).unwrap_or_default();
        fields.extend(gained_fields.iter().take(MOST_FIELDS.saturating_sub(fields.len())).cloned());
        let cause = Cause::Fight((!fields.is_empty()).then(|| ignore_entry(apply, &fields)));
        let streak = Streak {
            digest: Some(digest.to_owned()),
            writes: writes.saturating_add(1),
            last_write: now,
            fields,
            cause,
        };
        self.0.insert(subject, streak);
    }

    /// The fights that are going on.
    pub fn failures(&mut self, now: Instant) -> impl Iterator<Item = ApplyFailure> {
        self.0.retain(|_, streak| !streak.is_over(now));
        let fights = self.0.iter().filter(|(_, streak)| streak.writes >= WRITES_IN_A_FIGHT);
        fights.map(|(subject, streak)| ApplyFailure::about(subject.clone(), streak.cause.clone()))
    }
}

/// An entry of `spec.bundle.ignore`, as YAML on one line.
fn ignore_entry(apply: &Apply, fields: &BTreeSet<String>) -> String {
    let fields: Vec<_> = fields.iter().map(|field| format!("'{}'", field.replace('\'', "''"))).collect();
    let name = Value::from(apply.id.name.as_str());
    format!("{{kind: {}, name: {name}, fields: [{}]}}", apply.id.kind, fields.join(", "))
}
