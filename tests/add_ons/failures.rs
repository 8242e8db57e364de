//! Add-ons whose APIService or Job fails.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{BackOff, Behaviour, PATIENCE, Status, wait_for};

use super::{add_bundle, add_on_cluster, healthy_at};
use crate::support::TestEnv;

const API_SERVICE: &str = "APIService v1beta1.metrics.k8s.io";
const ADMISSION_JOB: &str = "Job ingress-nginx/ingress-nginx-admission-create";

async fn deploy(env: &TestEnv, bundle: &str, version: &str) -> Result<()> {
    env.config(&format!("version: '{version}', bundle: {{name: {bundle}}}, timeouts: {{error: 3s}}")).await
}

fn blames(status: &Status, object: &str) -> bool {
    let line = format!("Resources: {object} has failed");
    status.is("Degraded") && status.message("Degraded").lines().any(|it| it.starts_with(&line))
}

/// Waits until both Jobs have been created, and have gone again.
async fn jobs_are_cleaned_up(env: &TestEnv) -> Result<()> {
    env.observed().await?;
    wait_for("the Jobs to go", PATIENCE, || async {
        let jobs = env.kubectl("get jobs --all-namespaces -o name").await?;
        ensure!(jobs.is_empty(), "{jobs}");
        Ok(())
    })
    .await
}

#[tokio::test]
#[ignore = "needs the add-ons"]
async fn metrics_server_holds_its_version_while_its_api_has_no_backend() -> Result<()> {
    let env = TestEnv::on(add_on_cluster().await?, "add-on").await?;
    add_bundle(&env, "metrics-server-0.8.0", "components.yaml")?;
    add_bundle(&env, "metrics-server-0.9.0", "components.yaml")?;
    let _operator = env.operator().await?;
    deploy(&env, "metrics-server-0.8.0", "0.8.0").await?;

    // Until the pod is ready, the cause is `MissingEndpoints`.
    let has_cause = |status: &Status| status.message("Degraded").contains("FailedDiscoveryCheck");
    let status = env.until("the dead API", |status| blames(status, API_SERVICE) && has_cause(status)).await?;
    assert_eq!(status.reason("Degraded"), "ResourceFailed");
    env.always(0, "held", |status| status.version().is_none() && !status.is("Available")).await?;

    env.cluster.services().start_stand_in("kube-system", "metrics-server").await?;
    healthy_at(&env, "0.8.0").await?;

    env.cluster.services().stop_stand_in("kube-system", "metrics-server").await?;
    env.until("the dead API", |status| blames(status, API_SERVICE)).await?;
    let (mark, image) = (env.history.mark(), "registry.k8s.io/metrics-server/metrics-server:v0.9.0");
    let rolls_out = |status: &Status| status.message("Progressing").contains("metrics-server is rolling out");
    env.cluster.kubelet().hold(image);
    deploy(&env, "metrics-server-0.9.0", "0.9.0").await?;
    env.until("the rollout", rolls_out).await?;
    env.cluster.kubelet().heal(image);
    env.until("the end of the rollout", |status| !rolls_out(status)).await?;
    env.always(mark, "held", |status| blames(status, API_SERVICE) && status.version() == Some("0.8.0"))
        .await?;

    env.cluster.services().start_stand_in("kube-system", "metrics-server").await?;
    healthy_at(&env, "0.9.0").await
}

#[tokio::test]
#[ignore = "needs the add-ons"]
async fn a_failed_admission_job_of_ingress_nginx_outlives_its_cleanup_and_a_restart() -> Result<()> {
    let env = TestEnv::on(add_on_cluster().await?, "add-on").await?;
    let manifest = add_bundle(&env, "ingress-nginx-1.13.0", "deploy.yaml")?;
    let image = manifest.split_whitespace().find(|word| word.contains("/kube-webhook-certgen:"));
    let (image, moment) = (image.context("the Jobs' image")?, Duration::from_millis(100));
    env.cluster.kubelet().set_image(image, Behaviour::CrashLoop);
    // A Job fails only after six restarts.
    env.cluster.kubelet().set_back_off(image, BackOff { first: moment, longest: moment });
    let mut operator = env.operator().await?;
    deploy(&env, "ingress-nginx-1.13.0", "1.13.0").await?;

    let status = env.until("the failed Job", |status| blames(status, ADMISSION_JOB)).await?;
    assert_eq!(status.reason("Degraded"), "ResourceFailed");
    assert!(status.message("Degraded").contains("BackoffLimitExceeded"), "{status}");
    let mark = env.history.mark() - 1;
    jobs_are_cleaned_up(&env).await?;
    operator.restart().await?;
    // Only the new process can have judged this generation.
    deploy(&env, "ingress-nginx-1.13.0", "1.13.0-again").await?;
    env.observed().await?;
    env.always(mark, "the Job's fault", |status| blames(status, ADMISSION_JOB)).await?;
    env.always(0, "held", |status| status.version().is_none()).await
}
