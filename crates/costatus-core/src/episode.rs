//! An episode: the time from a lost pod or a crash until the workload has stayed healthy for the proving
//! time.
//!
//! The proving time is twice the longest run that ended in a crash, at least `error` and at most 10 minutes.
//! So a container that crashes every 90 s must run for 3 minutes, and does not look healthy between crashes.

use std::time::Duration;

use jiff::Timestamp;

use crate::Timeouts;
use crate::time::after;

/// Three crashes within this time are a crash loop. It is also the longest proving time.
pub(crate) const CRASH_WINDOW: Duration = Duration::from_mins(10);
/// The first Available and a new version wait at least this long after a crash, or `error` if that is shorter.
const LEAST_BEFORE_RELEASE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Episode {
    /// Since when the workload has had all its pods, and no crash.
    pub quiet_since: Option<Timestamp>,
    /// The longest run that ended in a crash. `None` if there has been no crash.
    pub longest_run: Option<Duration>,
}

/// How long something must run, after a crash or a relapse, to count as healthy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proving {
    longest_run: Duration,
    time: Duration,
}

/// The two deadlines of a run that has yet to last for the proving time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Proof {
    /// When the run will have lasted for the proving time.
    pub complete: Timestamp,
    /// When the run will have outlasted the earlier ones by enough for a message to say "recovering".
    pub recovering_from: Timestamp,
}

impl Proof {
    /// The later of each deadline, for when both runs must last.
    pub fn and(self, other: Self) -> Self {
        Self {
            complete: self.complete.max(other.complete),
            recovering_from: self.recovering_from.max(other.recovering_from),
        }
    }
}

impl Proving {
    pub fn new(longest_run: Duration, least: Duration) -> Self {
        Self { longest_run, time: longest_run.saturating_mul(2).max(least).min(CRASH_WINDOW) }
    }

    pub fn before_release(longest_run: Duration, timeouts: &Timeouts) -> Self {
        Self::new(longest_run, timeouts.error.min(LEAST_BEFORE_RELEASE))
    }

    /// Also takes account of earlier stretches of availability, up to `longest`, that ended without a crash.
    pub fn after_relapses(self, longest: Duration) -> Self {
        Self { longest_run: self.longest_run.max(longest), ..self }
    }

    pub fn of_run(self, since: Timestamp) -> Proof {
        let margin = (self.longest_run / 2).max(Duration::from_secs(10));
        Proof {
            complete: after(since, self.time),
            recovering_from: after(since, self.longest_run.saturating_add(margin)),
        }
    }
}

impl Episode {
    pub fn proving(episode: Option<&Self>, timeouts: &Timeouts) -> Proving {
        Proving::new(episode.and_then(|episode| episode.longest_run).unwrap_or_default(), timeouts.error)
    }

    /// When the episode ends, if nothing more happens.
    pub fn end(&self, timeouts: &Timeouts) -> Option<Timestamp> {
        self.quiet_since.map(|since| Self::proving(Some(self), timeouts).of_run(since).complete)
    }
}
