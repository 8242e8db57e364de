//! One pod as it is now, cut down to what the rules need: its owner, its readiness, and how each container
//! last exited.

use std::collections::BTreeMap;
use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, NodeSelector, PodCondition, PodStatus};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::cause::{self, Cause, CauseKind};
use super::status::{ContainerKind, Lifecycle, condition, containers};
use crate::text;
use crate::time::until;
use crate::workload::Workload;
use crate::workload::quote::{quote, quote_reason};

const LONGEST_NAME: usize = 253;
/// A Deployment's name is cut to make room for the hash in its ReplicaSet's. At least this much of it stays.
const UNCUT_NAME: usize = 240;
/// The kubelet may report a new sandbox only after a container's first short run has ended.
const SANDBOX_REPORT_LAG: Duration = Duration::from_mins(1);

/// A pod. Its times are those of its node or of the control plane, never ours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub(crate) name: Box<str>,
    pub(crate) uid: Box<str>,
    /// The hash of the template that it was made from.
    pub(crate) revision: Box<str>,
    /// The node that it is on, or that its DaemonSet made it for.
    pub(crate) node: Option<Box<str>>,
    pub(crate) created: Timestamp,
    pub(crate) lifecycle: Lifecycle,
    /// When its kubelet took it on.
    pub(crate) started: Option<Timestamp>,
    pub(crate) ready: bool,
    /// When it last became ready or unready.
    pub(crate) ready_changed: Timestamp,
    /// Init containers first.
    pub(crate) containers: Box<[Container]>,
    /// Why it is not ready, as far as its status says.
    pub(crate) cause: Option<Cause>,
    owner: Option<Owner>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Owner {
    DaemonSet {
        name: Box<str>,
        uid: Box<str>,
    },
    StatefulSet {
        name: Box<str>,
        uid: Box<str>,
    },
    /// Through a ReplicaSet, which has its name and the pod's template hash.
    Deployment {
        name: Box<str>,
    },
    /// The ReplicaSet's name may have been cut, or may not be a Deployment's at all. The pod's labels have to decide.
    PerhapsDeployment {
        name_start: Box<str>,
        labels: BTreeMap<String, String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Container {
    pub name: Box<str>,
    kind: ContainerKind,
    pub state: ContainerState,
    /// How many of its runs have ended.
    pub exits: u32,
    pub last_exit: Option<Box<Exit>>,
    /// It has a liveness or startup probe.
    pub has_killing_probe: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ContainerState {
    /// It is waiting, or has exited and is to be restarted.
    Down,
    Running {
        started: Timestamp,
    },
    /// An init container that has succeeded.
    Completed,
}

/// The end of one run of a container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Exit {
    pub code: i32,
    pub reason: String,
    /// Its termination message, or why it could not start.
    pub message: String,
    pub finished: Timestamp,
    pub run: Duration,
    /// False for a node's reboot, and for an init container's success.
    pub is_crash: bool,
}

impl Pod {
    /// Reads the object's JSON. Most of its spec is skipped, not built.
    pub fn decode(json: &str) -> serde_json::Result<Self> {
        let Wire { metadata, spec, status } = serde_json::from_str(json)?;
        let created = metadata.creation_timestamp.unwrap_or_default();
        let lifecycle = match (status.phase.as_deref(), metadata.deletion_timestamp) {
            (Some("Failed" | "Succeeded"), _) => Lifecycle::Finished,
            (_, Some(deadline)) => Lifecycle::Terminating {
                deadline,
                grace: Duration::from_secs(
                    metadata.deletion_grace_period_seconds.unwrap_or(0).max(0).unsigned_abs(),
                ),
            },
            _ => Lifecycle::Live,
        };
        let ready = condition(&status, "Ready");
        let containers: Box<[_]> = containers(&status)
            .map(|(kind, container)| Container::new(container, kind, &spec, &status))
            .collect();
        let label = |key| metadata.labels.get(key).map(|value| value.as_str().into());
        let gates: Vec<_> = spec.readiness_gates.iter().flatten().map(|gate| &*gate.condition_type).collect();
        Ok(Self {
            revision: label("controller-revision-hash")
                .or_else(|| label("pod-template-hash"))
                .unwrap_or_default(),
            owner: metadata.owner(),
            name: text::foreign(&metadata.name, LONGEST_NAME).into(),
            // A pod in a file may have been saved without one.
            uid: if metadata.uid.is_empty() { metadata.name } else { metadata.uid }.into(),
            created,
            lifecycle,
            started: status.start_time.as_ref().map(|time| time.0),
            ready: ready.is_some_and(|ready| ready.status == "True"),
            ready_changed: ready.and_then(transition_time).unwrap_or(created),
            cause: cause::of_status(&status, lifecycle, &gates),
            containers,
            node: spec.node().map(|node| text::foreign(node, LONGEST_NAME).into()),
        })
    }

    /// Whether `workload` controls it, given that both are in one namespace.
    pub fn belongs_to(&self, workload: &Workload) -> bool {
        match (&self.owner, workload.kind) {
            (Some(Owner::DaemonSet { uid, .. }), WorkloadKind::DaemonSet)
            | (Some(Owner::StatefulSet { uid, .. }), WorkloadKind::StatefulSet) => *uid == workload.uid,
            (Some(Owner::Deployment { name }), WorkloadKind::Deployment) => **name == *workload.names().1,
            (Some(Owner::PerhapsDeployment { name_start, labels }), WorkloadKind::Deployment) => {
                let label = |key: &str| labels.get(key).map(String::as_str);
                // A pod in a file may have been saved without its labels.
                let selected = labels.is_empty()
                    || workload.pod_selector().is_some_and(|selector| selector.matches(label));
                selected && owner_key(workload.names().1) == owner_key(name_start)
            }
            _ => false,
        }
    }

    /// The [`owner_key`] of its workload, if that is of `kind`.
    pub(super) fn owner_key(&self, kind: WorkloadKind) -> Option<&str> {
        match (self.owner.as_ref()?, kind) {
            (Owner::DaemonSet { name, .. }, WorkloadKind::DaemonSet)
            | (Owner::StatefulSet { name, .. }, WorkloadKind::StatefulSet)
            | (
                Owner::Deployment { name } | Owner::PerhapsDeployment { name_start: name, .. },
                WorkloadKind::Deployment,
            ) => Some(owner_key(name)),
            _ => None,
        }
    }

    /// What its replacement will have in common with it: a DaemonSet's node, or a StatefulSet's pod name.
    pub(crate) fn slot(&self) -> Option<&str> {
        match self.owner {
            Some(Owner::DaemonSet { .. }) => self.node.as_deref(),
            Some(Owner::StatefulSet { .. }) => Some(&self.name),
            _ => None,
        }
    }

    /// Whether its Ready condition has changed since the kubelet first wrote it, as False.
    pub(crate) fn has_been_ready(&self) -> bool {
        self.started.is_some_and(|started| until(started, self.ready_changed).as_secs() > 1)
    }

    /// The latest time that its status shows.
    pub(crate) fn latest_time(&self) -> Timestamp {
        let exits = self.containers.iter().filter_map(|container| container.last_exit.as_ref());
        exits.map(|exit| exit.finished).fold(self.ready_changed, Timestamp::max)
    }

    pub(crate) fn is_on_lost_node(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::NodeLost)
    }

    pub(crate) fn is_terminating(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Terminating { .. })
    }

    /// Whether it is terminating, and within its grace period.
    pub(crate) fn is_in_grace_period(&self, now: Timestamp) -> bool {
        matches!(self.lifecycle, Lifecycle::Terminating { deadline, .. } if deadline >= now)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.lifecycle == Lifecycle::Live
    }
}

/// The start of a workload's name, as far as it is sure to survive in the name of a ReplicaSet.
pub(super) fn owner_key(name: &str) -> &str {
    &name[..name.floor_char_boundary(UNCUT_NAME)]
}

fn transition_time(condition: &PodCondition) -> Option<Timestamp> {
    condition.last_transition_time.as_ref().map(|time| time.0)
}

impl Container {
    fn new(container: &ContainerStatus, kind: ContainerKind, spec: &Spec, pod: &PodStatus) -> Self {
        let mut specs = spec.init_containers.iter().chain(&spec.containers).flatten();
        let spec = specs.find(|spec| spec.name == container.name);
        let sidecar = spec.is_some_and(|spec| spec.restart_policy.as_deref() == Some("Always"));
        let now = container.state.as_ref();
        let terminated = now.and_then(|state| state.terminated.as_ref());
        let succeeded = |code| kind == ContainerKind::Init && !sidecar && code == 0;
        let state = match now.and_then(|state| state.running.as_ref()) {
            Some(run) => ContainerState::Running {
                started: run.started_at.as_ref().map_or(Timestamp::MAX, |time| time.0),
            },
            None if terminated.is_some_and(|exit| succeeded(exit.exit_code)) => ContainerState::Completed,
            None => ContainerState::Down,
        };
        let last = terminated.or(container.last_state.as_ref().and_then(|state| state.terminated.as_ref()));
        let last_exit = last.map(|exit| {
            let finished = exit.finished_at.as_ref().map(|time| time.0).unwrap_or_default();
            // A container that failed to start has the epoch here.
            let started =
                exit.started_at.as_ref().map(|time| time.0).filter(|at| *at > Timestamp::UNIX_EPOCH);
            let run = started.map_or(Duration::ZERO, |started| until(started, finished));
            let reason = exit.reason.as_deref().unwrap_or_default();
            // A power cut ends containers for an unknown reason, and a clean shutdown takes their sandbox too.
            let new_sandbox = condition(pod, "PodReadyToStartContainers").is_some_and(|sandbox| {
                sandbox.status == "False"
                    || (run > SANDBOX_REPORT_LAG && transition_time(sandbox) > Some(finished))
            });
            let hook_error = now.and_then(|state| state.waiting.as_ref()).filter(|waiting| {
                waiting.reason.as_deref().is_some_and(|reason| reason.ends_with("HookError"))
            });
            let message = exit.message.as_ref().or(hook_error.and_then(|waiting| waiting.message.as_ref()));
            Box::new(Exit {
                code: exit.exit_code,
                reason: quote_reason(reason),
                message: quote(message),
                finished,
                run,
                is_crash: !(succeeded(exit.exit_code) || reason.ends_with("Unknown") || new_sandbox),
            })
        });
        // restartCount moves when the next run starts, not when the last one ends.
        let awaits_restart = last.is_some() && !matches!(state, ContainerState::Running { .. });
        Self {
            name: text::foreign(&container.name, LONGEST_NAME).into(),
            kind,
            state,
            exits: u32::try_from(container.restart_count).unwrap_or(0).saturating_add(awaits_restart.into()),
            last_exit,
            has_killing_probe: spec.is_some_and(|spec| spec.liveness_probe.or(spec.startup_probe).is_some()),
        }
    }

    /// Such as `init container setup`.
    pub fn title(&self) -> String {
        cause::container_title(self.kind, &self.name)
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    deletion_grace_period_seconds: Option<i64>,
    labels: BTreeMap<String, String>,
    owner_references: Vec<OwnerReference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OwnerReference {
    kind: String,
    name: String,
    uid: String,
    controller: bool,
}

impl Metadata {
    fn owner(&self) -> Option<Owner> {
        let OwnerReference { kind, name, uid, .. } =
            self.owner_references.iter().find(|owner| owner.controller)?;
        let without_hash = || name.rsplit_once('-').map(|(start, _)| start.into());
        let has_hash = self.labels.get("pod-template-hash").is_some_and(|hash| name.ends_with(hash));
        Some(match kind.as_str() {
            "DaemonSet" => Owner::DaemonSet { name: name.as_str().into(), uid: uid.as_str().into() },
            "StatefulSet" => Owner::StatefulSet { name: name.as_str().into(), uid: uid.as_str().into() },
            "ReplicaSet" if name.len() > UNCUT_NAME || !has_hash => {
                Owner::PerhapsDeployment { name_start: without_hash()?, labels: self.labels.clone() }
            }
            "ReplicaSet" => Owner::Deployment { name: without_hash()? },
            _ => return None,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<String>,
    affinity: Option<Affinity>,
    init_containers: Option<Vec<ContainerSpec>>,
    containers: Option<Vec<ContainerSpec>>,
    readiness_gates: Option<Vec<Gate>>,
}

impl Spec {
    /// Until a DaemonSet's pod is scheduled, only its affinity names its node.
    fn node(&self) -> Option<&str> {
        self.node_name.as_deref().or_else(|| {
            let required = self.affinity.as_ref()?.node_affinity.as_ref()?.required.as_ref()?;
            let by_name = required.node_selector_terms.first()?.match_fields.as_ref()?.first()?;
            by_name.values.as_ref()?.first().map(String::as_str).filter(|_| by_name.operator == "In")
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Affinity {
    node_affinity: Option<NodeAffinity>,
}

#[derive(Deserialize)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<NodeSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerSpec {
    name: String,
    restart_policy: Option<String>,
    liveness_probe: Option<IgnoredAny>,
    startup_probe: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gate {
    condition_type: String,
}

impl crate::decode::Decode for Pod {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        Self::decode(json).map_err(|error| error.to_string())
    }
}
