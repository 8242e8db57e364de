//! A rollout, and whether it makes progress. Progress is a new highest number of available pods of the
//! present template, so a pod that flaps can't keep a stuck rollout from being called hung.

use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;

use super::counts::Counts;
use super::replica::Replica;
use super::replicas::Replicas;
use crate::ledger::workload::RolloutState;
use crate::time::after;
use crate::timer::{Context, Timer};
use crate::workload::Workload;

/// How long a controller may take to remove the pods that scaling no longer wants.
const SCALING_SETTLES: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug)]
pub(super) struct Rollout {
    pub began: Timestamp,
    /// When it began, or last made progress.
    pub since: Timestamp,
    /// Progress is having more available pods of the present template than this.
    /// `None` until the controller has seen the template.
    pub most_available: Option<u32>,
    pub state: RolloutState,
    /// After scaling down: by how much `most_available` may still fall, and until when.
    scaled_down: Option<(u32, Timestamp)>,
}

impl Rollout {
    pub fn new(since: Timestamp, state: RolloutState) -> Self {
        Self { began: since, since, most_available: None, state, scaled_down: None }
    }

    /// Adjusts `most_available` when the number of wanted pods changes, so that scaling neither looks like
    /// progress nor hides any.
    ///
    /// At 20 of 40 pods, a 41st node makes it 21. If 20 nodes go instead, it follows the available pods down,
    /// by up to 20.
    pub fn rescale(&mut self, kind: WorkloadKind, before: Counts, counts: Counts, now: Timestamp) {
        // A node that leaves or returns with an old pod changes nothing.
        let wanted_new = |counts: Counts| counts.desired.saturating_sub(counts.old);
        let change = |from: Counts, to: Counts| {
            to.desired.saturating_sub(from.desired).min(wanted_new(to).saturating_sub(wanted_new(from)))
        };
        let (added, removed) = (change(before, counts), change(counts, before));
        if kind == WorkloadKind::DaemonSet && counts.old > 0 {
            // A new node's pod replaces no old one.
            self.most_available = self.most_available.map(|most| most.saturating_add(added));
        }
        if removed > 0 {
            let earlier = self.scaled_down.map_or(0, |(pods, _)| pods);
            self.scaled_down = Some((earlier.saturating_add(removed), after(now, SCALING_SETTLES)));
        }
    }

    /// Returns whether the rollout has made progress.
    pub fn step(&mut self, workload: &Workload, replicas: &Replicas, now: Timestamp) -> bool {
        // Until the controller has observed the spec, the counts are about the previous one.
        if !workload.is_observed() {
            return false;
        }
        let count = |pods: usize| u32::try_from(pods).unwrap_or(u32::MAX);
        // The counts alone give too few if old pods are unavailable.
        let by_pods = count(replicas.present().filter(|replica| replica.is_available()).count());
        let available = workload.available.saturating_sub(workload.old).max(by_pods.min(workload.updated));
        let most_available = self.most_available.get_or_insert(available);
        self.scaled_down.take_if(|(_, until)| *until < now);
        if let Some((unwanted, _)) = &mut self.scaled_down {
            let gone = most_available.saturating_sub(available).min(*unwanted);
            *most_available -= gone;
            *unwanted -= gone;
        }
        if workload.kind != WorkloadKind::DaemonSet && replicas.present().next().is_some() {
            // Replacing the pods of lost nodes is progress, but replacing one pod again and again is not.
            let survivors = count(replicas.present().filter(|replica| replica.has_served).count());
            *most_available = (*most_available).min(survivors.max(available).saturating_add(1));
        }
        let progressed = available > *most_available;
        if progressed {
            *most_available = available;
            self.since = now;
            self.state = RolloutState::Moving;
        }
        progressed
    }

    /// Counts a pod that has become available unseen, after `from`, as progress. The rollout may even have finished
    /// then, and lost a pod since. It is no proof, so it ends no failure.
    pub fn close_gap(&mut self, from: Timestamp, replicas: &Replicas, now: Timestamp) {
        let available = replicas.present().filter(|replica| replica.is_available());
        let ready_since = available.filter_map(Replica::readiness).map(|readiness| readiness.since);
        // A time in the future, which has been cut to `now`, comes from a wrong clock.
        let unseen = ready_since.filter(|at| from < *at && *at < now);
        self.since = unseen.fold(self.since, Timestamp::max);
    }

    pub fn timer(&self, cx: &Context) -> Option<Timer> {
        (self.state != RolloutState::Hung).then(|| cx.extended_timer(self.since, cx.timeouts.rollout))
    }
}
