//! One config's latency among many others: while they are idle, and while one installs a large bundle.

use std::cell::Cell;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::configs::PREFIX;
use super::latency::{CHANGES, Race, medians};
use super::probe::{Watch, median, quiet, requests};
use super::report::{Check, against};
use super::setup::{OPERATOR_NAMESPACE, post_config, post_namespace};
use super::{Bench, Fleet};
use crate::{AuditMark, Status};

const BUNDLE: &str = "large";
/// Installs are repeated until there are enough samples, but no more often than this.
const INSTALLS: usize = 5;
/// Short, since an install lasts only seconds.
const GAP: Duration = Duration::from_millis(50);

impl Bench {
    /// `fleet` belongs to one of the `count` running configs. The bundle has as many objects.
    pub(super) async fn latency_among_configs(&self, fleet: &Fleet, count: usize) -> Result<()> {
        let (cluster, name, client) = (&self.cluster, &fleet.namespace, self.cluster.client()?);
        let floor = Fleet::create(cluster, "floor", 2).await?;
        let change = async |rolling| fleet.set_rolling(0, rolling).await;
        let unwatched_change = async |rolling| floor.set_rolling(0, rolling).await;
        let mut watch = Watch::open(cluster, name).await?;
        let idle_floor = self.changes(name, &mut watch, &change, &unwatched_change).await?;

        self.section(&format!("{count} configs, while another installs {count} ConfigMaps"));
        cluster.create_namespace(OPERATOR_NAMESPACE).await?;
        let map =
            |n| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: m{n}}}\ndata: {{key: value}}\n");
        self.write_bundle(BUNDLE, &[("maps.yaml", &(0..count).map(map).collect::<Vec<_>>().join("---\n"))])?;
        let mut race = Race::prepare(cluster, name, &mut watch, &change, &unwatched_change).await?;
        let (mut turns, mut installs) = (Vec::new(), Vec::new());
        while turns.len() < CHANGES && installs.len() < INSTALLS {
            let installer = format!("{PREFIX}install-{}", installs.len());
            post_namespace(&client, &installer).await?;
            let mut status = Watch::open(cluster, &installer).await?;
            let (mark, start, done) = (cluster.audit_mark().await?, Timestamp::now(), Cell::new(false));
            let install = async {
                post_config(&client, &installer, json!({"bundle": {"name": BUNDLE, "namespace": installer}}))
                    .await?;
                status.until(Status::is_healthy).await.map(|_| done.set(true))
            };
            let sample = async {
                let mut taken = Vec::new();
                while !done.get() {
                    taken.push(race.turn(GAP).await?);
                }
                Ok(taken)
            };
            let ((), mut taken) = tokio::try_join!(install, sample)?;
            quiet(cluster).await?;
            let writing = self.writing(&installer, mark, count).await?;
            taken.retain(|turn| writing.contains(&turn.during.start) && writing.contains(&turn.during.end));
            turns.append(&mut taken);
            installs.push(Duration::try_from(writing.end.duration_since(start))?);
        }
        race.finish().await?;

        self.row(
            "config sent -> last object written",
            &format!("{:.2?}, the median of {installs:.2?}", median(installs.clone())),
        );
        self.row("samples during the writes", &format!("{}, and as many of the floor", turns.len()));
        if !turns.is_empty() {
            let (ours, floor) = medians(&turns);
            let figure = against(ours, floor, "the floor under that load");
            self.checked("change -> event, median", &figure, Check::ratio(ours, floor, 3.0));
            self.row("the same", &against(ours, idle_floor, "the idle floor"));
        }
        Ok(())
    }

    /// From the first write of the bundle's `count` objects to the answer to the last.
    async fn writing(&self, namespace: &str, mark: AuditMark, count: usize) -> Result<Range<Timestamp>> {
        let mut writes = requests(&self.cluster, mark).await?;
        writes.retain(|it| it.is_write() && it.resource == "configmaps" && it.namespace == namespace);
        ensure!(writes.len() >= count, "only {} of {count} objects were written", writes.len());
        let (first, last) =
            (writes.iter().map(|it| it.at).min(), writes.iter().map(|it| it.answered_at).max());
        first.zip(last).map(|(first, last)| first..last).context("nothing was written")
    }
}
