use std::sync::Arc;

use costatus_api::{ClusterOperatorStatus, ConditionStatus, OperandVersion};
use serde_json::{Value, json};

use super::generation::observe;
use super::{
    Basis, Content, ObjectConditions, ObjectIdentity, Observer, OlmConditions, Outcome, OutputStatus,
    Reconciled, Summary,
};
use crate::Finding;
use crate::testing::{FakeManager, minutes};

fn result(uid: &str, generation: i64, outcome: Outcome) -> Reconciled {
    Reconciled { uid: uid.into(), generation, outcome }
}

fn identity(generation: i64, finalizers: usize) -> ObjectIdentity {
    ObjectIdentity { uid: "u".into(), generation, finalizers }
}

fn basis(manager: &FakeManager) -> Basis {
    Basis { state: Arc::new(manager.state.clone()), all_reported: true, answered: true, ..Basis::default() }
}

fn reporting(findings: impl IntoIterator<Item = Finding>) -> FakeManager {
    let mut manager = FakeManager::new(&["A"]);
    manager.report("A", findings);
    manager
}

fn object(status: &Value) -> ObjectConditions {
    ObjectConditions::new(identity(2, 0), status.as_object().unwrap().clone())
}

#[test]
fn a_generation_is_observed_only_by_a_result_about_it_that_every_observer_has() {
    let done = |uid, generation| Observer::Reconciled(result(uid, generation, Outcome::Succeeded));
    let awaiting = |finalizers| Observer::Reconciled(result("u", 2, Outcome::AwaitsChange { finalizers }));
    let failed = Observer::Reconciled(result("u", 2, Outcome::Failed("no".into())));
    for (observers, answered, observed) in [
        (vec![], true, 2),
        (vec![], false, 1),
        (vec![done("u", 2)], true, 2),
        (vec![done("u", 2)], false, 1),
        (vec![failed], false, 2),
        (vec![awaiting(0)], true, 1),
        (vec![awaiting(1)], true, 2),
        (vec![done("u", 3)], true, 1),
        (vec![done("replaced", 2)], true, 1),
        (vec![done("u", 2), done("u", 1)], true, 1),
        (vec![done("u", 2), Observer::Pending], true, 1),
        (vec![done("u", 2), Observer::NotItsObject], true, 2),
        (vec![Observer::NotItsObject], true, 1),
        (vec![Observer::Uncertain(2)], true, 1),
    ] {
        let basis = Basis { answered, observers, ..Basis::default() };
        let found = observe(&identity(2, 1), &basis, Some(&result("u", 1, Outcome::Succeeded)));
        assert_eq!(found.map(|found| found.generation), Some(observed), "{basis:?}");
    }
}

#[test]
fn what_was_observed_of_an_earlier_object_counts_for_nothing() {
    let earlier = result("earlier", 1, Outcome::Succeeded);
    let basis =
        Basis { observers: vec![Observer::Reconciled(earlier.clone())], answered: true, ..Basis::default() };
    assert_eq!(observe(&identity(1, 0), &basis, Some(&earlier)), None);
}

#[test]
fn each_uncertain_result_changes_the_status_even_if_it_is_not_ready_anyway() {
    let (manager, live) = (reporting([Finding::degraded("Broken", "it is")]), object(&json!({})));
    let summaries = [Observer::Pending, Observer::Uncertain(2), Observer::Uncertain(3)].map(|observer| {
        live.summarize(
            &Basis { observers: vec![observer], ..basis(&manager) },
            &Summary::default(),
            manager.now,
        )
    });
    assert!(summaries[0] != summaries[1] && summaries[1] != summaries[2]);
    assert_eq!(summaries[1].conditions[0].message, "waiting for another reconcile of generation 2\nA: it is");
}

#[test]
fn an_object_gives_back_the_state_that_was_written_to_it() {
    let mut manager = reporting([]);
    manager.advance(minutes(1));
    manager.report("A", [Finding::degraded("Broken", "it is"), Finding::not_upgradeable("Old", "wait")]);
    let (basis, empty) = (basis(&manager), object(&json!({})));
    let summary = empty.summarize(&basis, &Summary::default(), manager.now);
    let written = empty.with(&Content { state: basis.state, with_ledger: true, summary: summary.clone() });

    let stored = object(&written.to_json().into());
    let (restored, error) = stored.restore();
    assert!(error.is_none() && stored.shows(&restored));
    assert_eq!((&*restored.state, restored.summary.conditions), (&manager.state, summary.conditions));
}

#[test]
fn the_format_1_ledger_in_an_object_opens_whole() {
    let sample: Value = serde_json::from_str(include_str!("../../samples/object-status-1.json")).unwrap();
    let (restored, error) = object(&sample).restore();
    assert!(error.is_none());
    assert_eq!(restored.state.condition("Degraded").unwrap().message, sample["conditions"][2]["message"]);
    assert_eq!(Value::from(object(&json!({})).with(&restored).to_json()), sample);
}

#[test]
fn a_status_that_is_garbled_is_replaced_and_never_taken_for_healthy() {
    for status in [
        json!({"conditions": "?", "observedGeneration": "?", "costatus": []}),
        json!({"conditions": [7, null, {"type": "Ready", "status": true}], "costatus": {"format": 2}}),
    ] {
        let (restored, error) = object(&status).restore();
        assert!(
            error.is_some() && !restored.state.ledger.installed && restored.summary == Summary::default()
        );
    }
}

#[test]
fn further_fields_wait_for_the_generation_and_null_removes_one() {
    let (manager, live) = (reporting([]), object(&json!({"old": 1, "theirs": 2})));
    let written = |answered| {
        let fields = json!({"old": null, "new": 3}).as_object().cloned();
        let summary =
            live.summarize(&Basis { answered, fields, ..basis(&manager) }, &Summary::default(), manager.now);
        live.with(&Content { summary, ..Content::default() }).to_json().keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(written(false), ["conditions", "observedGeneration", "old", "theirs"]);
    assert_eq!(written(true), ["conditions", "new", "observedGeneration", "theirs"]);
}

#[test]
fn olm_is_told_true_only_once_every_source_has_reported_and_a_restart_does_not_take_that_back() {
    let (manager, olm) = (reporting([]), OlmConditions::default());
    let mut previous = Summary::default();
    for (all_reported, status) in
        [(false, ConditionStatus::False), (true, ConditionStatus::True), (false, ConditionStatus::True)]
    {
        previous = olm.summarize(&Basis { all_reported, ..basis(&manager) }, &previous, manager.now);
        assert_eq!(previous.conditions[0].status, status);
    }
}

#[test]
fn a_version_that_someone_else_reports_stays() {
    let mut live = ClusterOperatorStatus::default();
    live.versions.push(OperandVersion { name: "theirs".into(), version: "9".into() });
    assert_eq!(reporting([]).state.over(&live).versions, live.versions);
}

#[test]
fn another_writers_status_is_left_only_if_all_but_its_times_are_ours() {
    let failing_after = |delay| {
        let mut manager = reporting([]);
        manager.advance(delay);
        manager.report("A", [Finding::degraded("Broken", "it is broken")]);
        manager.state.ledger.written_at = Some(manager.now);
        Content { state: Arc::new(manager.state), with_ledger: true, summary: Summary::default() }
    };
    let (ours, theirs) = (failing_after(minutes(1)), failing_after(minutes(2)));
    let mut live = ClusterOperatorStatus::default().with(&theirs);
    let agreed = ours.as_written_in(&live).unwrap();
    assert_eq!(agreed.state.conditions, theirs.state.conditions);
    assert_eq!(agreed.state.ledger.written_at, live.ledger_written_at());

    live.versions.clear();
    live.versions.push(OperandVersion { name: "operator".into(), version: "edited".into() });
    assert_eq!(ours.as_written_in(&live), None);
}
