//! The cluster: its start, its users and its outages.

mod apply;
mod cli;
mod control_plane;
mod options;
mod restore;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use kube::Client;

pub use self::cli::Output;
use self::control_plane::{ControlPlane, Running};
pub use self::options::Options;
pub use self::restore::{Revision, Snapshot};
use crate::background::Background;
use crate::etcd::{Etcd, Server};
use crate::identity::Authority;
use crate::loopback::{free_port, retry_port_race};
use crate::process::Scratch;
use crate::services::Socket;
use crate::{Identity, Kubelet, Services, Tools};

/// A running cluster. It is tied to no caller's runtime, so tests can share one in a static.
pub struct Cluster {
    // Fields drop in this order: users before what they use, and the folder last.
    kubelet: Kubelet,
    services: Services,
    pub(crate) background: Background,
    running: tokio::sync::Mutex<Option<Running>>,
    etcd_server: tokio::sync::Mutex<Server>,
    pub(crate) etcd: Etcd,
    plane: ControlPlane,
    kubeconfig: PathBuf,
    pub(crate) authority: Arc<Authority>,
    pub(crate) scratch: Arc<Scratch>,
}

impl Cluster {
    /// Installs the programs if need be (see [`Tools::find`]), and starts a cluster.
    pub async fn start(options: Options) -> Result<Self> {
        let tools = tokio::task::spawn_blocking(Tools::find).await??;
        let scratch = Arc::new(Scratch::new()?);
        let authority = Arc::new(Authority::create(&scratch)?);
        let egress = Socket::bind(&scratch)?;
        let etcd_server = retry_port_race(|| Server::start(tools.bin(), &scratch)).await?;
        let etcd = etcd_server.etcd.clone();
        let (plane, running) = retry_port_race(|| async {
            let plane = ControlPlane {
                tools: tools.clone(),
                options: options.clone(),
                port: free_port()?,
                etcd: etcd.clone(),
                authority: authority.clone(),
                scratch: scratch.clone(),
            };
            let running = plane.start().await?;
            Ok((plane, running))
        })
        .await?;
        let background = Background::start()?;
        let (kubelet, services) = {
            // A client's tasks run on the runtime where it is made.
            let _runtime = background.handle.enter();
            let client = authority.client(&plane.url(), Some(&Identity::admin("devcluster-kubelet")))?;
            let runs_pods = options.simulated_kubelet && (options.controllers || options.nodes > 0);
            (
                Kubelet::start(client, runs_pods, etcd.timeline.restores()),
                Services::start(
                    &plane.url(),
                    &authority,
                    egress,
                    options.controllers,
                    etcd.timeline.restores(),
                )?,
            )
        };
        let cluster = Self {
            kubelet,
            services,
            background,
            running: Some(running).into(),
            etcd_server: etcd_server.into(),
            etcd,
            kubeconfig: authority.kubeconfig(&scratch, &plane.url(), &Identity::admin("admin"))?,
            plane,
            authority,
            scratch,
        };
        for number in 1..=options.nodes {
            cluster.kubelet.add_node(&format!("node-{number}")).await?;
        }
        // This returns only once the controllers are at work.
        cluster.create_namespace("default").await?;
        Ok(cluster)
    }

    /// The simulated nodes.
    pub fn kubelet(&self) -> &Kubelet {
        &self.kubelet
    }

    /// The stand-in backends and the load balancers.
    pub fn services(&self) -> &Services {
        &self.services
    }

    /// The programs in use.
    pub fn tools(&self) -> &Tools {
        &self.plane.tools
    }

    /// The temporary folder, with the logs and `ca.crt`. It goes with the cluster.
    pub fn dir(&self) -> &Path {
        &self.scratch.path
    }

    /// The API server's address.
    pub fn url(&self) -> String {
        self.plane.url()
    }

    /// The kubeconfig of the user `admin`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A kubeconfig for another administrator, whose requests the audit log tells apart.
    pub fn kubeconfig_for(&self, user: &str) -> Result<PathBuf> {
        self.kubeconfig_as(&Identity::admin(user))
    }

    /// A kubeconfig for any user.
    pub fn kubeconfig_as(&self, identity: &Identity) -> Result<PathBuf> {
        self.authority.kubeconfig(&self.scratch, &self.url(), identity)
    }

    /// A new client for `admin`, on the calling runtime.
    pub fn client(&self) -> Result<Client> {
        self.client_as(&Identity::admin("admin"))
    }

    /// A new client for any user, on the calling runtime.
    pub fn client_as(&self, identity: &Identity) -> Result<Client> {
        self.authority.client(&self.url(), Some(identity))
    }

    /// Kills the API server. The controllers go with it: restarting them is quicker than their backoff.
    pub async fn stop_api_server(&self) {
        *self.running.lock().await = None;
    }

    /// Starts the API server again on the same port, and waits until it is ready.
    pub async fn start_api_server(&self) -> Result<()> {
        let mut running = self.running.lock().await;
        ensure!(running.is_none(), "the API server is already running");
        *running = Some(self.plane.start().await?);
        Ok(())
    }

    /// Kills the API server and starts it again. Watches that resume from before then get 410 Gone.
    pub async fn restart_api_server(&self) -> Result<()> {
        self.stop_api_server().await;
        self.start_api_server().await
    }

    /// Discards etcd's history. The API server's watch cache keeps its own until a restart.
    pub async fn compact_etcd(&self) -> Result<()> {
        self.etcd.compact().await
    }

    /// The newest resourceVersion in the cluster.
    pub async fn revision(&self) -> Result<u64> {
        self.etcd.revision().await
    }
}
