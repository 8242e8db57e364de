//! An object's conditions beside other writers, on CRDs that lack something, and beside other outputs.

use std::time::Duration;

use anyhow::{Result, ensure};
use costatus_devcluster::{Effect, Fault, Identity, PATIENCE, Status, wait_for};
use costatus_manager::{Finding, Handle, Monitor, Output, Reporter, StatusManager, Workload, WorkloadKind};
use futures::StreamExt;
use tokio_util::task::AbortOnDropHandle;

use super::controllers::output;
use super::shop::{object, ready, shop_env};
use crate::support::TestEnv;

type Running = (Reporter, Handle, AbortOnDropHandle<std::convert::Infallible>);

fn run(mut manager: StatusManager) -> Result<Running> {
    let source = manager.source("Backups")?;
    source.report([]);
    Ok((source, manager.handle(), AbortOnDropHandle::new(tokio::spawn(manager.run()))))
}

fn broken() -> [Finding; 1] {
    [Finding::degraded("NoBucket", "the bucket is gone")]
}

const LEDGER: &str = "costatus: {type: object, x-kubernetes-preserve-unknown-fields: true},";
const SUBRESOURCE: &str = "subresources: {status: {}},";

/// Applies a CRD of `kind`, and its object `main`. The conditions are an atomic list with `metav1.Condition`'s
/// required fields, as most generators make them.
async fn install(env: &mut TestEnv, kind: &str, subresource: &str, ledger: &str) -> Result<()> {
    let plural = format!("{}s", kind.to_lowercase());
    let condition = "{type: object, x-kubernetes-preserve-unknown-fields: true, \
                     required: [type, status, lastTransitionTime, reason, message]}";
    let fields = format!(
        "{ledger} phase: {{type: string}}, observedGeneration: {{type: integer}}, conditions: {{type: array, items: {condition}}}"
    );
    let schema = format!(
        "{{type: object, properties: {{spec: {{type: object, properties: {{needs: {{type: string}}}}}}, \
         status: {{type: object, properties: {{{fields}}}}}}}}}"
    );
    env.apply(&format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.example.com}}, \
         spec: {{group: example.com, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, \
         versions: [{{name: v1, served: true, storage: true, {subresource} schema: {{openAPIV3Schema: {schema}}}}}]}}}}"
    ))
    .await?;
    env.history = env.cluster.history_of(&format!("example.com/{plural}"), &env.fill("NAME/main")).await?;
    env.apply(&object(kind, "main", "nothing")).await
}

async fn error_of(handle: &Handle, output: &str) -> Result<String> {
    wait_for("the output's error", PATIENCE, || async {
        let published = handle.published();
        let error = published.outputs().find_map(|(name, error)| error.filter(|_| name == output));
        error.map(str::to_owned).ok_or(anyhow::anyhow!("none"))
    })
    .await
}

#[tokio::test]
async fn what_another_writer_adds_between_our_read_and_write_stays_in_an_atomic_list() -> Result<()> {
    let mut env = shop_env("beside").await?;
    install(&mut env, "Kiosk", SUBRESOURCE, LEDGER).await?;
    let proxy = env.cluster.proxy()?;
    // With no watch, the manager can learn of the other writer only from the conflict.
    proxy.inject(Fault::new(Effect::Silence).watches());
    let client = proxy.client_as(&Identity::admin(env.name))?;
    let (source, handle, _running) = run(StatusManager::for_output(client, output(&env, "Kiosk"), "1")?)?;
    ready(&env).await?;

    let theirs = r#"{"type":"Theirs","status":"True","reason":"R","message":"","lastTransitionTime":"2020-01-01T00:00:00Z","severity":"low"}"#;
    let patch = format!(
        r#"[{{"op":"add","path":"/status/conditions/-","value":{theirs}}},{{"op":"add","path":"/status/phase","value":"Open"}}]"#
    );
    env.kubectl(&format!("patch kiosk main --subresource=status --type=json -p {patch}")).await?;
    source.report(broken());
    assert!(env.until("Stalled", |status| status.is("Stalled")).await?.is("Theirs"));
    let kept = env.kubectl("get kiosk main -o jsonpath={.status.phase},{..severity}").await?;
    assert_eq!((&*kept, handle.published().writes.conflict), ("Open,low", 1));
    Ok(())
}

#[tokio::test]
async fn a_crd_that_prunes_the_ledger_is_a_failure_that_says_what_to_add() -> Result<()> {
    let mut env = shop_env("pruned").await?;
    install(&mut env, "Stall", SUBRESOURCE, "").await?;
    let _running = run(StatusManager::for_output(env.cluster.client()?, output(&env, "Stall"), "1")?)?;
    let stalled = env.until("Stalled", |status| status.reason("Stalled") == "LedgerPruned").await?;
    let message = stalled.message("Stalled");
    assert!(
        message.contains("status.costatus") && message.contains("x-kubernetes-preserve-unknown-fields"),
        "{message}"
    );
    env.always(0, "not Ready", |status| status.is_not("Ready")).await?;

    install(&mut env, "Stall", SUBRESOURCE, LEDGER).await?;
    assert_eq!(ready(&env).await?.costatus["version"], "1");
    Ok(())
}

#[tokio::test]
async fn a_crd_that_is_missing_or_has_no_status_subresource_is_named_as_the_cause() -> Result<()> {
    let mut env = shop_env("unserved").await?;
    let (_source, handle, _running) =
        run(StatusManager::for_output(env.cluster.client()?, output(&env, "Cart"), "1")?)?;
    assert!(
        error_of(&handle, "Conditions")
            .await?
            .ends_with("install its CRD, or check whether the kind has a namespace")
    );
    install(&mut env, "Cart", "", LEDGER).await?;
    wait_for("the next cause", PATIENCE, || async {
        let error = error_of(&handle, "Conditions").await?;
        ensure!(error.starts_with("Cart unserved/main: its CRD has no status subresource"), "{error}");
        Ok(())
    })
    .await?;
    install(&mut env, "Cart", SUBRESOURCE, LEDGER).await?;
    ready(&env).await.map(drop)
}

#[tokio::test]
async fn an_object_gets_its_status_though_the_cluster_serves_no_cluster_operators() -> Result<()> {
    let env = shop_env("plain").await?;
    env.apply(&object("Shop", "main", "nothing")).await?;
    let mut manager =
        StatusManager::new(env.cluster.client()?, env.name, "1")?.with_output(output(&env, "Shop"))?;
    let deployments = manager.workloads(WorkloadKind::Deployment)?;
    deployments.expect([Workload::named(env.name, "absent")]);
    let (source, handle, _running) = run(manager)?;
    env.until("the workload", |status| status.message("Ready").contains("plain/absent")).await?;
    deployments.expect([]);
    assert_eq!(ready(&env).await?.observed_generation, Some(1));
    source.report(broken());
    env.until("Stalled", |status| status.is("Stalled")).await?;
    assert!(error_of(&handle, "ClusterOperator").await?.contains("clusteroperators"));
    Ok(())
}

#[tokio::test]
async fn an_output_whose_writes_hang_holds_up_no_other() -> Result<()> {
    let mut env = TestEnv::new("hanging").await?;
    install(&mut env, "Booth", SUBRESOURCE, "").await?;
    let operator = env.cluster.history(env.name).await?;
    let proxy = env.cluster.proxy()?;
    let manager = StatusManager::new(proxy.client_as(&Identity::admin(env.name))?, env.name, "1")?;
    let (source, _, _running) = run(manager.with_output(output(&env, "Booth"))?)?;
    ready(&env).await?;
    operator.wait_until("the install", PATIENCE, Status::is_healthy).await?;

    proxy.inject(Fault::new(Effect::Silence).writes().path("booths"));
    source.report(broken());
    operator.wait_until("Degraded", PATIENCE, |status| status.is("Degraded")).await?;
    proxy.heal();
    env.until("Stalled", |status| status.is("Stalled")).await?;

    proxy.inject(Fault::new(Effect::Silence).writes().path("clusteroperators"));
    source.report([]);
    ready(&env).await?;
    let mark = env.history.mark();
    assert!(operator.wait_until("a status", PATIENCE, |_| true).await?.is("Degraded"));
    proxy.heal();
    operator.wait_until("the recovery", PATIENCE, Status::is_healthy).await?;
    env.always(mark, "Ready", |status| status.is("Ready")).await
}

#[tokio::test]
async fn a_slow_write_of_the_ledger_that_lands_late_takes_no_other_output_back() -> Result<()> {
    let mut env = TestEnv::new("belated").await?;
    install(&mut env, "Counter", SUBRESOURCE, "").await?;
    let (operator, proxy) = (env.cluster.history(env.name).await?, env.cluster.proxy()?);
    let manager = StatusManager::new(proxy.client_as(&Identity::admin(env.name))?, env.name, "1")?;
    let (source, _, _running) = run(manager.with_output(output(&env, "Counter"))?)?;
    ready(&env).await?;

    let slow =
        proxy.inject(Fault::new(Effect::Delay(Duration::from_secs(5))).writes().path("clusteroperators"));
    source.report([Finding::not_upgradeable("Old", "this write is Ready, and slow")]);
    slow.wait_for_hits(1).await?;
    source.report(broken());
    env.until("Stalled", |status| status.is("Stalled")).await?;
    let mark = env.history.mark();
    operator.wait_until("Degraded", PATIENCE, |status| status.is("Degraded")).await?;
    env.always(mark, "Stalled", |status| status.is("Stalled")).await
}

#[tokio::test]
async fn the_stream_and_the_collector_show_what_is_stored() -> Result<()> {
    let env = shop_env("observed").await?;
    env.apply(&object("Shop", "main", "nothing")).await?;
    let (monitor, registry) = (Monitor::new(), prometheus::Registry::new());
    registry.register(Box::new(monitor.collector()?))?;
    let scrape = || prometheus::TextEncoder::new().encode_to_string(&registry.gather());
    let manager = StatusManager::for_output(env.cluster.client()?, output(&env, "Shop"), "1")?;
    let (source, handle, running) = run(manager.with_output(Output::olm())?.with_monitor(&monitor))?;

    source.report(broken());
    let mut with_findings =
        handle.stream().filter(|status| std::future::ready(status.findings().count() > 0));
    let status = tokio::time::timeout(PATIENCE, with_findings.next()).await?.unwrap_or_default();
    let findings: Vec<_> = status.findings().map(|finding| (finding.source, finding.message)).collect();
    assert_eq!(findings, [("Backups", "the bucket is gone")]);
    assert!(env.until("a status", |_| true).await?.is("Stalled"));
    for line in [
        "costatus_leader 1",
        r#"costatus_source_degraded{name="main",source="Backups"} 1"#,
        r#"costatus_operator_up{name="main",version="1"} 1"#,
        r#"costatus_output_failing{name="main",output="Conditions"} 0"#,
    ] {
        assert!(scrape()?.contains(line), "{line} is not in {}", scrape()?);
    }

    running.abort();
    assert!(running.await.is_err());
    assert!(scrape()?.contains("costatus_leader 0") && !scrape()?.contains("main"));
    Ok(())
}
