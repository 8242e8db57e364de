use serde_json::json;

use super::rig::*;
use crate::plan::*;
use crate::status::Target;

#[test]
fn the_target_is_the_version_that_the_user_asks_for_even_in_a_refused_config() {
    let bundle = |more| config(with(deploying(&["Secret/a"]), more));
    let version = |text: &str| Target::Version(text.into());
    let workloads = json!({"workloads": [{"kind": "DaemonSet", "namespace": "ns", "name": "a"}]});
    for (config, release, target) in [
        (bundle(json!({"version": "2"})), Some("9"), version("2")),
        (bundle(json!({})), Some("9"), version("9")),
        (bundle(json!({})), None, Target::None),
        (config(workloads), Some("9"), Target::FromLabels),
        (config(json!({"version": "2", "bundle": {"name": "absent"}})), None, version("2")),
        (bundle(json!({"version": "2", "managementState": "Removed"})), None, Target::None),
        (CurrentConfig::deleted(NAME), Some("9"), version("1")),
    ] {
        let mut rig = Rig::default();
        rig.reconcile(&bundle(json!({"version": "1"})), CAUGHT_UP);
        let plan = Plan::new(&config, rig.record.clone(), rig.accept(&config));
        assert_eq!(plan.target(release), target, "{config:?}");
    }
}

#[test]
fn a_workload_is_vouched_for_only_at_a_generation_that_this_reconcile_has_checked() {
    type Setup = fn(&mut Rig);
    let (same, next) = (&["Deployment/a=1"][..], &["Deployment/a=2"][..]);
    let table: [(&str, CurrentConfig, Setup, _); 5] = [
        ("intact", in_state("Managed", same), |_| {}, Some((1, false))),
        (
            "scaled",
            in_state("Managed", same),
            |rig| rig.live_mut("Deployment/a").generation = Some(5),
            Some((5, false)),
        ),
        ("upgraded", in_state("Managed", next), |_| {}, Some((2, true))),
        ("refused", in_state("Managed", next), |rig| rig.refused.extend([id("Deployment/a")]), None),
        ("unmanaged", in_state("Unmanaged", same), |_| {}, None),
    ];
    for (case, config, setup, expected) in table {
        let mut rig = Rig::installed(same);
        setup(&mut rig);
        let workloads = rig.reconcile(&config, CAUGHT_UP).expectations.workloads;
        let applied = workloads[0].1.applied.as_ref().map(|applied| (applied.generation, applied.written));
        assert_eq!(applied, expected, "{case}");
    }
}

#[test]
fn a_workload_is_new_only_if_an_earlier_record_lacks_it() {
    let both = config(deploying(&["Deployment/a", "Deployment/b"]));
    for (mut rig, added) in
        [(Rig::installed(&["Deployment/a"]), [false, true]), (Rig::default(), [false, false])]
    {
        let workloads = rig.reconcile(&both, CAUGHT_UP).expectations.workloads;
        assert_eq!(workloads.iter().map(|(_, expected)| expected.added).collect::<Vec<_>>(), added);
    }
}

#[test]
fn a_stale_object_is_neither_judged_nor_related() {
    let mut rig = Rig::installed(&["Deployment/old", "Namespace/old"]);
    let reconciled = rig.reconcile(&config(deploying(&["Deployment/new", "Namespace/new"])), BEHIND);
    assert!(reconciled.says("to be pruned once the rest has rolled out: Deployment ns/old; never deleted, so it stays: Namespace old"));
    let Expectations { workloads, related_objects, .. } = reconciled.expectations;
    assert_eq!(workloads.iter().map(|(_, expected)| expected.key()).collect::<Vec<_>>(), ["ns/new"]);
    assert_eq!(
        related_objects.into_iter().map(|related| related.name).collect::<Vec<_>>(),
        [NAME, "new", "ns"]
    );
}

#[test]
fn an_invalid_edit_does_not_change_which_network_is_validated() {
    let naming =
        |name, more| config(with(with(deploying(&[]), json!({"clusterConfig": {"name": name}})), more));
    let mut rig = Rig::default();
    assert_eq!(naming("new", json!({"version": ""})).network_name(&rig.record).as_deref(), Some("new"));
    rig.network = Some(costatus_api::NetworkSpec::default());
    rig.reconcile(&naming("old", json!({})), CAUGHT_UP);
    for (config, name) in [
        (naming("new", json!({})), Some("new")),
        (naming("new", json!({"version": ""})), Some("old")),
        (CurrentConfig::deleted(NAME), Some("old")),
        (naming("new", json!({"managementState": "Removed"})), None),
    ] {
        assert_eq!(config.network_name(&rig.record).as_deref(), name, "{config:?}");
    }
}

#[test]
fn an_object_that_only_has_to_exist_is_judged_only_while_nothing_repairs_it() {
    let objects = &["Deployment/web", "ConfigMap/settings", "Job/migrate"];
    for (state, judged) in [("Managed", &["Job"][..]), ("Unmanaged", &["ConfigMap", "Job"]), ("Removed", &[])]
    {
        let resources =
            Rig::installed(objects).reconcile(&in_state(state, objects), BEHIND).expectations.resources;
        assert_eq!(resources.expected.iter().map(|it| &it.kind.kind).collect::<Vec<_>>(), judged, "{state}");
    }
}
