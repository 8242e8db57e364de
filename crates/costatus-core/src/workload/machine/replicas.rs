//! All the replicas of one workload: which pod replaces which, and which are still wanted.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::counts::Counts;
use super::crashes::{Crash, Freshness};
use super::misscheduled::Misscheduled;
use super::replica::{Presence, Replica, Setting};
use super::revision::Revisions;
use crate::ledger::workload::PodFailure;
use crate::workload::Workload;
use crate::workload::pods::{Cause, Lifecycle, Pod, PodList};

#[derive(Clone, Debug, Default)]
pub(super) struct Replicas {
    /// By the UID of their pod.
    pub live: BTreeMap<Box<str>, Replica>,
    /// Those whose pod has gone, and that are still wanted.
    pub vacant: Vec<Replica>,
    pub revisions: Revisions,
    pub misscheduled: Misscheduled,
    /// When each terminating pod was first seen so, by its UID.
    pub terminating_since: BTreeMap<Box<str>, Timestamp>,
    /// The creation time and UID of the newest rejected pod that has been replaced.
    last_rejected: Option<(Timestamp, Box<str>)>,
}

/// A crash of one of the workload's pods.
pub(super) struct CrashOf {
    pub crash: Crash,
    pub present_template: bool,
}

impl Replicas {
    pub fn all(&self) -> impl Iterator<Item = &Replica> + Clone {
        self.live.values().chain(&self.vacant)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Replica> {
        self.live.values_mut().chain(&mut self.vacant)
    }

    /// The live ones of the present template.
    pub fn present(&self) -> impl Iterator<Item = &Replica> + Clone {
        self.live.values().filter(|replica| self.revisions.is_present(&replica.revision))
    }

    /// Takes in the pods. One that replaces no known pod takes on `uncreated`, the failure about pods that did not exist.
    pub fn step(
        &mut self,
        workload: &Workload,
        counts: Counts,
        pods: &PodList,
        uncreated: Option<PodFailure>,
        setting: &Setting,
    ) -> Vec<CrashOf> {
        self.revisions.step(workload, pods, setting.changed_at);
        let by_uid: BTreeMap<&str, &Pod> = pods.all.iter().map(|pod| (&*pod.uid, *pod)).collect();
        let is_live = |uid: &str| by_uid.get(uid).is_some_and(|pod| pod.is_live());
        let gone: Vec<_> = self.live.extract_if(.., |uid, _| !is_live(uid)).collect();
        for (uid, mut replica) in gone {
            replica.vacate(by_uid.get(&*uid).copied(), setting.cx.now);
            self.vacant.push(replica);
        }
        self.take_in_rejection(pods, setting);
        let terminating = pods.all.iter().filter(|pod| pod.is_terminating());
        let since = |pod: &Pod| {
            self.terminating_since.get(&pod.uid).map_or(setting.cx.now, |at| setting.cx.now.min(*at))
        };
        self.terminating_since = terminating.map(|pod| (pod.uid.clone(), since(pod))).collect();

        // A Deployment does not say which pod replaces which. An unready or a young one is the likeliest.
        let mut unknown: Vec<_> = pods.live().filter(|pod| !self.live.contains_key(&pod.uid)).collect();
        unknown.sort_by_key(|pod| (pod.ready, Reverse(pod.created)));
        for pod in unknown {
            let replica = self.replacement(pod, uncreated);
            self.live.insert(pod.uid.clone(), replica);
        }

        let misscheduled = self.misscheduled.step(workload, counts, pods, &self.live, setting.cx.now);
        let mut crashes = Vec::new();
        for pod in pods.live() {
            let Some(replica) = self.live.get_mut(&pod.uid) else { continue };
            let present_template = self.revisions.is_present(&pod.revision);
            let news = replica.step(pod, misscheduled.contains(&*pod.uid), setting);
            crashes.extend(news.into_iter().map(|crash| CrashOf { crash, present_template }));
        }
        if workload.is_observed() {
            self.drop_unwanted(workload, counts, pods, setting);
        }
        self.vacant.iter_mut().for_each(|replica| replica.time_absence(None, setting));
        crashes
    }

    fn replacement(&mut self, pod: &Pod, uncreated: Option<PodFailure>) -> Replica {
        self.sort_vacant();
        let mut replica = match self.vacant.iter().position(|replica| replica.slot.as_deref() == pod.slot()) {
            Some(at) => Replica { is_replacement: true, ..self.vacant.remove(at) },
            None => Replica { failure: uncreated, ..Replica::default() },
        };
        replica.assign(pod);
        replica
    }

    /// The worst and oldest trouble first.
    pub(super) fn sort_vacant(&mut self) {
        self.vacant.sort_by_key(|replica| {
            (
                replica.failure.is_none(),
                replica.fault.is_none(),
                replica.away.running_since.unwrap_or(Timestamp::MAX),
            )
        });
    }

    /// A controller replaces a rejected pod at once, so we may never have seen that pod live.
    fn take_in_rejection(&mut self, pods: &PodList, setting: &Setting) {
        let finished = pods.all.iter().filter(|pod| pod.lifecycle == Lifecycle::Finished);
        let rejected = finished.filter(|pod| pod.cause.as_ref().is_some_and(Cause::is_fault));
        let Some(newest) = rejected.max_by_key(|pod| (pod.created, &pod.uid)) else { return };
        let mark = Some((newest.created, newest.uid.clone()));
        if mark <= self.last_rejected {
            return;
        }
        let replaced = pods.live().any(|pod| pod.slot() == newest.slot() && pod.created >= newest.created);
        if replaced {
            self.last_rejected = mark;
        }
        let known =
            self.vacant.iter().any(|it| it.pod == newest.name && it.fault.is_some_and(|fault| fault.showing));
        // One that had been replaced before we began to follow the pods may be weeks old.
        if !known && (!replaced || setting.fresh == Freshness::Followed) {
            let mut replica = self.replacement(newest, None);
            replica.vacate(Some(newest), setting.cx.now);
            self.vacant.push(replica);
        }
    }

    /// Gives a failure that was about the whole workload to the replicas that are not available.
    /// Returns false if there are none.
    pub fn hand_over(&mut self, failure: PodFailure) -> bool {
        let mut any = false;
        for replica in self.all_mut() {
            if !matches!(replica.presence, Presence::Available(_) | Presence::Misscheduled) {
                (replica.failure, any) = (replica.failure.max(Some(failure)), true);
            }
        }
        any
    }

    /// The workload has gone. If it comes back with the same template, its failing pods have to prove themselves.
    pub fn keep_only_failures(&mut self, now: Timestamp) {
        self.vacant.extend(std::mem::take(&mut self.live).into_values());
        self.vacant.retain(|replica| replica.failure.is_some());
        self.vacant.iter_mut().for_each(|replica| replica.vacate(None, now));
    }

    /// While the pods are not read, only the crashes that could still become a loop are worth keeping.
    pub fn keep_only_recent_crashes(&mut self, now: Timestamp) {
        self.vacant.clear();
        self.live.retain(|_, replica| {
            replica.crashes.retain(|log| log.forgotten_at().is_some_and(|at| at > now));
            // What it does from now on is not seen.
            (replica.presence, replica.away, replica.losses, replica.fault) = Default::default();
            !replica.crashes.is_empty()
        });
    }
}
