//! Deploying a bundle: install, upgrade, repair, refuse, prune and remove.

mod applying;
mod changes;
mod faults;
mod logging;
mod pruning;

use anyhow::{Result, ensure};
use costatus_devcluster::{AuditMark, PATIENCE, wait_for};

use crate::support::{TestEnv, workload};

/// A bundle `b` with a DaemonSet `agent` and a Deployment `web`, whose images are tagged with the version.
fn write_workloads(env: &TestEnv) -> Result<()> {
    let image = env.image("{{ version }}");
    env.write("b/agent.yaml.j2", &workload("DaemonSet", "agent", &image, ""))?;
    env.write("b/web.yaml.j2", &workload("Deployment", "web", &image, ""))
}

fn config_map(name: &str, value: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: NAME}}\ndata:\n  key: \"{value}\"\n"
    )
}

/// Waits until kubectl prints `expected`.
async fn shows(env: &TestEnv, line: &str, expected: &str) -> Result<()> {
    wait_for(&format!("{line} to show {expected:?}"), PATIENCE, || async {
        let shown = env.kubectl(line).await?;
        ensure!(shown.trim() == expected, "{shown:?}");
        Ok(())
    })
    .await
}

async fn holds(env: &TestEnv, config_map: &str, value: &str) -> Result<()> {
    shows(env, &format!("get configmap {config_map} --ignore-not-found -o jsonpath={{.data.key}}"), value)
        .await
}

/// The names that the operator has written in the test's own namespace.
async fn written(env: &TestEnv, mark: AuditMark) -> Result<Vec<String>> {
    let writes = env
        .requests(mark)
        .await?
        .into_iter()
        .filter(|request| request.is_write() && request.namespace == env.name);
    Ok(writes.map(|write| write.name).collect())
}
