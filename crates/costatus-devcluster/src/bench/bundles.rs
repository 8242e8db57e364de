//! Many configs with a bundle each: what they cost while nothing changes.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Bench;
use super::configs::every_tenth;
use super::fleet::{each, send};
use super::footprint::{Gauge, THOUSAND_CONFIGS};
use super::probe::{OPERATORS, requests, total_cpu_time};
use super::report::Check;
use super::setup::{OPERATOR_NAMESPACE, post_config, post_namespace};
use super::statuses::Statuses;

const PREFIX: &str = "bundle-";
const WINDOW: Duration = Duration::from_secs(30);
const TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
{% include \"_data.yaml.j2\" %}
";

fn name(index: usize) -> String {
    format!("{PREFIX}{index:05}")
}

impl Bench {
    pub(super) async fn idle_bundles(&self, count: usize) -> Result<()> {
        let (cluster, client) = (&self.cluster, self.cluster.client()?);
        cluster.create_namespace(OPERATOR_NAMESPACE).await?;
        let create = async |index| {
            let name = name(index);
            // No two bundles are alike, so that none can stand in for another.
            let data = format!("data:\n  owner: {name}\n  mtu: \"{{{{ values.mtu }}}}\"\n");
            self.write_bundle(&name, &[("map.yaml.j2", TEMPLATE), ("_data.yaml.j2", &data)])?;
            post_namespace(&client, &name).await?;
            let bundle = json!({"name": name, "namespace": name, "values": {"mtu": 1400}});
            post_config(&client, &name, json!({"bundle": bundle})).await
        };
        self.out.waiting("the configs", each(count, create)).await?;

        self.section(&format!("{count} configs, each with a namespace and a bundle"));
        let (launch, mut statuses) = (self.launch_with_bundles(PREFIX)?, Statuses::open(cluster).await?);
        let spawned = Instant::now();
        let mut operator = launch.spawn(cluster)?;
        let (time, first) = self.follow_start(&mut operator, spawned, statuses.until(count, 0), None).await?;
        self.row("first start -> every status right", &format!("{time:.2?}"));

        let (gauge, recording) =
            (Gauge::attach(&operator), self.record(Some("bundles"), &mut operator).await?);
        let (mark, cpu, start) = (cluster.audit_mark().await?, total_cpu_time(&operator)?, Instant::now());
        sleep(WINDOW).await;
        let cpu = total_cpu_time(&operator)?.saturating_sub(cpu);
        let percent = 100.0 * cpu.div_duration_f64(start.elapsed());
        recording.finish().await?;
        let (first, has_targets) = (first.worst(gauge.finish(&operator)?), count <= 1000);
        self.checked(
            "idle CPU",
            &format!("{percent:.2}% of a core, {cpu:.0?} in {WINDOW:?}"),
            has_targets.then(|| Check::new(percent, 1.0, "%")),
        );
        self.row("requests meanwhile", &requests(cluster, mark).await?.len().to_string());

        // The statuses that have to come back give the restart a visible end.
        operator.kill();
        let lost = every_tenth(count);
        let delete = async |n: usize| {
            send(&client, "DELETE", &format!("{OPERATORS}/{}", name(lost[n])), &Value::Null).await.map(drop)
        };
        tokio::try_join!(each(lost.len(), delete), statuses.until(count - lost.len(), 0))?;
        let spawned = Instant::now();
        operator.respawn()?;
        let (time, restart) =
            self.follow_start(&mut operator, spawned, statuses.until(count, 0), None).await?;
        self.row("restart -> every status right", &format!("{time:.2?}"));
        let limits = has_targets.then_some(THOUSAND_CONFIGS);
        self.footprint(first, restart, None, limits.map(|it| it.files));
        Ok(())
    }
}
