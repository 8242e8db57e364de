//! Writes a machine to the ledger, and restores it after a restart. Each change to the ledger is a status
//! write, so what the pods can show again is not stored, but rebuilt from them (`rebuild.rs`).

use std::time::Duration;

use jiff::Timestamp;

use super::counts::Counts;
use super::crashes::{CrashLog, Run};
use super::failure::Failure;
use super::outage::Outage;
use super::replica::{Fault, Replica, ReplicaState};
use super::restored::{Detail, Published, Restored};
use super::rollout::Rollout;
use super::state::State;
use super::trouble::Trouble;
use super::uncreated::{Refusal, Uncreated};
use super::{Identity, Machine};
use crate::Reason;
use crate::episode::Episode;
use crate::ledger::workload::{
    History, Memory, MostSeen, OutageKind, Phase, RolloutState, StoredCrashes, StoredOutage, StoredReplica,
    StoredRollout, StoredUncreated,
};
use crate::timer::Stopwatch;

/// So that one large workload does not use up the ledger.
const MOST_PODS_STORED: usize = 5;
/// Runs differ a little from crash to crash, and each difference would be a write.
const RUN_PRECISION_SECONDS: u64 = 10;

impl Machine {
    /// What the ledger should have. `None` if a restart would lose nothing.
    pub fn memory(&self) -> Option<Memory> {
        let trouble = self.trouble.as_deref()?;
        let published =
            [trouble.failure.map(|it| it.since), trouble.outage.filter(|it| it.published).map(|it| it.since)];
        let (phase, since) = match (self.state, published.into_iter().flatten().min()) {
            (State::Rolling(rollout), _) => (Phase::Rolling, rollout.since),
            (State::Missing { since }, _) => (Phase::Missing, since),
            (_, Some(since)) | (State::Short { since }, None) => (Phase::Short, since),
            (State::Settled, None) => (Phase::Settled, self.changed_at),
        };
        let mut history = trouble.history();
        if phase == Phase::Settled && history == History::default() {
            return None;
        }
        let mut most_seen = None;
        if let (State::Rolling(rollout), Some(counts)) = (self.state, self.counts) {
            history.rollout = Some(StoredRollout {
                began: rollout.began,
                state: rollout.state,
                desired: counts.desired,
                old: counts.old,
            });
            most_seen =
                rollout.most_available.map(|most| MostSeen { updated: most, available: most, fresh: most });
        }
        let down_since = match trouble.outage.filter(|_| history.outage.is_some()) {
            Some(outage) if outage.published => Some(outage.since),
            Some(outage) => outage.down.running_since,
            None => (!self.has_served && !self.is_serving()).then_some(since),
        };
        let not_failed = trouble.replicas.all().filter(|replica| replica.failure.is_none());
        let unavailable = not_failed.filter_map(|replica| replica.unavailable_time.running_since);
        let unseen = trouble.unseen_since().filter(|_| phase == Phase::Short && trouble.pods_as_of.is_none());
        let Identity { uid, template, generation } = self.identity.clone();
        Some(Memory {
            resource: None,
            phase,
            since,
            uid,
            template,
            generation,
            most_seen,
            never_served: !self.has_served,
            down_since,
            failing_since: trouble.failure.map(|failure| failure.since),
            old_before: None,
            unavailable_since: unavailable.chain(unseen.map(|unseen| unseen.max(since))).min(),
            history: Some(Box::new(history)),
        })
    }

    /// Goes on from `memory`, which was written at `written_at`.
    pub fn restore(memory: &Memory, published: Published, written_at: Timestamp) -> Self {
        let Memory { since, history, .. } = memory;
        let stored = history.as_deref().cloned().unwrap_or_default();
        let state = match memory.phase {
            Phase::Settled => State::Settled,
            Phase::Short => State::Short { since: *since },
            Phase::Missing => State::Missing { since: *since },
            Phase::Rolling => {
                let rollout_state = match (stored.rollout, &published.degraded) {
                    (_, None) => RolloutState::Moving,
                    (Some(rollout), _) => rollout.state,
                    (None, _) if memory.old_before.is_some() => RolloutState::Inherited,
                    (None, Some((Reason::RolloutHung, _))) => RolloutState::Hung,
                    (None, _) => RolloutState::Moving,
                };
                let mut rollout = Rollout::new(*since, rollout_state);
                rollout.began = stored.rollout.map_or(*since, |stored| stored.began);
                rollout.most_available = memory.most_seen.map(|most_seen| most_seen.fresh);
                State::Rolling(rollout)
            }
        };
        let unseen = memory.unavailable_since.unwrap_or(if history.is_some() { written_at } else { *since });
        let mut trouble = Trouble::new(unseen);
        trouble.restore_history(&stored, published.degraded.is_some());
        trouble.failure = published.degraded.as_ref().map(|_| {
            let since = memory.failing_since.unwrap_or(*since);
            Failure { since, last_failed: published.last_failed.unwrap_or(since) }
        });
        let outage_since = stored.outage.map(|outage| outage.since).or(memory.down_since);
        trouble.outage = outage_since.filter(|_| !memory.never_served).map(|since| Outage {
            down: Stopwatch {
                total: Duration::from_millis(
                    stored.outage.and_then(|outage| outage.down_millis).unwrap_or(0),
                ),
                running_since: memory.down_since,
            },
            published: published.unavailable.is_some(),
            ..Outage::new(stored.outage.map_or(OutageKind::Loss, |outage| outage.kind), since)
        });
        if trouble.outage.is_some() {
            trouble.episode.get_or_insert_default();
        }
        trouble.restored = Some(Box::new(Restored {
            published,
            written_at,
            counts: stored.rollout.map(|StoredRollout { desired, old, .. }| Counts {
                desired,
                old,
                ..Counts::default()
            }),
            detail: if history.is_some() && !stored.more_failed { Detail::Whole } else { Detail::Summary },
        }));
        let Memory { uid, template, generation, .. } = memory.clone();
        Self {
            state,
            identity: Identity { uid, template, generation },
            has_served: !memory.never_served,
            trouble: Some(Box::new(trouble)),
            ..Self::new(*since)
        }
    }
}

impl Trouble {
    fn history(&self) -> History {
        let looping = self.has_published_loop();
        let mut replicas: Vec<_> = (self.replicas.live.iter().map(|(uid, replica)| (Some(uid), replica)))
            .chain(self.replicas.unreplaced.iter().map(|replica| (None, replica)))
            .filter(|(_, replica)| replica.is_worth_storing())
            .collect();
        replicas.sort_by_key(|(_, it)| {
            let pending = it.failure.is_none().then_some((it.crashes.is_empty(), it.fault.is_none()));
            (pending, &it.pod)
        });
        let Uncreated { short_since, most_available, refusal, failure, .. } = &self.uncreated;
        let uncreated = StoredUncreated {
            short_since: *short_since,
            most_available: *most_available,
            refused_since: refusal.as_ref().map(|refusal| refusal.since),
            failure: *failure,
        };
        let longest_run = self.episode.and_then(|episode| episode.longest_run);
        History {
            rollout: None,
            longest_run_seconds: longest_run
                .map(|run| run.as_secs() / RUN_PRECISION_SECONDS * RUN_PRECISION_SECONDS),
            outage: self.outage.filter(|outage| outage.published || !looping).map(|outage| StoredOutage {
                since: outage.since,
                kind: if self.outage_needs_proof() { OutageKind::Relapse } else { outage.kind },
                down_millis: millis(outage.down.total).filter(|_| !outage.published),
            }),
            uncreated: (failure.is_some()
                || refusal.is_some()
                || (short_since.is_some() && !self.is_published()))
            .then_some(uncreated),
            more_failed: replicas.get(MOST_PODS_STORED).is_some_and(|(_, replica)| replica.failure.is_some()),
            pods: replicas
                .into_iter()
                .take(MOST_PODS_STORED)
                .map(|(uid, replica)| replica.stored(uid.cloned()))
                .collect(),
        }
    }

    /// `counted` says whether the ledger has a Degraded finding that is past its grace. Without one, as for a
    /// workload that was not critical, the stored failures are dropped.
    fn restore_history(&mut self, history: &History, counted: bool) {
        let longest_run = history.longest_run_seconds.map(Duration::from_secs);
        let is_recent =
            |pod: &StoredReplica| pod.losses.is_some() || pod.crashes.iter().any(|log| !log.proved);
        if longest_run.is_some() || history.pods.iter().any(is_recent) {
            self.episode = Some(Episode { quiet_since: None, longest_run });
        }
        for stored in &history.pods {
            let mut replica = Replica::restore(stored, longest_run.unwrap_or_default());
            replica.failure = replica.failure.filter(|_| counted);
            match &stored.uid {
                Some(uid) => drop(
                    self.replicas
                        .live
                        .insert(uid.clone(), Replica { state: ReplicaState::Unready, ..replica }),
                ),
                None => self.replicas.unreplaced.push(replica),
            }
        }
        if let Some(stored) = history.uncreated {
            self.uncreated = Uncreated {
                gap: None,
                short_since: stored.short_since,
                most_available: stored.most_available,
                lacking_since: stored.refused_since,
                refusal: stored.refused_since.map(|since| Refusal { since, message: String::new() }),
                failure: stored.failure.filter(|_| counted),
            };
        }
    }
}

impl Replica {
    /// A pod that is unavailable for the first time is not stored, as its own status says since when.
    fn is_worth_storing(&self) -> bool {
        self.failure.is_some()
            || self.fault.is_some()
            || self.crashes.iter().any(|log| !log.times.is_empty())
            || !self.unavailable_time.total.is_zero()
            || (self.unavailable_time.running_since.is_some() && !self.has_served && self.is_replacement)
    }

    fn stored(&self, uid: Option<Box<str>>) -> StoredReplica {
        let mut stored = StoredReplica {
            name: self.pod.clone(),
            uid,
            slot: self.slot.clone(),
            revision: self.revision.clone(),
            failure: self.failure,
            ..StoredReplica::default()
        };
        let named =
            |log: &CrashLog| StoredCrashes { container: log.container.clone(), ..StoredCrashes::default() };
        if self.failure.is_some() {
            stored.crashes = self.crashes.iter().filter(|log| !log.is_proved()).map(named).collect();
            stored.losses = (stored.crashes.is_empty() && self.needs_proof()).then_some(2);
            return stored;
        }
        let whole = |log: &CrashLog| StoredCrashes {
            counted: log.counted,
            times: log.times.clone(),
            loop_since: log.loop_since,
            proved: log.is_proved(),
            ..named(log)
        };
        StoredReplica {
            losses: Some(self.losses).filter(|losses| *losses > 0),
            unavailable_millis: millis(self.unavailable_time.total),
            unavailable_since: self.unavailable_time.running_since,
            fault_since: self.fault.map(|fault| fault.since),
            crashes: self.crashes.iter().filter(|log| !log.times.is_empty()).map(whole).collect(),
            ..stored
        }
    }

    fn restore(stored: &StoredReplica, longest_run: Duration) -> Self {
        let log = |stored: &StoredCrashes| {
            let mut log = CrashLog::new(&stored.container);
            log.counted = stored.counted;
            log.times.clone_from(&stored.times);
            log.loop_since = stored.loop_since;
            log.run = if stored.proved { Run::Proved } else { Run::Stopped };
            log.longest_run = if stored.proved { Duration::ZERO } else { longest_run };
            log
        };
        Self {
            pod: stored.name.clone(),
            slot: stored.slot.clone(),
            revision: stored.revision.clone(),
            unavailable_time: Stopwatch {
                total: Duration::from_millis(stored.unavailable_millis.unwrap_or(0)),
                running_since: stored.unavailable_since,
            },
            losses: stored.losses.unwrap_or(0),
            has_served: stored.losses.is_some(),
            is_replacement: stored.unavailable_since.is_some(),
            fault: stored.fault_since.map(|since| Fault { since, showing: false }),
            crashes: stored.crashes.iter().map(log).collect(),
            failure: stored.failure,
            ..Self::default()
        }
    }
}

fn millis(duration: Duration) -> Option<u64> {
    u64::try_from(duration.as_millis()).ok().filter(|millis| *millis > 0)
}
