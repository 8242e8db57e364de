use std::time::Duration;

use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};
use serde_json::{Value, json};

use super::rig::{Rig, crashing, named, object, pod, with};
use crate::selector::Selector;
use crate::status::{AVAILABLE, DEGRADED, Ledger, Target};
use crate::testing::minutes;
use crate::workload::{Expected, Pick};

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

fn labelled(name: &str, counts: [u32; 4]) -> Value {
    with(with(object(1, counts), "metadata name", name), "metadata labels app", "x")
}

fn selecting(objects: &[Value]) -> Rig {
    let selector =
        Selector::new(&serde_json::from_value(json!({"matchLabels": {"app": "x"}})).unwrap()).unwrap();
    Rig::new(Deployment, vec![Expected::new("ns", Pick::Labels(selector))], objects)
}

#[test]
fn a_selector_hands_its_outage_on_while_the_operator_is_down() {
    let replace = |rig: &mut Rig, successor: Option<&str>| {
        rig.objects.clear();
        let created = (rig.world.now + minutes(1)).to_string();
        successor.map(|name| {
            rig.store(&with(labelled(name, [1, 1, 1, 0]), "metadata creationTimestamp", created))
        });
        rig.restart(minutes(2));
    };
    let mut rig = selecting(&[labelled("a", [1; 4])]);
    replace(&mut rig, Some("b"));
    assert_eq!(rig.row(), "1 Available Deploying");
    rig.pass(minutes(10));
    let since =
        |rig: &Rig| [AVAILABLE, DEGRADED].map(|type_| rig.world.condition(type_).last_transition_time);
    let began = since(&rig);
    for successor in [None, Some("c"), Some("d")] {
        replace(&mut rig, successor);
        assert!(rig.row().starts_with("1 WorkloadUnavailable") && rig.world.condition(DEGRADED).is_true());
        assert_eq!(since(&rig), began);
    }
    rig.objects.clear();
    rig.store(&labelled("e", [1; 4]));
    rig.restart(minutes(1));
    assert_eq!(rig.row(), "1 Available");
}

#[test]
fn a_selector_hands_its_outage_on_from_one_workload_to_the_next() {
    let mut rig = selecting(&[labelled("a", [1; 4]), labelled("b", [1; 4])]);
    rig.delete("a");
    rig.pass(minutes(5));
    assert_eq!(rig.row(), "1 Available");
    rig.delete("b");
    rig.pass(minutes(2));
    assert_eq!(rig.row(), "1 WorkloadUnavailable WorkloadMissing");
    assert!(rig.message(DEGRADED).starts_with("Deployments: ns/[app=x] matches nothing"));
    rig.set(&labelled("c", [1, 1, 1, 0]));
    assert_eq!(rig.row(), "1 WorkloadUnavailable Deploying PodsUnavailable");
    rig.set(&labelled("c", [1; 4]));
    assert_eq!(rig.row(), "1 Available");
}

/// One of 100 pods is unready at all times, and every five minutes it is another.
fn reboot_in_turn(nodes: impl Iterator<Item = usize>) -> Rig {
    let mut rig = Rig::installed(DaemonSet, 100);
    rig.pods = (0..100).map(|n| pod(&n.to_string(), true, jiff::Timestamp::UNIX_EPOCH)).collect();
    rig.set(&object(1, [100, 100, 100, 99]));
    for node in nodes {
        (rig.pods[node].ready, rig.pods[node].changed) = (false, rig.world.now);
        rig.pass(minutes(5));
        (rig.pods[node].ready, rig.pods[node].changed) = (true, rig.world.now);
    }
    rig
}

#[test]
fn a_hundred_nodes_rebooting_in_turn_are_healthy() {
    let rig = reboot_in_turn(0..100);
    assert_eq!(rig.row(), "1 Available");
    assert_eq!(rig.world.condition(DEGRADED).last_transition_time.to_string(), "2030-01-01T00:00:00Z");
}

#[test]
fn pods_that_keep_flapping_are_not_excused() {
    assert_eq!(reboot_in_turn([0, 1, 0, 1].into_iter()).row(), "1 Available PodsUnavailable");
}

#[test]
fn a_pod_that_stays_away_or_cannot_exist_is_not_excused() {
    for exists in [true, false] {
        let mut rig = Rig::installed(Deployment, 2);
        rig.pods = [pod("p", true, rig.world.now)]
            .into_iter()
            .chain(exists.then(|| pod("q", false, rig.world.now)))
            .collect();
        rig.set(&object(1, [2, 1 + u32::from(exists), 1 + u32::from(exists), 1]));
        rig.pass(minutes(15).saturating_sub(Duration::from_secs(1)));
        assert_eq!(rig.row(), "1 Available");
        rig.pass(Duration::from_secs(1));
        assert_eq!(rig.row(), "1 Available PodsUnavailable");
    }
}

#[test]
fn a_crash_loop_after_the_rollout_fails_at_the_error_timeout_and_recovers_at_once() {
    let mut rig = Rig::installed(Deployment, 2);
    rig.pods = vec![pod("p", true, rig.world.now), crashing("q")];
    rig.set(&object(1, [2, 2, 2, 1]));
    rig.pass(minutes(2));
    assert_eq!(rig.row(), "1 Available PodsFailing");
    rig.set(&object(1, [2; 4]));
    assert_eq!(rig.row(), "1 Available");
    assert_eq!(rig.world.state.ledger.sources["Deployments"], crate::status::SourceLedger::default());
}

#[test]
fn the_ledger_stays_under_128_kib_with_5000_failing_workloads_and_keeps_the_oldest() {
    let name = |n: usize| format!("workload-{n:04}");
    let all = |counts| (0..5000).map(move |n| with(object(1, counts), "metadata name", name(n)));
    let mut rig =
        Rig::new(Deployment, (0..5000).map(|n| named(&name(n))).collect(), &all([1; 4]).collect::<Vec<_>>());
    rig.pods = vec![crashing("p")];
    rig.set(&all([1, 1, 1, 0]).nth(4321).unwrap());
    rig.pass(Duration::from_secs(1));
    all([1, 1, 1, 0]).for_each(|object| drop(rig.store(&object)));
    rig.sync();
    rig.pass(minutes(2));

    let stored = rig.world.stored();
    assert!(serde_json::to_string(&stored.extension).unwrap().len() < 128 * 1024);
    let source = &Ledger::read(&stored).unwrap().unwrap().sources["Deployments"];
    assert!(source.omitted > 9000 && source.workloads.contains_key("ns/workload-4321"));
    rig.restart(minutes(1));
    assert_eq!(rig.row(), "1 WorkloadUnavailable PodsFailing");
}

#[test]
fn replacing_a_pod_buys_no_time_and_ends_no_failure() {
    let mut rig = Rig::installed(Deployment, 2);
    rig.set(&object(1, [2, 2, 2, 1]));
    for (replacement, row) in
        [("q", "1 Available"), ("r", "1 Available PodsUnavailable"), ("s", "1 Available PodsUnavailable")]
    {
        rig.pods = vec![pod("p", true, jiff::Timestamp::UNIX_EPOCH), pod(replacement, false, rig.world.now)];
        rig.pass(minutes(8));
        assert_eq!(rig.row(), row);
    }
}

#[test]
fn a_restart_between_two_crashes_clears_nothing_and_a_relapse_gets_no_new_grace() {
    let mut rig = Rig::installed(Deployment, 2);
    let (steady, started) = (pod("p", true, jiff::Timestamp::UNIX_EPOCH), rig.world.now);
    rig.pods = vec![steady.clone(), crashing("q")];
    rig.set(&object(1, [2, 2, 2, 1]));
    rig.pass(minutes(3));
    rig.pods = vec![steady.clone(), pod("q", false, started)];
    rig.restart(minutes(1));
    assert!(rig.world.condition(DEGRADED).is_true());

    rig.pods = vec![steady, crashing("q")];
    rig.pass(minutes(1));
    rig.set(&object(1, [2; 4]));
    rig.pass(Duration::from_secs(3));
    rig.set(&object(1, [2, 2, 2, 1]));
    assert_eq!(rig.row(), "1 Available PodsFailing");
}

#[test]
fn a_passing_pull_error_in_a_long_run_of_reboots_is_no_failure() {
    let mut rig = reboot_in_turn(0..9);
    rig.pods[9] = crate::workload::PodFacts { changed: rig.world.now, ..crashing("9") };
    rig.pass(minutes(1));
    assert_eq!(rig.row(), "1 Available");
    rig.pass(minutes(2));
    assert_eq!(rig.row(), "1 Available PodsFailing");
}

#[test]
fn a_container_lost_in_a_reboot_is_not_crash_looping() {
    let workload = crate::workload::Workload::decode(DaemonSet, &object(1, [1; 4]).to_string()).unwrap();
    let failing = |reason: &str| {
        let container = json!({"name": "c", "restartCount": 5, "state": {"terminated": {"exitCode": 255, "reason": reason}}});
        let pod = json!({"metadata": {"name": "p", "ownerReferences": [{"uid": "u", "controller": true}]}, "status": {"containerStatuses": [container]}});
        crate::workload::PodFacts::of(DaemonSet, &workload, &serde_json::from_value(pod).unwrap())
            .unwrap()
            .failing
    };
    assert_eq!([failing("Unknown"), failing("Error")], [false, true]);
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
