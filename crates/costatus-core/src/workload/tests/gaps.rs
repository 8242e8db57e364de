//! Time in which a workload was not seen, because its watch was broken or costatus was not running.

use std::time::Duration;

use costatus_api::WorkloadKind::{Deployment, StatefulSet};

use super::app::{Behavior, RUNS};
use super::harness::{Harness, Role, for_each_kind_and_role, for_each_role, seconds};
use crate::testing::minutes;

/// Each ends a gap that began with [`Harness::lose_watch`].
const WAYS_BACK: [fn(&mut Harness); 2] = [Harness::sync, |harness| harness.restart(Duration::ZERO)];

fn scale_to(harness: &mut Harness, pods: u32, behavior: Behavior) {
    harness.app.scale(pods);
    harness.app.pods.clear();
    (0..pods as usize).for_each(|slot| _ = harness.app.create(slot, behavior, harness.manager.now));
}

fn start_from_zero(harness: &mut Harness, pods: u32, behavior: Behavior) {
    scale_to(harness, 0, RUNS);
    harness.advance(minutes(1));
    scale_to(harness, pods, behavior);
}

#[test]
fn two_starts_from_zero_with_a_gap_between_them_are_no_outage() {
    for (kind, come_back) in
        [Deployment, StatefulSet].into_iter().flat_map(|it| WAYS_BACK.map(|way| (it, way)))
    {
        for_each_role(kind, 1, |harness| {
            start_from_zero(harness, 2, Behavior::Starts(30));
            harness.advance(seconds(10));
            harness.lose_watch(minutes(30));
            scale_to(harness, 0, RUNS);
            harness.advance_unobserved(minutes(1));
            scale_to(harness, 2, Behavior::Starts(30));
            harness.advance_unobserved(seconds(5));
            come_back(harness);
            harness.advance(minutes(20));
            assert_eq!(harness.transitions(), "");
        });
    }
}

#[test]
fn a_start_from_zero_that_may_have_succeeded_in_a_gap_takes_no_time_from_the_next() {
    for come_back in WAYS_BACK {
        for second in [Behavior::Starts(100), Behavior::StaysUnready] {
            for_each_role(Deployment, 1, |harness| {
                start_from_zero(harness, 1, Behavior::Starts(100));
                harness.advance(seconds(60));
                // This writes the ledger, so that a restart knows of the first minute.
                scale_to(harness, 2, Behavior::Starts(40));
                harness.advance(seconds(10));
                harness.lose_watch(minutes(1));
                scale_to(harness, 0, RUNS);
                harness.advance_unobserved(seconds(5));
                scale_to(harness, 2, second);
                harness.advance_unobserved(seconds(5));
                come_back(harness);
                if matches!(second, Behavior::StaysUnready) {
                    harness.assert_becomes("1 WorkloadUnavailable", 115..=115);
                } else {
                    harness.advance(minutes(20));
                    assert_eq!(harness.transitions(), "");
                }
            });
        }
    }
}

#[test]
fn a_start_from_zero_that_succeeded_in_a_gap_takes_no_time_from_a_loss_after_it() {
    for come_back in WAYS_BACK {
        for_each_role(Deployment, 1, |harness| {
            start_from_zero(harness, 1, Behavior::Starts(100));
            harness.advance(seconds(70));
            harness.lose_watch(minutes(1));
            harness.app.pod(0).behavior = Behavior::StaysUnready;
            harness.advance_unobserved(seconds(10));
            come_back(harness);
            harness.assert_becomes("1 WorkloadUnavailable", 110..=111);
        });
    }
}

#[test]
fn a_start_from_zero_whose_pod_never_served_gains_no_time_from_a_gap() {
    for come_back in WAYS_BACK {
        for_each_role(Deployment, 1, |harness| {
            start_from_zero(harness, 1, Behavior::StaysUnready);
            harness.advance(seconds(60));
            harness.lose_watch(seconds(30));
            come_back(harness);
            harness.assert_becomes("1 WorkloadUnavailable", 30..=30);
        });
    }
}

#[test]
fn two_scale_ups_with_a_gap_between_them_are_no_shortfall_though_the_second_has_no_pods_yet() {
    for come_back in WAYS_BACK {
        for_each_role(Deployment, 1, |harness| {
            let add_pods = |harness: &mut Harness| {
                (1..3)
                    .for_each(|slot| _ = harness.app.create(slot, Behavior::Starts(30), harness.manager.now));
            };
            harness.app.scale(3);
            add_pods(harness);
            harness.advance(seconds(10));
            harness.lose_watch(minutes(20));
            harness.app.scale(1);
            harness.app.pods.truncate(1);
            harness.advance_unobserved(minutes(1));
            harness.app.scale(3);
            come_back(harness);
            harness.advance(seconds(2));
            add_pods(harness);
            harness.advance(minutes(20));
            assert_eq!(harness.transitions(), "");
        });
    }
}

#[test]
fn a_pod_that_served_in_a_gap_was_not_away_for_all_of_it() {
    for (come_back, is_replaced) in WAYS_BACK.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        for_each_kind_and_role(1, |harness| {
            harness.app.pod(0).behavior = Behavior::StaysUnready;
            harness.advance(seconds(20));
            harness.app.pod(0).behavior = RUNS;
            harness.lose_watch(minutes(30));
            if is_replaced {
                harness.app.replace(0, Behavior::StaysUnready, harness.manager.now);
            }
            harness.app.pod(0).behavior = Behavior::StaysUnready;
            harness.advance_unobserved(seconds(10));
            come_back(harness);
            // The ledger does not say for how long after its last write the first absence was seen.
            harness.assert_becomes("1 WorkloadUnavailable", 85..=110);
            harness.assert_becomes("1 WorkloadUnavailable PodsUnavailable", 750..=800);
        });
    }
}

#[test]
fn an_outage_that_ended_in_a_gap_leaves_time_for_the_next() {
    for come_back in WAYS_BACK {
        for_each_kind_and_role(1, |harness| {
            harness.app.replace(0, Behavior::Starts(30), harness.manager.now);
            harness.advance(seconds(20));
            harness.lose_watch(minutes(2));
            come_back(harness);
            harness.app.replace(0, Behavior::Starts(30), harness.manager.now);
            harness.advance(minutes(20));
            assert_eq!(harness.transitions(), "");
        });
    }
}

#[test]
fn a_fault_that_ended_in_a_gap_gets_its_grace_again() {
    for come_back in WAYS_BACK {
        for_each_kind_and_role(2, |harness| {
            harness.app.replace(0, Behavior::Waits("CreateContainerError"), harness.manager.now);
            harness.advance(seconds(20));
            harness.app.pod(0).behavior = RUNS;
            harness.lose_watch(minutes(30));
            harness.app.pod(0).behavior = Behavior::Waits("CreateContainerError");
            harness.advance_unobserved(seconds(10));
            come_back(harness);
            harness.assert_becomes("1 Available PodsFailing", 110..=110);
        });
    }
}

#[test]
fn a_pod_that_was_away_for_all_of_a_gap_gains_no_time() {
    for come_back in WAYS_BACK {
        for behavior in [Behavior::StaysUnready, Behavior::Nothing] {
            for_each_kind_and_role(1, |harness| {
                harness.app.replace(0, behavior, harness.manager.now);
                harness.advance(seconds(20));
                harness.lose_watch(minutes(30));
                come_back(harness);
                assert_eq!(harness.summary(), "1 WorkloadUnavailable PodsUnavailable");
            });
        }
    }
}

#[test]
fn after_a_gap_an_outage_waits_ten_seconds_at_most_for_the_pods() {
    for come_back in WAYS_BACK {
        for (role, wait) in [(Role::Unanswered, 10), (Role::Nothing, 0)] {
            let mut harness = Harness::running(Deployment, 1);
            harness.app.pod(0).behavior = Behavior::StaysUnready;
            harness.advance(seconds(20));
            harness.lose_watch(minutes(3));
            harness.role = role;
            come_back(&mut harness);
            harness.assert_becomes("1 WorkloadUnavailable", wait..=wait);
        }
    }
}

/// A rollout of two pods, of which the first is available and the second is as given.
fn roll_halfway(harness: &mut Harness, second: Behavior) {
    harness.app.new_template();
    harness.app.replace(0, RUNS, harness.manager.now);
    harness.advance(seconds(5));
    harness.app.replace(1, second, harness.manager.now);
    harness.advance(seconds(5));
}

#[test]
fn a_rollout_that_finished_in_a_gap_is_not_hung_when_a_pod_is_replaced() {
    for come_back in WAYS_BACK {
        for_each_role(Deployment, 2, |harness| {
            roll_halfway(harness, Behavior::Starts(300));
            harness.lose_watch(minutes(11));
            harness.app.replace(0, Behavior::Starts(30), harness.manager.now);
            harness.advance_unobserved(seconds(5));
            come_back(harness);
            harness.advance(minutes(20));
            assert_eq!((harness.transitions(), harness.summary()), (String::new(), "1 Available".into()));
        });
    }
}

#[test]
fn a_rollout_that_made_no_progress_in_a_gap_gains_no_time_from_it() {
    for come_back in WAYS_BACK {
        for_each_role(Deployment, 2, |harness| {
            roll_halfway(harness, Behavior::StaysUnready);
            harness.lose_watch(minutes(11));
            come_back(harness);
            harness.assert_becomes("1 Available Deploying RolloutHung", 0..=0);
        });
    }
}
