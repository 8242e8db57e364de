//! Jobs and CronJobs, with the real Job and TTL controllers.

use anyhow::{Result, ensure};
use costatus_devcluster::{Behaviour, Effect, Fault, PATIENCE, wait_for};

use super::{fails, mentions, reaches, was_never_degraded};
use crate::support::TestEnv;

fn job_spec(image: &str, more: &str) -> String {
    format!(
        "  backoffLimit: 0\n  {more}\n  template:\n    spec:\n      restartPolicy: Never\n      \
         containers:\n      - name: main\n        image: {image}\n"
    )
}

/// The bundle `b`, with a Job `setup` whose image is tagged with the version.
fn write_job(env: &TestEnv, more: &str) -> Result<()> {
    let spec = job_spec(&env.image("{{ version }}"), more);
    let job =
        format!("apiVersion: batch/v1\nkind: Job\nmetadata: {{name: setup, namespace: NAME}}\nspec:\n{spec}");
    env.write("b/job.yaml.j2", &job)
}

async fn is_cleaned_up(env: &TestEnv) -> Result<()> {
    wait_for("the Job to be cleaned up", PATIENCE, || async {
        ensure!(env.kubectl("get jobs -o name").await?.is_empty(), "it is still there");
        Ok(())
    })
    .await
}

fn config(version: &str, error: &str) -> String {
    format!("version: '{version}', timeouts: {{error: {error}}}, bundle: {{name: b}}")
}

#[tokio::test]
async fn a_result_outlives_its_job_and_a_restart() -> Result<()> {
    let env = TestEnv::new("res-ttl").await?;
    write_job(&env, "ttlSecondsAfterFinished: 0")?;
    let mut operator = env.operator().await?;
    env.config(&config("1", "1s")).await?;
    reaches(&env, "1").await?;
    is_cleaned_up(&env).await?;
    operator.restart().await?;
    env.config(&config("1", "1001ms")).await?;
    let status = env.observed().await?;
    assert!(status.is_healthy() && status.message("Progressing").is_empty(), "{status}");
    was_never_degraded(&env).await?;

    env.cluster.kubelet().set_image(&env.image("2"), Behaviour::CrashLoop);
    env.config(&config("2", "1s")).await?;
    let status = fails(&env, "ResourceFailed", "Job NAME/setup has failed").await?;
    assert!(status.message("Degraded").contains("BackoffLimitExceeded"), "{status}");
    assert!(status.message("Degraded").contains("to run it again, change its manifest"), "{status}");
    is_cleaned_up(&env).await?;
    let mark = env.history.mark();
    operator.restart().await?;
    env.config(&config("2", "1001ms")).await?;
    env.observed().await?;
    env.always(mark, "Degraded", |status| status.is("Degraded") && status.version() == Some("1")).await?;

    env.config(&config("3", "1s")).await?;
    reaches(&env, "3").await?;
    env.always(0, "without version 2", |status| status.version() != Some("2")).await
}

#[tokio::test]
async fn a_failed_job_runs_again_when_it_is_deleted() -> Result<()> {
    let env = TestEnv::new("res-rerun").await?;
    write_job(&env, "")?;
    env.cluster.kubelet().set_image(&env.image("1"), Behaviour::CrashLoop);
    let _operator = env.operator().await?;
    env.config(&config("1", "1s")).await?;
    fails(&env, "ResourceFailed", "to run it again, delete it").await?;
    env.cluster.kubelet().heal(&env.image("1"));
    env.kubectl("delete job setup").await?;
    reaches(&env, "1").await.map(drop)
}

#[tokio::test]
async fn a_job_that_fails_and_goes_during_a_slow_apply_is_not_missed() -> Result<()> {
    let env = TestEnv::new("res-slow").await?;
    write_job(&env, "ttlSecondsAfterFinished: 0")?;
    let hook = "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration";
    env.write("b/last.yaml", &format!("{{{hook}, metadata: {{name: NAME}}}}"))?;
    env.cluster.kubelet().set_image(&env.image("1"), Behaviour::CrashLoop);
    let (_operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
    let held_up = proxy.inject(Fault::new(Effect::Silence).writes().path("validatingwebhookconfigurations"));
    env.config(&config("1", "1s")).await?;
    held_up.wait_for_hits(1).await?;
    is_cleaned_up(&env).await?;
    proxy.heal();
    proxy.drop_connections();
    env.observed().await?;
    assert_eq!(fails(&env, "ResourceFailed", "Job NAME/setup has failed").await?.version(), None);
    Ok(())
}

#[tokio::test]
async fn a_job_that_ends_and_goes_while_the_operator_is_down_is_a_note() -> Result<()> {
    let env = TestEnv::new("res-unseen").await?;
    write_job(&env, "ttlSecondsAfterFinished: 0")?;
    env.cluster.kubelet().hold(&env.image("1"));
    let mut operator = env.operator().await?;
    env.config(&config("1", "1s")).await?;
    mentions(&env, "Job NAME/setup is not ready").await?;
    env.observed().await?;
    operator.kill();
    env.cluster.kubelet().heal(&env.image("1"));
    is_cleaned_up(&env).await?;
    operator.respawn()?;
    reaches(&env, "1").await?;
    mentions(&env, "Job NAME/setup has been cleaned up, and how it ended was not seen").await?;
    was_never_degraded(&env).await
}

#[tokio::test]
async fn a_cron_job_has_failed_from_a_failed_run_until_one_succeeds() -> Result<()> {
    let env = TestEnv::new("res-cron").await?;
    let spec = job_spec(&env.image("1"), "").replace('\n', "\n    ");
    env.apply(&format!(
        "apiVersion: batch/v1\nkind: CronJob\nmetadata: {{name: backup, namespace: NAME}}\n\
         spec:\n  schedule: '0 0 30 2 *'\n  jobTemplate:\n    spec:\n    {spec}"
    ))
    .await?;
    let _operator = env.operator().await?;
    env.config("timeouts: {error: 1s}, resources: [{apiVersion: batch/v1, kind: CronJob, namespace: NAME, name: backup}]")
        .await?;
    env.healthy().await?;
    env.cluster.kubelet().set_image(&env.image("1"), Behaviour::CrashLoop);
    env.kubectl("create job first --from=cronjob/backup").await?;
    fails(&env, "ResourceFailed", "CronJob NAME/backup has failed").await?;
    let mark = env.history.mark();
    env.kubectl("delete job first").await?;
    env.cluster.kubelet().hold(&env.image("1"));
    env.kubectl("create job second --from=cronjob/backup").await?;
    env.kubectl("wait job/second --for=jsonpath={.status.active}=1").await?;
    env.always(mark, "Degraded", |status| status.is("Degraded")).await?;
    env.cluster.kubelet().heal(&env.image("1"));
    env.healthy().await.map(drop)
}
