//! How often one object's status may be written.

use std::time::Duration;

use tokio::time::Instant;

use crate::retry::RateLimiter;

const DETAIL_EVERY: Duration = Duration::from_secs(2);

/// How soon a change is to be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// As soon as the rate allows.
    Prompt,
    /// It changes only wording or counts, so it waits until two seconds after the last write.
    Detail,
}

/// The pace of one object's writes.
#[derive(Clone, Debug)]
pub struct Pacer {
    writes: RateLimiter,
    details_from: Instant,
}

impl Pacer {
    /// Allows `burst` writes at once, and then one each `interval`.
    pub fn new(burst: u32, interval: Duration) -> Self {
        Self { writes: RateLimiter::new(burst, interval), details_from: Instant::now() }
    }

    /// How long until a write of that urgency is allowed.
    pub fn wait(&self, urgency: Urgency) -> Duration {
        match urgency {
            Urgency::Prompt => self.writes.wait(),
            Urgency::Detail => {
                self.writes.wait().max(self.details_from.saturating_duration_since(Instant::now()))
            }
        }
    }

    /// Counts a write that is being sent.
    pub fn record_attempt(&mut self) {
        self.writes.acquire();
    }

    /// Notes that a write has landed.
    pub fn record_success(&mut self) {
        self.details_from = Instant::now() + DETAIL_EVERY;
    }
}
