//! etcd is restored from a backup under a running process, which must believe the cluster and not its memory.
//!
//! A test's history stands still from the snapshot to the restore, and then goes on as if that time had never been.

use anyhow::{Result, ensure};
use costatus_devcluster::bench::Fleet;
use costatus_devcluster::{Operator, Options, PATIENCE, Revision, wait_for};
use costatus_manager::{StatusManager, Workload, WorkloadKind};
use tokio_util::task::AbortOnDropHandle;

use super::{metric, private_env};
use crate::bundles::{config_map, holds, shows, token_in};
use crate::support::{TestEnv, VALID, workload};

const VERSION: &str = "get clusteroperator NAME -o jsonpath={.status.versions[0].version}";

async fn notices(operator: &Operator, restores: u64) -> Result<()> {
    wait_for("the operator to notice the restore", PATIENCE, || async {
        ensure!(metric(operator, "costatus_cluster_restores_total").await? == restores);
        Ok(())
    })
    .await
}

async fn allow_an_unsafe_change(env: &TestEnv) -> Result<()> {
    env.network("10.64.0.0/14").await?;
    let status = "get clusteroperator NAME -o jsonpath={.status.conditions[*].message}";
    let token = wait_for("the refusal", PATIENCE, || async { token_in(&env.kubectl(status).await?) }).await?;
    env.kubectl(&format!("annotate opc NAME {token}")).await?;
    holds(env, "map", "10.64.0.0/14").await
}

#[tokio::test]
async fn an_unsafe_change_that_a_restore_took_back_is_not_applied_again() -> Result<()> {
    let env = private_env("rewound", Options::api_only()).await?;
    env.write("b/map.yaml.j2", &config_map("map", "{{ cluster.clusterNetwork[0].cidr }}"))?;
    env.network(VALID).await?;
    let operator = env.operator().await?;
    let spec = |version| format!("version: '{version}', clusterConfig: {{name: NAME}}, bundle: {{name: b}}");
    env.config(&spec(0)).await?;
    env.healthy().await?;

    for (round, revision) in [(1, Revision::AsSaved), (2, Revision::Bumped)] {
        let (mark, snapshot) = (env.history.mark(), env.cluster.snapshot_etcd().await?);
        allow_an_unsafe_change(&env).await?;
        env.cluster.stop_api_server().await;
        let requests = env.cluster.audit_mark().await?;
        env.cluster.restore_etcd(snapshot, revision).await?;
        notices(&operator, round).await?;

        env.config(&spec(round)).await?;
        env.until("the next version", |status| status.version() == Some(&round.to_string())).await?;
        holds(&env, "map", VALID).await?;
        let requests = env.requests(requests).await?;
        ensure!(!requests.iter().any(|it| it.is_write() && it.name == "map"), "{revision:?}: {requests:?}");
        env.always(mark, "not Degraded", |status| status.is_not("Degraded")).await?;
    }
    env.cluster.stop_api_server().await;
    Ok(())
}

#[tokio::test]
async fn a_restore_to_the_middle_of_an_upgrade_takes_the_version_back() -> Result<()> {
    let env = private_env("halfway", Options::default()).await?;
    env.write("b/agent.yaml.j2", &workload("DaemonSet", "agent", &env.image("{{ version }}"), ""))?;
    let (operator, kubelet) = (env.operator().await?, env.cluster.kubelet());
    env.config("version: '0', bundle: {name: b}").await?;
    env.healthy().await?;

    for (round, revision) in [(1, Revision::AsSaved), (2, Revision::Bumped)] {
        let (old, new) = ((round - 1).to_string(), round.to_string());
        kubelet.hold(&env.image(&new));
        env.config(&format!("version: '{new}', bundle: {{name: b}}")).await?;
        env.until("one new pod", |status| status.message("Progressing").contains("1 of 3 pods updated"))
            .await?;
        let (mark, snapshot) = (env.history.mark(), env.cluster.snapshot_etcd().await?);
        kubelet.heal(&env.image(&new));
        shows(&env, VERSION, &new).await?;
        kubelet.hold(&env.image(&new));
        env.cluster.restore_etcd(snapshot, revision).await?;
        notices(&operator, round).await?;

        env.config(&format!("version: '{new}', bundle: {{name: b}}, timeouts: {{error: 3m}}")).await?;
        env.observed().await?;
        env.always(mark, "the old version", |status| status.version() == Some(&old)).await?;
        kubelet.heal(&env.image(&new));
        env.until("the new version", |status| status.version() == Some(&new) && status.is_healthy()).await?;
    }
    env.cluster.stop_api_server().await;
    Ok(())
}

#[tokio::test]
async fn a_manager_of_the_library_goes_on_from_the_restored_status() -> Result<()> {
    let env = private_env("embedded", Options::api_only()).await?;
    let fleet = Fleet::create(env.cluster, env.name, 2).await?;
    let mut manager = StatusManager::new(env.cluster.client()?, env.name, "1")?;
    manager.workloads(WorkloadKind::DaemonSet)?.expect([Workload::named(env.name, "w0")]);
    let (controls, _running) = (manager.controls(), AbortOnDropHandle::new(tokio::spawn(manager.run())));
    env.healthy().await?;
    fleet.set_rolling(0, true).await?;
    env.until("the rollout", |status| status.is("Progressing")).await?;
    controls.set_version("2");

    let (mark, snapshot) = (env.history.mark(), env.cluster.snapshot_etcd().await?);
    fleet.set_rolling(0, false).await?;
    shows(&env, VERSION, "2").await?;
    env.cluster.restore_etcd(snapshot, Revision::Bumped).await?;
    env.kubectl(r#"patch daemonset w0 --subresource=status -p {"status":{"updatedNumberScheduled":1}}"#)
        .await?;
    env.until("the new count", |status| status.message("Progressing").contains("1 of 3 pods updated"))
        .await?;
    env.always(mark, "version 1", |status| status.version() == Some("1")).await?;
    fleet.set_rolling(0, false).await?;
    env.until("version 2", |status| status.version() == Some("2")).await?;
    env.cluster.stop_api_server().await;
    Ok(())
}
