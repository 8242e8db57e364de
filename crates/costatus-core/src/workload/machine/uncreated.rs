//! Wanted pods that have no replica, because they have not been created or we may not read them. They are
//! timed together, by the workload's counts.

use jiff::Timestamp;

use super::counts::Counts;
use super::replica::ReplicaState;
use super::replicas::Replicas;
use crate::ledger::workload::PodFailure;
use crate::time::{after, until};
use crate::timer::{Context, Gap, Timer, before, clamp};
use crate::workload::Workload;
use crate::workload::pods::{Pods, Topic, Warnings};

#[derive(Clone, Debug, Default)]
pub(super) struct Uncreated {
    /// Since when the workload has been short of pods that no replica accounts for, without progress.
    pub short_since: Option<Timestamp>,
    /// The most pods that have been available in this shortfall.
    pub most_available: u32,
    /// Since when it has had fewer pods of its present template than it wants, without progress.
    pub lacking_since: Option<Timestamp>,
    pub refusal: Option<Refusal>,
    /// The failure that is published about them.
    pub failure: Option<PodFailure>,
    /// A time in which the workload was not seen, and its generation before that.
    pub gap: Option<(Gap, i64)>,
}

/// The API server refuses to create the controller's pods, as a quota or an admission webhook may.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub since: Timestamp,
    pub message: String,
}

/// What [`Uncreated::step`] is given.
pub(super) struct UncreatedInputs<'a> {
    pub workload: &'a Workload,
    pub counts: Counts,
    pub pods: &'a Pods<'a>,
    pub replicas: &'a Replicas,
    pub warnings: &'a Warnings,
    pub rolling: bool,
    /// The rollout has just made progress.
    pub rollout_progressed: bool,
    /// The earliest time at which a shortfall that is first seen now may have begun.
    pub first_seen: Timestamp,
}

impl Uncreated {
    pub fn note_gap(&mut self, gap: Gap, generation: i64) {
        let (earlier, generation) = self.gap.unwrap_or((gap, generation));
        self.gap = Some((Gap { from: earlier.from, ..gap }, generation));
    }

    pub fn step(&mut self, inputs: &UncreatedInputs, now: Timestamp) {
        let UncreatedInputs { workload, counts, replicas, .. } = *inputs;
        let desired = counts.desired as usize;
        let (unaccounted, created) = if let Pods::Read(_) = inputs.pods {
            let known = replicas.all().count().saturating_sub(counts.misscheduled as usize);
            let none_unavailable =
                replicas.all().all(|it| it.is_available() || it.state == ReplicaState::Misscheduled);
            let created = if inputs.rolling { replicas.present().count() } else { replicas.live.len() };
            (known < desired || none_unavailable, created)
        } else {
            (true, (workload.updated + if inputs.rolling { 0 } else { workload.old }) as usize)
        };
        let (short, lacking) = (counts.is_short() && unaccounted, created < desired);

        let progressed = inputs.rollout_progressed
            || (self.short_since.is_some() && counts.available > self.most_available);
        self.most_available = if self.short_since.is_some() {
            self.most_available.max(counts.available)
        } else {
            counts.available
        };
        let restart =
            |since: Option<Timestamp>| if progressed { now } else { since.unwrap_or(inputs.first_seen) };
        self.short_since = short.then(|| restart(self.short_since));
        self.lacking_since = lacking.then(|| restart(self.lacking_since));
        // If it was scaled in a gap, one shortfall may have ended there and another begun, and no pod can tell.
        if let Some((gap, _)) = self.gap.take().filter(|(_, generation)| *generation != workload.generation) {
            self.short_since =
                self.short_since.map(|since| after(since, until(gap.from.max(since), gap.until)).min(now));
        }

        let earlier = self.refusal.take().filter(|_| lacking);
        self.refusal = match (self.lacking_since.zip(refusal(inputs, now)), earlier) {
            (Some((lacking_since, _)), Some(known)) if !known.message.is_empty() => {
                Some(Refusal { since: known.since.max(lacking_since), ..known })
            }
            (Some((lacking_since, new)), known) => Some(Refusal {
                since: known.map_or(new.since, |known| known.since).max(lacking_since),
                ..new
            }),
            // The controller may take its condition away before we see the pod that it has made.
            (None, known) => known.filter(|_| self.failure.is_some() && !progressed),
        };
        if inputs.rollout_progressed || (!short && self.refusal.is_none()) {
            self.failure = None;
        }
    }

    /// The timers that end in a failure if nothing changes. A rollout has its own for pods that are just not there yet.
    pub fn timers(&self, rolling: bool, cx: &Context) -> impl Iterator<Item = (PodFailure, Timer)> {
        let refused =
            self.refusal.as_ref().map(|it| (PodFailure::Failing, Timer::new(it.since, cx.timeouts.error)));
        let short = self.short_since.filter(|_| !rolling);
        let short =
            short.map(|since| (PodFailure::Unavailable, cx.extended_timer(since, cx.timeouts.shortfall)));
        refused.into_iter().chain(short).filter(|(failure, _)| self.failure < Some(*failure))
    }

    pub fn clamp(&mut self, now: Timestamp) {
        let refused = self.refusal.as_mut().map(|refusal| &mut refusal.since);
        clamp([self.short_since.as_mut(), self.lacking_since.as_mut(), refused].into_iter().flatten(), now);
    }
}

/// A Deployment says in its status that its pods are refused. The other kinds say it only in an Event.
fn refusal(inputs: &UncreatedInputs, now: Timestamp) -> Option<Refusal> {
    if let Some(message) = &inputs.workload.replica_failure {
        return Some(Refusal { since: now, message: message.to_string() });
    }
    let warning = inputs.warnings.about(&inputs.workload.uid, Topic::FailedCreate)?;
    // An Event stays for an hour. It is out of date once a pod has been created, or one is being replaced.
    let outdated = matches!(inputs.pods, Pods::Read(list) if list.all.iter().any(|pod| {
        pod.created >= warning.last || pod.is_in_grace_period(now)
    }));
    (!outdated).then(|| Refusal { since: before(now, warning.lasted()), message: warning.text.clone() })
}
