//! Pods that a DaemonSet does not count: on dead, tainted and deleted nodes.

use costatus_api::WorkloadKind::DaemonSet;

use super::app::{Does, RUNS};
use super::rig::{Rig, each_role, seconds};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};
use crate::testing::minutes;

#[test]
fn a_daemonset_whose_only_node_dies_is_unavailable() {
    each_role(DaemonSet, 1, |rig| {
        rig.app.pod(0).node_is_lost = true;
        rig.app.tainted.push("node-0".into());
        rig.becomes("1 WorkloadUnavailable", 120..=121);
        rig.says(AVAILABLE, "pod a-0 on node node-0 is not ready: its node has stopped reporting");
        rig.restart(minutes(1));
        rig.app.tainted.clear();
        rig.app.pod(0).reboot(rig.world.now);
        rig.becomes("1 Available", 5..=5);
        assert_eq!(rig.story(), "-Available +Available");
    });
}

#[test]
fn a_dead_node_among_others_is_a_note_and_holds_nothing() {
    each_role(DaemonSet, 3, |rig| {
        rig.app.pod(2).node_is_lost = true;
        rig.app.tainted.push("node-2".into());
        rig.pass(minutes(60));
        rig.says(
            PROGRESSING,
            "ns/a has misscheduled pods; pod a-2 on node node-2 is not ready: its node has stopped",
        );
        rig.upgrade_app("2");
        (0..2).for_each(|slot| rig.app.replace(slot, Does::Starts(10), rig.world.now));
        rig.becomes("2 Available", 10..=10);
        assert_eq!(rig.story(), "");
    });
}

#[test]
fn a_daemonset_that_is_switched_off_is_healthy_while_its_pods_drain() {
    each_role(DaemonSet, 1, |rig| {
        rig.app.tainted.push("node-0".into());
        (rig.app.pod(0).deleted, rig.app.pod(0).does) = (Some((rig.world.now, 3600)), Does::StaysUnready);
        rig.pass(minutes(30));
        assert_eq!(rig.story(), "");
    });
}

/// The node of an unready pod dies, so ContainersReady stays False.
fn dead_node_with_unready_pod(rig: &mut Rig) {
    rig.app.pod(0).does = Does::StaysUnready;
    rig.pass(seconds(20));
    rig.app.pod(0).node_is_lost = true;
    rig.app.tainted.push("node-0".into());
    rig.pass(minutes(5));
}

#[test]
fn a_dead_node_whose_pod_was_unready_holds_no_version() {
    let mut rig = Rig::running(DaemonSet, 3);
    dead_node_with_unready_pod(&mut rig);
    rig.upgrade_app("2");
    for slot in 1..3 {
        rig.app.replace(slot, RUNS, rig.world.now);
        rig.pass(seconds(10));
    }
    rig.pass(minutes(120));
    assert_eq!(rig.row(), "2 Available", "{}", rig.message("Progressing"));
}

#[test]
fn a_dead_node_whose_pod_was_unready_is_not_charged_with_the_reboots_of_others() {
    let mut rig = Rig::running(DaemonSet, 20);
    dead_node_with_unready_pod(&mut rig);
    for slot in 1..20 {
        rig.app.pod(slot).node_is_lost = true;
        rig.pass(minutes(2));
        rig.app.pod(slot).reboot(rig.world.now);
        rig.pass(seconds(30));
    }
    rig.pass(minutes(120));
    assert_eq!(rig.story(), "", "{}", rig.message(DEGRADED));
}

#[test]
fn a_shortfall_ends_when_the_dead_node_of_its_unready_pod_is_no_longer_wanted() {
    let mut rig = Rig::running(DaemonSet, 3);
    rig.app.pod(0).does = Does::StaysUnready;
    rig.pass(rig.timeouts.shortfall + seconds(10));
    dead_node_with_unready_pod(&mut rig);
    rig.pass(minutes(120));
    assert_eq!(rig.row(), "1 Available", "{}", rig.message(DEGRADED));
}

#[test]
fn a_gap_in_the_pod_watch_does_not_end_the_outage_of_a_tainted_daemonset() {
    let mut rig = Rig::running(DaemonSet, 1);
    rig.app.pod(0).does = Does::CrashesAfter(20);
    rig.pass(minutes(15));
    rig.app.tainted.push("node-0".into());
    rig.pass(minutes(15));
    while !rig.app.pod(0).ready {
        rig.pass(seconds(1));
    }
    let before = rig.story();
    assert!(before.contains("-Available") && !before.contains("+Available"), "{before}");
    rig.lose_api_server(seconds(2), false);
    rig.pass(minutes(15));
    assert_eq!(rig.story(), before);
}

#[test]
fn a_failing_pod_that_is_replaced_while_a_deleted_nodes_pod_lingers_stays_a_failure() {
    let mut rig = Rig::running(DaemonSet, 3);
    rig.app.pod(0).does = Does::CrashesAfter(20);
    rig.pass(minutes(10));
    // The autoscaler removes node 2. Its pod stays until it is collected, in no count.
    let lingering = rig.app.pod(2).clone();
    let object = rig.app.pod_object(&lingering);
    rig.app.remove(2);
    rig.app.scale(2);
    rig.pass(seconds(1));
    rig.set_pod(&lingering.name, Some(&object));
    rig.app.remove(0);
    rig.pass(seconds(1));
    rig.app.create(0, Does::CrashesAfter(20), rig.world.now);
    rig.pass(seconds(40));
    rig.set_pod(&lingering.name, None);
    rig.pass(minutes(10));
    assert_eq!(rig.story(), "+Degraded");
}
