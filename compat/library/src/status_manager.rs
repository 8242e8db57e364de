//! `StatusManager`, its sources and its `Handle`.

use std::convert::Infallible;
use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Context, Result};
use costatus_api::{ClusterOperator, OWNER_ANNOTATION};
use costatus_manager::{
    Error, Finding, Handle, OperatorCondition, Reason, RelatedObject, Reporter, StatusManager, Timeouts,
    Workload, WorkloadKind, Workloads,
};
use k8s_openapi::api::apps::v1::DaemonSet;
use kube::{Api, Client, ResourceExt};
use tokio::task::JoinHandle;

use crate::{NAMESPACE, app, until};

pub async fn check(client: &Client) -> Result<()> {
    implements!(StatusManager => Debug + Send + 'static);
    implements!(Reporter => Debug + Send + Sync + 'static);
    implements!(Handle, Workloads => Clone + Debug + Send + Sync + 'static);
    implements!(Workload => Clone + Debug + Eq + Send + Sync + 'static);

    mistakes_are_errors(client)?;
    findings_become_conditions(client).await?;
    workloads_release_the_version(client).await?;
    a_failed_source_is_degraded(client).await
}

/// Waits until the condition has this status and reason.
async fn published(handle: &Handle, type_: &str, status: &str, reason: &str) -> Result<()> {
    let is_it = |it: &OperatorCondition| it.type_ == type_ && it.status == status && it.reason == reason;
    until(&format!("{type_}={status} {reason}"), async || Ok(handle.conditions().iter().any(is_it)))
        .await
        .with_context(|| format!("{:#?}", handle.conditions()))
}

fn short_timeouts() -> Timeouts {
    let mut timeouts = Timeouts::default();
    timeouts.error = Duration::from_secs(1);
    timeouts
}

fn mistakes_are_errors(client: &Client) -> Result<()> {
    let unnamed = StatusManager::new(client.clone(), "Not A Name", "1");
    assert_eq!(unnamed.err(), Some(Error::InvalidName("Not A Name".to_owned())));
    let mut manager = StatusManager::new(client.clone(), "library-mistakes", "1")?;
    assert_eq!(manager.source("lower").err(), Some(Error::InvalidSource("lower".to_owned())));
    let _first = manager.source("Twice")?;
    assert_eq!(manager.source("Twice").err(), Some(Error::DuplicateSource("Twice".to_owned())));
    let unselectable = Workload::matching(NAMESPACE, &app("not a label"));
    assert!(matches!(unselectable, Err(Error::InvalidSelector(cause)) if !String::is_empty(&cause)));
    Ok(())
}

async fn findings_become_conditions(client: &Client) -> Result<()> {
    let related = RelatedObject::cluster_scoped("", "namespaces", NAMESPACE);
    let mut manager = StatusManager::new(client.clone(), "library-findings", "1.4.0")?
        .with_related_objects([related.clone()])
        .without_failing();
    let (backups, handle): (Reporter, Handle) = (manager.source("Backups")?, manager.handle());
    let running: JoinHandle<Infallible> = tokio::spawn(manager.run());
    backups.report([]);
    published(&handle, "Available", "True", "AsExpected").await?;

    backups.report(vec![
        Finding::degraded("NotYet", "it is inside its grace").about("hourly").after(Duration::from_hours(1)),
        Finding::degraded("BackupFailed", "the bucket refuses our key").about(String::from("nightly")),
        Finding::unavailable(String::from("NoBucket"), String::from("the bucket is gone")),
        Finding::progressing(Reason::Deploying, "moving to a new bucket"),
        Finding::not_upgradeable("OldFormat", "migrate first"),
    ]);
    published(&handle, "Degraded", "True", "BackupFailed").await?;
    published(&handle, "Available", "False", "NoBucket").await?;
    published(&handle, "Progressing", "True", "Deploying").await?;
    published(&handle, "Upgradeable", "False", "OldFormat").await?;
    assert!(handle.is_responsive());
    assert_eq!(handle.version(), Some("1.4.0".to_owned()));

    let stored = Api::<ClusterOperator>::all(client.clone()).get("library-findings").await?;
    assert_eq!(stored.annotations()[OWNER_ANNOTATION], "library/library-findings");
    let status = stored.status.context("no status")?;
    let message = status.condition("Degraded").map(|degraded| degraded.message.as_str());
    assert_eq!(message, Some("Backups: the bucket refuses our key"));
    assert!(status.related_objects.contains(&related) && status.condition("Failing").is_none());

    backups.report(None);
    published(&handle, "Degraded", "False", "AsExpected").await?;
    running.abort();
    Ok(())
}

async fn workloads_release_the_version(client: &Client) -> Result<()> {
    let mut manager =
        StatusManager::new(client.clone(), "library-workloads", "2")?.with_timeouts(short_timeouts());
    let agent = Api::<DaemonSet>::namespaced(client.clone(), NAMESPACE).get("agent").await?;
    manager.workloads(WorkloadKind::DaemonSet)?.expect([Workload::applied(&agent.metadata)]);
    manager.workloads(WorkloadKind::StatefulSet)?.expect([Workload::matching(NAMESPACE, &app("db"))?]);
    let deployments: Workloads = manager.workloads(WorkloadKind::Deployment)?;
    deployments.expect([Workload::named(NAMESPACE, "absent")]);
    let handle = manager.handle();
    let running = tokio::spawn(manager.run());
    published(&handle, "Degraded", "True", "WorkloadMissing").await?;
    assert_eq!(handle.version(), None);

    deployments.expect(vec![Workload::named(NAMESPACE, "absent").non_critical()]);
    published(&handle, "Failing", "False", "AsExpected").await?;
    until("version 2", async || Ok(handle.version().as_deref() == Some("2"))).await?;
    running.abort();
    Ok(())
}

async fn a_failed_source_is_degraded(client: &Client) -> Result<()> {
    let mut manager =
        StatusManager::new(client.clone(), "library-failures", "1")?.with_timeouts(short_timeouts());
    let (input, handle) = (manager.source("Input")?, manager.handle());
    let (mend, mended) = tokio::sync::watch::channel(false);
    manager.supervise("Task", move |reporter: Reporter| {
        let mended = *mended.borrow();
        async move { mended.then(|| reporter.report([])).ok_or("not yet") }
    })?;
    let running = tokio::spawn(manager.run());
    input.report([]);
    published(&handle, "Degraded", "True", "InternalError").await?;
    mend.send(true)?;
    published(&handle, "Degraded", "False", "AsExpected").await?;

    input.unreachable(std::io::Error::other("no answer"));
    input.unreadable("it is garbled");
    published(&handle, "Degraded", "True", "WatchError").await?;
    running.abort();
    Ok(())
}
