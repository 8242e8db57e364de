use std::time::{Duration, Instant};

use kube_core::GroupVersion;
use serde_json::json;

use super::rig::*;
use crate::config::{ObjectId, Record};
use crate::decode::Decode;
use crate::plan::*;

type Edit = fn(&mut LiveMetadata);

#[test]
fn objects_are_applied_after_what_they_need() {
    let bundle = [
        "ValidatingWebhookConfiguration/a",
        "Deployment/a",
        "RoleBinding/a",
        "Thing/a",
        "Secret/a",
        "ServiceAccount/a",
        "Namespace/ns",
    ];
    let writes = Rig::default().reconcile(&config(deploying(&bundle)), CAUGHT_UP).writes;
    let kinds: Vec<_> = writes.iter().filter_map(|write| write.split([' ', '/']).nth(1)).collect();
    assert_eq!(
        kinds,
        [
            "Namespace",
            "ServiceAccount",
            "Thing",
            "Secret",
            "RoleBinding",
            "Deployment",
            "ValidatingWebhookConfiguration"
        ]
    );
}

#[test]
fn an_object_is_written_only_if_its_metadata_shows_a_difference() {
    let write = &["apply Deployment/a"][..];
    let table: [(&str, Edit, &[&str], Option<&str>); 8] = [
        ("untouched", |_| {}, &[], None),
        ("scaled", |live| live.generation = Some(9), &[], None),
        ("a field taken", |live| live.owned_fields.clear(), write, None),
        ("rolled back", |live| live.digest = Some("older".into()), write, None),
        ("created again", |live| live.uid = "another".into(), write, None),
        ("nobody's", |live| *live = LiveMetadata::default(), write, None),
        (
            "another config's",
            |live| live.owner = Some("config/other".into()),
            &[],
            Some("it belongs to config/other; take it out of one of the two bundles"),
        ),
        (
            "terminating",
            |live| live.terminating = true,
            &[],
            Some("it has been deleted, and a finalizer still holds it"),
        ),
    ];
    for (case, edit, writes, failure) in table {
        let mut rig = Rig::installed(&["Deployment/a"]);
        edit(rig.live_mut("Deployment/a"));
        let reconciled = rig.reconcile(&config(deploying(&["Deployment/a"])), CAUGHT_UP);
        assert_eq!(reconciled.writes, writes, "{case}");
        assert_eq!(reconciled.needs_retry, failure.is_some(), "{case}");
        assert!(
            failure.is_none_or(|cause| reconciled.says(&format!("Deployment ns/a: {cause}"))),
            "{reconciled:?}"
        );
    }
}

#[test]
fn a_workload_whose_apply_landed_unrecorded_is_applied_again() {
    let mut rig = Rig::installed(&["Deployment/a=1"]);
    let (before, upgrade) = (rig.record.clone(), config(deploying(&["Deployment/a=2"])));
    rig.reconcile(&upgrade, CAUGHT_UP);
    rig.record = before;
    // The new manifest sets the same fields, so only the recorded digest tells.
    rig.record.inventory[0].fields = rig.live_mut("Deployment/a").owned_fields.clone();
    assert_eq!(rig.reconcile(&upgrade, CAUGHT_UP).writes, ["apply Deployment/a"]);
}

#[test]
fn a_job_is_replaced_only_when_it_changes() {
    const EXPIRING: &str = "Job/a=ttlSecondsAfterFinished";
    for (installed, is_gone, wanted, writes) in [
        ("Job/a=1", false, "Job/a=2", &["delete Job/a", "apply Job/a"][..]),
        ("Job/a=1", false, "Job/a=1", &[]),
        ("Job/a=1", true, "Job/a=1", &["apply Job/a"]),
        (EXPIRING, true, EXPIRING, &[]),
        ("Job/a=1", true, EXPIRING, &["apply Job/a"]),
    ] {
        let mut rig = Rig::installed(&[installed]);
        rig.live.retain(|_, _| !is_gone);
        assert_eq!(
            rig.reconcile(&config(deploying(&[wanted])), CAUGHT_UP).writes,
            writes,
            "{installed} {wanted}"
        );
    }
}

#[test]
fn a_job_that_its_ttl_is_deleting_is_no_failure() {
    for (job, has_failed) in [("Job/a=ttlSecondsAfterFinished", false), ("Job/a=1", true)] {
        let mut rig = Rig::installed(&[job]);
        rig.live_mut("Job/a").terminating = true;
        let reconciled = rig.reconcile(&config(deploying(&[job])), CAUGHT_UP);
        assert_eq!((reconciled.writes.len(), !reconciled.findings.is_empty()), (0, has_failed), "{job}");
    }
}

#[test]
fn one_objects_failure_holds_the_version_and_stops_no_other() {
    let reconciled = Rig::default().reconcile(&config(deploying(&["Unserved/a", "Secret/a"])), CAUGHT_UP);
    assert_eq!(reconciled.writes, ["apply Secret/a"]);
    assert_eq!(reconciled.verdicts(), ["Degraded ApplyError", "Startup Startup", "Waiting Deploying"]);
    assert!(reconciled.says(
        "Unserved ns/a: the cluster does not serve Unserved in example.com/v1; install its CRD, or add that to the bundle"
    ));
}

#[test]
fn a_pending_object_holds_the_version_and_the_prunes_and_is_not_missing() {
    let mut rig = Rig::installed(&["Secret/old"]);
    rig.slow.insert(id("Deployment/a"));
    let reconciled = rig.reconcile(&config(deploying(&["Deployment/a"])), CAUGHT_UP);
    assert_eq!(reconciled.verdicts(), ["Startup Startup", "Waiting Deploying", "Note Deploying"]);
    assert_eq!(
        (reconciled.waits, reconciled.expectations.workloads),
        (Some(PruneWait::Applying), Vec::new())
    );
}

#[test]
fn a_failure_stands_while_its_retry_is_pending_also_after_a_restart() {
    let (mut rig, bundle) = (Rig::default(), config(deploying(&["Secret/a"])));
    rig.refused.insert(id("Secret/a"));
    rig.reconcile(&bundle, CAUGHT_UP);
    rig.slow.insert(id("Secret/a"));
    assert!(rig.reconcile(&bundle, CAUGHT_UP).says("Secret ns/a: no"));
    rig.restart();
    rig.history.resume_failure("Secret ns/a", "Secret ns/a: no", true, Instant::now());
    assert!(rig.reconcile(&bundle, CAUGHT_UP).says("Secret ns/a: no"));
}

#[test]
fn an_undo_from_before_our_last_apply_waits_for_the_next_write() {
    for (generation, writes) in [(1, &[][..]), (2, &["apply Deployment/a"])] {
        let mut rig = Rig::installed(&["Deployment/a"]);
        let live = rig.live_mut("Deployment/a");
        (live.has_undo, live.generation) = (true, Some(generation));
        assert_eq!(rig.reconcile(&config(deploying(&["Deployment/a"])), CAUGHT_UP).writes, writes);
    }
}

#[test]
fn an_object_that_its_config_has_dropped_is_taken() {
    let mut rig = Rig::installed(&["Secret/a"]);
    rig.live_mut("Secret/a").owner = Some("config/other".into());
    rig.dropped_by_others.insert(id("Secret/a"));
    assert_eq!(rig.reconcile(&config(deploying(&["Secret/a"])), CAUGHT_UP).writes, ["apply Secret/a"]);
}

#[test]
fn a_bundle_is_refused_only_if_its_record_would_not_fit() {
    for (count, fits) in [(5000, true), (7000, false)] {
        let objects: Vec<_> =
            (0..count).map(|at| object(id(&format!("ConfigMap/c-{at}")), &json!({}))).collect();
        let (config, placement) = (config(deploying(&[])), place(&objects, &discovered(&objects)).unwrap());
        let change = Rig::default().accept(&config).unwrap();
        let checked = change.check_bundle(&Record::default(), &Rendered::default(), &placement);
        assert_eq!(checked.is_ok(), fits, "{checked:?}");
    }
}

#[test]
fn the_record_holds_no_digest_of_a_secret() {
    let record = Rig::installed(&["Secret/a", "Deployment/a"]).record;
    let with_digest = record.inventory.iter().filter(|item| !item.digest.is_empty());
    assert_eq!(with_digest.map(|item| &item.id.kind).collect::<Vec<_>>(), ["Deployment"]);
}

#[test]
fn a_kind_that_the_bundle_defines_needs_no_discovery() {
    let crd =
        json!({"group": "example.com", "scope": "Cluster", "names": {"kind": "Unserved", "plural": "us"}});
    let objects = [object(id("Unserved/a"), &json!({})), object(id("CustomResourceDefinition/us"), &crd)];
    assert_eq!(
        DiscoveredKinds::<()>::default().to_discover(&objects),
        [GroupVersion::gv("apiextensions.k8s.io", "v1")]
    );
    let placement = place(&objects, &discovered(&objects)).unwrap();
    let placed = placement.placed.last().unwrap();
    assert_eq!((placed.id.to_string().as_str(), placed.resource.plural.as_str()), ("Unserved a", "us"));
}

#[test]
fn a_failed_discovery_is_told_from_an_unserved_kind_and_forgets_nothing() {
    let objects = ["Thing/a", "Unserved/a", "Secret/a"].map(|name| object(id(name), &json!({})));
    let (mut kinds, group) = (discovered(&objects), GroupVersion::gv("example.com", "v1"));
    assert_eq!(kinds.to_discover(&objects), std::slice::from_ref(&group));
    assert_eq!(kinds.error(&objects[1]), None);
    kinds.insert(&group, Err("no answer"));
    assert_eq!(kinds.error(&objects[1]), Some(&"no answer"));
    assert_eq!(place(&objects, &kinds).unwrap().placed.len(), 2);
    kinds.insert(&group, Ok(Vec::new()));
    assert_eq!(kinds.error(&objects[1]), None);
}

#[test]
fn a_namespace_that_does_not_fit_the_kind_is_a_fault_of_the_bundle() {
    let in_namespace = |name, namespace: Option<&str>| {
        object(ObjectId { namespace: namespace.map(str::to_owned), ..id(name) }, &json!({}))
    };
    for (objects, message) in [
        (
            vec![in_namespace("Secret/a", None)],
            "b/all.yaml:3: Secret a has no namespace; set metadata.namespace, or spec.bundle.namespace in the config",
        ),
        (
            vec![in_namespace("Namespace/a", None), in_namespace("Namespace/a", Some("x"))],
            "b/all.yaml:3: Namespace a is in the bundle twice",
        ),
    ] {
        assert_eq!(place(&objects, &discovered(&objects)).unwrap_err().to_string(), message);
    }
}

/// Runs `test` on the apply of one object that has never been applied.
fn with_apply<T>(name: &str, content: u32, test: impl FnOnce(&Apply) -> T) -> T {
    let objects = [object(id(name), &json!(content))];
    let placement = place(&objects, &discovered(&objects)).unwrap();
    let config = config(deploying(&[name]));
    let mut plan = Plan::new(&config, Record::default(), Rig::default().accept(&config));
    test(&plan.applies(&Rendered::default(), &placement)[0])
}

#[test]
fn a_later_generation_calls_for_a_reconcile_only_on_a_workload() {
    for (name, still_matches) in [("Deployment/a", false), ("Thing/a", true)] {
        with_apply(name, 0, |apply| {
            let digest = Some(apply.object.digest.clone());
            let owner = Some(format!("config/{NAME}"));
            let written = LiveMetadata {
                uid: "1".into(),
                generation: Some(1),
                owner,
                digest,
                ..LiveMetadata::default()
            };
            let outcome = ApplyOutcome::Written { live: written.clone(), gained_fields: Vec::new() };
            let expected = apply.expected_after(&outcome).unwrap();
            assert!(expected.matches(&written), "{name}");
            assert_eq!(
                expected.matches(&LiveMetadata { generation: Some(2), ..written }),
                still_matches,
                "{name}"
            );
        });
    }
}

#[test]
fn a_fight_is_eight_writes_of_one_manifest_in_quick_succession() {
    for (case, writes, seconds_apart, manifests, is_fight) in [
        ("a fight", 8, 14, 1, true),
        ("too few", 7, 1, 1, false),
        ("too slow", 8, 15, 1, false),
        ("edits of the config", 8, 1, 2, false),
    ] {
        let (mut history, start) = (History::default(), Instant::now());
        let mut fights = Vec::new();
        for write in 0..writes {
            let now = start + Duration::from_secs(seconds_apart) * write;
            fights = with_apply("Secret/a", write % manifests, |apply| {
                let gained_fields = vec![r#"data["ca.crt"]"#.into()];
                let written = ApplyOutcome::Written { live: LiveMetadata::default(), gained_fields };
                history.failures(&[(apply, written)], now)
            });
        }
        let entry = r#"{kind: Secret, name: "a", fields: ['data["ca.crt"]']}"#;
        let expected =
            is_fight.then(|| ApplyFailure::of_object(&id("Secret/a"), Cause::Fight(Some(entry.into()))));
        assert_eq!(fights, Vec::from_iter(expected), "{case}");
    }
}

#[test]
fn a_published_fight_outlives_a_restart_until_it_has_been_calm() {
    let (mut history, start) = (History::default(), Instant::now());
    let stored =
        "Secret ns/a: another writer keeps changing it; take the fields that it sets out of the bundle";
    history.resume_failure("Secret ns/a", stored, true, start);
    history.resume_failure("Secret ns/b", "Secret ns/b: it is being replaced", true, start);
    let fight =
        ApplyFailure::of_object(&id("Secret/a"), Cause::Published(stored["Secret ns/a: ".len()..].into()));
    assert_eq!(history.failures(&[], start + Duration::from_secs(14)), [fight]);
    assert_eq!(history.failures(&[], start + Duration::from_secs(15)), []);
}

/// Records hold this digest. If it were computed in another way, an upgrade would apply everything anew.
#[test]
fn the_digest_of_owned_fields_covers_only_our_apply_in_sorted_order() {
    let entry = |manager, operation, subresource: Option<&str>, fields| json!({"manager": manager, "operation": operation, "subresource": subresource, "fieldsV1": fields});
    let entries = [
        entry("kubectl", "Apply", None, json!({"f:x": {}})),
        entry("costatus", "Update", None, json!({"f:y": {}})),
        entry("costatus", "Apply", Some("status"), json!({"f:z": {}})),
        entry("costatus", "Apply", None, json!({"f:data": {"f:b": {}, "f:a": {}}})),
    ];
    let live = LiveMetadata::decode("Secret", &json!({"metadata": {"managedFields": entries}}).to_string());
    assert_eq!(live.unwrap().owned_fields, "735f2b222bb06b43");
}
