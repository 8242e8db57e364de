//! One workload through time: is it rolling out, short or missing, and since when?

use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Workload;

/// Where a workload stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Phase {
    /// It has all its pods, and no rollout is under way.
    #[default]
    Settled,
    /// It is rolling out.
    Rolling,
    /// It has finished rolling out, and has fewer pods than it wants.
    Short,
    /// It does not exist.
    Missing,
}

/// What one look at a workload can't tell. The ledger keeps it for all but settled workloads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    /// Where it stands.
    pub phase: Phase,
    /// When the phase began, or the rollout last made progress.
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub(super) uid: Box<str>,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub(super) template: Box<str>,
    #[serde(default)]
    pub(super) generation: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) marks: Option<Marks>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) never_served: bool,
    /// Since when it has not been serving.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) down_since: Option<Timestamp>,
    /// The start of a failure that is past its grace. It outlives changes of phase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) failing_since: Option<Timestamp>,
    /// Set while a rollout that began in failure has made nothing better: the old pods there were before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) old_before: Option<u32>,
    /// When the longest absent of the excused pods became unready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) excused_from: Option<Timestamp>,
}

/// The most pods seen in this rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Marks {
    pub updated: u32,
    pub available: u32,
    /// Available beyond the old pods. Where the old ones go first, only this one rises.
    pub fresh: u32,
}

impl Memory {
    /// The memory of a workload that has no history. It is rolling out if `rolling`, or has old pods.
    pub(super) fn first(workload: Option<&Workload>, rolling: bool, served: bool, now: Timestamp) -> Self {
        let mut memory = Self { since: now, never_served: !served, ..Self::default() };
        if let Some(workload) = workload.filter(|_| !rolling) {
            memory.identify(workload);
        }
        memory
    }

    /// Takes in the workload's present state. Returns whether its rollout made progress.
    pub(super) fn step(&mut self, workload: Option<&Workload>, old_before: u32, now: Timestamp) -> bool {
        if workload.is_some_and(Workload::is_serving) {
            (self.never_served, self.down_since) = (false, None);
        } else {
            self.down_since.get_or_insert(now);
        }
        let Some(workload) = workload else {
            self.identify(&Workload::default());
            self.enter(Phase::Missing, now);
            return false;
        };

        // A template can also change its form when the API server is upgraded, but then the generation stays.
        let renewed = self.uid != workload.uid
            || self.phase == Phase::Missing
            || (self.template != workload.template && self.generation != workload.generation);
        self.identify(workload);
        let started = renewed || workload.replacing || self.phase == Phase::Rolling;
        let phase = if started && !workload.is_complete() && !workload.is_stopped() {
            Phase::Rolling
        } else if workload.is_short() {
            Phase::Short
        } else {
            Phase::Settled
        };
        if phase == Phase::Rolling && (renewed || self.phase != phase) {
            (self.since, self.marks) = (now, None);
            self.old_before = self.failing_since.map(|_| self.old_before.unwrap_or(old_before));
        }
        self.enter(phase, now);
        phase == Phase::Rolling && self.mark(workload, now)
    }

    fn identify(&mut self, workload: &Workload) {
        self.uid.clone_from(&workload.uid);
        self.template.clone_from(&workload.template);
        self.generation = workload.generation;
    }

    fn enter(&mut self, phase: Phase, now: Timestamp) {
        if self.phase != phase {
            (self.phase, self.since, self.excused_from) = (phase, now, None);
        }
        if phase != Phase::Rolling {
            (self.marks, self.old_before) = (None, None);
        }
        if phase == Phase::Settled {
            self.failing_since = None;
        }
    }

    /// Progress is a new high mark, so a pod that comes and goes makes it only once.
    fn mark(&mut self, workload: &Workload, now: Timestamp) -> bool {
        // Until then, the counts are about the previous template.
        if !workload.is_observed() {
            return false;
        }
        let Workload { updated, available, .. } = *workload;
        let fresh = available.saturating_sub(workload.old);
        let marks = self.marks.get_or_insert(Marks { updated, available, fresh });
        let (more_updated, more_available) =
            (updated > marks.updated, available > marks.available || fresh > marks.fresh);
        *marks = Marks {
            updated: marks.updated.max(updated),
            available: marks.available.max(available),
            fresh: marks.fresh.max(fresh),
        };
        if more_updated || more_available {
            self.since = now;
        }
        // A new template always brings a first updated pod. That alone does not end a failure.
        let better = more_available || self.old_before.map_or(more_updated, |before| workload.old < before);
        if better {
            (self.since, self.old_before) = (now, None);
        }
        better
    }

    /// Pulls times back to `now`, so that one from the future does not hold off a timeout.
    pub(super) fn clamp(&mut self, now: Timestamp) {
        let optional = [&mut self.down_since, &mut self.failing_since, &mut self.excused_from];
        for time in optional.into_iter().flatten().chain([&mut self.since]) {
            *time = now.min(*time);
        }
    }
}
