//! A webhook that hangs holds up nothing but the objects that it is called for.
//!
//! The webhook's timeout is 10 s, so an operator that waited for 80 objects, eight at a time, would need 100 s. Each
//! step here must come while the requests that show it are still unanswered, so no test asserts a time.

use anyhow::{Result, ensure};
use costatus_devcluster::{AuditMark, PATIENCE, wait_for};
use tokio::net::TcpListener;

use super::{config_map, holds};
use crate::support::TestEnv;

const SLOW: usize = 80;

fn slow_maps(value: &str) -> String {
    let map = |at| config_map(&format!("slow-{at}"), value).replace("NAME}", "NAME, labels: {slow: NAME}}");
    (0..SLOW).map(map).collect::<Vec<_>>().join("---\n")
}

/// Has the API server call a port that never answers for these operations on the slow ConfigMaps.
async fn hang(env: &TestEnv, operations: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let rule = format!(
        "{{operations: [{operations}], apiGroups: [''], apiVersions: [v1], resources: [configmaps]}}"
    );
    let hook = format!(
        "{{name: slow.example.com, clientConfig: {{url: 'https://{}'}}, rules: [{rule}], objectSelector: {{matchLabels: {{slow: NAME}}}}, timeoutSeconds: 10, sideEffects: None, admissionReviewVersions: [v1]}}",
        listener.local_addr()?
    );
    env.apply(&format!("{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: NAME}}, webhooks: [{hook}]}}")).await?;
    wait_for("the webhook to be called", PATIENCE, || async {
        let answer = env.kubectl("delete configmap slow-0 --dry-run=server --request-timeout=1s").await;
        ensure!(answer.is_err(), "{answer:?}");
        Ok(())
    })
    .await?;
    Ok(listener)
}

/// How many of the operator's writes to the slow ConfigMaps have ended since `mark`.
async fn timeouts(env: &TestEnv, mark: AuditMark) -> Result<usize> {
    Ok(env.requests(mark).await?.iter().filter(|it| it.is_write() && it.name.starts_with("slow-")).count())
}

async fn repair(env: &TestEnv) -> Result<()> {
    env.kubectl(r#"patch configmap other -p {"data":{"key":"edited"}}"#).await?;
    holds(env, "other", "ours").await
}

#[tokio::test]
async fn failures_repairs_and_other_configs_go_on_while_applies_hang() -> Result<()> {
    let env = TestEnv::new("timeout-apply").await?;
    env.write("b/a.yaml", &slow_maps("1"))?;
    env.write("b/z.yaml", &config_map("other", "ours"))?;
    let mut operator = env.operator().await?;
    env.config("bundle: {name: b}, timeouts: {error: 2s}").await?;
    env.healthy().await?;
    let webhook = hang(&env, "UPDATE, DELETE").await?;

    let mark = env.cluster.audit_mark().await?;
    env.write("b/a.yaml", &slow_maps("2"))?;
    env.config("version: '2', bundle: {name: b}, timeouts: {error: 2s}").await?;
    env.until("the applies", |status| status.message("Progressing").contains("being applied")).await?;
    repair(&env).await?;
    assert_eq!(timeouts(&env, mark).await?, 0);
    assert!(env.degraded("ApplyError").await?.message("Degraded").contains("failed calling webhook"));
    assert!(timeouts(&env, mark).await? <= SLOW);

    let mark = env.history.mark();
    operator.restart().await?;
    repair(&env).await?;
    env.write("c/map.yaml", &config_map("neighbour", "ours"))?;
    env.config_named("NAME-neighbour", "bundle: {name: c}").await?;
    holds(&env, "neighbour", "ours").await?;
    env.config("version: '2', bundle: {name: b}, timeouts: {error: 3s}").await?;
    env.observed().await?;
    env.always(mark, "Degraded", |status| status.is("Degraded")).await?;
    env.kubectl("delete validatingwebhookconfiguration NAME").await?;
    drop(webhook);
    env.until("version 2", |status| status.version() == Some("2") && status.is_healthy()).await.map(drop)
}

#[tokio::test]
async fn repairs_go_on_while_prunes_hang() -> Result<()> {
    let env = TestEnv::new("timeout-prune").await?;
    env.write("b/a.yaml", &slow_maps("1"))?;
    env.write("b/z.yaml", &config_map("other", "ours"))?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b}").await?;
    env.healthy().await?;
    let webhook = hang(&env, "DELETE").await?;

    let mark = env.cluster.audit_mark().await?;
    std::fs::remove_file(env.bundles().join("b/a.yaml"))?;
    wait_for("the prunes", PATIENCE, || async {
        ensure!(env.requests(mark).await?.iter().any(|request| request.name.starts_with("slow-")));
        Ok(())
    })
    .await?;
    repair(&env).await?;
    assert_eq!(timeouts(&env, mark).await?, 0);
    env.kubectl("delete validatingwebhookconfiguration NAME").await?;
    drop(webhook);
    super::shows(&env, "get configmaps -l slow -o name", "").await
}
