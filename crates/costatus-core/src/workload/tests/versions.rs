//! What the pods must show before a version is released.

use costatus_api::WorkloadKind::{self, DaemonSet, Deployment};
use serde_json::json;

use super::app::{App, Does, RUNS};
use super::rig::{MOMENT, Rig, Role, each_role, named, seconds, with};
use super::selectors::labelled;
use crate::status::{PROGRESSING, Target};
use crate::testing::minutes;
use crate::workload::Expected;

#[test]
fn the_version_waits_for_an_old_pod_until_it_is_gone_or_past_its_grace_period() {
    for (grace, drains, waits) in [(3600, 300, 300), (3600, 3590, 3590), (60, 300, 60)] {
        for kind in [Deployment, DaemonSet] {
            each_role(kind, 1, |rig| {
                rig.upgrade_app("2");
                rig.app.pod(0).deleted = Some((rig.world.now, grace));
                rig.app.create(0, RUNS, rig.world.now);
                rig.pass(seconds(waits / 2));
                rig.says(PROGRESSING, "ns/a waits for old pods to stop: a-0");
                rig.restart(seconds(0));
                rig.pass(seconds(waits / 2 - 1));
                assert_eq!(rig.row(), "1 Available Deploying");
                rig.pass(MOMENT);
                rig.app.pods.retain(|pod| pod.deleted.is_none() || drains > waits);
                rig.becomes("2 Available", 0..=1);
                assert_eq!(rig.story(), "");
            });
        }
    }
}

#[test]
fn a_pod_of_the_present_template_that_drains_holds_no_version() {
    each_role(Deployment, 1, |rig| {
        rig.app.pod(0).deleted = Some((rig.world.now, 3600));
        rig.app.create(0, RUNS, rig.world.now);
        rig.pass(seconds(5));
        rig.aim("2");
        rig.becomes("2 Available", 0..=0);
    });
}

fn optional() -> Expected {
    Expected { critical: false, ..named("a") }
}

#[test]
fn a_non_critical_recreate_holds_the_version_while_its_old_pod_drains() {
    let mut rig = Rig::running(Deployment, 1);
    rig.replan(Target::Version("1".into()), vec![optional()]);
    rig.upgrade_app("2");
    assert_eq!(rig.world.version(), Some("1"));
    rig.app.pod(0).deleted = Some((rig.world.now, 300));
    rig.pass(minutes(1));
    assert_eq!(rig.world.version(), Some("1"), "{}", rig.row());
}

#[test]
fn a_version_from_labels_waits_for_an_unlabelled_non_critical_workloads_old_pod() {
    let main = |version: &str| {
        with(labelled("b", [1; 4]), "metadata labels", json!({"app.kubernetes.io/version": version}))
    };
    let mut rig = Rig::running(Deployment, 1);
    rig.set(&main("1"));
    rig.replan(Target::FromLabels, vec![optional(), named("b")]);
    rig.app.new_template();
    rig.show_app();
    rig.set(&main("2"));
    assert_eq!(rig.world.version(), Some("1"));
    let now = rig.world.now;
    rig.app.create(1, RUNS, now);
    rig.pass(seconds(5));
    rig.app.pod(0).deleted = Some((rig.world.now, 300));
    rig.pass(minutes(1));
    assert_eq!(rig.world.version(), Some("1"), "{}", rig.row());
}

#[test]
fn an_init_container_that_failed_once_does_not_hold_the_install() {
    for &kind in WorkloadKind::ALL {
        let mut rig = Rig::empty(kind);
        let mut app = App::new(kind, 1);
        let now = rig.world.now;
        app.create(0, RUNS, now).tick(now);
        let exit = |code: i32| json!({"terminated": {"exitCode": code, "reason": "Error", "startedAt": now.to_string(), "finishedAt": now.to_string()}});
        let init = json!([{"name": "i", "image": "i", "ready": true, "restartCount": 1, "state": exit(0), "lastState": exit(1)}]);
        rig.store_pod("a-0", Some(&with(app.pod_object(&app.pods[0]), "status initContainerStatuses", init)));
        rig.store(&app.object(now));
        rig.install();
        rig.pass(minutes(1));
        assert_eq!(rig.row(), "1 Available");
    }
}

#[test]
fn a_finished_rollout_holds_the_version_while_its_old_pod_drains() {
    for critical in [true, false] {
        let mut rig = Rig::running(Deployment, 1);
        rig.replan(Target::Version("1".into()), vec![Expected { critical, ..named("a") }]);
        rig.upgrade_app("2");
        let now = rig.world.now;
        rig.app.create(1, RUNS, now);
        rig.pass(seconds(5));
        rig.app.pod(0).deleted = Some((rig.world.now, 300));
        rig.pass(minutes(1));
        assert_eq!(rig.world.version(), Some("1"));
    }
}

/// One refused request for pods, such as a 401, and then a retry that works.
fn refuse_once(rig: &mut Rig) {
    for role in [Role::Nothing, Role::Watch] {
        (rig.role, rig.pods_listed) = (role, None);
        let object = rig.app.object(rig.world.now);
        rig.set(&object);
        rig.pass(seconds(1));
    }
}

#[test]
fn one_refused_pod_request_does_not_release_the_version() {
    let mut rig = Rig::running(Deployment, 1);
    rig.upgrade_app("2");
    let now = rig.world.now;
    rig.app.create(1, RUNS, now);
    rig.pass(seconds(5));
    rig.app.pod(0).deleted = Some((rig.world.now, 300));
    rig.pass(seconds(10));
    assert_eq!(rig.world.version(), Some("1"));
    refuse_once(&mut rig);
    assert_eq!(rig.world.version(), Some("1"), "after the refusal");
}

#[test]
fn one_refused_pod_request_does_not_clear_a_crash_loop() {
    let mut rig = Rig::running(Deployment, 2);
    rig.app.pod(0).does = Does::CrashesAfter(150);
    rig.pass(minutes(20));
    while !rig.app.pod(0).ready {
        rig.pass(seconds(1));
    }
    rig.pass(seconds(5));
    assert_eq!(rig.story(), "+Degraded");
    refuse_once(&mut rig);
    rig.pass(minutes(20));
    assert_eq!(rig.story(), "+Degraded", "after the refusal: {:?}", rig.changes);
}
