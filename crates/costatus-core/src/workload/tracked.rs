//! One expected workload: when to take a fresh look at it, and what a look proves.
//!
//! No timer turns into a failure on the word of a cache. A watch can be dead without anyone knowing, so each
//! timer ends in a direct read.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::pods::Diagnosis;
use super::{Applied, Expected, Memory, Phase, PodFacts, Workload};
use crate::time::{after, until};
use crate::{Reason, Timeouts};

const LOOK_EVERY: Duration = Duration::from_secs(30);
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// A request to read one workload, and perhaps its pods, from the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Look {
    /// What to read.
    pub what: Expected,
    /// Whether to read its pods too.
    pub pods: bool,
    /// When it was asked for.
    pub at: Timestamp,
}

/// What a [`Look`] found.
#[derive(Clone, Debug)]
pub enum Sight {
    /// There is no such workload.
    Absent {
        /// Its namespace is not there either.
        no_namespace: bool,
    },
    /// The workload, and its pods or why they can't be listed.
    Present(Box<Workload>, Option<Result<Vec<PodFacts>, String>>),
    /// The read failed.
    Nothing,
}

#[derive(Clone, Debug)]
pub(super) struct Tracked {
    pub critical: bool,
    pub seen: Option<Arc<Workload>>,
    /// Our last apply, and whether the watch has yet to show it.
    pub applied: Option<Box<Applied>>,
    pub awaited: bool,
    /// When it last recovered from failing pods.
    pub recovered: Option<Timestamp>,
    pub memory: Memory,
    /// Boxed, because most workloads never need it.
    pub trouble: Option<Box<Trouble>>,
}

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub(super) struct Trouble {
    pub diagnosis: Diagnosis,
    pub no_namespace: bool,
    pub outage: bool,
    /// The stored failure, which stands until the first look.
    pub stored: Option<(Reason, String)>,
    pub looked: Option<Timestamp>,
    urgent: bool,
    in_flight: bool,
    not_before: Option<Timestamp>,
    /// After an absence of the API server, the earliest ends of the two timers.
    failure_put_off: Option<Timestamp>,
    outage_put_off: Option<Timestamp>,
}

impl Tracked {
    pub fn new(memory: Memory, trouble: Option<Box<Trouble>>) -> Self {
        Self { critical: true, seen: None, applied: None, awaited: false, recovered: None, memory, trouble }
    }

    pub fn see(&mut self, workload: Option<Arc<Workload>>, timeouts: &Timeouts, now: Timestamp) {
        let (before, old) = (self.memory.phase, self.seen.as_ref().map_or(0, |seen| seen.old));
        let was_failing = self.memory.failing_since.is_some();
        let progressed = self.memory.step(workload.as_deref(), old, now);
        let shows = |(applied, seen): (&Applied, &Workload)| {
            *applied.uid == *seen.uid && seen.generation >= applied.generation
        };
        self.awaited &= !self.applied.as_deref().zip(workload.as_deref()).is_some_and(shows);
        let replaced = self.seen.as_ref().map(|seen| &seen.key) != workload.as_ref().map(|seen| &seen.key);
        self.seen = workload;

        match self.memory.phase {
            Phase::Settled
                if self.trouble.take().is_some_and(|trouble| trouble.blames_pods()) && was_failing =>
            {
                self.recovered = Some(now);
            }
            // With no readiness probe, a crash-looping pod is ready for a moment after each restart. Its next
            // crash is looked at at once, and gets no new grace.
            Phase::Short if self.recovered.take().is_some_and(|at| now < after(at, timeouts.error)) => {
                self.memory.since = now.checked_sub(timeouts.error).unwrap_or(now);
            }
            _ => {}
        }
        let blamed = self.trouble.as_ref().is_some_and(|trouble| trouble.blames_pods());
        if progressed && !blamed {
            self.memory.failing_since = None;
        }
        let Some(trouble) = &mut self.trouble else { return };
        trouble.outage &= self.memory.down_since.is_some();
        // The answer to a look at another object will not come here.
        trouble.in_flight &= !replaced;
        // One pod can go on failing while the others make progress, so only a look can clear that.
        trouble.urgent |= self.memory.failing_since.is_some() && (progressed || before != self.memory.phase);
        if before != self.memory.phase || self.memory.failing_since.is_none() {
            trouble.stored = None;
        }
        if (progressed && !blamed) || self.memory.phase == Phase::Missing {
            trouble.diagnosis = Diagnosis::default();
        }
    }

    /// The running timer of a failure that is not yet past its grace: its start and its end.
    pub fn timer(&self, timeouts: &Timeouts) -> (Timestamp, Timestamp) {
        let since = self.memory.excused_from.unwrap_or(self.memory.since);
        let grace = match self.memory.phase {
            Phase::Rolling => timeouts.rollout,
            Phase::Short => timeouts.shortfall,
            _ => timeouts.error,
        };
        let put_off = self.trouble.as_ref().and_then(|trouble| trouble.failure_put_off);
        (since, after(since, grace).max(put_off.unwrap_or(since)))
    }

    pub fn outage_timer(&self, timeouts: &Timeouts) -> Option<(Timestamp, Timestamp)> {
        let since = self.memory.down_since.filter(|_| self.critical && !self.memory.never_served)?;
        let put_off = self.trouble.as_ref().and_then(|trouble| trouble.outage_put_off);
        Some((since, after(since, timeouts.outage).max(put_off.unwrap_or(since))))
    }

    /// Nothing can recover without the API server, so a running timer gets that time back. It gets no more than
    /// the controllers need to catch up, as it may have been we alone who got no answer.
    pub fn allow_for(&mut self, absence: &Range<Timestamp>, timeouts: &Timeouts) {
        if self.memory.phase == Phase::Settled {
            return;
        }
        let put_off = |(since, due): (Timestamp, Timestamp), earlier: Option<Timestamp>| {
            let lost = until(absence.start.max(since), absence.end);
            let end = after(due, lost).min(after(absence.end, timeouts.error));
            (end > due).then_some(end).or(earlier)
        };
        let failure = self.memory.failing_since.is_none().then(|| self.timer(timeouts));
        let outage = self.outage_timer(timeouts);
        let trouble = self.trouble.get_or_insert_default();
        trouble.failure_put_off = failure.and_then(|timer| put_off(timer, trouble.failure_put_off));
        trouble.outage_put_off =
            outage.filter(|_| !trouble.outage).and_then(|timer| put_off(timer, trouble.outage_put_off));
    }

    pub fn next_look(&self, timeouts: &Timeouts) -> Option<Timestamp> {
        let calm = Trouble::default();
        let trouble = self.trouble.as_deref().unwrap_or(&calm);
        if self.memory.phase == Phase::Settled || trouble.in_flight {
            return None;
        }
        let failing = self.memory.failing_since.is_some();
        let stuck = after(self.memory.since, timeouts.error);
        let timers = [
            Some(stuck),
            self.critical.then(|| self.timer(timeouts).1),
            self.outage_timer(timeouts).map(|(_, due)| due),
        ];
        let ahead =
            timers.into_iter().flatten().filter(|due| trouble.looked.is_none_or(|looked| looked < *due));
        let again = match trouble.looked {
            None => failing.then_some(Timestamp::MIN),
            Some(looked) if trouble.urgent => Some(after(looked, LOOK_AGAIN)),
            Some(looked) => (failing || looked >= stuck)
                .then(|| after(looked, timeouts.error.clamp(LOOK_AGAIN, LOOK_EVERY))),
        };
        ahead.chain(again).min().map(|next| next.max(trouble.not_before.unwrap_or(next)))
    }

    pub fn start_look(&mut self, what: Expected, timeouts: &Timeouts, now: Timestamp) -> Look {
        let trouble = self.trouble.get_or_insert_default();
        (trouble.in_flight, trouble.urgent) = (true, false);
        let stuck = now >= after(self.memory.since, timeouts.error).min(self.timer(timeouts).1);
        Look { what, pods: stuck || self.memory.failing_since.is_some(), at: now }
    }

    pub fn end_look(&mut self, at: Timestamp, sight: Sight, timeouts: &Timeouts, now: Timestamp) {
        let agrees = match (&sight, &self.seen) {
            (Sight::Absent { .. }, None) => true,
            (Sight::Present(fresh, _), Some(seen)) => {
                let facts = |w: &Workload| (w.generation, w.observed_generation, w.desired, w.old);
                let no_better = fresh.updated <= seen.updated && fresh.available <= seen.available;
                fresh.uid == seen.uid && facts(fresh) == facts(seen) && no_better
            }
            _ => false,
        };
        let outage = self.outage_timer(timeouts).is_some_and(|(_, due)| at >= due);
        let Some(trouble) = self.trouble.as_mut().filter(|trouble| trouble.in_flight) else { return };
        trouble.in_flight = false;
        if !agrees {
            let pause = if matches!(sight, Sight::Nothing) { 4 * LOOK_AGAIN } else { LOOK_AGAIN };
            (trouble.not_before, trouble.urgent) = (Some(after(now, pause)), true);
            return;
        }
        let looked_before = trouble.looked.replace(at);
        trouble.not_before = None;
        trouble.outage |= outage;

        let mut excuse = None;
        match sight {
            Sight::Absent { no_namespace } => trouble.no_namespace = no_namespace,
            Sight::Present(workload, Some(Ok(mut pods))) => {
                trouble.stored = None;
                let memory = &self.memory;
                if memory.excused_from.is_some() {
                    // In a long run of reboots, each pod gets the error timeout from its own start.
                    pods.iter_mut().for_each(|pod| pod.failing &= after(pod.changed, timeouts.error) <= at);
                }
                trouble.diagnosis.take_in(&mut pods);
                let running = memory.excused_from.unwrap_or(memory.since);
                let then = memory.failing_since.map_or(running, |failing| looked_before.unwrap_or(failing));
                // A pod that is only replaced has not come back, so that buys no time and ends no failure.
                let came_back = pods.iter().any(|pod| pod.came_back(then));
                excuse = trouble.diagnosis.excuse(&pods, workload.desired, timeouts.shortfall, at).and_then(
                    |from| {
                        if came_back { Some(from) } else { memory.failing_since.is_none().then_some(running) }
                    },
                );
            }
            Sight::Present(_, Some(Err(why))) if !trouble.blames_pods() => {
                (trouble.stored, trouble.diagnosis.text) = (None, why);
            }
            Sight::Present(_, Some(Err(_))) => {}
            // It was a look for the outage timer alone.
            Sight::Present(_, None) | Sight::Nothing => return,
        }
        if self.critical {
            self.judge(excuse, timeouts, at);
        }
    }

    fn judge(&mut self, excuse: Option<Timestamp>, timeouts: &Timeouts, at: Timestamp) {
        let blamed = self.trouble.as_ref().is_some_and(|trouble| trouble.blames_pods());
        let memory = &mut self.memory;
        memory.excused_from = excuse.filter(|_| memory.phase == Phase::Short).map(|from| {
            // Later than the failure that it ends, or the merge would take it for the same timer.
            let floor = memory.failing_since.map(|since| after(since, Duration::from_millis(1)));
            from.max(memory.since).max(floor.or(memory.excused_from).unwrap_or(from))
        });
        let moved_on = memory.phase == Phase::Rolling
            && memory.old_before.is_none()
            && memory.failing_since.is_some_and(|failing| failing < memory.since);
        if memory.excused_from.is_some() || (moved_on && !blamed) {
            memory.failing_since = None;
        }
        let stuck = at >= after(memory.since, timeouts.error);
        if (blamed && stuck) || at >= self.timer(timeouts).1 {
            self.memory.excused_from = None;
            self.memory.failing_since.get_or_insert(self.memory.since);
        }
    }

    pub fn clamp(&mut self, timeouts: &Timeouts, now: Timestamp) {
        self.memory.clamp(now);
        if let Some(trouble) = &mut self.trouble {
            trouble.looked.take_if(|looked| *looked > now);
            trouble.not_before.take_if(|then| *then > after(now, LOOK_EVERY));
            for put_off in [&mut trouble.failure_put_off, &mut trouble.outage_put_off] {
                put_off.take_if(|end| *end > after(now, timeouts.error));
            }
        }
    }
}

impl Trouble {
    pub fn restored(stored: Option<(Reason, String)>, outage: bool) -> Self {
        Self { outage, stored, ..Self::default() }
    }

    pub fn blames_pods(&self) -> bool {
        self.diagnosis.is_failing() || matches!(self.stored, Some((Reason::PodsFailing, _)))
    }
}
