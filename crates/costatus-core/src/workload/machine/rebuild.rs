//! After a restart, works out from the first read of the pods what the ledger left out: which pods a
//! published failure is about, and when an outage began.

use jiff::Timestamp;

use super::counts::Counts;
use super::outage::Outage;
use super::replica::Replica;
use super::restored::{Detail, Restored};
use super::state::State;
use super::trouble::Trouble;
use crate::Reason;
use crate::ledger::workload::{OutageKind, PodFailure, RolloutState};
use crate::timer::Stopwatch;

impl Trouble {
    /// Finds, in the first pods that are read after a restart, what the ledger left out.
    pub(super) fn rebuild(&mut self, restored: &Restored, state: &mut State, counts: Counts) {
        let reason = restored.published.degraded.as_ref().map(|(reason, _)| reason);
        if let Some(outage) =
            self.outage.as_mut().filter(|outage| reason.is_some() && outage.since >= restored.written_at)
        {
            // A pending outage is not stored during a published crash loop. The pods show its present stretch.
            let last_loss =
                self.replicas.all().filter_map(|replica| replica.unavailable_time.running_since).max();
            if let Some(last_loss) = last_loss.filter(|at| outage.down.running_since > Some(*at)) {
                outage.since = outage.since.min(last_loss);
                outage.down.running_since = Some(last_loss);
            }
        }
        let (degraded, may_be_failing) = match restored.detail {
            Detail::Whole => return,
            Detail::Summary => (reason.is_some(), reason == Some(&Reason::PodsFailing)),
            Detail::Omitted { degraded, unavailable } => {
                self.rebuild_omitted_outage(unavailable, restored.written_at);
                self.failure = degraded;
                (degraded.is_some(), degraded.is_some())
            }
        };
        for replica in self.replicas.all_mut().filter(|_| may_be_failing) {
            if replica.fault.is_some() || replica.has_unproved_crash() {
                replica.failure = Some(PodFailure::Failing);
            }
        }
        let is_about_pods =
            !matches!(state, State::Rolling(rollout) if rollout.state != RolloutState::Moving);
        if reason.is_some() && is_about_pods {
            let was_unavailable = |it: &&mut Replica| {
                it.unavailable_time.running_since.is_some_and(|since| since <= restored.written_at)
            };
            self.replicas
                .all_mut()
                .filter(was_unavailable)
                .for_each(|it| it.failure = it.failure.max(Some(PodFailure::Unavailable)));
        }
        if degraded && self.worst_pod_failure().is_none() {
            match state {
                State::Rolling(rollout) if rollout.state == RolloutState::Moving => {
                    rollout.state = RolloutState::Inherited
                }
                State::Short { .. } if counts.is_short() => self.pass_failure_to_pods(match reason {
                    Some(Reason::PodsFailing) => PodFailure::Failing,
                    _ => PodFailure::Unavailable,
                }),
                _ => {}
            }
        }
    }

    fn rebuild_omitted_outage(&mut self, unavailable: bool, since: Timestamp) {
        let all_loop =
            !self.replicas.live.is_empty() && self.replicas.live.values().all(Replica::has_unproved_crash);
        if unavailable && all_loop {
            self.outage.get_or_insert(Outage {
                down: Stopwatch::default(),
                ..Outage::new(OutageKind::Relapse, since)
            });
        }
        if let Some(outage) = &mut self.outage {
            outage.published |= unavailable;
        }
    }

    /// A missing workload has no pods to wait for.
    pub(super) fn rebuild_missing(&mut self, restored: &Restored, now: Timestamp) {
        if let Detail::Omitted { degraded, unavailable } = restored.detail {
            self.rebuild_omitted_outage(unavailable, now);
            self.failure = degraded;
        }
    }
}
