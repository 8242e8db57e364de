//! All of `costatus-api`.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use anyhow::Result;
use costatus_api::{
    ALLOW_UNSAFE_ANNOTATION, BUILT_IN_POD_CONDITIONS, BundleRef, ClusterConfigKind, ClusterConfigRef,
    ClusterNetworkEntry, ClusterOperator, ClusterOperatorSpec, ClusterOperatorStatus, Condition,
    ConditionStatus, ManagementState, MirrorChildren, MirrorField, MirrorParent, NON_CRITICAL_ANNOTATION,
    Network, NetworkSpec, OWNER_ANNOTATION, OperandVersion, OperatorCondition, OperatorConfig,
    OperatorConfigSpec, OperatorConfigStatus, ReadinessGate, ReadinessGateSpec, ReadinessGateStatus,
    RelatedObject, StatusMirror, StatusMirrorSpec, StatusMirrorStatus, TimeoutsSpec, WaitFor, WorkloadKind,
    WorkloadRef,
};
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::core::object::{HasSpec, HasStatus};
use kube::core::{ClusterResourceScope, NamespaceResourceScope};
use kube::{CustomResourceExt, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::app;

pub fn check() -> Result<()> {
    traits();
    fields_of_openshift_kinds();
    fields_of_operator_configs();
    fields_of_mirrors_and_gates();
    constants();
    enums();
    objects();
    conditions()
}

fn traits() {
    implements!(
        BundleRef, ClusterConfigKind, ClusterConfigRef, ClusterNetworkEntry, ClusterOperatorSpec,
        ClusterOperatorStatus, Condition, ConditionStatus, ManagementState, MirrorChildren, MirrorField,
        MirrorParent, NetworkSpec, OperandVersion, OperatorCondition, OperatorConfigStatus, ReadinessGateStatus,
        RelatedObject, StatusMirrorSpec, StatusMirrorStatus, TimeoutsSpec, WorkloadKind
        => Clone + Debug + Eq + Serialize + DeserializeOwned + JsonSchema + Send + Sync
    );
    implements!(
        OperatorConfigSpec, ReadinessGateSpec, WaitFor, WorkloadRef
        => Clone + Debug + PartialEq + Serialize + DeserializeOwned + JsonSchema + Send + Sync
    );
    implements!(
        BundleRef, ClusterConfigKind, ClusterNetworkEntry, ClusterOperatorSpec, ClusterOperatorStatus, Condition,
        ConditionStatus, ManagementState, NetworkSpec, OperatorCondition, OperatorConfigSpec, OperatorConfigStatus,
        ReadinessGateStatus, StatusMirrorStatus, TimeoutsSpec
        => Default
    );
    implements!(ClusterConfigKind, ConditionStatus, ManagementState, WorkloadKind => Copy);
    implements!(ConditionStatus, WorkloadKind => Display);
    implements!(RelatedObject, WorkloadKind => Ord);
    implements!(WorkloadKind => Hash);
    implements!(
        ClusterOperator, Network, OperatorConfig, ReadinessGate, StatusMirror
        => Clone + Debug + Serialize + DeserializeOwned + JsonSchema + CustomResourceExt + HasSpec + Send + Sync
    );
    implements!(ClusterOperator, OperatorConfig, ReadinessGate, StatusMirror => HasStatus);
    implements!(
        ClusterOperator, Network, OperatorConfig, StatusMirror
        => Resource<DynamicType = (), Scope = ClusterResourceScope>
    );
    implements!(ReadinessGate => Resource<DynamicType = (), Scope = NamespaceResourceScope>);
}

fn fields_of_openshift_kinds() {
    has_fields!(ClusterOperatorStatus {
        conditions: Vec<OperatorCondition>,
        versions: Vec<OperandVersion>,
        related_objects: Vec<RelatedObject>,
        extension: Option<Map<String, Value>>,
    });
    has_fields!(OperatorCondition {
        type_: String,
        status: String,
        last_transition_time: Timestamp,
        reason: String,
        message: String,
    });
    has_fields!(NetworkSpec {
        network_type: String,
        cluster_network: Vec<ClusterNetworkEntry>,
        service_network: Vec<String>,
    });
    has_fields!(ClusterNetworkEntry { cidr: String, host_prefix: i64 });
}

fn fields_of_operator_configs() {
    has_fields!(OperatorConfigSpec {
        management_state: ManagementState,
        version: Option<String>,
        cluster_config: Option<ClusterConfigRef>,
        bundle: Option<BundleRef>,
        workloads: Vec<WorkloadRef>,
        timeouts: Option<TimeoutsSpec>,
    });
    has_fields!(ClusterConfigRef { kind: ClusterConfigKind, name: String });
    has_fields!(BundleRef { name: String, values: Option<Map<String, Value>> });
    has_fields!(WorkloadRef {
        kind: WorkloadKind,
        namespace: String,
        name: Option<String>,
        selector: Option<LabelSelector>,
        critical: bool,
    });
    has_fields!(TimeoutsSpec {
        error: Option<String>,
        outage: Option<String>,
        rollout: Option<String>,
        shortfall: Option<String>,
    });
    has_fields!(OperatorConfigStatus {
        observed_generation: i64,
        conditions: Vec<Condition>,
        cluster_config: Option<NetworkSpec>,
        ready_workloads: Option<i64>,
        desired_workloads: Option<i64>,
    });
    has_fields!(Condition {
        type_: String,
        status: ConditionStatus,
        last_transition_time: Option<Timestamp>,
        observed_generation: Option<i64>,
        reason: String,
        message: String,
    });
}

fn fields_of_mirrors_and_gates() {
    has_fields!(StatusMirrorSpec { parent: MirrorParent, children: MirrorChildren, fields: Vec<MirrorField> });
    has_fields!(MirrorParent { api_version: String, kind: String });
    has_fields!(MirrorChildren { kind: WorkloadKind, parent_label: Option<String> });
    has_fields!(MirrorField { from: String, to: String });
    has_fields!(StatusMirrorStatus { observed_generation: i64, conditions: Vec<Condition>, parents: Option<i64> });
    has_fields!(ReadinessGateSpec {
        selector: LabelSelector,
        condition_type: String,
        wait_for: WaitFor,
        latch: bool,
    });
    has_fields!(WaitFor {
        selector: Option<LabelSelector>,
        min_ready: Option<i32>,
        cluster_operator: Option<String>,
    });
    has_fields!(ReadinessGateStatus {
        observed_generation: i64,
        conditions: Vec<Condition>,
        open: Option<bool>,
        pods: Option<i64>,
        open_pods: Option<i64>,
    });
}

fn constants() {
    const ANNOTATIONS: [&str; 3] = [OWNER_ANNOTATION, ALLOW_UNSAFE_ANNOTATION, NON_CRITICAL_ANNOTATION];
    const BUILT_IN: &[&str] = BUILT_IN_POD_CONDITIONS;
    assert_eq!(
        ANNOTATIONS,
        ["costatus.dev/owner", "costatus.dev/allow-unsafe-change", "costatus.dev/non-critical"]
    );
    assert!(BUILT_IN.contains(&"Ready"));
}

fn enums() {
    const KINDS: &[WorkloadKind] = WorkloadKind::ALL;
    for (kind, name) in [
        (WorkloadKind::DaemonSet, "DaemonSet"),
        (WorkloadKind::Deployment, "Deployment"),
        (WorkloadKind::StatefulSet, "StatefulSet"),
    ] {
        assert!(KINDS.contains(&kind));
        assert_eq!((kind.as_str(), WorkloadKind::named(name)), (name, Some(kind)));
    }
    let states = [ManagementState::Managed, ManagementState::Unmanaged, ManagementState::Removed];
    assert_eq!(ManagementState::default(), states[0]);
    assert_eq!(ClusterConfigKind::default(), ClusterConfigKind::Network);

    // This enum is exhaustive, so a new variant would break a user's `match`.
    for status in [true.into(), false.into(), ConditionStatus::default()] {
        let name = match status {
            ConditionStatus::True => "True",
            ConditionStatus::False => "False",
            ConditionStatus::Unknown => "Unknown",
        };
        assert_eq!(status.as_str(), name);
    }
}

/// These structs are exhaustive, so a new field would break a user's literal or pattern.
fn objects() {
    let ClusterOperator { metadata, spec: _, status } =
        ClusterOperator::new("a", ClusterOperatorSpec::default());
    let _: (ObjectMeta, Option<ClusterOperatorStatus>) = (metadata, status);
    let Network { metadata: _, spec } = Network::new("a", NetworkSpec::default());
    let _: NetworkSpec = spec;
    let OperatorConfig { metadata: _, spec, status } =
        OperatorConfig::new("a", OperatorConfigSpec::default());
    let _: (OperatorConfigSpec, Option<OperatorConfigStatus>) = (spec, status);
    let mirror = StatusMirrorSpec::new("example.com/v1", "Database", WorkloadKind::StatefulSet);
    let StatusMirror { metadata: _, spec, status } = StatusMirror::new("a", mirror);
    let _: (StatusMirrorSpec, Option<StatusMirrorStatus>) = (spec, status);
    let gate = ReadinessGateSpec::new(app("web"), "example.com/a", WaitFor::cluster_operator("dns"));
    let ReadinessGate { metadata: _, spec, status } = ReadinessGate::new("a", gate);
    let _: (ReadinessGateSpec, Option<ReadinessGateStatus>) = (spec, status);
    let related = RelatedObject {
        group: String::new(),
        resource: "namespaces".into(),
        namespace: None,
        name: "a".into(),
    };
    assert_eq!(related, RelatedObject::cluster_scoped("", "namespaces", "a"));

    let serves = |crds: Vec<CustomResourceDefinition>, names: &[&str]| {
        names.iter().all(|name| crds.iter().any(|crd| crd.name_any() == *name))
    };
    let ours = ["operatorconfigs.costatus.dev", "statusmirrors.costatus.dev", "readinessgates.costatus.dev"];
    assert!(serves(costatus_api::crds(), &ours));
    let openshift = ["clusteroperators.config.openshift.io", "networks.config.openshift.io"];
    assert!(serves(costatus_api::openshift_crds(), &openshift));
}

fn conditions() -> Result<()> {
    let available = OperatorCondition::new("Available", ConditionStatus::True, Timestamp::UNIX_EPOCH);
    assert!(available.is_true());
    let mut status = ClusterOperatorStatus::default();
    status.conditions.push(available.clone());
    status.versions.push(OperandVersion { name: "operator".into(), version: "1".into() });
    assert_eq!((status.condition("Available"), status.version()), (Some(&available), Some("1")));
    assert!(status.is_true("Available") && !status.is_true("Degraded"));

    let ready = Condition::new("Ready", ConditionStatus::False, "Broken", "it is broken");
    let wire = r#"{"type": "Ready", "status": "False", "reason": "Broken", "message": "it is broken"}"#;
    assert_eq!(ready, serde_json::from_str(wire)?);
    Ok(())
}
