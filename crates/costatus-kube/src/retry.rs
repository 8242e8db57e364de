//! Waiting: backoff after failures, and rate limits.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

/// Jitter can double it.
const LONGEST: Duration = Duration::from_secs(2);

/// Delays that grow from 0.1 s to between 2 and 4 s. It takes no memory until it is used, as each config has a dozen.
#[derive(Debug, Default)]
pub struct Backoff(Option<Box<ExponentialBackoff>>);

impl Backoff {
    /// The next delay.
    pub fn delay(&mut self) -> Duration {
        let delays = self.0.get_or_insert_with(|| {
            let delays =
                ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_delay(LONGEST);
            Box::new(delays.with_jitter().with_jitter_seed(fastrand::u64(..)).without_max_times().build())
        });
        delays.next().unwrap_or(LONGEST)
    }

    /// Starts again from the shortest delay.
    pub fn reset(&mut self) {
        self.0 = None;
    }
}

/// Allows a burst, and then one each interval.
#[derive(Clone, Debug)]
pub struct RateLimiter {
    interval: Duration,
    slack: Duration,
    full_at: Instant,
}

impl RateLimiter {
    /// A limiter with its whole burst available.
    pub fn new(burst: u32, interval: Duration) -> Self {
        Self { interval, slack: interval * burst.saturating_sub(1), full_at: Instant::now() }
    }

    /// How long until the next one is allowed.
    pub fn wait(&self) -> Duration {
        self.full_at.saturating_duration_since(Instant::now() + self.slack)
    }

    /// Counts one, whether it was allowed or not.
    pub fn acquire(&mut self) {
        self.full_at = self.full_at.max(Instant::now()) + self.interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_grows_to_a_cap_and_is_jittered() {
        let mut backoff = Backoff::default();
        let delays: Vec<_> = (0..30).map(|_| backoff.delay()).collect();
        assert!(delays[0] < Duration::from_millis(250), "{delays:?}");
        assert!(delays[6..].iter().all(|delay| (LONGEST..=2 * LONGEST).contains(delay)), "{delays:?}");
        assert!(delays[6..].windows(2).any(|pair| pair[0] != pair[1]));
    }
}
