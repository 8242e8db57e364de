//! Workloads that no config names, which the operator hears of once it watches the whole cluster.

use anyhow::Result;
use serde_json::{Value, json};

use super::Bench;
use super::configs::PREFIX;
use super::fleet::{each, send};
use super::probe::{peak_memory, quiet};
use super::report::Check;
use super::setup::post_namespace;
use super::statuses::Statuses;

/// More than the eight namespaces that get watches of their own.
const CONFIGS: usize = 12;
const NAMESPACES: usize = 100;

/// As a Helm chart would make it, with a pod template of about 1 KB.
fn workload(index: usize) -> Value {
    let name = format!("service-{index:05}");
    let selected =
        json!({"app.kubernetes.io/name": name, "app.kubernetes.io/instance": format!("{name}-production")});
    let mut labels = selected.clone();
    labels["app.kubernetes.io/version"] = format!("1.{}.0", index % 40).into();
    labels["app.kubernetes.io/component"] = "server".into();
    labels["app.kubernetes.io/managed-by"] = "Helm".into();
    labels["helm.sh/chart"] = format!("{name}-2.{}.1", index % 15).into();
    let env: Vec<_> =
        (0..7).map(|n| json!({"name": format!("SETTING_{n}"), "value": "v".repeat(60)})).collect();
    let pod =
        json!({"containers": [{"name": "main", "image": format!("example.invalid/{name}:1"), "env": env}]});
    let spec = json!({"selector": {"matchLabels": selected}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    json!({"metadata": {"name": name, "labels": labels}, "spec": spec})
}

impl Bench {
    pub(super) async fn unnamed(&self, count: usize) -> Result<()> {
        let (cluster, fleets) = (&self.cluster, self.create_configs(CONFIGS).await?);
        let mut operator = self.launch(PREFIX).start(cluster).await?;
        // Every status has to change, so every watch has to have its list, whichever config is on the shared one.
        let statuses_follow = async |rolling| {
            each(CONFIGS, |n| fleets[n].set_rolling(0, rolling)).await?;
            let progressing = if rolling { CONFIGS } else { 0 };
            Statuses::open(cluster).await?.until(CONFIGS - progressing, progressing).await?;
            quiet(cluster).await
        };
        statuses_follow(false).await.map_err(|error| operator.explain(&error))?;
        let before = peak_memory(&operator)?;
        operator.kill();

        self.out.waiting("the workloads", self.create_unnamed(count)).await?;
        self.section(&format!("{count} workloads that none of {CONFIGS} configs names"));
        self.row("peak memory without them", &format!("{before:.1} MiB"));
        operator.restart().await?;
        let number = f64::from(u32::try_from(count)?);
        let row = |what: &str| -> Result<()> {
            let peak = peak_memory(&operator)?;
            let figure =
                format!("{peak:.1} MiB, {:.0} bytes for each", (peak - before) * 1024.0 * 1024.0 / number);
            self.checked(what, &figure, (count <= 20_000).then(|| Check::mib(peak, 80.0)));
            Ok(())
        };
        statuses_follow(true).await.map_err(|error| operator.explain(&error))?;
        row("peak memory after a start")?;
        cluster.restart_api_server().await?;
        statuses_follow(false).await.map_err(|error| operator.explain(&error))?;
        row("peak memory, with a relist")
    }

    /// Half are DaemonSets and half Deployments. None gets a status.
    async fn create_unnamed(&self, count: usize) -> Result<()> {
        let client = self.cluster.client()?;
        each(NAMESPACES, async |n| post_namespace(&client, &format!("team-{n}")).await).await?;
        let create = async |index: usize| {
            let kind = if index.is_multiple_of(2) { "daemonsets" } else { "deployments" };
            let path = format!("/apis/apps/v1/namespaces/team-{}/{kind}", index / 2 % NAMESPACES);
            send(&client, "POST", &path, &workload(index)).await.map(drop)
        };
        each(count, create).await
    }
}
