//! What a stuck workload's pods say: the cause, and whether a shortfall is only passing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodStatus};

use super::Workload;
use crate::text;
use crate::time::{after, whole_seconds};

const FAILING_WAITS: [(&str, &str); 9] = [
    ("CrashLoopBackOff", "is crash-looping"),
    ("ImagePullBackOff", "can't pull its image"),
    ("ErrImagePull", "can't pull its image"),
    ("ErrImageNeverPull", "can't pull its image"),
    ("InvalidImageName", "can't pull its image"),
    ("ImageInspectError", "can't pull its image"),
    ("CreateContainerConfigError", "has a config error"),
    ("CreateContainerError", "can't be created"),
    ("RunContainerError", "can't be started"),
];

/// One pod, cut down to what the rules need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodFacts {
    pub(super) name: String,
    /// The replica that it stands for: its node for a DaemonSet, otherwise its name.
    pub(super) replica: String,
    pub(super) node: Option<String>,
    /// Whether a kubelet has reported on it.
    pub(super) started: bool,
    pub(super) ready: bool,
    /// When it last became ready or unready.
    pub(super) changed: Timestamp,
    pub(super) cause: Option<String>,
    pub(super) failing: bool,
}

impl PodFacts {
    /// The facts about `pod`, if it is a live pod of `workload`.
    pub fn of(kind: WorkloadKind, workload: &Workload, pod: &Pod) -> Option<Self> {
        let owner =
            pod.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
        let owned = match kind {
            WorkloadKind::Deployment => {
                owner.kind == "ReplicaSet"
                    && owner.name.rsplit_once('-').map(|(name, _)| name) == Some(workload.names().1)
            }
            _ => *owner.uid == *workload.uid,
        };
        let unreported = PodStatus::default();
        let status = pod.status.as_ref().unwrap_or(&unreported);
        if !owned || matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
            return None;
        }
        let name = pod.metadata.name.clone()?;
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.clone());
        let condition = |type_| status.conditions.iter().flatten().find(|condition| condition.type_ == type_);
        let ready = condition("Ready").is_some_and(|ready| ready.status == "True");
        let changed = condition("Ready").and_then(|ready| ready.last_transition_time.as_ref());
        let changed =
            changed.or(pod.metadata.creation_timestamp.as_ref()).map(|time| time.0).unwrap_or_default();

        let init = status.init_container_statuses.iter().flatten().map(|status| ("init container", status));
        let mut containers =
            init.chain(status.container_statuses.iter().flatten().map(|status| ("container", status)));
        let terminating = pod.metadata.deletion_timestamp.is_some();
        let failure = containers.find_map(failure).filter(|_| !ready && !terminating);
        let unscheduled =
            condition("PodScheduled").filter(|scheduled| scheduled.status == "False").map(|scheduled| {
                format!(
                    "is unschedulable: {}",
                    text::one_line(scheduled.message.as_deref().unwrap_or_default(), 300)
                )
            });
        Some(Self {
            replica: node.clone().filter(|_| kind == WorkloadKind::DaemonSet).unwrap_or_else(|| name.clone()),
            failing: failure.is_some(),
            cause: failure.or(unscheduled).or(terminating.then(|| "is terminating".to_owned())),
            started: condition("Ready").is_some(),
            name,
            node,
            ready,
            changed,
        })
    }

    /// Whether it has become ready since `then`.
    pub(super) fn came_back(&self, then: Timestamp) -> bool {
        self.ready && self.changed >= whole_seconds(then)
    }

    fn describe(&self) -> String {
        let node = self.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        format!("pod {}{node} {}", self.name, self.cause.as_deref().unwrap_or("is not ready"))
    }
}

fn failure((role, container): (&str, &ContainerStatus)) -> Option<String> {
    let state = container.state.as_ref()?;
    let name = &container.name;
    // After a reboot the kubelet reports every container as ended, for a reason that it does not know.
    let lost = |reason: &str| reason.ends_with("Unknown");
    let crashed = state
        .terminated
        .as_ref()
        .is_some_and(|ended| ended.exit_code != 0 && !ended.reason.as_deref().is_some_and(lost));
    if crashed && container.restart_count > 1 {
        return Some(format!("is crash-looping ({role} {name}: CrashLoopBackOff)"));
    }
    let waiting = state.waiting.as_ref()?;
    let (reason, words) =
        FAILING_WAITS.iter().find(|(reason, _)| waiting.reason.as_deref() == Some(reason))?;
    // The kubelet's own text for the first two changes with each retry, which would rewrite the status.
    Some(match *reason {
        "CrashLoopBackOff" => format!("{words} ({role} {name}: {reason})"),
        "ImagePullBackOff" | "ErrImagePull" => {
            format!("{words} {} ({role} {name}: ImagePullBackOff)", container.image)
        }
        _ => format!(
            "{words} ({role} {name}: {reason}: {})",
            text::one_line(waiting.message.as_deref().unwrap_or_default(), 300)
        ),
    })
}

/// What the looks at one workload's pods have found during its present trouble.
#[derive(Clone, Debug, Default)]
pub(super) struct Diagnosis {
    /// The unready pods, in words.
    pub text: String,
    failing: BTreeMap<String, Option<String>>,
    /// When each replica was first seen to have become unready.
    absences: BTreeMap<String, Timestamp>,
    /// The replicas that have been away more than once, and when each last changed.
    flapping: BTreeMap<String, Timestamp>,
}

impl Diagnosis {
    pub fn is_failing(&self) -> bool {
        !self.failing.is_empty()
    }

    pub fn take_in(&mut self, pods: &mut [PodFacts]) {
        let flapped = std::mem::take(&mut self.flapping);
        for pod in pods.iter_mut() {
            // Between two crashes a container runs, and for that moment its status shows nothing.
            if let Some(cause) = self.failing.get(&pod.name).filter(|_| !pod.ready && pod.cause.is_none()) {
                (pod.failing, pod.cause) = (true, cause.clone());
            }
            // An unscheduled pod's time is its creation, which moves once without its having been ready.
            if !pod.ready && pod.started {
                let first = self.absences.entry(pod.replica.clone()).or_insert(pod.changed);
                if *first != pod.changed {
                    self.flapping.insert(pod.replica.clone(), pod.changed);
                }
            } else if flapped.get(&pod.replica).is_some_and(|last| *last != pod.changed) {
                // Caught in a ready moment: it is cleared by staying that way until the next look.
                self.flapping.insert(pod.replica.clone(), pod.changed);
            }
        }
        let present: BTreeSet<&String> = pods.iter().map(|pod| &pod.replica).collect();
        self.absences.retain(|replica, _| present.contains(replica));
        self.failing =
            pods.iter().filter(|pod| pod.failing).map(|pod| (pod.name.clone(), pod.cause.clone())).collect();

        pods.sort_by(|a, b| {
            (!a.failing, a.cause.is_none(), &a.name).cmp(&(!b.failing, b.cause.is_none(), &b.name))
        });
        self.text = text::list(pods.iter().filter(|pod| !pod.ready).map(PodFacts::describe), 3);
    }

    /// If every missing replica is a pod that is away for the first time and not for long: since when the
    /// longest of them has been away.
    pub fn excuse(
        &self,
        pods: &[PodFacts],
        desired: u32,
        shortfall: Duration,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let recent = |pod: &&PodFacts| after(pod.changed.min(now), shortfall) > now;
        let ready = pods.iter().filter(|pod| pod.ready).count();
        let away: Vec<_> =
            pods.iter().filter(|pod| !pod.ready).filter(recent).map(|pod| pod.changed).collect();
        if !self.flapping.is_empty() || self.is_failing() || ready + away.len() < desired as usize {
            return None;
        }
        // With none away, a pod has just come back and is not counted as available yet.
        let just_back = || pods.iter().filter(recent).map(|pod| pod.changed).max();
        away.into_iter().min().or_else(just_back).map(|since| since.min(now))
    }
}
