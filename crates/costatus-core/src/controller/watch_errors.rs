//! When a Controller's watches have recovered. It yields each failed attempt and no success, so the only sign is that
//! the next error is overdue. A result proves nothing: it may come from a timer, or from another watch.

use std::time::Duration;

use jiff::Timestamp;

use crate::time::{after, until};

/// kube-runtime's backoff starts at under 2 s.
const SHORTEST_QUIET: Duration = Duration::from_secs(5);
/// Its longest pause is 60 s with jitter, and a connection may take 30 s to time out.
const LONGEST_QUIET: Duration = Duration::from_secs(100);
/// A pause is at most four times the one before: it doubles, and jitter can double it again.
const GROWTH: u32 = 4;

/// The errors of one Controller's watches.
#[derive(Debug, Default)]
pub struct WatchErrors {
    last_error: Option<Timestamp>,
    recovered_at: Option<Timestamp>,
}

impl WatchErrors {
    /// Notes an error.
    pub fn failed(&mut self, now: Timestamp) {
        let pause = self.last_error.replace(now).map(|last| until(last, now));
        let expected = pause.filter(|pause| *pause <= LONGEST_QUIET).unwrap_or_default() * GROWTH;
        self.recovered_at = Some(after(now, (expected + SHORTEST_QUIET).min(LONGEST_QUIET)));
    }

    /// Notes that a list has succeeded. That resets the backoff, so any watch that still fails says so soon.
    pub fn listed(&mut self, now: Timestamp) {
        self.recovered_at = self.recovered_at.map(|at| at.min(after(now, SHORTEST_QUIET)));
    }

    /// Whether there has been no error, or the next one is overdue.
    pub fn are_over(&self, now: Timestamp) -> bool {
        // A time too far ahead means that the clock has been set back.
        self.recovered_at.is_none_or(|at| at <= now || until(now, at) > LONGEST_QUIET)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which a recovery is seen, if errors come at `errors`.
    fn recoveries(errors: &[i64]) -> Vec<i64> {
        let (mut watch, mut was_over) = (WatchErrors::default(), true);
        let mut tick = |second: &i64| {
            let now = Timestamp::from_second(*second).unwrap();
            if errors.contains(second) {
                watch.failed(now);
            }
            let is_over = watch.are_over(now);
            is_over & !std::mem::replace(&mut was_over, is_over)
        };
        (0..1000).filter(|second| tick(second)).collect()
    }

    #[test]
    fn one_error_is_soon_over() {
        assert_eq!(recoveries(&[0, 500]), [5, 505]);
    }

    #[test]
    fn no_pause_of_the_default_backoff_is_taken_for_a_recovery() {
        // Its jitter is at its least and at its most in turn.
        assert_eq!(recoveries(&[0, 1, 4, 7, 20, 33, 84, 114, 174, 204]), [304]);
    }

    #[test]
    fn a_slow_backoff_of_the_users_own_is_learnt_from_its_first_pause() {
        assert_eq!(recoveries(&[0, 45, 90, 135]), [5, 235]);
    }
}
