//! The simulated kubelet of every node: it runs nothing, and writes the status that a real one would.
//!
//! `container` and `worker` decide what happens to a pod, `status` puts that in a kubelet's words, and
//! `sync` writes it. No Event is written.

mod container;
mod nodes;
mod rules;
mod status;
mod sync;
#[cfg(test)]
mod tests;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use self::nodes::Health;
pub use self::rules::{BackOff, Behaviour};
use self::rules::{Down, Rules};

/// How long a dead node is tainted before its pods are marked. A taint that evicts none of a DaemonSet's pods
/// does not wake its controller. The change of the pod does, and the controller must know the taint by then.
const TAINT_LEAD: Duration = Duration::from_millis(500);

/// Controls the simulated nodes.
pub struct Kubelet {
    rules: watch::Sender<Arc<Rules>>,
    nodes: Api<Node>,
    _task: Option<AbortOnDropHandle<()>>,
}

impl Kubelet {
    pub(crate) fn start(client: Client, runs_pods: bool, restores: watch::Receiver<u64>) -> Self {
        let (rules, receiver) = watch::channel(Arc::default());
        let task = runs_pods
            .then(|| AbortOnDropHandle::new(tokio::spawn(sync::run(client.clone(), receiver, restores))));
        Self { rules, nodes: Api::all(client), _task: task }
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Rules) -> T) {
        self.rules.send_modify(|rules| drop(edit(Arc::make_mut(rules))));
    }

    /// Sets how the containers of an image behave, both those that run now and later ones.
    ///
    /// `image` is the whole reference, as in the pod. Until this is called, an image is healthy unless its
    /// tag contains `crashloop` or `missing`.
    pub fn set_image(&self, image: &str, behaviour: Behaviour) {
        self.edit(|rules| rules.image_mut(image).behaviour = behaviour);
    }

    /// Sets the waits between the restarts, and between the pulls, of an image's containers.
    pub fn set_back_off(&self, image: &str, back_off: BackOff) {
        self.edit(|rules| rules.image_mut(image).back_off = back_off);
    }

    /// Sets what an image's containers leave as their termination message when they exit by themselves.
    pub fn set_termination_message(&self, image: &str, message: &str) {
        self.edit(|rules| rules.image_mut(image).termination_message = Some(message.to_owned()));
    }

    /// Keeps an image's containers running, and ready, for this long after their pod was deleted.
    ///
    /// They then exit with code 0, or with 137 if the pod's grace period ends first. With zero, which is
    /// the default, they exit at once with 143. It also holds for pods that are draining now.
    pub fn set_drain(&self, image: &str, drain: Duration) {
        self.edit(|rules| rules.image_mut(image).drain = drain);
    }

    /// Keeps an image's containers unready until [`Kubelet::heal`]. A Job's do not finish meanwhile.
    pub fn hold(&self, image: &str) {
        self.set_image(image, Behaviour::Unready);
    }

    /// Makes an image healthy. A container that is in a back-off first waits that out.
    pub fn heal(&self, image: &str) {
        self.set_image(image, Behaviour::Healthy);
    }

    /// Sets how the containers of the pod with this name behave. With `None`, their images decide again.
    pub fn set_pod(&self, namespace: &str, name: &str, behaviour: Option<Behaviour>) {
        let pod = (namespace.to_owned(), name.to_owned());
        self.edit(|rules| match behaviour {
            Some(behaviour) => rules.pods.insert(pod, behaviour),
            None => rules.pods.remove(&pod),
        });
    }

    /// Fails the readiness probes of the pod with this name, or lets them pass again.
    pub fn set_pod_ready(&self, namespace: &str, name: &str, ready: bool) {
        self.set_pod(namespace, name, (!ready).then_some(Behaviour::Unready));
    }

    /// Writes the status of each pod in a namespace again and again, to race other writers. Returns at once.
    pub fn keep_rewriting(&self, namespace: &str, duration: Duration) {
        self.edit(|rules| rules.rewrite_until.insert(namespace.to_owned(), Instant::now() + duration));
    }

    /// Adds a ready node with room for 1,000 pods.
    pub async fn add_node(&self, name: &str) -> Result<()> {
        nodes::add(&self.nodes, name).await
    }

    /// Cuts a node off, or brings it back with its containers still running.
    ///
    /// A node that is down is tainted as unreachable. Its pods are not Ready, the rest of their status
    /// stays as it was, and none starts or ends. They are evicted when their tolerations run out.
    pub async fn set_node_up(&self, name: &str, up: bool) -> Result<()> {
        if up {
            self.edit(|rules| rules.down_nodes.remove(name));
            return nodes::set_health(&self.nodes, name, Health::Ready).await;
        }
        self.edit(|rules| rules.down_nodes.insert(name.into(), Down::Silent));
        nodes::set_health(&self.nodes, name, Health::Unreachable).await?;
        tokio::time::sleep(TAINT_LEAD).await;
        self.edit(|rules| rules.down_nodes.insert(name.into(), Down::Missed));
        Ok(())
    }

    /// Takes a node down, and returns when it is up again. Its containers end with code 255, and restart.
    ///
    /// With no downtime, the node is back before it is missed. That also boots a node that is down already.
    pub async fn reboot_node(&self, name: &str, downtime: Duration) -> Result<()> {
        if !downtime.is_zero() {
            self.set_node_up(name, false).await?;
            tokio::time::sleep(downtime).await;
        }
        self.edit(|rules| {
            *rules.reboots.entry(name.into()).or_default() += 1;
            rules.down_nodes.remove(name)
        });
        nodes::set_health(&self.nodes, name, Health::Ready).await
    }
}
