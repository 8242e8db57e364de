//! Workloads that are short of pods, have none, or are missing, outside a rollout.

use std::time::Duration;

use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};
use jiff::SignedDuration;
use serde_json::json;

use super::app::{Behavior, RUNS};
use super::harness::{Harness, Role, for_each_kind_and_role, named, object, seconds, with};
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
        let (mut running, mut down) = (Harness::installed(kind, 6), Harness::installed(kind, 6));
        running.set(&object);
        assert_eq!(running.summary(), "1 Available");
        down.store(&object);
        for mut harness in [running, down] {
            harness.restart(minutes(1));
            assert_eq!(harness.summary(), "1 Available");
        }
    }
}

/// A Deployment whose rollout finished, and that has since lost its only pod.
fn finished_with_no_pod() -> serde_json::Value {
    with(object(1, [1, 1, 1, 0]), "status conditions", json!([{"reason": "NewReplicaSetAvailable"}]))
}

#[test]
fn a_deployment_that_finished_and_lost_every_pod_is_an_outage_and_not_a_rollout() {
    let mut harness = Harness::installed(Deployment, 1);
    harness.set(&finished_with_no_pod());
    harness.advance(minutes(15));
    assert_eq!(harness.summary(), "1 WorkloadUnavailable PodsUnavailable");
}

#[test]
fn a_deployment_first_seen_with_every_pod_lost_is_not_rolling_out() {
    let mut harness = Harness::new(Deployment, vec![named("a")], &[finished_with_no_pod()]);
    harness.replan(Target::None, vec![named("a")]);
    harness.advance(minutes(15));
    assert_eq!(harness.summary(), "- Startup PodsUnavailable");
}

#[test]
fn a_failure_that_heals_while_the_operator_is_down_is_never_degraded() {
    let mut harness = Harness::installed(Deployment, 1);
    harness.set(&object(1, [1, 1, 1, 0]));
    let before = harness.manager.state.conditions.clone();
    harness.store(&object(1, [1; 4]));
    harness.restart(minutes(60));
    assert_eq!(
        (harness.summary(), harness.manager.condition(DEGRADED)),
        ("1 Available".into(), before[2].clone())
    );
}

#[test]
fn no_timer_ends_in_a_failure_on_the_word_of_a_stale_cache() {
    let mut harness = Harness::installed(Deployment, 1);
    harness.set(&object(1, [1, 1, 1, 0]));
    harness.store(&object(1, [1; 4]));
    harness.advance(minutes(16));
    assert_eq!(harness.summary(), "1 Available");
}

#[test]
fn a_workload_that_was_never_created_blocks_the_install_and_is_then_missing() {
    let mut harness = Harness::new(DaemonSet, vec![named("a"), named("b")], &[]);
    assert_eq!(harness.summary(), "- Startup Deploying");
    harness.advance(minutes(2));
    assert_eq!(harness.summary(), "- Startup Deploying WorkloadMissing");
    let line = |name| format!("DaemonSets: ns/{name} does not exist (its namespace does not exist)");
    assert_eq!(harness.message(DEGRADED), [line("a"), line("b")].join("\n"));

    // Creating it changes the cause, and only a pod ends the failure.
    harness.replan(version("1"), vec![named("a")]);
    harness.set(&object(1, [2, 2, 2, 0]));
    assert_eq!(harness.summary(), "- Startup Deploying PodsUnavailable");
    harness.set(&object(1, [2, 2, 2, 1]));
    assert_eq!(harness.summary(), "- Startup Deploying");
}

#[test]
fn a_deleted_workload_is_an_outage_and_one_that_never_served_is_not() {
    let mut harness = Harness::installed(DaemonSet, 1);
    harness.replan(version("1"), vec![named("a"), named("later")]);
    harness.restart(minutes(1));
    harness.advance(minutes(5));
    assert_eq!(harness.summary(), "1 Available WorkloadMissing");
    harness.objects.clear();
    harness.restart(minutes(1));
    harness.advance(minutes(2));
    assert_eq!(harness.summary(), "1 WorkloadUnavailable WorkloadMissing");
}

#[test]
fn a_workload_that_a_new_version_creates_is_no_outage_before_it_has_served() {
    let mut harness = Harness::installed(DaemonSet, 1);
    harness.manager.now += minutes(1);
    harness.store(&with(
        with(object(1, [1, 1, 1, 0]), "metadata name", "b"),
        "metadata creationTimestamp",
        harness.manager.now.to_string(),
    ));
    harness.restart_with(version("2"), vec![named("a"), named("b")]);
    harness.advance(minutes(5));
    assert_eq!(harness.summary(), "1 Available Deploying");
}

#[test]
fn a_workload_that_a_finalizer_holds_is_missing() {
    for_each_kind_and_role(2, |harness| {
        harness.app.extra.push(("metadata deletionTimestamp", "2030-01-01T00:00:00Z".into()));
        harness.assert_becomes("1 WorkloadUnavailable WorkloadMissing", 120..=120);
        harness.assert_message(DEGRADED, "ns/a is being deleted");
    });
}

#[test]
fn a_critical_workload_that_wants_no_pods_is_healthy_and_noted() {
    for_each_kind_and_role(1, |harness| {
        harness.app.pod(0).behavior = Behavior::CrashesAfter(1);
        harness.assert_becomes("1 WorkloadUnavailable PodsFailing", 120..=150);
        harness.app.scale(0);
        harness.app.remove(0);
        harness.assert_becomes("1 Available", 0..=0);
        harness.assert_message(PROGRESSING, "ns/a wants no pods");
    });
}

#[test]
fn one_pods_unbroken_absence_counts_whatever_the_nodes_clocks_say_and_ends_at_once() {
    for skew in [0, 1, -1] {
        for_each_kind_and_role(3, |harness| {
            harness.app.skew = SignedDuration::from_hours(skew);
            (1..3).for_each(|slot| harness.app.pod(slot).behavior = Behavior::StaysUnready);
            harness.advance(minutes(5));
            harness.restart(minutes(1));
            harness.assert_becomes("1 Available PodsUnavailable", 540..=540);
            harness.assert_message(
                DEGRADED,
                "has 1 of 3 pods available; pod a-1 on node node-1 fails its readiness probe",
            );
            harness.advance(seconds(1));
            (1..3).for_each(|slot| harness.app.pod(slot).behavior = RUNS);
            harness.advance(Duration::ZERO);
            assert_eq!(harness.transitions(), "+Degraded -Degraded");
        });
    }
}

#[test]
fn a_pod_that_scaling_asked_for_counts_if_it_never_comes_up() {
    for exists in [true, false] {
        for_each_kind_and_role(2, |harness| {
            harness.app.scale(3);
            if exists {
                harness.app.create(2, Behavior::StaysUnready, harness.manager.now);
            }
            harness.assert_becomes("1 Available PodsUnavailable", 900..=900);
            harness.app.replace(2, Behavior::Starts(60), harness.manager.now);
            harness.assert_becomes("1 Available", 60..=60);
        });
    }
}

#[test]
fn replacing_a_pod_buys_no_time_and_ends_no_failure() {
    for_each_kind_and_role(2, |harness| {
        for summary in ["1 Available", "1 Available PodsUnavailable", "1 Available PodsUnavailable"] {
            harness.app.replace(1, Behavior::StaysUnready, harness.manager.now);
            harness.advance(minutes(4));
            harness.restart(Duration::ZERO);
            harness.advance(minutes(4));
            assert_eq!(harness.summary(), summary);
        }
        assert_eq!(harness.transitions(), "+Degraded");
    });
}

#[test]
fn the_absences_of_a_pod_that_keeps_failing_add_up_and_its_recovery_is_proved() {
    for_each_kind_and_role(3, |harness| {
        for _ in 0..8 {
            harness.app.pod(0).behavior = Behavior::StaysUnready;
            harness.advance(minutes(4));
            harness.app.pod(0).behavior = RUNS;
            harness.advance(minutes(1));
            harness.restart(Duration::ZERO);
        }
        assert_eq!(
            (harness.summary(), harness.transitions()),
            ("1 Available PodsUnavailable".into(), "+Degraded".into())
        );
        harness.assert_becomes("1 Available", 60..=60);
    });
}

#[test]
fn a_lone_replica_that_keeps_going_down_is_unavailable_once() {
    for role in [Role::Watch, Role::List, Role::Nothing] {
        for &kind in costatus_api::WorkloadKind::ALL {
            let mut harness = Harness::running(kind, 1);
            harness.role = role;
            harness.timeouts.outage = seconds(4);
            harness.set_target("1");
            for _ in 0..50 {
                harness.app.pod(0).behavior = Behavior::StaysUnready;
                harness.advance(Duration::from_millis(3500));
                harness.app.pod(0).behavior = RUNS;
                harness.advance(Duration::from_millis(100));
            }
            assert_eq!(harness.transitions(), "-Available", "{kind} {role:?}");
            harness.assert_message(AVAILABLE, "ns/a has no pod that stays available");
            harness.assert_becomes("1 Available", 119..=120);
        }
    }
}

#[test]
fn without_a_role_for_pods_the_counts_decide_and_the_message_says_so() {
    let mut harness = Harness::running(Deployment, 2);
    harness.role = Role::Nothing;
    harness.app.pod(0).behavior = Behavior::Waits("ImagePullBackOff");
    harness.assert_becomes("1 Available PodsUnavailable", 900..=900);
    harness
        .assert_message(DEGRADED, "its pods can't be read, so only its counts are known: no role for pods");
    harness.app.pod(0).behavior = RUNS;
    harness.set_target("2");
    harness.assert_becomes("2 Available", 0..=0);
}

#[test]
fn a_healthy_workload_costs_no_read() {
    for_each_kind_and_role(2, |harness| {
        harness.restart(minutes(1));
        assert_eq!((harness.pods_listed, harness.live_reads), (None, 0));
    });
}

#[test]
fn a_workload_that_has_recovered_costs_no_read() {
    for_each_kind_and_role(2, |harness| {
        harness.restart(minutes(1));
        harness.app.pod(0).crash(harness.manager.now);
        harness.advance(minutes(1));
        assert!(harness.pods_listed.is_some());
        harness.advance(minutes(2));
        assert_eq!((harness.pods_listed, harness.live_reads), (None, 0));
        harness.advance(minutes(8));
        assert_eq!(
            harness.manager.state.ledger.sources.values().next(),
            Some(&crate::status::SourceLedger::default())
        );
    });
}
