//! All the expected workloads of one kind. An update costs the same however many healthy ones there are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;

use super::restart::Stored;
use super::tracked::{Look, Sight, Tracked};
use super::{Expected, Memory, Phase, Pick, Plan, Workload};
use crate::status::{Agreement, Ledger, Report, Tally};
use crate::time::after;

/// A workload that a selector starts to match is new, not newly labelled, if it is younger than this.
const JUST_CREATED: Duration = Duration::from_mins(1);

/// The name of the source that judges workloads of `kind`.
pub fn source_name(kind: WorkloadKind) -> String {
    format!("{kind}s")
}

/// Turns the changing workloads into one source's report.
#[derive(Debug)]
pub struct Tracker {
    plan: Arc<Plan>,
    /// Indexes into the plan.
    named: BTreeMap<Box<str>, usize>,
    selectors: Vec<Selected>,
    /// A selector is in here, as a missing workload, only while it matches nothing.
    tracked: BTreeMap<Box<str>, Tracked>,
    exceptions: BTreeSet<Box<str>>,
    totals: Totals,
    /// What the ledger held at the start. The first sync uses it up.
    stored: Option<Stored>,
    installed: bool,
}

#[derive(Debug)]
struct Selected {
    index: usize,
    key: String,
    matches: usize,
}

#[derive(Debug, Default)]
struct Totals {
    ready: usize,
    /// How many workloads have each of their [`Tracked::effects`].
    effects: [usize; 5],
    labels: BTreeMap<Option<String>, usize>,
    releases: BTreeMap<Option<String>, usize>,
}

impl Tracker {
    /// A tracker that goes on from `ledger`. Call [`Self::sync`] first.
    pub fn new(kind: WorkloadKind, ledger: &Ledger) -> Self {
        Self {
            plan: Arc::default(),
            named: BTreeMap::new(),
            selectors: Vec::new(),
            tracked: BTreeMap::new(),
            exceptions: BTreeSet::new(),
            totals: Totals::default(),
            stored: Some(Stored::of(ledger, &source_name(kind))),
            installed: ledger.installed,
        }
    }

    /// Says whether the install has finished, which decides how an unready newcomer is read.
    pub fn set_installed(&mut self, installed: bool) {
        self.installed = installed;
    }

    /// Starts over from a plan and every workload in its namespaces, keeping what is remembered.
    pub fn sync(
        &mut self,
        plan: &Arc<Plan>,
        workloads: impl IntoIterator<Item = Arc<Workload>>,
        now: Timestamp,
    ) {
        let mut before = std::mem::take(&mut self.tracked);
        self.plan = plan.clone();
        let old_selectors = std::mem::take(&mut self.selectors);
        (self.named, self.exceptions, self.totals) = Default::default();
        for (index, expected) in plan.expected.iter().enumerate() {
            let key = expected.key();
            if matches!(expected.pick, Pick::Labels(_)) {
                self.selectors.push(Selected { index, key, matches: 0 });
            } else if self.named.get(&*key).is_none_or(|other| !plan.expected[*other].critical) {
                self.named.insert(key.into(), index);
            }
        }

        let workloads: Vec<_> = workloads.into_iter().collect();
        before.extend(self.predecessors(&workloads, now));
        for workload in workloads {
            let key = workload.key.clone();
            let matched = self.matching(Some(&workload));
            let mut earlier = before.remove(&key);
            for &at in &matched {
                self.selectors[at].matches += 1;
                earlier = earlier.or_else(|| before.remove(&*self.selectors[at].key));
            }
            if self.named.contains_key(&key) || !matched.is_empty() {
                self.place(key, earlier, Some(workload), &matched, true, now);
            }
        }
        let missing: Vec<_> =
            self.named.keys().filter(|key| !self.tracked.contains_key(*key)).cloned().collect();
        for key in missing {
            let earlier = before.remove(&key);
            self.place(key, earlier, None, &[], true, now);
        }
        for at in 0..self.selectors.len() {
            let Selected { index, key, matches: 0 } = &self.selectors[at] else { continue };
            let existed = old_selectors.iter().any(|old| old.key == *key);
            let was_matched = |old: &&Tracked| {
                existed && old.seen.as_ref().is_some_and(|seen| selects(&plan.expected[*index], seen))
            };
            let earlier = before.remove(&**key).or_else(|| before.values().find(was_matched).cloned());
            self.place(key.as_str().into(), earlier, None, &[at], true, now);
        }
        self.stored = None;
    }

    /// Takes in a change to the workload `namespace/name`; `None` if it is gone.
    ///
    /// Returns false if that can change only wording and counts, so that the next report can wait a moment.
    pub fn observe(&mut self, key: &str, workload: Option<Arc<Workload>>, now: Timestamp) -> bool {
        let before = self.totals.gist();
        let mut earlier = self.take(key);
        let mut failing = earlier.as_ref().is_some_and(Tracked::is_failing);
        let was = self.matching(earlier.as_ref().and_then(|earlier| earlier.seen.as_deref()));
        let is = self.matching(workload.as_deref());
        // A selector stands in for its last workload and hands over to its next, so their timers run on.
        for &at in was.iter().filter(|at| !is.contains(at)) {
            let selected = &mut self.selectors[at];
            selected.matches = selected.matches.saturating_sub(1);
            if selected.matches == 0 {
                let key = selected.key.as_str().into();
                self.place(key, earlier.clone(), None, &[at], false, now);
            }
        }
        for &at in is.iter().filter(|at| !was.contains(at)) {
            self.selectors[at].matches += 1;
            let stand_in = self.take(&self.selectors[at].key.clone());
            failing |= stand_in.as_ref().is_some_and(Tracked::is_failing);
            earlier = earlier.or(stand_in);
        }
        if self.named.contains_key(key) || !is.is_empty() {
            self.place(key.into(), earlier, workload, &is, false, now);
        }
        failing || self.totals.gist() != before
    }

    /// Takes in a time in which the API server gave no answer. Call it after [`Self::sync`].
    pub fn allow_for(&mut self, absence: &Range<Timestamp>) {
        for key in &self.exceptions {
            if let Some(tracked) = self.tracked.get_mut(key) {
                tracked.allow_for(absence, &self.plan.timeouts);
            }
        }
    }

    /// Whether a change to that workload could matter.
    pub fn may_expect(&self, key: &str) -> bool {
        !self.selectors.is_empty() || self.named.contains_key(key)
    }

    /// Up to `most` of the looks that are due, the longest waiting first. Answer each with [`Self::looked`].
    pub fn looks(&mut self, most: usize, now: Timestamp) -> Vec<Look> {
        let timeouts = self.plan.timeouts;
        let mut due: Vec<_> = self
            .next_looks()
            .filter(|(at, _)| *at <= now)
            .map(|(at, key)| (at, Box::<str>::from(key)))
            .collect();
        due.sort_unstable();
        let start = |(_, key): (Timestamp, Box<str>)| {
            let what = match self.selectors.iter().find(|selected| *selected.key == *key) {
                Some(selected) => self.plan.expected[selected.index].clone(),
                None => key
                    .split_once('/')
                    .map(|(namespace, name)| Expected::new(namespace, Pick::Name(name.into())))?,
            };
            Some(self.tracked.get_mut(&key)?.start_look(what, &timeouts, now))
        };
        due.into_iter().take(most).filter_map(start).collect()
    }

    /// Takes in what a look found.
    pub fn looked(&mut self, look: &Look, sight: Sight, now: Timestamp) {
        if let Some(tracked) = self.tracked.get_mut(&*look.what.key()) {
            tracked.end_look(look.at, sight, &self.plan.timeouts, now);
        }
    }

    /// When the next look is due.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.next_looks().map(|(at, _)| at).min()
    }

    /// All that this source has to say.
    pub fn report(&mut self, now: Timestamp) -> Report {
        let mut report = Report { revision: self.plan.revision, ..Report::default() };
        let mut deploying = 0;
        for key in &self.exceptions {
            let Some(tracked) = self.tracked.get_mut(key) else { continue };
            tracked.clamp(&self.plan.timeouts, now);
            tracked.findings(key, &self.plan, &mut report.findings);
            if tracked.memory.phase != Phase::Settled {
                report.workloads.insert(key.to_string(), tracked.memory.clone());
            }
            deploying += usize::from(tracked.memory.phase == Phase::Rolling && tracked.applied.is_some());
            if tracked.awaited {
                // The watch is behind our own apply, so this is no answer to the plan yet.
                report.revision = Some(u64::MAX);
            }
        }
        let Totals { ready, labels, releases, .. } = &self.totals;
        let (labels, releases) = (agreement(labels), agreement(releases));
        report.tally = Tally { ready: *ready, desired: self.tracked.len(), deploying, labels, releases };
        report
    }

    /// After a start, the selectors whose timers run on from the ledger although their workloads have changed.
    fn predecessors(&self, workloads: &[Arc<Workload>], now: Timestamp) -> Vec<(Box<str>, Tracked)> {
        let Some(stored) = &self.stored else { return Vec::new() };
        let is_gone = |key: &str| {
            !self.named.contains_key(key) && workloads.iter().all(|workload| *workload.key != *key)
        };
        let find = |selected: &Selected| {
            let selector = &self.plan.expected[selected.index];
            let matches: Vec<_> = workloads.iter().filter(|workload| selects(selector, workload)).collect();
            let predecessor = stored.predecessor(selector, &self.plan, &matches, is_gone, now)?;
            Some((selected.key.as_str().into(), predecessor))
        };
        self.selectors.iter().filter_map(find).collect()
    }

    fn next_looks(&self) -> impl Iterator<Item = (Timestamp, &str)> {
        self.exceptions
            .iter()
            .filter_map(|key| Some((self.tracked.get(key)?.next_look(&self.plan.timeouts)?, &**key)))
    }

    fn matching(&self, workload: Option<&Workload>) -> Vec<usize> {
        let matches = |at: &usize| {
            workload.is_some_and(|workload| selects(&self.plan.expected[self.selectors[*at].index], workload))
        };
        (0..self.selectors.len()).filter(matches).collect()
    }

    fn take(&mut self, key: &str) -> Option<Tracked> {
        let tracked = self.tracked.remove(key)?;
        self.exceptions.remove(key);
        self.totals.count(&tracked, &self.plan, usize::saturating_sub);
        Some(tracked)
    }

    fn place(
        &mut self,
        key: Box<str>,
        earlier: Option<Tracked>,
        workload: Option<Arc<Workload>>,
        selectors: &[usize],
        syncing: bool,
        now: Timestamp,
    ) {
        let twin = self.take(&key);
        let named = self.named.get(&key).map(|index| &self.plan.expected[*index]);
        let selecting = selectors.iter().map(|at| &self.plan.expected[self.selectors[*at].index]);
        let expecting: Vec<&Expected> = named.into_iter().chain(selecting).collect();
        let mut tracked =
            earlier.unwrap_or_else(|| self.newcomer(&key, workload.as_deref(), &expecting, syncing, now));
        tracked.critical =
            expecting.iter().any(|expected| expected.critical) || twin.is_some_and(|twin| twin.critical);
        let applied = named.and_then(|named| named.applied.as_ref());
        if tracked.applied.as_deref() != applied {
            (tracked.applied, tracked.awaited) = (applied.cloned().map(Box::new), applied.is_some());
        }
        tracked.see(workload, &self.plan.timeouts, now);
        self.totals.count(&tracked, &self.plan, usize::saturating_add);
        if tracked.is_exception(&self.plan) {
            self.exceptions.insert(key.clone());
        }
        self.tracked.insert(key, tracked);
    }

    fn newcomer(
        &self,
        key: &str,
        workload: Option<&Workload>,
        expecting: &[&Expected],
        syncing: bool,
        now: Timestamp,
    ) -> Tracked {
        if let Some(resumed) = self.stored.as_ref().and_then(|stored| stored.resume(key)) {
            return resumed;
        }
        let new = workload.is_some_and(|workload| match &self.stored {
            Some(stored) => stored.is_new(workload),
            None => !syncing && after(workload.created, JUST_CREATED) > now,
        });
        let ours =
            expecting.iter().any(|expected| expected.applied.as_ref().is_some_and(|applied| applied.written));
        let unseen = workload.is_some_and(|workload| workload.observed_generation == 0);
        // Nothing is on its way for a Deployment that finished long ago and has since lost every pod.
        let fell = workload
            .is_some_and(|workload| workload.said_done && workload.is_observed() && !workload.is_serving());
        let rolling = (new || ours || unseen || !self.installed) && !fell;
        // The ledger lists exceptions, so one that was expected and is not in it was serving. A new object
        // replaces one that served only if its name was expected, which a new version need not have done.
        let upgrading = self.stored.as_ref().is_some_and(|stored| stored.is_behind(&self.plan));
        let replaces = |expected: &Expected| matches!(expected.pick, Pick::Name(_)) && !upgrading;
        let was_expected = |expected: &&Expected| !expected.added && (!new || replaces(expected));
        let served = self.stored.is_some() && self.installed && expecting.iter().any(was_expected);
        Tracked::new(Memory::first(workload, rolling, served, now), None)
    }
}

impl Totals {
    /// All that the conditions' statuses and the version take from workloads that are not failing.
    fn gist(&self) -> ([bool; 5], [Vec<Option<String>>; 2]) {
        let first_few = |counts: &BTreeMap<_, _>| counts.keys().take(4).cloned().collect();
        (self.effects.map(|count| count > 0), [&self.labels, &self.releases].map(first_few))
    }

    fn count(&mut self, tracked: &Tracked, plan: &Plan, by: fn(usize, usize) -> usize) {
        self.ready = by(self.ready, tracked.is_ready().into());
        for (count, has) in self.effects.iter_mut().zip(tracked.effects(plan)) {
            *count = by(*count, has.into());
        }
        let Some(seen) = &tracked.seen else { return };
        let label = tracked.critical.then(|| (&mut self.labels, seen.version_label()));
        let release = seen.release.as_deref().map(|release| (&mut self.releases, Some(release)));
        for (counts, version) in label.into_iter().chain(release) {
            let version = version.map(str::to_owned);
            match by(counts.get(&version).copied().unwrap_or(0), 1) {
                0 => counts.remove(&version),
                count => counts.insert(version, count),
            };
        }
    }
}

fn selects(expected: &Expected, workload: &Workload) -> bool {
    workload.names().0 == expected.namespace
        && matches!(&expected.pick, Pick::Labels(selector) if selector.matches(|key| workload.label(key)))
}

fn agreement(counts: &BTreeMap<Option<String>, usize>) -> Agreement {
    match (counts.keys().next(), counts.len()) {
        (None, _) => Agreement::Empty,
        (Some(Some(version)), 1) => Agreement::On(version.clone()),
        _ => Agreement::Split(counts.keys().flatten().cloned().collect()),
    }
}
