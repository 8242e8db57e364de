//! One config over many workloads, beside the floor: the same two writes with no controller between them.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::fleet::send;
use super::probe::{OPERATORS, Watch, cpu_time, healthy, median, peak_memory, requests, stored_status};
use super::{Bench, Fleet, SETTLE};
use crate::Operator;

const CHANGES: u32 = 40;
const GAP: Duration = Duration::from_millis(150);
const STORM: u32 = 2000;

fn against(ours: Duration, base: Duration, what: &str) -> String {
    format!("{ours:.1?}, {:.2} x {what} ({base:.1?})", ours.div_duration_f64(base))
}

/// A merge patch from `old` to `new`. It must name what is to go, or the floor's status would only grow.
fn replacing(old: &Value, mut new: Value) -> Value {
    if let (Some(old), Some(new)) = (old.as_object(), new.as_object_mut()) {
        for (key, old) in old {
            let value = new.entry(key).or_insert(Value::Null);
            *value = replacing(old, value.take());
        }
    }
    new
}

impl Bench {
    pub(super) async fn at_scale(&self, fleet: &Fleet, floor: &Fleet) -> Result<()> {
        let (cluster, name) = (&self.cluster, &fleet.namespace);
        self.out.say(&format!("\n{} workloads", fleet.size));
        self.config(name, &format!("workloads: {}", fleet.selectors())).await?;
        let mut operator = self.launch(name).start(cluster).await?;
        healthy(cluster, name).await?;
        let mut watch = Watch::open(cluster, name).await?;
        self.starts(fleet, &mut operator, &mut watch).await?;
        let change = async |rolling| fleet.set_rolling(0, rolling).await;
        let floor = self
            .changes(name, &mut watch, change, async |rolling| floor.set_rolling(0, rolling).await)
            .await?;

        sleep(SETTLE).await;
        let mark = cluster.audit_mark().await?;
        sleep(Duration::from_secs(10)).await;
        self.row("requests in 10 idle seconds", &requests(cluster, mark).await?.len().to_string());

        self.storms(fleet, &operator, &mut watch, floor).await?;
        cluster.restart_api_server().await?;
        let back = Instant::now();
        fleet.set_rolling(0, true).await?;
        let right = Watch::open(cluster, name).await?.until(|status| status.is("Progressing")).await?;
        self.row("API server back -> right status", &format!("{:.1?}", right - back));
        self.row("peak memory, with that relist", &format!("{:.1} MiB", peak_memory(&operator)?));
        fleet.set_rolling(0, false).await
    }

    /// Each start finds a stored status that has become wrong.
    async fn starts(&self, fleet: &Fleet, operator: &mut Operator, watch: &mut Watch) -> Result<()> {
        let (mut starts, mut lists) = (Vec::new(), Vec::new());
        for round in 0..6 {
            sleep(Duration::from_secs(1)).await;
            operator.kill();
            fleet.set_rolling(0, round % 2 == 0).await?;
            let start = Instant::now();
            fleet.bare_list().await?;
            lists.push(start.elapsed());
            sleep(Duration::from_secs(1)).await;
            starts.push(watch.time(round % 2 == 0, async { operator.respawn() }).await?);
        }
        self.row("start -> right status", &against(median(starts), median(lists), "a bare list"));
        Ok(())
    }

    /// Returns the floor. `change` makes the ClusterOperator `name` Progressing, or not. `unwatched_change` is the
    /// floor's first write.
    pub(super) async fn changes(
        &self,
        name: &str,
        watch: &mut Watch,
        change: impl AsyncFn(bool) -> Result<()>,
        unwatched_change: impl AsyncFn(bool) -> Result<()>,
    ) -> Result<Duration> {
        let (cluster, client, twin) = (&self.cluster, self.cluster.client()?, format!("floor-{name}"));
        let mut statuses = Vec::new();
        for rolling in [true, false] {
            watch.time(rolling, change(rolling)).await?;
            statuses.push(json!({"status": stored_status(cluster, name).await?}));
        }
        statuses[1] = replacing(&statuses[0], statuses[1].clone());
        let object = json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": twin}, "spec": {}});
        send(&client, "POST", OPERATORS, &object).await?;
        let (mut twin_watch, path) =
            (Watch::open(cluster, &twin).await?, format!("{OPERATORS}/{twin}/status"));

        sleep(SETTLE).await;
        let mark = cluster.audit_mark().await?;
        let (mut ours, mut floors) = (Vec::new(), Vec::new());
        for round in 0..CHANGES {
            let rolling = round % 2 == 0;
            ours.push(watch.time(rolling, change(rolling)).await?);
            sleep(GAP).await;
            let bare = async {
                unwatched_change(rolling).await?;
                send(&client, "PATCH", &path, &statuses[usize::from(!rolling)]).await.map(drop)
            };
            floors.push(twin_watch.time(rolling, bare).await?);
            sleep(GAP).await;
        }
        send(&client, "DELETE", &format!("{OPERATORS}/{twin}"), &Value::Null).await?;
        let floor = median(floors);
        self.row("change -> event, median", &against(median(ours), floor, "the floor"));
        let all = requests(cluster, mark).await?;
        let reads = all.iter().filter(|request| !request.is_write()).count();
        let status =
            all.iter().filter(|request| request.is_write() && request.resource == "clusteroperators").count();
        self.row(
            &format!("requests for {CHANGES} changes"),
            &format!("{reads} reads, {status} ClusterOperator writes, {} in all", all.len()),
        );
        Ok(floor)
    }

    /// Three storms, because each gives only one sample of the time after its last update.
    async fn storms(
        &self,
        fleet: &Fleet,
        operator: &Operator,
        watch: &mut Watch,
        floor: Duration,
    ) -> Result<()> {
        let (mut lasts, mut cpus, mut lengths, mut most) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for _ in 0..3 {
            watch.time(true, fleet.set_rolling(0, true)).await?;
            let (mark, cpu, start) = (self.cluster.audit_mark().await?, cpu_time(operator)?, Instant::now());
            // The watch is read meanwhile, so that the last event does not queue behind the others.
            let storm = fleet.storm(STORM as usize, Duration::from_secs(10) / STORM);
            let last_update = async {
                storm.await?;
                let sent = Instant::now();
                fleet.set_rolling(0, false).await.map(|()| sent)
            };
            let (sent, arrived) =
                tokio::try_join!(last_update, watch.until(|status| status.is_not("Progressing")))?;
            lasts.push(arrived - sent);
            lengths.push(start.elapsed());
            cpus.push(cpu_time(operator)?.saturating_sub(cpu) / STORM);
            sleep(SETTLE).await;
            most = most.max(requests(&self.cluster, mark).await?.len());
        }
        self.row(
            &format!("storm of {STORM} updates"),
            &format!("at most {most} requests, in {:.1?}", median(lengths)),
        );
        self.row("last update -> right status", &against(median(lasts), floor, "the floor"));
        self.row("CPU for each update", &format!("{:.0?}", median(cpus)));
        Ok(())
    }
}
