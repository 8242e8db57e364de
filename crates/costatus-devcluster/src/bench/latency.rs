//! From a change to its event, beside the floor: the same two writes with no controller between them.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kube::Client;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::fleet::send;
use super::probe::{OPERATORS, Watch, median, requests, stored_status};
use super::report::{Check, against};
use super::{Bench, SETTLE};
use crate::Cluster;

pub(super) const CHANGES: usize = 40;
const GAP: Duration = Duration::from_millis(150);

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

/// One change, and then one of the floor.
pub(super) struct Turn {
    pub ours: Duration,
    pub floor: Duration,
    /// By the audit log's clock.
    pub during: Range<Timestamp>,
}

/// The median of ours, and that of the floor.
pub(super) fn medians(turns: &[Turn]) -> (Duration, Duration) {
    (
        median(turns.iter().map(|turn| turn.ours).collect()),
        median(turns.iter().map(|turn| turn.floor).collect()),
    )
}

/// The operator's ClusterOperator, and a twin that the benchmark writes itself.
pub(super) struct Race<'a, Change, Unwatched> {
    client: Client,
    watch: &'a mut Watch,
    change: Change,
    unwatched_change: Unwatched,
    twin: String,
    twin_watch: Watch,
    /// The patches that make the twin Progressing, and not.
    statuses: Vec<Value>,
    rolling: bool,
}

impl<'a, Change, Unwatched> Race<'a, Change, Unwatched>
where
    Change: AsyncFn(bool) -> Result<()>,
    Unwatched: AsyncFn(bool) -> Result<()>,
{
    /// `change` makes the ClusterOperator `name` Progressing, or not. `unwatched_change` is the floor's first write.
    pub async fn prepare(
        cluster: &Cluster,
        name: &str,
        watch: &'a mut Watch,
        change: Change,
        unwatched_change: Unwatched,
    ) -> Result<Self> {
        let (client, twin) = (cluster.client()?, format!("floor-{name}"));
        let mut statuses = Vec::new();
        for rolling in [true, false] {
            watch.time(rolling, change(rolling)).await?;
            statuses.push(json!({"status": stored_status(cluster, name).await?}));
        }
        statuses[1] = replacing(&statuses[0], statuses[1].clone());
        let object = json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": twin}, "spec": {}});
        send(&client, "POST", OPERATORS, &object).await?;
        let twin_watch = Watch::open(cluster, &twin).await?;
        sleep(SETTLE).await;
        Ok(Self { client, watch, change, unwatched_change, twin, twin_watch, statuses, rolling: false })
    }

    /// `gap` follows each of the two.
    pub async fn turn(&mut self, gap: Duration) -> Result<Turn> {
        self.rolling = !self.rolling;
        let (rolling, path, start) =
            (self.rolling, format!("{OPERATORS}/{}/status", self.twin), Timestamp::now());
        let ours = self.watch.time(rolling, (self.change)(rolling)).await?;
        sleep(gap).await;
        let bare = async {
            (self.unwatched_change)(rolling).await?;
            send(&self.client, "PATCH", &path, &self.statuses[usize::from(!rolling)]).await.map(drop)
        };
        let floor = self.twin_watch.time(rolling, bare).await?;
        let during = start..Timestamp::now();
        sleep(gap).await;
        Ok(Turn { ours, floor, during })
    }

    pub async fn finish(self) -> Result<()> {
        send(&self.client, "DELETE", &format!("{OPERATORS}/{}", self.twin), &Value::Null).await.map(drop)
    }
}

impl Bench {
    /// Returns the floor. The arguments are those of [`Race::prepare`].
    pub(super) async fn changes(
        &self,
        name: &str,
        watch: &mut Watch,
        change: impl AsyncFn(bool) -> Result<()>,
        unwatched_change: impl AsyncFn(bool) -> Result<()>,
    ) -> Result<Duration> {
        let mut race = Race::prepare(&self.cluster, name, watch, change, unwatched_change).await?;
        let mark = self.cluster.audit_mark().await?;
        let mut turns = Vec::new();
        for _ in 0..CHANGES {
            turns.push(race.turn(GAP).await?);
        }
        race.finish().await?;
        let (ours, floor) = medians(&turns);
        self.checked(
            "change -> event, median",
            &against(ours, floor, "the floor"),
            Check::ratio(ours, floor, 1.5),
        );
        let all = requests(&self.cluster, mark).await?;
        let reads = all.iter().filter(|request| !request.is_write()).count();
        let writes =
            all.iter().filter(|request| request.is_write() && request.resource == "clusteroperators").count();
        for (what, count, each) in
            [("reads", reads, 0), ("ClusterOperator writes", writes, 1), ("requests", all.len(), 3)]
        {
            let check = Check::count(count, each * CHANGES);
            self.checked(&format!("{what}, {CHANGES} changes"), &count.to_string(), check);
        }
        Ok(floor)
    }
}
