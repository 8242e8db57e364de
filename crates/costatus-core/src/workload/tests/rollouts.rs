use std::time::Duration;

use costatus_api::WorkloadKind::{self, DaemonSet, Deployment, StatefulSet};

use super::app::{Does, RUNS};
use super::rig::{MOMENT, Rig, Role, each_role, each_way, named, object, seconds, with};
use crate::status::{DEGRADED, PROGRESSING, Target};
use crate::testing::minutes;
use crate::workload::{Applied, Expected};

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
    each_way(1, |rig| {
        rig.upgrade_app("2");
        rig.app.replace(0, Does::Waits("ErrImageNeverPull"), rig.world.now);
        rig.becomes("1 WorkloadUnavailable Deploying PodsFailing", 120..=121);
        rig.says(DEGRADED, "on node node-0 can't pull its image app (container main: ErrImageNeverPull)");

        let before = rig.world.state.conditions.clone();
        rig.restart(minutes(1));
        assert_eq!(rig.world.state.conditions, before);
    });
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
fn progress_elsewhere_neither_clears_a_pod_that_still_fails_nor_extends_its_failure() {
    each_way(9, |rig| {
        rig.upgrade_app("2");
        rig.app.replace(0, Does::Waits("ImagePullBackOff"), rig.world.now);
        rig.becomes("1 Available Deploying PodsFailing", 120..=121);
        rig.app.replace(1, RUNS, rig.world.now);
        rig.app.replace(2, Does::StaysUnready, rig.world.now);
        rig.pass(minutes(1));
        assert_eq!(rig.story(), "+Degraded");
        rig.app.pod(0).does = RUNS;
        rig.becomes("1 Available Deploying", 0..=0);
    });
}

#[test]
fn another_template_clears_a_failure_only_when_it_makes_something_better() {
    let mut rig = Rig::installed(DaemonSet, 3);
    rig.set(&object(2, [3, 3, 1, 2]));
    rig.pass(minutes(10));
    for counts in [[3, 3, 0, 2], [3, 3, 1, 2]] {
        rig.set(&object(3, counts));
        rig.pass(minutes(1));
        assert_eq!(rig.row(), "1 Available Deploying PodsUnavailable", "a young rollout is not hung");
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
    let mut rig = Rig::empty(Deployment);
    rig.create_app(1, Does::Waits("ErrImageNeverPull"));
    rig.replan(Target::Version("1".into()), vec![Expected { critical: false, ..named("a") }]);
    rig.pass(minutes(60));
    assert_eq!(rig.row(), "1 Available Deploying");
    rig.says(PROGRESSING, "0 available; pod a-0 on node node-0 can't pull its image");
    rig.upgrade_app("2");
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

/// Version 2, whose first pod is never ready.
fn hang(rig: &mut Rig) {
    rig.upgrade_app("2");
    rig.app.replace(0, Does::StaysUnready, rig.world.now);
    rig.becomes("1 Available Deploying RolloutHung", 600..=600);
}

#[test]
fn scaling_and_a_new_node_do_not_end_a_hung_rollout_and_do_not_hide_its_progress() {
    each_way(4, |rig| {
        hang(rig);
        for desired in [6, 5] {
            rig.app.scale(desired);
            rig.app.remove(5);
            (4..desired as usize).for_each(|slot| rig.app.replace(slot, Does::StaysUnready, rig.world.now));
            rig.pass(minutes(1));
            rig.restart(seconds(5));
        }
        assert_eq!(
            (rig.row(), rig.story()),
            ("1 Available Deploying RolloutHung".into(), "+Degraded".into())
        );
        rig.app.pods.iter_mut().for_each(|pod| pod.does = RUNS);
        rig.becomes("1 Available Deploying", 0..=0);
    });
}

#[test]
fn a_new_node_whose_pod_comes_up_does_not_end_a_hung_daemonset() {
    each_role(DaemonSet, 4, |rig| {
        hang(rig);
        rig.app.scale(5);
        rig.app.create(4, Does::Starts(20), rig.world.now);
        rig.pass(minutes(2));
        assert_eq!(rig.story(), "+Degraded");
        rig.app.pod(0).does = RUNS;
        rig.becomes("1 Available Deploying", 0..=0);
    });
}

#[test]
fn a_rollout_that_loses_half_its_nodes_and_goes_on_steadily_is_not_hung() {
    each_way(40, |rig| {
        rig.upgrade_app("2");
        (0..20).for_each(|slot| rig.app.replace(slot, RUNS, rig.world.now));
        rig.pass(minutes(1));
        rig.app.scale(20);
        (10..30).for_each(|slot| rig.app.remove(slot));
        for slot in 30..40 {
            rig.app.replace(slot, Does::Starts(240), rig.world.now);
            rig.pass(seconds(250));
        }
        rig.becomes("2 Available", 0..=0);
        assert_eq!(rig.story(), "");
    });
}

#[test]
fn replacing_the_pods_of_lost_nodes_is_progress() {
    each_role(StatefulSet, 20, |rig| {
        rig.upgrade_app("2");
        (0..10).for_each(|slot| rig.app.replace(slot, RUNS, rig.world.now));
        rig.app.replace(10, Does::Starts(60), rig.world.now);
        rig.pass(minutes(2));
        (0..6).for_each(|slot| rig.app.remove(slot));
        for slot in 0..6 {
            rig.app.create(slot, Does::Starts(140), rig.world.now);
            rig.pass(seconds(145));
        }
        assert_eq!(rig.story(), "");
    });
}

#[test]
fn the_fix_of_a_version_whose_pods_are_all_down_makes_progress() {
    each_way(8, |rig| {
        rig.app.pods.iter_mut().for_each(|pod| pod.does = Does::StaysUnready);
        rig.pass(seconds(10));
        rig.timeouts.shortfall = minutes(600);
        rig.upgrade_app("2");
        for slot in 0..8 {
            rig.app.replace(slot, Does::Starts(240), rig.world.now);
            rig.pass(seconds(250));
        }
        assert_eq!(rig.story(), "-Available +Available");
    });
}

#[test]
fn a_hung_rollout_that_is_paused_stays_degraded_until_its_pod_is_available() {
    each_role(Deployment, 3, |rig| {
        hang(rig);
        rig.app.extra.push(("spec paused", true.into()));
        rig.becomes("1 Available Held PodsUnavailable", 0..=0);
        rig.app.pod(0).does = RUNS;
        rig.becomes("1 Available Held", 0..=0);
        assert_eq!(rig.story(), "+Degraded -Degraded");
    });
}

#[test]
fn a_pod_watch_that_is_behind_does_not_release_the_version() {
    let mut rig = Rig::running(Deployment, 1);
    rig.app.pod(0).crash(rig.world.now);
    rig.pass(seconds(60));
    rig.upgrade_app("2");
    // For three seconds only the Deployment's events arrive.
    rig.role = Role::Nothing;
    rig.app.create(1, RUNS, rig.world.now);
    rig.pass(seconds(2));
    rig.app.pod(0).deleted = Some((rig.world.now, 300));
    rig.pass(seconds(1));
    assert_eq!(rig.world.version(), Some("1"));
}

#[test]
fn pausing_a_hung_surge_rollout_is_not_progress() {
    let mut rig = Rig::running(Deployment, 2);
    rig.upgrade_app("2");
    rig.app.create(2, Does::StaysUnready, rig.world.now);
    rig.pass(minutes(11));
    assert_eq!(rig.story(), "+Degraded");
    rig.app.extra.push(("spec paused", true.into()));
    rig.app.generation += 1;
    rig.pass(minutes(60));
    assert_eq!(rig.story(), "+Degraded", "{}", rig.row());
}

#[test]
fn an_undone_rollout_does_not_end_the_failure_of_a_flapping_pod_that_it_never_replaced() {
    let mut rig = Rig::running(Deployment, 1);
    let flap = |rig: &mut Rig| {
        rig.app.pod(0).does = Does::StaysUnready;
        rig.pass(seconds(50));
        rig.app.pod(0).does = RUNS;
        rig.pass(seconds(10));
    };
    (0..25).for_each(|_| flap(&mut rig));
    let before = rig.story();
    rig.app.new_template();
    rig.app.create(1, Does::Waits("ImagePullBackOff"), rig.world.now);
    flap(&mut rig);
    (rig.app.generation, rig.app.revision) = (3, 1);
    rig.app.remove(1);
    (0..25).for_each(|_| flap(&mut rig));
    assert_eq!(rig.story(), before);
}
