//! What the tests have asked of the nodes.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

/// How the containers of an image behave, init containers and sidecars included.
///
/// A container that already runs is touched only by the behaviours that are about running: it can turn
/// unready or crash, but it pulls no image until its next start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Behaviour {
    /// Ready after a moment. If its pod's `restartPolicy` is not `Always`, as in a Job, it then succeeds.
    Healthy,
    /// Ready after a moment, and never exits by itself, even in a Job.
    KeepsRunning,
    /// Ready this long after the pod reached its node, or the node booted.
    StartsAfter(Duration),
    /// Running, but never ready. An init container, or a Job's, never finishes.
    Unready,
    /// Ready for a moment at each start, and then exits with code 1.
    CrashLoop,
    /// Ready at each start, and then exits. A container that has already run for longer exits at once.
    CrashesAfter {
        /// The length of each run. With zero, the container is never seen running.
        run: Duration,
        /// With 0, an init container or a Job's has finished. Any other is restarted all the same.
        exit_code: i32,
    },
    /// Ready for this long at each start, and then `OOMKilled`.
    OomKilledAfter(Duration),
    /// `ErrImagePull` and `ImagePullBackOff` in turn.
    PullError,
    /// `CreateContainerConfigError`.
    ConfigError,
    /// Its command does not exist: `RunContainerError` and `CrashLoopBackOff` in turn, and never running.
    StartError,
    /// Ready for this long, then unready for as long, and so on.
    Flap(Duration),
    /// A new pod is `Failed`, with `SysctlForbidden`. A ReplicaSet replaces it several times a second.
    Rejected,
}

/// The waits between a container's restarts, and between its pulls. Each is twice the one before.
///
/// The default is 1 s to 4 s. A real kubelet's is 10 s to 5 minutes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BackOff {
    /// The wait before the second restart. The first restart has none.
    pub first: Duration,
    /// The wait that is not doubled any more.
    pub longest: Duration,
}

impl Default for BackOff {
    fn default() -> Self {
        Self { first: Duration::from_secs(1), longest: Duration::from_secs(4) }
    }
}

impl BackOff {
    pub(super) fn after(self, previous: Duration) -> Duration {
        previous.saturating_mul(2).max(self.first).min(self.longest)
    }
}

/// All that decides what one container does.
#[derive(Clone, Debug)]
pub(super) struct Script {
    pub(super) behaviour: Behaviour,
    pub(super) back_off: BackOff,
    /// How long the container goes on running after its pod was deleted.
    pub(super) drain: Duration,
    pub(super) termination_message: Option<String>,
}

impl Script {
    fn from_tag(image: &str) -> Self {
        let name = image.rsplit('/').next().unwrap_or(image);
        let behaviour = match name.split_once(':') {
            Some((_, tag)) if tag.contains("crashloop") => Behaviour::CrashLoop,
            Some((_, tag)) if tag.contains("missing") => Behaviour::PullError,
            _ => Behaviour::Healthy,
        };
        Self { behaviour, back_off: BackOff::default(), drain: Duration::ZERO, termination_message: None }
    }
}

/// How far the control plane has got with a node that is cut off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Down {
    /// Its pods' statuses are frozen.
    Silent,
    /// Its pods are also marked as not Ready.
    Missed,
}

/// A pod's namespace and name.
pub(super) type PodName = (String, String);

#[derive(Clone, Default)]
pub(super) struct Rules {
    images: HashMap<String, Script>,
    pub(super) pods: HashMap<PodName, Behaviour>,
    pub(super) down_nodes: HashMap<String, Down>,
    pub(super) reboots: HashMap<String, u32>,
    pub(super) rewrite_until: HashMap<String, Instant>,
}

impl Rules {
    pub(super) fn image_mut(&mut self, image: &str) -> &mut Script {
        self.images.entry(image.to_owned()).or_insert_with(|| Script::from_tag(image))
    }

    pub(super) fn script(&self, pod: &PodName, image: &str) -> Script {
        let script = self.images.get(image).cloned().unwrap_or_else(|| Script::from_tag(image));
        Script { behaviour: self.pods.get(pod).copied().unwrap_or(script.behaviour), ..script }
    }

    pub(super) fn reboots(&self, node: &str) -> u32 {
        self.reboots.get(node).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tag_picks_a_default_behaviour() {
        let behaviour = |image| Script::from_tag(image).behaviour;
        assert_eq!(behaviour("app:2-crashloop"), Behaviour::CrashLoop);
        assert_eq!(behaviour("localhost:5000/app:missing"), Behaviour::PullError);
        assert_eq!(behaviour("localhost:5000/missing/crashloop"), Behaviour::Healthy);
    }
}
