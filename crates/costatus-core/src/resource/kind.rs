//! The expected objects of one kind. Each kind is followed by itself, so one that can't be read delays no other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::access::{WHOLE_KIND, area_key, is_area};
use super::expected::{KindPlan, Served};
use super::findings::Output;
use super::live_read::ReadState;
use super::members::Members;
use super::object::{Listing, Seen, is_job};
use super::observation::{Observation, Obstacle, State};
use super::tracked::{Role, Tracked};
use super::tracker::Shared;
use super::wording;
use crate::health::Lookup;
use crate::status::SourceReport;

#[derive(Debug)]
pub(super) struct KindTracker {
    pub plan: Arc<KindPlan>,
    pub served: Served,
    /// The areas that can't be read, by their keys. See `access.rs`.
    pub obstacles: BTreeMap<Box<str>, Obstacle>,
    pub members: Members,
    /// The objects, the selectors that match too few, and the areas that can't be read.
    pub tracked: BTreeMap<Box<str>, Tracked>,
    /// The keys of those that have a history. Reports and deadlines visit no others.
    pub active: BTreeSet<Box<str>>,
    /// The objects whose verdicts depend on others.
    dependents: BTreeMap<Box<str>, Vec<Lookup>>,
    pub read: ReadState,
    /// Whether the report has changed since it was last made.
    pub has_changed: bool,
}

impl KindTracker {
    pub fn new(plan: Arc<KindPlan>, shared: &Shared) -> Self {
        let stored = shared.stored.iter().flat_map(|stored| stored.histories(&plan.kind));
        let tracked: BTreeMap<_, _> =
            stored.map(|(key, history)| (key, Tracked::new(Some(history)))).collect();
        Self {
            plan,
            served: Served::default(),
            obstacles: [(WHOLE_KIND.into(), Obstacle::Listing)].into(),
            members: Members::default(),
            active: tracked.keys().cloned().collect(),
            tracked,
            dependents: BTreeMap::new(),
            read: ReadState::Idle,
            has_changed: true,
        }
    }

    /// Starts over from everything that the watches show, keeping each object's history.
    pub fn sync(&mut self, listing: Listing, shared: &Shared, now: Timestamp) {
        let Listing { served, objects, unseen_namespaces } = listing;
        (self.served, self.has_changed) = (served, true);
        self.members = Members::new(&self.plan.expected, served);
        let mut obstacles = std::mem::take(&mut self.obstacles);
        for area in unseen_namespaces.iter().map(|namespace| area_key(Some(namespace))) {
            self.obstacles.insert(area.clone(), obstacles.remove(&area).unwrap_or(Obstacle::Listing));
        }
        let mut before = std::mem::take(&mut self.tracked);
        let unseen: BTreeMap<_, _> =
            before.extract_if(.., |key, _| self.obstacle_over(key).is_some()).collect();
        self.active.retain(|key| unseen.contains_key(key));
        self.dependents.retain(|key, _| unseen.contains_key(key));
        self.tracked = unseen;
        for (key, seen) in objects {
            self.members.count(&key, None, seen.present());
            self.place(&key, before.remove(&*key), &seen, shared, now);
        }
        let absent =
            self.members.named.keys().filter(|key| !self.tracked.contains_key(*key) && self.can_see(key));
        for key in absent.cloned().collect::<Vec<_>>() {
            self.place(&key, before.remove(&key), &Seen::Gone(None), shared, now);
        }
        for key in self.members.selectors.keys().filter(|key| self.can_see(key)).cloned().collect::<Vec<_>>()
        {
            self.place_selector(&key, before.remove(&key), None, shared, now);
        }
    }

    /// Records a change to the object `key`.
    pub fn observe(&mut self, key: &str, seen: &Seen, shared: &Shared, now: Timestamp) {
        let mut earlier = self.take(key);
        let selectors =
            self.members.count(key, earlier.as_ref().and_then(|it| it.seen.present()), seen.present());
        // A member that is replaced under another name must neither reset a timer nor clear a failure. So the trouble
        // passes to the selector while that matches too few, and on to the member that makes it whole again.
        let passes_trouble = !selectors.is_empty() && !is_job(&self.plan.kind);
        let left = earlier.clone().filter(|_| passes_trouble);
        for selector in selectors {
            let placeholder = self.take(&selector);
            let is_whole = self.members.selectors.get(&selector).is_some_and(|it| it.matches >= it.min_count);
            if let Some(placeholder) = placeholder.as_ref().filter(|_| is_whole && passes_trouble) {
                earlier.get_or_insert_with(|| Tracked::new(None)).take_over_from(placeholder);
            }
            self.place_selector(&selector, placeholder, left.as_ref(), shared, now);
        }
        self.place(key, earlier, seen, shared, now);
    }

    fn place(&mut self, key: &str, earlier: Option<Tracked>, seen: &Seen, shared: &Shared, now: Timestamp) {
        let Some(role) = self.members.role(key, seen.present()) else { return };
        let mut tracked = earlier.unwrap_or_else(|| self.start(key, shared));
        let stored = tracked.history.as_ref().and_then(|history| history.output.memory.clone());
        tracked.set_role(role, now);
        let inputs = shared.inputs(&self.plan, self.served, now);
        tracked.set_seen(seen, stored.as_ref().map(|memory| &*memory.uid), &inputs);
        if self.served.namespaced && !key.contains('/') {
            let text = "is of a namespaced kind, and its entry in spec.resources has no namespace";
            tracked.history().fixed = Some(Observation::new(State::Missing, text));
        }
        let lookups = tracked.lookups();
        self.dependents.extend((!lookups.is_empty()).then(|| (key.into(), lookups)));
        self.put(key, tracked, shared, now);
    }

    /// Tracks the selector `key` if it matches too few. `left` is a member that it may just have lost.
    fn place_selector(
        &mut self,
        key: &str,
        earlier: Option<Tracked>,
        left: Option<&Tracked>,
        shared: &Shared,
        now: Timestamp,
    ) {
        let Some(selection) = self.members.selectors.get(key).filter(|it| it.matches < it.min_count) else {
            return;
        };
        let mut tracked = earlier.unwrap_or_else(|| self.start(key, shared));
        left.inspect(|left| tracked.take_over_from(left));
        tracked.role = Role { critical: selection.critical, in_config: true, ..Role::default() };
        tracked.history().fixed = Some(wording::too_few(selection.matches, selection.min_count));
        self.put(key, tracked, shared, now);
    }

    /// What has no history in this process or in the ledger.
    fn start(&self, key: &str, shared: &Shared) -> Tracked {
        let mut tracked = Tracked::new(None);
        if let Some(stored) = &shared.stored {
            tracked.history().presumed = stored.presumed(&wording::title(&self.plan.kind, key));
        }
        tracked
    }

    fn take(&mut self, key: &str) -> Option<Tracked> {
        self.dependents.remove(key);
        let tracked = self.tracked.remove(key)?;
        // It may not be put back.
        self.has_changed |= self.active.remove(key);
        Some(tracked)
    }

    pub fn put(&mut self, key: &str, tracked: Tracked, shared: &Shared, now: Timestamp) {
        self.tracked.insert(key.into(), tracked);
        self.step(key, shared, now);
    }

    pub fn step(&mut self, key: &str, shared: &Shared, now: Timestamp) {
        let inputs = shared.inputs(&self.plan, self.served, now);
        let Some(tracked) = self.tracked.get_mut(key) else { return };
        self.has_changed |= tracked.step(key, &inputs);
        if tracked.history.is_none() {
            self.active.remove(key);
        } else if !self.active.contains(key) {
            self.active.insert(key.into());
        }
    }

    /// Steps those of the active objects that `is_due` picks.
    pub fn step_active(&mut self, is_due: impl Fn(&Output) -> bool, shared: &Shared, now: Timestamp) {
        let due: Vec<Box<str>> =
            self.visible().filter(|(_, it)| is_due(it)).map(|(key, _)| key.into()).collect();
        due.iter().for_each(|key| self.step(key, shared, now));
    }

    /// Steps the objects whose verdicts depend on `lookup`.
    pub fn step_dependents(&mut self, lookup: &Lookup, shared: &Shared, now: Timestamp) {
        let dependents = self.dependents.iter().filter(|(key, it)| it.contains(lookup) && self.can_see(key));
        let keys: Vec<_> = dependents.map(|(key, _)| key.clone()).collect();
        keys.iter().for_each(|key| self.step(key, shared, now));
    }

    pub fn lookups(&self) -> impl Iterator<Item = &Lookup> {
        self.dependents.values().flatten()
    }

    fn outputs(&self) -> impl Iterator<Item = (&str, &Output)> {
        self.active.iter().filter_map(|key| Some((&**key, &self.tracked.get(key)?.history.as_ref()?.output)))
    }

    /// The active objects whose timers may end.
    pub fn visible(&self) -> impl Iterator<Item = (&str, &Output)> {
        self.outputs().filter(|(key, _)| self.can_see(key))
    }

    /// Adds the kind's part to `report`, and to `not_judged` the objects that show no sign of their health.
    pub fn report(&self, report: &mut SourceReport, not_judged: &mut Vec<String>) {
        let kind = &self.plan.kind;
        report.awaits_apply |= self.awaits_list();
        for (key, output) in self.outputs() {
            if !self.is_withheld(key, output) {
                report.findings.extend(output.findings.iter().cloned());
            }
            // An area's timer that is not shown would only cause writes.
            if !(is_area(key) && self.is_withheld(key, output)) {
                report
                    .memory
                    .extend(output.memory.clone().map(|memory| (wording::object_name(kind, key), memory)));
            }
            let is_critical = || self.tracked.get(key).is_some_and(|tracked| tracked.role.critical);
            report.awaits_apply |= output.is_awaiting && self.can_see(key) && is_critical();
            not_judged.extend(output.not_judged.then(|| wording::title(kind, key)));
        }
    }
}
