//! Timeouts, and arithmetic on times that can't overflow.

use std::time::Duration;

use jiff::Timestamp;

/// How long each kind of trouble may last before it is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeouts {
    /// For a missing workload, failing pods, a failing apply or an unreadable input.
    pub error: Duration,
    /// For a critical workload that serves nothing.
    pub outage: Duration,
    /// For a rollout that makes no progress.
    pub rollout: Duration,
    /// For a workload that has fewer pods than it wants.
    pub shortfall: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let minutes = Duration::from_mins;
        Self { error: minutes(2), outage: minutes(2), rollout: minutes(10), shortfall: minutes(15) }
    }
}

/// Reads a Go duration above zero, such as `90s` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse::<kube_core::Duration>().ok().filter(|duration| !duration.is_negative());
    match parsed.map(Duration::from) {
        None => Err(format!("{text:?} is not a duration such as 90s or 1h30m")),
        Some(Duration::ZERO) => Err(format!("{text:?} must be longer than zero")),
        Some(duration) => Ok(duration),
    }
}

/// The time `wait` after `start`.
pub fn after(start: Timestamp, wait: Duration) -> Timestamp {
    start.checked_add(wait).unwrap_or(Timestamp::MAX)
}

/// How long from `now` until `then`; zero if that has passed.
pub fn until(now: Timestamp, then: Timestamp) -> Duration {
    Duration::try_from(then.duration_since(now)).unwrap_or_default()
}

/// `time` as Kubernetes stores it in a condition.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_durations_are_read() {
        for (text, millis) in
            [("90s", 90_000), ("1h30m", 5_400_000), ("1.5m1s", 91_000), ("2000µs", 2), ("1s1m", 61_000)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn every_unit_that_the_crd_allows_is_read_exactly() {
        for (text, nanos) in [
            ("1ns", 1),
            ("3us", 3_000),
            ("3µs", 3_000),
            ("300ms", 300_000_000),
            ("0.1s", 100_000_000),
            ("007m", 420_000_000_000),
            ("0h1.1h", 3_960_000_000_000),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_nanos(nanos)), "{text}");
        }
    }

    #[test]
    fn words_that_the_crd_refuses_are_refused() {
        for text in ["2 minutes", "2min", "1hr", "1h 30m"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "0s", "5", "-1s", "1d", "s", "é", "99999999999999999999h"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
