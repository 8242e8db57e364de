mod properties;
mod stored;

use std::time::Duration;

use jiff::SignedDuration;

use super::{AVAILABLE, Change, DEGRADED, FAILING, Fault, PROGRESSING, SourceReport, Target, UPGRADEABLE};
use crate::testing::{World, minutes};
use crate::time::after;
use crate::{Finding, Reason};

fn broken(reason: &str) -> Finding {
    Finding::degraded(reason, format!("because of {reason}"))
}

fn installed(sources: &[&str]) -> World {
    let mut world = World::new(sources);
    for source in sources {
        world.report(source, []);
    }
    world
}

#[test]
fn all_five_conditions_are_there_and_healthy_ones_are_as_expected() {
    let world = installed(&["A"]);
    let verdicts = [AVAILABLE, PROGRESSING, DEGRADED, FAILING, UPGRADEABLE].map(|type_| world.verdict(type_));
    assert_eq!(
        verdicts,
        ["True AsExpected", "False AsExpected", "False AsExpected", "False AsExpected", "True AsExpected"]
    );
}

#[test]
fn the_library_can_leave_failing_out() {
    let mut world = installed(&["A"]);
    let with_failing = world.stored();
    world.inputs.without_failing = true;
    world.publish();
    assert_eq!(world.state.over(&with_failing).condition(FAILING), None);
}

#[test]
fn a_healthy_source_does_not_clear_anothers_failure() {
    let mut world = World::new(&["ClusterConfig", "DaemonSets"]);
    world.report("ClusterConfig", [broken("InvalidClusterConfig")]);
    world.report("DaemonSets", []);
    assert_eq!([world.verdict(DEGRADED), world.verdict(FAILING)], ["True InvalidClusterConfig"; 2]);
    assert_eq!(world.verdict(AVAILABLE), "True AsExpected");
}

#[test]
fn repairing_one_of_two_failures_takes_away_only_its_line() {
    let mut world = installed(&["A", "B"]);
    world.report("B", [broken("First")]);
    world.pass(minutes(1));
    world.report("A", [broken("Second")]);
    let both = world.condition(DEGRADED);
    assert_eq!((&*both.reason, &*both.message), ("First", "A: because of Second\nB: because of First"));
    world.report("B", []);
    let one = world.condition(DEGRADED);
    assert_eq!((&*one.reason, &*one.message), ("Second", "A: because of Second"));
    assert_eq!(one.last_transition_time, both.last_transition_time);
}

#[test]
fn a_failure_stands_after_a_restart_until_its_own_source_reports() {
    let mut world = installed(&["A", "B"]);
    world.report("A", [broken("Broken").after(minutes(2))]);
    world.pass(minutes(2));
    let before = world.condition(DEGRADED);
    world.restart(minutes(1));
    world.report("B", []);
    assert_eq!(world.condition(DEGRADED), before);
    world.report("A", [broken("Broken").after(minutes(2))]);
    assert_eq!(world.condition(DEGRADED), before);
    assert!(before.is_true());
}

#[test]
fn a_failure_stands_when_its_source_goes_blind_or_dies() {
    for fault in [Fault::Unreadable, Fault::Unreachable, Fault::Dead] {
        let mut world = installed(&["A"]);
        world.report("A", [broken("Broken")]);
        world.fail("A", fault);
        assert_eq!(world.verdict(DEGRADED), "True Broken");
    }
}

#[test]
fn an_unreadable_input_counts_after_the_error_timeout() {
    let mut world = installed(&["A"]);
    world.fail("A", Fault::Unreadable);
    assert_eq!(
        (world.verdict(DEGRADED), world.deadline),
        ("False AsExpected".into(), Some(after(world.now, minutes(2))))
    );
    world.pass(minutes(2));
    assert_eq!(world.verdict(DEGRADED), "True WatchError");
    world.report("A", []);
    assert_eq!(world.verdict(DEGRADED), "False AsExpected");
}

#[test]
fn an_outage_of_the_api_server_is_no_failure_once_it_is_back() {
    let mut world = installed(&["A"]);
    world.fail("A", Fault::Unreachable);
    world.pass(minutes(60));
    world.fail("A", Fault::Unreachable);
    world.inputs.contact_since = Some(world.now);
    world.pass(minutes(1));
    world.fail("A", Fault::Unreachable);
    assert_eq!(world.verdict(DEGRADED), "False AsExpected");
    // By now it is this source alone that gets no answer.
    world.pass(minutes(1));
    world.fail("A", Fault::Unreachable);
    assert_eq!(world.verdict(DEGRADED), "True WatchError");
}

#[test]
fn a_change_of_cause_keeps_the_timer() {
    let mut world = installed(&["A"]);
    world.report("A", [broken("Quick").about("x").after(minutes(1))]);
    world.pass(minutes(1));
    world.report(
        "A",
        [broken("Slow").about("x").after(minutes(10)), broken("Other").about("y").after(minutes(1))],
    );
    assert_eq!(
        (world.verdict(DEGRADED), world.condition(DEGRADED).message),
        ("True Slow".into(), "A: because of Slow".into())
    );
}

#[test]
fn a_recovery_between_two_merges_resets_the_timer() {
    let mut world = installed(&["A"]);
    world.report("A", [broken("Broken").after(minutes(2))]);
    world.pass(minutes(1));
    world.send("A", SourceReport::default());
    world.report("A", [broken("Broken").after(minutes(2))]);
    assert_eq!(world.deadline, Some(after(world.now, minutes(2))));
}

#[test]
fn a_failed_attempt_counts_only_if_one_after_its_grace_fails_too() {
    let failed = || [broken("ApplyError").after_retrying_for(minutes(2))];
    let mut world = installed(&["A"]);
    world.report("A", failed());
    world.pass(minutes(1));
    world.report("A", failed());
    world.pass(minutes(5));
    assert_eq!((world.verdict(DEGRADED), world.deadline), ("False AsExpected".into(), None));
    world.report("A", failed());
    assert_eq!(world.verdict(DEGRADED), "True ApplyError");
    world.restart(minutes(1));
    world.report("A", failed());
    assert_eq!(world.verdict(DEGRADED), "True ApplyError");
}

#[test]
fn a_stored_finding_matures_only_once_confirmed_and_keeps_its_start() {
    let mut world = installed(&["A"]);
    world.report("A", [broken("Broken").after(minutes(2))]);
    world.restart(minutes(10));
    assert_eq!(world.verdict(DEGRADED), "False AsExpected");
    world.report("A", [broken("Broken").after(minutes(2))]);
    assert_eq!(world.verdict(DEGRADED), "True Broken");
}

#[test]
fn a_silent_source_holds_back_the_first_available_and_the_version() {
    let mut world = World::new(&["A", "B"]);
    world.aim(Target::Version("1".into()));
    world.report("A", []);
    assert_eq!((world.verdict(AVAILABLE), world.version()), ("False Startup".into(), None));
    assert_eq!(world.condition(AVAILABLE).message, "B: has not reported yet");
    world.report("B", []);
    assert_eq!((world.verdict(AVAILABLE), world.version()), ("True AsExpected".into(), Some("1")));

    world.aim(Target::Version("2".into()));
    world.restart(minutes(1));
    world.report("A", []);
    assert_eq!(
        (world.verdict(AVAILABLE), world.verdict(PROGRESSING), world.version()),
        ("True AsExpected".into(), "True Deploying".into(), Some("1"))
    );
}

#[test]
fn a_report_on_an_earlier_goal_does_not_release_the_version() {
    let mut world = World::new(&["A"]);
    let first = world.aim(Target::Version("1".into()));
    world.send("A", SourceReport { revision: Some(first), ..SourceReport::default() });
    world.publish();
    world.aim(Target::Version("2".into()));
    world.publish();
    assert_eq!(world.version(), Some("1"));
}

#[test]
fn the_same_findings_in_any_order_are_no_change() {
    let mut findings: Vec<_> = (0..9).map(|n| broken("Broken").about(n.to_string())).collect();
    let mut world = installed(&["A"]);
    world.report("A", findings.clone());
    let (first, mut random) = (world.state.clone(), fastrand::Rng::with_seed(1));
    for _ in 0..100 {
        random.shuffle(&mut findings);
        world.pass(Duration::from_secs(1));
        world.report("A", findings.clone());
        assert_eq!(world.state.change_from(&first), Change::None);
    }
}

#[test]
fn new_wording_can_wait_and_a_new_reason_cannot() {
    let mut world = installed(&["A"]);
    world.report("A", [broken("Broken")]);
    let before = world.state.clone();
    world.report("A", [Finding::degraded("Broken", "in other words")]);
    assert_eq!(world.state.change_from(&before), Change::Detail);
    world.report("A", [broken("Other")]);
    assert_eq!(world.state.change_from(&before), Change::Major);
}

#[test]
fn no_source_is_crowded_out_of_a_full_message() {
    let mut world = installed(&["A", "Long", "Z"]);
    world.report(
        "A",
        (0..5000).map(|n| Finding::degraded("Many", format!("é is object {n}")).about(n.to_string())),
    );
    world.report("Long", (0..9).map(|n| Finding::degraded("Long", "é".repeat(9000)).about(n.to_string())));
    world.report("Z", [broken("One")]);
    let message = world.condition(DEGRADED).message;
    assert!((6000..=8192).contains(&message.len()), "{}", message.len());
    let shown = message.lines().filter(|line| line.starts_with("A: é")).count();
    assert!(message.contains(&format!("\nA: and {} more\nLong: é", 5000 - shown)), "{message}");
    assert!(message.ends_with("more\nZ: because of One"), "{message}");
}

#[test]
fn a_reason_that_is_not_short_camel_case_becomes_external() {
    for text in ["", "lower", "Two Words", "Ünicode", &"A".repeat(65)] {
        assert_eq!(Reason::from(text), Reason::External, "{text}");
    }
    assert_eq!(Reason::from("PodsFailing"), Reason::PodsFailing);
}

#[test]
fn a_clock_set_back_delays_a_timeout_by_no_more_than_its_grace() {
    for restart in [false, true] {
        let mut world = installed(&["A"]);
        world.report("A", [broken("Broken").after(minutes(2))]);
        world.now -= SignedDuration::from_hours(24 * 365);
        if restart {
            world.restart(Duration::ZERO);
        }
        world.report("A", [broken("Broken").after(minutes(2))]);
        world.pass(minutes(2));
        assert_eq!(world.verdict(DEGRADED), "True Broken");
    }
}
