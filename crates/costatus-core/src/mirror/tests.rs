use costatus_api::WorkloadKind;
use serde_json::{from_value, json};

use super::*;

const READY: &str = "status.readyReplicas";

fn spec(api_version: &str, to: &str) -> StatusMirrorSpec {
    StatusMirrorSpec::new(api_version, "Database", WorkloadKind::StatefulSet).field(READY, to)
}

fn usual() -> StatusMirrorSpec {
    spec("example.com/v1", READY)
}

fn child(namespace: &str, owners: &[&str], status: &Value) -> Child {
    let owners: Vec<_> = owners.iter().map(|uid| json!({"uid": uid})).collect();
    let metadata =
        json!({"namespace": namespace, "labels": {"database": "orders"}, "ownerReferences": owners});
    from_value(json!({"metadata": metadata, "status": status})).unwrap()
}

fn patch(spec: &StatusMirrorSpec, namespace: &str, status: &Value, children: &[Child]) -> Option<Value> {
    let metadata = json!({"namespace": namespace, "name": "orders", "uid": "u1"});
    let parent: Parent = from_value(json!({"metadata": metadata, "status": status})).unwrap();
    Rule::new(spec).unwrap().plan([&parent], children).pop().map(|(_, patch)| patch)
}

fn ready(count: i64) -> Value {
    json!({"readyReplicas": count})
}

#[test]
fn a_parent_with_no_child_gets_zero() {
    assert_eq!(patch(&usual(), "a", &Value::Null, &[]), Some(ready(0)));
}

#[test]
fn an_absent_count_is_zero() {
    assert_eq!(
        patch(&usual(), "a", &ready(3), &[child("a", &["u1"], &json!({"replicas": 3}))]),
        Some(ready(0))
    );
}

#[test]
fn children_count_once_and_only_for_their_own_parent() {
    let children = [
        child("a", &["u1", "x", "u1"], &ready(1)),
        child("a", &["u1"], &ready(2)),
        child("a", &["an-earlier-orders"], &ready(10)),
        child("b", &["u1"], &ready(100)),
    ];
    let by_label = usual().parent_label("database");
    for (spec, namespace, sum) in
        [(&usual(), "a", 3), (&by_label, "a", 13), (&usual(), "", 103), (&by_label, "", 113)]
    {
        assert_eq!(patch(spec, namespace, &Value::Null, &children), Some(ready(sum)));
    }
}

#[test]
fn only_fields_that_differ_are_in_the_patch() {
    let spec = usual().field("status.replicas", "status.pods.all");
    let children = [child("a", &["u1"], &json!({"readyReplicas": 1, "replicas": 2}))];
    let lookalike = json!({"readyReplicas": 1, "pods.all": 2, "phase": "Up"});
    assert_eq!(patch(&spec, "a", &lookalike, &children), Some(json!({"pods": {"all": 2}})));
    assert_eq!(patch(&spec, "a", &json!({"readyReplicas": 1, "pods": {"all": 2}}), &children), None);
}

#[test]
fn the_deepest_allowed_path_is_read_back() {
    let spec = spec("example.com/v1", "status.a.b.c.d.e.f.g");
    let written = patch(&spec, "a", &Value::Null, &[]).unwrap();
    assert_eq!(patch(&spec, "a", &written, &[]), None);
}

#[test]
fn a_bad_spec_names_its_field() {
    let to = |path| spec("example.com/v1", path);
    for (spec, expected) in [
        (spec("costatus.dev/v1", READY), "spec.parent.apiVersion: a mirror never writes"),
        (spec("config.openshift.io/v1", READY), "spec.parent.apiVersion: a mirror never writes"),
        (spec("apps/v1", READY), "spec.parent.apiVersion: apps is built into"),
        (spec("networking.k8s.io/v1", READY), "spec.parent.apiVersion: networking.k8s.io is built into"),
        (spec("v1", READY), "spec.parent.apiVersion: \"v1\" is not"),
        (spec("example.com/v1/../x", READY), "spec.parent.apiVersion: "),
        (usual().parent_label("a b"), "spec.children.parentLabel: "),
        (to("spec.replicas"), "spec.fields[0].to: "),
        (to("status"), "spec.fields[0].to: "),
        (to("status.a[0]"), "spec.fields[0].to: "),
        (to("status.conditions"), "spec.fields[0].to: "),
        (to("status.a.b.c.d.e.f.g.h"), "spec.fields[0].to: "),
        (to("status.a").field(READY, "status.a.b"), "spec.fields[1].to: status.a.b overlaps"),
        (usual().field("status.numberReady", "status.a"), "spec.fields[1].from: "),
        (usual().field("status.currentRevision", "status.a"), "spec.fields[1].from: "),
    ] {
        let message = Rule::new(&spec).unwrap_err().message;
        assert!(message.starts_with(expected), "{message}");
    }
    for group in ["notopenshift.io/v1", "gateway.networking.k8s.io/v1"] {
        assert!(Rule::new(&spec(group, READY)).is_ok(), "{group}");
    }
}

#[test]
fn mirrors_clash_across_versions_but_not_across_kinds() {
    let ours = Rule::new(&spec("example.com/v1", "status.a")).unwrap();
    let shared = |api_version, to| ours.shared_field(&Rule::new(&spec(api_version, to)).unwrap());
    assert_eq!(shared("example.com/v2", "status.a.b"), Some("status.a"));
    assert_eq!(shared("example.com/v1", "status.ab"), None);
    assert_eq!(shared("example.org/v1", "status.a"), None);
}

#[test]
fn fields_that_others_wrote_are_no_problem() {
    let rule = Rule::new(&usual()).unwrap();
    assert_eq!(rule.confirm(&ready(0), &json!({"readyReplicas": 0, "phase": "Up"})), Ok(()));
}

#[test]
fn a_pruned_zero_is_named() {
    let rule = Rule::new(&usual()).unwrap();
    let problem = rule.confirm(&ready(0), &Value::Null).unwrap_err();
    assert!(problem.message.contains("dropped status.readyReplicas"), "{problem}");
}
