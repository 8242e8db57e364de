//! Totals over a tracker's workloads, kept up to date so that a report never visits the healthy ones.

use std::collections::BTreeMap;

use super::tracked::{Effect, Tracked};
use crate::status::{Agreement, OperandTotals};

type Versions = BTreeMap<Option<String>, usize>;

#[derive(Debug, Default)]
pub(super) struct Totals {
    ready: usize,
    effects: BTreeMap<Effect, usize>,
    labels: Versions,
    releases: Versions,
}

/// The part of the totals that can change a condition's status or the version. A report is urgent if it
/// changes.
#[derive(PartialEq, Eq)]
pub(super) struct Fingerprint {
    effects: Vec<Effect>,
    labels: Vec<Option<String>>,
    releases: Vec<Option<String>>,
}

impl Totals {
    pub fn add(&mut self, tracked: &Tracked) {
        self.count(tracked, usize::saturating_add);
    }

    pub fn remove(&mut self, tracked: &Tracked) {
        self.count(tracked, usize::saturating_sub);
    }

    fn count(&mut self, tracked: &Tracked, by: fn(usize, usize) -> usize) {
        self.ready = by(self.ready, tracked.is_ready().into());
        for effect in tracked.outcome.iter().flat_map(|outcome| &outcome.effects) {
            change(&mut self.effects, *effect, by);
        }
        let Some(seen) = tracked.workload() else { return };
        if tracked.critical {
            change(&mut self.labels, seen.version_label().map(str::to_owned), by);
        }
        if let Some(release) = &seen.release {
            change(&mut self.releases, Some(release.to_string()), by);
        }
    }

    pub fn any(&self, effect: Effect) -> bool {
        self.effects.contains_key(&effect)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let first_few = |counts: &Versions| counts.keys().take(4).cloned().collect();
        Fingerprint {
            effects: self.effects.keys().copied().collect(),
            labels: first_few(&self.labels),
            releases: first_few(&self.releases),
        }
    }

    pub fn operands(&self, desired: usize, deploying: usize) -> OperandTotals {
        OperandTotals {
            ready: self.ready,
            desired,
            deploying,
            labels: agreement(&self.labels),
            releases: agreement(&self.releases),
        }
    }
}

fn change<K: Ord>(counts: &mut BTreeMap<K, usize>, key: K, by: fn(usize, usize) -> usize) {
    match by(counts.get(&key).copied().unwrap_or(0), 1) {
        0 => counts.remove(&key),
        count => counts.insert(key, count),
    };
}

fn agreement(counts: &Versions) -> Agreement {
    match (counts.keys().next(), counts.len()) {
        (None, _) => Agreement::Empty,
        (Some(Some(version)), 1) => Agreement::On(version.clone()),
        _ => Agreement::Split(counts.keys().flatten().cloned().collect()),
    }
}
