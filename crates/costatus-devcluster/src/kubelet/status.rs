//! A pod's status in a real kubelet's shapes and words. No I/O and no clock.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{
    self as core, ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting,
    ContainerStatus, Pod, PodCondition, PodIP, PodStatus,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use super::container::{Container, Ending, Role, Run, State};
use super::worker::{Stage, Worker, specs};

/// The kubelet's own part of the pod's status at the age `now`, once it has any.
pub(super) fn of(pod: &Pod, worker: &Worker, now: Duration) -> Option<PodStatus> {
    let report = Report { pod, worker, now };
    let common = PodStatus {
        observed_generation: pod.metadata.generation,
        start_time: Some(report.time(Duration::ZERO)),
        ..PodStatus::default()
    };
    match worker.stage {
        Stage::Arrived => None,
        Stage::Rejected => Some(PodStatus {
            phase: Some("Failed".into()),
            reason: Some("SysctlForbidden".into()),
            message: Some(
                "Pod was rejected: forbidden sysctl: \"net.core.somaxconn\" not allowlisted".into(),
            ),
            ..common
        }),
        Stage::Admitted | Stage::Terminating(_) | Stage::Terminated => {
            let statuses = |main: bool| {
                let chosen = report.containers().filter(|(_, it)| (it.role == Role::Main) == main);
                let statuses: Vec<_> = chosen.map(|(spec, it)| report.container(spec, it)).collect();
                Some(statuses).filter(|statuses| !statuses.is_empty())
            };
            let address = report.had_sandbox().then(|| worker.address.to_string());
            Some(PodStatus {
                pod_ips: address.clone().map(|ip| vec![PodIP { ip }]),
                pod_ip: address,
                phase: Some(report.phase().into()),
                conditions: Some(report.conditions()),
                init_container_statuses: statuses(false),
                container_statuses: statuses(true),
                ..common
            })
        }
    }
}

/// Whether the pod has something other than the kubelet's part of its status.
pub(super) fn differs(pod: &Pod, ours: &PodStatus) -> bool {
    let Some(stored) = &pod.status else { return true };
    ours.phase != stored.phase
        || ours.container_statuses != stored.container_statuses
        || ours.init_container_statuses != stored.init_container_statuses
        || ours.conditions.iter().flatten().any(|ours| condition(pod, &ours.type_) != Some(ours))
}

pub(super) fn condition<'a>(pod: &'a Pod, type_: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.type_ == type_)
}

/// The API server keeps no fractions of a second, so a time with one would always differ from the stored.
pub(super) fn whole_seconds(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}

#[derive(Clone, Default)]
struct Verdict {
    holds: bool,
    reason: Option<&'static str>,
    message: Option<String>,
}

impl Verdict {
    fn plain(holds: bool) -> Self {
        Self { holds, ..Self::default() }
    }

    fn fails(reason: &'static str, message: String) -> Self {
        Self { holds: false, reason: Some(reason), message: Some(message) }
    }
}

struct Report<'a> {
    pod: &'a Pod,
    worker: &'a Worker,
    now: Duration,
}

impl Report<'_> {
    fn time(&self, age: Duration) -> Time {
        whole_seconds(self.worker.arrived.checked_add(age).unwrap_or(Timestamp::MAX))
    }

    fn containers(&self) -> impl Iterator<Item = (&core::Container, &Container)> {
        specs(self.pod).map(|(_, spec)| spec).zip(&self.worker.containers)
    }

    fn main_containers(&self) -> impl Iterator<Item = &Container> {
        self.worker.containers.iter().filter(|container| container.role == Role::Main)
    }

    fn had_sandbox(&self) -> bool {
        self.worker.containers.iter().any(|container| container.state != State::Creating)
    }

    fn phase(&self) -> &'static str {
        match self.worker.stage {
            Stage::Terminated if self.main_containers().all(Container::has_succeeded) => "Succeeded",
            Stage::Terminated => "Failed",
            _ if self.main_containers().all(has_run) => "Running",
            _ => "Pending",
        }
    }

    fn conditions(&self) -> Vec<PodCondition> {
        let has_sandbox = !matches!(self.worker.stage, Stage::Terminated)
            && !self.worker.containers.iter().all(Container::is_untried);
        let containers_ready = self.containers_ready();
        let ready = if containers_ready.holds { self.gates_open() } else { containers_ready.clone() };
        vec![
            self.condition("PodReadyToStartContainers", Verdict::plain(has_sandbox)),
            self.condition("Initialized", self.initialized()),
            self.condition("Ready", ready),
            self.condition("ContainersReady", containers_ready),
        ]
    }

    fn condition(&self, type_: &str, verdict: Verdict) -> PodCondition {
        let status = if verdict.holds { "True" } else { "False" };
        let unchanged = condition(self.pod, type_).filter(|old| old.status == status);
        let since = unchanged.and_then(|old| old.last_transition_time.clone());
        PodCondition {
            type_: type_.into(),
            status: status.into(),
            reason: verdict.reason.map(Into::into),
            message: verdict.message,
            observed_generation: self.pod.metadata.generation,
            last_transition_time: Some(since.unwrap_or_else(|| self.time(self.now))),
            last_probe_time: None,
        }
    }

    /// The names of the containers that pass a test, as Go prints a list.
    fn names(&self, test: impl Fn(&Container) -> bool) -> Option<String> {
        let names: Vec<_> = self.containers().filter(|(_, it)| test(it)).map(|(it, _)| &*it.name).collect();
        (!names.is_empty()).then(|| format!("[{}]", names.join(" ")))
    }

    fn initialized(&self) -> Verdict {
        if self.phase() == "Succeeded" {
            return Verdict { holds: true, reason: Some("PodCompleted"), message: None };
        }
        let incomplete = |it: &Container| !it.lets_others_start() && !it.is_ready();
        match self.names(incomplete) {
            Some(names) if !self.main_containers().any(has_run) => Verdict::fails(
                "ContainersNotInitialized",
                format!("containers with incomplete status: {names}"),
            ),
            _ => Verdict::plain(true),
        }
    }

    fn containers_ready(&self) -> Verdict {
        match (self.phase(), self.names(|it| it.role != Role::Init && !it.is_ready())) {
            ("Succeeded", _) => Verdict { reason: Some("PodCompleted"), ..Verdict::plain(false) },
            ("Failed", _) => Verdict { reason: Some("PodFailed"), ..Verdict::plain(false) },
            (_, Some(names)) => {
                Verdict::fails("ContainersNotReady", format!("containers with unready status: {names}"))
            }
            (_, None) => Verdict::plain(true),
        }
    }

    fn gates_open(&self) -> Verdict {
        let gates = self.pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
        let complaint = |gate: &String| match condition(self.pod, gate).map(|it| it.status.as_str()) {
            Some("True") => None,
            Some(other) => {
                Some(format!("the status of pod readiness gate {gate:?} is not \"True\", but {other}"))
            }
            None => Some(format!("corresponding condition of pod readiness gate {gate:?} does not exist.")),
        };
        let closed: Vec<_> = gates.filter_map(|gate| complaint(&gate.condition_type)).collect();
        if closed.is_empty() {
            return Verdict::plain(true);
        }
        Verdict::fails("ReadinessGatesNotReady", closed.join(", "))
    }

    fn container(&self, spec: &core::Container, container: &Container) -> ContainerStatus {
        let image = spec.image.clone().unwrap_or_default();
        let state = self.state(spec, container);
        // An exit moves to `lastState` only once `state` has something else to show.
        let last = if state.terminated.is_some() { &container.run_before } else { &container.last_run };
        ContainerStatus {
            name: spec.name.clone(),
            container_id: has_run(container).then(|| self.container_id(spec, container.restarts)),
            image_id: if has_run(container) { format!("sha256:{}", digest(&image)) } else { String::new() },
            image,
            ready: container.is_ready(),
            started: Some(container.is_running()),
            restart_count: container.restarts,
            state: Some(state),
            last_state: Some(last.as_ref().map(|run| self.terminated(spec, run)).unwrap_or_default()),
            ..ContainerStatus::default()
        }
    }

    fn state(&self, spec: &core::Container, container: &Container) -> ContainerState {
        let image = spec.image.as_deref().unwrap_or_default();
        match container.state {
            State::Creating if self.worker.containers.iter().all(|it| it.role == Role::Main) => {
                waiting("ContainerCreating", None)
            }
            State::Creating => waiting("PodInitializing", None),
            State::PullFailed { .. } => waiting("ErrImagePull", Some(pull_error(image))),
            State::PullBackOff { .. } => {
                let message =
                    format!("Back-off pulling image {image:?}: ErrImagePull: {}", pull_error(image));
                waiting("ImagePullBackOff", Some(message))
            }
            State::ConfigError => {
                waiting("CreateContainerConfigError", Some("secret \"settings\" not found".into()))
            }
            State::Running { since } => ContainerState {
                running: Some(ContainerStateRunning { started_at: Some(self.time(since)) }),
                ..ContainerState::default()
            },
            State::CrashBackOff { .. } => {
                let message = format!(
                    "back-off {} restarting failed container={} pod={}_{}({})",
                    go_duration(container.crash_back_off.unwrap_or_default()),
                    spec.name,
                    self.pod.name_any(),
                    self.pod.namespace().unwrap_or_default(),
                    self.pod.uid().unwrap_or_default(),
                );
                waiting("CrashLoopBackOff", Some(message))
            }
            State::Crashed { .. }
                if let Some(Run { ending: Ending::FailedStart, message, .. }) = &container.last_run =>
            {
                waiting("RunContainerError", message.clone())
            }
            State::Crashed { .. } | State::Lost | State::Finished => {
                container.last_run.as_ref().map_or_else(never_ran, |run| self.terminated(spec, run))
            }
        }
    }

    fn terminated(&self, spec: &core::Container, run: &Run) -> ContainerState {
        let (exit_code, reason) = match run.ending {
            Ending::Code(0) => (0, "Completed"),
            Ending::Code(code) => (code, "Error"),
            Ending::OutOfMemory => (137, "OOMKilled"),
            Ending::FailedStart => (128, "StartError"),
            Ending::Reboot => (255, "Unknown"),
        };
        // A run that never began has the start of 1970 as its own, so it seems to have lasted for decades.
        let never_began = (run.ending == Ending::FailedStart).then_some(Time(Timestamp::UNIX_EPOCH));
        let terminated = ContainerStateTerminated {
            exit_code,
            reason: Some(reason.into()),
            message: run.message.clone(),
            started_at: never_began.or(Some(self.time(run.started))),
            finished_at: Some(self.time(run.finished)),
            container_id: Some(self.container_id(spec, run.number)),
            signal: None,
        };
        ContainerState { terminated: Some(terminated), ..ContainerState::default() }
    }

    fn container_id(&self, spec: &core::Container, run: i32) -> String {
        format!("containerd://{}", digest((&self.pod.metadata.uid, &spec.name, run)))
    }
}

fn has_run(container: &Container) -> bool {
    container.is_running() || container.last_run.is_some()
}

fn waiting(reason: &str, message: Option<String>) -> ContainerState {
    let waiting = ContainerStateWaiting { reason: Some(reason.into()), message };
    ContainerState { waiting: Some(waiting), ..ContainerState::default() }
}

/// The last state of a container whose pod was deleted before it could start.
fn never_ran() -> ContainerState {
    let terminated = ContainerStateTerminated {
        exit_code: 137,
        reason: Some("ContainerStatusUnknown".into()),
        message: Some("The container could not be located when the pod was terminated".into()),
        ..ContainerStateTerminated::default()
    };
    ContainerState { terminated: Some(terminated), ..ContainerState::default() }
}

fn pull_error(image: &str) -> String {
    format!(
        "rpc error: code = NotFound desc = failed to pull and unpack image {image:?}: \
         failed to resolve reference {image:?}: {image}: not found"
    )
}

/// 64 hexadecimal digits that stand for a value.
fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish()).repeat(4)
}

fn go_duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 60.. => format!("{}m{}s", seconds / 60, seconds % 60),
        _ => format!("{duration:?}"),
    }
}
