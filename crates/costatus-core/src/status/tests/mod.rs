mod properties;
mod stored;

use std::time::Duration;

use costatus_api::{Condition, ConditionStatus};
use jiff::SignedDuration;

use super::{AVAILABLE, Change, DEGRADED, FAILING, Fault, PROGRESSING, SourceReport, Target, UPGRADEABLE};
use crate::config::external_reports;
use crate::testing::{FakeManager, minutes};
use crate::time::after;
use crate::{Finding, Reason};

fn broken(reason: &str) -> Finding {
    Finding::degraded(reason, format!("because of {reason}"))
}

fn installed(sources: &[&str]) -> FakeManager {
    let mut manager = FakeManager::new(sources);
    for source in sources {
        manager.report(source, []);
    }
    manager
}

#[test]
fn all_five_conditions_are_there_and_healthy_ones_are_as_expected() {
    let manager = installed(&["A"]);
    let verdicts = [AVAILABLE, PROGRESSING, DEGRADED, FAILING, UPGRADEABLE]
        .map(|type_| manager.status_and_reason(type_));
    assert_eq!(
        verdicts,
        ["True AsExpected", "False AsExpected", "False AsExpected", "False AsExpected", "True AsExpected"]
    );
}

#[test]
fn the_library_can_leave_failing_out() {
    let mut manager = installed(&["A"]);
    let with_failing = manager.stored();
    manager.inputs.without_failing = true;
    manager.publish();
    assert_eq!(manager.state.over(&with_failing).condition(FAILING), None);
}

#[test]
fn a_healthy_source_does_not_clear_anothers_failure() {
    let mut manager = FakeManager::new(&["ClusterConfig", "DaemonSets"]);
    manager.report("ClusterConfig", [broken("InvalidClusterConfig")]);
    manager.report("DaemonSets", []);
    assert_eq!(
        [manager.status_and_reason(DEGRADED), manager.status_and_reason(FAILING)],
        ["True InvalidClusterConfig"; 2]
    );
    assert_eq!(manager.status_and_reason(AVAILABLE), "True AsExpected");
}

#[test]
fn repairing_one_of_two_failures_takes_away_only_its_line() {
    let mut manager = installed(&["A", "B"]);
    manager.report("B", [broken("First")]);
    manager.advance(minutes(1));
    manager.report("A", [broken("Second")]);
    let both = manager.condition(DEGRADED);
    assert_eq!((&*both.reason, &*both.message), ("First", "A: because of Second\nB: because of First"));
    manager.report("B", []);
    let one = manager.condition(DEGRADED);
    assert_eq!((&*one.reason, &*one.message), ("Second", "A: because of Second"));
    assert_eq!(one.last_transition_time, both.last_transition_time);
}

#[test]
fn a_failure_stands_after_a_restart_until_its_own_source_reports() {
    let mut manager = installed(&["A", "B"]);
    manager.report("A", [broken("Broken").after(minutes(2))]);
    manager.advance(minutes(2));
    let before = manager.condition(DEGRADED);
    manager.restart(minutes(1));
    manager.report("B", []);
    assert_eq!(manager.condition(DEGRADED), before);
    manager.report("A", [broken("Broken").after(minutes(2))]);
    assert_eq!(manager.condition(DEGRADED), before);
    assert!(before.is_true());
}

#[test]
fn a_failure_stands_when_its_source_cannot_read_or_dies() {
    for fault in [Fault::Unreadable, Fault::Unreachable, Fault::Dead] {
        let mut manager = installed(&["A"]);
        manager.report("A", [broken("Broken")]);
        manager.fail("A", fault);
        assert_eq!(manager.status_and_reason(DEGRADED), "True Broken");
    }
}

#[test]
fn an_unreadable_input_counts_after_the_error_timeout() {
    let mut manager = installed(&["A"]);
    manager.fail("A", Fault::Unreadable);
    assert_eq!(
        (manager.status_and_reason(DEGRADED), manager.deadline),
        ("False AsExpected".into(), Some(after(manager.now, minutes(2))))
    );
    manager.advance(minutes(2));
    assert_eq!(manager.status_and_reason(DEGRADED), "True WatchError");
    manager.report("A", []);
    assert_eq!(manager.status_and_reason(DEGRADED), "False AsExpected");
}

#[test]
fn an_outage_of_the_api_server_is_no_failure_once_it_is_back() {
    let mut manager = installed(&["A"]);
    manager.fail("A", Fault::Unreachable);
    manager.advance(minutes(60));
    manager.fail("A", Fault::Unreachable);
    manager.inputs.contact_since = Some(manager.now);
    manager.advance(minutes(1));
    manager.fail("A", Fault::Unreachable);
    assert_eq!(manager.status_and_reason(DEGRADED), "False AsExpected");
    // By now it is this source alone that gets no answer.
    manager.advance(minutes(1));
    manager.fail("A", Fault::Unreachable);
    assert_eq!(manager.status_and_reason(DEGRADED), "True WatchError");
}

fn set_out_of_date(manager: &mut FakeManager, source: &str) {
    manager.inputs.sources.get_mut(source).unwrap().set_out_of_date();
    manager.advance(Duration::ZERO);
}

#[test]
fn a_source_that_is_out_of_date_holds_the_version_and_is_no_failure() {
    let mut manager = installed(&["A", "B"]);
    manager.inputs.contact_since = Some(manager.now);
    manager.report("B", [Finding::progressing("Deploying", "rolling")]);
    manager.set_target(Target::Version("2".into()));
    manager.report("A", []);
    set_out_of_date(&mut manager, "A");
    manager.report("B", []);
    manager.advance(minutes(60));
    assert_eq!((&*manager.status_and_reason(DEGRADED), manager.version()), ("False AsExpected", None));
    // Nor has it used up the grace of a fault that follows it.
    manager.fail("A", Fault::Unreachable);
    assert_eq!(manager.status_and_reason(DEGRADED), "False AsExpected");
    set_out_of_date(&mut manager, "A");
    manager.report("A", []);
    assert_eq!(manager.version(), Some("2"));
}

#[test]
fn a_source_that_is_out_of_date_clears_no_failure() {
    let mut manager = installed(&["A"]);
    manager.fail("A", Fault::Unreadable);
    manager.advance(minutes(60));
    let failed = manager.condition(DEGRADED);
    set_out_of_date(&mut manager, "A");
    assert!(failed.is_true() && manager.condition(DEGRADED) == failed);
}

#[test]
fn a_refusal_keeps_its_timer_through_a_shortage_and_counts_once_it_is_seen_again() {
    let mut manager = installed(&["A"]);
    manager.fail("A", Fault::Unreadable);
    set_out_of_date(&mut manager, "A");
    manager.advance(minutes(60));
    assert_eq!(manager.status_and_reason(DEGRADED), "False AsExpected");
    manager.fail("A", Fault::Unreadable);
    assert_eq!(manager.status_and_reason(DEGRADED), "True WatchError");
}

#[test]
fn a_change_of_cause_keeps_the_timer() {
    let mut manager = installed(&["A"]);
    manager.report("A", [broken("Quick").about("x").after(minutes(1))]);
    manager.advance(minutes(1));
    manager.report(
        "A",
        [broken("Slow").about("x").after(minutes(10)), broken("Other").about("y").after(minutes(1))],
    );
    assert_eq!(
        (manager.status_and_reason(DEGRADED), manager.condition(DEGRADED).message),
        ("True Slow".into(), "A: because of Slow".into())
    );
}

#[test]
fn a_recovery_between_two_merges_resets_the_timer() {
    let mut manager = installed(&["A"]);
    manager.report("A", [broken("Broken").after(minutes(2))]);
    manager.advance(minutes(1));
    manager.send("A", SourceReport::default());
    manager.report("A", [broken("Broken").after(minutes(2))]);
    assert_eq!(manager.deadline, Some(after(manager.now, minutes(2))));
}

#[test]
fn a_failed_attempt_counts_only_if_one_after_its_grace_fails_too() {
    let failed = || [broken("ApplyError").after_retrying_for(minutes(2))];
    let mut manager = installed(&["A"]);
    manager.report("A", failed());
    manager.advance(minutes(1));
    manager.report("A", failed());
    manager.advance(minutes(5));
    assert_eq!((manager.status_and_reason(DEGRADED), manager.deadline), ("False AsExpected".into(), None));
    manager.report("A", failed());
    assert_eq!(manager.status_and_reason(DEGRADED), "True ApplyError");
    manager.restart(minutes(1));
    manager.report("A", failed());
    assert_eq!(manager.status_and_reason(DEGRADED), "True ApplyError");
}

#[test]
fn a_stored_finding_matures_only_once_confirmed_and_keeps_its_start() {
    let mut manager = installed(&["A"]);
    manager.report("A", [broken("Broken").after(minutes(2))]);
    manager.restart(minutes(10));
    assert_eq!(manager.status_and_reason(DEGRADED), "False AsExpected");
    manager.report("A", [broken("Broken").after(minutes(2))]);
    assert_eq!(manager.status_and_reason(DEGRADED), "True Broken");
}

#[test]
fn a_silent_source_holds_back_the_first_available_and_the_version() {
    let mut manager = FakeManager::new(&["A", "B"]);
    manager.set_target(Target::Version("1".into()));
    manager.report("A", []);
    assert_eq!((manager.status_and_reason(AVAILABLE), manager.version()), ("False Startup".into(), None));
    assert_eq!(manager.condition(AVAILABLE).message, "B: has not reported yet");
    manager.report("B", []);
    assert_eq!(
        (manager.status_and_reason(AVAILABLE), manager.version()),
        ("True AsExpected".into(), Some("1"))
    );

    manager.set_target(Target::Version("2".into()));
    manager.restart(minutes(1));
    manager.report("A", []);
    assert_eq!(
        (manager.status_and_reason(AVAILABLE), manager.status_and_reason(PROGRESSING), manager.version()),
        ("True AsExpected".into(), "True Deploying".into(), Some("1"))
    );
}

#[test]
fn a_source_that_is_changing_or_unavailable_holds_back_a_first_install() {
    let of_a_program = |type_, status| {
        let conditions = [Condition::new(type_, status, "Busy", "not yet")];
        external_reports(&conditions, |_| false).remove("A").unwrap().findings
    };
    for findings in [
        vec![Finding::progressing("Busy", "not yet")],
        vec![Finding::unavailable("Busy", "not yet")],
        vec![Finding::unavailable("Busy", "not yet").after(minutes(5))],
        of_a_program("AProgressing", ConditionStatus::True),
        of_a_program("AAvailable", ConditionStatus::False),
    ] {
        let mut manager = FakeManager::new(&["A"]);
        manager.set_target(Target::Version("1".into()));
        manager.report("A", findings);
        assert_eq!((manager.status_and_reason(AVAILABLE), manager.version()), ("False Startup".into(), None));
        assert_eq!(manager.condition(AVAILABLE).message, "A: not yet");
        manager.report("A", []);
        assert_eq!(manager.version(), Some("1"));
        manager.report("A", [Finding::progressing("Busy", "again")]);
        assert_eq!(manager.status_and_reason(AVAILABLE), "True AsExpected");
    }
}

#[test]
fn a_report_on_an_earlier_goal_does_not_release_the_version() {
    let mut manager = FakeManager::new(&["A"]);
    let first = manager.set_target(Target::Version("1".into()));
    manager.send("A", SourceReport { revision: Some(first), ..SourceReport::default() });
    manager.publish();
    manager.set_target(Target::Version("2".into()));
    manager.publish();
    assert_eq!(manager.version(), Some("1"));
}

#[test]
fn the_same_findings_in_any_order_are_no_change() {
    let mut findings: Vec<_> = (0..9).map(|n| broken("Broken").about(n.to_string())).collect();
    let mut manager = installed(&["A"]);
    manager.report("A", findings.clone());
    let (first, mut random) = (manager.state.clone(), fastrand::Rng::with_seed(1));
    for _ in 0..100 {
        random.shuffle(&mut findings);
        manager.advance(Duration::from_secs(1));
        manager.report("A", findings.clone());
        assert_eq!(manager.state.change_from(&first), Change::None);
    }
}

#[test]
fn new_wording_can_wait_and_a_new_reason_cannot() {
    let mut manager = installed(&["A"]);
    manager.report("A", [broken("Broken")]);
    let before = manager.state.clone();
    manager.report("A", [Finding::degraded("Broken", "in other words")]);
    assert_eq!(manager.state.change_from(&before), Change::Detail);
    manager.report("A", [broken("Other")]);
    assert_eq!(manager.state.change_from(&before), Change::Major);
}

#[test]
fn no_source_is_crowded_out_of_a_full_message() {
    let mut manager = installed(&["A", "Long", "Z"]);
    manager.report(
        "A",
        (0..5000).map(|n| Finding::degraded("Many", format!("é is object {n}")).about(n.to_string())),
    );
    manager.report("Long", (0..9).map(|n| Finding::degraded("Long", "é".repeat(9000)).about(n.to_string())));
    manager.report("Z", [broken("One")]);
    let message = manager.condition(DEGRADED).message;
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
        let mut manager = installed(&["A"]);
        manager.report("A", [broken("Broken").after(minutes(2))]);
        manager.now -= SignedDuration::from_hours(24 * 365);
        if restart {
            manager.restart(Duration::ZERO);
        }
        manager.report("A", [broken("Broken").after(minutes(2))]);
        manager.advance(minutes(2));
        assert_eq!(manager.status_and_reason(DEGRADED), "True Broken");
    }
}
