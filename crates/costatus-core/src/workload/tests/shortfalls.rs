use std::time::Duration;

use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};
use jiff::SignedDuration;
use serde_json::json;

use super::app::{Does, RUNS};
use super::rig::{Rig, Role, each_way, named, object, seconds, with};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING, Target};
use crate::testing::minutes;

fn version(number: &str) -> Target {
    Target::Version(number.into())
}

#[test]
fn a_lost_pod_a_new_node_or_a_scale_up_is_not_progressing_even_across_a_restart() {
    let scaled = |counts| with(object(2, counts), "spec template", "t1");
    for (kind, object) in [
        (DaemonSet, object(1, [6, 6, 6, 5])),
        (DaemonSet, object(1, [7, 6, 6, 6])),
        (Deployment, with(scaled([9, 6, 6, 6]), "status observedGeneration", 1)),
        (Deployment, scaled([9, 9, 9, 6])),
        // One pod is terminating.
        (StatefulSet, object(1, [6, 6, 5, 5])),
    ] {
        let (mut running, mut down) = (Rig::installed(kind, 6), Rig::installed(kind, 6));
        running.set(&object);
        assert_eq!(running.row(), "1 Available");
        down.store(&object);
        for mut rig in [running, down] {
            rig.restart(minutes(1));
            assert_eq!(rig.row(), "1 Available");
        }
    }
}

#[test]
fn a_deployment_that_finished_and_lost_every_pod_is_an_outage_and_not_a_rollout() {
    let fallen =
        with(object(1, [1, 1, 1, 0]), "status conditions", json!([{"reason": "NewReplicaSetAvailable"}]));
    let mut rig = Rig::installed(Deployment, 1);
    rig.set(&fallen);
    rig.pass(minutes(15));
    assert_eq!(rig.row(), "1 WorkloadUnavailable PodsUnavailable");

    let mut first_sight = Rig::new(Deployment, vec![named("a")], &[fallen]);
    first_sight.replan(Target::None, vec![named("a")]);
    first_sight.pass(minutes(15));
    assert_eq!(first_sight.row(), "- Startup PodsUnavailable");
}

#[test]
fn a_failure_that_heals_while_the_operator_is_down_is_never_degraded() {
    let mut rig = Rig::installed(Deployment, 1);
    rig.set(&object(1, [1, 1, 1, 0]));
    let before = rig.world.state.conditions.clone();
    rig.store(&object(1, [1; 4]));
    rig.restart(minutes(60));
    assert_eq!((rig.row(), rig.world.condition(DEGRADED)), ("1 Available".into(), before[2].clone()));
}

#[test]
fn no_timer_ends_in_a_failure_on_the_word_of_a_stale_cache() {
    let mut rig = Rig::installed(Deployment, 1);
    rig.set(&object(1, [1, 1, 1, 0]));
    rig.store(&object(1, [1; 4]));
    rig.pass(minutes(16));
    assert_eq!(rig.row(), "1 Available");
}

#[test]
fn a_workload_that_was_never_created_blocks_the_install_and_is_then_missing() {
    let mut rig = Rig::new(DaemonSet, vec![named("a"), named("b")], &[]);
    assert_eq!(rig.row(), "- Startup Deploying");
    rig.pass(minutes(2));
    assert_eq!(rig.row(), "- Startup Deploying WorkloadMissing");
    let line = |name| format!("DaemonSets: ns/{name} does not exist (its namespace does not exist)");
    assert_eq!(rig.message(DEGRADED), [line("a"), line("b")].join("\n"));

    // Creating it changes the cause, and only a pod ends the failure.
    rig.replan(version("1"), vec![named("a")]);
    rig.set(&object(1, [2, 2, 2, 0]));
    assert_eq!(rig.row(), "- Startup Deploying PodsUnavailable");
    rig.set(&object(1, [2, 2, 2, 1]));
    assert_eq!(rig.row(), "- Startup Deploying");
}

#[test]
fn a_deleted_workload_is_an_outage_and_one_that_never_served_is_not() {
    let mut rig = Rig::installed(DaemonSet, 1);
    rig.replan(version("1"), vec![named("a"), named("later")]);
    rig.restart(minutes(1));
    rig.pass(minutes(5));
    assert_eq!(rig.row(), "1 Available WorkloadMissing");
    rig.objects.clear();
    rig.restart(minutes(1));
    rig.pass(minutes(2));
    assert_eq!(rig.row(), "1 WorkloadUnavailable WorkloadMissing");
}

#[test]
fn a_workload_that_a_new_version_creates_is_no_outage_before_it_has_served() {
    let mut rig = Rig::installed(DaemonSet, 1);
    rig.world.now += minutes(1);
    rig.store(&with(
        with(object(1, [1, 1, 1, 0]), "metadata name", "b"),
        "metadata creationTimestamp",
        rig.world.now.to_string(),
    ));
    rig.restart_with(version("2"), vec![named("a"), named("b")]);
    rig.pass(minutes(5));
    assert_eq!(rig.row(), "1 Available Deploying");
}

#[test]
fn a_workload_that_a_finalizer_holds_is_missing() {
    each_way(2, |rig| {
        rig.app.extra.push(("metadata deletionTimestamp", "2030-01-01T00:00:00Z".into()));
        rig.becomes("1 WorkloadUnavailable WorkloadMissing", 120..=120);
        rig.says(DEGRADED, "ns/a is being deleted");
    });
}

#[test]
fn a_critical_workload_that_wants_no_pods_is_healthy_and_noted() {
    each_way(1, |rig| {
        rig.app.pod(0).does = Does::CrashesAfter(1);
        rig.becomes("1 WorkloadUnavailable PodsFailing", 120..=150);
        rig.app.scale(0);
        rig.app.remove(0);
        rig.becomes("1 Available", 0..=0);
        rig.says(PROGRESSING, "ns/a wants no pods");
    });
}

#[test]
fn one_pods_unbroken_absence_counts_whatever_the_nodes_clocks_say_and_ends_at_once() {
    for skew in [0, 1, -1] {
        each_way(3, |rig| {
            rig.app.skew = SignedDuration::from_hours(skew);
            (1..3).for_each(|slot| rig.app.pod(slot).does = Does::StaysUnready);
            rig.pass(minutes(5));
            rig.restart(minutes(1));
            rig.becomes("1 Available PodsUnavailable", 540..=540);
            rig.says(DEGRADED, "has 1 of 3 pods available; pod a-1 on node node-1 fails its readiness probe");
            rig.pass(seconds(1));
            (1..3).for_each(|slot| rig.app.pod(slot).does = RUNS);
            rig.pass(Duration::ZERO);
            assert_eq!(rig.story(), "+Degraded -Degraded");
        });
    }
}

#[test]
fn a_pod_that_scaling_asked_for_counts_if_it_never_comes_up() {
    for exists in [true, false] {
        each_way(2, |rig| {
            rig.app.scale(3);
            if exists {
                rig.app.create(2, Does::StaysUnready, rig.world.now);
            }
            rig.becomes("1 Available PodsUnavailable", 900..=900);
            rig.app.replace(2, Does::Starts(60), rig.world.now);
            rig.becomes("1 Available", 60..=60);
        });
    }
}

#[test]
fn replacing_a_pod_buys_no_time_and_ends_no_failure() {
    each_way(2, |rig| {
        for row in ["1 Available", "1 Available PodsUnavailable", "1 Available PodsUnavailable"] {
            rig.app.replace(1, Does::StaysUnready, rig.world.now);
            rig.pass(minutes(4));
            rig.restart(Duration::ZERO);
            rig.pass(minutes(4));
            assert_eq!(rig.row(), row);
        }
        assert_eq!(rig.story(), "+Degraded");
    });
}

#[test]
fn the_absences_of_a_pod_that_keeps_failing_add_up_and_its_recovery_is_proved() {
    each_way(3, |rig| {
        for _ in 0..8 {
            rig.app.pod(0).does = Does::StaysUnready;
            rig.pass(minutes(4));
            rig.app.pod(0).does = RUNS;
            rig.pass(minutes(1));
            rig.restart(Duration::ZERO);
        }
        assert_eq!((rig.row(), rig.story()), ("1 Available PodsUnavailable".into(), "+Degraded".into()));
        rig.becomes("1 Available", 60..=60);
    });
}

#[test]
fn a_lone_replica_that_keeps_going_down_is_unavailable_once() {
    for role in [Role::Watch, Role::List, Role::Nothing] {
        for &kind in costatus_api::WorkloadKind::ALL {
            let mut rig = Rig::running(kind, 1);
            (rig.role, rig.timeouts.outage) = (role, seconds(4));
            rig.aim("1");
            for _ in 0..50 {
                rig.app.pod(0).does = Does::StaysUnready;
                rig.pass(Duration::from_millis(3500));
                rig.app.pod(0).does = RUNS;
                rig.pass(Duration::from_millis(100));
            }
            assert_eq!(rig.story(), "-Available", "{kind} {role:?}");
            rig.says(AVAILABLE, "ns/a has no pod that stays available");
            rig.becomes("1 Available", 119..=120);
        }
    }
}

#[test]
fn without_a_role_for_pods_the_counts_decide_and_the_message_says_so() {
    let mut rig = Rig::running(Deployment, 2);
    rig.role = Role::Nothing;
    rig.app.pod(0).does = Does::Waits("ImagePullBackOff");
    rig.becomes("1 Available PodsUnavailable", 900..=900);
    rig.says(DEGRADED, "its pods can't be read, so only its counts are known: no role for pods");
    rig.app.pod(0).does = RUNS;
    rig.aim("2");
    rig.becomes("2 Available", 0..=0);
}

#[test]
fn a_healthy_workload_costs_no_read_and_neither_does_one_that_has_recovered() {
    each_way(2, |rig| {
        rig.restart(minutes(1));
        assert_eq!((rig.pods_listed, rig.live_reads), (None, 0));
        rig.app.pod(0).crash(rig.world.now);
        rig.pass(minutes(1));
        assert!(rig.pods_listed.is_some());
        rig.pass(minutes(2));
        assert_eq!((rig.pods_listed, rig.live_reads), (None, 0));
        rig.pass(minutes(8));
        assert_eq!(
            rig.world.state.ledger.sources.values().next(),
            Some(&crate::status::SourceLedger::default())
        );
    });
}
