//! What a restart continues from: a full ledger, one that overflowed, one of an earlier release, and none.

use std::time::Duration;

use costatus_api::ClusterOperatorStatus;
use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};
use serde_json::{Value, json};

use super::app::{App, Behavior, RUNS};
use super::harness::{Harness, for_each_kind_and_role, named, object, seconds, with};
use crate::status::{AVAILABLE, DEGRADED, Ledger, State, Target};
use crate::testing::minutes;

fn name(n: usize) -> String {
    format!("workload-{n:04}")
}

fn numbered(n: usize, counts: [u32; 4]) -> Value {
    with(object(1, counts), "metadata name", name(n))
}

fn many(count: usize) -> Harness {
    let objects: Vec<_> = (0..count).map(|n| numbered(n, [1; 4])).collect();
    Harness::new(Deployment, (0..count).map(|n| named(&name(n))).collect(), &objects)
}

fn stored_ledger(harness: &Harness) -> Ledger {
    Ledger::read(&harness.manager.stored()).unwrap().unwrap()
}

#[test]
fn the_ledger_stays_under_128_kib_with_5000_failing_workloads_and_keeps_the_oldest() {
    let mut harness = many(5000);
    harness.set(&numbered(4321, [1, 1, 1, 0]));
    harness.advance(seconds(1));
    (0..5000).for_each(|n| drop(harness.store(&numbered(n, [1, 1, 1, 0]))));
    harness.sync();
    harness.advance(minutes(2));

    assert!(serde_json::to_string(&harness.manager.stored().extension).unwrap().len() < 128 * 1024);
    let source = &stored_ledger(&harness).sources["Deployments"];
    assert!(source.omitted > 9000 && source.workloads.contains_key("ns/workload-4321"));
}

#[test]
fn findings_that_did_not_fit_stand_after_a_restart_until_their_workloads_have_been_checked() {
    for others_heal in [false, true] {
        let mut harness = many(300);
        (0..300).for_each(|n| drop(harness.store(&numbered(n, [1, 1, 1, 0]))));
        harness.sync();
        harness.advance(minutes(15));
        let listed = stored_ledger(&harness).sources.remove("Deployments").unwrap().workloads;
        assert!((50..250).contains(&listed.len()), "{}", listed.len());
        for n in (0..300).filter(|n| others_heal || listed.contains_key(&format!("ns/{}", name(*n)))) {
            harness.store(&numbered(n, [1; 4]));
        }
        harness.changes.clear();
        harness.restart(minutes(1));
        harness.restart(minutes(1));
        let expected = if others_heal { "1 Available" } else { "1 WorkloadUnavailable PodsUnavailable" };
        assert_eq!((&*harness.summary(), harness.changes.is_empty()), (expected, !others_heal));
    }
}

#[test]
fn a_crash_loop_that_did_not_fit_stands_though_it_is_ready_at_the_restart() {
    let mut harness = many(300);
    (0..299).for_each(|n| drop(harness.store(&numbered(n, [1, 1, 1, 0]))));
    harness.sync();
    harness.advance(minutes(15));
    harness.app = App::new(Deployment, 1);
    harness.app.name = name(299);
    harness.app.create(0, Behavior::CrashesAfter(30), harness.manager.now);
    harness.advance(minutes(10));
    while !harness.app.pod(0).ready {
        harness.advance(seconds(1));
    }
    assert!(!stored_ledger(&harness).sources["Deployments"].workloads.contains_key("ns/workload-0299"));
    (0..299).for_each(|n| drop(harness.store(&numbered(n, [1; 4]))));
    harness.restart(seconds(5));
    assert_eq!(harness.summary(), "1 WorkloadUnavailable PodsFailing");
}

#[test]
fn the_crashes_before_a_restart_count_towards_a_loop_even_from_earlier_episodes() {
    for_each_kind_and_role(2, |harness| {
        for summary in ["1 Available", "1 Available", "1 Available PodsFailing"] {
            harness.app.pod(0).crash(harness.manager.now);
            harness.advance(minutes(3));
            harness.restart(minutes(1));
            assert_eq!(harness.summary(), summary);
        }
    });
}

#[test]
fn the_time_without_a_pod_before_a_restart_adds_to_that_after_it() {
    for_each_kind_and_role(1, |harness| {
        harness.app.replace(0, Behavior::Starts(100), harness.manager.now);
        harness.advance(seconds(130));
        harness.restart(seconds(10));
        harness.app.replace(0, Behavior::Starts(100), harness.manager.now);
        harness.assert_becomes("1 WorkloadUnavailable", 20..=20);
    });
}

#[test]
fn with_the_ledger_lost_the_failures_that_the_messages_name_stand() {
    for_each_kind_and_role(1, |harness| {
        harness.app.pod(0).behavior = Behavior::CrashesAfter(20);
        for _ in 0..40 {
            harness.advance(seconds(23));
            if harness.changes.len() == 2 {
                harness.manager.state = State::restore(&with_no_ledger(harness)).0;
                harness.restart(Duration::ZERO);
            }
        }
        assert_eq!(harness.transitions(), "+Degraded -Available");
    });
}

fn with_no_ledger(harness: &Harness) -> ClusterOperatorStatus {
    let mut status = harness.manager.stored();
    status.extension = None;
    status
}

/// A harness that goes on from the format 1 sample, as a release without episodes wrote it at 10:14:03.
fn from_the_sample(kind: costatus_api::WorkloadKind, name: &str, object: Value) -> Harness {
    let ledger: Value = serde_json::from_str(include_str!("../../../samples/ledger-1.json")).unwrap();
    let source = crate::workload::source_name(kind);
    let stored = ledger["sources"][&source]["workloads"].as_array().unwrap().last().unwrap().clone();
    let conditions = [(DEGRADED, if kind == DaemonSet { "True" } else { "False" }), (AVAILABLE, "True")]
        .map(|(type_, status)| json!({"type": type_, "status": status, "lastTransitionTime": "2026-12-25T10:02:00Z"}));
    let mut ledger = with(ledger, "inherited", json!([]));
    ledger["sources"] = json!({&source: ledger["sources"][&source]});
    let status =
        serde_json::from_value(json!({"conditions": conditions, "extension": {"costatus": ledger}})).unwrap();

    let mut harness = Harness::empty(kind);
    harness.manager.state = State::restore(&status).0;
    harness.manager.now = "2026-12-25T10:14:30Z".parse().unwrap();
    let object = with(with(object, "metadata namespace", "net"), "metadata uid", stored["uid"].clone());
    harness.store(&with(object, "metadata name", name));
    let expected = crate::workload::Expected { namespace: "net".into(), ..named(name) };
    harness.restart_with(Target::Version("2.0".into()), vec![expected]);
    harness
}

#[test]
fn the_format_1_ledger_keeps_the_timers_of_a_failing_rollout() {
    let mut harness = from_the_sample(DaemonSet, "agent", object(3, [3, 3, 1, 0]));
    assert_eq!(harness.config(), "Stalled");
    harness.assert_becomes("1.0 WorkloadUnavailable Deploying PodsUnavailable", 30..=30);
    harness.assert_becomes("1.0 WorkloadUnavailable Deploying RolloutHung", 540..=540);
    assert_eq!(harness.manager.condition(DEGRADED).last_transition_time.to_string(), "2026-12-25T10:02:00Z");
}

#[test]
fn the_format_1_ledger_keeps_the_timers_of_a_paused_deployment() {
    let mut harness = from_the_sample(Deployment, "api", with(object(7, [2, 2, 0, 1]), "spec paused", true));
    harness.assert_becomes("1.0 Available Held PodsUnavailable", 630..=630);
    assert_eq!(harness.manager.condition(AVAILABLE).last_transition_time.to_string(), "2026-12-25T10:02:00Z");
}

#[test]
fn a_restart_keeps_a_shortfall_of_more_than_five_pods() {
    let mut harness = Harness::running(DaemonSet, 10);
    (0..8).for_each(|slot| harness.app.pod(slot).behavior = Behavior::StaysUnready);
    harness.advance(harness.timeouts.shortfall + seconds(10));
    assert_eq!(harness.transitions(), "+Degraded");
    harness.restart(seconds(5));
    (0..5).for_each(|slot| harness.app.pod(slot).behavior = RUNS);
    harness.advance(minutes(30));
    assert_eq!(harness.transitions(), "+Degraded", "{:?}", harness.changes);
}

#[test]
fn a_restart_in_a_rollout_does_not_start_a_pods_absence_again() {
    let degraded_after = |restart: bool| {
        let mut harness = Harness::running(DaemonSet, 30);
        harness.upgrade_app("2");
        harness.app.replace(0, Behavior::StaysUnready, harness.manager.now);
        let began = harness.manager.now;
        for slot in 1..30 {
            harness.app.replace(slot, Behavior::Starts(5), harness.manager.now);
            harness.advance(minutes(2));
            if restart && slot == 4 {
                harness.restart(seconds(1));
            }
        }
        harness.changes.first().map(|(_, at)| at.duration_since(began).as_secs())
    };
    assert_eq!(degraded_after(true), degraded_after(false));
}

#[test]
fn a_restart_does_not_shorten_the_time_that_a_rollout_gives_a_new_pod() {
    let mut harness = Harness::running(StatefulSet, 1);
    harness.timeouts.rollout = minutes(60);
    harness.timeouts.outage = minutes(60);
    harness.upgrade_app("2");
    harness.app.replace(0, Behavior::Starts(1500), harness.manager.now);
    harness.advance(minutes(5));
    harness.restart(seconds(5));
    harness.advance(minutes(30));
    assert_eq!((harness.transitions(), harness.summary()), (String::new(), "2 Available".into()));
}

/// The harness that wrote `ledger-1-episodes.json`: one pod's loop is published, and another pod has crashed twice.
fn with_an_episode() -> Harness {
    let mut harness = Harness::running(DaemonSet, 3);
    harness.app.pod(0).behavior = Behavior::CrashesAfter(100);
    harness.advance(minutes(5));
    for _ in 0..2 {
        harness.app.pod(1).crash(harness.manager.now);
        harness.advance(minutes(1));
    }
    harness
}

#[test]
fn the_format_1_ledger_with_episodes_opens_whole() {
    let mut harness = with_an_episode();
    let sample: Value =
        serde_json::from_str(include_str!("../../../samples/ledger-1-episodes.json")).unwrap();
    let mut status = harness.manager.stored();
    status.extension.get_or_insert_default().insert("costatus".into(), sample.clone());
    harness.manager.state = State::restore(&status).0;
    assert_eq!(harness.manager.stored().extension.unwrap()["costatus"], sample);

    harness.restart(seconds(5));
    harness.app.pod(0).behavior = RUNS;
    harness.app.pod(1).crash(harness.manager.now);
    harness.advance(seconds(1));
    harness.assert_message(DEGRADED, "pod a-1 on node node-1 is crash-looping");
    assert_eq!(harness.transitions(), "+Degraded");
}
