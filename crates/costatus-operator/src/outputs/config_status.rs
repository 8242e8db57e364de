//! The OperatorConfig's own status and its Events, both from what has landed in the ClusterOperator.

use std::convert::Infallible;
use std::time::Duration;

use costatus_api::{Condition, OperatorCondition, OperatorConfigStatus};
use costatus_core::config::{name_taken, summarize};
use costatus_core::status::DEGRADED;
use costatus_core::time::whole_seconds;
use costatus_kube::status_writer::{StatusWriter, Urgency, Write, apply_status};
use costatus_kube::{Death, Wake, supervise, wait_for_wake};
use costatus_manager::{Ownership, Published};
use jiff::Timestamp;

use super::events::{Events, describe_change};
use crate::config_watch::{self, Config, ConfigState, ConfigWatch};
use crate::shared::{Component, ReconciledGeneration};

pub(crate) async fn run(component: &Component) -> Infallible {
    // This task is the one that would show a death in the config's status, so the metrics show it.
    let on_death = |_: &Death| component.context.metrics.reconciled("ConfigStatus", Duration::ZERO, false);
    supervise("the config's status", || publish(component), on_death).await
}

async fn publish(component: &Component) -> Result<Infallible, Infallible> {
    let (client, resource, wake) = (&component.context.client, config_watch::resource(), Wake::default());
    let mut watch = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    let (mut statuses, mut progresses) = (component.status.subscribe(), component.progress.subscribe());
    let mut writer = StatusWriter::with_pace(10, Duration::from_millis(250));
    let (mut events, mut last_published) = (Events::new(client.clone()), None::<Published>);
    loop {
        let published = statuses.borrow_and_update().clone();
        let progress = progresses.borrow_and_update().clone();
        let mut wait = None;
        if let ConfigState::Present(config) = watch.current() {
            // A watch that lags must not hold up the correction of what we last wrote.
            let seen = config.identity();
            let (object, stored) = writer.unseen_write(&seen).unwrap_or((seen, &config.status));
            let next = desired(&config, stored, &published, progress.as_ref())
                .filter(|next| !is_within(next, stored));
            let is_detail = next.as_ref().is_some_and(|next| is_within_but_for_details(next, stored));
            let urgency = if is_detail { Urgency::Detail } else { Urgency::Prompt };
            let needed = next.map(|next| Write::new(object, next));
            wait = writer.write_own(needed, urgency, |write| apply_status(client, &resource, write)).await;

            if published.is_known()
                && let Some(before) = last_published.replace(published.clone())
                && let Some((type_, reason, note)) = describe_change(&before, &published)
            {
                events.emit(&config, type_, reason, &note).await;
            }
        }
        tokio::select! {
            () = wait_for_wake(&wake, wait) => {}
            _ = statuses.changed() => {}
            _ = progresses.changed() => {}
        }
    }
}

/// Our part of the status that the config should have. `None` until the ClusterOperator has been checked.
fn desired(
    config: &Config,
    stored: &OperatorConfigStatus,
    published: &Published,
    progress: Option<&ReconciledGeneration>,
) -> Option<OperatorConfigStatus> {
    let mut next = OperatorConfigStatus::default();
    let conditions = match &published.ownership {
        Ownership::Taken(owner) => {
            next.observed_generation = config.generation;
            name_taken(&config.name, owner.as_deref())
        }
        Ownership::Ours if published.verified => {
            let progress = progress.filter(|progress| progress.uid == config.uid);
            // An apply that fails is inside its grace at first, and Ready must not claim that generation meanwhile.
            let is_shown = |progress: &ReconciledGeneration| {
                !progress.incomplete || published.condition(DEGRADED).is_some_and(OperatorCondition::is_true)
            };
            let answered = progress
                .filter(|progress| published.answered == Some(progress.revision) && is_shown(progress));
            next.observed_generation =
                answered.map_or(stored.observed_generation, |progress| progress.generation);
            next.cluster_config
                .clone_from(answered.map_or(&stored.cluster_config, |progress| &progress.cluster));
            let count =
                |now: usize, before| if answered.is_some() { i64::try_from(now).ok() } else { before };
            next.ready_workloads = count(published.ready_workloads, stored.ready_workloads);
            next.desired_workloads = count(published.desired_workloads, stored.desired_workloads);
            summarize(published.conditions(), published.is_mending())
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
    is_within_but_for_details(next, stored)
        && counts(next) == counts(stored)
        && next.conditions.iter().all(|ours| stored.conditions.contains(ours))
}

/// The same, but for wording and counts.
fn is_within_but_for_details(next: &OperatorConfigStatus, stored: &OperatorConfigStatus) -> bool {
    let same =
        |a: &Condition, b: &Condition| (&a.type_, a.status, &a.reason) == (&b.type_, b.status, &b.reason);
    (next.observed_generation, &next.cluster_config) == (stored.observed_generation, &stored.cluster_config)
        && next.conditions.iter().all(|ours| stored.conditions.iter().any(|old| same(old, ours)))
}
