//! Turns a machine's state into findings: what makes the component Degraded or unavailable, and what blocks a
//! release. Only reads the state; the messages come from `wording.rs`.

use jiff::Timestamp;

use super::crashes::{CrashLog, Freshness};
use super::release::Release;
use super::replica::Replica;
use super::state::State;
use super::trouble::Trouble;
use super::{Absence, Machine};
use crate::episode::Proof;
use crate::finding::LastFailed;
use crate::ledger::workload::{PodFailure, RolloutState};
use crate::timer::{Context, Timer};
use crate::workload::Workload;
use crate::workload::pods::Namespace;
use crate::{Finding, Impact, Reason, Timing};

/// What a machine's findings are about.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject<'a> {
    /// `namespace/name` or `namespace/[selector]`.
    pub key: &'a str,
    pub workload: Result<&'a Workload, Absence>,
    pub namespace: Option<&'a Namespace>,
}

/// Why a workload's pods block a release, that is, the first Available or a new version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ReleaseBlocker {
    #[default]
    Nothing,
    /// The pods have not been read yet.
    Unchecked,
    /// Old pods may still run. That blocks the version, but not the first Available.
    OldPods,
    /// A container has crashed, and has not yet run for the proving time.
    Crash,
}

/// What is published about a workload, without the messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Assessment {
    pub degraded: Option<Reason>,
    pub unavailable: bool,
}

impl Machine {
    pub fn verdict(&self) -> Assessment {
        let Some(trouble) = &self.trouble else { return Assessment::default() };
        Assessment {
            degraded: trouble.failure.map(|_| self.reason(trouble)),
            unavailable: trouble.outage.is_some_and(|outage| outage.published),
        }
    }

    fn reason(&self, trouble: &Trouble) -> Reason {
        if let Some((reason, _)) =
            trouble.restored.as_ref().and_then(|restored| restored.published.degraded.as_ref())
        {
            return reason.clone();
        }
        match (&self.state, trouble.worst_pod_failure()) {
            (State::Missing { .. }, _) => Reason::WorkloadMissing,
            (_, Some(PodFailure::Failing)) => Reason::PodsFailing,
            (State::Rolling(rollout), _) if rollout.state == RolloutState::Hung => Reason::RolloutHung,
            _ => Reason::PodsUnavailable,
        }
    }

    /// What blocks the release. Nothing does unless a release is waiting for this workload.
    pub fn blocker(&self, critical: bool, cx: &Context) -> ReleaseBlocker {
        match &self.release {
            _ if !cx.releasing || matches!(self.state, State::Missing { .. }) => ReleaseBlocker::Nothing,
            Release::Unchecked => ReleaseBlocker::Unchecked,
            Release::Waiting(blockers) if blockers.crashed && critical => ReleaseBlocker::Crash,
            Release::Waiting(blockers) if !blockers.old_pods.is_empty() => ReleaseBlocker::OldPods,
            Release::Waiting(_) | Release::Clear => ReleaseBlocker::Nothing,
        }
    }

    pub fn is_serving(&self) -> bool {
        self.counts.is_some_and(|counts| counts.serving)
    }

    /// Whether a pod shows, now, something that is `PodsFailing` if it lasts.
    pub fn shows_failing_pods(&self) -> bool {
        let is_failing = |replica: &Replica| {
            replica.fault.is_some_and(|fault| fault.showing)
                || replica.crashes.iter().any(CrashLog::is_down_again)
        };
        self.trouble
            .as_ref()
            .is_some_and(|it| it.uncreated.refusal.is_some() || it.replicas.all().any(is_failing))
    }

    /// Adds the findings for Degraded and Available, which only a critical workload has. `description` is
    /// what [`Self::describe`] returned.
    pub fn failure_findings(
        &self,
        subject: &Subject,
        description: &str,
        cx: &Context,
        out: &mut Vec<Finding>,
    ) {
        let Some(trouble) = &self.trouble else { return };
        let finding = |impact, reason, message: &str, timing| Finding {
            timing,
            ..Finding::new(impact, reason, message).about(subject.key)
        };
        let expired = |since| Timing::Own { since, due: since, proven: true };
        let running = |Timer { since, due }| Timing::Own { since, due, proven: false };
        if let Some(outage) = trouble.outage {
            let recovery = trouble.outage_proof(cx).and_then(|proof| trouble.recovery_end(proof));
            // While a crash loop is published, a pending outage is left out: each crash would rewrite it.
            let pending = outage.timer(cx).filter(|_| !trouble.has_published_loop());
            if let Some(timing) = outage.published.then_some(expired(outage.since)).or(pending.map(running)) {
                let message = trouble.describe_outage(subject, recovery, cx);
                out.push(finding(Impact::Unavailable, Reason::WorkloadUnavailable, &message, timing));
            }
        }
        if let Some(failure) = trouble.failure {
            let (reason, recovery) = (self.reason(trouble), self.recovery(trouble, cx));
            let message = trouble.describe_failure(subject, &reason, recovery, description, cx);
            out.push(Finding {
                last_failed: LastFailed::At(failure.last_failed),
                recovering: recovery.is_some(),
                ..finding(Impact::Degraded, reason, &message, expired(failure.since))
            });
        } else if let Some((reason, timer)) = self.next_failure(trouble, cx) {
            let message = trouble.describe_failure(subject, &reason, None, description, cx);
            out.push(finding(Impact::Degraded, reason, &message, running(timer)));
        }
    }

    /// The failure that will count if nothing gets better: failing pods, or else the one that is due first.
    fn next_failure(&self, trouble: &Trouble, cx: &Context) -> Option<(Reason, Timer)> {
        // `Trouble::timers` leaves out a crash loop while its container runs, although the loop is not over.
        let loops =
            trouble.replicas.all().flat_map(|replica| &replica.crashes).filter_map(|log| log.loop_timer(cx));
        let all = loops.map(|timer| (Reason::PodsFailing, timer)).chain(trouble.timers(&self.state, cx));
        all.min_by_key(|(reason, timer)| (*reason != Reason::PodsFailing, timer.due)).or_else(|| {
            let State::Short { since } = self.state else { return None };
            let since = trouble.unseen_since().map_or(since, |unseen| unseen.max(since));
            Some((Reason::PodsUnavailable, cx.extended_timer(since, cx.timeouts.shortfall)))
        })
    }

    /// When the failure will end, if every failed pod is available and has outlasted its earlier runs.
    fn recovery(&self, trouble: &Trouble, cx: &Context) -> Option<Timestamp> {
        let rollout_failed =
            matches!(self.state, State::Rolling(rollout) if rollout.state != RolloutState::Moving);
        if rollout_failed || trouble.uncreated.failure.is_some() {
            return None;
        }
        let failed = trouble.replicas.all().filter(|replica| replica.failure.is_some());
        let proofs: Option<Vec<_>> = failed.map(|replica| replica.proof(trouble.proving(cx))).collect();
        trouble.recovery_end(proofs?.into_iter().reduce(Proof::and)?)
    }
}

impl Trouble {
    /// When `proof` will be complete, once it has outlasted the earlier runs.
    fn recovery_end(&self, proof: Proof) -> Option<Timestamp> {
        (self.pods_as_of? >= proof.recovering_from).then_some(proof.complete)
    }

    pub(super) fn unseen_since(&self) -> Option<Timestamp> {
        if let Freshness::UnseenSince(since) = self.freshness { Some(since) } else { None }
    }
}
