//! The OperatorConfig's own status and its Events, both from what has landed in the ClusterOperator.

use std::convert::Infallible;
use std::time::Duration;

use costatus_api::{Condition, OperatorCondition, OperatorConfigStatus};
use costatus_core::config::{name_taken, summarize};
use costatus_core::status::{AVAILABLE, DEGRADED, PROGRESSING, UPGRADEABLE};
use costatus_core::time::whole_seconds;
use costatus_kube::{ApiError, Backoff, Failure, RateLimiter, Wake, call, wait_for_wake};
use costatus_manager::Ownership;
use costatus_manager::Published;
use http::header::{ACCEPT, HeaderValue};
use jiff::Timestamp;
use kube::api::{DynamicObject, ObjectMeta, Patch, PatchParams};
use kube::core::{ApiResource, Request};
use kube::{Client, Resource};
use kube_runtime::events::EventType;
use serde::{Deserialize, Serialize};

use crate::config_watch::{Config, ConfigState, ConfigWatch, Metadata, resource};
use crate::execute::FIELD_MANAGER;
use crate::outputs::events::Events;
use crate::shared::{Component, Progress};

const DETAIL_EVERY: Duration = Duration::from_secs(2);

/// Our part of the stored status, and the resourceVersion that it was seen at.
type Known = (String, OperatorConfigStatus);

pub(crate) async fn publish(component: &Component) -> Infallible {
    let (client, wake) = (&component.context.client, Wake::default());
    let mut watch = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    let (mut snapshots, mut progress) = (component.status.subscribe(), component.progress.subscribe());
    let (mut events, mut told) = (Events::new(client.clone()), None::<Published>);
    let (mut backoff, mut writes, mut details) = (
        Backoff::default(),
        RateLimiter::new(10, Duration::from_millis(250)),
        RateLimiter::new(1, DETAIL_EVERY),
    );
    let mut written: Option<Known> = None;
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let reached = progress.borrow_and_update().clone();
        let mut wait = None;
        if let ConfigState::Present(config) = watch.current() {
            // The watch may not have shown our last write yet.
            let order = |version: &str| version.parse::<u128>().ok();
            written.take_if(|(version, _)| {
                order(version) <= order(&config.resource_version)
                    || reached.as_ref().is_some_and(|reached| reached.uid != config.uid)
            });
            let (version, stored) = written
                .as_ref()
                .map_or((&config.resource_version, &config.status), |(version, status)| (version, status));
            if let Some(next) =
                desired(&config, stored, &snapshot, reached.as_ref()).filter(|next| !is_within(next, stored))
            {
                let prompt = !is_verdict_within(&next, stored);
                wait = Some(writes.wait().max(if prompt { Duration::ZERO } else { details.wait() }))
                    .filter(|wait| !wait.is_zero());
                if wait.is_none() {
                    writes.acquire();
                    details = RateLimiter::new(1, DETAIL_EVERY);
                    details.acquire();
                    match write(client, &config.name, version, &next).await {
                        Ok(version) => (written, backoff) = (Some((version, next)), Backoff::default()),
                        Err(error) if error.failure == Failure::Conflict => wait = Some(backoff.delay()),
                        Err(error) => {
                            tracing::warn!(%error, "the config's status can't be written, and is being retried");
                            tokio::time::sleep(backoff.delay()).await;
                            wait = Some(Duration::ZERO);
                        }
                    }
                }
            }
            if snapshot.is_known()
                && let Some((type_, reason, note)) =
                    told.replace(snapshot.clone()).and_then(|before| news(&before, &snapshot))
            {
                events.emit(&config, type_, reason, &note).await;
            }
        }
        tokio::select! {
            () = wait_for_wake(&wake, wait) => {}
            _ = snapshots.changed() => {}
            _ = progress.changed() => {}
        }
    }
}

/// `None` while there is nothing to go by.
fn desired(
    config: &Config,
    stored: &OperatorConfigStatus,
    snapshot: &Published,
    progress: Option<&Progress>,
) -> Option<OperatorConfigStatus> {
    let mut next = OperatorConfigStatus::default();
    let conditions = match &snapshot.ownership {
        Ownership::Taken(owner) => {
            next.observed_generation = config.generation;
            name_taken(&config.name, owner.as_deref())
        }
        Ownership::Ours if snapshot.verified => {
            let progress = progress.filter(|progress| progress.uid == config.uid);
            // An apply that fails is inside its grace at first, and Ready must not be about it meanwhile.
            let told = |progress: &Progress| {
                !progress.incomplete || snapshot.condition(DEGRADED).is_some_and(OperatorCondition::is_true)
            };
            let answered =
                progress.filter(|progress| snapshot.answered == Some(progress.revision) && told(progress));
            next.observed_generation =
                answered.map_or(stored.observed_generation, |progress| progress.generation);
            next.cluster_config
                .clone_from(answered.map_or(&stored.cluster_config, |progress| &progress.cluster));
            let count =
                |now: usize, before| if answered.is_some() { i64::try_from(now).ok() } else { before };
            next.ready_workloads = count(snapshot.ready_workloads, stored.ready_workloads);
            next.desired_workloads = count(snapshot.desired_workloads, stored.desired_workloads);
            summarize(snapshot.conditions(), snapshot.is_mending())
        }
        _ => return None,
    };
    for mut condition in conditions {
        let same = stored
            .conditions
            .iter()
            .find(|old| old.type_ == condition.type_ && old.status == condition.status);
        condition.last_transition_time =
            same.and_then(|old| old.last_transition_time).or(Some(whole_seconds(Timestamp::now())));
        condition.observed_generation = Some(next.observed_generation.max(0));
        next.conditions.push(condition);
    }
    Some(next)
}

/// Whether `stored` shows all of `next`, beside other programs' conditions.
fn is_within(next: &OperatorConfigStatus, stored: &OperatorConfigStatus) -> bool {
    let counts = |status: &OperatorConfigStatus| (status.ready_workloads, status.desired_workloads);
    is_verdict_within(next, stored)
        && counts(next) == counts(stored)
        && next.conditions.iter().all(|ours| stored.conditions.contains(ours))
}

/// The same, but for wording and counts.
fn is_verdict_within(next: &OperatorConfigStatus, stored: &OperatorConfigStatus) -> bool {
    let same =
        |a: &Condition, b: &Condition| (&a.type_, a.status, &a.reason) == (&b.type_, b.status, &b.reason);
    (next.observed_generation, &next.cluster_config) == (stored.observed_generation, &stored.cluster_config)
        && next.conditions.iter().all(|ours| stored.conditions.iter().any(|old| same(old, ours)))
}

/// Applies our fields alone, so other programs keep theirs. Returns the new resourceVersion.
async fn write(
    client: &Client,
    name: &str,
    resource_version: &str,
    status: &OperatorConfigStatus,
) -> Result<String, ApiError> {
    #[derive(Debug, Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Apply<'a> {
        api_version: &'a str,
        kind: &'a str,
        metadata: ObjectMeta,
        status: &'a OperatorConfigStatus,
    }
    #[derive(Deserialize)]
    struct Reply {
        metadata: Metadata,
    }
    let resource = resource();
    let metadata = ObjectMeta {
        name: Some(name.to_owned()),
        resource_version: Some(resource_version.to_owned()),
        ..ObjectMeta::default()
    };
    let patch =
        Patch::Apply(Apply { api_version: &resource.api_version, kind: &resource.kind, metadata, status });
    let params = PatchParams::apply(FIELD_MANAGER).force();
    let request = Request::new(DynamicObject::url_path(&resource, None))
        .patch_subresource("status", name, &params, &patch);
    let send = async {
        let mut request = request.map_err(kube::Error::BuildRequest)?;
        let metadata_only =
            HeaderValue::from_static("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1");
        request.headers_mut().insert(ACCEPT, metadata_only);
        client.request::<Reply>(request).await
    };
    let subresource = ApiResource { plural: format!("{}/status", resource.plural), ..resource.clone() };
    Ok(call("patch", &subresource, None, send).await?.metadata.resource_version)
}

/// One Event for all that one write changed.
fn news(before: &Published, now: &Published) -> Option<(EventType, &'static str, String)> {
    let mut notes = Vec::new();
    let mut worse = false;
    let version = now.version().filter(|_| now.version() != before.version());
    notes.extend(version.map(|version| format!("Reached version {version}")));
    for (type_, at_first, bad) in [
        (DEGRADED, false, Some(true)),
        (AVAILABLE, false, Some(false)),
        (UPGRADEABLE, true, Some(false)),
        (PROGRESSING, false, None),
    ] {
        let was = before.condition(type_).map_or(at_first, OperatorCondition::is_true);
        let Some(condition) = now.condition(type_).filter(|condition| condition.is_true() != was) else {
            continue;
        };
        worse |= bad == Some(condition.is_true());
        let cause = condition.message.lines().next().map(|line| format!(": {line}")).unwrap_or_default();
        notes.push(format!("{type_} is {} ({}){cause}", condition.status, condition.reason));
    }
    let type_ = if worse { EventType::Warning } else { EventType::Normal };
    (!notes.is_empty()).then(|| {
        (type_, if version.is_some() { "VersionChanged" } else { "ConditionChanged" }, notes.join(". "))
    })
}
