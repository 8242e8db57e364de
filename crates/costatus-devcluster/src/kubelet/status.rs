//! The status that a pod should have. No I/O and no clock.

use std::time::Duration;

use k8s_openapi::api::core::v1::{
    Container, ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting,
    ContainerStatus, Pod, PodCondition, PodSpec, PodStatus,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use super::rules::{Behaviour, Rules};

const START_DELAY: Duration = Duration::from_millis(200);

/// The kubelet's own part of a pod's status.
pub(super) struct Plan {
    pub(super) status: PodStatus,
    /// Whether the pod has something else now.
    pub(super) differs: bool,
    /// When time alone will change it.
    pub(super) again_in: Option<Duration>,
}

struct Planner<'a> {
    rules: &'a Rules,
    current: &'a PodStatus,
    age: Duration,
    now: &'a Time,
    probes_pass: bool,
    again_in: Option<Duration>,
}

/// `age` counts from when the pod reached its node.
pub(super) fn plan(pod: &Pod, spec: &PodSpec, rules: &Rules, age: Duration, now: &Time) -> Plan {
    let none = PodStatus::default();
    let current = pod.status.as_ref().unwrap_or(&none);
    let probes_pass = !rules.unready_pods.contains(&(pod.namespace().unwrap_or_default(), pod.name_any()))
        && !spec.node_name.as_ref().is_some_and(|node| rules.down_nodes.contains(node));
    let mut planner = Planner { rules, current, age, now, probes_pass, again_in: None };

    let mut initialized = true;
    let mut init = Vec::new();
    for container in spec.init_containers.iter().flatten() {
        let status = planner.init_container(container, initialized);
        initialized &= status.ready || planner.holds("Initialized");
        init.push(status);
    }
    let main: Vec<_> =
        spec.containers.iter().map(|container| planner.container(container, initialized)).collect();
    let containers_ready = main.iter().chain(&init).all(|status| status.ready);
    let gates_open = spec.readiness_gates.iter().flatten().all(|gate| planner.holds(&gate.condition_type));
    let unready = if containers_ready { "ReadinessGatesNotReady" } else { "ContainersNotReady" };
    let conditions = vec![
        planner.condition("Initialized", initialized, "ContainersNotInitialized"),
        planner.condition("ContainersReady", containers_ready, "ContainersNotReady"),
        planner.condition("Ready", containers_ready && gates_open, unready),
    ];
    let running = current.phase.as_deref() == Some("Running")
        || main.iter().all(|status| status.started == Some(true) || status.restart_count > 0);
    let status = PodStatus {
        phase: Some(if running { "Running" } else { "Pending" }.into()),
        start_time: Some(current.start_time.as_ref().unwrap_or(now).clone()),
        init_container_statuses: Some(init).filter(|init| !init.is_empty()),
        container_statuses: Some(main),
        conditions: Some(conditions),
        ..PodStatus::default()
    };
    let differs = status.phase != current.phase
        || status.container_statuses != current.container_statuses
        || status.init_container_statuses != current.init_container_statuses
        || status.conditions.iter().flatten().any(|ours| planner.find(&ours.type_) != Some(ours));
    Plan { status, differs, again_in: planner.again_in }
}

impl<'a> Planner<'a> {
    fn find(&self, type_: &str) -> Option<&'a PodCondition> {
        self.current.conditions.iter().flatten().find(|condition| condition.type_ == type_)
    }

    fn holds(&self, type_: &str) -> bool {
        self.find(type_).is_some_and(|condition| condition.status == "True")
    }

    fn condition(&self, type_: &str, holds: bool, reason: &str) -> PodCondition {
        let status = if holds { "True" } else { "False" };
        let since = self.find(type_).filter(|old| old.status == status);
        let since = since.and_then(|old| old.last_transition_time.as_ref()).unwrap_or(self.now);
        PodCondition {
            type_: type_.into(),
            status: status.into(),
            reason: (!holds).then(|| reason.into()),
            last_transition_time: Some(since.clone()),
            ..PodCondition::default()
        }
    }

    fn previous(&self, container: &Container) -> Option<&'a ContainerStatus> {
        let all = self.current.container_statuses.iter().chain(&self.current.init_container_statuses);
        all.flatten().find(|status| status.name == container.name)
    }

    fn wake_in(&mut self, wait: Duration) {
        self.again_in = Some(self.again_in.map_or(wait, |earlier| earlier.min(wait)));
    }

    fn init_container(&mut self, container: &Container, its_turn: bool) -> ContainerStatus {
        let finished =
            |status: &&ContainerStatus| status.state.as_ref().is_some_and(|s| s.terminated.is_some());
        if let Some(done) = self.previous(container).filter(finished) {
            return done.clone();
        }
        let mut status = self.container(container, its_turn);
        let sidecar = container.restart_policy.as_deref() == Some("Always");
        if status.ready && !sidecar {
            status.state = Some(terminated(0, "Completed"));
            status.started = Some(false);
        }
        status
    }

    fn container(&mut self, container: &Container, its_turn: bool) -> ContainerStatus {
        let image = container.image.clone().unwrap_or_default();
        let previous = self.previous(container);
        let running = previous.and_then(|status| status.state.as_ref()?.running.clone());
        let behaviour = self.rules.behaviour(&image);
        let delay = if let Behaviour::StartsAfter(delay) = behaviour { delay } else { START_DELAY };
        let mut status = ContainerStatus {
            name: container.name.clone(),
            image: image.clone(),
            started: Some(false),
            restart_count: previous.map_or(0, |status| status.restart_count),
            last_state: Some(previous.and_then(|status| status.last_state.clone()).unwrap_or_default()),
            ..ContainerStatus::default()
        };
        status.state = Some(match behaviour {
            _ if !its_turn => waiting("PodInitializing", None),
            _ if running.is_none() && self.age < delay => {
                self.wake_in(delay.saturating_sub(self.age));
                waiting("ContainerCreating", None)
            }
            Behaviour::CrashLoop => {
                status.restart_count = status.restart_count.max(3);
                status.last_state = Some(terminated(1, "Error"));
                waiting("CrashLoopBackOff", Some(format!("container {} keeps exiting", container.name)))
            }
            Behaviour::PullError => waiting("ImagePullBackOff", Some(format!("cannot pull image {image:?}"))),
            Behaviour::ConfigError => {
                waiting("CreateContainerConfigError", Some("secret \"settings\" not found".into()))
            }
            Behaviour::Healthy | Behaviour::StartsAfter(_) | Behaviour::Unready | Behaviour::Flap(_) => {
                status.started = Some(true);
                status.ready = self.probe(behaviour) && self.probes_pass;
                let started = ContainerStateRunning { started_at: Some(self.now.clone()) };
                ContainerState { running: running.or(Some(started)), ..ContainerState::default() }
            }
        });
        status
    }

    fn probe(&mut self, behaviour: Behaviour) -> bool {
        let Behaviour::Flap(period) = behaviour else { return behaviour != Behaviour::Unready };
        let (age, period) = (self.age.as_millis(), period.as_millis().max(1));
        self.wake_in(Duration::from_millis(u64::try_from(period - age % period).unwrap_or(u64::MAX)));
        (age / period).is_multiple_of(2)
    }
}

fn waiting(reason: &str, message: Option<String>) -> ContainerState {
    let waiting = ContainerStateWaiting { reason: Some(reason.into()), message };
    ContainerState { waiting: Some(waiting), ..ContainerState::default() }
}

fn terminated(exit_code: i32, reason: &str) -> ContainerState {
    let terminated =
        ContainerStateTerminated { exit_code, reason: Some(reason.into()), ..Default::default() };
    ContainerState { terminated: Some(terminated), ..ContainerState::default() }
}
