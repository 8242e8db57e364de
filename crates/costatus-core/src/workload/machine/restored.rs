//! The time between a restart and the first read of the pods, in which what was published stands.

use jiff::Timestamp;

use super::episode::Episode;
use super::failure::Failure;
use super::outage::Outage;
use super::replica::Replica;
use super::timer::Stopwatch;
use super::trouble::Trouble;
use super::{Counts, Machine, State};
use crate::ledger::workload::{OutageKind, PodFailure, RolloutState};
use crate::status::OmittedFailure;
use crate::{Impact, Reason};

/// What the status said about a workload before this process started.
#[derive(Clone, Debug, Default)]
pub(crate) struct Published {
    /// The reason and message of its failure.
    pub degraded: Option<(Reason, String)>,
    /// The message of its outage.
    pub unavailable: Option<String>,
    /// When its failure last showed something new.
    pub last_failed: Option<Timestamp>,
}

/// What stands from the ledger until the pods have been read.
#[derive(Clone, Debug)]
pub(super) struct Restored {
    pub published: Published,
    pub written_at: Timestamp,
    /// The counts that a rollout's mark was set at.
    pub counts: Option<Counts>,
    pub detail: Detail,
}

/// How much the ledger has of a workload's failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    /// Every pod that it is about.
    Whole,
    /// That there is one.
    Summary,
    /// Only that some workloads had failures which did not fit. This may be one of them.
    Omitted { degraded: Option<Failure>, unavailable: bool },
}

impl Machine {
    /// Makes a new machine go on from findings that were published, though the ledger has no memory of them.
    pub fn presume(&mut self, published: Published, since: Timestamp, now: Timestamp) {
        let mut trouble = Trouble::new(now);
        trouble.failure = published.degraded.as_ref().map(|_| Failure { since, last_failed: since });
        trouble.outage = published
            .unavailable
            .as_ref()
            .map(|_| Outage { published: true, ..Outage::new(OutageKind::Loss, since) });
        trouble.episode = Some(Episode::default());
        self.has_served |= trouble.outage.is_some();
        trouble.restored =
            Some(Box::new(Restored { published, written_at: now, counts: None, detail: Detail::Summary }));
        self.trouble = Some(Box::new(trouble));
    }

    /// Makes a new machine publish at once whatever its workload shows of the failures that did not fit in the ledger.
    pub fn presume_omitted(&mut self, omitted: &[OmittedFailure], now: Timestamp) {
        let of = |impact| omitted.iter().find(|omitted| omitted.impact == impact);
        let degraded =
            of(Impact::Degraded).map(|it| Failure { since: it.since, last_failed: it.last_failed(now) });
        let unavailable = of(Impact::Unavailable).is_some();
        let (mut trouble, detail) = (Trouble::new(now), Detail::Omitted { degraded, unavailable });
        trouble.restored = Some(Box::new(Restored {
            published: Published::default(),
            written_at: now,
            counts: None,
            detail,
        }));
        self.trouble = Some(Box::new(trouble));
    }

    /// Whether it may be one of the workloads whose findings did not fit in the ledger, and has yet to be checked.
    pub fn is_presumed(&self) -> bool {
        let restored = self.trouble.as_ref().and_then(|trouble| trouble.restored.as_ref());
        restored.is_some_and(|restored| matches!(restored.detail, Detail::Omitted { .. }))
    }
}

impl Trouble {
    /// Finds, in the first pods that are read after a restart, what the ledger left out.
    pub(super) fn rebuild(&mut self, restored: &Restored, state: &mut State, counts: Counts) {
        let reason = restored.published.degraded.as_ref().map(|(reason, _)| reason);
        if let Some(outage) =
            self.outage.as_mut().filter(|outage| reason.is_some() && outage.since >= restored.written_at)
        {
            // A pending outage is not stored during a published crash loop. The pods show its present stretch.
            let last_loss = self.replicas.all().filter_map(|replica| replica.away.running_since).max();
            if let Some(last_loss) = last_loss.filter(|at| outage.down.running_since > Some(*at)) {
                (outage.since, outage.down.running_since) = (outage.since.min(last_loss), Some(last_loss));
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
        let is_about_pods = !matches!(state, State::Rolling(rollout) if rollout.pace != RolloutState::Moving);
        if reason.is_some() && is_about_pods {
            let was_away =
                |it: &&mut Replica| it.away.running_since.is_some_and(|since| since <= restored.written_at);
            self.replicas
                .all_mut()
                .filter(was_away)
                .for_each(|it| it.failure = it.failure.max(Some(PodFailure::Unavailable)));
        }
        if degraded && self.worst_pod_failure().is_none() {
            match state {
                State::Rolling(rollout) if rollout.pace == RolloutState::Moving => {
                    rollout.pace = RolloutState::Inherited
                }
                State::Short { .. } if counts.is_short() => self.blame_unavailable_pods(match reason {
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
