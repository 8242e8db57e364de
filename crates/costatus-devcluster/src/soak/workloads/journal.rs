//! Gives each subject's checker its events, in etcd's order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::core::v1::Pod;
use tokio_util::task::AbortOnDropHandle;

use super::checker::{Checker, Event};
use super::subjects::{NAMESPACE, SUBJECTS, Subject};
use crate::etcd::{Change, Etcd};
use crate::sync::lock;
use crate::{Cluster, ClusterOperator, PATIENCE, wait_for};

/// How many events are shown with a broken promise.
const CONTEXT: usize = 30;

pub(super) struct Journal {
    etcd: Etcd,
    log: Arc<Mutex<Log>>,
    _task: AbortOnDropHandle<()>,
}

struct Log {
    start: Instant,
    stories: Vec<Story>,
    received: u64,
    versions: usize,
    /// The first broken promise of each subject, and whatever has stopped the journal.
    failures: Vec<String>,
}

pub(super) struct Story {
    pub(super) subject: Subject,
    pub(super) checker: Checker,
    /// Whether the ClusterOperator has conditions yet.
    pub(super) published: bool,
    recent: VecDeque<String>,
    failed: bool,
}

impl Story {
    pub(super) fn tail(&self) -> String {
        self.recent.iter().map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

impl Log {
    fn record(&mut self, concerns: impl Fn(&Subject) -> bool, event: &Event) {
        let now = self.start.elapsed();
        for story in self.stories.iter_mut().filter(|story| concerns(&story.subject) && !story.failed) {
            let line = if let Event::Published(status) = event {
                story.published |= !status.conditions.is_empty();
                self.versions += 1;
                status.to_string()
            } else {
                format!("{event:?}")
            };
            if story.recent.len() == CONTEXT {
                story.recent.pop_front();
            }
            story.recent.push_back(format!("{:>7.1} {line}", now.as_secs_f64()));
            if let Err(error) = story.checker.take(now, event) {
                story.failed = true;
                self.failures.push(format!("{}: {error}\n{}", story.subject.name, story.tail()));
            }
        }
    }
}

impl Journal {
    pub(super) async fn start(cluster: &Cluster) -> Result<Self> {
        let (etcd, received) = (cluster.etcd.clone(), cluster.etcd.revision().await?);
        let story = |subject| Story {
            subject,
            checker: Checker::default(),
            published: false,
            recent: VecDeque::new(),
            failed: false,
        };
        let stories = SUBJECTS.map(story).into();
        let log = Log { start: Instant::now(), stories, received, versions: 0, failures: Vec::new() };
        let log = Arc::new(Mutex::new(log));
        let task = cluster.background.spawn({
            let (etcd, log) = (etcd.clone(), log.clone());
            async move {
                if let Err(error) = follow(etcd, received, &log).await {
                    let mut log = lock(&log);
                    log.failures.push(format!("the workloads' journal has stopped: {error:#}"));
                    log.received = u64::MAX;
                }
            }
        });
        Ok(Self { etcd, log, _task: task })
    }

    /// Waits until everything that is stored now has been received.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let stored = self.etcd.revision().await?;
        let caught_up = || async {
            let received = lock(&self.log).received;
            ensure!(received >= stored, "revision {received} of {stored}");
            Ok(())
        };
        wait_for("the workloads' journal to catch up", PATIENCE, caught_up).await
    }

    /// Places an event after everything that is stored now.
    pub(super) async fn note(&self, concerns: impl Fn(&Subject) -> bool, event: Event) -> Result<()> {
        self.catch_up().await?;
        lock(&self.log).record(concerns, &event);
        Ok(())
    }

    pub(super) fn find<T>(&self, pick: impl FnMut(&Story) -> Option<T>) -> Vec<T> {
        lock(&self.log).stories.iter().filter_map(pick).collect()
    }

    /// Returns the number of versions checked.
    pub(super) fn check(&self) -> Result<usize> {
        let log = lock(&self.log);
        if !log.failures.is_empty() {
            bail!("{}", log.failures.join("\n"));
        }
        Ok(log.versions)
    }
}

async fn follow(etcd: Etcd, after: u64, log: &Mutex<Log>) -> Result<()> {
    // To etcd this range means every key, so no revision is missed and `catch_up` can wait for any.
    let mut watch = etcd.watch("\0", "\0", after).await?;
    loop {
        for change in watch.next().await? {
            let event = decode(&change).with_context(|| format!("cannot decode {}", change.key))?;
            let mut log = lock(log);
            log.received = change.revision;
            if let Some((name, event)) = event {
                // The name of a pod starts with that of its workload.
                log.record(|subject| name.starts_with(subject.name), &event);
            }
        }
    }
}

/// Returns the object's name with the event.
fn decode(change: &Change) -> Result<Option<(&str, Event)>> {
    let path: Vec<_> = change.key.split('/').collect();
    let ["", "registry", resource, scope, name] = path[..] else { return Ok(None) };
    let event = match (resource, scope, change.value.as_deref()) {
        ("config.openshift.io", "clusteroperators", Some(value)) => {
            Event::Published(serde_json::from_slice::<ClusterOperator>(value)?.status)
        }
        ("pods", NAMESPACE, value) => pod(name, value.map(serde_json::from_slice).transpose()?),
        ("deployments", NAMESPACE, Some(value)) => deployment(serde_json::from_slice(value)?),
        ("statefulsets", NAMESPACE, Some(value)) => stateful_set(serde_json::from_slice(value)?),
        ("daemonsets", NAMESPACE, Some(value)) => daemon_set(serde_json::from_slice(value)?),
        _ => return Ok(None),
    };
    Ok(Some((name, event)))
}

fn pod(name: &str, pod: Option<Pod>) -> Event {
    let status = pod.and_then(|pod| pod.status).unwrap_or_default();
    let ready = status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
    let states = status.container_statuses.into_iter().flatten().flat_map(|it| [it.state, it.last_state]);
    let mut runs = states.filter_map(|state| {
        let exit = state?.terminated?;
        Duration::try_from(exit.finished_at?.0.duration_since(exit.started_at?.0)).ok()
    });
    Event::Pod { name: name.to_owned(), ready, last_run: runs.next().unwrap_or_default() }
}

fn deployment(deployment: Deployment) -> Event {
    let (wanted, status) =
        (deployment.spec.and_then(|spec| spec.replicas), deployment.status.unwrap_or_default());
    let counts = [status.replicas, status.updated_replicas, status.available_replicas];
    at_rest(deployment.metadata.generation, status.observed_generation, wanted, &counts)
}

fn stateful_set(set: StatefulSet) -> Event {
    let (wanted, status) = (set.spec.and_then(|spec| spec.replicas), set.status.unwrap_or_default());
    at_rest(set.metadata.generation, status.observed_generation, wanted, &[status.available_replicas])
}

fn daemon_set(set: DaemonSet) -> Event {
    let status = set.status.unwrap_or_default();
    // Every DaemonSet here has a node, so one that wants no pod has lost it.
    let wanted = Some(status.desired_number_scheduled.max(1));
    at_rest(set.metadata.generation, status.observed_generation, wanted, &[status.number_available])
}

fn at_rest(generation: Option<i64>, seen: Option<i64>, wanted: Option<i32>, counts: &[Option<i32>]) -> Event {
    let full = counts.iter().all(|count| count.unwrap_or_default() == wanted.unwrap_or_default());
    Event::Workload { at_rest: generation == seen && full }
}
