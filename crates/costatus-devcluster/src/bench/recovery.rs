//! How long the operator takes to get over each kind of fault.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::time::sleep;

use super::fleet::send;
use super::probe::{Watch, healthy};
use super::{Bench, Fleet};
use crate::{Effect, Fault, PATIENCE, wait_for};

impl Bench {
    pub(super) async fn recovery(&self, fleet: &Fleet) -> Result<()> {
        let (cluster, name) = (&self.cluster, "recovery");
        self.out.say("\nRecovery, once each");
        let bundles = cluster.dir().join("bundles");
        std::fs::create_dir_all(bundles.join(name))?;
        let map = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: map, namespace: {}}}}}",
            fleet.namespace
        );
        std::fs::write(bundles.join(name).join("map.yaml"), map)?;
        self.config(name, &format!("bundle: {{name: {name}}}, workloads: {}", fleet.selectors())).await?;
        let proxy = cluster.proxy()?;
        let launch = self
            .launch(name)
            .args(["--bundles".as_ref(), bundles.as_os_str()])
            .kubeconfig(proxy.kubeconfig_for("costatus")?);

        let alone = launch.start(cluster).await?;
        healthy(cluster, name).await?;
        let mut watch = Watch::open(cluster, name).await?;
        let (client, path) =
            (cluster.client()?, format!("/api/v1/namespaces/{}/configmaps/map", fleet.namespace));
        let start = Instant::now();
        send(&client, "DELETE", &path, &Value::Null).await?;
        wait_for("the repair", PATIENCE, || send(&client, "GET", &path, &Value::Null)).await?;
        self.row("deleted operand -> repaired", &format!("{:.0?}", start.elapsed()));

        proxy.silence_connections();
        self.row(
            "silent connections -> right status",
            &format!("{:.1?}", watch.time(true, fleet.set_rolling(0, true)).await?),
        );
        proxy.inject(Fault::new(Effect::Silence));
        proxy.drop_connections();
        fleet.set_rolling(0, false).await?;
        sleep(Duration::from_secs(30)).await;
        let back = async {
            proxy.heal();
            Ok(())
        };
        self.row("30 s of no answers -> right status", &format!("{:.1?}", watch.time(false, back).await?));
        drop(alone);
        proxy.drop_connections();

        let launch = launch.args(["--leader-elect"]);
        let mut leader = launch.start(cluster).await?;
        for (rolling, what) in [(true, "SIGTERM -> standby's status"), (false, "kill -9 -> standby's status")]
        {
            wait_for("a leader", PATIENCE, || async {
                ensure!(leader.metrics().await?.contains("\ncostatus_leader 1"), "none yet");
                Ok(())
            })
            .await?;
            let standby = launch.start(cluster).await?;
            sleep(Duration::from_secs(3)).await;
            let end = async {
                if rolling {
                    leader.terminate().await.map(drop)?
                } else {
                    leader.kill()
                }
                fleet.set_rolling(0, rolling).await
            };
            self.row(what, &format!("{:.1?}", watch.time(rolling, end).await?));
            leader = standby;
        }
        Ok(())
    }
}
