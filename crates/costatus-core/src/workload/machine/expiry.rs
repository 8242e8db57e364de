//! Turns expired timers into a failure, and clears the failure once no part of the workload has one.
//!
//! A timer expires only when both the pods and a live read show that the trouble lasted until its end, so a
//! dead watch can't make a workload Degraded.

use jiff::Timestamp;

use super::failure::Failure;
use super::state::State;
use super::trouble::Trouble;
use crate::Reason;
use crate::ledger::workload::{PodFailure, RolloutState};
use crate::time::after;
use crate::timer::{Context, Timer};

/// A timer that has just expired.
struct Expired {
    since: Timestamp,
    /// False if it is about a pod of an old template.
    of_present_template: bool,
}

impl Trouble {
    /// The timers that end in Degraded, each with its reason.
    pub fn timers(&self, state: &State, cx: &Context) -> Vec<(Reason, Timer)> {
        let (own, rolling_since) = (state.timer(self.failure.is_some(), cx), state.rolling_since());
        let of_replicas = self.replicas.all().flat_map(|replica| replica.timers(rolling_since, cx));
        let of_pods = of_replicas.chain(self.uncreated.timers(rolling_since.is_some(), cx));
        let of_pods = of_pods.filter(|_| self.pods_wanted_from.is_some() || rolling_since.is_some());
        own.into_iter().chain(of_pods.map(|(failure, timer)| (failure.reason(), timer))).collect()
    }

    /// Turns each timer that is confirmed to have expired into a failure.
    pub fn expire_timers(&mut self, state: &mut State, changed_at: Timestamp, cx: &Context) {
        if let Some(outage) = &mut self.outage {
            outage.published |= outage.timer(cx).is_some_and(|timer| timer.is_over(self.confirmed_at));
        }
        // Pods that are older than the counts confirm nothing.
        let confirmed = self.pods_as_of.filter(|as_of| *as_of >= changed_at).min(self.confirmed_at);
        let rolling_since = state.rolling_since();
        let mut expired = Vec::new();
        if self.pods_wanted_from.is_some() || rolling_since.is_some() {
            let revisions = self.replicas.revisions.clone();
            for replica in self.replicas.all_mut() {
                let of_present_template = rolling_since.is_none() || revisions.is_present(&replica.revision);
                let timers: Vec<_> = replica.timers(rolling_since, cx).collect();
                for (failure, timer) in timers.into_iter().filter(|(_, timer)| timer.is_over(confirmed)) {
                    replica.failure = replica.failure.max(Some(failure));
                    expired.push(Expired { since: timer.since, of_present_template });
                }
            }
            let timers: Vec<_> = self.uncreated.timers(rolling_since.is_some(), cx).collect();
            for (failure, timer) in timers.into_iter().filter(|(_, timer)| timer.is_over(confirmed)) {
                self.uncreated.failure = self.uncreated.failure.max(Some(failure));
                expired.push(Expired { since: timer.since, of_present_template: true });
            }
        }
        if let Some((_, timer)) =
            state.timer(self.failure.is_some(), cx).filter(|(_, timer)| timer.is_over(confirmed))
        {
            expired.push(Expired { since: timer.since, of_present_template: true });
            if let State::Rolling(rollout) = state {
                rollout.state = RolloutState::Hung;
            }
        }
        // A workload that goes missing while it is failing has no timer. After `error`, that counts as a new
        // failure all the same.
        if let State::Missing { since } = *state
            && self.failure.is_some()
            && after(since, cx.timeouts.error) <= cx.now
        {
            expired.push(Expired { since, of_present_template: true });
        }
        self.update_failure(state, &expired, cx.now);
    }

    /// Starts, renews or clears the workload's failure, according to the failures of its parts.
    fn update_failure(&mut self, state: &State, expired: &[Expired], now: Timestamp) {
        let workload_failed = match state {
            State::Missing { .. } => self.failure.is_some(),
            State::Rolling(rollout) => rollout.state != RolloutState::Moving,
            State::Settled | State::Short { .. } => false,
        };
        let restored = self.restored.is_some() && self.failure.is_some();
        if !workload_failed && !restored && expired.is_empty() && self.worst_pod_failure().is_none() {
            self.failure = None;
            return;
        }
        let failed = self.replicas.all().filter(|replica| replica.failure.is_some());
        let loops = failed.flat_map(|replica| &replica.crashes).filter_map(|log| log.loop_since);
        let since = expired.iter().map(|timer| timer.since).chain(loops).min().unwrap_or(now);
        let failure = self.failure.get_or_insert(Failure { since, last_failed: since });
        let new_failures = expired.iter().filter(|timer| timer.of_present_template).map(|timer| timer.since);
        failure.last_failed = new_failures.fold(failure.last_failed, Timestamp::max);
    }

    pub fn worst_pod_failure(&self) -> Option<PodFailure> {
        self.replicas.all().filter_map(|replica| replica.failure).max().max(self.uncreated.failure)
    }
}
