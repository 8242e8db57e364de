//! Rollouts: when one is Progressing, held or hung, and when it releases the version.

use std::time::Duration;

use costatus_api::WorkloadKind::{self, DaemonSet, Deployment, StatefulSet};

use super::app::{Behavior, RUNS};
use super::harness::{
    Harness, Role, SECOND, for_each_kind_and_role, for_each_role, named, object, seconds, with,
};
use crate::status::{DEGRADED, PROGRESSING, Target};
use crate::testing::minutes;
use crate::workload::{Applied, Expected};

#[test]
fn the_version_moves_only_with_the_end_of_the_rollout() {
    for &kind in WorkloadKind::ALL {
        let mut harness = Harness::installed(kind, 3);
        harness.upgrade(&object(2, [3, 3, 1, 3]));
        for counts in [[3, 3, 2, 2], [3, 4, 3, 3], [3, 3, 3, 2]] {
            assert_eq!(harness.summary(), "1 Available Deploying");
            harness.set(&object(2, counts));
        }
        assert_eq!(harness.summary(), "1 Available Deploying");
        harness.set(&object(2, [3; 4]));
        assert_eq!(harness.summary(), "2 Available");
    }
}

#[test]
fn a_new_template_is_a_rollout_before_its_controller_has_seen_it() {
    let mut harness = Harness::installed(DaemonSet, 3);
    harness.set(&with(object(2, [3; 4]), "status observedGeneration", 1));
    assert_eq!(harness.summary(), "1 Available Deploying");
    harness.set_target("2");
    assert_eq!(harness.summary(), "1 Available Deploying");
}

#[test]
fn a_lone_pod_that_never_starts_holds_the_version_and_is_then_named() {
    for_each_kind_and_role(1, |harness| {
        harness.upgrade_app("2");
        harness.app.replace(0, Behavior::Waits("ErrImageNeverPull"), harness.manager.now);
        harness.assert_becomes("1 WorkloadUnavailable Deploying PodsFailing", 120..=121);
        harness.assert_message(
            DEGRADED,
            "on node node-0 can't pull its image app (container main: ErrImageNeverPull)",
        );

        let before = harness.manager.state.conditions.clone();
        harness.restart(minutes(1));
        assert_eq!(harness.manager.state.conditions, before);
    });
}

#[test]
fn a_restart_does_not_start_the_rollout_timeout_again() {
    let mut harness = Harness::installed(DaemonSet, 3);
    harness.set(&object(2, [3, 3, 1, 2]));
    harness.advance(minutes(6));
    harness.restart(Duration::ZERO);
    harness.advance(minutes(4).saturating_sub(SECOND));
    assert_eq!(harness.summary(), "1 Available Deploying");
    harness.advance(SECOND);
    assert_eq!(harness.summary(), "1 Available Deploying RolloutHung");
}

#[test]
fn a_flapping_pod_is_not_progress_and_a_new_high_mark_is() {
    let mut harness = Harness::installed(DaemonSet, 3);
    for minute in 0..10 {
        assert!(!harness.summary().contains("Hung"));
        harness.set(&object(2, [3, 3, 1, 2 - minute % 2]));
        harness.advance(minutes(1));
    }
    assert_eq!(harness.summary(), "1 Available Deploying RolloutHung");
    harness.set(&object(2, [3, 3, 2, 2]));
    assert_eq!(harness.summary(), "1 Available Deploying");
}

#[test]
fn progress_elsewhere_neither_clears_a_pod_that_still_fails_nor_extends_its_failure() {
    for_each_kind_and_role(9, |harness| {
        harness.upgrade_app("2");
        harness.app.replace(0, Behavior::Waits("ImagePullBackOff"), harness.manager.now);
        harness.assert_becomes("1 Available Deploying PodsFailing", 120..=121);
        harness.app.replace(1, RUNS, harness.manager.now);
        harness.app.replace(2, Behavior::StaysUnready, harness.manager.now);
        harness.advance(minutes(1));
        assert_eq!(harness.transitions(), "+Degraded");
        harness.app.pod(0).behavior = RUNS;
        harness.assert_becomes("1 Available Deploying", 0..=0);
    });
}

#[test]
fn another_template_clears_a_failure_only_when_it_makes_something_better() {
    let mut harness = Harness::installed(DaemonSet, 3);
    harness.set(&object(2, [3, 3, 1, 2]));
    harness.advance(minutes(10));
    for counts in [[3, 3, 0, 2], [3, 3, 1, 2]] {
        harness.set(&object(3, counts));
        harness.advance(minutes(1));
        assert_eq!(harness.summary(), "1 Available Deploying PodsUnavailable", "a young rollout is not hung");
    }
    harness.set(&object(3, [3, 3, 2, 2]));
    assert_eq!(harness.summary(), "1 Available Deploying");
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
        let mut harness = Harness::installed(kind, 3);
        harness.upgrade(&with(object(2, counts), path, value));
        harness.advance(minutes(60));
        harness.restart(minutes(1));
        assert_eq!(
            (harness.summary(), harness.manager.status_and_reason(PROGRESSING)),
            ("1 Available Held".into(), "False Held".into())
        );
        assert!(harness.message(PROGRESSING).contains(words), "{}", harness.message(PROGRESSING));
    }
}

#[test]
fn a_rollout_is_progressing_until_it_reaches_its_partition() {
    let mut harness = Harness::installed(StatefulSet, 3);
    for counts in [[3, 3, 0, 3], [3, 3, 1, 2]] {
        harness.upgrade(&with(object(2, counts), "spec updateStrategy rollingUpdate partition", 2));
        assert_eq!(harness.summary(), "1 Available Deploying");
    }
}

#[test]
fn a_daemonset_that_matches_no_node_does_not_block_the_install_once_it_is_observed() {
    let mut harness =
        Harness::new(DaemonSet, vec![named("a")], &[with(object(1, [0; 4]), "status observedGeneration", 0)]);
    assert_eq!(harness.summary(), "- Startup Deploying");
    harness.set(&object(1, [0; 4]));
    assert_eq!(harness.summary(), "1 Available");
}

#[test]
fn a_non_critical_workload_is_progressing_and_never_degraded() {
    let mut harness = Harness::empty(Deployment);
    harness.create_app(1, Behavior::Waits("ErrImageNeverPull"));
    harness.replan(Target::Version("1".into()), vec![Expected { critical: false, ..named("a") }]);
    harness.advance(minutes(60));
    assert_eq!(harness.summary(), "1 Available Deploying");
    harness.assert_message(PROGRESSING, "0 available; pod a-0 on node node-0 can't pull its image");
    harness.upgrade_app("2");
    assert_eq!(harness.manager.version(), Some("1"), "an old pod holds the version");
}

#[test]
fn an_applied_workload_counts_only_at_the_generation_that_the_apply_returned() {
    let mut harness = Harness::installed(Deployment, 1);
    let applied = Some(Applied { uid: "u".into(), generation: 2, written: true, checks_edits: false });
    harness.replan(Target::Version("2".into()), vec![Expected { applied, ..named("a") }]);
    assert_eq!(harness.summary(), "1 Available Deploying");
    // A library's user need not apply again because an autoscaler has moved the generation on.
    harness.set(&object(3, [1; 4]));
    assert_eq!(harness.summary(), "2 Available");
}

#[test]
fn a_release_annotation_must_equal_the_target() {
    let annotated =
        |release: &str| with(object(1, [1; 4]), "metadata annotations release.openshift.io/version", release);
    let mut harness = Harness::installed(Deployment, 1);
    harness.upgrade(&annotated("1"));
    assert_eq!(harness.summary(), "1 Available Deploying");
    assert!(harness.message(PROGRESSING).starts_with("Deployments: ns/a is annotated with release 1"));
    harness.set(&annotated("2"));
    assert_eq!(harness.summary(), "2 Available");
}

#[test]
fn without_a_version_the_target_is_the_label_that_the_critical_workloads_share() {
    let labelled = |name: &str, version: &str, object| {
        with(with(object, "metadata name", name), "metadata labels app.kubernetes.io/version", version)
    };
    let complete = |name, version| labelled(name, version, object(1, [1; 4]));
    let mut harness =
        Harness::new(Deployment, Vec::new(), &[complete("a", "7"), complete("b", "7"), complete("c", "0")]);
    harness
        .replan(Target::FromLabels, vec![named("a"), named("b"), Expected { critical: false, ..named("c") }]);
    assert_eq!(harness.summary(), "7 Available");
    for name in ["a", "b"] {
        harness.set(&labelled(name, "8", object(2, [1, 2, 1, 1])));
        assert_eq!(harness.summary(), "7 Available Deploying");
    }
    for name in ["a", "b"] {
        harness.set(&labelled(name, "8", object(2, [1; 4])));
    }
    assert_eq!(harness.summary(), "8 Available");
    harness.set(&labelled("a", "9", object(2, [1; 4])));
    assert_eq!(harness.summary(), "8 Available");
    harness.set(&labelled("b", "10", object(2, [1; 4])));
    assert_eq!(harness.summary(), "- Available");
}

#[test]
fn a_stored_time_in_the_future_does_not_hold_off_the_timeout() {
    let mut harness = Harness::installed(DaemonSet, 3);
    harness.set(&object(2, [3, 3, 1, 2]));
    harness.manager.now -= minutes(1_000_000);
    harness.restart(Duration::ZERO);
    harness.advance(minutes(10));
    assert_eq!(harness.summary(), "1 Available Deploying RolloutHung");
}

#[test]
fn new_pods_that_come_up_after_all_the_old_ones_went_are_progress() {
    let mut harness = Harness::installed(Deployment, 5);
    harness.set(&object(2, [5, 5, 0, 5]));
    for available in 1..5 {
        harness.set(&object(2, [5, 5, 5, available]));
        harness.advance(minutes(9));
        assert_eq!(harness.summary(), "1 Available Deploying");
    }
}

#[test]
fn an_on_delete_statefulset_put_back_to_its_first_revision_is_held() {
    let mut harness = Harness::installed(StatefulSet, 3);
    let reverted = with(object(3, [3, 3, 0, 3]), "status updateRevision", "r1");
    harness.upgrade(&with(reverted, "spec updateStrategy type", "OnDelete"));
    harness.advance(minutes(60));
    assert_eq!(harness.summary(), "1 Available Held");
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
        let mut harness = Harness::installed(Deployment, 1);
        harness.set(&object(2, [1, 2, 1, 1]));
        harness.replan(Target::Version("2".into()), applied("u", 2));
        harness.set(&with(object(generation, [1; 4]), "metadata uid", uid));
        assert_eq!(harness.summary(), "1 Available Deploying");
        assert!(harness.message(PROGRESSING).contains("ns/a has changed since it was applied"));
        harness.replan(Target::Version("2".into()), applied(uid, generation));
        assert_eq!(harness.summary(), "2 Available");
    }
}

/// Version 2, whose first pod is never ready.
fn hang(harness: &mut Harness) {
    harness.upgrade_app("2");
    harness.app.replace(0, Behavior::StaysUnready, harness.manager.now);
    harness.assert_becomes("1 Available Deploying RolloutHung", 600..=600);
}

#[test]
fn scaling_and_a_new_node_do_not_end_a_hung_rollout_and_do_not_hide_its_progress() {
    for_each_kind_and_role(4, |harness| {
        hang(harness);
        for desired in [6, 5] {
            harness.app.scale(desired);
            harness.app.remove(5);
            (4..desired as usize)
                .for_each(|slot| harness.app.replace(slot, Behavior::StaysUnready, harness.manager.now));
            harness.advance(minutes(1));
            harness.restart(seconds(5));
        }
        assert_eq!(
            (harness.summary(), harness.transitions()),
            ("1 Available Deploying RolloutHung".into(), "+Degraded".into())
        );
        harness.app.pods.iter_mut().for_each(|pod| pod.behavior = RUNS);
        harness.assert_becomes("1 Available Deploying", 0..=0);
    });
}

#[test]
fn a_new_node_whose_pod_comes_up_does_not_end_a_hung_daemonset() {
    for_each_role(DaemonSet, 4, |harness| {
        hang(harness);
        harness.app.scale(5);
        harness.app.create(4, Behavior::Starts(20), harness.manager.now);
        harness.advance(minutes(2));
        assert_eq!(harness.transitions(), "+Degraded");
        harness.app.pod(0).behavior = RUNS;
        harness.assert_becomes("1 Available Deploying", 0..=0);
    });
}

#[test]
fn a_rollout_that_loses_half_its_nodes_and_goes_on_steadily_is_not_hung() {
    for_each_kind_and_role(40, |harness| {
        harness.upgrade_app("2");
        (0..20).for_each(|slot| harness.app.replace(slot, RUNS, harness.manager.now));
        harness.advance(minutes(1));
        harness.app.scale(20);
        (10..30).for_each(|slot| harness.app.remove(slot));
        for slot in 30..40 {
            harness.app.replace(slot, Behavior::Starts(240), harness.manager.now);
            harness.advance(seconds(250));
        }
        harness.assert_becomes("2 Available", 0..=0);
        assert_eq!(harness.transitions(), "");
    });
}

#[test]
fn replacing_the_pods_of_lost_nodes_is_progress() {
    for_each_role(StatefulSet, 20, |harness| {
        harness.upgrade_app("2");
        (0..10).for_each(|slot| harness.app.replace(slot, RUNS, harness.manager.now));
        harness.app.replace(10, Behavior::Starts(60), harness.manager.now);
        harness.advance(minutes(2));
        (0..6).for_each(|slot| harness.app.remove(slot));
        for slot in 0..6 {
            harness.app.create(slot, Behavior::Starts(140), harness.manager.now);
            harness.advance(seconds(145));
        }
        assert_eq!(harness.transitions(), "");
    });
}

#[test]
fn the_fix_of_a_version_whose_pods_are_all_down_makes_progress() {
    for_each_kind_and_role(8, |harness| {
        harness.app.pods.iter_mut().for_each(|pod| pod.behavior = Behavior::StaysUnready);
        harness.advance(seconds(10));
        harness.timeouts.shortfall = minutes(600);
        harness.upgrade_app("2");
        for slot in 0..8 {
            harness.app.replace(slot, Behavior::Starts(240), harness.manager.now);
            harness.advance(seconds(250));
        }
        assert_eq!(harness.transitions(), "-Available +Available");
    });
}

#[test]
fn a_hung_rollout_that_is_paused_stays_degraded_until_its_pod_is_available() {
    for_each_role(Deployment, 3, |harness| {
        hang(harness);
        harness.app.extra.push(("spec paused", true.into()));
        harness.assert_becomes("1 Available Held PodsUnavailable", 0..=0);
        harness.app.pod(0).behavior = RUNS;
        harness.assert_becomes("1 Available Held", 0..=0);
        assert_eq!(harness.transitions(), "+Degraded -Degraded");
    });
}

#[test]
fn a_pod_watch_that_is_behind_does_not_release_the_version() {
    let mut harness = Harness::running(Deployment, 1);
    harness.app.pod(0).crash(harness.manager.now);
    harness.advance(seconds(60));
    harness.upgrade_app("2");
    // For three seconds only the Deployment's events arrive.
    harness.role = Role::Nothing;
    harness.app.create(1, RUNS, harness.manager.now);
    harness.advance(seconds(2));
    harness.app.pod(0).deleted = Some((harness.manager.now, 300));
    harness.advance(seconds(1));
    assert_eq!(harness.manager.version(), Some("1"));
}

#[test]
fn pausing_a_hung_surge_rollout_is_not_progress() {
    let mut harness = Harness::running(Deployment, 2);
    harness.upgrade_app("2");
    harness.app.create(2, Behavior::StaysUnready, harness.manager.now);
    harness.advance(minutes(11));
    assert_eq!(harness.transitions(), "+Degraded");
    harness.app.extra.push(("spec paused", true.into()));
    harness.app.generation += 1;
    harness.advance(minutes(60));
    assert_eq!(harness.transitions(), "+Degraded", "{}", harness.summary());
}

#[test]
fn an_undone_rollout_does_not_end_the_failure_of_a_flapping_pod_that_it_never_replaced() {
    let mut harness = Harness::running(Deployment, 1);
    let flap = |harness: &mut Harness| {
        harness.app.pod(0).behavior = Behavior::StaysUnready;
        harness.advance(seconds(50));
        harness.app.pod(0).behavior = RUNS;
        harness.advance(seconds(10));
    };
    (0..25).for_each(|_| flap(&mut harness));
    let before = harness.transitions();
    harness.app.new_template();
    harness.app.create(1, Behavior::Waits("ImagePullBackOff"), harness.manager.now);
    flap(&mut harness);
    harness.app.generation = 3;
    harness.app.revision = 1;
    harness.app.remove(1);
    (0..25).for_each(|_| flap(&mut harness));
    assert_eq!(harness.transitions(), before);
}
