//! Every version of one ClusterOperator.
//!
//! The watch is on etcd. A restarted API server cannot replay what its watchers missed, and etcd can.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tokio_util::task::AbortOnDropHandle;

use crate::etcd::{Change, Etcd};
use crate::sync::lock;
use crate::{Cluster, ClusterOperator, Status, wait_for};

/// One stored version of the object, or its deletion.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// When it was received.
    pub at: Instant,
    /// Its resourceVersion, which orders it against every other write in the cluster.
    pub revision: u64,
    /// `None` for a deletion.
    pub object: Option<ClusterOperator>,
}

/// Records a ClusterOperator from its present version on, with no gap, until dropped.
pub struct History {
    etcd: Etcd,
    key: String,
    log: Arc<Mutex<Log>>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Log {
    records: Vec<Record>,
    broken: Option<String>,
}

impl Cluster {
    /// Starts recording the named ClusterOperator, which need not exist yet.
    pub async fn history(&self, name: &str) -> Result<History> {
        self.history_of("config.openshift.io/clusteroperators", name).await
    }

    /// Starts recording another custom resource, whose status is read as a ClusterOperator's would be. `resource` is
    /// `group/plural`, and `key` is `namespace/name` or `name`.
    pub async fn history_of(&self, resource: &str, key: &str) -> Result<History> {
        let (etcd, key) = (self.etcd.clone(), format!("/registry/{resource}/{key}"));
        let (revision, present) = etcd.get(&key).await?;
        let records = present.map(record).into_iter().collect::<Result<_>>()?;
        let log = Arc::new(Mutex::new(Log { records, broken: None }));
        let task = self.background.spawn({
            let (etcd, key, log) = (etcd.clone(), key.clone(), log.clone());
            async move {
                if let Err(error) = follow(etcd, &key, revision, &log).await {
                    lock(&log).broken = Some(format!("{error:#}"));
                }
            }
        });
        Ok(History { etcd, key, log, _task: task })
    }
}

async fn follow(etcd: Etcd, key: &str, after: u64, log: &Mutex<Log>) -> Result<()> {
    let mut watch = etcd.watch(key, &format!("{key}\0"), after).await?;
    loop {
        for change in watch.next().await? {
            let record = record(change)?;
            lock(log).records.push(record);
        }
    }
}

fn record(change: Change) -> Result<Record> {
    let object = change.value.map(|value| serde_json::from_slice(&value)).transpose();
    let object = object.with_context(|| format!("cannot decode {}", change.key))?;
    Ok(Record { at: Instant::now(), revision: change.revision, object })
}

impl History {
    /// Everything received so far, oldest first.
    pub fn records(&self) -> Vec<Record> {
        lock(&self.log).records.clone()
    }

    /// A position for [`History::since`].
    pub fn mark(&self) -> usize {
        lock(&self.log).records.len()
    }

    /// The statuses received after a mark (0: all), leaving out deletions and versions with no conditions.
    pub fn since(&self, mark: usize) -> Vec<Status> {
        let log = lock(&self.log);
        let objects = log.records.iter().skip(mark).filter_map(|record| record.object.as_ref());
        objects.map(|object| object.status.clone()).filter(|status| !status.conditions.is_empty()).collect()
    }

    /// The newest version received; `None` while the object does not exist.
    pub fn latest(&self) -> Option<ClusterOperator> {
        lock(&self.log).records.last().and_then(|record| record.object.clone())
    }

    /// Waits until the present status passes `test`, and returns it. A status that was replaced before the
    /// call never counts.
    pub async fn wait_until(
        &self,
        what: &str,
        deadline: Duration,
        test: impl Fn(&Status) -> bool,
    ) -> Result<Status> {
        self.catch_up().await?;
        wait_for(what, deadline, || async {
            self.intact()?;
            let status = self.latest().context("no ClusterOperator")?.status;
            ensure!(test(&status), "{status}");
            Ok(status)
        })
        .await
    }

    /// Waits until the version that is stored now has been received.
    pub async fn catch_up(&self) -> Result<()> {
        wait_for("the history to catch up", crate::PATIENCE, || async {
            self.intact()?;
            let stored = self.etcd.get(&self.key).await?.1.map(|change| change.revision);
            let log = lock(&self.log);
            let last = log.records.last().filter(|record| record.object.is_some());
            let received = last.map(|record| record.revision);
            ensure!(received == stored, "revision {received:?} where {stored:?} is stored");
            Ok(())
        })
        .await
    }

    fn intact(&self) -> Result<()> {
        match &lock(&self.log).broken {
            Some(cause) => bail!("the recording has stopped: {cause}"),
            None => Ok(()),
        }
    }
}
