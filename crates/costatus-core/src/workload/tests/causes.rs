//! The causes that are in an Event or in the workload. Those in a pod's status are in `recordings.rs`.

use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::{Behavior, RUNS};
use super::harness::{Harness, for_each_kind_and_role, for_each_role, seconds};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};
use crate::testing::minutes;

fn event(uid: &str, reason: &str, message: &str, first: Timestamp, last: Timestamp) -> Value {
    json!({
        "involvedObject": {"uid": uid}, "reason": reason, "message": message,
        "firstTimestamp": first.to_string(), "lastTimestamp": last.to_string(),
    })
}

/// Repeats an Event every ten seconds, with a new ID in its message, for `time` seconds.
fn repeat(harness: &mut Harness, uid: &str, reason: &str, message: &str, time: u64) {
    let first = harness.manager.now;
    for attempt in 0..time / 10 {
        harness.events =
            Some(vec![event(uid, reason, &format!("{message} id{attempt}"), first, harness.manager.now)]);
        harness.advance(seconds(10));
    }
}

#[test]
fn a_volume_that_keeps_failing_is_pods_failing_in_a_rollout_and_a_shortfall_outside_one() {
    let message = r#"configmap "settings" not found"#;
    for (rollout, time, summary) in
        [(true, 170, "1 Available Deploying PodsFailing"), (false, 920, "1 Available PodsUnavailable")]
    {
        for_each_kind_and_role(2, |harness| {
            if rollout {
                harness.upgrade_app("2");
            }
            harness.app.replace(0, Behavior::Waits("ContainerCreating"), harness.manager.now);
            let (uid, began) = (harness.app.pod(0).uid.clone(), harness.manager.now);
            repeat(harness, &uid, "FailedMount", message, time);
            assert_eq!(harness.summary(), summary);
            assert!(harness.changes[0].1 >= began + seconds(time - 50), "{:?}", harness.changes);
            harness.assert_message(
                DEGRADED,
                &format!("has not started (container main: ContainerCreating): FailedMount: {message}"),
            );
            let writes = harness.writes;
            repeat(harness, &uid, "FailedMount", message, 120);
            assert_eq!(harness.writes, writes);
        });
    }
}

#[test]
fn a_slow_pull_is_no_failure_even_after_a_volume_has_failed_for_a_while() {
    for_each_kind_and_role(2, |harness| {
        harness.upgrade_app("2");
        harness.app.replace(0, Behavior::Starts(500), harness.manager.now);
        let uid = harness.app.pod(0).uid.clone();
        repeat(harness, &uid, "FailedMount", "not yet", 70);
        harness.events.as_mut().unwrap().push(event(
            &uid,
            "Pulling",
            "",
            harness.manager.now,
            harness.manager.now,
        ));
        harness.advance(seconds(500));
        assert_eq!(harness.transitions(), "");
    });
}

#[test]
fn a_probe_is_named_from_its_event() {
    for (behavior, message, summary) in [
        (Behavior::CrashesAfter(10), "Liveness probe failed: 404", "1 WorkloadUnavailable PodsFailing"),
        (Behavior::StaysUnready, "Readiness probe failed: 503", "1 WorkloadUnavailable PodsUnavailable"),
    ] {
        for_each_kind_and_role(1, |harness| {
            harness.app.replace(0, behavior, harness.manager.now);
            let uid = harness.app.pod(0).uid.clone();
            repeat(harness, &uid, "Unhealthy", message, 950);
            assert_eq!(harness.summary(), summary);
            [DEGRADED, AVAILABLE].into_iter().for_each(|type_| harness.assert_message(type_, message));
        });
    }
}

#[test]
fn without_a_role_for_events_the_message_says_so_and_nothing_is_degraded_for_that() {
    for_each_kind_and_role(2, |harness| {
        harness.events = None;
        harness.upgrade_app("2");
        harness.app.replace(0, Behavior::Waits("ContainerCreating"), harness.manager.now);
        harness.advance(minutes(9));
        assert_eq!(harness.transitions(), "");
        harness.assert_message(PROGRESSING, "Events may say more, but can't be read: no role for events");
    });
}

const REFUSAL: &str = r#"pods "a-x" is forbidden: exceeded quota: small"#;

/// The controller can't create a pod for `time` seconds.
fn refuse(harness: &mut Harness, time: u64) {
    if harness.app.kind == Deployment {
        let condition =
            json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": REFUSAL});
        harness.app.extra = vec![("status conditions", json!([condition]))];
        harness.advance(seconds(time));
    } else {
        repeat(harness, "u", "FailedCreate", REFUSAL, time);
    }
}

#[test]
fn pods_that_cannot_be_created_are_pods_failing_until_they_are_available() {
    for rollout in [true, false] {
        for_each_kind_and_role(2, |harness| {
            let began = harness.manager.now;
            if rollout {
                harness.upgrade_app("2");
            }
            if !rollout || harness.app.kind != Deployment {
                harness.app.remove(1);
            }
            refuse(harness, 150);
            assert_eq!(harness.manager.status_and_reason(DEGRADED), "True PodsFailing");
            assert!(harness.changes[0].1 >= began + minutes(2), "{:?}", harness.changes);
            harness.assert_message(DEGRADED, REFUSAL);
            harness.restart(seconds(5));
            harness.assert_message(DEGRADED, REFUSAL);
            harness.app.extra.clear();
            harness.app.create(1, Behavior::Starts(60), harness.manager.now);
            harness.advance(seconds(59));
            assert_eq!(harness.transitions(), "+Degraded");
            harness.advance(seconds(16));
            assert_eq!(harness.transitions(), "+Degraded -Degraded");
        });
    }
}

#[test]
fn an_old_refusal_is_not_the_cause_of_a_later_shortfall() {
    for kind in [DaemonSet, StatefulSet] {
        for_each_role(kind, 2, |harness| {
            harness.events = Some(vec![event(
                "u",
                "FailedCreate",
                REFUSAL,
                harness.manager.now,
                harness.manager.now + minutes(3),
            )]);
            harness.advance(minutes(4));
            harness.app.scale(4);
            harness.app.create(2, Behavior::StaysUnready, harness.manager.now);
            harness.advance(minutes(10));
            assert_eq!(harness.transitions(), "");
        });
    }
}

#[test]
fn a_quota_that_only_slows_a_rollout_is_no_failure() {
    for_each_role(Deployment, 6, |harness| {
        harness.upgrade_app("2");
        for slot in 0..6 {
            harness.app.replace(slot, Behavior::Starts(80), harness.manager.now);
            refuse(harness, 85);
        }
        assert_eq!(harness.transitions(), "");
    });
}

#[test]
fn pods_that_are_rejected_again_and_again_are_pods_failing_and_one_that_was_replaced_is_not() {
    for (rejections, transitions) in [(1, ""), (60, "+Degraded -Degraded")] {
        for_each_kind_and_role(2, |harness| {
            harness.app.remove(1);
            for _ in 0..rejections {
                harness.app.create(1, Behavior::Nothing, harness.manager.now);
                harness.advance(seconds(1));
                harness.app.pod(1).failed = Some("SysctlForbidden");
                harness.advance(seconds(3));
            }
            if rejections > 1 {
                harness.assert_message(
                    DEGRADED,
                    "on node node-1 was rejected (SysctlForbidden: Pod was rejected: no)",
                );
            }
            harness.app.create(1, Behavior::Starts(300), harness.manager.now);
            harness.advance(seconds(200));
            harness.restart(seconds(5));
            harness.advance(minutes(2));
            assert_eq!(harness.transitions(), transitions);
        });
    }
}

#[test]
fn the_first_termination_message_is_kept_while_the_exit_code_stays() {
    for_each_kind_and_role(2, |harness| {
        harness.app.pod(0).behavior = Behavior::CrashesAfter(20);
        let first = harness.manager.now.as_second();
        harness.advance(minutes(20));
        harness.assert_message(DEGRADED, &format!("exit code 1, Error: failed at {first})"));
    });
}

fn evict(harness: &mut Harness) {
    // Another pod's restart has the pods being read.
    harness.app.pod(1).crash(harness.manager.now);
    harness.advance(seconds(10));
    harness.app.pod(0).failed = Some("Evicted");
    harness.advance(seconds(1));
    harness.app.create(5, Behavior::Waits("ContainerCreating"), harness.manager.now);
}

#[test]
fn an_eviction_does_not_use_up_the_grace_of_its_replacements_first_pull_error() {
    let mut harness = Harness::running(Deployment, 3);
    evict(&mut harness);
    harness.advance(minutes(3));
    harness.app.pod(5).behavior = Behavior::Waits("ErrImagePull");
    harness.advance(seconds(10));
    harness.app.pod(5).behavior = RUNS;
    harness.advance(minutes(5));
    assert_eq!(harness.transitions(), "");
}

#[test]
fn the_replacement_of_an_evicted_pod_has_its_own_cause() {
    let mut harness = Harness::running(Deployment, 3);
    evict(&mut harness);
    harness.advance(minutes(40));
    harness.assert_message(DEGRADED, "ContainerCreating");
}

#[test]
fn the_replacement_of_a_looping_pod_that_never_starts_has_its_own_cause() {
    let mut harness = Harness::running(StatefulSet, 2);
    harness.app.pod(0).behavior = Behavior::CrashesAfter(5);
    harness.advance(minutes(10));
    harness.app.replace(0, Behavior::Waits("ContainerCreating"), harness.manager.now);
    harness.advance(minutes(60));
    harness.assert_message(DEGRADED, "ContainerCreating");
}
