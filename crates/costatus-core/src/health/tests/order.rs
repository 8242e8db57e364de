use super::*;
use crate::health::Basis;
use crate::health::Verdict::{Failed, Healthy, Progressing, Suspended, Unknown};

#[test]
fn the_first_rule_that_applies_gives_the_verdict() {
    let job = |deleted: bool, status: &str| {
        let metadata = json!({"deletionTimestamp": deleted.then_some("2026-03-01T10:00:00Z")});
        json!({"metadata": metadata, "spec": {"suspend": true}, "status": {"conditions": conditions(status)}})
    };
    let ignore = json!([{"group": "batch", "ignore": true}]);
    let failed = json!([{"group": "batch", "failed": [{"condition": "Jammed"}]}]);
    for (health, object, expected) in [
        (&ignore, job(true, "Failed=True"), (Healthy, Basis::Ignored)),
        (&failed, job(true, "Complete=True Jammed=True"), (Healthy, Basis::JobResult)),
        (&failed, job(true, "Jammed=True"), (Progressing, Basis::Deleting)),
        (&failed, job(false, "Jammed=True"), (Failed, Basis::Config)),
        (&failed, job(false, "Ready=True"), (Suspended, Basis::BuiltIn)),
    ] {
        let judgement = judged_with("batch/Job", health, &object);
        assert_eq!((judgement.verdict, judgement.basis), expected, "{object}");
    }
}

#[test]
fn most_built_in_kinds_of_a_bundle_only_have_to_exist() {
    let object = with_conditions("Ready=False/Error");
    for (kind, only_exists) in [
        ("ConfigMap", true),
        ("Secret", true),
        ("batch/CronJob", true),
        ("networking.k8s.io/Ingress", true),
        ("admissionregistration.k8s.io/MutatingWebhookConfiguration", true),
        ("Pod", false),
        ("PersistentVolumeClaim", false),
        ("batch/Job", false),
        ("apiextensions.k8s.io/CustomResourceDefinition", false),
        ("apiregistration.k8s.io/APIService", false),
        ("gateway.networking.k8s.io/Gateway", false),
        ("snapshot.storage.k8s.io/VolumeSnapshot", false),
        (QUEUE, false),
    ] {
        assert_eq!(rules(kind, &json!([])).only_has_to_exist_in_a_bundle(), only_exists, "{kind}");
        let judgement = judged(kind, &object).in_a_bundle();
        assert_eq!(judgement.verdict == Healthy, only_exists, "{kind}");
        assert_eq!(judgement.lookups(), []);
    }
}

#[test]
fn a_configs_tests_apply_in_a_bundle_too() {
    let health = json!([{"group": "", "kind": "ConfigMap", "ready": [{"field": "data.a", "exists": true}]}]);
    assert!(!rules("ConfigMap", &health).only_has_to_exist_in_a_bundle());
    assert_eq!(judged_with("ConfigMap", &health, &json!({})).in_a_bundle().verdict, Progressing);
}

#[test]
fn a_named_config_map_or_secret_is_unknown() {
    for kind in ["ConfigMap", "Secret"] {
        assert_eq!(judged(kind, &json!({"data": {"phase": "Ready"}})).verdict, Unknown);
    }
}

#[test]
fn odd_shapes_are_unknown() {
    for json in [
        "",
        "[]",
        "null",
        r#"{"status": {"phase": "Ready""#,
        r#"{"status": "Ready", "metadata": 1, "spec": []}"#,
        r#"{"status": {"conditions": {"type": "Ready"}, "phase": 1, "ready": "yes"}}"#,
        r#"{"status": {"conditions": [null, 1, [], {}, {"type": 1, "status": {}}]}}"#,
        r#"{"status": {"phase": "\ud800", "replicas": 1e999, "readyReplicas": 1}}"#,
    ] {
        assert_eq!(judge(&rules(QUEUE, &json!([])), json).verdict, Unknown, "{json}");
    }
    assert_eq!(judged("Pod", &json!({"metadata": {}, "status": {"conditions": 1}})).verdict, Unknown);
}

#[test]
fn depth_is_no_obstacle() {
    let deep = format!("{}1{}", r#"{"properties":"#.repeat(70_000), "}".repeat(70_000));
    let json = format!(
        r#"{{"spec":{deep},"status":{{"x":{deep},"conditions":{}}}}}"#,
        conditions("Established=True")
    );
    for kind in ["apiextensions.k8s.io/CustomResourceDefinition", QUEUE] {
        assert_eq!(judge(&rules(kind, &json!([])), &json).verdict, Healthy);
    }
}

#[test]
fn an_objects_text_is_escaped_and_bounded() {
    let long = format!("\x1b[2J{}", "é".repeat(5000));
    let ready = json!({"type": "Ready", "status": "False", "reason": long, "message": long});
    let Judgement { signal, message, .. } = judged(QUEUE, &json!({"status": {"conditions": [ready]}}));
    assert!(signal.len() <= 200 && message.len() <= 320);
    assert!(!signal.contains('\x1b') && !message.contains('\x1b'));
}

#[test]
fn a_judgement_is_small() {
    assert!(size_of::<Judgement>() <= 72);
}
