//! The history of a workload that is unhealthy, or was lately, and the step that updates all its parts.
//!
//! A failure is kept with what it is about, so that it ends with its own cause. It passes on when that changes:
//!
//! | Kept in | It is about | It passes to |
//! |---|---|---|
//! | `Replica::failure` | One pod | The pod's replacement |
//! | `Uncreated::failure` | Pods that don't exist, or can't be read | The pods that are then created |
//! | `Rollout::state` | A rollout | The next rollout, or the unavailable pods if it is stopped |
//! | `State::Missing` | The whole workload | The rollout that follows its creation |
//! | `Restored` | Whatever the ledger said | Any of the above, once the pods have been read |
//!
//! `Trouble::failure` is set for as long as any of them has one.
//!
//! Three times say how fresh the facts are: `Machine::changed_at` for the counts, `pods_as_of` for the pods, and
//! `confirmed_at` for the last live read. A timer ends only once the last two have passed its end. So does a proving
//! time that the status waits for, by `health_confirmed_at`.

use std::time::Duration;

use jiff::Timestamp;

use super::counts::Counts;
use super::crashes::Freshness;
use super::failure::Failure;
use super::outage::Outage;
use super::replica::{Replica, ReplicaInputs, ReplicaState};
use super::replicas::{CrashOf, Replicas};
use super::restored::{Detail, Restored};
use super::revision::Revisions;
use super::rollout::Rollout;
use super::state::State;
use super::uncreated::{Uncreated, UncreatedInputs};
use crate::episode::{Episode, Proof, Proving};
use crate::ledger::workload::{OutageKind, PodFailure};
use crate::time::after;
use crate::timer::{Context, clamp};
use crate::workload::Workload;
use crate::workload::pods::{Namespace, PodList, Pods, Warnings};

/// Trouble that is over sooner than this costs no read of the pods, unless it has begun an episode.
const BEFORE_READING_PODS: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(super) struct Trouble {
    pub episode: Option<Episode>,
    pub outage: Option<Outage>,
    pub replicas: Replicas,
    pub uncreated: Uncreated,
    /// Set while any part has a failure, so that a change of cause never clears Degraded.
    pub failure: Option<Failure>,
    /// What the ledger said at a restart. It stays published until the pods have been read.
    pub restored: Option<Box<Restored>>,
    pub pods_wanted_from: Option<Timestamp>,
    pub freshness: Freshness,
    /// The latest time at which the pods are known to have been as last seen. `None` while they are awaited.
    pub pods_as_of: Option<Timestamp>,
    /// When the last live read began that agreed with the watch.
    pub confirmed_at: Option<Timestamp>,
    /// When the last live read began that showed that the watch had missed no change.
    pub health_confirmed_at: Option<Timestamp>,
    /// A rollout has finished, and the pods have yet to show whether that ends the episode.
    rollout_unchecked: bool,
}

/// What [`Trouble::step_pods`] is given.
pub(super) struct PodInputs<'a> {
    pub workload: &'a Workload,
    pub counts: Counts,
    pub changed_at: Timestamp,
    pub pods: &'a Pods<'a>,
    pub namespace: Option<&'a Namespace>,
}

impl Trouble {
    pub fn new(now: Timestamp) -> Self {
        Self {
            episode: None,
            outage: None,
            replicas: Replicas::default(),
            uncreated: Uncreated::default(),
            failure: None,
            restored: None,
            pods_wanted_from: None,
            freshness: Freshness::UnseenSince(now),
            pods_as_of: None,
            confirmed_at: None,
            health_confirmed_at: None,
            rollout_unchecked: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pods_wanted_from.is_none() && self.outage.is_none() && self.replicas.live.is_empty()
    }

    pub fn is_down(&self) -> bool {
        self.outage.is_some_and(|outage| outage.is_down())
    }

    pub fn has_crashed(&self) -> bool {
        self.episode.is_some_and(|episode| episode.longest_run.is_some())
    }

    pub fn proving(&self, cx: &Context) -> Proving {
        Episode::proving(self.episode.as_ref(), cx.timeouts)
    }

    /// Whether the end of a proving time would clear a condition or allow a release.
    pub fn proofs_need_live_read(&self, cx: &Context) -> bool {
        self.is_published() || cx.releasing
    }

    /// The time up to which a run counts towards its proving time, given pods that are known up to `as_of`. To a
    /// watch that lags, a pod that has crashed again looks as if it had stayed up.
    pub fn proved_until(&self, as_of: Timestamp, cx: &Context) -> Timestamp {
        if self.proofs_need_live_read(cx) {
            as_of.min(self.health_confirmed_at.unwrap_or(Timestamp::MIN))
        } else {
            as_of
        }
    }

    pub fn stored_counts(&self) -> Option<Counts> {
        self.restored.as_ref()?.counts
    }

    pub fn template_changed(&mut self) {
        self.replicas.revisions.template_changed();
        if let Some(failure) = &mut self.failure {
            failure.last_failed = failure.since;
        }
    }

    pub fn rollout_finished(&mut self) {
        self.rollout_unchecked = true;
    }

    /// Makes a failure that was about the whole workload one about the pods that it is short of.
    pub fn pass_failure_to_pods(&mut self, failure: PodFailure) {
        if !self.replicas.fail_unavailable(failure) {
            self.uncreated.failure = self.uncreated.failure.max(Some(failure));
        }
    }

    /// The step for a workload that does not exist.
    pub fn step_missing(&mut self, has_served: bool, cx: &Context) {
        self.replicas.keep_only_failures(cx.now);
        self.replicas.revisions = Revisions::default();
        self.episode.get_or_insert_default().quiet_since = None;
        self.uncreated = Uncreated::default();
        self.pods_wanted_from = None;
        self.freshness = Freshness::UnseenSince(cx.now);
        self.pods_as_of = Some(cx.now);
        if has_served {
            let outage = self.outage.get_or_insert(Outage::new(OutageKind::Loss, cx.now));
            outage.go_down(cx.now);
            // With no pods to tell by, all of a gap counts.
            outage.gap = None;
        } else {
            self.outage = None;
        }
        if let Some(restored) = self.restored.take() {
            self.rebuild_missing(&restored, cx.now);
        }
    }

    /// The part of a step that needs no pods.
    pub fn step_counts(&mut self, before: Option<Counts>, counts: Counts, has_served: bool, cx: &Context) {
        if counts.is_short() && before.is_none_or(|before| counts.available < before.available) {
            self.episode.get_or_insert_default();
        }
        if let Some(episode) = &mut self.episode {
            episode.quiet_since = (!counts.is_short()).then(|| episode.quiet_since.unwrap_or(cx.now));
        }
        match &mut self.outage {
            _ if counts.serving && counts.desired == 0 => self.outage = None,
            Some(outage) if counts.serving => {
                outage.come_up(cx);
                // After a restart, the pods say since when it has been up.
                outage.up_since.take_if(|_| self.restored.is_some() && before.is_none());
            }
            Some(outage) => outage.go_down(cx.now),
            None if has_served && !counts.serving => {
                let scaled_up = before.is_some_and(|before| before.desired == 0);
                self.outage =
                    Some(Outage::new(if scaled_up { OutageKind::ScaleUp } else { OutageKind::Loss }, cx.now));
            }
            None => {}
        }
    }

    /// Decides whether the pods are needed. `for_release` means that the version or the install waits for them.
    pub fn update_pods_wanted(
        &mut self,
        workload: &Workload,
        rolling: bool,
        for_release: bool,
        now: Timestamp,
    ) {
        let existing = workload.updated.saturating_add(workload.old);
        let resumes =
            |restored: &Restored| self.episode.is_some() || matches!(restored.detail, Detail::Omitted { .. });
        let urgent = for_release || self.failure.is_some() || self.restored.as_deref().is_some_and(resumes);
        let wanted = urgent
            || self.episode.is_some()
            || workload.misscheduled > 0
            || workload.available < workload.desired.max(existing)
            || (rolling && self.pods_wanted_from.is_some());
        if wanted {
            let from = if urgent { now } else { after(now, BEFORE_READING_PODS) };
            self.pods_wanted_from = Some(self.pods_wanted_from.map_or(from, |earlier| earlier.min(from)));
        } else {
            self.pods_wanted_from = None;
            self.freshness = Freshness::UnseenSince(now);
            self.replicas.keep_only_recent_crashes(now);
        }
    }

    /// The part of a step that waits for the pods, if they are needed and can be read.
    pub fn step_pods(&mut self, state: &mut State, seen: &PodInputs, cx: &Context) {
        let last_seen = std::mem::replace(&mut self.pods_as_of, seen.pods.as_of(cx.now));
        let Some(as_of) = self.pods_as_of else {
            if self.freshness == Freshness::Continuous {
                self.freshness = Freshness::UnseenSince(last_seen.unwrap_or(cx.now));
            }
            return;
        };
        if let (
            Freshness::UnseenSince(unseen),
            State::Short { since } | State::Rolling(Rollout { began: since, .. }),
        ) = (&mut self.freshness, &*state)
        {
            // No pod's timer can have started before the shortfall or the rollout did.
            *unseen = (*since).max(*unseen);
        }
        let first_seen = if let Freshness::UnseenSince(unseen) = self.freshness { unseen } else { cx.now };
        let warnings = seen.namespace.map_or(&Warnings::Unread, |namespace| &namespace.warnings);
        match seen.pods {
            Pods::Read(pods) => self.step_replicas(state, seen, pods, warnings, cx),
            _ if self.pods_wanted_from.is_some() => self.fall_back_to_counts(cx.now),
            _ => {}
        }
        let needs_proof = self.outage_needs_proof();
        if let Some(outage) = &mut self.outage {
            let pods = if let Pods::Read(pods) = seen.pods { Some(pods) } else { None };
            outage.close_gap(pods, needs_proof, cx);
        }
        if let Some(restored) = self.restored.take() {
            self.rebuild(&restored, state, seen.counts);
        }

        let (proving, proved_until) = (self.proving(cx), self.proved_until(as_of, cx));
        self.replicas.all_mut().for_each(|replica| replica.recover(proving, proved_until));
        if as_of < seen.changed_at && seen.workload.is_complete() && seen.workload.misscheduled == 0 {
            // The counts are newer than the last list of pods, and show that these have recovered.
            self.replicas.all_mut().filter(|it| !it.needs_proof()).for_each(|replica| replica.failure = None);
        }
        let rollout_progressed = match state {
            State::Rolling(rollout) => {
                rollout.close_gap(first_seen, &self.replicas, cx.now);
                rollout.step(seen.workload, &self.replicas, cx.now)
            }
            _ => false,
        };
        // Without pods, only the end of the episode shows that a crash loop is over.
        let unproved = self.uncreated.failure.filter(|_| {
            matches!(seen.pods, Pods::ByCounts)
                && self.has_crashed()
                && self.episode_end(cx).is_none_or(|end| end > proved_until)
        });
        let PodInputs { workload, counts, pods, .. } = *seen;
        let (replicas, rolling) = (&self.replicas, state.rolling_since().is_some());
        self.uncreated.step(
            &UncreatedInputs {
                workload,
                counts,
                pods,
                replicas,
                warnings,
                rolling,
                rollout_progressed,
                first_seen,
            },
            cx.now,
        );
        self.uncreated.failure = self.uncreated.failure.max(unproved);

        self.end_outage(proved_until, cx);
        self.end_episode(state, as_of >= seen.changed_at, proved_until, cx);
    }

    fn step_replicas(
        &mut self,
        state: &State,
        seen: &PodInputs,
        pods: &PodList,
        warnings: &Warnings,
        cx: &Context,
    ) {
        let inputs = ReplicaInputs {
            cx,
            warnings,
            freshness: std::mem::replace(&mut self.freshness, Freshness::Continuous),
            as_of: pods.as_of,
            changed_at: seen.changed_at,
            known_until: self.restored.as_ref().map_or(Timestamp::MIN, |restored| restored.written_at),
            min_ready: seen.workload.min_ready,
            short: seen.counts.is_short(),
            rolling_since: state.rolling_since(),
        };
        let crashes = self.replicas.step(seen.workload, seen.counts, pods, self.uncreated.failure, &inputs);
        for CrashOf { crash, present_template } in crashes {
            let episode =
                self.episode.get_or_insert(Episode { quiet_since: Some(crash.at), longest_run: None });
            episode.longest_run = episode.longest_run.max(Some(crash.run));
            episode.quiet_since =
                episode.quiet_since.filter(|_| !inputs.short).map(|since| since.max(crash.at));
            if let Some(failure) = self
                .failure
                .as_mut()
                .filter(|_| present_template && inputs.freshness == Freshness::Continuous)
            {
                failure.last_failed = crash.at;
            }
        }
        if let Some(failure) = &mut self.failure {
            let faults =
                self.replicas.present().filter_map(|replica| replica.fault).filter(|fault| fault.showing);
            let lasting = faults
                .map(|fault| fault.since)
                .filter(|since| after(*since, cx.timeouts.error) <= pods.as_of);
            failure.last_failed = lasting.fold(failure.last_failed, Timestamp::max);
        }
    }

    /// The pods can't be read, so their failure moves to `uncreated`, where the counts can end it.
    fn fall_back_to_counts(&mut self, now: Timestamp) {
        let worst = std::mem::take(&mut self.replicas).all().filter_map(|replica| replica.failure).max();
        self.uncreated.failure = self.uncreated.failure.max(worst);
        self.freshness = Freshness::UnseenSince(now);
    }

    /// Whether a pod must stay available for the proving time to end the outage, because of a crash or a
    /// relapse.
    pub fn outage_needs_proof(&self) -> bool {
        self.outage.is_some_and(|outage| self.has_crashed() || outage.kind == OutageKind::Relapse)
    }

    pub fn outage_proof(&self, cx: &Context) -> Option<Proof> {
        let serving = self.replicas.live.values().filter(|replica| replica.is_available());
        let steadiest = serving.filter_map(Replica::readiness).map(|readiness| readiness.since).min();
        let known = steadiest.is_some() || self.replicas.live.is_empty();
        self.outage.filter(|_| known)?.proof(steadiest, self.proving(cx))
    }

    fn end_outage(&mut self, proved_until: Timestamp, cx: &Context) {
        let needs_proof = self.outage_needs_proof();
        let Some(outage) = self.outage.as_mut().filter(|outage| !outage.is_down()) else { return };
        if self.replicas.live.is_empty() {
            outage.up_since.get_or_insert(cx.now);
        }
        outage.published &= needs_proof;
        let was_scale_up = outage.ends_with_first_pod(needs_proof);
        if was_scale_up || self.outage_proof(cx).is_some_and(|proof| proof.complete <= proved_until) {
            self.outage = None;
        }
    }

    pub fn episode_end(&self, cx: &Context) -> Option<Timestamp> {
        self.episode?.end(cx.timeouts)
    }

    /// `is_current` says that the pods are no older than the counts.
    fn end_episode(&mut self, state: &State, is_current: bool, proved_until: Timestamp, cx: &Context) {
        let is_unproved =
            |replica: &Replica| replica.has_unproved_crash() && replica.state != ReplicaState::Misscheduled;
        let rolled_out_healthy = is_current
            && std::mem::take(&mut self.rollout_unchecked)
            && matches!(state, State::Settled)
            // After a rollback, the present pods may be the very ones that were failing.
            && !self.replicas.present().any(|it| it.needs_proof() && it.state != ReplicaState::Misscheduled);
        if rolled_out_healthy {
            self.outage = None;
            self.uncreated = Uncreated::default();
            let wanted =
                self.replicas.all_mut().filter(|replica| replica.state != ReplicaState::Misscheduled);
            wanted.for_each(|replica| replica.failure = None);
        } else if self.outage.is_some()
            || self.replicas.all().any(is_unproved)
            || self.uncreated.failure.is_some()
        {
            return;
        }
        let failing = self.replicas.all().any(|replica| replica.failure.is_some());
        if rolled_out_healthy || (!failing && self.episode_end(cx).is_some_and(|end| end <= proved_until)) {
            self.episode = None;
            self.replicas.all_mut().for_each(Replica::reset_unavailable_time);
        } else if let Some(episode) = &mut self.episode {
            // Nodes that reboot in turn can keep an episode open for days. Its crashes are proved over, so
            // they must not lengthen the proving time any more.
            episode.longest_run = None;
        }
    }

    /// Whether a crash loop is published. From then on, nothing is stored that changes with each crash.
    pub fn has_published_loop(&self) -> bool {
        self.replicas.all().any(|replica| replica.failure.is_some() && replica.has_unproved_crash())
    }

    pub fn clamp(&mut self, now: Timestamp) {
        let unseen = if let Freshness::UnseenSince(since) = &mut self.freshness { Some(since) } else { None };
        let quiet = self.episode.as_mut().and_then(|episode| episode.quiet_since.as_mut());
        let failure =
            self.failure.iter_mut().flat_map(|failure| [&mut failure.since, &mut failure.last_failed]);
        clamp([unseen, quiet].into_iter().flatten().chain(failure), now);
        self.confirmed_at.take_if(|at| *at > now);
        self.health_confirmed_at.take_if(|at| *at > now);
        self.outage.iter_mut().for_each(|outage| outage.clamp(now));
        self.replicas.all_mut().for_each(|replica| replica.clamp(now));
        self.uncreated.clamp(now);
    }
}
