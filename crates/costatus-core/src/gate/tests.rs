use serde_json::{Value, from_value, json};

use super::*;

const TYPE: &str = "example.com/db-ready";

fn app(name: &str) -> LabelSelector {
    from_value(json!({"matchLabels": {"app": name}})).unwrap()
}

fn rule(least: i32, latch: bool) -> Rule {
    Rule::new(&ReadinessGateSpec::new(app("web"), TYPE, WaitFor::pods(app("db"), least)).latch(latch))
        .unwrap()
}

fn web(conditions: &Value) -> Pod {
    from_value(json!({
        "metadata": {"name": "web-1", "labels": {"app": "web"}},
        "spec": {"readinessGates": [{"conditionType": TYPE}]},
        "status": {"conditions": conditions},
    }))
    .unwrap()
}

fn db(ready: &str, phase: &str, deleted: Option<&str>) -> Pod {
    from_value(json!({
        "metadata": {"labels": {"app": "db"}, "deletionTimestamp": deleted},
        "status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]},
    }))
    .unwrap()
}

#[test]
fn only_ready_pods_that_are_staying_count() {
    let up = || db("True", "Running", None);
    let leaving = db("True", "Running", Some("2026-01-01T00:00:00Z"));
    let mut pods = vec![up(), leaving, db("False", "Running", None), db("True", "Failed", None)];
    assert!(!rule(2, true).plan(&pods, true).tally.open);
    pods.push(up());
    assert!(rule(2, true).plan(&pods, false).tally.open);
}

#[test]
fn a_pod_is_written_only_when_its_condition_must_change() {
    let stored = |least, open| json!([rule(least, true).condition(open, None)]);
    for (conditions, open, latch, expected) in [
        (json!([]), false, true, Some(true)),
        (json!([]), true, true, Some(true)),
        (stored(1, false), false, true, None),
        (stored(2, false), false, true, Some(false)),
        (stored(1, false), true, true, Some(true)),
        (stored(2, true), true, false, None),
        (stored(1, true), false, true, None),
        (stored(1, true), false, false, Some(true)),
    ] {
        let pods = [web(&conditions), db(if open { "True" } else { "False" }, "Running", None)];
        let write = rule(1, latch).plan(&pods, false).writes.pop().map(|(_, transition)| transition);
        assert_eq!(write, expected, "{conditions} open={open} latch={latch}");
    }
}

#[test]
fn a_pod_that_does_not_declare_the_condition_is_only_counted() {
    let pods = [from_value(json!({"metadata": {"labels": {"app": "web"}}})).unwrap()];
    let plan = rule(1, true).plan(&pods, false);
    assert_eq!((plan.writes.len(), plan.tally.pods, plan.tally.undeclared), (0, 0, 1));
}

#[test]
fn a_condition_that_is_someone_elses_is_named_and_left() {
    let mut younger = rule(1, false);
    younger.yield_to("first", &rule(2, true));
    for (rule, conditions, whose) in [
        (rule(1, false), json!([{"type": TYPE, "status": "True"}]), "web-1 (by another controller)"),
        (younger, json!([]), "web-1 (by ReadinessGate first)"),
    ] {
        let pods = [web(&conditions)];
        let plan = rule.plan(&pods, false);
        assert!(plan.writes.is_empty());
        assert!(plan.problem.unwrap().message.ends_with(whose));
    }
}

#[test]
fn a_bad_spec_names_every_field() {
    let fields = |spec| violations(&spec).into_iter().map(|found| found.field).collect::<Vec<_>>();
    for type_ in BUILT_IN_POD_CONDITIONS.iter().chain(&["", "a b", "a/b/c"]) {
        let spec = ReadinessGateSpec::new(app("web"), type_, WaitFor::cluster_operator("dns"));
        assert_eq!(fields(spec), ["spec.conditionType"], "{type_}");
    }
    let spec = ReadinessGateSpec::new(app("a,b"), TYPE, WaitFor::pods(app("db"), 0));
    assert_eq!(fields(spec), ["spec.selector.matchLabels", "spec.waitFor.minReady"]);
    assert_eq!(
        fields(ReadinessGateSpec::new(app("web"), TYPE, from_value(json!({})).unwrap())),
        ["spec.waitFor"]
    );
}
