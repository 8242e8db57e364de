use serde_json::json;

use super::rig::*;
use crate::config::{ObjectId, PruneError};
use crate::plan::*;

const EVERY_STAGE: &[&str] =
    &["Namespace/ns", "Secret/a", "Deployment/a", "ValidatingWebhookConfiguration/a", "Thing/a"];

fn removed() -> CurrentConfig {
    config(json!({"managementState": "Removed"}))
}

/// `Secret/old` is stale, and waits for the rollout of `Secret/new`.
fn upgrading() -> Rig {
    let mut rig = Rig::installed(&["Secret/old"]);
    rig.reconcile(&config(deploying(&["Secret/new"])), BEHIND);
    rig
}

#[test]
fn nothing_is_pruned_until_all_else_is_done_and_published() {
    let upgrade = || config(deploying(&["Secret/new"]));
    for (config, published, waits) in [
        (upgrade(), CAUGHT_UP, None),
        (upgrade(), ANSWERED, Some(PruneWait::Precondition(PrunePrecondition::RolledOut(7)))),
        (upgrade(), BEHIND, Some(PruneWait::Precondition(PrunePrecondition::RolledOut(7)))),
        (removed(), ANSWERED, None),
        (removed(), BEHIND, Some(PruneWait::Precondition(PrunePrecondition::Answered(7)))),
        (config(deploying(&["Secret/new", "Unserved/a"])), CAUGHT_UP, Some(PruneWait::ApplyFailed)),
        (config(json!({"bundle": {"name": "absent"}})), CAUGHT_UP, Some(PruneWait::ConfigRefused)),
        (in_state("Unmanaged", &["Secret/new"]), CAUGHT_UP, Some(PruneWait::NotApplied)),
        (CurrentConfig::deleted(NAME), CAUGHT_UP, Some(PruneWait::NotApplied)),
    ] {
        let mut rig = upgrading();
        assert_eq!(rig.reconcile(&config, published).waits, waits, "{config:?}");
        assert_eq!(rig.live.contains_key(&id("Secret/old")), waits.is_some(), "{config:?}");
    }
}

#[test]
fn a_suspended_repair_prunes_nothing() {
    let mut rig = upgrading();
    rig.suspension = Some(Suspension::SecretValueChanged);
    assert_eq!(
        rig.reconcile(&config(deploying(&["Secret/new"])), CAUGHT_UP).waits,
        Some(PruneWait::NotApplied)
    );
}

#[test]
fn only_our_own_objects_are_deleted_and_never_those_that_hold_data() {
    for (name, owner, writes) in [
        ("Secret/a", Some("config/net"), &["delete Secret/a"][..]),
        ("Secret/a", Some("config/other"), &[]),
        ("Secret/a", None, &[]),
        ("Namespace/a", Some("config/net"), &["release Namespace/a"]),
        ("PersistentVolumeClaim/a", Some("config/net"), &["release PersistentVolumeClaim/a"]),
        ("PersistentVolume/a", Some("config/net"), &["release PersistentVolume/a"]),
        ("CustomResourceDefinition/a", Some("config/net"), &["release CustomResourceDefinition/a"]),
    ] {
        let mut rig = Rig::installed(&[name]);
        rig.live_mut(name).owner = owner.map(str::to_owned);
        assert_eq!(rig.reconcile(&removed(), CAUGHT_UP).writes, writes, "{name} {owner:?}");
        assert_eq!(rig.record.inventory, [], "{name} {owner:?}");
    }
}

#[test]
fn an_object_that_will_not_go_holds_up_the_later_stages() {
    let in_order = [
        "delete Thing/a",
        "delete ValidatingWebhookConfiguration/a",
        "delete Deployment/a",
        "delete Secret/a",
        "release Namespace/ns",
    ];
    for (held, refused, writes) in [
        (None, None, &in_order[..]),
        (Some("Thing/a"), None, &in_order[..1]),
        (Some("Deployment/a"), None, &in_order[..3]),
        (None, Some("Deployment/a"), &in_order[..2]),
        // The webhook may be what refuses.
        (None, Some("Thing/a"), &in_order[1..2]),
    ] {
        let mut rig = Rig::installed(EVERY_STAGE);
        rig.held.extend(held.map(id));
        rig.refused.extend(refused.map(id));
        let reconciled = rig.reconcile(&removed(), CAUGHT_UP);
        assert_eq!(reconciled.writes, writes, "{held:?} {refused:?}");
        let is_stuck = held.or(refused).is_some();
        assert_eq!(reconciled.needs_retry, is_stuck);
        assert_eq!(reconciled.verdicts().contains(&"Degraded ApplyError".into()), is_stuck);
    }
}

#[test]
fn a_custom_resource_of_a_kubernetes_group_goes_before_its_controller() {
    let gateway = ObjectId { group: "gateway.networking.k8s.io".into(), ..id("Gateway/a") };
    assert!(gateway.prune_stage() > id("Deployment/a").prune_stage());
}

#[test]
fn an_object_that_was_never_applied_holds_up_nothing() {
    let mut rig = Rig::installed(&["Secret/a", "Thing/a"]);
    rig.record.inventory.iter_mut().filter(|item| item.id.kind == "Thing").for_each(|item| item.uid.clear());
    rig.refused.insert(id("Thing/a"));
    assert_eq!(rig.reconcile(&removed(), CAUGHT_UP).writes, ["delete Secret/a"]);
}

#[test]
fn an_object_that_has_gone_is_no_failure_though_the_gate_has_closed() {
    let (mut rig, upgrade) = (upgrading(), config(deploying(&["Secret/new"])));
    rig.held.insert(id("Secret/old"));
    rig.reconcile(&upgrade, CAUGHT_UP);
    assert_eq!(rig.reconcile(&upgrade, BEHIND).verdicts(), ["Degraded ApplyError", "Note Deploying"]);
    rig.live.remove(&id("Secret/old"));
    assert_eq!(rig.reconcile(&upgrade, BEHIND).findings, []);
}

#[test]
fn any_other_management_state_stops_a_removal_but_deleting_the_config_does_not() {
    for (config, stale) in [
        (in_state("Unmanaged", &[]), &["Deployment ns/a"][..]),
        (config(json!({"bundle": {"name": "absent"}})), &["Deployment ns/a"]),
        (CurrentConfig::deleted(NAME), &["Secret ns/a", "Deployment ns/a"]),
    ] {
        let mut rig = Rig::installed(&["Secret/a", "Deployment/a"]);
        rig.held.insert(id("Deployment/a"));
        rig.reconcile(&removed(), CAUGHT_UP);
        rig.restart();
        rig.reconcile(&config, CAUGHT_UP);
        assert_eq!(
            rig.record.stale_items().map(|item| item.id.to_string()).collect::<Vec<_>>(),
            stale,
            "{config:?}"
        );
    }
}

#[test]
fn a_finished_removal_forgets_what_was_installed() {
    let mut rig = Rig::installed(&["Secret/a"]);
    let waiting = rig.reconcile(&removed(), BEHIND);
    assert!(waiting.says("removing Secret ns/a") && !waiting.is_removed);
    let done = rig.reconcile(&removed(), CAUGHT_UP);
    assert!(done.findings.is_empty() && done.is_removed);
    assert_eq!(
        rig.record.to_json(),
        r#"{"format":1,"accepted":{"spec":{"managementState":"Removed"}},"unsafeChanges":0}"#
    );
}

#[test]
fn a_removal_says_what_stays_until_the_config_changes_again() {
    let mut rig = Rig::installed(&["Namespace/ns", "Secret/a"]);
    assert!(
        rig.reconcile(&removed(), BEHIND)
            .says("removing Secret ns/a; never deleted, so it stays: Namespace ns")
    );
    rig.reconcile(&removed(), CAUGHT_UP);
    rig.restart();
    assert!(rig.reconcile(&removed(), CAUGHT_UP).says("not deleted, so it stays: Namespace ns"));
    assert_eq!(rig.reconcile(&config(deploying(&["Secret/a"])), CAUGHT_UP).findings, []);
}

#[test]
fn an_object_that_another_config_wants_is_never_deleted() {
    for (state, writes, is_listed) in
        [("Managed", &[][..], true), ("Unmanaged", &["release Secret/a"], false)]
    {
        let mut rig = Rig::installed(&["Secret/a"]);
        let spec = serde_json::from_value(json!({"managementState": state})).unwrap();
        rig.heirs.add(&[id("Secret/a")], "other", &spec, [id("Secret/a")].iter());
        let reconciled = rig.reconcile(&removed(), CAUGHT_UP);
        assert_eq!(reconciled.writes, writes, "{state}");
        assert_eq!(reconciled.says("handing over Secret ns/a to config/other"), is_listed, "{state}");
        assert_eq!(rig.record.inventory.len(), usize::from(is_listed), "{state}");
    }
}

#[test]
fn a_file_that_has_become_empty_prunes_nothing_until_it_is_deleted() {
    let (mut rig, rest) = (Rig::installed(&["Secret/a", "Secret/b"]), config(deploying(&["Secret/a"])));
    rig.empty_files.push("b.yaml".into());
    for _ in 0..2 {
        let reconciled = rig.reconcile(&rest, CAUGHT_UP);
        assert_eq!((reconciled.verdicts(), reconciled.writes), (vec!["Held Held".to_owned()], Vec::new()));
        rig.restart();
    }
    rig.empty_files.clear();
    assert_eq!(rig.reconcile(&rest, CAUGHT_UP).writes, ["delete Secret/b"]);
}

#[test]
fn a_file_that_was_empty_before_holds_up_no_prune() {
    let mut rig = Rig::installed(&["Secret/a", "Secret/b"]);
    rig.empty_files.push("placeholder.yaml".into());
    assert_eq!(rig.reconcile(&config(deploying(&["Secret/a", "Secret/b"])), CAUGHT_UP).findings, []);
    assert_eq!(rig.reconcile(&config(deploying(&["Secret/a"])), CAUGHT_UP).writes, ["delete Secret/b"]);
}

#[test]
fn a_prune_error_keeps_its_stored_spelling() {
    for (stored, error) in [
        ("it has been deleted, and a finalizer still holds it", PruneError::Terminating),
        ("can't delete", PruneError::Failed("can't delete".into())),
    ] {
        assert_eq!(serde_json::to_value(&error).unwrap(), stored);
        assert_eq!(serde_json::from_value::<PruneError>(stored.into()).unwrap(), error);
    }
}
