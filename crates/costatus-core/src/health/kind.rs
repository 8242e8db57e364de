//! Which rule each kind has.

use costatus_api::WorkloadKind;

/// A kind, at any version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    /// Empty for the core group.
    pub group: String,
    /// Such as `Job`.
    pub kind: String,
}

/// The groups that kube-apiserver itself serves. Other groups under `k8s.io` are CRDs.
const BUILT_IN_GROUPS: &[&str] = &[
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "extensions",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "storagemigration.k8s.io",
];

/// Kinds that are judged alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Claim,
    ClusterOperator,
    Crd,
    CronJob,
    Job,
    Pod,
    Secret,
    Service,
    Webhooks,
    /// It follows the conventions when it is named, and in a bundle only has to exist.
    OtherBuiltIn,
    /// It follows the conventions.
    Custom,
}

impl GroupKind {
    /// That kind of that group.
    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.to_owned(), kind: kind.to_owned() }
    }

    /// Whether kube-apiserver itself serves the group, with no CRD or APIService.
    pub(crate) fn is_built_in_group(group: &str) -> bool {
        BUILT_IN_GROUPS.contains(&group)
    }

    pub(super) fn is_workload(&self) -> bool {
        self.group == "apps" && WorkloadKind::named(&self.kind).is_some()
    }

    pub(super) fn class(&self) -> Class {
        match (self.group.as_str(), self.kind.as_str()) {
            ("", "PersistentVolumeClaim") => Class::Claim,
            ("", "Pod") => Class::Pod,
            ("", "Secret") => Class::Secret,
            ("", "Service") => Class::Service,
            (
                "admissionregistration.k8s.io",
                "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
            ) => Class::Webhooks,
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Class::Crd,
            ("batch", "CronJob") => Class::CronJob,
            ("batch", "Job") => Class::Job,
            ("config.openshift.io", "ClusterOperator") => Class::ClusterOperator,
            (group, kind) if BUILT_IN_GROUPS.contains(&group) && kind != "APIService" => Class::OtherBuiltIn,
            _ => Class::Custom,
        }
    }
}

impl Class {
    pub fn is_judged_in_a_bundle(self) -> bool {
        !matches!(self, Self::CronJob | Self::Secret | Self::Webhooks | Self::OtherBuiltIn)
    }
}
