//! Whether the config is Stalled or Reconciling after an edit, and after a restart.

use costatus_api::WorkloadKind::{self, Deployment};
use costatus_api::{Condition, ConditionStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use super::app::Behavior;
use super::harness::{Harness, named, object, seconds};
use super::selectors::{labelled, selecting};
use crate::config::external_reports;
use crate::selector::Selector;
use crate::status::{StatusGoal, Target};
use crate::testing::{FakeManager, minutes};
use crate::workload::{Expected, Pick};
use crate::{Finding, Reason};

/// Another program's failure, which began before generation 2 of the config. That came a minute ago.
fn after_an_edit() -> FakeManager {
    let mut manager = FakeManager::new(&["Backup", "OperatorConfig"]);
    let failing = Condition::new("BackupDegraded", ConditionStatus::True, "NoBucket", "");
    manager.send("Backup", external_reports(&[failing], |_| false).remove("Backup").unwrap());
    manager.now += seconds(1);
    for generation in [1, 2] {
        manager.inputs.goal = Some(StatusGoal { generation, ..StatusGoal::default() }.into());
        manager.start_generation(minutes(10));
        manager.report("OperatorConfig", []);
        assert_eq!(manager.state.ledger.is_mending(), generation == 2);
        manager.advance(minutes(1));
    }
    manager
}

#[test]
fn a_bad_config_is_not_superseded_by_its_own_edit() {
    let mut manager = after_an_edit();
    manager.report("OperatorConfig", [Finding::degraded(Reason::InvalidOperatorConfig, "no")]);
    assert!(!manager.state.ledger.is_mending());
    manager.report("OperatorConfig", []);
    assert_eq!(manager.deadline, Some(manager.now + minutes(9)));
}

#[test]
fn another_programs_old_failure_is_superseded_for_a_while() {
    let mut manager = after_an_edit();
    assert_eq!(manager.deadline, Some(manager.now + minutes(9)));
    manager.advance(minutes(9));
    assert!(!manager.state.ledger.is_mending());
}

#[test]
fn a_restart_is_no_edit_of_the_config() {
    let mut seen = Vec::new();
    for &kind in WorkloadKind::ALL {
        for behavior in
            [Behavior::CrashesAfter(5), Behavior::Waits("ImagePullBackOff"), Behavior::StaysUnready]
        {
            let mut harness = Harness::running(kind, 2);
            harness.advance(minutes(30));
            harness.app.pod(0).behavior = behavior;
            harness.restart(minutes(5));
            for _ in 0..1200 {
                if harness.transitions().is_empty() {
                    harness.advance(seconds(1));
                }
            }
            seen.push(format!("{kind} {behavior:?}: {} / {}", harness.summary(), harness.config()));
        }
    }
    assert!(seen.iter().all(|it| it.ends_with("Stalled")), "{seen:#?}");
}

#[test]
fn a_workload_that_is_deleted_after_the_edit_is_a_new_failure() {
    let mut harness = Harness::installed(Deployment, 2);
    harness.set(&object(1, [2, 2, 2, 1]));
    harness.advance(minutes(30));
    assert_eq!(harness.config(), "Stalled");
    harness.set_target("1");
    harness.advance(seconds(10));
    harness.delete("a");
    harness.advance(minutes(4));
    assert_eq!(harness.config(), "Stalled", "{}", harness.summary());
}

fn many(down: impl Fn(usize) -> bool) -> Vec<Value> {
    let one = |at| labelled(&format!("w{at:03}"), [2, 2, 2, if down(at) { 1 } else { 2 }]);
    (0..400).map(one).collect()
}

#[test]
fn a_new_failure_that_does_not_fit_in_the_ledger_is_stalled() {
    let mut harness = selecting(&many(|_| false));
    for object in many(|at| at < 399) {
        harness.store(&object);
    }
    harness.sync();
    harness.advance(minutes(30));
    harness.replan(
        Target::Version("1".into()),
        vec![
            Expected::new("ns", Pick::Labels(Selector::new(&LabelSelector::default()).unwrap())),
            named("zzz"),
        ],
    );
    harness.advance(minutes(3));
    assert_eq!(harness.config(), "Stalled", "in memory");
    let stored = crate::status::State::restore(&harness.manager.stored()).0.ledger;
    assert!(stored.sources["Deployments"].omitted > 0);
    assert!(!stored.is_mending(), "as stored");
}

#[test]
fn a_lost_ledger_is_no_edit_of_the_config() {
    let mut harness = Harness::running(Deployment, 2);
    harness.app.pod(0).behavior = Behavior::CrashesAfter(5);
    harness.advance(minutes(30));
    assert_eq!(harness.config(), "Stalled");
    let mut status = harness.manager.stored();
    status.extension = None;
    harness.manager.restart_from(&status, seconds(0));
    harness.restart(seconds(0));
    harness.advance(seconds(5));
    assert_eq!(harness.config(), "Stalled", "{}", harness.summary());
}

#[test]
fn a_restart_does_not_stall_a_fix_whose_failures_did_not_all_fit() {
    let mut harness = selecting(&many(|_| false));
    for object in many(|_| true) {
        harness.store(&object);
    }
    harness.sync();
    harness.advance(minutes(30));
    harness.set_target("1");
    harness.advance(minutes(1));
    assert_eq!(harness.config(), "Reconciling");
    harness.restart(seconds(10));
    harness.advance(minutes(1));
    assert_eq!(harness.config(), "Reconciling", "after the restart");
}

#[test]
fn a_restart_does_not_stall_a_fix() {
    for &kind in WorkloadKind::ALL {
        let mut harness = Harness::running(kind, 2);
        harness.app.pod(0).behavior = Behavior::CrashesAfter(5);
        harness.advance(minutes(30));
        harness.upgrade_app("2");
        harness.advance(seconds(20));
        harness.restart(seconds(20));
        for _ in 0..400 {
            assert_eq!(harness.config(), "Reconciling", "{kind}");
            harness.advance(seconds(1));
        }
    }
}
