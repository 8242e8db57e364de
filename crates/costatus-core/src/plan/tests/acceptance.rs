use serde_json::{Value, json};

use super::rig::*;
use crate::config::Record;
use crate::plan::*;

const MAP: &[&str] = &["ConfigMap/a"];

fn with_port(port: u32) -> Value {
    json!({"bundle": {"name": "b", "values": {"objects": MAP, "port": port}}})
}

fn refusing_token(rig: &Rig, spec: Value) -> String {
    match rig.accept(&config(spec)) {
        Err(Refusal::Unsafe { change, .. }) => change.token,
        other => panic!("{other:?}"),
    }
}

fn allowing(spec: Value, token: &str) -> CurrentConfig {
    CurrentConfig::new(NAME, 1, Ok(serde_json::from_value(spec).unwrap()), Some(token.to_owned()))
}

#[test]
fn only_a_deleted_config_ends_its_component_and_only_its_own_objects_go_with_it() {
    use ClusterOperatorOwner as Owner;
    let (exists, deleted) = (config(deploying(MAP)), CurrentConfig::deleted(NAME));
    let (operands, none) = (Rig::installed(MAP).record, Record::default());
    for (owner, config, record, expected) in [
        (Owner::ThisConfig, &exists, &none, Lifecycle::Reconcile),
        (Owner::ThisConfig, &deleted, &operands, Lifecycle::Reconcile),
        (Owner::ThisConfig, &deleted, &none, Lifecycle::DeleteClusterOperatorAndRecord),
        (Owner::Deleted, &deleted, &operands, Lifecycle::DeleteRecord),
        (Owner::Deleted, &exists, &none, Lifecycle::StandBy),
        (Owner::Other, &exists, &none, Lifecycle::StandBy),
        (Owner::Other, &deleted, &none, Lifecycle::Stop),
        (Owner::Unknown, &deleted, &none, Lifecycle::StandBy),
    ] {
        assert_eq!(lifecycle(owner, config, record), expected, "{owner:?} {config:?}");
    }
}

#[test]
fn a_refused_config_leaves_the_last_accepted_one_in_force() {
    let invalid = |more| config(with(deploying(&["ConfigMap/b"]), more));
    let repair = &["apply ConfigMap/a"][..];
    for (config, reason, writes) in [
        (invalid(json!({"version": ""})), Some("InvalidOperatorConfig"), repair),
        (CurrentConfig::new(NAME, 2, Err("spec.x".into()), None), Some("InvalidOperatorConfig"), repair),
        (config(json!({"bundle": {"name": "absent"}})), Some("RenderError"), repair),
        (config(with_port(2)), Some("UnsafeChange"), repair),
        (invalid(json!({"clusterConfig": {}})), None, repair),
        (invalid(json!({"version": "", "managementState": "Unmanaged"})), Some("InvalidOperatorConfig"), &[]),
        (CurrentConfig::deleted(NAME), Some("NoOperatorConfig"), &[]),
    ] {
        let mut rig = Rig::installed(MAP);
        let in_force = rig.record.accepted.clone();
        rig.live.clear();
        let reconciled = rig.reconcile(&config, CAUGHT_UP);
        let degraded = reason.map(|reason| format!("Degraded {reason}"));
        assert_eq!(
            reconciled.verdicts(),
            degraded.into_iter().chain(["Held Held".into()]).collect::<Vec<_>>()
        );
        assert_eq!(reconciled.writes, writes, "{config:?}");
        assert_eq!(rig.record.accepted, in_force, "{config:?}");
    }
}

#[test]
fn a_first_config_that_is_refused_installs_nothing() {
    let mut rig = Rig::default();
    let reconciled = rig.reconcile(&config(json!({"bundle": {"name": "absent"}})), CAUGHT_UP);
    assert_eq!(reconciled.verdicts(), ["Degraded RenderError", "Startup Startup"]);
    assert_eq!(rig.record, Record::default());
}

#[test]
fn a_token_allows_its_unsafe_change_once() {
    let mut rig = Rig::default();
    rig.reconcile(&config(with_port(1)), CAUGHT_UP);
    let there = refusing_token(&rig, with_port(2));
    assert!(rig.accept(&allowing(with_port(3), &there)).is_err());
    assert_eq!(rig.reconcile(&allowing(with_port(2), &there), CAUGHT_UP).findings, []);
    let back = refusing_token(&rig, with_port(1));
    assert_eq!(rig.reconcile(&allowing(with_port(1), &back), CAUGHT_UP).findings, []);
    assert!(rig.accept(&allowing(with_port(2), &there)).is_err());
}

#[test]
fn dropping_the_bundle_lets_an_unsafe_change_through_only_once_its_objects_are_gone() {
    let watching = config(json!({"workloads": [{"kind": "DaemonSet", "namespace": "ns", "name": "a"}]}));
    for (published, admitted) in [(BEHIND, false), (CAUGHT_UP, true)] {
        let mut rig = Rig::default();
        rig.reconcile(&config(with_port(1)), CAUGHT_UP);
        rig.reconcile(&watching, published);
        assert_eq!(rig.accept(&config(with_port(2))).is_ok(), admitted, "{published:?}");
    }
}

#[test]
fn an_invalid_network_leaves_its_last_valid_values_in_force() {
    let config = config(with(deploying(MAP), json!({"clusterConfig": {}})));
    let mut rig = Rig::default();
    assert_eq!(rig.accept(&config).unwrap_err(), Refusal::NoClusterConfig);
    rig.network = Some(serde_json::from_value(json!({"networkType": "A"})).unwrap());
    rig.reconcile(&config, CAUGHT_UP);
    let last_valid = rig.network.take();
    assert_eq!(rig.accept(&config).unwrap().recorded.cluster, last_valid);
}

#[test]
fn unmanaged_holds_back_only_a_config_that_deploys() {
    let watching = json!({"managementState": "Unmanaged", "workloads": [{"kind": "DaemonSet", "namespace": "ns", "name": "a"}]});
    for (mut rig, config, verdicts) in [
        (Rig::installed(MAP), in_state("Unmanaged", &["ConfigMap/b"]), &["Held Held"][..]),
        (Rig::installed(MAP), config(watching.clone()), &["Held Held"]),
        (Rig::default(), in_state("Unmanaged", MAP), &["Startup Startup", "Held Held"]),
        (Rig::default(), config(watching), &[]),
    ] {
        let reconciled = rig.reconcile(&config, CAUGHT_UP);
        assert_eq!(reconciled.verdicts(), verdicts, "{config:?}");
        assert_eq!(reconciled.writes, [""; 0], "{config:?}");
    }
}

#[test]
fn a_suspended_repair_is_told_under_the_refusal_that_led_to_it() {
    for (spec, verdicts) in [
        (
            json!({"bundle": {"name": "absent"}}),
            &["Degraded RenderError", "Degraded RenderError", "Held Held"][..],
        ),
        (with(deploying(MAP), json!({"clusterConfig": {}})), &["Held Held", "Held Held"]),
    ] {
        let mut rig = Rig::installed(MAP);
        rig.suspension = Some(Suspension::BundleChanged);
        let reconciled = rig.reconcile(&config(spec), CAUGHT_UP);
        assert_eq!(reconciled.verdicts(), verdicts);
        assert!(reconciled.says(
            "repair is suspended, because the bundle's files have changed since the last accepted config"
        ));
    }
}
