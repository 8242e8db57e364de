//! The instruments: a watch through the API server, the process's counters, and the audit log.

use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{AsyncBufRead, AsyncBufReadExt};
use kube::Client;
use serde::Deserialize;
use serde_json::Value;

use super::SETTLE;
use super::fleet::send;
use crate::{AuditEvent, AuditMark, Cluster, ClusterOperator, Operator, PATIENCE, Status, wait_for};

pub(super) const OPERATORS: &str = "/apis/config.openshift.io/v1/clusteroperators";

/// A watch's events, one on each line.
pub(super) type Events = Pin<Box<dyn AsyncBufRead + Send>>;

/// Watches the ClusterOperators that match the field selector, from their present versions on.
pub(super) async fn watch_operators(client: &Client, fields: &str) -> Result<Events> {
    let path = format!("{OPERATORS}?watch=true&resourceVersion=0&fieldSelector={fields}");
    // The API server answers 429 until its cache of a kind is filled.
    wait_for("a watch of ClusterOperators", PATIENCE, || async {
        let request = http::Request::get(&path).header("accept-encoding", "identity").body(Vec::new())?;
        Ok(Box::pin(client.request_stream(request).await?) as Events)
    })
    .await
}

/// One ClusterOperator, as any client that watches it sees it.
pub(super) struct Watch(Events);

#[derive(Deserialize)]
struct Event {
    object: ClusterOperator,
}

impl Watch {
    /// It starts with the present version.
    pub async fn open(cluster: &Cluster, name: &str) -> Result<Self> {
        watch_operators(&cluster.client()?, &format!("metadata.name%3D{name}")).await.map(Self)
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

/// Waits until the operator has made no request for a while, and so holds no write back.
pub(super) async fn quiet(cluster: &Cluster) -> Result<()> {
    wait_for("the operator's requests to cease", 5 * PATIENCE, || async {
        let mark = cluster.audit_mark().await?;
        tokio::time::sleep(SETTLE).await;
        let count = requests(cluster, mark).await?.len();
        ensure!(count == 0, "{count} in {SETTLE:?}");
        Ok(())
    })
    .await
}

/// Its CPU time with that of the threads and child processes that have ended, in steps of 10 ms.
pub(super) fn total_cpu_time(operator: &Operator) -> Result<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", operator.pid()))?;
    let (_, fields) = stat.rsplit_once(") ").context("no name in stat")?;
    // utime, stime, cutime and cstime.
    let ticks = fields.split(' ').skip(11).take(4).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
    Ok(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}

/// The time that its live threads have spent on a CPU, to the nanosecond.
pub(super) fn cpu_time(operator: &Operator) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir(format!("/proc/{}/task", operator.pid()))? {
        // A thread may end meanwhile.
        let Ok(stats) = std::fs::read_to_string(thread?.path().join("schedstat")) else { continue };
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
