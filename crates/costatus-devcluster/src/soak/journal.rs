//! What happened, in etcd's order: the stored objects from a watch, and the soak's own deeds.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use tokio_util::task::AbortOnDropHandle;

use super::checker::{self, Event, Tampering};
use crate::etcd::{Change, Etcd};
use crate::sync::lock;
use crate::{Cluster, ClusterOperator, PATIENCE, Status, wait_for};

const OPERATOR: &str = "/registry/config.openshift.io/clusteroperators/soak";
const AGENT: &str = "/registry/daemonsets/soak/agent";
const CONTROLLER: &str = "/registry/deployments/soak/controller";

pub(super) struct Journal {
    etcd: Etcd,
    log: Arc<Mutex<Log>>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Log {
    /// By revision, then 0 for the write itself and a serial number for the notes made after it.
    events: BTreeMap<(u64, usize), Event>,
    received: u64,
    broken: Option<String>,
}

impl Journal {
    pub(super) async fn start(cluster: &Cluster) -> Result<Self> {
        let (etcd, log) = (cluster.etcd.clone(), Arc::<Mutex<Log>>::default());
        let after = etcd.revision().await?;
        let task = cluster.background.spawn({
            let (etcd, log) = (etcd.clone(), log.clone());
            async move {
                if let Err(error) = follow(etcd, after, &log).await {
                    lock(&log).broken = Some(format!("{error:#}"));
                }
            }
        });
        Ok(Self { etcd, log, _task: task })
    }

    /// Places an event after everything that is stored now.
    pub(super) async fn note(&self, event: Event) -> Result<()> {
        let revision = self.etcd.revision().await?;
        let mut log = lock(&self.log);
        let serial = log.events.len() + 1;
        log.events.insert((revision, serial), event);
        Ok(())
    }

    /// Marks a version of the ClusterOperator as the soak's own write.
    pub(super) fn claim(&self, revision: u64, how: Tampering) {
        lock(&self.log).events.insert((revision, 0), Event::Tampered(how));
    }

    /// Waits until the objects as they are stored now have been received.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let mut stored = 0;
        for key in [OPERATOR, AGENT, CONTROLLER] {
            // An absent key has no revision, so there is no telling whether its deletion has been received.
            let present = self.etcd.get(key).await?.1.with_context(|| format!("no {key}"))?;
            stored = stored.max(present.revision);
        }
        let caught_up = || async {
            let log = lock(&self.log);
            ensure!(log.broken.is_some() || log.received >= stored, "revision {} of {stored}", log.received);
            Ok(())
        };
        wait_for("the journal to catch up", PATIENCE, caught_up).await
    }

    /// The present status, if it is the operator's own.
    pub(super) fn status(&self) -> Result<Status> {
        let log = lock(&self.log);
        let last = log.events.values().rev().find_map(|event| match event {
            Event::Published(status) => Some(Some(status.clone())),
            Event::Deleted | Event::Tampered(_) => Some(None),
            _ => None,
        });
        last.flatten().context("the status is missing, or not repaired")
    }

    pub(super) fn finished_version(&self, workload: &str) -> Option<String> {
        let log = lock(&self.log);
        log.events.values().rev().find_map(|event| match event {
            Event::Workload { name, finished } if *name == workload => Some(finished.clone()),
            _ => None,
        })?
    }

    /// Returns the number of versions checked.
    pub(super) fn check(&self) -> Result<usize> {
        let log = lock(&self.log);
        if let Some(cause) = &log.broken {
            bail!("the journal has stopped: {cause}");
        }
        checker::check(log.events.iter().map(|((revision, _), event)| (*revision, event)))
    }

    pub(super) fn tail(&self, count: usize) -> String {
        let log = lock(&self.log);
        let lines = log.events.iter().skip(log.events.len().saturating_sub(count));
        let lines = lines.map(|((revision, _), event)| match event {
            Event::Published(status) => format!("{revision:>7} {status}"),
            event => format!("{revision:>7} {event:?}"),
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

async fn follow(etcd: Etcd, after: u64, log: &Mutex<Log>) -> Result<()> {
    // One watch spans the three keys, so what has been received is always a prefix of what happened.
    let mut watch = etcd.watch(OPERATOR, &format!("{CONTROLLER}\0"), after).await?;
    loop {
        for change in watch.next().await? {
            let event = decode(&change).with_context(|| format!("cannot decode {}", change.key))?;
            let mut log = lock(log);
            log.received = change.revision;
            if let Some(event) = event {
                log.events.entry((change.revision, 0)).or_insert(event);
            }
        }
    }
}

fn decode(change: &Change) -> Result<Option<Event>> {
    Ok(Some(match (change.key.as_str(), &change.value) {
        (OPERATOR, None) => Event::Deleted,
        (OPERATOR, Some(value)) => Event::Published(serde_json::from_slice::<ClusterOperator>(value)?.status),
        (AGENT, Some(value)) => {
            Event::Workload { name: "agent", finished: agent(serde_json::from_slice(value)?) }
        }
        (CONTROLLER, Some(value)) => {
            Event::Workload { name: "controller", finished: controller(serde_json::from_slice(value)?) }
        }
        _ => return Ok(None),
    }))
}

fn agent(set: DaemonSet) -> Option<String> {
    let (spec, status) = (set.spec?, set.status?);
    let wanted = Some(status.desired_number_scheduled);
    let done = status.observed_generation == set.metadata.generation
        && [status.updated_number_scheduled, status.number_available] == [wanted; 2];
    tag(spec.template).filter(|_| done)
}

fn controller(deployment: Deployment) -> Option<String> {
    let (spec, status) = (deployment.spec?, deployment.status?);
    let done = status.observed_generation == deployment.metadata.generation
        && [status.replicas, status.updated_replicas, status.available_replicas] == [spec.replicas; 3];
    tag(spec.template).filter(|_| done)
}

fn tag(template: PodTemplateSpec) -> Option<String> {
    Some(template.spec?.containers.pop()?.image?.split_once(':')?.1.to_owned())
}
