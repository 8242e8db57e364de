//! One config over many custom resources.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::fleet::each;
use super::probe::{Watch, healthy, peak_memory, requests};
use super::report::Check;
use super::{Bench, Fleet, SETTLE};
use crate::Operator;
use crate::queues::{Queues, State};

const CHATTER_SECONDS: usize = 20;

/// About 10 KB, in many fields.
fn large_spec() -> Value {
    json!({"routes": (0..100).map(|n| json!({"name": format!("route-{n:03}"), "to": "t".repeat(72)})).collect::<Vec<_>>()})
}

/// Has the first Queue's spec change, and its status catch up, in turn.
struct Edits<'a> {
    queues: &'a Queues,
    generation: Cell<i64>,
}

impl Edits<'_> {
    async fn set_progressing(&self, progressing: bool) -> Result<()> {
        if progressing {
            self.generation.set(self.queues.edit("q0").await?);
            return Ok(());
        }
        self.queues.set_status("q0", self.generation.get(), State::Open, 0).await
    }
}

impl Bench {
    pub(super) async fn resources(&self, count: usize) -> Result<()> {
        self.section(&format!("{count} custom resources of 10 KB"));
        let (one, operator) = self.judge_queues("one-queue", 1).await?;
        let alone = peak_memory(&operator)?;
        drop(operator);
        let name = "queues";
        let (queues, operator) = self.judge_queues(name, count).await?;
        let added = |when: &str| -> Result<()> {
            let peak = peak_memory(&operator)?;
            let figure = format!("{peak:.1} MiB, {:.1} more than with one", peak - alone);
            self.checked(
                when,
                &figure,
                (count <= 10_000).then(|| Check::new(peak - alone, 15.0, " MiB more")),
            );
            Ok(())
        };
        added("peak memory after the start")?;

        let mut watch = Watch::open(&self.cluster, name).await?;
        let [ours, twin] = [&queues, &one].map(|queues| Edits { queues, generation: Cell::new(1) });
        let change = async |progressing| ours.set_progressing(progressing).await;
        let workloads = Fleet::create(&self.cluster, "queues-floor", 2).await?;
        self.out.say("  Beside the floor of a workload:");
        self.changes(name, &mut watch, change, async |rolling| workloads.set_rolling(0, rolling).await)
            .await?;
        self.out.say("  Beside a floor that patches a resource instead:");
        self.changes(name, &mut watch, change, async |progressing| twin.set_progressing(progressing).await)
            .await?;

        let generation = ours.generation.get();
        self.chatter(&queues, generation, State::Open, "healthy").await?;
        queues.set_status("q0", generation, State::Jammed, 0).await?;
        watch.until(|status| status.is("Degraded")).await?;
        self.chatter(&queues, generation, State::Jammed, "failed").await?;

        self.cluster.restart_api_server().await?;
        queues.set_status("q0", generation, State::Open, 0).await?;
        healthy(&self.cluster, name).await?;
        added("peak memory, with a relist")
    }

    /// Creates Queues in the namespace `name`, and then an operator of a config that selects them all.
    async fn judge_queues(&self, name: &str, count: usize) -> Result<(Queues, Operator)> {
        let (queues, spec) = (Queues::install(&self.cluster, name).await?, large_spec());
        let create = each(count, async |n| queues.create(&format!("q{n}"), &spec).await);
        self.out.waiting("the resources", create).await?;
        self.config(name, &format!("{}, timeouts: {{error: 2s}}", queues.resources("selector: {}"))).await?;
        let operator = self.launch(name).start(&self.cluster).await?;
        healthy(&self.cluster, name).await?;
        sleep(SETTLE).await;
        Ok((queues, operator))
    }

    /// Changes a counter in one status each second, and leaves its verdict as it is.
    async fn chatter(&self, queues: &Queues, generation: i64, state: State, verdict: &str) -> Result<()> {
        sleep(SETTLE).await;
        let mark = self.cluster.audit_mark().await?;
        for second in 1..=CHATTER_SECONDS {
            queues.set_status("q0", generation, state, second).await?;
            sleep(Duration::from_secs(1)).await;
        }
        sleep(SETTLE).await;
        let all = requests(&self.cluster, mark).await?;
        let writes = all.iter().filter(|request| request.is_write()).count();
        self.checked(
            &format!("{CHATTER_SECONDS} changes of a {verdict} status"),
            &format!("{writes} writes, {} reads", all.len() - writes),
            Check::count(writes, 0),
        );
        Ok(())
    }
}
