//! What the pods must show before a version is released.

use costatus_api::WorkloadKind::{self, DaemonSet, Deployment};
use serde_json::json;

use super::app::{App, Behavior, RUNS};
use super::harness::{Harness, Role, SECOND, for_each_role, named, seconds, with};
use super::selectors::labelled;
use crate::status::{PROGRESSING, Target};
use crate::testing::minutes;
use crate::workload::Expected;

#[test]
fn the_version_waits_for_an_old_pod_until_it_is_gone_or_past_its_grace_period() {
    for (grace, drains, waits) in [(3600, 300, 300), (3600, 3590, 3590), (60, 300, 60)] {
        for kind in [Deployment, DaemonSet] {
            for_each_role(kind, 1, |harness| {
                harness.upgrade_app("2");
                harness.app.pod(0).deleted = Some((harness.manager.now, grace));
                harness.app.create(0, RUNS, harness.manager.now);
                harness.advance(seconds(waits / 2));
                harness.assert_message(PROGRESSING, "ns/a waits for old pods to stop: a-0");
                harness.restart(seconds(0));
                harness.advance(seconds(waits / 2 - 1));
                assert_eq!(harness.summary(), "1 Available Deploying");
                harness.advance(SECOND);
                harness.app.pods.retain(|pod| pod.deleted.is_none() || drains > waits);
                harness.assert_becomes("2 Available", 0..=1);
                assert_eq!(harness.transitions(), "");
            });
        }
    }
}

#[test]
fn a_pod_of_the_present_template_that_drains_holds_no_version() {
    for_each_role(Deployment, 1, |harness| {
        harness.app.pod(0).deleted = Some((harness.manager.now, 3600));
        harness.app.create(0, RUNS, harness.manager.now);
        harness.advance(seconds(5));
        harness.set_target("2");
        harness.assert_becomes("2 Available", 0..=0);
    });
}

fn optional() -> Expected {
    Expected { critical: false, ..named("a") }
}

#[test]
fn a_non_critical_recreate_holds_the_version_while_its_old_pod_drains() {
    let mut harness = Harness::running(Deployment, 1);
    harness.replan(Target::Version("1".into()), vec![optional()]);
    harness.upgrade_app("2");
    assert_eq!(harness.manager.version(), Some("1"));
    harness.app.pod(0).deleted = Some((harness.manager.now, 300));
    harness.advance(minutes(1));
    assert_eq!(harness.manager.version(), Some("1"), "{}", harness.summary());
}

#[test]
fn a_version_from_labels_waits_for_an_unlabelled_non_critical_workloads_old_pod() {
    let main = |version: &str| {
        with(labelled("b", [1; 4]), "metadata labels", json!({"app.kubernetes.io/version": version}))
    };
    let mut harness = Harness::running(Deployment, 1);
    harness.set(&main("1"));
    harness.replan(Target::FromLabels, vec![optional(), named("b")]);
    harness.app.new_template();
    harness.write_app();
    harness.set(&main("2"));
    assert_eq!(harness.manager.version(), Some("1"));
    let now = harness.manager.now;
    harness.app.create(1, RUNS, now);
    harness.advance(seconds(5));
    harness.app.pod(0).deleted = Some((harness.manager.now, 300));
    harness.advance(minutes(1));
    assert_eq!(harness.manager.version(), Some("1"), "{}", harness.summary());
}

#[test]
fn an_init_container_that_failed_once_does_not_hold_the_install() {
    for &kind in WorkloadKind::ALL {
        let mut harness = Harness::empty(kind);
        let mut app = App::new(kind, 1);
        let now = harness.manager.now;
        app.create(0, RUNS, now).tick(now);
        let exit = |code: i32| json!({"terminated": {"exitCode": code, "reason": "Error", "startedAt": now.to_string(), "finishedAt": now.to_string()}});
        let init = json!([{"name": "i", "image": "i", "ready": true, "restartCount": 1, "state": exit(0), "lastState": exit(1)}]);
        harness.store_pod(
            "a-0",
            Some(&with(app.pod_object(&app.pods[0]), "status initContainerStatuses", init)),
        );
        harness.store(&app.object(now));
        harness.install();
        harness.advance(minutes(1));
        assert_eq!(harness.summary(), "1 Available");
    }
}

#[test]
fn a_finished_rollout_holds_the_version_while_its_old_pod_drains() {
    for critical in [true, false] {
        let mut harness = Harness::running(Deployment, 1);
        harness.replan(Target::Version("1".into()), vec![Expected { critical, ..named("a") }]);
        harness.upgrade_app("2");
        let now = harness.manager.now;
        harness.app.create(1, RUNS, now);
        harness.advance(seconds(5));
        harness.app.pod(0).deleted = Some((harness.manager.now, 300));
        harness.advance(minutes(1));
        assert_eq!(harness.manager.version(), Some("1"));
    }
}

/// One refused request for pods, such as a 401, and then a retry that works.
fn refuse_once(harness: &mut Harness) {
    for role in [Role::Nothing, Role::Watch] {
        harness.role = role;
        harness.pods_listed = None;
        let object = harness.app.object(harness.manager.now);
        harness.set(&object);
        harness.advance(seconds(1));
    }
}

#[test]
fn one_refused_pod_request_does_not_release_the_version() {
    let mut harness = Harness::running(Deployment, 1);
    harness.upgrade_app("2");
    let now = harness.manager.now;
    harness.app.create(1, RUNS, now);
    harness.advance(seconds(5));
    harness.app.pod(0).deleted = Some((harness.manager.now, 300));
    harness.advance(seconds(10));
    assert_eq!(harness.manager.version(), Some("1"));
    refuse_once(&mut harness);
    assert_eq!(harness.manager.version(), Some("1"), "after the refusal");
}

#[test]
fn one_refused_pod_request_does_not_clear_a_crash_loop() {
    let mut harness = Harness::running(Deployment, 2);
    harness.app.pod(0).behavior = Behavior::CrashesAfter(150);
    harness.advance(minutes(20));
    while !harness.app.pod(0).ready {
        harness.advance(seconds(1));
    }
    harness.advance(seconds(5));
    assert_eq!(harness.transitions(), "+Degraded");
    refuse_once(&mut harness);
    harness.advance(minutes(20));
    assert_eq!(harness.transitions(), "+Degraded", "after the refusal: {:?}", harness.changes);
}
