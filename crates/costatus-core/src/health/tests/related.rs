//! The kinds whose verdicts depend on other objects.

use std::sync::Arc;

use super::*;
use crate::decode::Decode;
use crate::health::Verdict::{Failed, Healthy, Progressing, Suspended, Unknown};
use crate::health::{Related, RelatedKind, RelatedObjects};

/// Answers each lookup of `judgement` from `objects`, and resolves it.
fn resolved_in(mut related: RelatedObjects, judgement: &Judgement, objects: &[Value]) -> Judgement {
    for lookup in judgement.lookups() {
        let kind = lookup.kind.resource().kind;
        let objects = objects.iter().filter(|object| object["kind"] == kind);
        related.set(lookup, objects.map(|it| Arc::new(Related::decode(&kind, &it.to_string()).unwrap())));
    }
    let resolved = judgement.resolve(&related);
    assert_eq!(resolved.lookups(), []);
    resolved
}

fn resolved(judgement: &Judgement, objects: &[Value]) -> Judgement {
    resolved_in(RelatedObjects::default(), judgement, objects)
}

fn service(type_: &str, addresses: &Value) -> Value {
    json!({
        "kind": "Service",
        "metadata": {"namespace": "shop", "name": "web"},
        "spec": {"type": type_},
        "status": {"loadBalancer": {"ingress": addresses}},
    })
}

fn slice(service: &str, ready: Option<bool>) -> Value {
    let labels = json!({"kubernetes.io/service-name": service});
    json!({"kind": "EndpointSlice", "metadata": {"labels": labels}, "endpoints": [{"conditions": {"ready": ready}}]})
}

#[test]
fn a_named_service_needs_a_ready_endpoint() {
    let judgement = judged("Service", &service("ClusterIP", &json!(null)));
    for (slices, expected) in [
        (vec![], Failed),
        (vec![slice("www", Some(true)), slice("web", Some(false)), slice("db", Some(true))], Failed),
        (vec![slice("web", Some(false)), slice("web", Some(true))], Healthy),
        (vec![slice("web", None)], Healthy),
    ] {
        assert_eq!(resolved(&judgement, &slices).verdict, expected, "{slices:?}");
    }
    assert_eq!(resolved(&judged("Service", &service("ExternalName", &json!(null))), &[]).verdict, Healthy);
}

#[test]
fn a_service_is_unknown_without_evidence_of_its_endpoints() {
    let judgement = judged("Service", &service("ClusterIP", &json!(null)));
    assert_eq!(judgement.resolve(&RelatedObjects::default()).verdict, Unknown);
    assert_eq!(resolved_in(RelatedObjects::partial(), &judgement, &[slice("db", None)]).verdict, Unknown);
}

#[test]
fn a_service_of_a_bundle_needs_only_its_address() {
    for (type_, addresses, expected) in [
        ("ClusterIP", json!(null), Healthy),
        ("LoadBalancer", json!([]), Progressing),
        ("LoadBalancer", json!([{"ip": "192.0.2.1"}]), Healthy),
    ] {
        let named = judged("Service", &service(type_, &addresses));
        assert_eq!((named.in_a_bundle().verdict, named.in_a_bundle().lookups()), (expected, vec![]));
        assert_eq!(resolved(&named, &[slice("web", None)]).verdict, expected);
    }
}

#[test]
fn a_webhook_needs_each_service_that_it_fails_closed_on() {
    let (web, external) = (service("ClusterIP", &json!(null)), service("ExternalName", &json!(null)));
    let up = "Healthy: each Service that it fails closed on has a ready endpoint";
    for (policy, objects, expected) in [
        (Some("Ignore"), vec![], "Healthy: it fails closed on no Service"),
        (None, vec![], "Failed: Service shop/web does not exist"),
        (
            Some("Fail"),
            vec![web.clone(), slice("web", Some(false))],
            "Failed: Service shop/web has no ready endpoint",
        ),
        (Some("Fail"), vec![web, slice("web", Some(true))], up),
        (Some("Fail"), vec![external], up),
    ] {
        let hook = json!({"failurePolicy": policy, "clientConfig": {"service": {"namespace": "shop", "name": "web"}}});
        let object = json!({"webhooks": [{"clientConfig": {"url": "https://example.invalid"}}, hook]});
        let judgement = judged("admissionregistration.k8s.io/ValidatingWebhookConfiguration", &object);
        assert_eq!(shown(&resolved(&judgement, &objects)), expected);
    }
}

#[test]
fn a_claim_may_wait_for_its_first_consumer() {
    let classes = [("late", "WaitForFirstConsumer"), ("now", "Immediate")].map(
        |(name, mode)| json!({"kind": "StorageClass", "metadata": {"name": name}, "volumeBindingMode": mode}),
    );
    let class = |name| json!({"storageClassName": name});
    for (phase, spec, annotations, expected) in [
        ("Bound", class("now"), json!({}), Healthy),
        ("Lost", class("late"), json!({}), Failed),
        ("Pending", class("late"), json!({}), Healthy),
        ("Pending", class("now"), json!({"volume.beta.kubernetes.io/storage-class": "late"}), Healthy),
        ("Pending", class("late"), json!({"volume.kubernetes.io/selected-node": "a"}), Progressing),
        ("Pending", json!({"storageClassName": "late", "volumeName": "a"}), json!({}), Progressing),
        ("Pending", class("now"), json!({}), Progressing),
        ("Pending", class("absent"), json!({}), Progressing),
        ("Pending", json!({}), json!({}), Progressing),
    ] {
        let claim =
            json!({"metadata": {"annotations": annotations}, "spec": spec, "status": {"phase": phase}});
        let judgement = judged("PersistentVolumeClaim", &claim).in_a_bundle();
        assert!(
            judgement
                .lookups()
                .iter()
                .all(|it| it.kind == RelatedKind::StorageClass && it.namespace.is_none())
        );
        assert_eq!(resolved(&judgement, &classes).verdict, expected, "{claim}");
    }
}

fn at(hour: u8) -> String {
    format!("2026-03-01T{hour:02}:00:00Z")
}

fn cron_job(active: &Value, scheduled: Option<u8>, succeeded: Option<u8>) -> Value {
    let status = json!({"active": active, "lastScheduleTime": scheduled.map(at), "lastSuccessfulTime": succeeded.map(at)});
    json!({"metadata": {"name": "backup", "uid": "1"}, "status": status})
}

fn run(owner_uid: &str, result: &str, hour: u8) -> Value {
    let owner = json!({"kind": "CronJob", "name": "backup", "uid": owner_uid});
    let condition =
        json!({"type": result, "status": "True", "lastTransitionTime": at(hour), "message": "too slow"});
    json!({"kind": "Job", "metadata": {"name": "backup-1", "ownerReferences": [owner]}, "status": {"conditions": [condition]}})
}

#[test]
fn a_cron_job_has_failed_from_a_failed_run_until_one_succeeds() {
    let (idle, busy) = (json!([]), json!([{"name": "backup-2"}]));
    for (object, jobs, verdict, since) in [
        (cron_job(&idle, None, None), vec![], Healthy, None),
        (cron_job(&idle, Some(2), Some(3)), vec![], Healthy, Some(3)),
        (cron_job(&idle, Some(4), Some(3)), vec![], Failed, Some(4)),
        (cron_job(&idle, Some(4), None), vec![], Failed, Some(4)),
        (cron_job(&idle, Some(4), Some(3)), vec![run("1", "Complete", 5)], Healthy, Some(5)),
        (cron_job(&busy, Some(6), Some(3)), vec![], Healthy, Some(3)),
        (cron_job(&busy, Some(6), Some(3)), vec![run("1", "Failed", 5)], Failed, Some(5)),
        (cron_job(&busy, Some(6), Some(3)), vec![run("1", "Failed", 2)], Healthy, Some(3)),
        (cron_job(&busy, Some(6), Some(3)), vec![run("other", "Failed", 5)], Healthy, Some(3)),
        (json!({"spec": {"suspend": true}}), vec![], Suspended, None),
    ] {
        let judgement = resolved(&judged("batch/CronJob", &object), &jobs);
        let expected = (verdict, since.map(|hour| at(hour).parse().unwrap()));
        assert_eq!((judgement.verdict, judgement.since), expected, "{object} {jobs:?}");
    }
}

#[test]
fn a_failed_cron_job_names_the_run() {
    let judgement = judged("batch/CronJob", &cron_job(&json!([]), Some(4), None));
    assert_eq!(&*resolved(&judgement, &[run("1", "Failed", 5)]).message, "Job backup-1: too slow");
}
