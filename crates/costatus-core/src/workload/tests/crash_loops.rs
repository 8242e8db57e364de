use std::time::Duration;

use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};

use super::app::{Does, RUNS};
use super::rig::{Rig, Role, each_role, each_way, seconds};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};
use crate::testing::minutes;

const FAILING: &str = "1 Available PodsFailing";

fn crash_every(run: u64, slot: usize, rig: &mut Rig) {
    rig.app.pod(slot).does = Does::CrashesAfter(run);
}

/// Lets the pod run from its next start on, and waits for that start.
fn heal(slot: usize, rig: &mut Rig) {
    while rig.app.pod(slot).running_since.is_some() {
        rig.pass(seconds(1));
    }
    rig.app.pod(slot).does = RUNS;
    while rig.app.pod(slot).running_since.is_none() {
        rig.pass(seconds(1));
    }
}

#[test]
fn a_crash_loop_of_any_period_is_degraded_once_and_ends_after_its_proving_time() {
    // Seconds: each run, from the first crash to Degraded, and the proving time.
    for (run, within, proving) in
        [(1, 120..=150, 120), (20, 120..=150, 120), (150, 311..=341, 300), (280, 571..=601, 560)]
    {
        each_way(2, |rig| {
            crash_every(run, 0, rig);
            rig.becomes(FAILING, within.clone());
            rig.says(DEGRADED, "ns/a has failing pods; pod a-0 on node node-0 is crash-looping (container main: exit code 1, Error");
            rig.pass(minutes(60));
            heal(0, rig);
            rig.becomes("1 Available", proving - 2..=proving);
            assert_eq!(rig.story(), "+Degraded -Degraded");
        });
    }
}

#[test]
fn a_published_crash_loop_causes_no_write_and_no_live_read() {
    for (pods, looping) in [(1, 1), (3, 1), (3, 3), (8, 7)] {
        for version in ["1", "2"] {
            each_way(pods, |rig| {
                (0..looping).for_each(|slot| crash_every(3 + 7 * slot as u64, slot, rig));
                rig.pass(minutes(1));
                rig.aim(version);
                rig.pass(minutes(20));
                let stored = |rig: &Rig| serde_json::to_string(&rig.world.state.ledger.sources).unwrap();
                let (before, writes, reads) = (stored(rig), rig.writes, rig.live_reads);
                for _ in 0..1800 {
                    rig.pass(seconds(1));
                    assert_eq!(stored(rig), before, "{looping} of {pods}, version {version}");
                }
                assert_eq!(
                    (rig.writes, rig.live_reads),
                    (writes, reads),
                    "{looping} of {pods}, version {version}"
                );
                assert_eq!(rig.world.version(), Some("1"));
            });
        }
    }
}

#[test]
fn a_loop_is_called_recovering_only_once_a_run_has_outlasted_the_others() {
    each_way(1, |rig| {
        crash_every(40, 0, rig);
        rig.pass(minutes(15));
        heal(0, rig);
        let until = crate::time::whole_seconds(rig.world.now + minutes(2));
        rig.pass(seconds(59));
        assert_eq!(rig.config(), "Stalled");
        rig.pass(seconds(31));
        assert_eq!(
            (rig.row(), rig.config()),
            ("1 WorkloadUnavailable PodsFailing".into(), "Reconciling".into())
        );
        let until = if rig.role == Role::Watch { until.to_string() } else { String::new() };
        for type_ in [DEGRADED, AVAILABLE] {
            rig.says(type_, &format!("ns/a is recovering, and must stay up until {until}"));
        }
        rig.app.pod(0).crash(rig.world.now);
        rig.pass(seconds(16));
        assert_eq!(rig.config(), "Stalled");
    });
}

#[test]
fn a_pod_that_has_run_for_weeks_and_loops_for_five_minutes_is_healthy_two_minutes_after_it_heals() {
    each_way(1, |rig| {
        rig.world.now += minutes(60 * 24 * 21);
        crash_every(2, 0, rig);
        rig.pass(minutes(5));
        heal(0, rig);
        rig.becomes("1 Available", 119..=120);
    });
}

#[test]
fn a_replacement_of_the_same_template_has_to_prove_itself() {
    each_way(2, |rig| {
        crash_every(100, 0, rig);
        rig.becomes(FAILING, 211..=212);
        rig.app.replace(0, Does::CrashesAfter(100), rig.world.now);
        rig.pass(seconds(50));
        rig.restart(seconds(5));
        rig.pass(minutes(10));
        rig.app.replace(0, RUNS, rig.world.now);
        rig.becomes("1 Available", 200..=200);
        assert_eq!(rig.story(), "+Degraded -Degraded");
    });
}

#[test]
fn a_workload_that_is_deleted_and_made_again_does_not_lose_its_crash_loop() {
    each_role(Deployment, 2, |rig| {
        crash_every(60, 0, rig);
        rig.pass(minutes(5));
        rig.delete("a");
        rig.app.generation += 1;
        rig.app.replace(0, Does::CrashesAfter(60), rig.world.now);
        rig.pass(minutes(10));
        assert_eq!(rig.story(), "+Degraded");
    });
}

#[test]
fn neither_the_install_nor_the_version_is_released_by_a_ready_moment() {
    for &kind in costatus_api::WorkloadKind::ALL {
        for started_after in [3, 40, 160, 161, 162] {
            let mut rig = Rig::empty(kind);
            rig.create_app(1, Does::CrashesAfter(1));
            rig.pass_unseen(seconds(started_after));
            rig.install();
            rig.pass(minutes(20));
            assert_eq!(
                (rig.row(), rig.story()),
                ("- Startup Deploying PodsFailing".into(), "+Degraded".into())
            );
        }
    }
}

#[test]
fn a_release_waits_30_s_after_a_crash_and_that_counts_towards_no_timeout() {
    each_way(2, |rig| {
        rig.timeouts.rollout = seconds(20);
        rig.upgrade_app("2");
        rig.app.replace(0, RUNS, rig.world.now);
        rig.app.replace(1, Does::Starts(10), rig.world.now);
        rig.pass(seconds(5));
        rig.app.pod(0).crash(rig.world.now);
        rig.pass(seconds(20));
        rig.says(PROGRESSING, "waits for a container that has crashed to stay up; pod a-");
        rig.becomes("2 Available", 11..=11);
        assert_eq!(rig.story(), "");
    });
}

#[test]
fn a_healthy_pod_that_restarted_last_month_is_available_at_once() {
    for &kind in costatus_api::WorkloadKind::ALL {
        let mut rig = Rig::empty(kind);
        rig.create_app(1, RUNS);
        rig.app.pod(0).crash(rig.world.now + seconds(5));
        rig.pass_unseen(minutes(1));
        rig.world.now += minutes(60 * 24 * 30);
        rig.install();
        assert_eq!((rig.row(), rig.writes, rig.pods_listed), ("1 Available".into(), 1, None));
    }
}

#[test]
fn a_taint_hides_no_crash_loop_and_releases_no_version() {
    each_role(DaemonSet, 2, |rig| {
        rig.upgrade_app("2");
        (0..2).for_each(|slot| rig.app.replace(slot, Does::Waits("ContainerCreating"), rig.world.now));
        rig.pass(seconds(2));
        crash_every(1, 0, rig);
        rig.pass(seconds(5));
        crash_every(1, 1, rig);
        rig.pass(minutes(5));
        rig.app.tainted = vec!["node-0".into(), "node-1".into()];
        rig.pass(minutes(10));
        rig.restart(minutes(1));
        rig.pass(minutes(10));
        assert_eq!(rig.row(), "1 WorkloadUnavailable Deploying PodsFailing");
        assert_eq!(rig.changes.len(), 2, "{}", rig.story());
    });
}

#[test]
fn a_deployment_with_a_name_of_250_characters_has_its_pods_found() {
    let mut rig = Rig::empty(Deployment);
    rig.app.name = "n".repeat(250);
    rig.create_app(2, RUNS);
    rig.install();
    crash_every(1, 0, &mut rig);
    rig.becomes(FAILING, 120..=150);
}

/// Version 2 has one pod that crash-loops beside the old ones, and never becomes available.
fn surge_into_a_loop(rig: &mut Rig) {
    rig.app.min_ready = 10;
    rig.upgrade_app("2");
    rig.app.create(0, Does::CrashesAfter(3), rig.world.now);
    rig.becomes("1 Available Deploying PodsFailing", 120..=150);
    rig.pass(minutes(15));
    assert_eq!(rig.config(), "Stalled");
}

#[test]
fn a_rollout_that_is_undone_is_healthy_as_soon_as_its_failing_pod_is_gone() {
    for kind in [Deployment, DaemonSet] {
        for pods in [1, 3] {
            each_role(kind, pods, |rig| {
                surge_into_a_loop(rig);
                (rig.app.generation, rig.app.revision) = (3, 1);
                rig.show_app();
                rig.aim("1");
                rig.pass(seconds(20));
                assert_eq!(
                    (rig.row(), rig.config()),
                    ("1 Available Deploying PodsFailing".into(), "Reconciling".into())
                );
                rig.app.pods.pop();
                rig.becomes("1 Available", 0..=0);
            });
        }
    }
}

#[test]
fn a_good_version_after_a_crashing_one_is_reconciling_and_then_ready() {
    for restart in [false, true] {
        each_way(1, |rig| {
            rig.upgrade_app("2");
            rig.app.min_ready = 10;
            rig.app.replace(0, Does::CrashesAfter(3), rig.world.now);
            rig.pass(minutes(15));
            assert_eq!(rig.config(), "Stalled");
            rig.upgrade_app("3");
            for second in 0..460 {
                assert_eq!(
                    (rig.config(), rig.world.verdict(DEGRADED)),
                    ("Reconciling".into(), "True PodsFailing".into()),
                    "{second}"
                );
                if second == 400 {
                    rig.app.replace(0, Does::Starts(50), rig.world.now);
                }
                if restart && second % 90 == 0 {
                    rig.restart(Duration::ZERO);
                }
                rig.pass(seconds(1));
            }
            rig.becomes("3 Available", 0..=0);
            assert_eq!((rig.config(), rig.changes.len()), ("Ready".into(), 4));
        });
    }
}

#[test]
fn a_fix_is_stalled_once_it_fails_anew_or_has_had_its_time() {
    // What the fix's pod does, and the seconds until Stalled.
    for (does, stalled) in
        [(Does::CrashesAfter(5), 5), (Does::Waits("InvalidImageName"), 120), (Does::StaysUnready, 600)]
    {
        each_role(Deployment, 3, |rig| {
            surge_into_a_loop(rig);
            rig.upgrade_app("3");
            rig.app.pods.pop();
            rig.app.create(0, does, rig.world.now);
            rig.pass(seconds(stalled - 1));
            assert_eq!(rig.config(), "Reconciling", "{does:?}");
            rig.pass(seconds(32));
            assert_eq!(rig.config(), "Stalled", "{does:?}");
            rig.restart(seconds(5));
            assert_eq!((rig.config(), rig.story()), ("Stalled".into(), "+Degraded".into()), "{does:?}");
        });
    }
}

#[test]
fn an_outage_ends_after_the_proving_time_though_one_pod_of_the_fix_stays_pending() {
    each_way(3, |rig| {
        (0..3).for_each(|slot| crash_every(1, slot, rig));
        rig.pass(minutes(10));
        rig.upgrade_app("2");
        for (slot, does) in [RUNS, RUNS, Does::Waits("ContainerCreating")].into_iter().enumerate() {
            rig.app.replace(slot, does, rig.world.now);
        }
        rig.becomes("1 Available Deploying PodsFailing", 120..=120);
    });
}

#[test]
fn reboots_in_turn_do_not_extend_a_crash_loop_that_has_healed() {
    each_way(20, |rig| {
        crash_every(1, 0, rig);
        rig.pass(minutes(5));
        heal(0, rig);
        let healed = rig.world.now;
        super::no_false_alarms::reboot_in_turn(1..20, rig);
        assert_eq!(rig.story(), "+Degraded -Degraded");
        assert!(rig.changes[1].1 <= healed + seconds(150), "{:?} {healed}", rig.changes);
    });
}

#[test]
fn a_looping_pod_that_is_replaced_during_a_blocked_scale_down_stays_a_failure() {
    let mut rig = Rig::running(StatefulSet, 3);
    rig.app.pod(0).does = Does::CrashesAfter(1);
    rig.pass(minutes(10));
    // OrderedReady removes a-2 only once a-0 is ready.
    rig.app.scale(2);
    rig.pass(seconds(5));
    rig.app.remove(0);
    rig.pass(seconds(1));
    rig.app.create(0, Does::CrashesAfter(1), rig.world.now);
    rig.pass(minutes(10));
    assert_eq!(rig.story(), "+Degraded");
}

#[test]
fn a_published_loop_with_one_second_timeouts_does_not_flap() {
    for run in [1, 3, 20] {
        let mut rig = Rig::empty(Deployment);
        rig.timeouts.error = seconds(1);
        rig.create_app(2, RUNS);
        rig.world.now += minutes(60);
        rig.install();
        rig.changes.clear();
        rig.app.pod(0).does = Does::CrashesAfter(run);
        rig.pass(minutes(20));
        assert_eq!(rig.story(), "+Degraded", "run {run}");
    }
}

#[test]
fn a_surge_pods_loop_causes_no_write() {
    for role in [Role::Watch, Role::List] {
        let mut rig = Rig::running(Deployment, 3);
        rig.role = role;
        rig.upgrade_app("2");
        rig.app.create(3, Does::CrashesAfter(20), rig.world.now);
        rig.pass(minutes(40));
        let writes = rig.writes;
        rig.pass(minutes(30));
        assert_eq!(rig.writes, writes, "{role:?}");
    }
}
