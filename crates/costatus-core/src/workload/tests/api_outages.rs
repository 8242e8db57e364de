//! Timers that run while the API server is away.

use costatus_api::WorkloadKind::DaemonSet;
use jiff::SignedDuration;

use super::harness::{Harness, Lease, SECOND, object};
use crate::testing::minutes;

#[test]
fn a_rollout_gets_back_the_time_that_the_api_server_was_away_up_to_the_error_timeout() {
    // Minutes: stuck before, away, and then until it is hung.
    for (stuck, away, left) in [(1, 60, 2), (9, 60, 1), (1, 1, 8), (8, 1, 2), (5, 4, 2)] {
        for lease in [Lease::Kept, Lease::Lost] {
            let mut harness = Harness::installed(DaemonSet, 3);
            harness.upgrade(&object(2, [3, 3, 1, 2]));
            harness.advance(minutes(stuck));
            harness.lose_api_server(minutes(away), lease);
            harness.advance(minutes(left).saturating_sub(SECOND));
            assert_eq!(harness.summary(), "1 Available Deploying", "{stuck} {away} {lease:?}");
            harness.advance(SECOND);
            assert_eq!(harness.summary(), "1 Available Deploying RolloutHung", "{stuck} {away} {lease:?}");
        }
    }
}

#[test]
fn progress_after_an_outage_of_the_api_server_starts_an_ordinary_timer() {
    let mut harness = Harness::installed(DaemonSet, 3);
    harness.upgrade(&object(2, [3, 3, 1, 2]));
    harness.lose_api_server(minutes(60), Lease::Kept);
    harness.set(&object(2, [3, 3, 2, 2]));
    harness.advance(minutes(10));
    assert_eq!(harness.summary(), "1 Available Deploying RolloutHung");
}

#[test]
fn an_outage_of_the_api_server_clears_no_failure() {
    let mut harness = Harness::installed(DaemonSet, 3);
    harness.upgrade(&object(2, [3, 3, 1, 2]));
    harness.advance(minutes(10));
    for lease in [Lease::Kept, Lease::Lost] {
        harness.lose_api_server(minutes(60), lease);
        assert_eq!(harness.summary(), "1 Available Deploying RolloutHung");
    }
}

#[test]
fn an_outage_a_shortfall_and_a_missing_workload_get_time_to_recover_too() {
    for (available, left, then) in [
        (Some(0), 1, "1 WorkloadUnavailable"),
        (Some(2), 2, "1 Available PodsUnavailable"),
        (None, 1, "1 WorkloadUnavailable WorkloadMissing"),
    ] {
        for lease in [Lease::Kept, Lease::Lost] {
            let mut harness = Harness::installed(DaemonSet, 3);
            match available {
                Some(available) => harness.set(&object(1, [3, 3, 3, available])),
                None => harness.delete("a"),
            }
            harness.advance(minutes(1));
            harness.lose_api_server(minutes(60), lease);
            harness.advance(minutes(left).saturating_sub(SECOND));
            assert_eq!(harness.summary(), "1 Available", "{then}");
            harness.advance(SECOND);
            assert_eq!(harness.summary(), then);
            harness.lose_api_server(minutes(60), lease);
            assert_eq!(harness.summary(), then);
        }
    }
}

#[test]
fn a_clock_set_back_does_not_stretch_the_time_that_was_given_back() {
    let mut harness = Harness::installed(DaemonSet, 3);
    harness.upgrade(&object(2, [3, 3, 1, 2]));
    harness.lose_api_server(minutes(60), Lease::Kept);
    harness.manager.now -= SignedDuration::from_hours(24);
    harness.sync();
    harness.advance(minutes(10));
    assert_eq!(harness.summary(), "1 Available Deploying RolloutHung");
}
