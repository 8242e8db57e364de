use std::time::Duration;

use costatus_api::WorkloadKind::{self, DaemonSet, Deployment, StatefulSet};

use super::rig::{Rig, crashing, named, object, pod, with};
use crate::status::{DEGRADED, PROGRESSING, Target};
use crate::testing::minutes;
use crate::workload::{Applied, Expected, PodFacts};

const MOMENT: Duration = Duration::from_secs(1);

#[test]
fn the_version_moves_only_with_the_end_of_the_rollout() {
    for &kind in WorkloadKind::ALL {
        let mut rig = Rig::installed(kind, 3);
        rig.upgrade(&object(2, [3, 3, 1, 3]));
        for counts in [[3, 3, 2, 2], [3, 4, 3, 3], [3, 3, 3, 2]] {
            assert_eq!(rig.row(), "1 Available Deploying");
            rig.set(&object(2, counts));
        }
        assert_eq!(rig.row(), "1 Available Deploying");
        rig.set(&object(2, [3; 4]));
        assert_eq!(rig.row(), "2 Available");
    }
}

#[test]
fn a_new_template_is_a_rollout_before_its_controller_has_seen_it() {
    let mut rig = Rig::installed(DaemonSet, 3);
    rig.set(&with(object(2, [3; 4]), "status observedGeneration", 1));
    assert_eq!(rig.row(), "1 Available Deploying");
    rig.aim("2");
    assert_eq!(rig.row(), "1 Available Deploying");
}

#[test]
fn a_lone_pod_that_never_starts_holds_the_version_and_is_then_named() {
    let mut rig = Rig::installed(DaemonSet, 1);
    rig.pods = vec![crashing("p")];
    rig.upgrade(&object(2, [1, 1, 1, 0]));
    rig.pass(minutes(2).saturating_sub(MOMENT));
    assert_eq!((rig.row(), rig.pod_lists), ("1 Available Deploying".into(), 0));
    rig.pass(MOMENT + minutes(1));
    assert_eq!((rig.row(), rig.pod_lists), ("1 WorkloadUnavailable Deploying PodsFailing".into(), 3));
    assert!(
        rig.message(DEGRADED).ends_with("pod p on node node-p is crash-looping"),
        "{}",
        rig.message(DEGRADED)
    );

    let before = rig.world.state.conditions.clone();
    rig.restart(minutes(1));
    assert_eq!(rig.world.state.conditions, before);
}

#[test]
fn a_restart_does_not_start_the_rollout_timeout_again() {
    let mut rig = Rig::installed(DaemonSet, 3);
    rig.set(&object(2, [3, 3, 1, 2]));
    rig.pass(minutes(6));
    rig.restart(Duration::ZERO);
    rig.pass(minutes(4).saturating_sub(MOMENT));
    assert_eq!(rig.row(), "1 Available Deploying");
    rig.pass(MOMENT);
    assert_eq!(rig.row(), "1 Available Deploying RolloutHung");
}

#[test]
fn a_flapping_pod_is_not_progress_and_a_new_high_mark_is() {
    let mut rig = Rig::installed(DaemonSet, 3);
    for minute in 0..10 {
        assert!(!rig.row().contains("Hung"));
        rig.set(&object(2, [3, 3, 1, 2 - minute % 2]));
        rig.pass(minutes(1));
    }
    assert_eq!(rig.row(), "1 Available Deploying RolloutHung");
    rig.set(&object(2, [3, 3, 2, 2]));
    assert_eq!(rig.row(), "1 Available Deploying");
}

#[test]
fn progress_elsewhere_does_not_clear_a_pod_that_still_fails() {
    let mut rig = Rig::installed(DaemonSet, 9);
    rig.pods = vec![crashing("p")];
    rig.set(&object(2, [9, 9, 2, 7]));
    rig.pass(minutes(2));
    rig.set(&object(2, [9, 9, 3, 7]));
    // Caught between two crashes.
    rig.pods = vec![pod("p", false, jiff::Timestamp::UNIX_EPOCH)];
    rig.pass(minutes(1));
    assert_eq!(rig.row(), "1 Available Deploying PodsFailing");
    rig.pods = vec![pod("p", true, rig.world.now)];
    rig.pass(Duration::from_secs(30));
    assert_eq!(rig.row(), "1 Available Deploying");
}

#[test]
fn another_template_clears_a_failure_only_when_it_makes_something_better() {
    let mut rig = Rig::installed(DaemonSet, 3);
    rig.set(&object(2, [3, 3, 1, 2]));
    rig.pass(minutes(10));
    for counts in [[3, 3, 0, 2], [3, 3, 1, 2]] {
        rig.set(&object(3, counts));
        rig.pass(minutes(1));
        assert!(rig.world.condition(DEGRADED).is_true());
    }
    rig.set(&object(3, [3, 3, 2, 2]));
    assert_eq!(rig.row(), "1 Available Deploying");
}

#[test]
fn a_rollout_that_the_user_stopped_holds_the_version_and_is_not_hung() {
    for (kind, path, value, counts, words) in [
        (
            StatefulSet,
            "spec updateStrategy type",
            serde_json::json!("OnDelete"),
            [3, 3, 0, 3],
            "OnDelete with 3 old pods",
        ),
        (DaemonSet, "spec updateStrategy type", "OnDelete".into(), [3, 3, 2, 3], "OnDelete with 1 old pod;"),
        (
            StatefulSet,
            "spec updateStrategy rollingUpdate partition",
            2.into(),
            [3, 3, 1, 3],
            "partition 2 with 2 old pods",
        ),
        (Deployment, "spec paused", true.into(), [3, 4, 1, 3], "paused with 3 old pods"),
    ] {
        let mut rig = Rig::installed(kind, 3);
        rig.upgrade(&with(object(2, counts), path, value));
        rig.pass(minutes(60));
        rig.restart(minutes(1));
        assert_eq!(
            (rig.row(), rig.world.verdict(PROGRESSING)),
            ("1 Available Held".into(), "False Held".into())
        );
        assert!(rig.message(PROGRESSING).contains(words), "{}", rig.message(PROGRESSING));
    }
}

#[test]
fn a_rollout_is_progressing_until_it_reaches_its_partition() {
    let mut rig = Rig::installed(StatefulSet, 3);
    for counts in [[3, 3, 0, 3], [3, 3, 1, 2]] {
        rig.upgrade(&with(object(2, counts), "spec updateStrategy rollingUpdate partition", 2));
        assert_eq!(rig.row(), "1 Available Deploying");
    }
}

#[test]
fn a_daemonset_that_matches_no_node_does_not_block_the_install_once_it_is_observed() {
    let mut rig =
        Rig::new(DaemonSet, vec![named("a")], &[with(object(1, [0; 4]), "status observedGeneration", 0)]);
    assert_eq!(rig.row(), "- Startup Deploying");
    rig.set(&object(1, [0; 4]));
    assert_eq!(rig.row(), "1 Available");
}

#[test]
fn a_non_critical_workload_is_progressing_and_never_degraded() {
    let mut rig =
        Rig::new(Deployment, vec![Expected { critical: false, ..named("a") }], &[object(1, [1, 1, 1, 0])]);
    rig.pods = vec![PodFacts { cause: Some("is unschedulable".into()), ..pod("p", false, rig.world.now) }];
    rig.pass(minutes(60));
    assert_eq!(rig.row(), "1 Available Deploying");
    assert!(rig.message(PROGRESSING).ends_with("0 available; pod p on node node-p is unschedulable"));
    rig.upgrade(&object(2, [1, 2, 1, 0]));
    assert_eq!(rig.world.version(), Some("1"), "an old pod holds the version");
}

#[test]
fn an_applied_workload_counts_only_at_the_generation_that_the_apply_returned() {
    let mut rig = Rig::installed(Deployment, 1);
    let applied = Some(Applied { uid: "u".into(), generation: 2, written: true, checks_edits: false });
    rig.replan(Target::Version("2".into()), vec![Expected { applied, ..named("a") }]);
    assert_eq!(rig.row(), "1 Available Deploying");
    // A library's user need not apply again because an autoscaler has moved the generation on.
    rig.set(&object(3, [1; 4]));
    assert_eq!(rig.row(), "2 Available");
}

#[test]
fn a_release_annotation_must_equal_the_target() {
    let annotated =
        |release: &str| with(object(1, [1; 4]), "metadata annotations release.openshift.io/version", release);
    let mut rig = Rig::installed(Deployment, 1);
    rig.upgrade(&annotated("1"));
    assert_eq!(rig.row(), "1 Available Deploying");
    assert!(rig.message(PROGRESSING).starts_with("Deployments: ns/a is annotated with release 1"));
    rig.set(&annotated("2"));
    assert_eq!(rig.row(), "2 Available");
}

#[test]
fn without_a_version_the_target_is_the_label_that_the_critical_workloads_share() {
    let labelled = |name: &str, version: &str, object| {
        with(with(object, "metadata name", name), "metadata labels app.kubernetes.io/version", version)
    };
    let complete = |name, version| labelled(name, version, object(1, [1; 4]));
    let mut rig =
        Rig::new(Deployment, Vec::new(), &[complete("a", "7"), complete("b", "7"), complete("c", "0")]);
    rig.replan(Target::FromLabels, vec![named("a"), named("b"), Expected { critical: false, ..named("c") }]);
    assert_eq!(rig.row(), "7 Available");
    for name in ["a", "b"] {
        rig.set(&labelled(name, "8", object(2, [1, 2, 1, 1])));
        assert_eq!(rig.row(), "7 Available Deploying");
    }
    for name in ["a", "b"] {
        rig.set(&labelled(name, "8", object(2, [1; 4])));
    }
    assert_eq!(rig.row(), "8 Available");
    rig.set(&labelled("a", "9", object(2, [1; 4])));
    assert_eq!(rig.row(), "8 Available");
    rig.set(&labelled("b", "10", object(2, [1; 4])));
    assert_eq!(rig.row(), "- Available");
}

#[test]
fn a_stored_time_in_the_future_does_not_hold_off_the_timeout() {
    let mut rig = Rig::installed(DaemonSet, 3);
    rig.set(&object(2, [3, 3, 1, 2]));
    rig.world.now -= minutes(1_000_000);
    rig.restart(Duration::ZERO);
    rig.pass(minutes(10));
    assert_eq!(rig.row(), "1 Available Deploying RolloutHung");
}

#[test]
fn new_pods_that_come_up_after_all_the_old_ones_went_are_progress() {
    let mut rig = Rig::installed(Deployment, 5);
    rig.set(&object(2, [5, 5, 0, 5]));
    for available in 1..5 {
        rig.set(&object(2, [5, 5, 5, available]));
        rig.pass(minutes(9));
        assert_eq!(rig.row(), "1 Available Deploying");
    }
}

#[test]
fn an_on_delete_statefulset_put_back_to_its_first_revision_is_held() {
    let mut rig = Rig::installed(StatefulSet, 3);
    let reverted = with(object(3, [3, 3, 0, 3]), "status updateRevision", "r1");
    rig.upgrade(&with(reverted, "spec updateStrategy type", "OnDelete"));
    rig.pass(minutes(60));
    assert_eq!(rig.row(), "1 Available Held");
}

#[test]
fn an_applied_workload_that_is_undone_or_replaced_holds_the_version_until_it_is_found_intact() {
    let applied = |uid: &str, generation| {
        vec![Expected {
            applied: Some(Applied { uid: uid.into(), generation, written: true, checks_edits: true }),
            ..named("a")
        }]
    };
    for (uid, generation) in [("u", 3), ("other", 1)] {
        let mut rig = Rig::installed(Deployment, 1);
        rig.set(&object(2, [1, 2, 1, 1]));
        rig.replan(Target::Version("2".into()), applied("u", 2));
        rig.set(&with(object(generation, [1; 4]), "metadata uid", uid));
        assert_eq!(rig.row(), "1 Available Deploying");
        assert!(rig.message(PROGRESSING).contains("ns/a has changed since it was applied"));
        rig.replan(Target::Version("2".into()), applied(uid, generation));
        assert_eq!(rig.row(), "2 Available");
    }
}
