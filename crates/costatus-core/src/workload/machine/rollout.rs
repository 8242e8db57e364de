//! A rollout, and whether it makes progress.

use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;

use super::counts::Counts;
use super::replicas::Replicas;
use super::timer::{Context, Timer};
use crate::ledger::workload::RolloutState;
use crate::time::after;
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
    pub best: Option<u32>,
    pub pace: RolloutState,
    /// How many of the pods behind `best` may go without being missed, and until when.
    scaled_down: Option<(u32, Timestamp)>,
}

impl Rollout {
    pub fn new(since: Timestamp, pace: RolloutState) -> Self {
        Self { began: since, since, best: None, pace, scaled_down: None }
    }

    /// Moves the mark so that a change of the wanted pods neither is progress nor hides any.
    ///
    /// At 20 of 40, a 41st node makes it 21. If 20 nodes go instead, it follows the available pods down, by up to 20.
    pub fn rescale(&mut self, kind: WorkloadKind, before: Counts, counts: Counts, now: Timestamp) {
        // A node that leaves or returns with an old pod changes nothing.
        let wanted_new = |counts: Counts| counts.desired.saturating_sub(counts.old);
        let change = |from: Counts, to: Counts| {
            to.desired.saturating_sub(from.desired).min(wanted_new(to).saturating_sub(wanted_new(from)))
        };
        let (added, removed) = (change(before, counts), change(counts, before));
        if kind == WorkloadKind::DaemonSet && counts.old > 0 {
            // A new node's pod replaces no old one.
            self.best = self.best.map(|best| best.saturating_add(added));
        }
        if removed > 0 {
            let earlier = self.scaled_down.map_or(0, |(pods, _)| pods);
            self.scaled_down = Some((earlier.saturating_add(removed), after(now, SCALING_SETTLES)));
        }
    }

    /// Returns whether it has made progress.
    pub fn step(&mut self, workload: &Workload, replicas: &Replicas, now: Timestamp) -> bool {
        // Until then, the counts are about the previous spec.
        if !workload.is_observed() {
            return false;
        }
        let count = |pods: usize| u32::try_from(pods).unwrap_or(u32::MAX);
        // The counts alone give too few if old pods are unavailable.
        let by_pods = count(replicas.present().filter(|replica| replica.is_available()).count());
        let available = workload.available.saturating_sub(workload.old).max(by_pods.min(workload.updated));
        let best = self.best.get_or_insert(available);
        self.scaled_down.take_if(|(_, until)| *until < now);
        if let Some((unwanted, _)) = &mut self.scaled_down {
            let gone = best.saturating_sub(available).min(*unwanted);
            (*best, *unwanted) = (*best - gone, *unwanted - gone);
        }
        if workload.kind != WorkloadKind::DaemonSet && replicas.present().next().is_some() {
            // Replacing the pods of lost nodes is progress, but replacing one pod again and again is not.
            let survivors = count(replicas.present().filter(|replica| replica.has_served).count());
            *best = (*best).min(survivors.max(available).saturating_add(1));
        }
        let progressed = available > *best;
        if progressed {
            (*best, self.since, self.pace) = (available, now, RolloutState::Moving);
        }
        progressed
    }

    pub fn timer(&self, cx: &Context) -> Option<Timer> {
        (self.pace != RolloutState::Hung).then(|| cx.extended_timer(self.since, cx.timeouts.rollout))
    }
}
