//! What the process itself is short of is logged and counted, and is no component's failure.

use std::time::Duration;

use anyhow::{Result, ensure};
use costatus_devcluster::{Options, PATIENCE, wait_for};

use super::{create_configs, metric, private_env, until_all_available};
use crate::bundles::{config_map, holds};
use crate::support::TestEnv;

const SHORT_OF_FILES: &str = r#"costatus_shortages_total{resource="files"}"#;

#[tokio::test]
async fn more_configs_than_open_files_all_become_healthy() -> Result<()> {
    const CONFIGS: usize = 1100;
    let env = private_env("thousand", Options::api_only()).await?;
    env.write("b/map.yaml.j2", &config_map("'{{ values.name }}'", "ours"))?;
    create_configs(&env, CONFIGS, |index| format!("bundle: {{name: b, values: {{name: map-{index}}}}}"))
        .await?;
    let operator = env.launch()?.open_files(1024).start(env.cluster).await?;
    until_all_available(&env, &operator, CONFIGS).await?;
    assert_eq!(metric(&operator, SHORT_OF_FILES).await?, 0);
    env.cluster.stop_api_server().await;
    Ok(())
}

#[tokio::test]
async fn with_no_file_left_the_status_waits_and_shows_no_failure() -> Result<()> {
    let env = TestEnv::new("out-of-files").await?;
    env.write("b/map.yaml.j2", &config_map("map", "{{ version }}"))?;
    let (operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    let spec = |version| format!("version: '{version}', bundle: {{name: b}}, timeouts: {{error: 1s}}");
    env.config(&spec(1)).await?;
    env.healthy().await?;

    let mark = env.history.mark();
    operator.limit_open_files(0)?;
    env.config(&spec(2)).await?;
    wait_for("the log", PATIENCE, || async {
        ensure!(operator.logs().contains("this process is short of a resource"));
        Ok(())
    })
    .await?;
    // Each part of the shortage outlasts `error`: first no bundle can be read, and then no watch opened.
    tokio::time::sleep(Duration::from_secs(2)).await;
    proxy.drop_connections();
    tokio::time::sleep(Duration::from_secs(2)).await;
    operator.limit_open_files(1024)?;

    holds(&env, "map", "2").await?;
    env.until("version 2", |status| status.version() == Some("2")).await?;
    env.always(mark, "not Degraded", |status| status.is_not("Degraded")).await?;
    assert!(metric(&operator, SHORT_OF_FILES).await? > 0);
    Ok(())
}
