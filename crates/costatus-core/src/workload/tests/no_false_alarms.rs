//! With the default timeouts, none of these is ever Degraded or unavailable.

use std::ops::Range;

use costatus_api::WorkloadKind::{DaemonSet, Deployment};
use serde_json::json;

use super::app::{Behavior, RUNS};
use super::harness::{Harness, for_each_kind_and_role, for_each_role, seconds};
use crate::status::DEGRADED;
use crate::testing::minutes;

#[track_caller]
fn stays_healthy(harness: &mut Harness) {
    harness.advance(minutes(20));
    assert_eq!((harness.transitions(), harness.summary()), (String::new(), "1 Available".into()));
}

/// One pod is away at all times, and every three minutes it is another.
pub fn reboot_in_turn(slots: Range<usize>, harness: &mut Harness) {
    for slot in slots {
        harness.app.pod(slot).node_is_lost = true;
        harness.advance(minutes(3));
        harness.app.pod(slot).reboot(harness.manager.now);
    }
}

#[test]
fn a_container_crashes_three_times_in_its_first_minute_and_then_runs() {
    for run in [1, 15] {
        for_each_kind_and_role(1, |harness| {
            harness.app.replace(0, Behavior::CrashesAfter(run), harness.manager.now);
            while harness.app.pod(0).crashes.len() < 3 {
                harness.advance(seconds(1));
            }
            harness.app.pod(0).behavior = RUNS;
            stays_healthy(harness);
        });
    }
}

#[test]
fn a_container_exits_twice_five_minutes_apart() {
    for_each_kind_and_role(1, |harness| {
        for _ in 0..2 {
            harness.app.pod(0).crash(harness.manager.now);
            harness.advance(minutes(5));
        }
        stays_healthy(harness);
    });
}

#[test]
fn a_single_replica_is_drained_twice_in_three_minutes() {
    for_each_kind_and_role(1, |harness| {
        for _ in 0..2 {
            harness.app.replace(0, Behavior::Starts(30), harness.manager.now);
            harness.advance(seconds(90));
        }
        stays_healthy(harness);
    });
}

#[test]
fn a_single_replica_is_drained_every_ten_minutes_all_day() {
    for_each_role(DaemonSet, 1, |harness| {
        for _ in 0..50 {
            harness.app.replace(0, Behavior::Starts(60), harness.manager.now);
            harness.advance(minutes(10));
        }
        stays_healthy(harness);
    });
}

#[test]
fn an_autoscaler_changes_the_replicas_every_minute_for_an_hour_at_times_to_zero() {
    for_each_kind_and_role(2, |harness| {
        for desired in [5, 0, 1, 0, 3, 8, 2, 0, 4, 6].into_iter().cycle().take(60) {
            let before = harness.app.desired;
            harness.app.scale(desired);
            (desired..before).for_each(|slot| harness.app.remove(slot as usize));
            (before..desired).for_each(|slot| {
                _ = harness.app.create(slot as usize, Behavior::Starts(30), harness.manager.now)
            });
            harness.advance(minutes(1));
            assert_eq!(harness.summary(), "1 Available");
        }
        stays_healthy(harness);
    });
}

#[test]
fn a_hundred_nodes_reboot_in_turn() {
    for_each_role(DaemonSet, 100, |harness| {
        reboot_in_turn(0..50, harness);
        harness.restart(minutes(1));
        reboot_in_turn(50..100, harness);
        stays_healthy(harness);
    });
}

#[test]
fn ten_nodes_reboot_in_turn_three_times() {
    for_each_kind_and_role(10, |harness| {
        (0..3).for_each(|_| reboot_in_turn(0..10, harness));
        stays_healthy(harness);
    });
}

#[test]
fn a_passing_pull_error_in_a_long_run_of_reboots_is_no_failure() {
    for_each_kind_and_role(10, |harness| {
        reboot_in_turn(0..9, harness);
        harness.app.replace(9, Behavior::Waits("ErrImagePull"), harness.manager.now);
        harness.advance(seconds(100));
        harness.app.pod(9).behavior = RUNS;
        stays_healthy(harness);
    });
}

#[test]
fn a_new_nodes_network_needs_three_minutes() {
    for_each_kind_and_role(3, |harness| {
        harness.app.scale(4);
        let uid = harness.app.create(3, Behavior::Starts(180), harness.manager.now).uid.clone();
        let (first, last) =
            (harness.manager.now.to_string(), (harness.manager.now + seconds(170)).to_string());
        let event = json!({"involvedObject": {"uid": uid}, "reason": "FailedCreatePodSandBox", "firstTimestamp": first, "lastTimestamp": last});
        harness.events = Some(vec![event]);
        stays_healthy(harness);
    });
}

#[test]
fn a_node_shuts_its_pods_down() {
    for_each_kind_and_role(3, |harness| {
        harness.app.pod(0).failed = Some("Terminated");
        harness.advance(minutes(5));
        harness.app.create(0, RUNS, harness.manager.now);
        stays_healthy(harness);
    });
}

#[test]
fn different_pods_that_lose_their_nodes_in_turn_do_not_add_up() {
    let mut harness = Harness::running(Deployment, 3);
    // Each replacement serves, and is on the next node to be shut down.
    for _ in 0..12 {
        harness.app.pod(0).node_is_lost = true;
        harness.advance(seconds(60));
        harness.app.replace(0, Behavior::Starts(30), harness.manager.now);
        harness.advance(seconds(120));
    }
    assert_eq!(harness.transitions(), "", "{}", harness.message(DEGRADED));
}

#[test]
fn the_pods_of_another_replicaset_are_not_a_deployments() {
    let mut harness = Harness::running(Deployment, 2);
    let mut other = harness.app.clone();
    let pod = other.create(9, Behavior::Waits("ImagePullBackOff"), harness.manager.now).clone();
    let mut object = other.pod_object(&pod);
    object["metadata"]["name"] = "a-canary-x".into();
    object["metadata"]["uid"] = "other".into();
    object["metadata"]["labels"] = serde_json::json!({"app": "other"});
    object["metadata"]["ownerReferences"][0]["name"] = "a-canary".into();
    harness.set_pod("a-canary-x", Some(&object));
    harness.app.replace(0, Behavior::Starts(30), harness.manager.now);
    harness.advance(minutes(60));
    assert_eq!(harness.transitions(), "", "{}", harness.message(DEGRADED));
}
