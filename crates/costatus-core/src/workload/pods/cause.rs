//! Why a pod is not ready, read from its status. The kind of cause decides which timer applies, and the text
//! goes into the message.

use k8s_openapi::api::core::v1::{ContainerStateWaiting, ContainerStatus, PodStatus};

use super::status::{ContainerKind, Lifecycle, condition, containers};
use crate::text;
use crate::workload::quote::{MESSAGE_LIMIT, quote, quote_reason};

/// Why a pod is not ready. `text` is the rest of a sentence that starts with the pod's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Cause {
    pub kind: CauseKind,
    pub text: String,
}

/// The causes that the rules tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CauseKind {
    /// A container waits to be restarted after an exit.
    BackOff,
    /// An image can't be pulled.
    Pull,
    /// A container can't be created.
    Refused,
    /// The kubelet rejected or evicted the pod.
    Rejected,
    /// No kubelet has taken it on yet.
    NotStarted,
    /// Its volumes, sandbox or images are not there yet. Only an Event says whether that fails.
    Creating,
    /// A container runs, and is not ready. An Event has the probe's output.
    Probe,
    /// Its node has stopped reporting.
    NodeLost,
    Other,
}

impl Cause {
    fn new(kind: CauseKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }

    /// Whether it is `PodsFailing` if it lasts.
    pub fn is_fault(&self) -> bool {
        matches!(self.kind, CauseKind::BackOff | CauseKind::Pull | CauseKind::Refused | CauseKind::Rejected)
    }

    /// Whether `next` says nothing new. Each retry of the kubelet's has other IDs, ports and times in its text,
    /// and older kubelets leave out the error while they back off. Neither should rewrite the status.
    pub fn covers(&self, next: &Self) -> bool {
        let mut known = text::steady_words(&self.text);
        self.kind == next.kind && text::steady_words(&next.text).all(|word| known.next() == Some(word))
    }
}

pub(super) fn container_title(kind: ContainerKind, name: &str) -> String {
    let prefix = if kind == ContainerKind::Init { "init " } else { "" };
    format!("{prefix}container {}", quote_reason(name))
}

/// The cause in a pod's status, if the pod is not ready.
pub(super) fn of_status(status: &PodStatus, lifecycle: Lifecycle, gates: &[&str]) -> Option<Cause> {
    let is_true = |type_| condition(status, type_).is_some_and(|condition| condition.status == "True");
    match lifecycle {
        Lifecycle::Finished => return finished(status),
        Lifecycle::Terminating { .. } => return Some(Cause::new(CauseKind::Other, "is terminating")),
        Lifecycle::Live if is_true("Ready") => return None,
        Lifecycle::Live => {}
    }
    if let Some(scheduled) = condition(status, "PodScheduled").filter(|scheduled| scheduled.status == "False")
    {
        let text = text::colons(["is unschedulable", &quote(scheduled.message.as_ref())]);
        return Some(Cause::new(CauseKind::Other, text));
    }
    let Some(ready) = condition(status, "Ready") else {
        return Some(Cause::new(CauseKind::NotStarted, "has not been started by a kubelet"));
    };
    if is_true("ContainersReady") {
        return Some(match gates.iter().find(|gate| !is_true(gate)) {
            Some(gate) => {
                let why = quote(condition(status, gate).and_then(|gate| gate.message.as_ref()));
                let text = format!("waits for readiness gate {}", text::foreign(gate, MESSAGE_LIMIT));
                Cause::new(CauseKind::Other, text::colons([&text, &why]))
            }
            // The gate has opened, and the kubelet has yet to notice.
            None if ready.reason.as_deref() == Some("ReadinessGatesNotReady") => not_ready(),
            // The node lifecycle controller changes Ready alone.
            None => Cause::new(CauseKind::NodeLost, "is not ready: its node has stopped reporting"),
        });
    }
    let causes = containers(status).filter_map(|(kind, status)| of_container(kind, status));
    Some(causes.min_by_key(|cause| !cause.is_fault()).unwrap_or_else(not_ready))
}

fn not_ready() -> Cause {
    Cause::new(CauseKind::Other, "is not ready")
}

fn finished(status: &PodStatus) -> Option<Cause> {
    let reason = status.reason.as_deref()?;
    let (kind, what) = match reason {
        "Terminated" | "NodeShutdown" | "Shutdown" => (CauseKind::Other, "was stopped with its node"),
        "Evicted" => (CauseKind::Rejected, "was evicted"),
        _ => (CauseKind::Rejected, "was rejected"),
    };
    let why = text::colons([&quote_reason(reason), &quote(status.message.as_ref())]);
    Some(Cause::new(kind, format!("{what} ({why})")))
}

fn of_container(kind: ContainerKind, container: &ContainerStatus) -> Option<Cause> {
    let state = container.state.as_ref().filter(|_| !container.ready)?;
    let title = container_title(kind, &container.name);
    if let Some(waiting) = &state.waiting {
        return Some(of_waiting(&title, &container.image, waiting));
    }
    state.running.as_ref()?;
    Some(match container.started {
        _ if kind == ContainerKind::Init => Cause::new(CauseKind::Probe, format!("waits for {title}")),
        Some(false) => Cause::new(CauseKind::Probe, format!("has not passed its startup probe ({title})")),
        _ => Cause::new(CauseKind::Probe, format!("fails its readiness probe ({title})")),
    })
}

fn of_waiting(title: &str, image: &str, waiting: &ContainerStateWaiting) -> Cause {
    let pull = || format!("can't pull its image {}", text::foreign(image, MESSAGE_LIMIT));
    let (mut reason, mut message) = (waiting.reason.as_deref().unwrap_or_default(), waiting.message.clone());
    let (kind, what) = match reason {
        "CrashLoopBackOff" => {
            // The kubelet's message has only the length of the back-off, which keeps changing.
            message = None;
            (CauseKind::BackOff, "is crash-looping".to_owned())
        }
        "ImagePullBackOff" => {
            message = message.and_then(|text| Some(text.split_once("ErrImagePull: ")?.1.to_owned()));
            (CauseKind::Pull, pull())
        }
        "ErrImagePull" => {
            // The two reasons take turns, and should read the same.
            reason = "ImagePullBackOff";
            (CauseKind::Pull, pull())
        }
        "ErrImageNeverPull"
        | "InvalidImageName"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => (CauseKind::Pull, pull()),
        "CreateContainerConfigError" => (CauseKind::Refused, "has a config error".to_owned()),
        "CreateContainerError" => (CauseKind::Refused, "can't be created".to_owned()),
        "RunContainerError" => (CauseKind::BackOff, "can't be started".to_owned()),
        hook if hook.ends_with("HookError") => (CauseKind::BackOff, "can't be started".to_owned()),
        "ContainerCreating" | "PodInitializing" => (CauseKind::Creating, "has not started".to_owned()),
        _ => (CauseKind::Other, "is waiting".to_owned()),
    };
    let detail = text::colons([title, &quote_reason(reason), &quote(message.as_ref())]);
    Cause::new(kind, format!("{what} ({detail})"))
}
