//! The simulated kubelet of every node: it runs nothing, and writes the status that a real one would.

mod rules;
mod status;
mod sync;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

pub use self::rules::Behaviour;
use self::rules::Rules;

/// Controls the simulated nodes.
pub struct Kubelet {
    rules: watch::Sender<Arc<Rules>>,
    nodes: Api<Node>,
    _task: Option<AbortOnDropHandle<()>>,
}

impl Kubelet {
    pub(crate) fn start(client: Client, runs_pods: bool) -> Self {
        let (rules, receiver) = watch::channel(Arc::default());
        let task =
            runs_pods.then(|| AbortOnDropHandle::new(tokio::spawn(sync::run(client.clone(), receiver))));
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
        self.edit(|rules| rules.images.insert(image.to_owned(), behaviour));
    }

    /// Keeps an image's containers unready until [`Kubelet::heal`].
    pub fn hold(&self, image: &str) {
        self.set_image(image, Behaviour::Unready);
    }

    /// Makes an image healthy.
    pub fn heal(&self, image: &str) {
        self.set_image(image, Behaviour::Healthy);
    }

    /// Fails the readiness probes of the pod with this name, or lets them pass again.
    pub fn set_pod_ready(&self, namespace: &str, name: &str, ready: bool) {
        let pod = (namespace.to_owned(), name.to_owned());
        self.edit(
            |rules| if ready { rules.unready_pods.remove(&pod) } else { rules.unready_pods.insert(pod) },
        );
    }

    /// Writes the status of each pod in a namespace again and again, to race other writers. Returns at once.
    pub fn keep_rewriting(&self, namespace: &str, duration: Duration) {
        self.edit(|rules| rules.rewrite_until.insert(namespace.to_owned(), Instant::now() + duration));
    }

    /// Adds a ready node with room for 1,000 pods.
    pub async fn add_node(&self, name: &str) -> Result<()> {
        let room = json!({"cpu": "256", "memory": "1Ti", "ephemeral-storage": "1Ti", "pods": "1000"});
        let labels = json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"});
        let node = serde_json::from_value(json!({
            "metadata": {"name": name, "labels": labels},
            "status": {"capacity": room, "allocatable": room, "conditions": [node_condition(true)]},
        }))?;
        let created = self.nodes.create(&PostParams::default(), &node).await;
        created.map(drop).with_context(|| format!("cannot add the node {name}"))
    }

    /// Takes a node down or brings it back. While it is down its pods are unready, and none starts or ends.
    pub async fn set_node_up(&self, name: &str, up: bool) -> Result<()> {
        let patch = Patch::Strategic(json!({"status": {"conditions": [node_condition(up)]}}));
        let patched = self.nodes.patch_status(name, &PatchParams::default(), &patch).await;
        patched.with_context(|| format!("cannot change the node {name}"))?;
        self.edit(
            |rules| if up { rules.down_nodes.remove(name) } else { rules.down_nodes.insert(name.into()) },
        );
        Ok(())
    }

    /// Takes a node down, and returns when it is up again.
    pub async fn reboot_node(&self, name: &str, downtime: Duration) -> Result<()> {
        self.set_node_up(name, false).await?;
        tokio::time::sleep(downtime).await;
        self.set_node_up(name, true).await
    }
}

fn node_condition(up: bool) -> serde_json::Value {
    let (status, reason) = if up { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
    let now = k8s_openapi::apimachinery::pkg::apis::meta::v1::Time(jiff::Timestamp::now());
    json!({"type": "Ready", "status": status, "reason": reason, "lastTransitionTime": now})
}
