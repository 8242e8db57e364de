//! What a machine needs next, and from when: a step, a live read, its pods, or the namespace's warnings. The
//! machine does no I/O, so the reconciler makes these reads and hands back the results.

use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;

use super::Machine;
use super::replica::{Replica, ReplicaState};
use super::state::State;
use super::trouble::Trouble;
use crate::episode::Proof;
use crate::time::after;
use crate::timer::Context;
use crate::workload::Workload;

/// A missing workload is read again this often, to keep up with whether its namespace exists.
const READ_MISSING_EVERY: Duration = Duration::from_secs(30);

/// From when each thing is needed. `None` means not until something changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    /// When the next step is due even if nothing else changes.
    pub step: Option<Timestamp>,
    /// When a timer expires or a proving time ends, which a live read must confirm.
    pub live_read: Option<Timestamp>,
    pub pods: Option<Timestamp>,
    pub warnings: Option<Timestamp>,
}

impl Machine {
    pub fn needs(&self, workload: Option<&Workload>, cx: &Context) -> Needs {
        let Some(trouble) = &self.trouble else { return Needs::default() };
        let timers = trouble.timers(&self.state, cx).into_iter().map(|(_, timer)| timer);
        let timers = timers.chain(trouble.outage.and_then(|outage| outage.timer(cx)));
        let unconfirmed = timers.filter(|timer| !timer.is_over(trouble.confirmed_at)).map(|timer| timer.due);
        let again = (matches!(self.state, State::Missing { .. }) && trouble.failure.is_some())
            .then(|| trouble.confirmed_at.map_or(cx.now, |at| after(at, READ_MISSING_EVERY)));
        let proof = workload.and_then(|_| self.next_unconfirmed_proof(trouble, cx));
        let warnings = workload.and_then(|workload| trouble.warnings_wanted_from(workload, cx));
        let steps = self
            .step_times(trouble, workload, cx)
            .into_iter()
            .chain(trouble.pods_wanted_from)
            .chain(warnings);
        Needs {
            step: steps.filter(|at| *at > cx.now && *at < Timestamp::MAX).min(),
            live_read: unconfirmed.chain(again).chain(proof).min(),
            pods: trouble.pods_wanted_from,
            warnings,
        }
    }

    /// The earliest end of a proving time that waits for a live read.
    fn next_unconfirmed_proof(&self, trouble: &Trouble, cx: &Context) -> Option<Timestamp> {
        let before_release = self.release.blockers().and_then(|blockers| blockers.proved_at);
        let ends = trouble.proofs(cx).map(|proof| proof.complete);
        let ends = ends.chain(trouble.episode_end(cx)).chain(before_release);
        let unconfirmed = ends.filter(|end| Some(*end) > trouble.health_confirmed_at);
        unconfirmed.min().filter(|_| trouble.proofs_need_live_read(cx))
    }

    fn step_times(&self, trouble: &Trouble, workload: Option<&Workload>, cx: &Context) -> Vec<Timestamp> {
        let logs = trouble.replicas.all().flat_map(|replica| &replica.crashes);
        let mut times: Vec<_> =
            trouble.proofs(cx).flat_map(|proof| [proof.recovering_from, proof.complete]).collect();
        times.extend(logs.filter_map(super::crashes::CrashLog::forgotten_at));
        times.extend([trouble.episode_end(cx), trouble.names_all_pods_from(cx)].into_iter().flatten());
        // A fault that lasts for `error` moves `Failure::last_failed`, even if the replica has failed
        // already.
        times.extend(
            trouble.replicas.present().filter_map(|it| it.fault).map(|it| after(it.since, cx.timeouts.error)),
        );
        times.extend(
            trouble
                .replicas
                .unreplaced
                .iter()
                .filter_map(|it| it.kept_until)
                .chain(trouble.replicas.misscheduled.is_sure_at()),
        );
        let min_ready = workload.map_or(Duration::ZERO, |workload| workload.min_ready);
        times.extend(trouble.replicas.all().filter_map(|replica| match replica.state {
            ReplicaState::Ready(readiness) => Some(after(readiness.since, min_ready)),
            _ => None,
        }));
        if let Some(blockers) = self.release.blockers() {
            times.extend(blockers.old_pods.values().chain(&blockers.proved_at));
        }
        times
    }
}

impl Trouble {
    /// The proofs that are under way: of containers, of pods, and of the end of an outage.
    fn proofs(&self, cx: &Context) -> impl Iterator<Item = Proof> {
        let proving = self.proving(cx);
        let logs = self.replicas.all().flat_map(|replica| &replica.crashes);
        (logs.filter_map(move |log| log.proof(proving)))
            .chain(self.replicas.all().filter_map(move |replica| replica.proof(proving)))
            .chain(self.outage_proof(cx))
    }

    /// From when Events are read: early enough for the cause to be known when the first timer expires.
    pub(super) fn warnings_wanted_from(&self, workload: &Workload, cx: &Context) -> Option<Timestamp> {
        let pods = self.pods_wanted_from.filter(|_| self.replicas.all().any(Replica::wants_warnings));
        // If the controller is only waiting for an unready pod, there is no FailedCreate Event to look for.
        let waits =
            self.uncreated.short_since.is_none() && self.replicas.present().any(|it| !it.is_available());
        let creates = self.uncreated.lacking_since.filter(|_| {
            workload.kind != WorkloadKind::Deployment
                && !workload.is_held()
                && (!waits || self.uncreated.refusal.is_some())
        });
        let since = pods.into_iter().chain(creates).min()?;
        Some(if self.is_published() {
            since
        } else {
            after(since, cx.timeouts.error.min(cx.timeouts.outage) / 2)
        })
    }

    /// From when messages name every unavailable pod. Before that, a rollout or reboot would keep rewording
    /// them.
    pub(super) fn names_all_pods_from(&self, cx: &Context) -> Option<Timestamp> {
        let since = self.pods_wanted_from?;
        Some(if self.is_published() { since } else { after(since, cx.timeouts.error) })
    }

    pub(super) fn is_published(&self) -> bool {
        self.failure.is_some() || self.outage.is_some_and(|outage| outage.published)
    }
}
