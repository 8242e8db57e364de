//! What a kubelet remembers of one pod, and the order in which it runs the pod's containers.

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self as core, Pod};
use kube::ResourceExt;

use super::container::{Container, Deletion, MOMENT, Restart, Role, State};
use super::rules::{Behaviour, Rules, Script};

#[derive(Clone, Copy, Debug)]
pub(super) enum Stage {
    /// The kubelet has yet to admit the pod, and has written nothing.
    Arrived,
    Rejected,
    Admitted,
    Terminating(Deletion),
    /// The pod has finished or was deleted, and none of its containers runs any more.
    Terminated,
}

pub(super) struct Worker {
    /// When the pod reached its node. Every other time is an age, counted from this.
    pub(super) arrived: Timestamp,
    pub(super) stage: Stage,
    pub(super) address: Ipv4Addr,
    /// In the order of [`specs`].
    pub(super) containers: Vec<Container>,
    /// The node's count of reboots, as last seen.
    reboots: u32,
    booted: Duration,
}

/// A pod's init containers, and then its other containers.
pub(super) fn specs(pod: &Pod) -> impl Iterator<Item = (Role, &core::Container)> {
    let init = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten()).map(|container| {
        let restarts = container.restart_policy.as_deref() == Some("Always");
        (if restarts { Role::Sidecar } else { Role::Init }, container)
    });
    init.chain(pod.spec.iter().flat_map(|spec| &spec.containers).map(|container| (Role::Main, container)))
}

pub(super) fn node(pod: &Pod) -> &str {
    pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).unwrap_or_default()
}

/// An address in 10.128.0.0/9. Nothing listens there.
fn next_address() -> Ipv4Addr {
    static GIVEN: AtomicU32 = AtomicU32::new(1);
    let host = GIVEN.fetch_add(1, Ordering::Relaxed) % (1 << 23);
    Ipv4Addr::from_bits(Ipv4Addr::new(10, 128, 0, 0).to_bits() | host)
}

impl Worker {
    pub(super) fn new(pod: &Pod, rules: &Rules, arrived: Timestamp) -> Self {
        let policy = pod.spec.as_ref().and_then(|spec| spec.restart_policy.as_deref());
        // A pod that a restore of etcd has brought back has an address, and a patch can't give it a second one.
        let address = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok());
        Self {
            arrived,
            stage: Stage::Arrived,
            address: address.unwrap_or_else(next_address),
            containers: specs(pod).map(|(role, _)| Container::new(role, Restart::of(role, policy))).collect(),
            reboots: rules.reboots(node(pod)),
            booted: Duration::ZERO,
        }
    }

    /// Returns the age at which time alone will change the pod.
    pub(super) fn step(&mut self, pod: &Pod, rules: &Rules, now: Duration) -> Option<Duration> {
        let name = (pod.namespace().unwrap_or_default(), pod.name_any());
        let script =
            |(_, spec): (_, &core::Container)| rules.script(&name, spec.image.as_deref().unwrap_or(""));
        let scripts: Vec<_> = specs(pod).map(script).collect();
        if matches!(self.stage, Stage::Arrived) {
            let refused = scripts.iter().any(|script| script.behaviour == Behaviour::Rejected);
            // A ReplicaSet replaces a rejected pod at once, so this delay is all that paces the two.
            if refused && now < MOMENT {
                return Some(MOMENT);
            }
            self.stage = if refused { Stage::Rejected } else { Stage::Admitted };
        }
        if self.reboots != rules.reboots(node(pod)) {
            self.reboots = rules.reboots(node(pod));
            self.booted = now;
            self.containers.iter_mut().for_each(|container| container.reboot(now));
        }
        // A node that is cut off does not learn of a deletion.
        let deleted = pod.metadata.deletion_timestamp.is_some() && !rules.down_nodes.contains_key(node(pod));
        if deleted && matches!(self.stage, Stage::Admitted) {
            let seconds = pod.metadata.deletion_grace_period_seconds.unwrap_or_default();
            let grace = Duration::from_secs(u64::try_from(seconds).unwrap_or_default());
            self.stage = Stage::Terminating(Deletion { at: now, grace });
        }
        match self.stage {
            Stage::Admitted => self.run(&scripts, now),
            Stage::Terminating(deletion) => self.drain(&scripts, deletion, now),
            Stage::Arrived | Stage::Rejected | Stage::Terminated => None,
        }
    }

    fn run(&mut self, scripts: &[Script], now: Duration) -> Option<Duration> {
        let mut its_turn = true;
        let mut due = Vec::new();
        for (container, script) in self.containers.iter_mut().zip(scripts) {
            // A container that has had its turn goes on, even while a sidecar before it is down.
            if its_turn || !container.is_untried() {
                due.extend(container.step(script, self.booted, now));
            }
            its_turn &= container.lets_others_start();
        }
        if self.is_over() {
            self.containers.iter_mut().for_each(|container| container.stop(now));
            self.stage = Stage::Terminated;
            return None;
        }
        due.into_iter().min()
    }

    /// Whether an init container has failed for good, or every main container has finished.
    fn is_over(&self) -> bool {
        let with = |role| self.containers.iter().filter(move |container| container.role == role);
        with(Role::Init).any(|init| init.state == State::Finished && !init.has_succeeded())
            || with(Role::Main).all(|main| main.state == State::Finished)
    }

    fn drain(&mut self, scripts: &[Script], deletion: Deletion, now: Duration) -> Option<Duration> {
        let containers = self.containers.iter_mut().zip(scripts);
        let due = containers.filter_map(|(container, script)| container.drain(script, deletion, now)).min();
        if self.containers.iter().all(|container| container.state == State::Finished) {
            self.stage = Stage::Terminated;
        }
        due
    }
}
