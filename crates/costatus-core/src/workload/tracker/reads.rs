//! The reads that the tracked workloads need, and their results. The tracker does no I/O: the reconciler asks
//! what is due, reads it, and hands back the answer. Pods and warnings are read once for a whole namespace.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{Tracker, namespace_of};
use crate::time::after;
use crate::workload::pods::{Namespace, Warnings};
use crate::workload::selected::SelectorState;
use crate::workload::{Event, Expected, Found, LiveRead, Pick, Pod, PodAccess};

impl Tracker {
    /// When [`Self::advance`], [`Self::live_reads`] or [`Self::warning_reads`] next has something to do.
    /// Live reads are left out unless `can_read`.
    pub fn deadline(&self, can_read: bool) -> Option<Timestamp> {
        let of_workloads = self.active().flat_map(|(key, tracked)| {
            [
                tracked.needs().step,
                tracked.next_live_read().filter(|_| can_read),
                self.next_warning_read(key, tracked.needs().warnings),
            ]
        });
        of_workloads.flatten().chain(self.selectors.iter().filter_map(SelectorState::note_ends)).min()
    }

    /// Up to `most` of the live reads that are due, the longest waiting first. Answer each with [`Self::live_read_done`].
    pub fn live_reads(&mut self, most: usize, now: Timestamp) -> Vec<LiveRead> {
        let all = self.active().filter_map(|(key, tracked)| Some((tracked.next_live_read()?, key)));
        let mut due: Vec<(_, Box<str>)> =
            all.filter(|(at, _)| *at <= now).map(|(at, key)| (at, key.into())).collect();
        due.sort_unstable();
        let start = |(_, key): (Timestamp, Box<str>)| {
            let what = match self
                .selectors
                .iter()
                .filter(|selected| selected.key == key)
                .max_by_key(|it| it.min_count)
            {
                Some(selected) => self.shared.plan.expected[selected.index].clone(),
                None => key
                    .split_once('/')
                    .map(|(namespace, name)| Expected::new(namespace, Pick::Name(name.into())))?,
            };
            self.active.get_mut(&key)?.start_live_read();
            Some(LiveRead { what, at: now })
        };
        due.into_iter().take(most).filter_map(start).collect()
    }

    /// Records what a live read found.
    pub fn live_read_done(&mut self, read: &LiveRead, found: &Found, now: Timestamp) {
        let key: Box<str> = read.what.key().into();
        if let Some(tracked) = self.active.get_mut(&key) {
            tracked.end_live_read(read, found, now);
            self.step_all(vec![key], now);
        }
    }

    /// The namespaces whose pods must be read now. What is known of any others is dropped.
    pub fn pod_namespaces(&mut self, now: Timestamp) -> BTreeSet<Box<str>> {
        let (mut now_wanted, mut soon_wanted, mut warned) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (key, tracked) in self.active() {
            let needs = tracked.needs();
            match needs.pods {
                Some(from) if from <= now => now_wanted.insert(namespace_of(key)),
                Some(_) => soon_wanted.insert(namespace_of(key)),
                None => false,
            };
            warned.extend(needs.warnings.map(|_| namespace_of(key)));
        }
        let is_read = |name: &&str| {
            self.shared.namespaces.get(*name).is_some_and(|it| it.access != PodAccess::Unanswered)
        };
        let wanted: BTreeSet<Box<str>> =
            now_wanted.into_iter().chain(soon_wanted.into_iter().filter(is_read)).map(Into::into).collect();
        let warned: BTreeSet<Box<str>> = warned.into_iter().map(Into::into).collect();
        self.shared.namespaces.retain(|name, namespace| {
            if !wanted.contains(name) {
                namespace.access = PodAccess::Unanswered;
                namespace.clear_pods();
            }
            wanted.contains(name) || warned.contains(name)
        });
        self.free_empty_maps();
        wanted
    }

    /// A map that has become empty keeps its last node. Thousands of trackers are idle, and that would be a tenth of
    /// their memory.
    fn free_empty_maps(&mut self) {
        if self.shared.namespaces.is_empty() {
            self.shared.namespaces.clear();
        }
        if self.active.is_empty() {
            self.active.clear();
        }
    }

    /// How often to list pods that may not be watched.
    pub fn pod_poll_period(&self) -> Duration {
        (self.shared.plan.timeouts.error / 8).clamp(Duration::from_secs(1), Duration::from_secs(15))
    }

    /// Records all the pods of a namespace, by their keys.
    pub fn set_pods(
        &mut self,
        namespace: &str,
        access: PodAccess,
        pods: Vec<(Arc<str>, Arc<Pod>)>,
        now: Timestamp,
    ) {
        let known = self.shared.namespaces.entry(namespace.into()).or_default();
        if pods.is_empty() && known.access == access && access != PodAccess::Watched {
            return;
        }
        known.access = access;
        known.clear_pods();
        for (key, pod) in pods {
            known.set_pod(self.kind, &key, Some(pod));
        }
        self.step_all(self.active_with_prefix(&format!("{namespace}/")).map(Into::into).collect(), now);
    }

    /// Records changes to the pods of a namespace that is watched. `None` is a pod that has gone.
    pub fn change_pods(
        &mut self,
        namespace: &str,
        changes: Vec<(Box<str>, Option<Arc<Pod>>)>,
        now: Timestamp,
    ) {
        let Some(known) = self.shared.namespaces.get_mut(namespace) else { return };
        let owners: BTreeSet<_> =
            changes.into_iter().flat_map(|(key, pod)| known.set_pod(self.kind, &key, pod)).collect();
        let mut keys = Vec::new();
        for owner in owners {
            let start = format!("{namespace}/{owner}");
            let meant = self
                .active_with_prefix(&start)
                .take_while(|key| Namespace::is_owner_key_of(&owner, &key[namespace.len() + 1..]));
            keys.extend(meant.map(Box::from));
        }
        self.step_all(keys, now);
    }

    /// The namespaces whose warnings are due to be read. Answer each with [`Self::set_warnings`].
    pub fn warning_reads(&mut self, now: Timestamp) -> BTreeSet<Box<str>> {
        for namespace in self.shared.namespaces.values_mut() {
            // The clock has been set back.
            namespace.warnings_asked.take_if(|asked| *asked > now);
        }
        let is_due = |key, from| self.next_warning_read(key, from).is_some_and(|at| at <= now);
        let due = self.active().filter(|(key, tracked)| is_due(key, tracked.needs().warnings));
        let due: BTreeSet<Box<str>> = due.map(|(key, _)| namespace_of(key).into()).collect();
        for name in &due {
            self.shared.namespaces.entry(name.clone()).or_default().warnings_asked = Some(now);
        }
        due
    }

    /// Records the Events of a namespace, or why they can't be read.
    pub fn set_warnings(&mut self, namespace: &str, events: Result<Vec<Event>, String>, now: Timestamp) {
        let Some(known) = self.shared.namespaces.get_mut(namespace) else { return };
        known.warnings = events.map_or_else(Warnings::Unreadable, Warnings::new);
        self.step_all(self.active_with_prefix(&format!("{namespace}/")).map(Into::into).collect(), now);
    }

    fn next_warning_read(&self, key: &str, wanted_from: Option<Timestamp>) -> Option<Timestamp> {
        let period =
            (self.shared.plan.timeouts.error / 4).clamp(Duration::from_secs(1), Duration::from_secs(30));
        let asked =
            self.shared.namespaces.get(namespace_of(key)).and_then(|namespace| namespace.warnings_asked);
        Some(wanted_from?).max(asked.map(|asked| after(asked, period)))
    }

    fn active_with_prefix<'a>(&'a self, start: &'a str) -> impl Iterator<Item = &'a str> {
        let from_start = self.active.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        from_start.map(|(key, _)| &**key).take_while(move |key| key.starts_with(start))
    }
}
