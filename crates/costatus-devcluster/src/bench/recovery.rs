//! How long the operator takes to get over each kind of fault.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::time::sleep;

use super::fleet::send;
use super::probe::{Watch, healthy};
use super::report::Check;
use super::{Bench, Fleet};
use crate::{Effect, Fault, PATIENCE, wait_for};

impl Bench {
    pub(super) fn promised(&self, what: &str, time: Duration, seconds: f64) {
        self.checked(what, &format!("{time:.1?}"), Check::seconds(time, seconds));
    }

    pub(super) async fn recovery(&self, fleet: &Fleet) -> Result<()> {
        let (cluster, name) = (&self.cluster, "recovery");
        self.section("Recovery, once each");
        let map = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: map, namespace: {}}}}}",
            fleet.namespace
        );
        self.write_bundle(name, &[("map.yaml", &map)])?;
        self.config(name, &format!("bundle: {{name: {name}}}, workloads: {}", fleet.selectors())).await?;
        let proxy = cluster.proxy()?;
        let launch = self.launch_with_bundles(name)?.kubeconfig(proxy.kubeconfig_for("costatus")?);

        let alone = launch.start(cluster).await?;
        healthy(cluster, name).await?;
        let mut watch = Watch::open(cluster, name).await?;
        let (client, path) =
            (cluster.client()?, format!("/api/v1/namespaces/{}/configmaps/map", fleet.namespace));
        let start = Instant::now();
        send(&client, "DELETE", &path, &Value::Null).await?;
        wait_for("the repair", PATIENCE, || send(&client, "GET", &path, &Value::Null)).await?;
        self.promised("deleted operand -> repaired", start.elapsed(), 5.0);

        proxy.silence_connections();
        let time = watch.time(true, fleet.set_rolling(0, true)).await?;
        self.promised("silent connections -> right status", time, 45.0);
        proxy.inject(Fault::new(Effect::Silence));
        proxy.drop_connections();
        fleet.set_rolling(0, false).await?;
        sleep(Duration::from_secs(30)).await;
        let back = async {
            proxy.heal();
            Ok(())
        };
        self.promised("30 s of no answers -> right status", watch.time(false, back).await?, 15.0);
        drop(alone);
        proxy.drop_connections();

        let launch = launch.args(["--leader-elect"]);
        let mut leader = launch.start(cluster).await?;
        // The second is the default lease and 3 s.
        for (rolling, what, seconds) in
            [(true, "SIGTERM -> standby's status", 3.0), (false, "kill -9 -> standby's status", 18.0)]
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
            self.promised(what, watch.time(rolling, end).await?, seconds);
            leader = standby;
        }
        Ok(())
    }
}
