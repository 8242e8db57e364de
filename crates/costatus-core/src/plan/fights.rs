//! Noticing a fight: an object that someone else changes back as fast as we repair it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::failure::{ApplyFailure, Cause};
use super::placement::Placed;

/// This many writes of the same manifest, each soon after the last, are a fight.
const WRITES_IN_A_FIGHT: u32 = 8;
/// A fight is over once the object has needed no write for this long.
const OVER_AFTER: Duration = Duration::from_secs(15);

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
}

impl Streak {
    fn is_over(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.last_write) >= OVER_AFTER
    }
}

impl Fights {
    /// Goes on with a failure that the previous process published, if that is a fight.
    pub fn resume(&mut self, subject: &str, message: &str, now: Instant) {
        // The ledger stores a finding's cause only as its message.
        if message.ends_with(&Cause::Fight.to_string()) {
            self.0.insert(
                subject.to_owned(),
                Streak { digest: None, writes: WRITES_IN_A_FIGHT, last_write: now },
            );
        }
    }

    pub fn count_write(&mut self, placed: &Placed, now: Instant) {
        let (subject, digest) = (placed.id.to_string(), &placed.object.digest);
        let continued = self
            .0
            .get(&subject)
            .filter(|streak| !streak.is_over(now) && streak.digest.as_ref().is_none_or(|old| old == digest));
        let writes = continued.map_or(1, |streak| streak.writes.saturating_add(1));
        self.0.insert(subject, Streak { digest: Some(digest.clone()), writes, last_write: now });
    }

    /// The fights that are going on.
    pub fn failures(&mut self, now: Instant) -> impl Iterator<Item = ApplyFailure> {
        self.0.retain(|_, streak| !streak.is_over(now));
        let fights = self.0.iter().filter(|(_, streak)| streak.writes >= WRITES_IN_A_FIGHT);
        fights.map(|(subject, _)| ApplyFailure::about(subject.clone(), Cause::Fight))
    }
}
