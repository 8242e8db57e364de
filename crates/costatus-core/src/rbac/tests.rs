use std::collections::BTreeMap;

use costatus_api::OperatorConfigSpec;
use k8s_openapi::api::rbac::v1::PolicyRule;
use kube_core::{ApiResource, GroupVersion, ObjectMeta};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::escalation::role_id;
use super::*;
use crate::config::{Accepted, Item, ObjectId, Record};
use crate::health::GroupKind;
use crate::plan::{DiscoveredKinds, LiveMetadata, Location, Rendered, RenderedObject, ServedKind, place};

fn served(group: &str, kind: &str) -> ServedKind {
    let cluster_scoped =
        kind.starts_with("Cluster") || kind.ends_with("Configuration") || kind == "Namespace";
    let resource = ApiResource::from_gvk(&GroupVersion::gv(group, "v1").with_kind(kind));
    ServedKind { resource, namespaced: !cluster_scoped }
}

/// From `Kind.group namespace/name`.
fn id(text: &str) -> ObjectId {
    let (kind, key) = text.split_once(' ').unwrap();
    let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
    let group = if group == "rbac" { RBAC_GROUP } else { group };
    let (namespace, name) = key.split_once('/').map_or((None, key), |(left, right)| (Some(left), right));
    ObjectId {
        group: group.into(),
        kind: kind.into(),
        namespace: namespace.map(Into::into),
        name: name.into(),
    }
}

/// From `verb,verb resource.group name,name`, where the names may be left out.
fn rule(text: &str) -> PolicyRule {
    let list = |text: &str| text.split(',').map(str::to_owned).collect::<Vec<_>>();
    let words: Vec<_> = text.split(' ').collect();
    let (resources, group) = words[1].split_once('.').unwrap_or((words[1], ""));
    PolicyRule {
        verbs: list(words[0]),
        api_groups: Some(list(if group == "rbac" { RBAC_GROUP } else { group })),
        resources: Some(list(resources)),
        resource_names: words.get(2).map(|names| list(names)),
        non_resource_urls: None,
    }
}

/// From rules that each may start with `namespace: `.
fn permissions(lines: &[&str]) -> Permissions {
    let mut all = Permissions::default();
    for line in lines {
        let (namespace, text) =
            line.split_once(": ").map_or((None, *line), |(left, right)| (Some(left), right));
        all.merge(Permissions::from_rules(&[rule(text)], namespace).unwrap());
    }
    all
}

fn role(rules: &[&str]) -> Value {
    json!({"rules": rules.iter().map(|text| rule(text)).collect::<Vec<_>>()})
}

fn aggregated() -> Value {
    json!({"aggregationRule": {"clusterRoleSelectors": [{}]}, "rules": [rule("get secrets")]})
}

fn binding(kind: &str, name: &str) -> Value {
    json!({"roleRef": {"apiGroup": RBAC_GROUP, "kind": kind, "name": name}})
}

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

#[derive(Default)]
struct Case {
    spec: OperatorConfigSpec,
    objects: Vec<RenderedObject>,
    record: Record,
    live: LiveRoles,
    live_metadata: BTreeMap<ObjectId, LiveMetadata>,
}

impl Case {
    fn spec(spec: Value) -> Self {
        Self { spec: serde_json::from_value(spec).unwrap(), ..Self::default() }
    }

    fn bundle() -> Self {
        Self::spec(json!({"bundle": {"name": "b"}}))
    }

    fn with(mut self, name: &str, manifest: Value) -> Self {
        let manifest = serde_json::from_value(manifest).unwrap();
        self.objects.push(RenderedObject::new(id(name), "v1".into(), Location::default(), manifest));
        self
    }

    fn recorded(mut self, name: &str, item: Item) -> Self {
        let id = id(name);
        self.record.inventory.push(Item {
            resource: served(&id.group, &id.kind).resource.plural,
            id,
            ..item
        });
        self
    }

    fn live(mut self, name: &str, object: Value) -> Self {
        self.live.insert(id(name), serde_json::from_value(object).unwrap());
        self
    }

    fn try_needs(&self) -> Result<Permissions, InvalidRole> {
        let accepted = Accepted { spec: self.spec.clone(), ..Accepted::default() };
        let rendered = Rendered::new(accepted.clone(), accepted, self.objects.clone());
        let mut discovered = DiscoveredKinds::<()>::default();
        for group_version in discovered.to_discover(&self.objects) {
            let of_group = self.objects.iter().filter(|object| object.id.group == group_version.group);
            discovered
                .insert(&group_version, Ok(of_group.map(|it| served(&it.id.group, &it.id.kind)).collect()));
        }
        let placement = place(&rendered.objects, &discovered).unwrap();
        let life = Life::new(&self.spec, &placement.placed, &self.record);
        let kinds = life.kinds_to_discover().into_keys();
        let kinds: BTreeMap<GroupKind, _> =
            kinds.map(|it| (it.clone(), served(&it.group, &it.kind))).collect();
        let mut live = self.live.clone();
        live.retain(|id, _| life.roles_to_read().contains(id));
        life.permissions(&Answers { kinds, roles: live, objects: self.live_metadata.clone() })
    }

    #[track_caller]
    fn needs(&self, expected: &[&str]) {
        self.needs_beyond(&[], expected);
    }

    /// Compares what is needed beyond the plain verbs on roles and bindings.
    #[track_caller]
    fn needs_for_roles(&self, expected: &[&str]) {
        self.needs_beyond(&["get,list,watch,create,patch,delete *.rbac"], expected);
    }

    #[track_caller]
    fn needs_beyond(&self, held: &[&str], expected: &[&str]) {
        assert_eq!(self.try_needs().unwrap().beyond(&permissions(held)), permissions(expected));
    }
}

fn stale() -> Item {
    Item { stale: true, ..Item::default() }
}

#[test]
fn an_object_is_written_by_name_and_watched_in_its_namespace() {
    let case = Case::bundle().with("ConfigMap a/x", json!({})).with("ClusterQueue.example.com q", json!({}));
    case.needs(&[
        "a: list,watch configmaps",
        "a: get,create,patch,delete configmaps x",
        "list,watch clusterqueues.example.com",
        "get,create,patch,delete clusterqueues.example.com q",
    ]);
}

#[test]
fn what_is_never_deleted_gets_no_delete() {
    let case = Case::bundle().with("Secret a/x", annotated("helm.sh/resource-policy", "keep"));
    case.with("Namespace a", json!({})).needs(&[
        "a: list,watch secrets",
        "a: get,create,patch secrets x",
        "list,watch namespaces",
        "get,create,patch namespaces a",
    ]);
}

#[test]
fn only_what_may_be_replaced_gets_create_with_no_name() {
    let case = Case::bundle().with("Secret a/x", annotated("costatus.dev/replace", "true"));
    case.with("Job.batch a/j", json!({})).needs(&[
        "a: list,watch,create secrets",
        "a: get,patch,delete secrets x",
        "a: list,watch,create jobs.batch",
        "a: get,patch,delete jobs.batch j",
    ]);
}

#[test]
fn a_replacement_may_be_allowed_on_the_live_object() {
    let mut case = Case::bundle().with("Secret a/x", json!({}));
    let annotations = Some([("costatus.dev/replace".to_owned(), "true".to_owned())].into());
    case.live_metadata.insert(id("Secret a/x"), ObjectMeta { annotations, ..ObjectMeta::default() }.into());
    case.needs(&["a: list,watch,create secrets", "a: get,patch,delete secrets x"]);
}

#[test]
fn the_last_versions_objects_stay_repaired_and_can_be_pruned() {
    let case = Case::bundle().recorded("ConfigMap a/in-force", Item::default());
    let case = case.recorded("Job.batch a/j", Item::default()).recorded("Secret b/stale", stale());
    case.recorded("Secret b/kept", Item { keep: true, ..stale() }).needs(&[
        "a: list,watch configmaps",
        "a: get,create,patch,delete configmaps in-force",
        "a: list,watch,create jobs.batch",
        "a: get,patch,delete jobs.batch j",
        "b: get,patch secrets stale,kept",
        "b: delete secrets stale",
    ]);
}

#[test]
fn a_bundles_own_role_is_held_and_needs_no_bind() {
    let case = Case::bundle().with("Role.rbac a/r", role(&["get secrets s"]));
    let case = case.with("ClusterRole.rbac c", role(&["list nodes"]));
    let case = case.with("RoleBinding.rbac a/r", binding("Role", "r"));
    let case = case.with("RoleBinding.rbac a/c", binding("ClusterRole", "c"));
    case.needs_for_roles(&["a: get secrets s", "list nodes"]);
}

#[test]
fn another_role_is_bound_by_name_where_the_binding_is() {
    let case =
        Case::bundle().with("Role.rbac a/r", role(&[])).with("RoleBinding.rbac b/r", binding("Role", "r"));
    let case = case.with("RoleBinding.rbac a/v", binding("ClusterRole", "view"));
    case.with("ClusterRoleBinding.rbac d", binding("ClusterRole", "r")).needs_for_roles(&[
        "b: bind roles.rbac r",
        "a: bind clusterroles.rbac view",
        "bind clusterroles.rbac r",
    ]);
}

#[test]
fn an_aggregated_role_needs_escalate_and_bind() {
    let case = Case::bundle().with("ClusterRole.rbac c", aggregated());
    case.with("ClusterRoleBinding.rbac c", binding("ClusterRole", "c"))
        .needs_for_roles(&["escalate,bind clusterroles.rbac c"]);
}

#[test]
fn taking_over_a_role_needs_none_of_its_old_rules_but_escalate_if_it_was_aggregated() {
    let case = || Case::bundle().with("ClusterRole.rbac c", role(&["get nodes"]));
    case().live("ClusterRole.rbac c", role(&["get secrets"])).needs_for_roles(&["get nodes"]);
    case()
        .live("ClusterRole.rbac c", aggregated())
        .needs_for_roles(&["get nodes", "escalate clusterroles.rbac c"]);
}

#[test]
fn roles_in_force_and_roles_to_let_go_are_held_as_they_are() {
    let mut case = Case::bundle().with("Role.rbac a/changed", role(&["get new"]));
    let kept = Item { keep: true, ..stale() };
    for (name, item) in [("changed", Item::default()), ("kept", kept), ("pruned", stale())] {
        let id = format!("Role.rbac a/{name}");
        case = case.recorded(&id, item).live(&id, role(&[&format!("get {name}")]));
    }
    let mut marked = annotated("costatus.dev/prune", "false");
    marked["rules"] = json!([rule("get marked")]);
    let case = case.recorded("Role.rbac a/marked", stale()).live("Role.rbac a/marked", marked);
    let case = case.recorded("RoleBinding.rbac a/b", Item::default());
    case.live("RoleBinding.rbac a/b", binding("ClusterRole", "view"))
        .needs_for_roles(&["a: get new,changed,kept,marked", "a: bind clusterroles.rbac view"]);
}

#[test]
fn a_role_whose_rules_are_ignored_is_held_as_it_is_too() {
    let case =
        Case::spec(json!({"bundle": {"name": "b", "ignore": [{"kind": "Role", "fields": ["rules"]}]}}));
    let case = case.with("Role.rbac a/r", role(&["get first"]));
    case.live("Role.rbac a/r", role(&["get now"])).needs_for_roles(&["a: get first,now"]);
}

#[test]
fn a_role_that_is_malformed_or_vast_is_an_error() {
    let error = |role| Case::bundle().with("Role.rbac a/r", role).try_needs().unwrap_err().to_string();
    assert!(error(json!({"rules": [{"verbs": "get"}]})).starts_with("Role a/r is not valid: rules[0].verbs"));
    let many: Vec<_> = (0..1000).map(|number| number.to_string()).collect();
    let vast = json!({"rules": [{"verbs": many, "apiGroups": many, "resources": many}]});
    assert!(error(vast).ends_with("more than 100000 permissions"));
}

#[test]
fn a_workload_needs_its_pods_and_events() {
    let reads = ["a: list,watch daemonsets.apps", "a: list,watch pods", "a: list events", "get namespaces a"];
    Case::spec(json!({"workloads": [{"kind": "DaemonSet", "namespace": "a", "name": "x"}]})).needs(&reads);
    let writes = ["a: get,create,patch,delete daemonsets.apps x"];
    Case::bundle().with("DaemonSet.apps a/x", json!({})).needs_beyond(&writes, &reads);
}

#[test]
fn a_resource_needs_its_kind_and_what_its_verdict_looks_up() {
    let slices = "a: list,watch endpointslices.discovery.k8s.io";
    let table: [(&str, &str, &[&str]); 5] = [
        ("example.com/v1", "Queue", &["a: list,watch queues.example.com"]),
        ("v1", "Service", &["a: list,watch services", slices]),
        ("batch/v1", "CronJob", &["a: list,watch cronjobs,jobs.batch"]),
        (
            "v1",
            "PersistentVolumeClaim",
            &["a: list,watch persistentvolumeclaims", "list,watch storageclasses.storage.k8s.io"],
        ),
        (
            "admissionregistration.k8s.io/v1",
            "MutatingWebhookConfiguration",
            &[
                "list,watch mutatingwebhookconfigurations.admissionregistration.k8s.io",
                "list,watch services",
                "list,watch endpointslices.discovery.k8s.io",
            ],
        ),
    ];
    for (version, kind, expected) in table {
        let entry = json!({"apiVersion": version, "kind": kind, "namespace": "a", "name": "x"});
        Case::spec(json!({"resources": [entry]})).needs(expected);
    }
}

#[test]
fn a_selector_with_no_namespace_reads_the_cluster_and_an_ignored_kind_looks_nothing_up() {
    let entry = json!({"apiVersion": "v1", "kind": "Service", "selector": {}});
    let health = json!({"group": "", "kind": "Service", "ignore": true});
    Case::spec(json!({"resources": [entry], "health": [health]})).needs(&["list,watch services"]);
}

#[test]
fn of_a_bundles_objects_only_a_claim_looks_something_up() {
    let case = Case::bundle().with("Service a/x", json!({})).with("PersistentVolumeClaim a/x", json!({}));
    case.needs_beyond(&["* services,persistentvolumeclaims"], &["list,watch storageclasses.storage.k8s.io"]);
}

#[test]
fn a_removed_config_judges_nothing_but_the_one_in_force_still_does() {
    let entry = |kind| json!([{"apiVersion": "v1", "kind": kind, "namespace": "a", "name": "x"}]);
    let mut case = Case::spec(json!({"managementState": "Removed", "resources": entry("Secret")}));
    case.needs(&[]);
    let spec = Case::spec(json!({"resources": entry("ConfigMap")})).spec;
    case.record.accepted = Some(Accepted { spec, ..Accepted::default() });
    case.needs(&["a: list,watch configmaps"]);
}

#[test]
fn a_permission_that_a_wider_one_implies_is_left_out() {
    for wider in ["get pods/log", "a: * pods/log", "a: get */log", "a: get *", "a: get pods/log.*"] {
        let narrow = "a: get pods/log x";
        assert_eq!(permissions(&[narrow, wider]).beyond(&Permissions::default()), permissions(&[wider]));
        assert_eq!(permissions(&[narrow]).beyond(&permissions(&[wider])), Permissions::default());
    }
    for other in ["b: get pods/log", "a: get pods", "a: get pods/log x", "a: get pods/*", "a: list pods/log"]
    {
        let needed = permissions(&["a: get pods/log"]);
        assert_eq!(needed.beyond(&permissions(&[other])), needed, "{other}");
    }
}

#[test]
fn a_url_is_granted_only_across_the_cluster() {
    let urls = Some(vec!["/metrics".into()]);
    let rules = [PolicyRule { non_resource_urls: urls, verbs: vec!["get".into()], ..PolicyRule::default() }];
    assert_eq!(Permissions::from_rules(&rules, None).unwrap().rules(None), rules);
    assert_eq!(Permissions::from_rules(&rules, Some("a")).unwrap(), Permissions::default());
}

proptest! {
    #[test]
    fn the_printed_rules_give_exactly_the_permissions(
        lines in prop::collection::vec("(a: )?(get|list|\\*)(,patch)? (x|y|x/s|\\*)(,z)?(\\.g)?( (n|m|n,m))?", 0..12),
    ) {
        let given = permissions(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        let mut printed = Permissions::from_rules(&given.rules(None), None).unwrap();
        printed.merge(Permissions::from_rules(&given.rules(Some("a")), Some("a")).unwrap());
        prop_assert_eq!(&printed, &given);
        prop_assert_eq!(given.beyond(&given.beyond(&Permissions::default())), Permissions::default());
    }
}

#[test]
fn each_way_to_cluster_admin_is_found() {
    let csr =
        "create,update certificatesigningrequests,certificatesigningrequests/approval.certificates.k8s.io";
    let table: [(&[&str], AdminPower); 19] = [
        (&["* *.*"], AdminPower::Everything),
        (&["escalate clusterroles.rbac c"], AdminPower::Escalate),
        (&["bind *.rbac"], AdminPower::BindAny),
        (&["bind clusterroles.rbac cluster-admin"], AdminPower::Bind(id("ClusterRole.rbac cluster-admin"))),
        (&["impersonate groups"], AdminPower::Impersonate),
        (&["kube-system: impersonate serviceaccounts"], AdminPower::Impersonate),
        (&["kube-system: patch deployments.apps x"], AdminPower::RunPods),
        (&["create pods"], AdminPower::RunPods),
        (&["kube-system: escalate roles.rbac r"], AdminPower::Escalate),
        (&["kube-system: bind roles.rbac"], AdminPower::BindAny),
        (&["impersonate serviceaccounts x"], AdminPower::Impersonate),
        (&["patch pods"], AdminPower::RunPods),
        (&["kube-system: create pods/exec x"], AdminPower::Exec),
        (&["create serviceaccounts/token x"], AdminPower::Tokens),
        (&["get nodes/proxy"], AdminPower::Exec),
        (&["create serviceaccounts/token"], AdminPower::Tokens),
        (&["kube-system: create,get secrets x"], AdminPower::Tokens),
        (&[csr, "approve signers.certificates.k8s.io"], AdminPower::Certificates),
        (&["patch mutatingwebhookconfigurations.admissionregistration.k8s.io x"], AdminPower::Webhooks),
    ];
    for (lines, power) in table {
        assert_eq!(admin_powers(&permissions(lines), &LiveRoles::new()), [power], "{lines:?}");
    }
    let harmless = ["a: * *.*", "a: bind clusterroles.rbac cluster-admin", "list,watch *.*", csr];
    assert_eq!(admin_powers(&permissions(&harmless), &LiveRoles::new()), []);
}

#[test]
fn binding_a_role_gives_its_powers_where_it_is_bound() {
    let live = Case::default().live("ClusterRole.rbac edit", role(&["create pods"])).live;
    let edit = role_id("ClusterRole", "edit", None);
    let powers = |line| admin_powers(&permissions(&[line]), &live);
    assert_eq!(permissions(&["bind clusterroles.rbac edit"]).bindable_roles(), [edit.clone()].into());
    assert_eq!(powers("kube-system: bind clusterroles.rbac edit"), [AdminPower::Bind(edit)]);
    assert_eq!(powers("a: bind clusterroles.rbac edit"), []);
}

/// Each object as its kind and place, and a role with its number of rules.
fn printed(lines: &[&str], existing: &Existing) -> Vec<String> {
    let account = Account { namespace: "costatus".into(), name: "costatus".into() };
    let describe = |manifest: &Manifest| {
        let object = json!(manifest);
        let namespace = object["metadata"]["namespace"].as_str().map(|name| format!(" in {name}"));
        let rules = object["rules"].as_array().map(|rules| format!(": {}", rules.len()));
        format!(
            "{}{}{}",
            object["kind"].as_str().unwrap(),
            namespace.unwrap_or_default(),
            rules.unwrap_or_default()
        )
    };
    manifests("web", &account, &permissions(lines), existing).iter().map(describe).collect()
}

#[test]
fn a_missing_namespace_comes_before_its_role() {
    let existing = Existing { missing_namespaces: ["a".into()].into(), ..Existing::default() };
    assert_eq!(printed(&["a: get pods"], &existing), ["Namespace", "Role in a: 1", "RoleBinding in a"]);
}

#[test]
fn an_earlier_role_that_is_no_longer_needed_is_emptied() {
    let existing = Existing { earlier_roles: [Some("a".into())].into(), ..Existing::default() };
    let expected = ["ClusterRole: 1", "ClusterRoleBinding", "Role in a: 0", "RoleBinding in a"];
    assert_eq!(printed(&["get nodes"], &existing), expected);
}

#[test]
fn the_output_is_never_empty() {
    assert_eq!(printed(&[], &Existing::default()), ["ClusterRole: 0", "ClusterRoleBinding"]);
}
