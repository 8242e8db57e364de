//! The instruments: a watch through the API server, the process's counters, and the audit log.

use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{AsyncBufRead, AsyncBufReadExt};
use serde::Deserialize;
use serde_json::Value;

use super::fleet::send;
use crate::{AuditEvent, AuditMark, Cluster, ClusterOperator, Operator, PATIENCE, Status, wait_for};

pub(super) const OPERATORS: &str = "/apis/config.openshift.io/v1/clusteroperators";

/// One ClusterOperator, as any client that watches it sees it.
pub(super) struct Watch(Pin<Box<dyn AsyncBufRead + Send>>);

#[derive(Deserialize)]
struct Event {
    object: ClusterOperator,
}

impl Watch {
    /// It starts with the present version.
    pub async fn open(cluster: &Cluster, name: &str) -> Result<Self> {
        let path = format!("{OPERATORS}?watch=true&resourceVersion=0&fieldSelector=metadata.name%3D{name}");
        let request = http::Request::get(path).header("accept-encoding", "identity").body(Vec::new())?;
        Ok(Self(Box::pin(cluster.client()?.request_stream(request).await?)))
    }

    /// When the first version that passes `test` arrived.
    pub async fn until(&mut self, test: impl Fn(&Status) -> bool) -> Result<Instant> {
        loop {
            let mut line = String::new();
            let read = tokio::time::timeout(PATIENCE, self.0.read_line(&mut line)).await;
            let arrived = Instant::now();
            ensure!(read.context("the status never came")?? > 0, "the watch ended");
            if test(&serde_json::from_str::<Event>(&line)?.object.status) {
                return Ok(arrived);
            }
        }
    }

    /// How long from the start of `cause` until Progressing has that status.
    pub async fn time(
        &mut self,
        progressing: bool,
        cause: impl Future<Output = Result<()>>,
    ) -> Result<Duration> {
        let start = Instant::now();
        let ((), arrived) =
            tokio::try_join!(cause, self.until(|status| status.is("Progressing") == progressing))?;
        Ok(arrived - start)
    }
}

pub(super) async fn stored_status(cluster: &Cluster, name: &str) -> Result<Value> {
    let text = send(&cluster.client()?, "GET", &format!("{OPERATORS}/{name}"), &Value::Null).await?;
    Ok(serde_json::from_str::<Value>(&text)?["status"].take())
}

pub(super) async fn healthy(cluster: &Cluster, name: &str) -> Result<()> {
    wait_for(name, PATIENCE, || async {
        let status = Status::deserialize(stored_status(cluster, name).await?)?;
        ensure!(status.is_healthy(), "{status}");
        Ok(())
    })
    .await
}

/// The operator's requests since `mark`, but for the renewals of its watches.
pub(super) async fn requests(cluster: &Cluster, mark: AuditMark) -> Result<Vec<AuditEvent>> {
    let all = cluster.audit_since(mark).await?.into_iter();
    Ok(all.filter(|request| request.user == "costatus" && request.verb != "watch").collect())
}

/// The time that all its threads have spent on a CPU.
pub(super) fn cpu_time(operator: &Operator) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir(format!("/proc/{}/task", operator.pid()))? {
        let stats = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += Duration::from_nanos(stats.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(total)
}

/// The most resident memory that it has had, in MiB.
pub(super) fn peak_memory(operator: &Operator) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", operator.pid()))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

pub(super) fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort_unstable();
    samples.get(samples.len() / 2).copied().unwrap_or_default()
}
