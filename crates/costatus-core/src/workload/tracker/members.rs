//! Which workloads are tracked, and whose history a new one continues.
//!
//! A selector's members come and go, and that must not reset a timer or clear a failure. So while a selector
//! matches too few, a placeholder is tracked under the selector's own key. It takes over the history of the
//! member that left, and passes it to the next that joins.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Tracker;
use crate::time::after;
use crate::workload::machine::{Absence, Assessment, Gap, Machine};
use crate::workload::object::Progress;
use crate::workload::selected::SelectorState;
use crate::workload::totals::Totals;
use crate::workload::tracked::Tracked;
use crate::workload::{Expected, ExpectedWorkloads, Pick, Workload};

/// A workload that a selector starts to match is new, not newly labelled, if it is younger than this.
const JUST_CREATED: Duration = Duration::from_mins(1);

/// How a workload has come to the tracker.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    /// In a whole list.
    Listed,
    /// In a watch event.
    Watched,
}

impl Tracker {
    /// Starts over from a plan and every workload in its namespaces, keeping what is remembered.
    pub fn sync(
        &mut self,
        plan: &Arc<ExpectedWorkloads>,
        workloads: impl IntoIterator<Item = Arc<Workload>>,
        now: Timestamp,
    ) {
        if let Some(from) = self.unseen_since.take() {
            let gap = Gap { from, until: now };
            self.active.values_mut().for_each(|tracked| tracked.machine.note_gap(gap));
        }
        let mut before = std::mem::take(&mut self.idle);
        before.extend(std::mem::take(&mut self.active));
        self.totals = Totals::default();
        self.urgent = true;
        let old_selectors = self.index_plan(plan);

        let workloads: Vec<_> = workloads.into_iter().collect();
        before.extend(self.predecessors(&workloads, now));
        let matched: Vec<_> = workloads.iter().map(|workload| self.matching(Some(workload))).collect();
        matched.iter().flatten().for_each(|position| self.selectors[*position].matches += 1);
        for (workload, matched) in workloads.into_iter().zip(matched) {
            let key = workload.key.clone();
            if self.named.contains_key(&key) || !matched.is_empty() {
                let mut earlier = before.remove(&key);
                for selected in matched.iter().map(|position| &self.selectors[*position]) {
                    earlier = earlier.or_else(|| successor(selected, before.get(&selected.key)?));
                    if selected.absence().is_none() {
                        before.remove(&selected.key);
                    }
                }
                self.place(key, earlier, present(Some(workload)), &matched, Arrival::Listed, now);
            }
        }
        let is_placed = |key: &str| self.idle.contains_key(key) || self.active.contains_key(key);
        let missing: Vec<_> = self.named.keys().filter(|key| !is_placed(key)).cloned().collect();
        for key in missing {
            let earlier = before.remove(&key);
            self.place(key, earlier, Err(Absence::NotFound), &[], Arrival::Listed, now);
        }
        for position in 0..self.selectors.len() {
            let SelectorState { index, key, .. } = &self.selectors[position];
            let was_member =
                |old: &&Tracked| old.workload().is_some_and(|seen| plan.expected[*index].selects(seen));
            let gone =
                before.values().map(Box::as_ref).filter(|_| old_selectors.contains(key)).filter(was_member);
            let gone = gone.max_by_key(|old| (old.verdict().unavailable, old.verdict().degraded.is_some()));
            let placeholder = before.get(key).cloned();
            self.update_selector(position, placeholder, gone, Arrival::Listed, now);
        }
        self.stored = None;
    }

    /// Records a change to the workload `namespace/name`; `None` if it is gone.
    pub fn observe(&mut self, key: &str, workload: Option<Arc<Workload>>, now: Timestamp) {
        let before = self.totals.fingerprint();
        let mut earlier = self.take(key);
        let matched_before = self.matching(earlier.as_deref().and_then(Tracked::workload));
        let matched_now = self.matching(workload.as_deref());
        let (left, joined) = (
            matched_before.iter().filter(|position| !matched_now.contains(position)),
            matched_now.iter().filter(|position| !matched_before.contains(position)),
        );
        let gone = left.clone().next().and_then(|_| earlier.clone());
        self.urgent |= matched_before != matched_now;
        let scaled_to_zero = workload.as_ref().is_some_and(|workload| workload.desired == 0)
            && earlier.as_deref().and_then(Tracked::workload).is_some_and(|earlier| earlier.desired > 0);

        // A new member continues the history of the selector's placeholder, so the timers run on.
        let mut placeholders = Vec::new();
        for &position in joined {
            let selected = &mut self.selectors[position];
            selected.matches += 1;
            selected.member_joined(key);
            let placeholder = self.take(&self.selectors[position].key.clone());
            earlier = earlier.or_else(|| successor(&self.selectors[position], placeholder.as_ref()?));
            placeholders.push((position, placeholder));
        }
        if self.named.contains_key(key) || !matched_now.is_empty() {
            self.place(key.into(), earlier, present(workload), &matched_now, Arrival::Watched, now);
        }
        for (position, placeholder) in placeholders {
            self.update_selector(position, placeholder, None, Arrival::Watched, now);
        }
        for &position in matched_now.iter().filter(|_| scaled_to_zero) {
            self.pass_outage_to_new_members(position, None, now);
        }
        for &position in left {
            self.selectors[position].matches = self.selectors[position].matches.saturating_sub(1);
            let placeholder = self.take(&self.selectors[position].key.clone());
            self.update_selector(position, placeholder, gone.as_deref(), Arrival::Watched, now);
        }
        self.urgent |= self.totals.fingerprint() != before;
    }

    /// Indexes `plan`. Returns the keys of the selectors that the last one had.
    fn index_plan(&mut self, plan: &Arc<ExpectedWorkloads>) -> Vec<Box<str>> {
        self.shared.plan = plan.clone();
        self.named.clear();
        let selectors = plan.expected.iter().filter(|expected| matches!(expected.pick, Pick::Labels(_)));
        let old = std::mem::replace(&mut self.selectors, Vec::with_capacity(selectors.count()));
        for (index, expected) in plan.expected.iter().enumerate() {
            let key: Box<str> = expected.key().into();
            if matches!(expected.pick, Pick::Labels(_)) {
                let known = old.iter().find(|old| old.key == key);
                let (has_served, departure) =
                    known.map(|old| (old.has_served, old.departure.clone())).unwrap_or_default();
                let mut selected = SelectorState {
                    index,
                    key,
                    min_count: expected.min_count,
                    matches: 0,
                    has_served,
                    departure,
                };
                self.stored.iter().for_each(|stored| stored.resume_selector(&mut selected));
                self.selectors.push(selected);
            } else if self.named.get(&key).is_none_or(|other| !plan.expected[*other].critical) {
                self.named.insert(key, index);
            }
        }
        old.into_iter().map(|old| old.key).collect()
    }

    /// Updates a selector's note, outage and placeholder after its members have changed. `gone` is a member
    /// that it has lost.
    fn update_selector(
        &mut self,
        position: usize,
        placeholder: Option<Box<Tracked>>,
        gone: Option<&Tracked>,
        arrival: Arrival,
        now: Timestamp,
    ) {
        if let Some(member) = gone.and_then(Tracked::workload) {
            self.selectors[position].member_left(&member.key, now);
        }
        if gone.is_some()
            || self.new_members(&self.selectors[position]).count() == self.selectors[position].matches
        {
            self.pass_outage_to_new_members(position, gone, now);
        }
        let (key, absence) = (self.selectors[position].key.clone(), self.selectors[position].absence());
        if let Some(absence) = absence {
            let failed =
                gone.filter(|gone| gone.verdict() != Assessment::default()).map(Tracked::copy_for_new_key);
            let placeholder = placeholder.filter(|it| failed.is_none() || it.verdict().degraded.is_some());
            let mut earlier = placeholder.or(failed).or_else(|| gone.map(Tracked::copy_for_new_key));
            if let Some(earlier) = earlier.as_mut().filter(|_| self.selectors[position].has_served) {
                earlier.machine.assume_served();
            }
            self.place(key, earlier, Err(absence), &[position], arrival, now);
        } else if self.selectors[position].matches == 0 {
            // It may match nothing, so its next member is a first install and continues no outage.
            self.selectors[position].has_served = false;
        }
    }

    /// If every member that has been serving is gone or scaled to zero, the new members take over the outage.
    fn pass_outage_to_new_members(&mut self, position: usize, gone: Option<&Tracked>, now: Timestamp) {
        let selected = &self.selectors[position];
        let expected = &self.shared.plan.expected[selected.index];
        let is_scaled_to_zero =
            |it: &Tracked| it.wants_no_pods() && it.workload().is_some_and(|it| expected.selects(it));
        let scaled_to_zero = self.active().filter(|(_, tracked)| is_scaled_to_zero(tracked)).count();
        let new_members: Vec<Box<str>> = self.new_members(selected).map(Into::into).collect();
        if !selected.has_served || new_members.len() + scaled_to_zero < selected.matches {
            return;
        }
        for member in new_members {
            let Some(mut tracked) = self.take(&member) else { continue };
            tracked.machine.take_over_outage(gone.map(|gone| &gone.machine), now);
            self.put(member, tracked, now);
        }
    }

    /// The keys of a selector's members that have never served.
    pub(super) fn new_members(&self, selected: &SelectorState) -> impl Iterator<Item = &str> {
        let expected = &self.shared.plan.expected[selected.index];
        let is_new = |tracked: &Tracked| {
            !tracked.machine.has_served() && tracked.workload().is_some_and(|it| expected.selects(it))
        };
        self.active().filter(move |(_, tracked)| is_new(tracked)).map(|(key, _)| key)
    }

    /// After a start, the selectors whose timers run on from the ledger although their workloads have changed.
    fn predecessors(&self, workloads: &[Arc<Workload>], now: Timestamp) -> Vec<(Box<str>, Box<Tracked>)> {
        let Some(stored) = &self.stored else { return Vec::new() };
        let plan = &self.shared.plan;
        let is_gone = |key: &str| {
            !self.named.contains_key(key) && workloads.iter().all(|workload| *workload.key != *key)
        };
        let find = |selected: &SelectorState| {
            let selector = &plan.expected[selected.index];
            let matches: Vec<_> = workloads.iter().filter(|workload| selector.selects(workload)).collect();
            Some((
                selected.key.clone(),
                Tracked::new(stored.predecessor(selector, plan, &matches, is_gone, now)?),
            ))
        };
        self.selectors.iter().filter_map(find).collect()
    }

    /// The positions in `selectors` of those that match `workload`.
    fn matching(&self, workload: Option<&Workload>) -> Vec<usize> {
        let expected = |position: &usize| &self.shared.plan.expected[self.selectors[*position].index];
        (0..self.selectors.len())
            .filter(|position| workload.is_some_and(|workload| expected(position).selects(workload)))
            .collect()
    }

    /// Tracks `key`, continuing from `earlier` if there is one, and steps it.
    fn place(
        &mut self,
        key: Box<str>,
        earlier: Option<Box<Tracked>>,
        seen: Result<Arc<Workload>, Absence>,
        selectors: &[usize],
        arrival: Arrival,
        now: Timestamp,
    ) {
        let duplicate = self.take(&key);
        let plan = self.shared.plan.clone();
        let named = self.named.get(&key).map(|index| &plan.expected[*index]);
        let selecting = selectors.iter().map(|position| &plan.expected[self.selectors[*position].index]);
        let expecting: Vec<&Expected> = named.into_iter().chain(selecting).collect();
        let mut tracked = earlier.unwrap_or_else(|| {
            Tracked::new(self.new_machine(&key, seen.as_deref().ok(), &expecting, arrival, now))
        });
        tracked.critical = expecting.iter().any(|expected| expected.critical)
            || duplicate.is_some_and(|duplicate| duplicate.critical);
        let applied = named.and_then(|named| named.applied.as_ref());
        if tracked.applied.as_deref() != applied {
            tracked.applied = applied.cloned().map(Box::new);
            tracked.awaits_apply = applied.is_some();
        }
        tracked.set_seen(seen);
        if self.put(key, tracked, now).machine.has_served() {
            selectors.iter().for_each(|position| self.selectors[*position].has_served = true);
        }
    }

    /// The machine for a workload that has no history in this process.
    fn new_machine(
        &self,
        key: &str,
        workload: Option<&Workload>,
        expecting: &[&Expected],
        arrival: Arrival,
        now: Timestamp,
    ) -> Machine {
        if let Some(resumed) = self.stored.as_ref().and_then(|stored| stored.resume(key, now)) {
            return resumed;
        }
        let installed = self.shared.installed;
        let new = workload.is_some_and(|workload| match &self.stored {
            Some(stored) => stored.is_new(workload),
            None => arrival == Arrival::Watched && after(workload.created, JUST_CREATED) > now,
        });
        let mut machine = Machine::new(now);
        if let Some(workload) = workload {
            let applied_by_us = expecting
                .iter()
                .any(|expected| expected.applied.as_ref().is_some_and(|applied| applied.written));
            let may_be_rolling = new || applied_by_us || workload.observed_generation == 0 || !installed;
            // A Deployment that finished its rollout and has since lost every pod is not rolling out.
            let lost_every_pod = workload.progress == Some(Progress::Finished)
                && workload.is_observed()
                && !workload.is_serving();
            if !may_be_rolling || lost_every_pod {
                machine.assume_rolled_out(workload);
            }
        }
        let Some(stored) = &self.stored else { return machine };
        // The ledger lists only workloads with trouble, so an expected one that it lacks was serving. A newly
        // created object inherits that only if it is expected by name and the target version is unchanged, as
        // a new version may add workloads.
        let replaces = |expected: &Expected| {
            matches!(expected.pick, Pick::Name(_)) && !stored.is_behind(&self.shared.plan)
        };
        let was_expected = expecting.iter().any(|expected| !expected.added && (!new || replaces(expected)));
        if installed && was_expected {
            machine.assume_served();
        }
        if was_expected && expecting.iter().any(|expected| expected.critical) {
            stored.presume(key, &mut machine, now);
        }
        machine
    }
}

/// What a selector's new member continues. A selector that had members, and still has too few, keeps its own failure.
fn successor(selected: &SelectorState, placeholder: &Tracked) -> Option<Box<Tracked>> {
    let still_too_few =
        selected.absence().is_some() && matches!(placeholder.seen, Err(Absence::TooFew { .. }));
    (!still_too_few).then(|| placeholder.copy_for_new_key())
}

/// A workload that is being deleted is missing.
fn present(workload: Option<Arc<Workload>>) -> Result<Arc<Workload>, Absence> {
    match workload {
        Some(workload) if workload.deleting => Err(Absence::Deleting),
        other => other.ok_or(Absence::NotFound),
    }
}
