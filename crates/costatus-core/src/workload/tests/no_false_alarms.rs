//! With the default timeouts, none of these is ever Degraded or unavailable.

use std::ops::Range;

use costatus_api::WorkloadKind::{DaemonSet, Deployment};
use serde_json::json;

use super::app::{Does, RUNS};
use super::rig::{Rig, each_role, each_way, seconds};
use crate::status::DEGRADED;
use crate::testing::minutes;

#[track_caller]
fn stays_healthy(rig: &mut Rig) {
    rig.pass(minutes(20));
    assert_eq!((rig.story(), rig.row()), (String::new(), "1 Available".into()));
}

/// One pod is away at all times, and every three minutes it is another.
pub fn reboot_in_turn(slots: Range<usize>, rig: &mut Rig) {
    for slot in slots {
        rig.app.pod(slot).node_is_lost = true;
        rig.pass(minutes(3));
        rig.app.pod(slot).reboot(rig.world.now);
    }
}

#[test]
fn a_container_crashes_three_times_in_its_first_minute_and_then_runs() {
    for run in [1, 15] {
        each_way(1, |rig| {
            rig.app.replace(0, Does::CrashesAfter(run), rig.world.now);
            while rig.app.pod(0).crashes.len() < 3 {
                rig.pass(seconds(1));
            }
            rig.app.pod(0).does = RUNS;
            stays_healthy(rig);
        });
    }
}

#[test]
fn a_container_exits_twice_five_minutes_apart() {
    each_way(1, |rig| {
        for _ in 0..2 {
            rig.app.pod(0).crash(rig.world.now);
            rig.pass(minutes(5));
        }
        stays_healthy(rig);
    });
}

#[test]
fn a_single_replica_is_drained_twice_in_three_minutes() {
    each_way(1, |rig| {
        for _ in 0..2 {
            rig.app.replace(0, Does::Starts(30), rig.world.now);
            rig.pass(seconds(90));
        }
        stays_healthy(rig);
    });
}

#[test]
fn a_single_replica_is_drained_every_ten_minutes_all_day() {
    each_role(DaemonSet, 1, |rig| {
        for _ in 0..50 {
            rig.app.replace(0, Does::Starts(60), rig.world.now);
            rig.pass(minutes(10));
        }
        stays_healthy(rig);
    });
}

#[test]
fn an_autoscaler_changes_the_replicas_every_minute_for_an_hour_at_times_to_zero() {
    each_way(2, |rig| {
        for desired in [5, 0, 1, 0, 3, 8, 2, 0, 4, 6].into_iter().cycle().take(60) {
            let before = rig.app.desired;
            rig.app.scale(desired);
            (desired..before).for_each(|slot| rig.app.remove(slot as usize));
            (before..desired)
                .for_each(|slot| _ = rig.app.create(slot as usize, Does::Starts(30), rig.world.now));
            rig.pass(minutes(1));
            assert_eq!(rig.row(), "1 Available");
        }
        stays_healthy(rig);
    });
}

#[test]
fn a_hundred_nodes_reboot_in_turn() {
    each_role(DaemonSet, 100, |rig| {
        reboot_in_turn(0..50, rig);
        rig.restart(minutes(1));
        reboot_in_turn(50..100, rig);
        stays_healthy(rig);
    });
    each_way(10, |rig| {
        (0..3).for_each(|_| reboot_in_turn(0..10, rig));
        stays_healthy(rig);
    });
}

#[test]
fn a_passing_pull_error_in_a_long_run_of_reboots_is_no_failure() {
    each_way(10, |rig| {
        reboot_in_turn(0..9, rig);
        rig.app.replace(9, Does::Waits("ErrImagePull"), rig.world.now);
        rig.pass(seconds(100));
        rig.app.pod(9).does = RUNS;
        stays_healthy(rig);
    });
}

#[test]
fn a_new_nodes_network_needs_three_minutes() {
    each_way(3, |rig| {
        rig.app.scale(4);
        let uid = rig.app.create(3, Does::Starts(180), rig.world.now).uid.clone();
        let (first, last) = (rig.world.now.to_string(), (rig.world.now + seconds(170)).to_string());
        let event = json!({"involvedObject": {"uid": uid}, "reason": "FailedCreatePodSandBox", "firstTimestamp": first, "lastTimestamp": last});
        rig.events = Some(vec![event]);
        stays_healthy(rig);
    });
}

#[test]
fn a_node_shuts_its_pods_down() {
    each_way(3, |rig| {
        rig.app.pod(0).failed = Some("Terminated");
        rig.pass(minutes(5));
        rig.app.create(0, RUNS, rig.world.now);
        stays_healthy(rig);
    });
}

#[test]
fn different_pods_that_lose_their_nodes_in_turn_do_not_add_up() {
    let mut rig = Rig::running(Deployment, 3);
    // Each replacement serves, and is on the next node to be shut down.
    for _ in 0..12 {
        rig.app.pod(0).node_is_lost = true;
        rig.pass(seconds(60));
        rig.app.replace(0, Does::Starts(30), rig.world.now);
        rig.pass(seconds(120));
    }
    assert_eq!(rig.story(), "", "{}", rig.message(DEGRADED));
}

#[test]
fn the_pods_of_another_replicaset_are_not_a_deployments() {
    let mut rig = Rig::running(Deployment, 2);
    let mut other = rig.app.clone();
    let pod = other.create(9, Does::Waits("ImagePullBackOff"), rig.world.now).clone();
    let mut object = other.pod_object(&pod);
    object["metadata"]["name"] = "a-canary-x".into();
    object["metadata"]["uid"] = "other".into();
    object["metadata"]["labels"] = serde_json::json!({"app": "other"});
    object["metadata"]["ownerReferences"][0]["name"] = "a-canary".into();
    rig.set_pod("a-canary-x", Some(&object));
    rig.app.replace(0, Does::Starts(30), rig.world.now);
    rig.pass(minutes(60));
    assert_eq!(rig.story(), "", "{}", rig.message(DEGRADED));
}
