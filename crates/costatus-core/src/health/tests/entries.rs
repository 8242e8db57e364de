use super::*;
use crate::health::Basis;
use crate::health::Verdict::{Failed, Healthy, Progressing, Unknown};

fn queue() -> Value {
    json!({
        "metadata": {"generation": 2},
        "spec": {"size": 3, "zones": ["a"]},
        "data": {"tls.crt": "x"},
        "status": {
            "mode": "Open", "size": "3", "depth": 17, "full": false, "flag": "True", "zones": ["a"], "gone": null,
            "note": "all is well", "conditions": conditions("Synced=True/Done Jammed=False Lit=Unknown"),
        },
    })
}

#[test]
fn a_test_holds_or_says_what_it_saw() {
    for (test, expected) in [
        (json!({"condition": "Synced"}), "Healthy: condition Synced is True (Done)"),
        (
            json!({"condition": "Synced", "reasons": ["A", "Done"]}),
            "Healthy: condition Synced is True (Done)",
        ),
        (json!({"condition": "Synced", "reasons": ["A"]}), "Progressing: condition Synced is True (Done)"),
        (json!({"condition": "Jammed"}), "Progressing: condition Jammed is False"),
        (json!({"condition": "Jammed", "status": false}), "Healthy: condition Jammed is False"),
        (json!({"condition": "Lit", "status": "Unknown"}), "Healthy: condition Lit is Unknown"),
        (json!({"condition": "Absent", "status": "False"}), "Progressing: condition Absent is missing"),
        (json!({"field": "status.mode", "in": ["Open"]}), "Healthy: status.mode is Open"),
        (json!({"field": "status.mode", "in": ["open"]}), "Progressing: status.mode is Open"),
        (json!({"field": "status.size", "in": [3]}), "Healthy: status.size is 3"),
        (json!({"field": "status.depth", "in": [0, "1"]}), "Progressing: status.depth is not in [0, 1]"),
        (json!({"field": "status.full", "in": ["false"]}), "Healthy: status.full is false"),
        (json!({"field": "status.flag", "in": [true]}), "Healthy: status.flag is True"),
        (json!({"field": "status.mode", "notIn": ["Shut"]}), "Healthy: status.mode is Open"),
        (json!({"field": "status.absent", "notIn": ["Shut"]}), "Progressing: status.absent is missing"),
        (json!({"field": "status.zones", "notIn": ["b"]}), "Progressing: status.zones is a list or a map"),
        (json!({"field": r#"data["tls.crt"]"#, "exists": true}), r#"Healthy: data["tls.crt"] exists"#),
        (json!({"field": "status.gone", "exists": false}), "Healthy: status.gone is missing"),
        (json!({"field": "status.mode.x", "exists": true}), "Progressing: status.mode.x is missing"),
        (
            json!({"field": "status.size", "equalsField": "spec.size"}),
            "Healthy: status.size equals spec.size",
        ),
        (
            json!({"field": "status.zones", "equalsField": "spec.zones"}),
            "Healthy: status.zones equals spec.zones",
        ),
        (
            json!({"field": "status.depth", "equalsField": "spec.size"}),
            "Progressing: status.depth differs from spec.size",
        ),
        (json!({"field": "status.a", "equalsField": "spec.a"}), "Progressing: status.a is missing"),
    ] {
        let health = json!([{"group": "example.com", "ready": [test]}]);
        assert_eq!(shown(&judged_with(QUEUE, &health, &queue())), expected);
    }
}

#[test]
fn any_failed_test_wins_and_then_every_ready_test_must_hold() {
    let (holds, not) = (json!({"condition": "Synced"}), json!({"condition": "Jammed"}));
    for (ready, failed, expected) in [
        (json!([holds]), json!([not, holds]), (Failed, Basis::Config)),
        (json!([holds, holds]), json!([not]), (Healthy, Basis::Config)),
        (json!([holds, not]), json!([]), (Progressing, Basis::Config)),
        (json!([]), json!([not]), (Healthy, Basis::Conventions)),
    ] {
        let health = json!([{"group": "example.com", "ready": ready, "failed": failed, "messageField": "status.note"}]);
        let judgement = judged_with(QUEUE, &health, &queue());
        assert_eq!((judgement.verdict, judgement.basis), expected, "{health}");
        assert_eq!(&*judgement.message, "all is well");
    }
}

#[test]
fn only_failed_counts_while_the_status_is_about_an_older_generation() {
    let (mut whole, mut one_condition) = (queue(), queue());
    whole["status"]["observedGeneration"] = 1.into();
    one_condition["status"]["conditions"][0]["observedGeneration"] = 1.into();
    for object in [whole, one_condition] {
        let basis = |list: &str| {
            judged_with(QUEUE, &json!([{"group": "example.com", list: [{"condition": "Synced"}]}]), &object)
                .basis
        };
        assert_eq!((basis("ready"), basis("failed")), (Basis::Stale, Basis::Config));
    }
}

#[test]
fn an_entry_for_a_kind_wins_over_one_for_its_group() {
    let health = json!([{"group": "example.com", "kind": "Queue", "ignore": false}, {"group": "example.com", "ignore": true}]);
    assert_eq!(judged_with(QUEUE, &health, &json!({})).verdict, Unknown);
    assert_eq!(judged_with("example.com/Topic", &health, &json!({})).verdict, Healthy);
    assert_eq!(judged_with("example.org/Topic", &health, &json!({})).verdict, Unknown);
    assert!(rules("example.com/Topic", &health).reads_only_metadata());
}

#[test]
fn the_core_groups_tests_never_reach_a_secret() {
    let health =
        json!([{"group": "", "failed": [{"field": "data.key", "exists": true}], "messageField": "data.key"}]);
    let object = json!({"data": {"key": "c2VjcmV0"}});
    assert_eq!(judged_with("Secret", &health, &object), judged("Secret", &json!({})));
    assert!(rules("Secret", &health).reads_only_metadata());
    assert_eq!(judged_with("ConfigMap", &health, &object).verdict, Failed);
}

#[test]
fn the_id_changes_only_with_the_rules_of_its_kind() {
    let id = |group, type_| rules(QUEUE, &json!([{"group": group, "ready": [{"condition": type_}]}])).id();
    assert_eq!(id("example.org", "A"), rules(QUEUE, &json!([])).id());
    assert_ne!(id("example.com", "A"), id("example.com", "B"));
    assert_ne!(rules("Pod", &json!([])).id(), rules("Service", &json!([])).id());
}

#[test]
fn an_entry_is_written_back_as_it_was_given() {
    let given = json!({"group": "", "ignore": false, "ready": [{"field": "a", "in": [], "notIn": [1, 1.5, true, "x"], "status": false}]});
    let entry: costatus_api::HealthRule = serde_json::from_value(given.clone()).unwrap();
    assert_eq!(serde_json::to_value(entry).unwrap(), given);
}
