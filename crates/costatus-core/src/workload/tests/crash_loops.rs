//! Crash loops: each is one rise of Degraded, which lasts until the proving time is over.

use std::time::Duration;

use costatus_api::WorkloadKind::{DaemonSet, Deployment, StatefulSet};

use super::app::{Behavior, RUNS};
use super::harness::{Harness, Role, for_each_kind_and_role, for_each_role, seconds};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};
use crate::testing::minutes;

const FAILING: &str = "1 Available PodsFailing";

fn crash_every(run: u64, slot: usize, harness: &mut Harness) {
    harness.app.pod(slot).behavior = Behavior::CrashesAfter(run);
}

/// Lets the pod run from its next start on, and waits for that start.
fn heal(slot: usize, harness: &mut Harness) {
    while harness.app.pod(slot).running_since.is_some() {
        harness.advance(seconds(1));
    }
    harness.app.pod(slot).behavior = RUNS;
    while harness.app.pod(slot).running_since.is_none() {
        harness.advance(seconds(1));
    }
}

#[test]
fn a_crash_loop_of_any_period_is_degraded_once_and_ends_after_its_proving_time() {
    // Seconds: each run, from the first crash to Degraded, and the proving time.
    for (run, within, proving) in
        [(1, 120..=150, 120), (20, 120..=150, 120), (150, 311..=341, 300), (280, 571..=601, 560)]
    {
        for_each_kind_and_role(2, |harness| {
            crash_every(run, 0, harness);
            harness.assert_becomes(FAILING, within.clone());
            harness.assert_message(DEGRADED, "ns/a has failing pods; pod a-0 on node node-0 is crash-looping (container main: exit code 1, Error");
            harness.advance(minutes(60));
            heal(0, harness);
            harness.assert_becomes("1 Available", proving - 2..=proving);
            assert_eq!(harness.transitions(), "+Degraded -Degraded");
        });
    }
}

#[test]
fn a_published_crash_loop_causes_no_write_and_no_live_read() {
    for (pods, looping) in [(1, 1), (3, 1), (3, 3), (8, 7)] {
        for version in ["1", "2"] {
            for_each_kind_and_role(pods, |harness| {
                (0..looping).for_each(|slot| crash_every(3 + 7 * slot as u64, slot, harness));
                harness.advance(minutes(1));
                harness.set_target(version);
                harness.advance(minutes(20));
                let stored =
                    |harness: &Harness| serde_json::to_string(&harness.manager.state.ledger.sources).unwrap();
                let (before, writes, reads) = (stored(harness), harness.writes, harness.live_reads);
                for _ in 0..1800 {
                    harness.advance(seconds(1));
                    assert_eq!(stored(harness), before, "{looping} of {pods}, version {version}");
                }
                assert_eq!(
                    (harness.writes, harness.live_reads),
                    (writes, reads),
                    "{looping} of {pods}, version {version}"
                );
                assert_eq!(harness.manager.version(), Some("1"));
            });
        }
    }
}

/// The watches show the pod running, and then miss all that it does for `time`.
fn lag_behind_a_running_pod(time: Duration, harness: &mut Harness) {
    while harness.app.pod(0).running_since.is_none() {
        harness.advance(seconds(1));
    }
    harness.advance_unobserved(time);
    harness.advance(Duration::ZERO);
}

#[test]
fn a_watch_that_lags_does_not_prove_a_crash_loop_over() {
    // After the first time the pod is down. After the second it is Ready again, as the watches last showed it.
    for (lag, is_ready) in [(130, false), (345, true)] {
        let mut harness = Harness::running(Deployment, 1);
        crash_every(40, 0, &mut harness);
        harness.advance(minutes(20));
        let transitions = harness.transitions();
        lag_behind_a_running_pod(seconds(lag), &mut harness);
        assert_eq!(harness.app.pod(0).ready, is_ready);
        assert_eq!(harness.summary(), "1 WorkloadUnavailable PodsFailing");
        assert_eq!(harness.transitions(), transitions);
    }
}

#[test]
fn a_watch_that_lags_does_not_release_the_version_after_a_crash() {
    let mut harness = Harness::running(Deployment, 2);
    crash_every(5, 0, &mut harness);
    harness.advance(seconds(10));
    harness.set_target("2");
    lag_behind_a_running_pod(seconds(40), &mut harness);
    assert_eq!(harness.manager.version(), Some("1"));
}

#[test]
fn a_loop_is_called_recovering_only_once_a_run_has_outlasted_the_others() {
    for_each_kind_and_role(1, |harness| {
        crash_every(40, 0, harness);
        harness.advance(minutes(15));
        heal(0, harness);
        let until = crate::time::whole_seconds(harness.manager.now + minutes(2));
        harness.advance(seconds(59));
        assert_eq!(harness.config(), "Stalled");
        harness.advance(seconds(31));
        assert_eq!(
            (harness.summary(), harness.config()),
            ("1 WorkloadUnavailable PodsFailing".into(), "Reconciling".into())
        );
        let until = if harness.role == Role::Watch { until.to_string() } else { String::new() };
        for type_ in [DEGRADED, AVAILABLE] {
            harness.assert_message(type_, &format!("ns/a is recovering, and must stay up until {until}"));
        }
        harness.app.pod(0).crash(harness.manager.now);
        harness.advance(seconds(16));
        assert_eq!(harness.config(), "Stalled");
    });
}

#[test]
fn a_pod_that_has_run_for_weeks_and_loops_for_five_minutes_is_healthy_two_minutes_after_it_heals() {
    for_each_kind_and_role(1, |harness| {
        harness.manager.now += minutes(60 * 24 * 21);
        crash_every(2, 0, harness);
        harness.advance(minutes(5));
        heal(0, harness);
        harness.assert_becomes("1 Available", 119..=120);
    });
}

#[test]
fn a_replacement_of_the_same_template_has_to_prove_itself() {
    for_each_kind_and_role(2, |harness| {
        crash_every(100, 0, harness);
        harness.assert_becomes(FAILING, 211..=212);
        harness.app.replace(0, Behavior::CrashesAfter(100), harness.manager.now);
        harness.advance(seconds(50));
        harness.restart(seconds(5));
        harness.advance(minutes(10));
        harness.app.replace(0, RUNS, harness.manager.now);
        harness.assert_becomes("1 Available", 200..=200);
        assert_eq!(harness.transitions(), "+Degraded -Degraded");
    });
}

#[test]
fn a_workload_that_is_deleted_and_made_again_does_not_lose_its_crash_loop() {
    for_each_role(Deployment, 2, |harness| {
        crash_every(60, 0, harness);
        harness.advance(minutes(5));
        harness.delete("a");
        harness.app.generation += 1;
        harness.app.replace(0, Behavior::CrashesAfter(60), harness.manager.now);
        harness.advance(minutes(10));
        assert_eq!(harness.transitions(), "+Degraded");
    });
}

#[test]
fn neither_the_install_nor_the_version_is_released_by_a_ready_moment() {
    for &kind in costatus_api::WorkloadKind::ALL {
        for started_after in [3, 40, 160, 161, 162] {
            let mut harness = Harness::empty(kind);
            harness.create_app(1, Behavior::CrashesAfter(1));
            harness.advance_unobserved(seconds(started_after));
            harness.install();
            harness.advance(minutes(20));
            assert_eq!(
                (harness.summary(), harness.transitions()),
                ("- Startup Deploying PodsFailing".into(), "+Degraded".into())
            );
        }
    }
}

#[test]
fn a_release_waits_30_s_after_a_crash_and_that_counts_towards_no_timeout() {
    for_each_kind_and_role(2, |harness| {
        harness.timeouts.rollout = seconds(20);
        harness.upgrade_app("2");
        harness.app.replace(0, RUNS, harness.manager.now);
        harness.app.replace(1, Behavior::Starts(10), harness.manager.now);
        harness.advance(seconds(5));
        harness.app.pod(0).crash(harness.manager.now);
        harness.advance(seconds(20));
        harness.assert_message(PROGRESSING, "waits for a container that has crashed to stay up; pod a-");
        harness.assert_becomes("2 Available", 11..=11);
        assert_eq!(harness.transitions(), "");
    });
}

#[test]
fn a_healthy_pod_that_restarted_last_month_is_available_at_once() {
    for &kind in costatus_api::WorkloadKind::ALL {
        let mut harness = Harness::empty(kind);
        harness.create_app(1, RUNS);
        harness.app.pod(0).crash(harness.manager.now + seconds(5));
        harness.advance_unobserved(minutes(1));
        harness.manager.now += minutes(60 * 24 * 30);
        harness.install();
        assert_eq!((harness.summary(), harness.writes, harness.pods_listed), ("1 Available".into(), 1, None));
    }
}

#[test]
fn a_taint_hides_no_crash_loop_and_releases_no_version() {
    for_each_role(DaemonSet, 2, |harness| {
        harness.upgrade_app("2");
        (0..2).for_each(|slot| {
            harness.app.replace(slot, Behavior::Waits("ContainerCreating"), harness.manager.now)
        });
        harness.advance(seconds(2));
        crash_every(1, 0, harness);
        harness.advance(seconds(5));
        crash_every(1, 1, harness);
        harness.advance(minutes(5));
        harness.app.tainted = vec!["node-0".into(), "node-1".into()];
        harness.advance(minutes(10));
        harness.restart(minutes(1));
        harness.advance(minutes(10));
        assert_eq!(harness.summary(), "1 WorkloadUnavailable Deploying PodsFailing");
        assert_eq!(harness.changes.len(), 2, "{}", harness.transitions());
    });
}

#[test]
fn a_deployment_with_a_name_of_250_characters_has_its_pods_found() {
    let mut harness = Harness::empty(Deployment);
    harness.app.name = "n".repeat(250);
    harness.create_app(2, RUNS);
    harness.install();
    crash_every(1, 0, &mut harness);
    harness.assert_becomes(FAILING, 120..=150);
}

/// Version 2 has one pod that crash-loops beside the old ones, and never becomes available.
fn surge_into_a_loop(harness: &mut Harness) {
    harness.app.min_ready = 10;
    harness.upgrade_app("2");
    harness.app.create(0, Behavior::CrashesAfter(3), harness.manager.now);
    harness.assert_becomes("1 Available Deploying PodsFailing", 120..=150);
    harness.advance(minutes(15));
    assert_eq!(harness.config(), "Stalled");
}

#[test]
fn a_rollout_that_is_undone_is_healthy_as_soon_as_its_failing_pod_is_gone() {
    for kind in [Deployment, DaemonSet] {
        for pods in [1, 3] {
            for_each_role(kind, pods, |harness| {
                surge_into_a_loop(harness);
                harness.app.generation = 3;
                harness.app.revision = 1;
                harness.write_app();
                harness.set_target("1");
                harness.advance(seconds(20));
                assert_eq!(
                    (harness.summary(), harness.config()),
                    ("1 Available Deploying PodsFailing".into(), "Reconciling".into())
                );
                harness.app.pods.pop();
                harness.assert_becomes("1 Available", 0..=0);
            });
        }
    }
}

#[test]
fn a_good_version_after_a_crashing_one_is_reconciling_and_then_ready() {
    for restart in [false, true] {
        for_each_kind_and_role(1, |harness| {
            harness.upgrade_app("2");
            harness.app.min_ready = 10;
            harness.app.replace(0, Behavior::CrashesAfter(3), harness.manager.now);
            harness.advance(minutes(15));
            assert_eq!(harness.config(), "Stalled");
            harness.upgrade_app("3");
            for second in 0..460 {
                assert_eq!(
                    (harness.config(), harness.manager.status_and_reason(DEGRADED)),
                    ("Reconciling".into(), "True PodsFailing".into()),
                    "{second}"
                );
                if second == 400 {
                    harness.app.replace(0, Behavior::Starts(50), harness.manager.now);
                }
                if restart && second % 90 == 0 {
                    harness.restart(Duration::ZERO);
                }
                harness.advance(seconds(1));
            }
            harness.assert_becomes("3 Available", 0..=0);
            assert_eq!((harness.config(), harness.changes.len()), ("Ready".into(), 4));
        });
    }
}

#[test]
fn a_fix_is_stalled_once_it_fails_anew_or_has_had_its_time() {
    // What the fix's pod does, and the seconds until Stalled.
    for (behavior, stalled) in [
        (Behavior::CrashesAfter(5), 5),
        (Behavior::Waits("InvalidImageName"), 120),
        (Behavior::StaysUnready, 600),
    ] {
        for_each_role(Deployment, 3, |harness| {
            surge_into_a_loop(harness);
            harness.upgrade_app("3");
            harness.app.pods.pop();
            harness.app.create(0, behavior, harness.manager.now);
            harness.advance(seconds(stalled - 1));
            assert_eq!(harness.config(), "Reconciling", "{behavior:?}");
            harness.advance(seconds(32));
            assert_eq!(harness.config(), "Stalled", "{behavior:?}");
            harness.restart(seconds(5));
            assert_eq!(
                (harness.config(), harness.transitions()),
                ("Stalled".into(), "+Degraded".into()),
                "{behavior:?}"
            );
        });
    }
}

#[test]
fn an_outage_ends_after_the_proving_time_though_one_pod_of_the_fix_stays_pending() {
    for_each_kind_and_role(3, |harness| {
        (0..3).for_each(|slot| crash_every(1, slot, harness));
        harness.advance(minutes(10));
        harness.upgrade_app("2");
        for (slot, behavior) in [RUNS, RUNS, Behavior::Waits("ContainerCreating")].into_iter().enumerate() {
            harness.app.replace(slot, behavior, harness.manager.now);
        }
        harness.assert_becomes("1 Available Deploying PodsFailing", 120..=120);
    });
}

#[test]
fn reboots_in_turn_do_not_extend_a_crash_loop_that_has_healed() {
    for_each_kind_and_role(20, |harness| {
        crash_every(1, 0, harness);
        harness.advance(minutes(5));
        heal(0, harness);
        let healed = harness.manager.now;
        super::no_false_alarms::reboot_in_turn(1..20, harness);
        assert_eq!(harness.transitions(), "+Degraded -Degraded");
        assert!(harness.changes[1].1 <= healed + seconds(150), "{:?} {healed}", harness.changes);
    });
}

#[test]
fn a_looping_pod_that_is_replaced_during_a_blocked_scale_down_stays_a_failure() {
    let mut harness = Harness::running(StatefulSet, 3);
    harness.app.pod(0).behavior = Behavior::CrashesAfter(1);
    harness.advance(minutes(10));
    // OrderedReady removes a-2 only once a-0 is ready.
    harness.app.scale(2);
    harness.advance(seconds(5));
    harness.app.remove(0);
    harness.advance(seconds(1));
    harness.app.create(0, Behavior::CrashesAfter(1), harness.manager.now);
    harness.advance(minutes(10));
    assert_eq!(harness.transitions(), "+Degraded");
}

#[test]
fn a_published_loop_with_one_second_timeouts_does_not_flap() {
    for run in [1, 3, 20] {
        let mut harness = Harness::empty(Deployment);
        harness.timeouts.error = seconds(1);
        harness.create_app(2, RUNS);
        harness.manager.now += minutes(60);
        harness.install();
        harness.changes.clear();
        harness.app.pod(0).behavior = Behavior::CrashesAfter(run);
        harness.advance(minutes(20));
        assert_eq!(harness.transitions(), "+Degraded", "run {run}");
    }
}

#[test]
fn a_surge_pods_loop_causes_no_write() {
    for role in [Role::Watch, Role::List] {
        let mut harness = Harness::running(Deployment, 3);
        harness.role = role;
        harness.upgrade_app("2");
        harness.app.create(3, Behavior::CrashesAfter(20), harness.manager.now);
        harness.advance(minutes(40));
        let writes = harness.writes;
        harness.advance(minutes(30));
        assert_eq!(harness.writes, writes, "{role:?}");
    }
}
