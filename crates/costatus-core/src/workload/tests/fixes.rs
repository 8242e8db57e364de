//! Whether the config is Stalled or Reconciling after an edit, and after a restart.

use costatus_api::WorkloadKind::{self, Deployment};
use costatus_api::{Condition, ConditionStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use super::app::Does;
use super::rig::{Rig, named, object, seconds};
use super::selectors::{labelled, selecting};
use crate::config::external_reports;
use crate::selector::Selector;
use crate::status::{Goal, Target};
use crate::testing::{World, minutes};
use crate::workload::{Expected, Pick};
use crate::{Finding, Reason};

#[test]
fn another_programs_old_failure_is_superseded_for_a_while_and_a_bad_config_is_not() {
    let mut world = World::new(&["Backup", "OperatorConfig"]);
    let failing = Condition::new("BackupDegraded", ConditionStatus::True, "NoBucket", "");
    world.send("Backup", external_reports(&[failing], |_| false).remove("Backup").unwrap());
    world.now += seconds(1);
    for generation in [1, 2] {
        world.inputs.goal = Some(Goal { generation, ..Goal::default() }.into());
        world.start_generation(minutes(10));
        world.report("OperatorConfig", []);
        assert_eq!(world.state.ledger.is_mending(), generation == 2);
        world.pass(minutes(1));
    }
    world.report("OperatorConfig", [Finding::degraded(Reason::InvalidOperatorConfig, "no")]);
    assert!(!world.state.ledger.is_mending());
    world.report("OperatorConfig", []);
    assert_eq!(world.deadline, Some(world.now + minutes(9)));
    world.pass(minutes(9));
    assert!(!world.state.ledger.is_mending());
}

#[test]
fn a_restart_is_no_edit_of_the_config() {
    let mut seen = Vec::new();
    for &kind in WorkloadKind::ALL {
        for does in [Does::CrashesAfter(5), Does::Waits("ImagePullBackOff"), Does::StaysUnready] {
            let mut rig = Rig::running(kind, 2);
            rig.pass(minutes(30));
            rig.app.pod(0).does = does;
            rig.restart(minutes(5));
            for _ in 0..1200 {
                if rig.story().is_empty() {
                    rig.pass(seconds(1));
                }
            }
            seen.push(format!("{kind} {does:?}: {} / {}", rig.row(), rig.config()));
        }
    }
    assert!(seen.iter().all(|it| it.ends_with("Stalled")), "{seen:#?}");
}

#[test]
fn a_workload_that_is_deleted_after_the_edit_is_a_new_failure() {
    let mut rig = Rig::installed(Deployment, 2);
    rig.set(&object(1, [2, 2, 2, 1]));
    rig.pass(minutes(30));
    assert_eq!(rig.config(), "Stalled");
    rig.aim("1");
    rig.pass(seconds(10));
    rig.delete("a");
    rig.pass(minutes(4));
    assert_eq!(rig.config(), "Stalled", "{}", rig.row());
}

fn many(down: impl Fn(usize) -> bool) -> Vec<Value> {
    let one = |at| labelled(&format!("w{at:03}"), [2, 2, 2, if down(at) { 1 } else { 2 }]);
    (0..400).map(one).collect()
}

#[test]
fn a_new_failure_that_does_not_fit_in_the_ledger_is_stalled() {
    let mut rig = selecting(&many(|_| false));
    for object in many(|at| at < 399) {
        rig.store(&object);
    }
    rig.sync();
    rig.pass(minutes(30));
    rig.replan(
        Target::Version("1".into()),
        vec![
            Expected::new("ns", Pick::Labels(Selector::new(&LabelSelector::default()).unwrap())),
            named("zzz"),
        ],
    );
    rig.pass(minutes(3));
    assert_eq!(rig.config(), "Stalled", "in memory");
    let stored = crate::status::State::restore(&rig.world.stored()).0.ledger;
    assert!(stored.sources["Deployments"].omitted > 0);
    assert!(!stored.is_mending(), "as stored");
}

#[test]
fn a_lost_ledger_is_no_edit_of_the_config() {
    let mut rig = Rig::running(Deployment, 2);
    rig.app.pod(0).does = Does::CrashesAfter(5);
    rig.pass(minutes(30));
    assert_eq!(rig.config(), "Stalled");
    let mut status = rig.world.stored();
    status.extension = None;
    rig.world.restart_from(&status, seconds(0));
    rig.restart(seconds(0));
    rig.pass(seconds(5));
    assert_eq!(rig.config(), "Stalled", "{}", rig.row());
}

#[test]
fn a_restart_does_not_stall_a_fix_whose_failures_did_not_all_fit() {
    let mut rig = selecting(&many(|_| false));
    for object in many(|_| true) {
        rig.store(&object);
    }
    rig.sync();
    rig.pass(minutes(30));
    rig.aim("1");
    rig.pass(minutes(1));
    assert_eq!(rig.config(), "Reconciling");
    rig.restart(seconds(10));
    rig.pass(minutes(1));
    assert_eq!(rig.config(), "Reconciling", "after the restart");
}

#[test]
fn a_restart_does_not_stall_a_fix() {
    for &kind in WorkloadKind::ALL {
        let mut rig = Rig::running(kind, 2);
        rig.app.pod(0).does = Does::CrashesAfter(5);
        rig.pass(minutes(30));
        rig.upgrade_app("2");
        rig.pass(seconds(20));
        rig.restart(seconds(20));
        for _ in 0..400 {
            assert_eq!(rig.config(), "Reconciling", "{kind}");
            rig.pass(seconds(1));
        }
    }
}
