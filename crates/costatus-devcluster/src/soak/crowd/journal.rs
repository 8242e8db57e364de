//! Gives each config's checker its events, in etcd's order.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::PREFIX;
use super::checker::{Checker, Event, Release};
use crate::etcd::{Change, Watch};
use crate::sync::lock;
use crate::{Cluster, ClusterOperator};

/// How many events are shown with a lie.
const CONTEXT: usize = 8;

pub(super) struct Journal {
    log: Arc<Mutex<Log>>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Log {
    stories: HashMap<String, Story>,
    versions: usize,
    /// The first lie, or whatever else has stopped the journal.
    failure: Option<String>,
}

#[derive(Default)]
struct Story {
    checker: Checker,
    recent: VecDeque<String>,
}

impl Story {
    fn tail(&self) -> String {
        self.recent.iter().map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

impl Journal {
    pub(super) async fn start(cluster: &Cluster) -> Result<Self> {
        let (etcd, log) = (cluster.etcd.clone(), Arc::<Mutex<Log>>::default());
        let after = etcd.revision().await?;
        let task = cluster.background.spawn({
            let log = log.clone();
            async move {
                // This spans ClusterOperators, ConfigMaps and configs, so that they come in one order.
                let watch = etcd.watch("/registry/config.openshift.io/", "/registry/costatus.dev0", after);
                if let Err(error) = async { follow(watch.await?, &log).await }.await {
                    lock(&log).failure = Some(format!("{error:#}"));
                }
            }
        });
        Ok(Self { log, _task: task })
    }

    /// Returns the number of versions checked.
    pub(super) fn check(&self) -> Result<usize> {
        let log = lock(&self.log);
        log.failure.as_ref().map_or(Ok(log.versions), |failure| Err(anyhow!("{failure}")))
    }

    /// Fails unless the config's ClusterOperator is healthy at this version.
    pub(super) fn shows(&self, name: &str, version: &str) -> Result<()> {
        match lock(&self.log).stories.get(name) {
            Some(story) if story.checker.shows(version) => Ok(()),
            story => bail!("{name} is not at {version}\n{}", story.map(Story::tail).unwrap_or_default()),
        }
    }
}

async fn follow(mut watch: Watch, log: &Mutex<Log>) -> Result<()> {
    loop {
        for change in watch.next().await? {
            let decoded = decode(&change).with_context(|| format!("cannot decode {}", change.key))?;
            let Some((name, event)) = decoded else { continue };
            let mut log = lock(log);
            log.versions += usize::from(matches!(event, Event::Published(_)));
            let story = log.stories.entry(name.to_owned()).or_default();
            if story.recent.len() == CONTEXT {
                story.recent.pop_front();
            }
            story.recent.push_back(match &event {
                Event::Published(status) => format!("{:>7} {status}", change.revision),
                event => format!("{:>7} {event:?}", change.revision),
            });
            story.checker.take(&event).map_err(|lie| anyhow!("{name}: {lie}\n{}", story.tail()))?;
        }
    }
}

/// Returns the config's name with the event.
fn decode(change: &Change) -> Result<Option<(&str, Event)>> {
    let path: Vec<_> = change.key.split('/').collect();
    let (["", "registry", _, resource @ ("clusteroperators" | "operatorconfigs"), name]
    | ["", "registry", resource @ "configmaps", name, "settings"]) = path[..]
    else {
        return Ok(None);
    };
    if !name.starts_with(PREFIX) {
        return Ok(None);
    }
    let Some(stored) = &change.value else { return Ok(Some((name, Event::Deleted))) };
    let release = |version: &str, value: &str| -> Result<Release> {
        let object: Value = serde_json::from_slice(stored)?;
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        Ok(Release { version: text(version), value: text(value) })
    };
    let event = match resource {
        "operatorconfigs" => Event::Asked(release("/spec/version", "/spec/bundle/values/value")?),
        "configmaps" => Event::Applied(release("/data/version", "/data/value")?),
        _ => Event::Published(serde_json::from_slice::<ClusterOperator>(stored)?.status),
    };
    Ok(Some((name, event)))
}
