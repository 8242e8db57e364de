//! The causes that are in an Event or in the workload. Those in a pod's status are in `recordings.rs`.

use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::{Does, RUNS};
use super::rig::{Rig, each_role, each_way, seconds};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};
use crate::testing::minutes;

fn event(uid: &str, reason: &str, message: &str, first: Timestamp, last: Timestamp) -> Value {
    json!({
        "involvedObject": {"uid": uid}, "reason": reason, "message": message,
        "firstTimestamp": first.to_string(), "lastTimestamp": last.to_string(),
    })
}

/// Repeats an Event every ten seconds, with a new ID in its message, for `time` seconds.
fn repeat(rig: &mut Rig, uid: &str, reason: &str, message: &str, time: u64) {
    let first = rig.world.now;
    for attempt in 0..time / 10 {
        rig.events = Some(vec![event(uid, reason, &format!("{message} id{attempt}"), first, rig.world.now)]);
        rig.pass(seconds(10));
    }
}

#[test]
fn a_volume_that_keeps_failing_is_pods_failing_in_a_rollout_and_a_shortfall_outside_one() {
    let message = r#"configmap "settings" not found"#;
    for (rollout, time, row) in
        [(true, 170, "1 Available Deploying PodsFailing"), (false, 920, "1 Available PodsUnavailable")]
    {
        each_way(2, |rig| {
            if rollout {
                rig.upgrade_app("2");
            }
            rig.app.replace(0, Does::Waits("ContainerCreating"), rig.world.now);
            let (uid, began) = (rig.app.pod(0).uid.clone(), rig.world.now);
            repeat(rig, &uid, "FailedMount", message, time);
            assert_eq!(rig.row(), row);
            assert!(rig.changes[0].1 >= began + seconds(time - 50), "{:?}", rig.changes);
            rig.says(
                DEGRADED,
                &format!("has not started (container main: ContainerCreating): FailedMount: {message}"),
            );
            let writes = rig.writes;
            repeat(rig, &uid, "FailedMount", message, 120);
            assert_eq!(rig.writes, writes);
        });
    }
}

#[test]
fn a_slow_pull_is_no_failure_even_after_a_volume_has_failed_for_a_while() {
    each_way(2, |rig| {
        rig.upgrade_app("2");
        rig.app.replace(0, Does::Starts(500), rig.world.now);
        let uid = rig.app.pod(0).uid.clone();
        repeat(rig, &uid, "FailedMount", "not yet", 70);
        rig.events.as_mut().unwrap().push(event(&uid, "Pulling", "", rig.world.now, rig.world.now));
        rig.pass(seconds(500));
        assert_eq!(rig.story(), "");
    });
}

#[test]
fn a_probe_is_named_from_its_event() {
    for (does, message, row) in [
        (Does::CrashesAfter(10), "Liveness probe failed: 404", "1 WorkloadUnavailable PodsFailing"),
        (Does::StaysUnready, "Readiness probe failed: 503", "1 WorkloadUnavailable PodsUnavailable"),
    ] {
        each_way(1, |rig| {
            rig.app.replace(0, does, rig.world.now);
            let uid = rig.app.pod(0).uid.clone();
            repeat(rig, &uid, "Unhealthy", message, 950);
            assert_eq!(rig.row(), row);
            [DEGRADED, AVAILABLE].into_iter().for_each(|type_| rig.says(type_, message));
        });
    }
}

#[test]
fn without_a_role_for_events_the_message_says_so_and_nothing_is_degraded_for_that() {
    each_way(2, |rig| {
        rig.events = None;
        rig.upgrade_app("2");
        rig.app.replace(0, Does::Waits("ContainerCreating"), rig.world.now);
        rig.pass(minutes(9));
        assert_eq!(rig.story(), "");
        rig.says(PROGRESSING, "Events may say more, but can't be read: no role for events");
    });
}

const REFUSAL: &str = r#"pods "a-x" is forbidden: exceeded quota: small"#;

/// The controller can't create a pod for `time` seconds.
fn refuse(rig: &mut Rig, time: u64) {
    if rig.app.kind == Deployment {
        let condition =
            json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": REFUSAL});
        rig.app.extra = vec![("status conditions", json!([condition]))];
        rig.pass(seconds(time));
    } else {
        repeat(rig, "u", "FailedCreate", REFUSAL, time);
    }
}

#[test]
fn pods_that_cannot_be_created_are_pods_failing_until_they_are_available() {
    for rollout in [true, false] {
        each_way(2, |rig| {
            let began = rig.world.now;
            if rollout {
                rig.upgrade_app("2");
            }
            if !rollout || rig.app.kind != Deployment {
                rig.app.remove(1);
            }
            refuse(rig, 150);
            assert_eq!(rig.world.verdict(DEGRADED), "True PodsFailing");
            assert!(rig.changes[0].1 >= began + minutes(2), "{:?}", rig.changes);
            rig.says(DEGRADED, REFUSAL);
            rig.restart(seconds(5));
            rig.says(DEGRADED, REFUSAL);
            rig.app.extra.clear();
            rig.app.create(1, Does::Starts(60), rig.world.now);
            rig.pass(seconds(59));
            assert_eq!(rig.story(), "+Degraded");
            rig.pass(seconds(16));
            assert_eq!(rig.story(), "+Degraded -Degraded");
        });
    }
}

#[test]
fn an_old_refusal_is_not_the_cause_of_a_later_shortfall() {
    for kind in [DaemonSet, StatefulSet] {
        each_role(kind, 2, |rig| {
            rig.events =
                Some(vec![event("u", "FailedCreate", REFUSAL, rig.world.now, rig.world.now + minutes(3))]);
            rig.pass(minutes(4));
            rig.app.scale(4);
            rig.app.create(2, Does::StaysUnready, rig.world.now);
            rig.pass(minutes(10));
            assert_eq!(rig.story(), "");
        });
    }
}

#[test]
fn a_quota_that_only_slows_a_rollout_is_no_failure() {
    each_role(Deployment, 6, |rig| {
        rig.upgrade_app("2");
        for slot in 0..6 {
            rig.app.replace(slot, Does::Starts(80), rig.world.now);
            refuse(rig, 85);
        }
        assert_eq!(rig.story(), "");
    });
}

#[test]
fn pods_that_are_rejected_again_and_again_are_pods_failing_and_one_that_was_replaced_is_not() {
    for (rejections, story) in [(1, ""), (60, "+Degraded -Degraded")] {
        each_way(2, |rig| {
            rig.app.remove(1);
            for _ in 0..rejections {
                rig.app.create(1, Does::Nothing, rig.world.now);
                rig.pass(seconds(1));
                rig.app.pod(1).failed = Some("SysctlForbidden");
                rig.pass(seconds(3));
            }
            if rejections > 1 {
                rig.says(DEGRADED, "on node node-1 was rejected (SysctlForbidden: Pod was rejected: no)");
            }
            rig.app.create(1, Does::Starts(300), rig.world.now);
            rig.pass(seconds(200));
            rig.restart(seconds(5));
            rig.pass(minutes(2));
            assert_eq!(rig.story(), story);
        });
    }
}

#[test]
fn the_first_termination_message_is_kept_while_the_exit_code_stays() {
    each_way(2, |rig| {
        rig.app.pod(0).does = Does::CrashesAfter(20);
        let first = rig.world.now.as_second();
        rig.pass(minutes(20));
        rig.says(DEGRADED, &format!("exit code 1, Error: failed at {first})"));
    });
}

fn evict(rig: &mut Rig) {
    // Another pod's restart has the pods being read.
    rig.app.pod(1).crash(rig.world.now);
    rig.pass(seconds(10));
    rig.app.pod(0).failed = Some("Evicted");
    rig.pass(seconds(1));
    rig.app.create(5, Does::Waits("ContainerCreating"), rig.world.now);
}

#[test]
fn an_eviction_does_not_use_up_the_grace_of_its_replacements_first_pull_error() {
    let mut rig = Rig::running(Deployment, 3);
    evict(&mut rig);
    rig.pass(minutes(3));
    rig.app.pod(5).does = Does::Waits("ErrImagePull");
    rig.pass(seconds(10));
    rig.app.pod(5).does = RUNS;
    rig.pass(minutes(5));
    assert_eq!(rig.story(), "");
}

#[test]
fn the_replacement_of_an_evicted_pod_has_its_own_cause() {
    let mut rig = Rig::running(Deployment, 3);
    evict(&mut rig);
    rig.pass(minutes(40));
    rig.says(DEGRADED, "ContainerCreating");
}

#[test]
fn the_replacement_of_a_looping_pod_that_never_starts_has_its_own_cause() {
    let mut rig = Rig::running(StatefulSet, 2);
    rig.app.pod(0).does = Does::CrashesAfter(5);
    rig.pass(minutes(10));
    rig.app.replace(0, Does::Waits("ContainerCreating"), rig.world.now);
    rig.pass(minutes(60));
    rig.says(DEGRADED, "ContainerCreating");
}
