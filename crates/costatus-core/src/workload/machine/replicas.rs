//! All the replicas of one workload. Each step matches the pods to them: a new pod takes over the replica of
//! the pod that it most likely replaces, and with it that replica's timers and failure.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::counts::Counts;
use super::crashes::{Crash, Freshness};
use super::misscheduled::Misscheduled;
use super::replica::{Replica, ReplicaInputs, ReplicaState};
use super::revision::Revisions;
use crate::ledger::workload::PodFailure;
use crate::workload::Workload;
use crate::workload::pods::{Cause, Lifecycle, Pod, PodList};

#[derive(Clone, Debug, Default)]
pub(super) struct Replicas {
    /// The replicas that have a live pod, by its UID.
    pub live: BTreeMap<Box<str>, Replica>,
    /// The replicas whose pod has gone, and that wait for a replacement.
    pub unreplaced: Vec<Replica>,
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
        self.live.values().chain(&self.unreplaced)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Replica> {
        self.live.values_mut().chain(&mut self.unreplaced)
    }

    /// The live ones of the present template.
    pub fn present(&self) -> impl Iterator<Item = &Replica> + Clone {
        self.live.values().filter(|replica| self.revisions.is_present(&replica.revision))
    }

    /// Updates the replicas from the pods, and returns the new crashes. A pod that replaces no known pod
    /// inherits `uncreated`, the failure about pods that did not exist.
    pub fn step(
        &mut self,
        workload: &Workload,
        counts: Counts,
        pods: &PodList,
        uncreated: Option<PodFailure>,
        inputs: &ReplicaInputs,
    ) -> Vec<CrashOf> {
        self.revisions.step(workload, pods, inputs.changed_at);
        let by_uid: BTreeMap<&str, &Pod> = pods.all.iter().map(|pod| (&*pod.uid, *pod)).collect();
        let is_live = |uid: &str| by_uid.get(uid).is_some_and(|pod| pod.is_live());
        let gone: Vec<_> = self.live.extract_if(.., |uid, _| !is_live(uid)).collect();
        for (uid, mut replica) in gone {
            replica.lose_pod(by_uid.get(&*uid).copied(), inputs.cx.now);
            self.unreplaced.push(replica);
        }
        self.note_rejected_pod(pods, inputs);
        let terminating = pods.all.iter().filter(|pod| pod.is_terminating());
        let since = |pod: &Pod| {
            self.terminating_since.get(&pod.uid).map_or(inputs.cx.now, |at| inputs.cx.now.min(*at))
        };
        self.terminating_since = terminating.map(|pod| (pod.uid.clone(), since(pod))).collect();

        // A Deployment does not say which pod replaces which. An unready or a young one is the likeliest.
        let mut unknown: Vec<_> = pods.live().filter(|pod| !self.live.contains_key(&pod.uid)).collect();
        unknown.sort_by_key(|pod| (pod.ready, Reverse(pod.created)));
        for pod in unknown {
            let replica = self.replacement(pod, uncreated);
            self.live.insert(pod.uid.clone(), replica);
        }

        let misscheduled = self.misscheduled.step(workload, counts, pods, &self.live, inputs.cx.now);
        let mut crashes = Vec::new();
        for pod in pods.live() {
            let Some(replica) = self.live.get_mut(&pod.uid) else { continue };
            let present_template = self.revisions.is_present(&pod.revision);
            let new_crashes = replica.step(pod, misscheduled.contains(&*pod.uid), inputs);
            crashes.extend(new_crashes.into_iter().map(|crash| CrashOf { crash, present_template }));
        }
        if workload.is_observed() {
            self.drop_unwanted(workload, counts, pods, inputs);
        }
        self.unreplaced.iter_mut().for_each(|replica| replica.track_unavailable_time(None, inputs));
        crashes
    }

    fn replacement(&mut self, pod: &Pod, uncreated: Option<PodFailure>) -> Replica {
        self.sort_unreplaced();
        let mut replica =
            match self.unreplaced.iter().position(|replica| replica.slot.as_deref() == pod.slot()) {
                Some(at) => Replica { is_replacement: true, ..self.unreplaced.remove(at) },
                None => Replica { failure: uncreated, ..Replica::default() },
            };
        replica.assign(pod);
        replica
    }

    /// Puts the worst and oldest trouble first, so that it is the first to pass to a new pod.
    pub(super) fn sort_unreplaced(&mut self) {
        self.unreplaced.sort_by_key(|replica| {
            (
                replica.failure.is_none(),
                replica.fault.is_none(),
                replica.unavailable_time.running_since.unwrap_or(Timestamp::MAX),
            )
        });
    }

    /// A controller replaces a rejected pod at once, so we may never have seen that pod live.
    fn note_rejected_pod(&mut self, pods: &PodList, inputs: &ReplicaInputs) {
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
        let known = self
            .unreplaced
            .iter()
            .any(|it| it.pod == newest.name && it.fault.is_some_and(|fault| fault.showing));
        // One that had been replaced before we began to follow the pods may be weeks old.
        if !known && (!replaced || inputs.freshness == Freshness::Continuous) {
            let mut replica = self.replacement(newest, None);
            replica.lose_pod(Some(newest), inputs.cx.now);
            self.unreplaced.push(replica);
        }
    }

    /// Gives a failure that was about the whole workload to the replicas that are not available.
    /// Returns false if there are none.
    pub fn fail_unavailable(&mut self, failure: PodFailure) -> bool {
        let mut any = false;
        for replica in self.all_mut() {
            if !matches!(replica.state, ReplicaState::Available(_) | ReplicaState::Misscheduled) {
                replica.failure = replica.failure.max(Some(failure));
                any = true;
            }
        }
        any
    }

    /// The workload has gone. If it comes back with the same template, its failing pods have to prove themselves.
    pub fn keep_only_failures(&mut self, now: Timestamp) {
        self.unreplaced.extend(std::mem::take(&mut self.live).into_values());
        self.unreplaced.retain(|replica| replica.failure.is_some());
        self.unreplaced.iter_mut().for_each(|replica| replica.lose_pod(None, now));
    }

    /// While the pods are not read, only the crashes that could still become a loop are worth keeping.
    pub fn keep_only_recent_crashes(&mut self, now: Timestamp) {
        self.unreplaced.clear();
        self.live.retain(|_, replica| {
            replica.crashes.retain(|log| log.forgotten_at().is_some_and(|at| at > now));
            // The pod is no longer observed, so its state would go stale.
            replica.keep_only_crashes();
            !replica.crashes.is_empty()
        });
    }
}
