//! Pods and workloads that are outside the operator's watches, and should cost it nothing.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use tokio::time::sleep;

use super::fleet::{each, send};
use super::probe::{cpu_time, healthy, peak_memory, requests};
use super::{Bench, Fleet, SETTLE};

impl Bench {
    pub(super) async fn unrelated(&self, ours: &Fleet, others: &Fleet) -> Result<()> {
        self.section(&format!(
            "{} workloads, beside 10,000 new pods and {} workloads elsewhere",
            ours.size, others.size
        ));
        self.config("unrelated", &format!("workloads: {}", ours.selectors())).await?;
        let operator = self.launch("unrelated").start(&self.cluster).await?;
        healthy(&self.cluster, "unrelated").await?;
        sleep(SETTLE).await;
        let (mark, cpu, start) = (self.cluster.audit_mark().await?, cpu_time(&operator)?, Instant::now());
        let (client, path) = (self.cluster.client()?, format!("/api/v1/namespaces/{}/pods", ours.namespace));
        let pod = |n| json!({"metadata": {"name": format!("p{n}")}, "spec": {"containers": [{"name": "main", "image": "example.invalid/bench:1"}]}});
        each(10_000, async |n| send(&client, "POST", &path, &pod(n)).await.map(drop)).await?;
        others.storm(2000, Duration::ZERO).await?;
        self.row("requests", &requests(&self.cluster, mark).await?.len().to_string());
        self.row(
            "CPU",
            &format!("{:.0?} in {:.0?}", cpu_time(&operator)?.saturating_sub(cpu), start.elapsed()),
        );
        self.row("peak memory", &format!("{:.1} MiB", peak_memory(&operator)?));
        Ok(())
    }
}
