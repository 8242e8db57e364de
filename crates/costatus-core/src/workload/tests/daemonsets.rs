//! Pods that a DaemonSet does not count: on dead, tainted and deleted nodes.

use costatus_api::WorkloadKind::DaemonSet;

use super::app::{Behavior, RUNS};
use super::harness::{Harness, Lease, for_each_role, seconds};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};
use crate::testing::minutes;

#[test]
fn a_daemonset_whose_only_node_dies_is_unavailable() {
    for_each_role(DaemonSet, 1, |harness| {
        harness.app.pod(0).node_is_lost = true;
        harness.app.tainted.push("node-0".into());
        harness.assert_becomes("1 WorkloadUnavailable", 120..=121);
        harness
            .assert_message(AVAILABLE, "pod a-0 on node node-0 is not ready: its node has stopped reporting");
        harness.restart(minutes(1));
        harness.app.tainted.clear();
        harness.app.pod(0).reboot(harness.manager.now);
        harness.assert_becomes("1 Available", 5..=5);
        assert_eq!(harness.transitions(), "-Available +Available");
    });
}

#[test]
fn a_dead_node_among_others_is_a_note_and_holds_nothing() {
    for_each_role(DaemonSet, 3, |harness| {
        harness.app.pod(2).node_is_lost = true;
        harness.app.tainted.push("node-2".into());
        harness.advance(minutes(60));
        harness.assert_message(
            PROGRESSING,
            "ns/a has misscheduled pods; pod a-2 on node node-2 is not ready: its node has stopped",
        );
        harness.upgrade_app("2");
        (0..2).for_each(|slot| harness.app.replace(slot, Behavior::Starts(10), harness.manager.now));
        harness.assert_becomes("2 Available", 10..=10);
        assert_eq!(harness.transitions(), "");
    });
}

#[test]
fn a_daemonset_that_is_switched_off_is_healthy_while_its_pods_drain() {
    for_each_role(DaemonSet, 1, |harness| {
        harness.app.tainted.push("node-0".into());
        (harness.app.pod(0).deleted, harness.app.pod(0).behavior) =
            (Some((harness.manager.now, 3600)), Behavior::StaysUnready);
        harness.advance(minutes(30));
        assert_eq!(harness.transitions(), "");
    });
}

/// The node of an unready pod dies, so ContainersReady stays False.
fn dead_node_with_unready_pod(harness: &mut Harness) {
    harness.app.pod(0).behavior = Behavior::StaysUnready;
    harness.advance(seconds(20));
    harness.app.pod(0).node_is_lost = true;
    harness.app.tainted.push("node-0".into());
    harness.advance(minutes(5));
}

#[test]
fn a_dead_node_whose_pod_was_unready_holds_no_version() {
    let mut harness = Harness::running(DaemonSet, 3);
    dead_node_with_unready_pod(&mut harness);
    harness.upgrade_app("2");
    for slot in 1..3 {
        harness.app.replace(slot, RUNS, harness.manager.now);
        harness.advance(seconds(10));
    }
    harness.advance(minutes(120));
    assert_eq!(harness.summary(), "2 Available", "{}", harness.message("Progressing"));
}

#[test]
fn a_dead_node_whose_pod_was_unready_is_not_charged_with_the_reboots_of_others() {
    let mut harness = Harness::running(DaemonSet, 20);
    dead_node_with_unready_pod(&mut harness);
    for slot in 1..20 {
        harness.app.pod(slot).node_is_lost = true;
        harness.advance(minutes(2));
        harness.app.pod(slot).reboot(harness.manager.now);
        harness.advance(seconds(30));
    }
    harness.advance(minutes(120));
    assert_eq!(harness.transitions(), "", "{}", harness.message(DEGRADED));
}

#[test]
fn a_shortfall_ends_when_the_dead_node_of_its_unready_pod_is_no_longer_wanted() {
    let mut harness = Harness::running(DaemonSet, 3);
    harness.app.pod(0).behavior = Behavior::StaysUnready;
    harness.advance(harness.timeouts.shortfall + seconds(10));
    dead_node_with_unready_pod(&mut harness);
    harness.advance(minutes(120));
    assert_eq!(harness.summary(), "1 Available", "{}", harness.message(DEGRADED));
}

#[test]
fn a_gap_in_the_pod_watch_does_not_end_the_outage_of_a_tainted_daemonset() {
    let mut harness = Harness::running(DaemonSet, 1);
    harness.app.pod(0).behavior = Behavior::CrashesAfter(20);
    harness.advance(minutes(15));
    harness.app.tainted.push("node-0".into());
    harness.advance(minutes(15));
    while !harness.app.pod(0).ready {
        harness.advance(seconds(1));
    }
    let before = harness.transitions();
    assert!(before.contains("-Available") && !before.contains("+Available"), "{before}");
    harness.lose_api_server(seconds(2), Lease::Kept);
    harness.advance(minutes(15));
    assert_eq!(harness.transitions(), before);
}

#[test]
fn a_failing_pod_that_is_replaced_while_a_deleted_nodes_pod_lingers_stays_a_failure() {
    let mut harness = Harness::running(DaemonSet, 3);
    harness.app.pod(0).behavior = Behavior::CrashesAfter(20);
    harness.advance(minutes(10));
    // The autoscaler removes node 2. Its pod stays until it is collected, in no count.
    let lingering = harness.app.pod(2).clone();
    let object = harness.app.pod_object(&lingering);
    harness.app.remove(2);
    harness.app.scale(2);
    harness.advance(seconds(1));
    harness.set_pod(&lingering.name, Some(&object));
    harness.app.remove(0);
    harness.advance(seconds(1));
    harness.app.create(0, Behavior::CrashesAfter(20), harness.manager.now);
    harness.advance(seconds(40));
    harness.set_pod(&lingering.name, None);
    harness.advance(minutes(10));
    assert_eq!(harness.transitions(), "+Degraded");
}
