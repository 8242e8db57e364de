//! One config over many workloads.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep;

use super::probe::{Watch, cpu_time, healthy, median, peak_memory, requests};
use super::report::{Check, against};
use super::{Bench, Fleet, SETTLE};
use crate::Operator;

const STORM: u32 = 2000;

impl Bench {
    /// Returns the CPU time for each update. `first_cpu` is that of the first size.
    pub(super) async fn at_scale(
        &self,
        fleet: &Fleet,
        floor: &Fleet,
        first_cpu: Option<Duration>,
        profiled: bool,
    ) -> Result<Duration> {
        let (cluster, name) = (&self.cluster, &fleet.namespace);
        self.section(&format!("{} workloads", fleet.size));
        self.config(name, &format!("workloads: {}", fleet.selectors())).await?;
        let mut operator = self.launch(name).start(cluster).await?;
        healthy(cluster, name).await?;
        let mut watch = Watch::open(cluster, name).await?;
        self.starts(fleet, &mut operator, &mut watch, profiled).await?;
        let change = async |rolling| fleet.set_rolling(0, rolling).await;
        let floor = self
            .changes(name, &mut watch, change, async |rolling| floor.set_rolling(0, rolling).await)
            .await?;

        sleep(SETTLE).await;
        let mark = cluster.audit_mark().await?;
        sleep(Duration::from_secs(10)).await;
        let idle = requests(cluster, mark).await?.len();
        self.checked("requests in 10 idle seconds", &idle.to_string(), Check::count(idle, 0));

        let cpu = self.storms(fleet, &mut operator, &mut watch, floor, profiled).await?;
        let figure = first_cpu.map_or(format!("{cpu:.0?}"), |first| against(cpu, first, "the first size"));
        self.checked("CPU for each update", &figure, first_cpu.map(|first| Check::ratio(cpu, first, 1.5)));
        cluster.restart_api_server().await?;
        let back = Instant::now();
        fleet.set_rolling(0, true).await?;
        let right = Watch::open(cluster, name).await?.until(|status| status.is("Progressing")).await?;
        self.promised("API server back -> right status", right - back, 15.0);
        let peak = peak_memory(&operator)?;
        let limit = match fleet.size {
            1000 => Some(30.0),
            5000 => Some(45.0),
            _ => None,
        };
        self.checked(
            "peak memory, with that relist",
            &format!("{peak:.1} MiB"),
            limit.map(|limit| Check::mib(peak, limit)),
        );
        fleet.set_rolling(0, false).await.map(|()| cpu)
    }

    /// Each start finds a stored status that has become wrong.
    async fn starts(
        &self,
        fleet: &Fleet,
        operator: &mut Operator,
        watch: &mut Watch,
        profiled: bool,
    ) -> Result<()> {
        let (mut starts, mut lists) = (Vec::new(), Vec::new());
        for round in 0..6 {
            sleep(Duration::from_secs(1)).await;
            operator.kill();
            fleet.set_rolling(0, round % 2 == 0).await?;
            let start = Instant::now();
            fleet.bare_list().await?;
            lists.push(start.elapsed());
            sleep(Duration::from_secs(1)).await;
            let spawned = Instant::now();
            operator.respawn()?;
            let recording = self.record((profiled && round == 0).then_some("start"), operator).await?;
            let right = watch.until(|status| status.is("Progressing") == (round % 2 == 0)).await?;
            starts.push((right - spawned).saturating_sub(recording.held));
            recording.finish().await?;
        }
        let (start, list) = (median(starts), median(lists));
        let check = (fleet.size == 5000).then(|| Check::ratio(start, list, 1.2));
        self.checked("start -> right status", &against(start, list, "a bare list"), check);
        Ok(())
    }

    /// Three storms, because each gives only one sample of the time after its last update. Returns the CPU time
    /// for each update.
    async fn storms(
        &self,
        fleet: &Fleet,
        operator: &mut Operator,
        watch: &mut Watch,
        floor: Duration,
        profiled: bool,
    ) -> Result<Duration> {
        let (mut lasts, mut cpus, mut lengths, mut most) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for round in 0..3 {
            let recording = self.record((profiled && round == 0).then_some("storm"), operator).await?;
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
            recording.finish().await?;
            sleep(SETTLE).await;
            most = most.max(requests(&self.cluster, mark).await?.len());
        }
        self.checked(
            &format!("storm of {STORM} updates"),
            &format!("at most {most} requests, in {:.1?}", median(lengths)),
            Check::count(most, 30),
        );
        let last = median(lasts);
        self.checked(
            "last update -> right status",
            &against(last, floor, "the floor"),
            Check::ratio(last, floor, 2.0),
        );
        Ok(median(cpus))
    }
}
