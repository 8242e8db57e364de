use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, wait_for};
use serde_json::Value;

use super::{config_map, holds};
use crate::support::TestEnv;

#[tokio::test]
async fn the_json_log_names_what_was_applied_repaired_and_pruned_in_plain_strings() -> Result<()> {
    let env = TestEnv::new("logged").await?;
    env.write("b/map.yaml", &config_map("map", "ours"))?;
    let operator = env.launch()?.args(["--log-format", "json"]).start(env.cluster).await?;
    env.config("bundle: {name: b}").await?;
    env.observed().await?;
    env.kubectl("delete configmap map").await?;
    holds(&env, "map", "ours").await?;
    env.config("managementState: Removed").await?;

    for message in ["the config changed", "repaired", "pruned"] {
        wait_for(message, PATIENCE, || async {
            let logs = operator.logs();
            let mut lines = logs.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let names_the_map =
                |line: Value| line["message"] == message && line["objects"] == "ConfigMap logged/map";
            ensure!(lines.any(names_the_map), "{logs}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}
