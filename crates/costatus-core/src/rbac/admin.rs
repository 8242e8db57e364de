//! Whether a set of permissions amounts to cluster-admin: it is that, or lets its holder become that.

use std::collections::BTreeSet;

use super::RBAC_GROUP;
use super::escalation::{LiveRoles, role_id, role_within};
use super::permissions::{Objects, Permissions};
use crate::config::ObjectId;

/// Its ServiceAccounts include that of the controller which fills in aggregated roles, and may `escalate` any.
const KUBE_SYSTEM: Option<&str> = Some("kube-system");
const CLUSTER_ADMIN: &str = "cluster-admin";
const WRITE: [&str; 3] = ["create", "patch", "update"];
const RUNS_PODS: [(&str, &str); 7] = [
    ("", "replicationcontrollers"),
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
    ("batch", "cronjobs"),
    ("batch", "jobs"),
];

/// A way to cluster-admin. It displays as the end of "the operator may".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's text describes it")]
pub enum AdminPower {
    #[error("do anything to any resource")]
    Everything,
    #[error("give a role any rule (escalate)")]
    Escalate,
    #[error("bind any role")]
    BindAny,
    #[error("bind {0}, which amounts to it")]
    Bind(ObjectId),
    #[error("impersonate an administrator")]
    Impersonate,
    #[error("run pods as any ServiceAccount of kube-system")]
    RunPods,
    #[error("run commands in other people's pods")]
    Exec,
    #[error("get a token for a ServiceAccount of kube-system")]
    Tokens,
    #[error("approve its own client certificates")]
    Certificates,
    #[error("change what anyone writes, through a mutating webhook")]
    Webhooks,
}

/// The ways to cluster-admin that `granted` opens. `live` has those of its
/// [bindable roles](Permissions::bindable_roles) that exist.
pub fn admin_powers(granted: &Permissions, live: &LiveRoles) -> Vec<AdminPower> {
    let mut powers = direct(granted);
    if powers == [AdminPower::Everything] {
        return powers;
    }
    for (role, namespace) in bindable(granted) {
        let rules = live.get(&role).and_then(|role| role.rules.as_deref()).unwrap_or_default();
        // The operator could name itself in the binding.
        let gives_power = Permissions::from_rules(rules, namespace).is_ok_and(|it| !direct(&it).is_empty());
        let is_cluster_admin = role == role_id("ClusterRole", CLUSTER_ADMIN, None) && namespace.is_none();
        let power = AdminPower::Bind(role);
        if (gives_power || is_cluster_admin) && !powers.contains(&power) {
            powers.push(power);
        }
    }
    powers
}

impl Permissions {
    /// The roles that may be bound by name.
    pub fn bindable_roles(&self) -> BTreeSet<ObjectId> {
        bindable(self).map(|(role, _)| role).collect()
    }
}

/// Each role with the namespace in which it may be bound, or `None` for anywhere.
fn bindable(granted: &Permissions) -> impl Iterator<Item = (ObjectId, Option<&str>)> {
    let candidates = granted.names_with("bind").flat_map(|(namespace, name)| {
        let role = namespace.map(|_| role_id("Role", name, namespace));
        role.into_iter().chain([role_id("ClusterRole", name, None)]).map(move |role| (role, namespace))
    });
    candidates.filter(|(role, namespace)| granted.allows("bind", role_within(role, *namespace)))
}

fn direct(granted: &Permissions) -> Vec<AdminPower> {
    if granted.allows("*", Objects::all("*", "*", None)) {
        return vec![AdminPower::Everything];
    }
    let may = |verb, group, resource| granted.allows(verb, Objects::all(group, resource, KUBE_SYSTEM));
    let may_on_any = |verb, group, resource, namespace| {
        granted.allows_on_any(verb, Objects::all(group, resource, namespace))
    };
    let may_write = |group, resource, namespace| {
        WRITE.into_iter().any(|verb| may_on_any(verb, group, resource, namespace))
    };
    let users = Objects::all("", "users", None);
    let certificates = "certificates.k8s.io";
    let signer = Objects::all(certificates, "signers", None);
    let ways = [
        (
            AdminPower::Escalate,
            may_on_any("escalate", RBAC_GROUP, "clusterroles", None)
                || may_on_any("escalate", RBAC_GROUP, "roles", KUBE_SYSTEM),
        ),
        (AdminPower::BindAny, may("bind", RBAC_GROUP, "clusterroles") || may("bind", RBAC_GROUP, "roles")),
        (
            AdminPower::Impersonate,
            granted.allows("impersonate", users)
                || granted.allows("impersonate", Objects::all("", "groups", None).named("system:masters"))
                || may_on_any("impersonate", "", "serviceaccounts", KUBE_SYSTEM),
        ),
        (
            AdminPower::RunPods,
            // A pod's image can be changed.
            may_write("", "pods", KUBE_SYSTEM)
                || RUNS_PODS.into_iter().any(|(group, resource)| may_write(group, resource, KUBE_SYSTEM)),
        ),
        (
            AdminPower::Exec,
            may_on_any("create", "", "pods/exec", KUBE_SYSTEM)
                || ["get", "create"].into_iter().any(|verb| may_on_any(verb, "", "nodes/proxy", None)),
        ),
        (
            AdminPower::Tokens,
            // Kubernetes fills a Secret that names a ServiceAccount with that account's token.
            may_on_any("create", "", "serviceaccounts/token", KUBE_SYSTEM)
                || (may_on_any("create", "", "secrets", KUBE_SYSTEM)
                    && ["get", "list"].into_iter().any(|verb| may_on_any(verb, "", "secrets", KUBE_SYSTEM))),
        ),
        (
            AdminPower::Certificates,
            may_on_any("create", certificates, "certificatesigningrequests", None)
                && may_write(certificates, "certificatesigningrequests/approval", None)
                && ["kubernetes.io/kube-apiserver-client", "kubernetes.io/*"]
                    .into_iter()
                    .any(|name| granted.allows("approve", signer.named(name))),
        ),
        (
            AdminPower::Webhooks,
            may_write("admissionregistration.k8s.io", "mutatingwebhookconfigurations", None),
        ),
    ];
    ways.into_iter().filter_map(|(power, is_open)| is_open.then_some(power)).collect()
}
