//! Timers and stopwatches. Their times come from our own clock, never from a node's. An outage of the API
//! server extends them, as no controller can repair anything during one.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;

use crate::Timeouts;
use crate::time::{after, until};

const API_OUTAGES_KEPT: usize = 32;

/// The time and the settings for one step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context<'a> {
    pub now: Timestamp,
    pub timeouts: &'a Timeouts,
    /// The times in which the API server gave no answer, oldest first.
    pub api_outages: &'a [Range<Timestamp>],
    /// The first Available or a new version waits for this workload.
    pub releasing: bool,
}

/// The grace of one kind of trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timer {
    pub since: Timestamp,
    pub due: Timestamp,
}

impl Timer {
    pub fn new(since: Timestamp, grace: Duration) -> Self {
        Self { since, due: after(since, grace) }
    }

    /// Whether the trouble is known to have lasted until the timer's end.
    pub fn is_over(self, confirmed_until: Option<Timestamp>) -> bool {
        confirmed_until.is_some_and(|confirmed| confirmed >= self.due)
    }
}

impl Context<'_> {
    /// A timer that outages of the API server extend by their length, but to no later than `error` after the
    /// outage's end. That is enough for controllers to catch up, and it may have been only we who got no
    /// answer.
    ///
    /// With a grace of 10 minutes and `error` at 2, an outage from minute 5 to minute 60 moves the end to
    /// minute 62.
    pub fn extended_timer(&self, since: Timestamp, grace: Duration) -> Timer {
        let extend = |due: Timestamp, outage: &Range<Timestamp>| {
            let lost = until(outage.start.max(since), outage.end);
            let extended_until = after(due, lost).min(after(outage.end, self.timeouts.error));
            due.max(extended_until)
        };
        Timer { since, due: self.api_outages.iter().fold(after(since, grace), extend) }
    }
}

/// A time in which a workload was not seen, because its watch was broken or we were not running.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub from: Timestamp,
    pub until: Timestamp,
}

/// Adds up separate stretches of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stopwatch {
    /// The stretches that have ended.
    pub total: Duration,
    /// The start of the present one.
    pub running_since: Option<Timestamp>,
}

impl Stopwatch {
    pub fn start(&mut self, at: Timestamp) {
        self.running_since.get_or_insert(at);
    }

    /// Ends the present stretch. Outages of the API server are left out, as it is not known what happened in
    /// them.
    pub fn stop(&mut self, at: Timestamp, cx: &Context) {
        let Some(since) = self.running_since.take() else { return };
        let unseen = cx.api_outages.iter().map(|outage| until(outage.start.max(since), outage.end.min(at)));
        self.total = self.total.saturating_add(until(since, at).saturating_sub(unseen.sum()));
    }

    /// Leaves the time between `from` and `until` out of the present stretch.
    pub fn skip(&mut self, from: Timestamp, until: Timestamp, cx: &Context) {
        if self.running_since.is_some_and(|since| since.max(from) < until) {
            self.stop(from, cx);
            self.start(until);
        }
    }

    /// While it runs, the timer that ends when it reaches `limit`.
    pub fn timer(&self, limit: Duration, cx: &Context) -> Option<Timer> {
        self.running_since.map(|since| cx.extended_timer(since, limit.saturating_sub(self.total)))
    }
}

/// Adds `new` to the outages that a [`Context`] is given, and forgets the oldest.
pub(crate) fn keep_api_outages(known: &mut Vec<Range<Timestamp>>, new: VecDeque<Range<Timestamp>>) {
    known.extend(new);
    known.drain(..known.len().saturating_sub(API_OUTAGES_KEPT));
}

/// The time `span` before `time`.
pub(crate) fn before(time: Timestamp, span: Duration) -> Timestamp {
    time.checked_sub(span).unwrap_or(Timestamp::MIN)
}

/// Pulls times back to `now`, so that a clock that was set back does not hold off a timeout.
pub(crate) fn clamp<'a>(times: impl IntoIterator<Item = &'a mut Timestamp>, now: Timestamp) {
    times.into_iter().for_each(|time| *time = now.min(*time));
}
