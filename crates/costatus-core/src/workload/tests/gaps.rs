//! Time in which a workload was not seen, because its watch was broken or costatus was not running.

use std::time::Duration;

use costatus_api::WorkloadKind::{Deployment, StatefulSet};

use super::app::{Does, RUNS};
use super::rig::{Rig, Role, each_role, each_way, seconds};
use crate::testing::minutes;

/// Each ends a gap that began with [`Rig::lose_watch`].
const WAYS_BACK: [fn(&mut Rig); 2] = [Rig::sync, |rig| rig.restart(Duration::ZERO)];

fn scale_to(rig: &mut Rig, pods: u32, does: Does) {
    rig.app.scale(pods);
    rig.app.pods.clear();
    (0..pods as usize).for_each(|slot| _ = rig.app.create(slot, does, rig.world.now));
}

#[test]
fn two_starts_from_zero_with_a_gap_between_them_are_no_outage() {
    for (kind, come_back) in
        [Deployment, StatefulSet].into_iter().flat_map(|it| WAYS_BACK.map(|way| (it, way)))
    {
        each_role(kind, 1, |rig| {
            scale_to(rig, 0, RUNS);
            rig.pass(minutes(1));
            scale_to(rig, 2, Does::Starts(30));
            rig.pass(seconds(10));
            rig.lose_watch(minutes(30));
            scale_to(rig, 0, RUNS);
            rig.pass_unseen(minutes(1));
            scale_to(rig, 2, Does::Starts(30));
            rig.pass_unseen(seconds(5));
            come_back(rig);
            rig.pass(minutes(20));
            assert_eq!(rig.story(), "");
        });
    }
}

#[test]
fn a_pod_that_served_in_a_gap_was_not_away_for_all_of_it() {
    for (come_back, is_replaced) in WAYS_BACK.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        each_way(1, |rig| {
            rig.app.pod(0).does = Does::StaysUnready;
            rig.pass(seconds(20));
            rig.app.pod(0).does = RUNS;
            rig.lose_watch(minutes(30));
            if is_replaced {
                rig.app.replace(0, Does::StaysUnready, rig.world.now);
            }
            rig.app.pod(0).does = Does::StaysUnready;
            rig.pass_unseen(seconds(10));
            come_back(rig);
            // The ledger does not say for how long after its last write the first absence was seen.
            rig.becomes("1 WorkloadUnavailable", 85..=110);
            rig.becomes("1 WorkloadUnavailable PodsUnavailable", 750..=800);
        });
    }
}

#[test]
fn an_outage_that_ended_in_a_gap_leaves_time_for_the_next() {
    for come_back in WAYS_BACK {
        each_way(1, |rig| {
            rig.app.replace(0, Does::Starts(30), rig.world.now);
            rig.pass(seconds(20));
            rig.lose_watch(minutes(2));
            come_back(rig);
            rig.app.replace(0, Does::Starts(30), rig.world.now);
            rig.pass(minutes(20));
            assert_eq!(rig.story(), "");
        });
    }
}

#[test]
fn a_fault_that_ended_in_a_gap_gets_its_grace_again() {
    for come_back in WAYS_BACK {
        each_way(2, |rig| {
            rig.app.replace(0, Does::Waits("CreateContainerError"), rig.world.now);
            rig.pass(seconds(20));
            rig.app.pod(0).does = RUNS;
            rig.lose_watch(minutes(30));
            rig.app.pod(0).does = Does::Waits("CreateContainerError");
            rig.pass_unseen(seconds(10));
            come_back(rig);
            rig.becomes("1 Available PodsFailing", 110..=110);
        });
    }
}

#[test]
fn a_pod_that_was_away_for_all_of_a_gap_gains_no_time() {
    for come_back in WAYS_BACK {
        for does in [Does::StaysUnready, Does::Nothing] {
            each_way(1, |rig| {
                rig.app.replace(0, does, rig.world.now);
                rig.pass(seconds(20));
                rig.lose_watch(minutes(30));
                come_back(rig);
                assert_eq!(rig.row(), "1 WorkloadUnavailable PodsUnavailable");
            });
        }
    }
}

#[test]
fn after_a_gap_an_outage_waits_ten_seconds_at_most_for_the_pods() {
    for come_back in WAYS_BACK {
        for (role, wait) in [(Role::Unanswered, 10), (Role::Nothing, 0)] {
            let mut rig = Rig::running(Deployment, 1);
            rig.app.pod(0).does = Does::StaysUnready;
            rig.pass(seconds(20));
            rig.lose_watch(minutes(3));
            rig.role = role;
            come_back(&mut rig);
            rig.becomes("1 WorkloadUnavailable", wait..=wait);
        }
    }
}
