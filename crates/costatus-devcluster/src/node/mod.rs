//! A real node: kubelet, containerd and runc.
//!
//! They run in a sandbox with its own network, mount, PID, UTS, IPC and cgroup namespaces. The control plane is an
//! ordinary [`Cluster`] on 127.0.0.1, so tests use it as they use any other. The sandbox has no route out: a relay
//! carries its connections to the API server, and nothing else leaves it.

mod cgroups;
mod config;
mod image;
mod mounts;
mod needs;
mod network;
mod sandbox;
mod unmet_need;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;

pub use self::image::ImageConfig;
use self::needs::Machine;
use self::sandbox::Sandbox;
pub use self::unmet_need::UnmetNeed;
use crate::identity::API_SERVER;
use crate::process::{Process, tail};
use crate::sync::lock;
use crate::{Cluster, Identity, Options};

/// A cluster whose one node runs real containers. Like a [`Cluster`], it leaves nothing behind, however it ends.
///
/// A container that keeps crashing is restarted at once, and from then on after 10 to 17 seconds. Its back-off is
/// at most 4 seconds, but a kubelet that has announced one leaves the pod alone for 10 to 15.
pub struct RealNode {
    // Fields drop in this order: programs before their sandbox, and the cluster with its folder last.
    kubelet: Mutex<Option<Process>>,
    _containerd: Process,
    _relay: AbortOnDropHandle<()>,
    _node_controller: Process,
    sandbox: Arc<Sandbox>,
    kubeconfig: PathBuf,
    cluster: Cluster,
}

impl RealNode {
    /// The name of its Node, which is also that of the first simulated one.
    pub const NAME: &str = sandbox::HOST_NAME;
    /// An image that every real node has. It is never pulled.
    pub const BUSYBOX: &str = "localhost/busybox:1";

    /// Checks that this machine can run a real node, and installs its programs if need be. If the machine
    /// can't, the error is an [`UnmetNeed`].
    pub async fn prepare() -> Result<()> {
        spawn_blocking(Machine::check).await?.map(drop)
    }

    /// Does what [`RealNode::prepare`] does, starts a cluster and its node, and waits until the node takes pods.
    pub async fn start() -> Result<Self> {
        let machine = spawn_blocking(Machine::check).await??;
        // The API server would look for the node's address outside the sandbox, where it may be a stranger's.
        // The node has no address of this type, so `kubectl logs` and `exec` fail instead.
        let options =
            Options::for_a_real_node().api_server_arg("--kubelet-preferred-address-types=ExternalDNS");
        let cluster = Cluster::start(options).await?;
        let sandbox = Arc::new(
            Sandbox::start(&machine.hierarchies, machine.tools.path(), cluster.scratch.clone()).await?,
        );
        mounts::mount_all(&sandbox, &machine.hierarchies)?;
        network::create_bridge(&sandbox)?;
        config::write_all(&cluster.scratch, &machine.tools)?;
        let (server, identity) = (format!("https://{API_SERVER}"), Identity::admin("devcluster-kubelet"));
        let node = Self {
            kubelet: Mutex::default(),
            _containerd: start_containerd(&sandbox).await?,
            _relay: network::relay(&sandbox, &cluster)?,
            _node_controller: start_node_controller(&cluster)?,
            kubeconfig: cluster.authority.kubeconfig(&cluster.scratch, &server, &identity)?,
            sandbox,
            cluster,
        };
        let busybox = image::busybox_folder(&node.cluster.scratch, &machine.tools)?;
        node.import_image(config::PAUSE_IMAGE, &busybox, ImageConfig::pause()).await?;
        node.import_image(Self::BUSYBOX, &busybox, ImageConfig::shell()).await?;
        node.start_kubelet().await?;
        Ok(node)
    }

    /// The control plane, for clients, kubectl and histories. Its simulated kubelet does not run.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Makes a folder the root of a new image. Give `name` a tag other than `latest`, or it would be pulled.
    pub async fn import_image(&self, name: &str, folder: &Path, config: ImageConfig) -> Result<()> {
        let (sandbox, image, folder) = (self.sandbox.clone(), name.to_owned(), folder.to_owned());
        let imported = spawn_blocking(move || image::import(&sandbox, &image, &folder, &config)).await?;
        imported.with_context(|| format!("cannot import the image {name}"))
    }

    /// Kills the kubelet. Its containers run on. The control plane notices in about 15 seconds.
    pub fn stop_kubelet(&self) {
        *lock(&self.kubelet) = None;
    }

    /// Starts the kubelet, and waits until the node is ready and has no taint.
    pub async fn start_kubelet(&self) -> Result<()> {
        ensure!(lock(&self.kubelet).is_none(), "the kubelet is already running");
        let mut command = self.sandbox.command(self.cluster.tools().bin().join("kubelet"));
        command.arg("--config").arg(self.cluster.dir().join(config::KUBELET));
        command.arg("--kubeconfig").arg(&self.kubeconfig).args(["--node-ip", network::NODE]);
        let mut kubelet = self.sandbox.spawn("kubelet", &mut command)?;
        let nodes = Api::<Node>::all(self.cluster.client()?);
        kubelet.ready(|| takes_pods(&nodes)).await?;
        *lock(&self.kubelet) = Some(kubelet);
        Ok(())
    }

    /// The end of each container's output in a namespace, in place of `kubectl logs`.
    pub fn logs(&self, namespace: &str) -> Result<String> {
        let mut logs = Vec::new();
        // The kubelet keeps a link named POD_NAMESPACE_CONTAINER-ID.log for each container.
        for entry in std::fs::read_dir(self.cluster.dir().join(mounts::LOGS).join("containers"))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.split('_').nth(1) == Some(namespace) {
                let target = entry.path().read_link()?;
                let file = self.cluster.dir().join(mounts::LOGS).join(target.strip_prefix("/var/log")?);
                let text = std::fs::read(file).unwrap_or_default();
                logs.push(format!("{name} ends:\n{}", tail(&String::from_utf8_lossy(&text), 40)));
            }
        }
        Ok(logs.join("\n"))
    }
}

async fn start_containerd(sandbox: &Sandbox) -> Result<Process> {
    let mut command = sandbox.command("containerd");
    command.arg("--config").arg(sandbox.scratch.path.join(config::CONTAINERD));
    let mut containerd = sandbox.spawn("containerd", &mut command)?;
    containerd.ready(|| async { sandbox.run(&["test", "-S", config::CONTAINERD_SOCKET]) }).await?;
    Ok(containerd)
}

/// The node lifecycle controller, which the other clusters do without.
fn start_node_controller(cluster: &Cluster) -> Result<Process> {
    let mut command = Command::new(cluster.tools().bin().join("kube-controller-manager"));
    command.env_clear().current_dir(cluster.dir());
    command.args(["--secure-port=0", "--leader-elect=false", "--controllers=nodelifecycle"]);
    command.args(["--node-monitor-period=1s", "--node-monitor-grace-period=15s"]);
    command.arg("--kubeconfig").arg(cluster.kubeconfig_for("system:kube-controller-manager")?);
    Process::spawn(&mut command, &cluster.dir().join("node-controller.log"), &cluster.scratch)
}

async fn takes_pods(nodes: &Api<Node>) -> Result<()> {
    let node = nodes.get(RealNode::NAME).await?;
    let conditions = node.status.and_then(|status| status.conditions).unwrap_or_default();
    let ready = conditions.iter().find(|condition| condition.type_ == "Ready");
    ensure!(ready.is_some_and(|ready| ready.status == "True"), "{ready:?}");
    let taints = node.spec.and_then(|spec| spec.taints).unwrap_or_default();
    ensure!(taints.is_empty(), "{taints:?}");
    Ok(())
}
