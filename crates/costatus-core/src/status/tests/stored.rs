//! The ledger as it is stored. A file in `samples/` is what a release wrote: add new ones, and never edit one.

use std::time::Duration;

use costatus_api::{ClusterOperatorStatus, ConditionStatus, OperatorCondition};
use serde_json::{Value, json};

use super::{broken, installed};
use crate::Finding;
use crate::config::Record;
use crate::status::{AVAILABLE, DEGRADED, Ledger, State, Target};
use crate::testing::{World, minutes};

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

    let mut world = World::new(&["ClusterConfig", "DaemonSets", "Deployments"]);
    world.inputs.goal = None;
    world.restart_from(&status, Duration::ZERO);
    assert_eq!((world.verdict(DEGRADED), world.version()), ("True InvalidClusterConfig".into(), Some("1.0")));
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

#[test]
fn a_source_that_no_longer_exists_is_dropped_and_foreign_conditions_stay() {
    let mut world = installed(&["A", "Retired"]);
    world.report("Retired", [broken("Broken")]);
    let mut stored = world.stored();
    stored.conditions.push(OperatorCondition::new("Theirs", ConditionStatus::Unknown, world.now));
    stored.extension.get_or_insert_default().insert("theirs".into(), json!(1));

    let mut world = World::new(&["A"]);
    world.restart_from(&stored, minutes(1));
    let written = world.state.over(&stored);
    assert!(!written.is_true(DEGRADED) && !world.state.ledger.sources.contains_key("Retired"));
    assert_eq!(
        (written.condition("Theirs"), &written.extension.as_ref().unwrap()["theirs"]),
        (stored.condition("Theirs"), &json!(1))
    );
}

#[test]
fn with_an_unreadable_ledger_the_conditions_stand_until_the_sources_have_reported() {
    for garbage in [json!("text"), json!({"format": 2}), json!({"format": 1, "installed": "yes"})] {
        let mut world = installed(&["A", "B"]);
        world.aim(Target::Version("1".into()));
        world.report("A", [broken("Broken").after(minutes(2))]);
        world.pass(minutes(2));
        let (before, damaged) = (world.state.conditions.clone(), with_ledger(world.stored(), garbage));
        assert!(State::restore(&damaged).1.is_some());

        world.restart_from(&damaged, minutes(1));
        world.report("B", []);
        world.restart(minutes(1));
        assert_eq!((&world.state.conditions, world.version()), (&before, Some("1")));
        world.report("A", [broken("Broken").after(minutes(2))]);
        world.report("B", []);
        assert_eq!(world.state.conditions, before);
        world.report("A", []);
        assert_eq!(
            [world.verdict(DEGRADED), world.verdict(AVAILABLE)],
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
        let mut world = installed(&["A", "B"]);
        world.report("A", [broken("Old")]);
        world.restart_from(&with_ledger(world.stored(), json!(0)), minutes(1));
        world.report(source, [Finding::degraded("New", message).after(minutes(2))]);
        assert_eq!(world.state.ledger.sources[source].is_degraded(), skips, "{source}: {message}");
    }
}

#[test]
fn a_new_failure_is_named_while_the_ledger_is_being_rebuilt() {
    let mut world = installed(&["A", "B"]);
    world.report("A", [broken("Old")]);
    world.restart_from(&with_ledger(world.stored(), json!(0)), minutes(1));
    world.report("B", [broken("New")]);
    assert_eq!(world.condition(DEGRADED).message, "A: because of Old\nB: because of New");
}

#[test]
fn the_ledger_is_bounded_whatever_the_text_and_keeps_a_cause_for_each_source() {
    let mut world = installed(&["A", "Z"]);
    world.report(
        "A",
        (0..500).map(|n| crate::Finding::degraded("Many", "<\"".repeat(2000)).about(n.to_string())),
    );
    world.pass(minutes(1));
    world.report("Z", [broken("Newest")]);
    let json = world.state.ledger.to_json().to_string();
    assert!(json.replace('<', "\\u003c").len() < 128 * 1024, "{}", json.len());
    world.restart(minutes(1));
    world.report("A", []);
    assert_eq!(world.verdict(DEGRADED), "True Newest");
}
