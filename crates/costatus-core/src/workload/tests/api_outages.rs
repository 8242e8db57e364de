//! Timers that run while the API server is away.

use costatus_api::WorkloadKind::DaemonSet;
use jiff::SignedDuration;

use super::rig::{MOMENT, Rig, object};
use crate::testing::minutes;

#[test]
fn a_rollout_gets_back_the_time_that_the_api_server_was_away_up_to_the_error_timeout() {
    // Minutes: stuck before, away, and then until it is hung.
    for (stuck, away, left) in [(1, 60, 2), (9, 60, 1), (1, 1, 8), (8, 1, 2), (5, 4, 2)] {
        for new_term in [false, true] {
            let mut rig = Rig::installed(DaemonSet, 3);
            rig.upgrade(&object(2, [3, 3, 1, 2]));
            rig.pass(minutes(stuck));
            rig.lose_api_server(minutes(away), new_term);
            rig.pass(minutes(left).saturating_sub(MOMENT));
            assert_eq!(rig.row(), "1 Available Deploying", "{stuck} {away} {new_term}");
            rig.pass(MOMENT);
            assert_eq!(rig.row(), "1 Available Deploying RolloutHung", "{stuck} {away} {new_term}");
        }
    }
}

#[test]
fn an_outage_of_the_api_server_clears_no_failure_and_is_forgotten_with_progress() {
    let mut rig = Rig::installed(DaemonSet, 3);
    rig.upgrade(&object(2, [3, 3, 1, 2]));
    rig.lose_api_server(minutes(60), false);
    rig.set(&object(2, [3, 3, 2, 2]));
    rig.pass(minutes(10));
    assert_eq!(rig.row(), "1 Available Deploying RolloutHung");
    for new_term in [false, true] {
        rig.lose_api_server(minutes(60), new_term);
        assert_eq!(rig.row(), "1 Available Deploying RolloutHung");
    }
}

#[test]
fn an_outage_a_shortfall_and_a_missing_workload_get_time_to_recover_too() {
    for (available, left, then) in [
        (Some(0), 1, "1 WorkloadUnavailable"),
        (Some(2), 2, "1 Available PodsUnavailable"),
        (None, 1, "1 WorkloadUnavailable WorkloadMissing"),
    ] {
        for new_term in [false, true] {
            let mut rig = Rig::installed(DaemonSet, 3);
            match available {
                Some(available) => rig.set(&object(1, [3, 3, 3, available])),
                None => rig.delete("a"),
            }
            rig.pass(minutes(1));
            rig.lose_api_server(minutes(60), new_term);
            rig.pass(minutes(left).saturating_sub(MOMENT));
            assert_eq!(rig.row(), "1 Available", "{then}");
            rig.pass(MOMENT);
            assert_eq!(rig.row(), then);
            rig.lose_api_server(minutes(60), new_term);
            assert_eq!(rig.row(), then);
        }
    }
}

#[test]
fn a_clock_set_back_does_not_stretch_the_time_that_was_given_back() {
    let mut rig = Rig::installed(DaemonSet, 3);
    rig.upgrade(&object(2, [3, 3, 1, 2]));
    rig.lose_api_server(minutes(60), false);
    rig.world.now -= SignedDuration::from_hours(24);
    rig.sync();
    rig.pass(minutes(10));
    assert_eq!(rig.row(), "1 Available Deploying RolloutHung");
}
