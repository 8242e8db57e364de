//! Turns expired timers into a failure, and clears the failure once no part of the workload has one.
//!
//! A timer expires only when both the pods and a live read show that the trouble lasted until its end, so a
//! dead watch can't make a workload Degraded.

use jiff::Timestamp;

use super::failure::Failure;
use super::state::State;
use super::timer::{Context, Timer};
use super::trouble::Trouble;
use crate::Reason;
use crate::ledger::workload::{PodFailure, RolloutState};
use crate::time::after;

impl Trouble {
    /// The timers that end in Degraded, each with its reason.
    pub fn timers(&self, state: &State, cx: &Context) -> Vec<(Reason, Timer)> {
        let (own, rolling_since) = (state.timer(self.failure.is_some(), cx), state.rolling_since());
        let of_replicas = self.replicas.all().flat_map(|replica| replica.timers(rolling_since, cx));
        let of_pods = of_replicas.chain(self.uncreated.timers(rolling_since.is_some(), cx));
        let of_pods = of_pods.filter(|_| self.pods_wanted_from.is_some() || rolling_since.is_some());
        own.into_iter().chain(of_pods.map(|(failure, timer)| (failure.reason(), timer))).collect()
    }

    /// Turns each timer that is known to be over into a failure.
    pub fn end_timers(&mut self, state: &mut State, changed_at: Timestamp, cx: &Context) {
        if let Some(outage) = &mut self.outage {
            outage.published |= outage.timer(cx).is_some_and(|timer| timer.is_over(self.confirmed_at));
        }
        let confirmed = self.pods_as_of.filter(|as_of| *as_of >= changed_at).min(self.confirmed_at);
        let rolling_since = state.rolling_since();
        // The start of each timer that has just ended, and whether it is about the present template.
        let mut ended = Vec::new();
        let mut end = |slot: &mut Option<PodFailure>, timers: Vec<(PodFailure, Timer)>, present: bool| {
            for (failure, timer) in timers.into_iter().filter(|(_, timer)| timer.is_over(confirmed)) {
                *slot = (*slot).max(Some(failure));
                ended.push((timer.since, present));
            }
        };
        if self.pods_wanted_from.is_some() || rolling_since.is_some() {
            let revisions = self.replicas.revisions.clone();
            for replica in self.replicas.all_mut() {
                let timers = replica.timers(rolling_since, cx).collect();
                end(
                    &mut replica.failure,
                    timers,
                    rolling_since.is_none() || revisions.is_present(&replica.revision),
                );
            }
            let timers = self.uncreated.timers(rolling_since.is_some(), cx).collect();
            end(&mut self.uncreated.failure, timers, true);
        }
        if let Some((_, timer)) =
            state.timer(self.failure.is_some(), cx).filter(|(_, timer)| timer.is_over(confirmed))
        {
            ended.push((timer.since, true));
            if let State::Rolling(rollout) = state {
                rollout.pace = RolloutState::Hung;
            }
        }

        if let State::Missing { since } = *state {
            // A workload that was failing has no timer for this, but it is something new once it has lasted.
            ended.extend(
                (self.failure.is_some() && after(since, cx.timeouts.error) <= cx.now)
                    .then_some((since, true)),
            );
        }

        let standing = match state {
            State::Missing { .. } => self.failure.is_some(),
            State::Rolling(rollout) => rollout.pace != RolloutState::Moving,
            State::Settled | State::Short { .. } => false,
        };
        let restored = self.restored.is_some() && self.failure.is_some();
        if !(standing || restored || !ended.is_empty() || self.worst_pod_failure().is_some()) {
            self.failure = None;
            return;
        }
        let failed = self.replicas.all().filter(|replica| replica.failure.is_some());
        let loops = failed.flat_map(|replica| &replica.crashes).filter_map(|log| log.loop_since);
        let since = ended.iter().map(|(since, _)| *since).chain(loops).min().unwrap_or(cx.now);
        let failure = self.failure.get_or_insert(Failure { since, last_failed: since });
        let anew = ended.into_iter().filter_map(|(since, present)| present.then_some(since));
        failure.last_failed = anew.fold(failure.last_failed, Timestamp::max);
    }

    pub fn worst_pod_failure(&self) -> Option<PodFailure> {
        self.replicas.all().filter_map(|replica| replica.failure).max().max(self.uncreated.failure)
    }
}
