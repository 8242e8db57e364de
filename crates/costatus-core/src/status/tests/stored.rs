//! The ledger as it is stored. A file in `samples/` is what a release wrote: add new ones, and never edit one.

use std::time::Duration;

use costatus_api::{ClusterOperatorStatus, ConditionStatus, OperatorCondition};
use serde_json::{Value, json};

use super::{broken, installed};
use crate::Finding;
use crate::config::Record;
use crate::status::{AVAILABLE, DEGRADED, Ledger, State, Target};
use crate::testing::{FakeManager, minutes};

fn with_ledger(mut status: ClusterOperatorStatus, ledger: Value) -> ClusterOperatorStatus {
    status.extension.get_or_insert_default().insert("costatus".into(), ledger);
    status
}

#[test]
fn the_format_1_ledger_opens_whole() {
    let sample: Value = serde_json::from_str(include_str!("../../../samples/ledger-1.json")).unwrap();
    let status = with_ledger(ClusterOperatorStatus::default(), sample.clone());
    let ledger = Ledger::read(&status).unwrap().unwrap();
    assert_eq!(ledger.to_json(), sample);

    let mut manager = FakeManager::new(&["ClusterConfig", "DaemonSets", "Deployments"]);
    manager.inputs.goal = None;
    manager.restart_from(&status, Duration::ZERO);
    assert_eq!(
        (manager.status_and_reason(DEGRADED), manager.version()),
        ("True InvalidClusterConfig".into(), Some("1.0"))
    );
}

#[test]
fn the_format_1_record_opens_whole() {
    let sample = include_str!("../../../samples/record-1.json");
    let record = Record::from_json(sample).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&record.to_json()).unwrap(),
        serde_json::from_str::<Value>(sample).unwrap()
    );
    assert!(record.accepted.unwrap().withholds());
    assert!(Record::from_json(r#"{"format": 2}"#).unwrap_err().to_string().contains("format 2"));
}

/// A manager that restarted without its failing source, and the status that it found, which others wrote to too.
fn after_retiring_a_source() -> (FakeManager, ClusterOperatorStatus) {
    let mut manager = installed(&["A", "Retired"]);
    manager.report("Retired", [broken("Broken")]);
    let mut stored = manager.stored();
    stored.conditions.push(OperatorCondition::new("Theirs", ConditionStatus::Unknown, manager.now));
    stored.extension.get_or_insert_default().insert("theirs".into(), json!(1));

    let mut manager = FakeManager::new(&["A"]);
    manager.restart_from(&stored, minutes(1));
    (manager, stored)
}

#[test]
fn a_source_that_no_longer_exists_is_dropped() {
    let (manager, stored) = after_retiring_a_source();
    let written = manager.state.over(&stored);
    assert!(!written.is_true(DEGRADED) && !manager.state.ledger.sources.contains_key("Retired"));
}

#[test]
fn what_others_wrote_stays() {
    let (manager, stored) = after_retiring_a_source();
    let written = manager.state.over(&stored);
    assert_eq!(
        (written.condition("Theirs"), &written.extension.as_ref().unwrap()["theirs"]),
        (stored.condition("Theirs"), &json!(1))
    );
}

#[test]
fn with_an_unreadable_ledger_the_conditions_stand_until_the_sources_have_reported() {
    for garbage in [json!("text"), json!({"format": 2}), json!({"format": 1, "installed": "yes"})] {
        let mut manager = installed(&["A", "B"]);
        manager.set_target(Target::Version("1".into()));
        manager.report("A", [broken("Broken").after(minutes(2))]);
        manager.advance(minutes(2));
        let (before, damaged) = (manager.state.conditions.clone(), with_ledger(manager.stored(), garbage));
        assert!(State::restore(&damaged).1.is_some());

        manager.restart_from(&damaged, minutes(1));
        manager.report("B", []);
        manager.restart(minutes(1));
        assert_eq!((&manager.state.conditions, manager.version()), (&before, Some("1")));
        manager.report("A", [broken("Broken").after(minutes(2))]);
        manager.report("B", []);
        assert_eq!(manager.state.conditions, before);
        manager.report("A", []);
        assert_eq!(
            [manager.status_and_reason(DEGRADED), manager.status_and_reason(AVAILABLE)],
            ["False AsExpected", "True AsExpected"]
        );
    }
}

#[test]
fn after_a_lost_ledger_only_a_finding_that_was_published_skips_its_grace() {
    for (source, message, skips) in [
        ("A", "because of Old", true),
        ("A", "", false),
        ("A", "because", false),
        ("B", "because of Old", false),
    ] {
        let mut manager = installed(&["A", "B"]);
        manager.report("A", [broken("Old")]);
        manager.restart_from(&with_ledger(manager.stored(), json!(0)), minutes(1));
        manager.report(source, [Finding::degraded("New", message).after(minutes(2))]);
        assert_eq!(manager.state.ledger.sources[source].is_degraded(), skips, "{source}: {message}");
    }
}

#[test]
fn a_new_failure_is_named_while_the_ledger_is_being_rebuilt() {
    let mut manager = installed(&["A", "B"]);
    manager.report("A", [broken("Old")]);
    manager.restart_from(&with_ledger(manager.stored(), json!(0)), minutes(1));
    manager.report("B", [broken("New")]);
    assert_eq!(manager.condition(DEGRADED).message, "A: because of Old\nB: because of New");
}

#[test]
fn the_ledger_is_bounded_whatever_the_text_and_keeps_a_cause_for_each_source() {
    let mut manager = installed(&["A", "Z"]);
    manager.report(
        "A",
        (0..500).map(|n| crate::Finding::degraded("Many", "<\"".repeat(2000)).about(n.to_string())),
    );
    manager.advance(minutes(1));
    manager.report("Z", [broken("Newest")]);
    let json = manager.state.ledger.to_json().to_string();
    assert!(json.replace('<', "\\u003c").len() < 128 * 1024, "{}", json.len());
    manager.restart(minutes(1));
    manager.report("A", []);
    assert_eq!(manager.status_and_reason(DEGRADED), "True Newest");
}
