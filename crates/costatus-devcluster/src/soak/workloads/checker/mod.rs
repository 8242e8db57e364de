//! Finds flaps and false alarms in the story of one workload. It shares no code with the operator.
//!
//! It knows what the soak did, what was stored about the workload and its pods, and the documented times.
//! A stalled machine, or an API server that was away, can make the stored story differ from the planned one:
//! a crashing pod may look healthy for long enough, or a harmless change may hang. The operator can only
//! go by what is stored, so for a while after that it may clear or raise an alarm.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::subjects::{ERROR, OUTAGE, Trouble};
use crate::{BackOff, Status};

/// A pod's times are whole seconds, so the operator may take a span for this much longer than it was.
const ROUNDING: Duration = Duration::from_secs(1);
/// How long the operator may need to act on what is stored: a failover, a retry and a poll.
const LAG: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alarm {
    Degraded,
    Unavailable,
}

impl Alarm {
    const ALL: [Self; 2] = [Self::Degraded, Self::Unavailable];

    /// The alarm that a trouble must raise.
    pub(super) fn of(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Crashes { .. } | Trouble::Hangs => Self::Degraded,
            Trouble::Flaps(_) | Trouble::LosesNode => Self::Unavailable,
        }
    }

    fn can_come_from(self, trouble: Trouble) -> bool {
        !(self == Self::Unavailable && trouble == Trouble::Hangs)
    }

    fn is_in(self, status: &Status) -> bool {
        match self {
            Self::Degraded => status.is("Degraded"),
            Self::Unavailable => !status.is("Available"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Event {
    /// The operator wrote the ClusterOperator.
    Published(Status),
    /// The workload was written. When settled, it has all the pods that it wants, and no old one.
    Workload { at_rest: bool },
    /// A pod was written or deleted. `last_run` is the length of its container's latest finished run.
    Pod { name: String, ready: bool, last_run: Duration },
    /// The soak is about to start a trouble.
    Broken(Trouble),
    /// The soak is about to end it.
    Repaired,
    /// The soak has waited a second for the recovery, with no fault.
    Waited,
    /// The soak has seen the workload settled and no alarm.
    Recovered,
    /// The proxy is about to fail requests while the API server is up.
    Refusals,
    /// A round's faults have ended.
    RoundEnded,
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Installing,
    Healthy,
    Broken(Trouble),
    Recovering {
        from: Trouble,
        waited: Duration,
    },
}

/// Something whose stored health is followed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Workload,
    Pod(String),
}

#[derive(Default)]
pub(super) struct Checker {
    phase: Phase,
    raised: BTreeSet<Alarm>,
    healthy_since: BTreeMap<Part, Duration>,
    /// Since when the workload has not been settled.
    unrest_since: Option<Duration>,
    /// The longest run that has ended in a crash in this trouble.
    longest_run: Duration,
    /// The last time at which the stored story went against the phase for long enough to be believed.
    misleading_at: Option<Duration>,
    /// For how many more rounds `WatchError` may be reported. A backoff can outlast its round.
    refusals: u8,
}

fn proving_time(longest_run: Duration) -> Duration {
    (longest_run * 2).max(ERROR)
}

impl Checker {
    pub(super) fn raised(&self) -> &BTreeSet<Alarm> {
        &self.raised
    }

    pub(super) fn is_at_rest(&self) -> bool {
        self.healthy_since.contains_key(&Part::Workload)
    }

    /// Takes the next event, which came at `now`. The error is a broken promise.
    pub(super) fn take(&mut self, now: Duration, event: &Event) -> Result<()> {
        if self.is_misleading(now) {
            self.misleading_at = Some(now);
        }
        match event {
            Event::Published(status) => return self.published(status, now),
            Event::Waited => return self.waited(),
            Event::Workload { at_rest } => {
                self.follow(Part::Workload, at_rest.then_some(now));
                self.unrest_since = (!at_rest).then(|| self.unrest_since.unwrap_or(now));
            }
            Event::Pod { name, ready, last_run } => {
                self.follow(Part::Pod(name.clone()), ready.then_some(now));
                self.longest_run = self.longest_run.max(*last_run);
            }
            Event::Broken(trouble) => {
                self.enter(Phase::Broken(*trouble));
                self.healthy_since.values_mut().for_each(|since| *since = now);
                self.longest_run = Duration::ZERO;
            }
            Event::Repaired => {
                if let Phase::Broken(from) = self.phase {
                    self.enter(Phase::Recovering { from, waited: Duration::ZERO });
                }
            }
            Event::Recovered => self.enter(Phase::Healthy),
            Event::Refusals => self.refusals = 2,
            Event::RoundEnded => self.refusals = self.refusals.saturating_sub(1),
        }
        Ok(())
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.misleading_at = None;
    }

    fn follow(&mut self, part: Part, healthy_at: Option<Duration>) {
        if let Some(now) = healthy_at {
            self.healthy_since.entry(part).or_insert(now);
        } else {
            self.healthy_since.remove(&part);
        }
    }

    /// Whether a harmless change has hung, or a trouble has paused for as long as proves a recovery.
    fn is_misleading(&self, now: Duration) -> bool {
        let lasted = |since: &Duration, span| now.saturating_sub(*since) + ROUNDING >= span;
        let paused = |run| self.healthy_since.values().any(|since| lasted(since, proving_time(run)));
        match self.phase {
            Phase::Healthy => self.unrest_since.is_some_and(|since| lasted(&since, OUTAGE)),
            Phase::Broken(Trouble::Crashes { run, .. }) => paused(run),
            Phase::Broken(Trouble::Flaps(_)) => paused(Duration::ZERO),
            _ => false,
        }
    }

    fn published(&mut self, status: &Status, now: Duration) -> Result<()> {
        let excused = self.misleading_at.is_some_and(|at| now <= at + LAG);
        for alarm in Alarm::ALL {
            let watch_error = alarm == Alarm::Degraded && status.reason("Degraded") == "WatchError";
            if watch_error && (self.refusals > 0 || self.raised.contains(&alarm)) {
                continue;
            }
            if alarm.is_in(status) {
                self.raised.insert(alarm);
                let caused = match self.phase {
                    Phase::Installing => true,
                    Phase::Healthy => excused,
                    Phase::Broken(trouble) | Phase::Recovering { from: trouble, .. } => {
                        alarm.can_come_from(trouble)
                    }
                };
                ensure!(caused, "a false alarm: {alarm:?} with no cause");
            } else if self.raised.remove(&alarm)
                && let Phase::Broken(trouble) = self.phase
            {
                ensure!(excused, "a flap: {alarm:?} cleared during {trouble:?}");
            }
        }
        Ok(())
    }

    /// Only time in which the workload is settled counts: the time that pods take is not the operator's.
    fn waited(&mut self) -> Result<()> {
        let at_rest = self.is_at_rest();
        let Phase::Recovering { from, waited } = &mut self.phase else { return Ok(()) };
        *waited = if at_rest { *waited + Duration::from_secs(1) } else { Duration::ZERO };
        let promised = proving_time(self.longest_run) + BackOff::default().longest + LAG;
        match self.raised.first() {
            Some(alarm) if *waited > promised => {
                bail!("a false alarm: still {alarm:?} {waited:?} after the end of {from:?}")
            }
            _ => Ok(()),
        }
    }
}
