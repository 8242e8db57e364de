//! What the status should say, worked out from the rules alone. It uses nothing of the merge.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::SOURCES;

pub const ERROR_GRACE: Duration = Duration::from_secs(7);
const UNREADABLE: (Kind, &str) = (Kind::Failure, "unreadable");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Failure,
    Outage,
    Change,
}

pub struct ModelFinding {
    pub kind: Kind,
    pub object: &'static str,
    pub grace: Duration,
}

#[derive(Clone, Copy, Debug)]
struct Timer {
    since: Duration,
    /// `None` until the source has reported the finding in this process.
    grace: Option<Duration>,
}

type Key = (&'static str, (Kind, &'static str));

/// What is stored, in the model's own terms.
#[derive(Clone, Debug, Default)]
pub struct Durable {
    timers: BTreeMap<Key, (Duration, bool)>,
    installed: bool,
    version: Option<u8>,
}

/// What a reader sees.
#[derive(Debug, PartialEq, Eq)]
pub struct View {
    pub failures: BTreeSet<String>,
    pub available: bool,
    pub progressing: bool,
    pub version: Option<String>,
}

#[derive(Debug, Default)]
pub struct Model {
    pub durable: Durable,
    timers: BTreeMap<Key, Timer>,
    reported: BTreeSet<&'static str>,
    unreadable: BTreeSet<&'static str>,
    target: u8,
}

impl Model {
    pub fn restart(&mut self, target: u8) {
        let timers = self
            .durable
            .timers
            .iter()
            .map(|(key, (since, _))| (*key, Timer { since: *since, grace: None }))
            .collect();
        *self = Self { durable: self.durable.clone(), timers, target, ..Self::default() };
    }

    pub fn report(&mut self, source: &'static str, report: Vec<ModelFinding>, now: Duration) {
        self.timers.retain(|(owner, what), _| {
            *owner != source || report.iter().any(|modelled| (modelled.kind, modelled.object) == *what)
        });
        for modelled in report {
            self.timers
                .entry((source, (modelled.kind, modelled.object)))
                .or_insert(Timer { since: now, grace: None })
                .grace = Some(modelled.grace);
        }
        self.reported.insert(source);
        self.unreadable.remove(source);
    }

    pub fn unreadable(&mut self, source: &'static str, now: Duration) {
        self.timers.entry((source, UNREADABLE)).or_insert(Timer { since: now, grace: None }).grace =
            Some(ERROR_GRACE);
        self.unreadable.insert(source);
    }

    /// What a write at `now` must show, and what it stores if it lands.
    pub fn expect(&self, now: Duration) -> (View, Durable) {
        let counts = |key: &Key, timer: &Timer| {
            let confirmed = key.1 == UNREADABLE || !self.unreadable.contains(key.0);
            let over = |grace: Duration| grace.is_zero() || (confirmed && now >= timer.since + grace);
            self.durable.timers.get(key) == Some(&(timer.since, true)) || timer.grace.is_some_and(over)
        };
        let timers: BTreeMap<_, _> =
            self.timers.iter().map(|(key, timer)| (*key, (timer.since, counts(key, timer)))).collect();
        let counting = |kind| timers.iter().filter(move |((_, what), (_, counts))| what.0 == kind && *counts);
        let all_reported = self.reported.len() == SOURCES.len() && self.unreadable.is_empty();
        let changing = counting(Kind::Change).count() > 0;
        let is_unfinished = timers.keys().any(|(_, (kind, _))| matches!(kind, Kind::Change | Kind::Outage));
        let installed = self.durable.installed || (all_reported && !is_unfinished);
        let version =
            if all_reported && installed && !changing { Some(self.target) } else { self.durable.version };
        let view = View {
            failures: counting(Kind::Failure)
                .map(|((source, (_, object)), _)| format!("{source}: {object}"))
                .collect(),
            available: installed && counting(Kind::Outage).count() == 0,
            progressing: changing || version != Some(self.target),
            version: version.map(|version| version.to_string()),
        };
        (view, Durable { timers, installed, version })
    }
}
