//! An upgrade that goes wrong, and its fix.

use anyhow::{Context, Result, ensure};
use costatus_api::{ConditionStatus, OperatorConfig};
use costatus_devcluster::{RealNode, Status};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};

use super::SERVE;
use super::install::with_costatus;
use super::recording::Recording;
use crate::support::TestEnv;

/// The one file of the bundle `app`.
pub const BUNDLE: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: upgrade}
spec:
  minReadySeconds: 10
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels:
        app: app
        version: {{ version }}
    spec:
      containers:
      - name: main
        image: {{ values.image }}
        command:
        - sh
        - -c
        - {{ values.script }}
";

/// What docs/permissions.md tells an admin to grant for that bundle.
pub const ROLE: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: costatus-app, labels: {costatus.dev/aggregate-to-operator: 'true'}}
rules:
- {apiGroups: [apps], resources: [deployments], resourceNames: [app], verbs: [get, create, patch, delete]}
";

/// The config's generations are its versions.
const CRASHING: i64 = 2;
const FIXED: i64 = 3;

#[tokio::test]
#[ignore = "needs the real node"]
async fn a_crashing_version_is_degraded_once_until_its_fix_has_proved_itself() -> Result<()> {
    with_costatus("upgrade", async |env| {
        let client = env.cluster.client()?;
        let configs = Recording::start(Api::all(client.clone()), Some(env.name)).await?;
        let deployments = Recording::start(Api::namespaced(client.clone(), env.name), None).await?;
        let pods = Recording::<Pod>::start(Api::namespaced(client, env.name), None).await?;

        release(env, 1, SERVE).await?;
        env.until("version 1", |status| status.is_healthy() && status.version() == Some("1")).await?;
        let installed = env.history.mark() - 1;

        // With no readiness probe, the pod is Ready in each of its runs.
        release(env, CRASHING, "sleep 3; exit 42").await?;
        env.degraded("PodsFailing").await?;
        configs.first("Stalled", |config| stalled_at(config) == Some(CRASHING)).await?;
        let so_far = pods.versions()?.iter().map(restarts).max().context("no pod")?;
        pods.first("two more chances to flap", |pod| restarts(pod) >= so_far + 2).await?;

        release(env, FIXED, SERVE).await?;
        env.until("version 3", |status| status.is_healthy() && status.version() == Some("3")).await?;
        configs.first("Ready", |config| holds_at(config, "Ready") == Some(FIXED)).await?;

        degraded_rose_once_with_the_exit_code(&env.history.since(0))?;
        env.always(installed, "Available", |status| status.is("Available")).await?;
        env.always(installed, "version 1 or 3", |status| matches!(status.version(), Some("1" | "3"))).await?;
        the_version_waited_for_the_fix(env, &deployments).await?;
        let stalled = configs.versions()?.into_iter().find(|config| stalled_at(config) == Some(FIXED));
        ensure!(stalled.is_none(), "the fix was Stalled: {:?}", stalled.and_then(|config| config.status));
        Ok(())
    })
    .await
}

async fn release(env: &TestEnv, version: i64, script: &str) -> Result<()> {
    let bundle = format!("{{name: app, values: {{image: '{}', script: {script:?}}}}}", RealNode::BUSYBOX);
    env.config(&format!("version: '{version}', bundle: {bundle}, timeouts: {{error: 5s, outage: 5s}}")).await
}

fn degraded_rose_once_with_the_exit_code(statuses: &[Status]) -> Result<()> {
    let spells = statuses.chunk_by(|before, after| before.is("Degraded") == after.is("Degraded"));
    let rises: Vec<_> = spells.map(|spell| &spell[0]).filter(|status| status.is("Degraded")).collect();
    let messages: Vec<_> = rises.iter().map(|status| status.message("Degraded")).collect();
    ensure!(messages.len() == 1, "Degraded rose {} times: {messages:#?}", messages.len());
    ensure!(messages[0].contains("exit code 42"), "no exit code in {messages:?}");
    Ok(())
}

/// resourceVersions order the two writes, so no clock is needed.
async fn the_version_waited_for_the_fix(env: &TestEnv, deployments: &Recording<Deployment>) -> Result<()> {
    let proved = deployments.first("the fix's rollout", has_rolled_out_the_fix).await?;
    let proved: u64 = proved.resource_version().context("no resourceVersion")?.parse()?;
    for record in env.history.records().into_iter().filter(|record| record.revision < proved) {
        let status = record.object.unwrap_or_default().status;
        ensure!(status.version() != Some("3"), "the version moved before the fix was available: {status}");
    }
    Ok(())
}

fn has_rolled_out_the_fix(deployment: &Deployment) -> bool {
    let template = deployment.spec.as_ref().and_then(|spec| spec.template.metadata.as_ref()?.labels.as_ref());
    let status = deployment.status.clone().unwrap_or_default();
    template.is_some_and(|labels| labels["version"] == "3")
        && status.observed_generation == deployment.metadata.generation
        && [status.replicas, status.updated_replicas, status.available_replicas] == [Some(1); 3]
}

fn stalled_at(config: &OperatorConfig) -> Option<i64> {
    holds_at(config, "Stalled")
}

/// The generation for which the config's status has this condition True, as Flux and Helm read it.
fn holds_at(config: &OperatorConfig, type_: &str) -> Option<i64> {
    let status = config.status.as_ref()?;
    let condition = status.conditions.iter().find(|condition| condition.type_ == type_)?;
    (condition.status == ConditionStatus::True).then_some(status.observed_generation)
}

fn restarts(pod: &Pod) -> i32 {
    let containers = pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    containers.map(|container| container.restart_count).sum()
}
