//! What a restart continues from: a full ledger, one that overflowed, one of an earlier release, and none.

use std::time::Duration;

use costatus_api::ClusterOperatorStatus;
use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};
use serde_json::{Value, json};

use super::app::{App, Does, RUNS};
use super::rig::{Rig, each_way, named, object, seconds, with};
use crate::status::{AVAILABLE, DEGRADED, Ledger, State, Target};
use crate::testing::minutes;

fn name(n: usize) -> String {
    format!("workload-{n:04}")
}

fn numbered(n: usize, counts: [u32; 4]) -> Value {
    with(object(1, counts), "metadata name", name(n))
}

fn many(count: usize) -> Rig {
    let objects: Vec<_> = (0..count).map(|n| numbered(n, [1; 4])).collect();
    Rig::new(Deployment, (0..count).map(|n| named(&name(n))).collect(), &objects)
}

fn stored_ledger(rig: &Rig) -> Ledger {
    Ledger::read(&rig.world.stored()).unwrap().unwrap()
}

#[test]
fn the_ledger_stays_under_128_kib_with_5000_failing_workloads_and_keeps_the_oldest() {
    let mut rig = many(5000);
    rig.set(&numbered(4321, [1, 1, 1, 0]));
    rig.pass(seconds(1));
    (0..5000).for_each(|n| drop(rig.store(&numbered(n, [1, 1, 1, 0]))));
    rig.sync();
    rig.pass(minutes(2));

    assert!(serde_json::to_string(&rig.world.stored().extension).unwrap().len() < 128 * 1024);
    let source = &stored_ledger(&rig).sources["Deployments"];
    assert!(source.omitted > 9000 && source.workloads.contains_key("ns/workload-4321"));
}

#[test]
fn findings_that_did_not_fit_stand_after_a_restart_until_their_workloads_have_been_checked() {
    for others_heal in [false, true] {
        let mut rig = many(300);
        (0..300).for_each(|n| drop(rig.store(&numbered(n, [1, 1, 1, 0]))));
        rig.sync();
        rig.pass(minutes(15));
        let listed = stored_ledger(&rig).sources.remove("Deployments").unwrap().workloads;
        assert!((50..250).contains(&listed.len()), "{}", listed.len());
        for n in (0..300).filter(|n| others_heal || listed.contains_key(&format!("ns/{}", name(*n)))) {
            rig.store(&numbered(n, [1; 4]));
        }
        rig.changes.clear();
        rig.restart(minutes(1));
        rig.restart(minutes(1));
        let expected = if others_heal { "1 Available" } else { "1 WorkloadUnavailable PodsUnavailable" };
        assert_eq!((&*rig.row(), rig.changes.is_empty()), (expected, !others_heal));
    }
}

#[test]
fn a_crash_loop_that_did_not_fit_stands_though_it_is_ready_at_the_restart() {
    let mut rig = many(300);
    (0..299).for_each(|n| drop(rig.store(&numbered(n, [1, 1, 1, 0]))));
    rig.sync();
    rig.pass(minutes(15));
    rig.app = App::new(Deployment, 1);
    rig.app.name = name(299);
    rig.app.create(0, Does::CrashesAfter(30), rig.world.now);
    rig.pass(minutes(10));
    while !rig.app.pod(0).ready {
        rig.pass(seconds(1));
    }
    assert!(!stored_ledger(&rig).sources["Deployments"].workloads.contains_key("ns/workload-0299"));
    (0..299).for_each(|n| drop(rig.store(&numbered(n, [1; 4]))));
    rig.restart(seconds(5));
    assert_eq!(rig.row(), "1 WorkloadUnavailable PodsFailing");
}

#[test]
fn the_crashes_before_a_restart_count_towards_a_loop_even_from_earlier_episodes() {
    each_way(2, |rig| {
        for row in ["1 Available", "1 Available", "1 Available PodsFailing"] {
            rig.app.pod(0).crash(rig.world.now);
            rig.pass(minutes(3));
            rig.restart(minutes(1));
            assert_eq!(rig.row(), row);
        }
    });
}

#[test]
fn the_time_without_a_pod_before_a_restart_adds_to_that_after_it() {
    each_way(1, |rig| {
        rig.app.replace(0, Does::Starts(100), rig.world.now);
        rig.pass(seconds(130));
        rig.restart(seconds(10));
        rig.app.replace(0, Does::Starts(100), rig.world.now);
        rig.becomes("1 WorkloadUnavailable", 20..=20);
    });
}

#[test]
fn with_the_ledger_lost_the_failures_that_the_messages_name_stand() {
    each_way(1, |rig| {
        rig.app.pod(0).does = Does::CrashesAfter(20);
        for _ in 0..40 {
            rig.pass(seconds(23));
            if rig.changes.len() == 2 {
                rig.world.state = State::restore(&with_no_ledger(rig)).0;
                rig.restart(Duration::ZERO);
            }
        }
        assert_eq!(rig.story(), "+Degraded -Available");
    });
}

fn with_no_ledger(rig: &Rig) -> ClusterOperatorStatus {
    let mut status = rig.world.stored();
    status.extension = None;
    status
}

/// A rig that goes on from the format 1 sample, as a release without episodes wrote it at 10:14:03.
fn from_the_sample(kind: costatus_api::WorkloadKind, name: &str, object: Value) -> Rig {
    let ledger: Value = serde_json::from_str(include_str!("../../../samples/ledger-1.json")).unwrap();
    let source = crate::workload::source_name(kind);
    let stored = ledger["sources"][&source]["workloads"].as_array().unwrap().last().unwrap().clone();
    let conditions = [(DEGRADED, if kind == DaemonSet { "True" } else { "False" }), (AVAILABLE, "True")]
        .map(|(type_, status)| json!({"type": type_, "status": status, "lastTransitionTime": "2026-12-25T10:02:00Z"}));
    let mut ledger = with(ledger, "inherited", json!([]));
    ledger["sources"] = json!({&source: ledger["sources"][&source]});
    let status =
        serde_json::from_value(json!({"conditions": conditions, "extension": {"costatus": ledger}})).unwrap();

    let mut rig = Rig::empty(kind);
    (rig.world.state, rig.world.now) = (State::restore(&status).0, "2026-12-25T10:14:30Z".parse().unwrap());
    let object = with(with(object, "metadata namespace", "net"), "metadata uid", stored["uid"].clone());
    rig.store(&with(object, "metadata name", name));
    let expected = crate::workload::Expected { namespace: "net".into(), ..named(name) };
    rig.restart_with(Target::Version("2.0".into()), vec![expected]);
    rig
}

#[test]
fn the_format_1_ledger_keeps_its_timers_and_transition_times() {
    let mut rig = from_the_sample(DaemonSet, "agent", object(3, [3, 3, 1, 0]));
    assert_eq!(rig.config(), "Stalled");
    rig.becomes("1.0 WorkloadUnavailable Deploying PodsUnavailable", 30..=30);
    rig.becomes("1.0 WorkloadUnavailable Deploying RolloutHung", 540..=540);
    assert_eq!(rig.world.condition(DEGRADED).last_transition_time.to_string(), "2026-12-25T10:02:00Z");

    let mut rig = from_the_sample(Deployment, "api", with(object(7, [2, 2, 0, 1]), "spec paused", true));
    rig.becomes("1.0 Available Held PodsUnavailable", 630..=630);
    assert_eq!(rig.world.condition(AVAILABLE).last_transition_time.to_string(), "2026-12-25T10:02:00Z");
}

#[test]
fn a_restart_keeps_a_shortfall_of_more_than_five_pods() {
    let mut rig = Rig::running(DaemonSet, 10);
    (0..8).for_each(|slot| rig.app.pod(slot).does = Does::StaysUnready);
    rig.pass(rig.timeouts.shortfall + seconds(10));
    assert_eq!(rig.story(), "+Degraded");
    rig.restart(seconds(5));
    (0..5).for_each(|slot| rig.app.pod(slot).does = RUNS);
    rig.pass(minutes(30));
    assert_eq!(rig.story(), "+Degraded", "{:?}", rig.changes);
}

#[test]
fn a_restart_in_a_rollout_does_not_start_a_pods_absence_again() {
    let degraded_after = |restart: bool| {
        let mut rig = Rig::running(DaemonSet, 30);
        rig.upgrade_app("2");
        rig.app.replace(0, Does::StaysUnready, rig.world.now);
        let began = rig.world.now;
        for slot in 1..30 {
            rig.app.replace(slot, Does::Starts(5), rig.world.now);
            rig.pass(minutes(2));
            if restart && slot == 4 {
                rig.restart(seconds(1));
            }
        }
        rig.changes.first().map(|(_, at)| at.duration_since(began).as_secs())
    };
    assert_eq!(degraded_after(true), degraded_after(false));
}

#[test]
fn a_restart_does_not_shorten_the_time_that_a_rollout_gives_a_new_pod() {
    let mut rig = Rig::running(StatefulSet, 1);
    (rig.timeouts.rollout, rig.timeouts.outage) = (minutes(60), minutes(60));
    rig.upgrade_app("2");
    rig.app.replace(0, Does::Starts(1500), rig.world.now);
    rig.pass(minutes(5));
    rig.restart(seconds(5));
    rig.pass(minutes(30));
    assert_eq!((rig.story(), rig.row()), (String::new(), "2 Available".into()));
}

/// The rig that wrote `ledger-1-episodes.json`: one pod's loop is published, and another pod has crashed twice.
fn with_an_episode() -> Rig {
    let mut rig = Rig::running(DaemonSet, 3);
    rig.app.pod(0).does = Does::CrashesAfter(100);
    rig.pass(minutes(5));
    for _ in 0..2 {
        rig.app.pod(1).crash(rig.world.now);
        rig.pass(minutes(1));
    }
    rig
}

#[test]
fn the_format_1_ledger_with_episodes_opens_whole() {
    let mut rig = with_an_episode();
    let sample: Value =
        serde_json::from_str(include_str!("../../../samples/ledger-1-episodes.json")).unwrap();
    let mut status = rig.world.stored();
    status.extension.get_or_insert_default().insert("costatus".into(), sample.clone());
    rig.world.state = State::restore(&status).0;
    assert_eq!(rig.world.stored().extension.unwrap()["costatus"], sample);

    rig.restart(seconds(5));
    rig.app.pod(0).does = RUNS;
    rig.app.pod(1).crash(rig.world.now);
    rig.pass(seconds(1));
    rig.says(DEGRADED, "pod a-1 on node node-1 is crash-looping");
    assert_eq!(rig.story(), "+Degraded");
}
