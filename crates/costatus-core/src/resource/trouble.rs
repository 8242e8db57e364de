//! An object's episode: when its trouble becomes a failure, and when that failure ends.
//!
//! Two stopwatches run. Time that is *failing* adds up towards `error`, until the object has not failed for the
//! proving time. Time that is *unready*, which is failing or progressing, adds up towards `rollout`, less the healthy
//! time in between: many controllers say "reconciling" for a moment at each resync, and that must never add up.

use std::time::Duration;

use jiff::Timestamp;

use super::observation::{Observation, State};
use crate::Reason;
use crate::episode::{Proof, Proving};
use crate::ledger::resource::StoredStretches;
use crate::time::{after, until};
use crate::timer::{Context, Gap, Stopwatch, Timer, clamp};

const LONGEST_UNMENTIONED: Duration = Duration::from_secs(30);

/// What the component's workloads are doing. A failed object may be waiting for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rollouts {
    /// Their sources have not reported yet.
    Unknown,
    UnderWay,
    /// None is under way. This is when the last one ended, if that is known.
    Ended(Option<Timestamp>),
}

impl Rollouts {
    /// The time `grace` after the workloads have rolled out.
    pub fn end_plus(self, grace: Duration) -> Timestamp {
        match self {
            Self::Unknown | Self::UnderWay => Timestamp::MAX,
            Self::Ended(at) => at.map_or(Timestamp::MIN, |at| after(at, grace)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Trouble {
    pub failing: Option<Stretches>,
    pub unready: Option<Stretches>,
    /// Set once the trouble is past its grace. A change of cause never clears it.
    pub failure: Option<Failure>,
    /// The spec has changed since the object last began to fail. If that is the fix, the episode ends at once.
    pub edited: bool,
    /// When the last live read began that showed that the watch had missed no change.
    pub confirmed_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Failure {
    pub reason: Reason,
    pub since: Timestamp,
    /// When the latest stretch began.
    pub last_failed: Timestamp,
}

/// The separate stretches of one kind of trouble in an episode.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretches {
    pub since: Timestamp,
    time: Stopwatch,
    /// When the last stretch ended. `None` during one.
    ended: Option<Timestamp>,
    /// The object has been healthy since the last stretch, so the next is a relapse.
    has_healed: bool,
    relapsed: bool,
    /// The longest time between two stretches.
    longest_pause: Duration,
}

impl Stretches {
    fn new(since: Timestamp) -> Self {
        let time = Stopwatch { total: Duration::ZERO, running_since: Some(since) };
        Self { since, time, ended: None, has_healed: false, relapsed: false, longest_pause: Duration::ZERO }
    }

    /// Begins a stretch. Does nothing if one is under way.
    fn start(&mut self, now: Timestamp) {
        let Some(ended) = self.ended.take() else { return };
        self.longest_pause = self.longest_pause.max(until(ended, now));
        self.relapsed |= std::mem::take(&mut self.has_healed);
        self.time.start(now);
    }

    /// Ends the stretch. It may have ended at any time in a gap, so none of the gap counts.
    fn stop(&mut self, is_healed: bool, gap: Option<Gap>, cx: &Context) {
        self.time.stop(gap.map_or(cx.now, |gap| gap.from), cx);
        self.ended.get_or_insert(cx.now);
        self.has_healed |= is_healed;
    }

    fn proof(&self, proving: Proving) -> Option<Proof> {
        self.ended.map(|ended| proving.after_relapses(self.longest_pause).of_run(ended))
    }

    pub fn stored(&self, is_published: bool) -> StoredStretches {
        let steady =
            StoredStretches { since: self.since, relapsed: self.relapsed, ..StoredStretches::default() };
        if is_published {
            return steady;
        }
        let millis = u64::try_from(self.time.total.as_millis()).ok().filter(|millis| *millis > 0);
        StoredStretches { millis, running_since: self.time.running_since, ended: self.ended, ..steady }
    }

    pub fn restore(stored: &StoredStretches) -> Self {
        let running_since = stored.ended.is_none().then(|| stored.running_since.unwrap_or(stored.since));
        Self {
            time: Stopwatch { total: Duration::from_millis(stored.millis.unwrap_or(0)), running_since },
            ended: stored.ended,
            has_healed: stored.ended.is_some(),
            relapsed: stored.relapsed,
            ..Self::new(stored.since)
        }
    }

    pub fn is_running(&self) -> bool {
        self.ended.is_none()
    }
}

fn proving(cx: &Context) -> Proving {
    Proving::new(Duration::ZERO, cx.timeouts.error)
}

impl Trouble {
    pub fn is_empty(&self) -> bool {
        self.failing.is_none() && self.unready.is_none() && self.failure.is_none()
    }

    /// Takes in what the object is now. `gap` is a time just before this in which it was not seen.
    pub fn step(&mut self, seen: &Observation, gap: Option<Gap>, cx: &Context) {
        self.clamp(cx.now);
        // To a watch that lags, an object that has failed again looks as if it had stayed healthy.
        let (is_stuck, confirmed_until) = (self.is_stuck(), self.confirmed_until);
        for (stretches, counts) in [(&mut self.failing, true), (&mut self.unready, is_stuck)] {
            stretches.take_if(|it| {
                let until = if counts && it.relapsed { confirmed_until } else { Some(cx.now) };
                it.proof(proving(cx)).is_some_and(|proof| Some(proof.complete) <= until)
            });
        }
        // What the object says of the gap: it has been as it is only since then.
        if let (Some(gap), Some(since)) = (gap, seen.since.filter(|since| *since <= cx.now)) {
            self.all().for_each(|stretches| stretches.time.skip(gap.from, since, cx));
        }
        let is_well =
            seen.state.failure().is_none() && !seen.is_unready() && seen.state != State::AwaitingStatus;
        self.step_failing(seen, is_well, gap, cx);
        self.step_unready(seen, gap, cx);
        if is_well && (self.edited || seen.is_final()) {
            *self = Self::default();
        }
        self.step_failure(seen, is_well, cx);
    }

    fn step_failing(&mut self, seen: &Observation, is_well: bool, gap: Option<Gap>, cx: &Context) {
        if seen.state.failure().is_none() {
            return self.failing.iter_mut().for_each(|failing| failing.stop(is_well, gap, cx));
        }
        if !self.failing.is_some_and(|failing| failing.is_running()) {
            self.failing.get_or_insert(Stretches::new(cx.now)).start(cx.now);
            self.failure.iter_mut().for_each(|failure| failure.last_failed = cx.now);
            self.edited = false;
        }
    }

    fn step_unready(&mut self, seen: &Observation, gap: Option<Gap>, cx: &Context) {
        if !seen.is_unready() {
            return self.unready.iter_mut().for_each(|unready| unready.stop(true, gap, cx));
        }
        if let Some(unready) = &mut self.unready
            && let Some(ended) = unready.ended
        {
            let total = unready.time.total.min(cx.timeouts.rollout);
            unready.time.total = total.saturating_sub(until(ended, cx.now));
        }
        self.unready.take_if(|unready| !unready.is_running() && unready.time.total.is_zero());
        self.unready.get_or_insert(Stretches::new(cx.now)).start(cx.now);
    }

    /// Gives a published failure its present reason, or ends it.
    fn step_failure(&mut self, seen: &Observation, is_well: bool, cx: &Context) {
        let must_be_proved = self.relapses().next().is_some();
        let is_stuck = self.stuck_timer(cx).is_some_and(|timer| timer.due <= cx.now);
        let Some(failure) = &mut self.failure else { return };
        let is_about_verdict = matches!(failure.reason, Reason::ResourceFailed | Reason::ResourceStuck);
        if let Some(reason) = seen.state.failure() {
            failure.reason = reason;
        } else if !must_be_proved && (is_well || !is_about_verdict) {
            self.failure = None;
            // An object that has just appeared has the whole of `rollout`.
            self.unready = self.unready.map(|it| if seen.is_unready() { Stretches::new(cx.now) } else { it });
        } else if is_stuck && self.failing.is_none() {
            failure.reason = Reason::ResourceStuck;
        }
    }

    /// Whether the object has failed since its spec last changed, so that progress is only its next try.
    pub fn is_retrying(&self) -> bool {
        self.failing.is_some()
            && !self.edited
            && self.failure.as_ref().is_some_and(|it| it.reason == Reason::ResourceFailed)
    }

    /// Until when mere progress is left out of the status. A controller that says "reconciling" at each resync would
    /// otherwise cause two writes each time.
    pub fn unmentioned_until(&self, cx: &Context) -> Option<Timestamp> {
        let brief = (cx.timeouts.rollout / 10).min(LONGEST_UNMENTIONED);
        let end = self.unready?.time.timer(brief, cx)?.due;
        (self.failing.is_none() && self.failure.is_none() && cx.now < end).then_some(end)
    }

    /// A new Job has taken the place of the one that the trouble was about.
    pub fn job_replaced(&mut self) {
        (self.failure, self.unready) = (None, None);
    }

    /// The failure that will count if nothing gets better.
    pub fn next_failure(
        &self,
        seen: &Observation,
        rollouts: Rollouts,
        cx: &Context,
    ) -> Option<(Reason, Timer)> {
        let stuck = self.stuck_timer(cx);
        let Some(reason) = seen.state.failure() else { return Some((Reason::ResourceStuck, stuck?)) };
        let failing = self.failing?;
        let mut due = failing.time.timer(cx.timeouts.error, cx)?.due;
        if seen.state == State::Failed && !seen.is_final() {
            let at_most = failing.time.timer(cx.timeouts.rollout, cx)?.due;
            due = due.max(at_most.min(rollouts.end_plus(cx.timeouts.error)));
        }
        // An object that goes back and forth between failed and progressing must not outlast both timers.
        let stuck = stuck.filter(|stuck| stuck.since < failing.since).map_or(due, |stuck| stuck.due);
        Some((reason, Timer { since: failing.since, due: due.min(stuck) }))
    }

    fn stuck_timer(&self, cx: &Context) -> Option<Timer> {
        let unready = self.unready?;
        Some(Timer { since: unready.since, ..unready.time.timer(cx.timeouts.rollout, cx)? })
    }

    /// The trouble that has come back, so that the end of the failure must be proved.
    fn relapses(&self) -> impl Iterator<Item = &Stretches> {
        self.failing.iter().chain(self.unready.iter().filter(|_| self.is_stuck())).filter(|it| it.relapsed)
    }

    fn is_stuck(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.reason == Reason::ResourceStuck)
    }

    /// The earliest end of a proving time that waits for a live read.
    pub fn next_unconfirmed_proof(&self, cx: &Context) -> Option<Timestamp> {
        let ends = self.relapses().filter_map(|it| it.proof(proving(cx))).map(|proof| proof.complete);
        ends.chain(self.holds_until(cx)).min()
    }

    /// The proof that a published failure waits for, if it is under way.
    pub fn recovery(&self, cx: &Context) -> Option<Proof> {
        let proofs: Option<Vec<_>> = self.relapses().map(|it| it.proof(proving(cx))).collect();
        proofs?.into_iter().reduce(Proof::and).filter(|_| self.failure.is_some())
    }

    /// Until when a relapse holds the version and the first Available, though the object is healthy now.
    pub fn holds_until(&self, cx: &Context) -> Option<Timestamp> {
        let proving = Proving::before_release(Duration::ZERO, cx.timeouts);
        let proof = self.failing.filter(|failing| failing.relapsed)?.proof(proving)?;
        Some(proof.complete).filter(|end| Some(*end) > self.confirmed_until)
    }

    /// The times at which a step would change something, beside the end of [`Self::next_failure`].
    pub fn deadlines(&self, cx: &Context) -> impl Iterator<Item = Timestamp> {
        let proved = [self.failing, self.unready].map(|it| Some(it?.proof(proving(cx))?.complete));
        let recovering = self.recovery(cx).map(|proof| proof.recovering_from);
        let stuck = self.failure.as_ref().and(self.stuck_timer(cx)).map(|timer| timer.due);
        proved.into_iter().chain([recovering, stuck, self.holds_until(cx)]).flatten()
    }

    /// Makes the trouble a failure that has stood since `since`.
    pub fn publish(&mut self, reason: Reason, since: Timestamp) {
        let latest = self.failing.or(self.unready).and_then(|stretches| stretches.time.running_since);
        self.failure = Some(Failure { reason, since, last_failed: latest.unwrap_or(since) });
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Stretches> {
        self.failing.iter_mut().chain(&mut self.unready)
    }

    fn clamp(&mut self, now: Timestamp) {
        self.confirmed_until.take_if(|at| *at > now);
        for Stretches { since, time, ended, .. } in self.all() {
            clamp([since].into_iter().chain(&mut time.running_since).chain(ended), now);
        }
    }
}
