//! Many configs, each with a namespace and two workloads: what a start costs, and how that grows.
//!
//! Each number has a new cluster. In a shared one, the fewest configs would watch the workloads of the most.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::time::sleep;

use super::fleet::{AT_ONCE, each};
use super::footprint::{Footprint, Gauge, THOUSAND_CONFIGS};
use super::probe::{median, peak_memory, quiet};
use super::report::{Check, against};
use super::setup::{Run, post_config, post_namespace};
use super::statuses::Statuses;
use super::{Bench, Fleet, SETTLE};
use crate::{Operator, Options};

pub(super) const PREFIX: &str = "many-";
const RESTARTS: usize = 3;
/// The most that ten times the configs may cost.
const GROWTH: f64 = 12.0;

/// What one number of configs costs.
struct Cost {
    first_start: Duration,
    restart: Duration,
    peak_mib: f64,
}

pub(super) async fn measure(run: &Rc<Run>, most: usize) -> Result<()> {
    let (fewest, half) = ((most / 10).max(1), (most / 2).max(1));
    let (idle, few) = {
        let bench = Bench::start(run, Options::api_only()).await?;
        let idle = bench.idle_memory().await?;
        let limit = (fewest <= 200).then_some(60.0);
        let (cost, _operator, _) = bench.start_configs(fewest, limit, None, None).await?;
        bench.count_watches().await?;
        (idle, cost)
    };
    let limits = (half <= 1000).then_some(THOUSAND_CONFIGS);
    Bench::start(run, Options::api_only())
        .await?
        .start_configs(half, limits.map(|it| it.mib), limits.map(|it| it.files), None)
        .await?;

    let bench = Bench::start(run, Options::api_only()).await?;
    let (many, operator, fleets) = bench.start_configs(most, None, None, Some("configs")).await?;
    if let Some(fleet) = fleets.last() {
        bench.latency_among_configs(fleet, most).await.map_err(|error| operator.explain(&error))?;
    }

    bench.section(&format!("From {fewest} to {most} configs"));
    let base = format!("that of {fewest}");
    for (what, many, few) in
        [("first start", many.first_start, few.first_start), ("restart", many.restart, few.restart)]
    {
        bench.checked(what, &against(many, few, &base), Check::ratio(many, few, GROWTH));
    }
    bench.row("peak memory with no config", &format!("{idle:.1} MiB"));
    let (many, few) = (many.peak_mib - idle, few.peak_mib - idle);
    let figure = format!("{many:.1} MiB, {:.2} x {base} ({few:.1} MiB)", many / few);
    bench.checked("peak memory above that", &figure, Check::new(many / few, GROWTH, " x"));
    Ok(())
}

/// Every tenth index, counting back from the last.
pub(super) fn every_tenth(count: usize) -> Vec<usize> {
    (0..count).rev().step_by(10).collect()
}

impl Bench {
    /// Each config has the name of its fleet's namespace.
    pub(super) async fn create_configs(&self, count: usize) -> Result<Vec<Fleet>> {
        let client = self.cluster.client()?;
        let create = async |index: usize| {
            let name = format!("{PREFIX}{index:05}");
            post_namespace(&client, &name).await?;
            let fleet = Fleet::fill(client.clone(), &name, 2).await?;
            let workloads = ["DaemonSet", "Deployment"]
                .map(|kind| json!({"kind": kind, "namespace": name, "selector": {}}));
            post_config(&client, &name, json!({"workloads": workloads})).await.map(|()| fleet)
        };
        self.out
            .waiting("the configs", stream::iter(0..count).map(create).buffered(AT_ONCE).try_collect())
            .await
    }

    async fn idle_memory(&self) -> Result<f64> {
        let operator = self.launch_with_bundles(PREFIX)?.start(&self.cluster).await?;
        sleep(SETTLE).await;
        peak_memory(&operator)
    }

    /// Leaves the operator running, and every status healthy. `mib` and `files` are the targets.
    async fn start_configs(
        &self,
        count: usize,
        mib: Option<f64>,
        files: Option<usize>,
        profile: Option<&str>,
    ) -> Result<(Cost, Operator, Vec<Fleet>)> {
        let fleets = self.create_configs(count).await?;
        self.section(&format!("{count} configs, each with a namespace and two workloads"));
        let (launch, mut statuses) =
            (self.launch_with_bundles(PREFIX)?, Statuses::open(&self.cluster).await?);
        sleep(Duration::from_secs(1)).await;
        let spawned = Instant::now();
        let mut operator = launch.spawn(&self.cluster)?;
        let (first_start, first) =
            self.follow_start(&mut operator, spawned, statuses.until(count, 0), profile).await?;
        self.row("first start -> every status right", &format!("{first_start:.2?}"));

        // A restart that found nothing to correct would have no visible end.
        let stale = every_tenth(count);
        let set_rolling =
            async |rolling| each(stale.len(), |n| fleets[stale[n]].set_rolling(0, rolling)).await;
        let (mut times, mut again) = (Vec::new(), Footprint { mib: 0.0, files: 0 });
        for round in 0..RESTARTS {
            operator.kill();
            set_rolling(round % 2 == 0).await?;
            sleep(Duration::from_secs(1)).await;
            let (rolling, spawned) = (if round % 2 == 0 { stale.len() } else { 0 }, Instant::now());
            operator.respawn()?;
            let right = statuses.until(count - rolling, rolling);
            let (time, footprint) = self.follow_start(&mut operator, spawned, right, None).await?;
            times.push(time);
            again = again.worst(footprint);
        }
        let restart = median(times);
        self.row("restart -> every status right", &format!("{restart:.2?}"));
        self.footprint(first, again, mib, files);

        tokio::try_join!(set_rolling(false), statuses.until(count, 0))?;
        quiet(&self.cluster).await?;
        let scraped = Instant::now();
        operator.metrics().await?;
        let figure = format!("{:.1} MiB, in {:.0?}", peak_memory(&operator)?, scraped.elapsed());
        self.row("peak memory with a scrape", &figure);
        Ok((Cost { first_start, restart, peak_mib: first.worst(again).mib }, operator, fleets))
    }

    /// The time until `right`, and the footprint until the operator's requests have ceased.
    pub(super) async fn follow_start(
        &self,
        operator: &mut Operator,
        spawned: Instant,
        right: impl Future<Output = Result<Instant>>,
        profile: Option<&str>,
    ) -> Result<(Duration, Footprint)> {
        let gauge = Gauge::attach(operator);
        let recording = self.record(profile, operator).await?;
        let right = right.await.map_err(|error| operator.explain(&error))?;
        let time = (right - spawned).saturating_sub(recording.held);
        recording.finish().await?;
        quiet(&self.cluster).await?;
        Ok((time, gauge.finish(operator)?))
    }

    /// Each watch is renewed every 20 s.
    async fn count_watches(&self) -> Result<()> {
        let mark = self.cluster.audit_mark().await?;
        sleep(Duration::from_secs(20)).await;
        let all = self.cluster.audit_since(mark).await?;
        let renewals = all.iter().filter(|event| event.user == "costatus" && event.verb == "watch").count();
        self.row("watches", &renewals.to_string());
        Ok(())
    }
}
