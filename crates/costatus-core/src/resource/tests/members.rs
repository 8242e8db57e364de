//! Which objects are judged: selectors, watches and circles.

use std::sync::Arc;

use serde_json::{Value, json};

use super::harness::{HEALTHY, Harness, deployed, entry, failed, merged, named, ready, seconds};
use crate::decode::Decode;
use crate::health::{GroupKind, Rules};
use crate::resource::{Dependencies, Expected, KindPlan, Scope, Served, in_a_circle_with};

fn labelled(object: Value) -> Value {
    merged(object, &json!({"metadata": {"labels": {"app": "x"}}}))
}

fn selector(min_count: u32) -> Expected {
    entry("Queue", &json!({"selector": {"matchLabels": {"app": "x"}}, "minCount": min_count}))
}

#[test]
fn a_selector_that_matches_too_few_is_missing() {
    let mut h = Harness::installing([selector(3)]);
    ["a", "b", "c"].iter().for_each(|name| h.put("Queue", name, &labelled(ready())));
    h.put("Queue", "other", &failed());
    h.advance(seconds(3600));
    assert_eq!(h.version(), Some("1"));
    h.delete("Queue", "b");
    h.fails_after(120, "ResourceMissing");
    assert_eq!(h.failure(), "Resources: Queue ns/[app=x] matches 2 of the 3 objects that it needs");
    h.put("Queue", "d", &labelled(ready()));
    assert_eq!(h.degraded(), HEALTHY);
}

#[test]
fn a_failing_member_that_is_replaced_under_new_names_resets_no_timer() {
    let mut h = Harness::installed(selector(1), &labelled(ready()));
    h.delete("Queue", "a");
    for name in (0..20).map(|number| format!("a{number}")) {
        h.put("Queue", &name, &labelled(failed()));
        h.advance(seconds(50));
        h.delete("Queue", &name);
    }
    assert!(h.degraded_history.len() > 1, "{:?}", h.degraded_history);
    assert!(h.degraded_history[1..].iter().all(|it| it.starts_with("True")), "{:?}", h.degraded_history);
}

#[test]
fn one_members_recovery_leaves_anothers_failure() {
    let mut h = Harness::installed(selector(1), &labelled(ready()));
    ["a", "b"].iter().for_each(|name| h.put("Queue", name, &labelled(failed())));
    h.fails_after(120, "ResourceFailed");
    assert_eq!(h.live_reads, 1);
    h.put("Queue", "a", &labelled(ready()));
    assert!(h.failure().starts_with("Resources: Queue ns/b ") && h.failure().lines().count() == 1);
}

#[test]
fn an_object_that_several_entries_mean_is_judged_once_and_by_the_strictest() {
    let lenient = Expected { critical: false, ..deployed("Queue", "a") };
    let mut h = Harness::installing([lenient, selector(1)]);
    h.put("Queue", "a", &labelled(ready()));
    h.advance(seconds(3600));
    h.put("Queue", "a", &labelled(json!({"status": {"size": 1}})));
    h.fails_after(120, "ResourceUnknown");
    assert_eq!(h.failure().lines().count(), 1);
}

#[test]
fn a_name_with_no_namespace_says_so() {
    let mut h = Harness::installing([Expected { namespace: None, ..named("Queue", "a") }]);
    h.fails_after(120, "ResourceMissing");
    assert!(h.failure().ends_with("its entry in spec.resources has no namespace"), "{}", h.failure());
}

#[test]
fn no_object_is_in_two_watches() {
    let within =
        |namespace: Option<&str>, expected| Expected { namespace: namespace.map(Into::into), ..expected };
    let (applied, selected) = (|| deployed("Queue", "a"), || selector(1));
    let scopes = |namespaced, expected: &[Expected]| {
        let scopes = Scope::covering(expected, Served { namespaced, has_status: true }).into_iter();
        scopes
            .map(|it| format!("{} {}", it.namespace.unwrap_or("*".into()), it.only_applied))
            .collect::<Vec<_>>()
    };
    let some = [within(Some("a"), applied()), within(Some("b"), applied()), within(Some("a"), selected())];
    assert_eq!(scopes(true, &some), ["a false", "b true"]);
    assert_eq!(scopes(false, &some), ["* false"]);
    assert_eq!(scopes(true, &[within(Some("a"), applied()), within(None, selected())]), ["* false"]);
    assert_eq!(scopes(false, &[within(None, applied())]), ["* true"]);
}

#[test]
fn a_circle_is_found_through_any_number_of_configs() {
    let config = |name: &str, state: &str, judges: &[&str]| {
        let entry =
            |name| json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "name": name});
        let spec =
            json!({"managementState": state, "resources": judges.iter().map(entry).collect::<Vec<_>>()});
        (Arc::from(name), Arc::new(Dependencies::decode("", &json!({"spec": spec}).to_string()).unwrap()))
    };
    let configs = [
        config("a", "Managed", &["b", "leaf", "removed"]),
        config("b", "Managed", &["c"]),
        config("c", "Managed", &["a", "b"]),
        config("leaf", "Managed", &["dns"]),
        config("removed", "Removed", &["a"]),
    ];
    assert_eq!(Vec::from_iter(in_a_circle_with("a", &configs, |_| None)), ["b", "c"]);
}

#[test]
fn neither_its_own_cluster_operator_nor_one_in_a_circle_is_judged() {
    let mut h = Harness::installing(["own", "b"].map(|name| named("ClusterOperator", name)));
    h.fails_after(120, "ResourceMissing");
    assert!(h.tracker.set_circle(["b".to_owned()].into()));
    h.replan();
    assert_eq!((h.degraded().as_str(), h.version()), (HEALTHY, Some("1")));
    assert!(
        h.notes().contains("ClusterOperator own is not judged") && h.notes().contains("circle"),
        "{}",
        h.notes()
    );
}

#[test]
fn only_the_metadata_is_asked_for_where_nothing_else_is_read() {
    let health =
        [serde_json::from_value(json!({"group": "example.com", "kind": "Topic", "ignore": true})).unwrap()];
    let rules = Rules::new(&health).unwrap();
    let of_core = |kind, expected| Expected { kind: GroupKind::new("", kind), ..expected };
    for (expected, metadata_only) in [
        (named("Topic", "a"), true),
        (named("Queue", "a"), false),
        (of_core("Secret", named("Queue", "a")), true),
        (of_core("ConfigMap", named("Queue", "a")), false),
        (of_core("ConfigMap", deployed("Queue", "a")), true),
        (deployed("Service", "a"), false),
    ] {
        let kind = expected.kind.clone();
        let plan = KindPlan { rules: rules.for_kind(&kind), kind, expected: vec![expected] };
        assert_eq!(plan.reads_only_metadata(), metadata_only, "{plan:?}");
    }
}
