//! Which workloads are tracked, and whose history a new one continues.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Tracker;
use crate::time::after;
use crate::workload::machine::{Absence, Assessment, Gap, Machine};
use crate::workload::object::Progress;
use crate::workload::selected::Selected;
use crate::workload::totals::Totals;
use crate::workload::tracked::Tracked;
use crate::workload::{Expected, Pick, Plan, Workload};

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
        plan: &Arc<Plan>,
        workloads: impl IntoIterator<Item = Arc<Workload>>,
        now: Timestamp,
    ) {
        if let Some(from) = self.unseen_since.take() {
            let gap = Gap { from, until: now };
            self.exceptions.values_mut().for_each(|tracked| tracked.machine.note_gap(gap));
        }
        let mut before = std::mem::take(&mut self.at_rest);
        before.extend(std::mem::take(&mut self.exceptions));
        (self.totals, self.urgent) = (Totals::default(), true);
        let old_selectors = self.follow(plan);

        let workloads: Vec<_> = workloads.into_iter().collect();
        before.extend(self.predecessors(&workloads, now));
        let matched: Vec<_> = workloads.iter().map(|workload| self.matching(Some(workload))).collect();
        matched.iter().flatten().for_each(|at| self.selectors[*at].matches += 1);
        for (workload, matched) in workloads.into_iter().zip(matched) {
            let key = workload.key.clone();
            if self.named.contains_key(&key) || !matched.is_empty() {
                let mut earlier = before.remove(&key);
                for selected in matched.iter().map(|at| &self.selectors[*at]) {
                    earlier = earlier.or_else(|| successor(selected, before.get(&selected.key)?));
                    if selected.absence().is_none() {
                        before.remove(&selected.key);
                    }
                }
                self.place(key, earlier, present(Some(workload)), &matched, Arrival::Listed, now);
            }
        }
        let is_placed = |key: &str| self.at_rest.contains_key(key) || self.exceptions.contains_key(key);
        let missing: Vec<_> = self.named.keys().filter(|key| !is_placed(key)).cloned().collect();
        for key in missing {
            let earlier = before.remove(&key);
            self.place(key, earlier, Err(Absence::NotFound), &[], Arrival::Listed, now);
        }
        for at in 0..self.selectors.len() {
            let Selected { index, key, .. } = &self.selectors[at];
            let was_member =
                |old: &&Tracked| old.workload().is_some_and(|seen| plan.expected[*index].selects(seen));
            let gone =
                before.values().map(Box::as_ref).filter(|_| old_selectors.contains(key)).filter(was_member);
            let gone = gone.max_by_key(|old| (old.verdict().unavailable, old.verdict().degraded.is_some()));
            let stand_in = before.get(key).cloned();
            self.settle_selector(at, stand_in, gone, Arrival::Listed, now);
        }
        self.stored = None;
    }

    /// Takes in a change to the workload `namespace/name`; `None` if it is gone.
    pub fn observe(&mut self, key: &str, workload: Option<Arc<Workload>>, now: Timestamp) {
        let before = self.totals.gist();
        let mut earlier = self.take(key);
        let was = self.matching(earlier.as_deref().and_then(Tracked::workload));
        let is = self.matching(workload.as_deref());
        let (left, joined) =
            (was.iter().filter(|at| !is.contains(at)), is.iter().filter(|at| !was.contains(at)));
        let gone = left.clone().next().and_then(|_| earlier.clone());
        self.urgent |= was != is;
        let switched_off = workload.as_ref().is_some_and(|workload| workload.desired == 0)
            && earlier.as_deref().and_then(Tracked::workload).is_some_and(|was| was.desired > 0);

        // A selector stands in for its last workload and hands over to its next, so their timers run on.
        let mut stand_ins = Vec::new();
        for &at in joined {
            let selected = &mut self.selectors[at];
            selected.matches += 1;
            selected.member_came(key);
            let stand_in = self.take(&self.selectors[at].key.clone());
            earlier = earlier.or_else(|| successor(&self.selectors[at], stand_in.as_ref()?));
            stand_ins.push((at, stand_in));
        }
        if self.named.contains_key(key) || !is.is_empty() {
            self.place(key.into(), earlier, present(workload), &is, Arrival::Watched, now);
        }
        for (at, stand_in) in stand_ins {
            self.settle_selector(at, stand_in, None, Arrival::Watched, now);
        }
        for &at in is.iter().filter(|_| switched_off) {
            self.pass_outage_to_new_members(at, None, now);
        }
        for &at in left {
            self.selectors[at].matches = self.selectors[at].matches.saturating_sub(1);
            let stand_in = self.take(&self.selectors[at].key.clone());
            self.settle_selector(at, stand_in, gone.as_deref(), Arrival::Watched, now);
        }
        self.urgent |= self.totals.gist() != before;
    }

    /// Indexes `plan`. Returns the keys of the selectors that the last one had.
    fn follow(&mut self, plan: &Arc<Plan>) -> Vec<Box<str>> {
        self.shared.plan = plan.clone();
        self.named.clear();
        let old = std::mem::take(&mut self.selectors);
        for (index, expected) in plan.expected.iter().enumerate() {
            let key: Box<str> = expected.key().into();
            if matches!(expected.pick, Pick::Labels(_)) {
                let known = old.iter().find(|old| old.key == key);
                let (has_served, departure) =
                    known.map(|old| (old.has_served, old.departure.clone())).unwrap_or_default();
                let mut selected =
                    Selected { index, key, min_count: expected.min_count, matches: 0, has_served, departure };
                self.stored.iter().for_each(|stored| stored.resume_selector(&mut selected));
                self.selectors.push(selected);
            } else if self.named.get(&key).is_none_or(|other| !plan.expected[*other].critical) {
                self.named.insert(key, index);
            }
        }
        old.into_iter().map(|old| old.key).collect()
    }

    /// Draws the consequences of a change of a selector's members. `gone` is one that it has lost.
    fn settle_selector(
        &mut self,
        at: usize,
        stand_in: Option<Box<Tracked>>,
        gone: Option<&Tracked>,
        arrival: Arrival,
        now: Timestamp,
    ) {
        if let Some(member) = gone.and_then(Tracked::workload) {
            self.selectors[at].member_left(&member.key, now);
        }
        if gone.is_some() || self.new_members(&self.selectors[at]).count() == self.selectors[at].matches {
            self.pass_outage_to_new_members(at, gone, now);
        }
        let (key, absence) = (self.selectors[at].key.clone(), self.selectors[at].absence());
        if let Some(absence) = absence {
            let failed =
                gone.filter(|gone| gone.verdict() != Assessment::default()).map(Tracked::handed_over);
            let stand_in = stand_in.filter(|it| failed.is_none() || it.verdict().degraded.is_some());
            let mut earlier = stand_in.or(failed).or_else(|| gone.map(Tracked::handed_over));
            if let Some(earlier) = earlier.as_mut().filter(|_| self.selectors[at].has_served) {
                earlier.machine.assume_served();
            }
            self.place(key, earlier, Err(absence), &[at], arrival, now);
        }
    }

    /// If no member that has served still wants pods, the members that have not answer for the selector's outage.
    fn pass_outage_to_new_members(&mut self, at: usize, gone: Option<&Tracked>, now: Timestamp) {
        let selected = &self.selectors[at];
        let expected = &self.shared.plan.expected[selected.index];
        let is_off =
            |it: &Tracked| it.wants_no_pods() && it.workload().is_some_and(|it| expected.selects(it));
        let switched_off = self.exceptions().filter(|(_, tracked)| is_off(tracked)).count();
        let new_members: Vec<Box<str>> = self.new_members(selected).map(Into::into).collect();
        if !selected.has_served || new_members.len() + switched_off < selected.matches {
            return;
        }
        for member in new_members {
            let Some(mut tracked) = self.take(&member) else { continue };
            tracked.machine.take_over_outage(gone.map(|gone| &gone.machine), now);
            self.put(member, tracked, now);
        }
    }

    /// The keys of a selector's members that have never served.
    pub(super) fn new_members(&self, selected: &Selected) -> impl Iterator<Item = &str> {
        let expected = &self.shared.plan.expected[selected.index];
        let is_new = |tracked: &Tracked| {
            !tracked.machine.has_served() && tracked.workload().is_some_and(|it| expected.selects(it))
        };
        self.exceptions().filter(move |(_, tracked)| is_new(tracked)).map(|(key, _)| key)
    }

    /// After a start, the selectors whose timers run on from the ledger although their workloads have changed.
    fn predecessors(&self, workloads: &[Arc<Workload>], now: Timestamp) -> Vec<(Box<str>, Box<Tracked>)> {
        let Some(stored) = &self.stored else { return Vec::new() };
        let plan = &self.shared.plan;
        let is_gone = |key: &str| {
            !self.named.contains_key(key) && workloads.iter().all(|workload| *workload.key != *key)
        };
        let find = |selected: &Selected| {
            let selector = &plan.expected[selected.index];
            let matches: Vec<_> = workloads.iter().filter(|workload| selector.selects(workload)).collect();
            Some((
                selected.key.clone(),
                Tracked::new(stored.predecessor(selector, plan, &matches, is_gone, now)?),
            ))
        };
        self.selectors.iter().filter_map(find).collect()
    }

    fn matching(&self, workload: Option<&Workload>) -> Vec<usize> {
        let expected = |at: &usize| &self.shared.plan.expected[self.selectors[*at].index];
        (0..self.selectors.len())
            .filter(|at| workload.is_some_and(|workload| expected(at).selects(workload)))
            .collect()
    }

    fn place(
        &mut self,
        key: Box<str>,
        earlier: Option<Box<Tracked>>,
        seen: Result<Arc<Workload>, Absence>,
        selectors: &[usize],
        arrival: Arrival,
        now: Timestamp,
    ) {
        let twin = self.take(&key);
        let plan = self.shared.plan.clone();
        let named = self.named.get(&key).map(|index| &plan.expected[*index]);
        let selecting = selectors.iter().map(|at| &plan.expected[self.selectors[*at].index]);
        let expecting: Vec<&Expected> = named.into_iter().chain(selecting).collect();
        let mut tracked = earlier.unwrap_or_else(|| {
            Tracked::new(self.newcomer(&key, seen.as_deref().ok(), &expecting, arrival, now))
        });
        tracked.critical =
            expecting.iter().any(|expected| expected.critical) || twin.is_some_and(|twin| twin.critical);
        let applied = named.and_then(|named| named.applied.as_ref());
        if tracked.applied.as_deref() != applied {
            (tracked.applied, tracked.awaited) = (applied.cloned().map(Box::new), applied.is_some());
        }
        tracked.see(seen);
        if self.put(key, tracked, now).machine.has_served() {
            selectors.iter().for_each(|at| self.selectors[*at].has_served = true);
        }
    }

    fn newcomer(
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
            let ours = expecting
                .iter()
                .any(|expected| expected.applied.as_ref().is_some_and(|applied| applied.written));
            let may_be_rolling = new || ours || workload.observed_generation == 0 || !installed;
            // Nothing is on its way for a Deployment that finished long ago and has since lost every pod.
            let fell = workload.progress == Some(Progress::Finished)
                && workload.is_observed()
                && !workload.is_serving();
            if !may_be_rolling || fell {
                machine.assume_rolled_out(workload);
            }
        }
        let Some(stored) = &self.stored else { return machine };
        // The ledger lists exceptions, so one that was expected and is not in it was serving. A new object
        // replaces one that served only if its name was expected, which a new version need not have done.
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
fn successor(selected: &Selected, stand_in: &Tracked) -> Option<Box<Tracked>> {
    let still_too_few = selected.absence().is_some() && matches!(stand_in.seen, Err(Absence::TooFew { .. }));
    (!still_too_few).then(|| stand_in.handed_over())
}

/// A workload that is being deleted is missing.
fn present(workload: Option<Arc<Workload>>) -> Result<Arc<Workload>, Absence> {
    match workload {
        Some(workload) if workload.deleting => Err(Absence::Deleting),
        other => other.ok_or(Absence::NotFound),
    }
}
