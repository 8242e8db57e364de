//! Plays a case on either kubelet.

use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use costatus_devcluster::{Cluster, Options, PATIENCE, RealNode, wait_for};
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::Api;
use kube::api::{DeleteParams, ListParams};

use super::facts::Facts;
use super::{Case, Step};
use crate::node::recording::Recording;
use crate::node::{SERVE, shared_node, shell, workload};

#[derive(Clone, Copy)]
enum Kubelet<'a> {
    Real(&'a RealNode),
    Simulated(&'a Cluster),
}

pub(super) async fn on_the_real_kubelet(case: Case) -> Result<()> {
    if case.steps.contains(&Step::StopKubelet) {
        return play(&case, Kubelet::Real(&RealNode::start().await?)).await;
    }
    play(&case, Kubelet::Real(shared_node().await?)).await
}

pub(super) async fn on_the_simulated_kubelet(case: Case) -> Result<()> {
    if case.steps.contains(&Step::StopKubelet) {
        return play(&case, Kubelet::Simulated(&Cluster::start(Options::default().nodes(1)).await?)).await;
    }
    play(&case, Kubelet::Simulated(crate::support::cluster().await)).await
}

async fn play(case: &Case, kubelet: Kubelet<'_>) -> Result<()> {
    static PLAYED: AtomicUsize = AtomicUsize::new(0);
    let namespace = format!("kubelet-case-{}", PLAYED.fetch_add(1, Ordering::Relaxed));
    let (cluster, client) = (kubelet.cluster(), kubelet.cluster().client()?);
    cluster.create_namespace(&namespace).await?;
    let watched = Watched::start(cluster, &namespace).await?;
    cluster
        .apply(&workload(case.kind, "app", &kubelet.pod(case, &namespace)).replace("NAME", &namespace))
        .await?;

    // Each object's patterns must match in order, so each has its own position.
    let (mut pod, mut owner, mut node) = (0, 0, 0);
    for step in case.steps {
        match step {
            Step::Pod(pattern) => pod = reach(pattern, pod, || watched.pod()).await?,
            Step::Workload(pattern) => owner = reach(pattern, owner, || watched.workload()).await?,
            Step::Node(pattern) => node = reach(pattern, node, || facts(&watched.nodes)).await?,
            Step::DeletePod => {
                let pods = Api::<Pod>::namespaced(client.clone(), &namespace);
                pods.delete_collection(&DeleteParams::default(), &ListParams::default()).await?;
            }
            Step::TouchWorkload => {
                cluster
                    .kubectl(&["annotate", case.kind, "app", "--namespace", &namespace, "touched=yes"])
                    .await?
                    .ok()?;
            }
            Step::StopKubelet => kubelet.stop().await?,
            Step::StartKubelet => kubelet.start().await?,
        }
    }
    for version in watched.pod()? {
        if let Some(pattern) = case.never.iter().find(|pattern| version.matches(pattern)) {
            bail!("the pod must never have {pattern}, but had {version}");
        }
    }
    // A crash loop would otherwise slow the other tests down.
    cluster
        .kubectl(&["delete", case.kind, "app", "--namespace", &namespace, "--wait=false"])
        .await?
        .ok()
        .map(drop)
}

/// Waits for a version, at `position` or later, that matches. Returns its position.
async fn reach(pattern: &str, position: usize, versions: impl Fn() -> Result<Vec<Facts>>) -> Result<usize> {
    wait_for(pattern, PATIENCE, || async {
        let versions = versions()?.split_off(position);
        let found = versions.iter().position(|version| version.matches(pattern));
        let seen = || versions.iter().fold(String::new(), |seen, version| format!("{seen}\n{version}"));
        Ok(position + found.with_context(seen)?)
    })
    .await
}

impl<'a> Kubelet<'a> {
    fn cluster(self) -> &'a Cluster {
        match self {
            Self::Real(node) => node.cluster(),
            Self::Simulated(cluster) => cluster,
        }
    }

    /// The case's pod, with its containers filled in for this kubelet.
    fn pod(self, case: &Case, namespace: &str) -> String {
        let (subject, healthy) = match self {
            Self::Real(_) => (case.real.clone(), shell(SERVE)),
            Self::Simulated(cluster) => {
                let image = format!("example.invalid/{namespace}:1");
                (case.simulated)(cluster.kubelet(), &image);
                (format!("image: '{image}'"), "image: 'example.invalid/healthy:1'".to_owned())
            }
        };
        case.pod.replace("SUBJECT", &subject).replace("HEALTHY", &healthy)
    }

    async fn stop(self) -> Result<()> {
        match self {
            Self::Real(node) => node.stop_kubelet(),
            Self::Simulated(cluster) => cluster.kubelet().set_node_up(RealNode::NAME, false).await?,
        }
        Ok(())
    }

    async fn start(self) -> Result<()> {
        match self {
            Self::Real(node) => node.start_kubelet().await,
            Self::Simulated(cluster) => cluster.kubelet().set_node_up(RealNode::NAME, true).await,
        }
    }
}

struct Watched {
    pods: Recording<Pod>,
    deployments: Recording<Deployment>,
    daemon_sets: Recording<DaemonSet>,
    jobs: Recording<Job>,
    nodes: Recording<Node>,
}

impl Watched {
    async fn start(cluster: &Cluster, namespace: &str) -> Result<Self> {
        let client = cluster.client()?;
        Ok(Self {
            pods: Recording::start(Api::namespaced(client.clone(), namespace), None).await?,
            deployments: Recording::start(Api::namespaced(client.clone(), namespace), None).await?,
            daemon_sets: Recording::start(Api::namespaced(client.clone(), namespace), None).await?,
            jobs: Recording::start(Api::namespaced(client.clone(), namespace), None).await?,
            nodes: Recording::start(Api::all(client), None).await?,
        })
    }

    /// The versions of the workload's first pod.
    fn pod(&self) -> Result<Vec<Facts>> {
        let pods = self.pods.versions()?;
        let first = pods.iter().filter(|pod| pod.metadata.uid == pods[0].metadata.uid);
        Ok(first.map(Facts::from).collect())
    }

    /// The namespace has one workload, of any kind.
    fn workload(&self) -> Result<Vec<Facts>> {
        Ok([facts(&self.deployments)?, facts(&self.daemon_sets)?, facts(&self.jobs)?]
            .into_iter()
            .flatten()
            .collect())
    }
}

fn facts<K: Clone + Debug>(recording: &Recording<K>) -> Result<Vec<Facts>>
where
    for<'a> &'a K: Into<Facts>,
{
    Ok(recording.versions()?.iter().map(Into::into).collect())
}
