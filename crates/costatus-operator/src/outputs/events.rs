//! Events on an OperatorConfig. They are a courtesy: one that is lost or over the rate is not sent again.

use std::convert::Infallible;
use std::time::Duration;

use costatus_api::OperatorCondition;
use costatus_core::status::{AVAILABLE, DEGRADED, PROGRESSING, UPGRADEABLE};
use costatus_core::text;
use costatus_kube::{Lane, RateLimiter, Wake, call, supervise};
use costatus_manager::Published;
use jiff::Timestamp;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Api;
use kube::api::{ObjectMeta, PostParams};
use kube::core::ApiResource;

use crate::config_watch::{Config, ConfigState, ConfigWatch};
use crate::shared::Component;

/// The API server's limit on a note.
const NOTE_LIMIT: usize = 1024;
/// Its limit on a name.
const NAME_LIMIT: usize = 253;
/// The Events of other configs must not hold up the caller for longer.
const SLOT_WITHIN: Duration = Duration::from_secs(10);
/// Where the Events of an object that has no namespace go.
const NAMESPACE: &str = "default";
const REPORTER: &str = "costatus";

/// The type of an Event.
#[derive(Clone, Copy)]
pub(crate) enum EventType {
    Normal,
    Warning,
}

/// kube's `Recorder` is of no use here. It folds Events of one reason into the first and drops their notes, and its
/// names are too long for a config whose own name is.
pub(crate) struct Events<'a> {
    component: &'a Component,
    pace: RateLimiter,
}

impl<'a> Events<'a> {
    pub fn new(component: &'a Component) -> Self {
        Self { component, pace: RateLimiter::new(25, Duration::from_secs(10)) }
    }

    pub async fn emit(&mut self, config: &Config, type_: EventType, reason: &str, note: &str) {
        if !self.pace.wait().is_zero() {
            return;
        }
        self.pace.acquire();
        let (now, Component { context, share, .. }) = (Timestamp::now(), self.component);
        let Ok(slot) = tokio::time::timeout(SLOT_WITHIN, share.slot(Lane::Event)).await else {
            return tracing::warn!("an Event was lost, as too many were waiting");
        };
        let create = || async {
            let event = Event {
                metadata: ObjectMeta { name: Some(event_name(&config.name, now)), ..ObjectMeta::default() },
                event_time: Some(MicroTime(now)),
                regarding: Some(config.reference()),
                type_: Some(match type_ {
                    EventType::Normal => "Normal".to_owned(),
                    EventType::Warning => "Warning".to_owned(),
                }),
                reason: Some(reason.to_owned()),
                note: Some(text::one_line(note, NOTE_LIMIT)),
                action: Some("Reconcile".to_owned()),
                reporting_controller: Some(REPORTER.to_owned()),
                reporting_instance: Some(REPORTER.to_owned()),
                ..Event::default()
            };
            let (api, params) = (Api::namespaced(context.client.clone(), NAMESPACE), PostParams::default());
            call("create", &ApiResource::erase::<Event>(&()), Some(NAMESPACE), api.create(&params, &event))
                .await
        };
        if let Err(error) = slot.run(create).await {
            tracing::warn!(%error, "an Event was lost");
        }
    }
}

/// As much of the config's name as fits, and the time. Each part of a name must end with a letter or a digit.
fn event_name(config: &str, now: Timestamp) -> String {
    let suffix = format!(".{:x}", now.as_nanosecond());
    let start = config.get(..NAME_LIMIT - suffix.len()).unwrap_or(config);
    format!("{}{suffix}", start.trim_end_matches(['-', '.']))
}

/// Sends an Event for each change that lands in the ClusterOperator.
pub(crate) async fn run(component: &Component) -> Infallible {
    supervise("Events", || follow(component), |_| {}).await
}

async fn follow(component: &Component) -> Result<Infallible, Infallible> {
    let wake = Wake::default();
    let mut watch = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    let mut statuses = component.status.subscribe();
    let (mut events, mut last_published) = (Events::new(component), None::<Published>);
    loop {
        let published = statuses.borrow_and_update().clone();
        if let ConfigState::Present(config) = watch.current()
            && published.is_known()
            && let Some(before) = last_published.replace(published.clone())
            && let Some((type_, reason, note)) = describe_change(&before, &published)
        {
            // Boxed, so that an idle config does not hold the memory for a request.
            Box::pin(events.emit(&config, type_, reason, &note)).await;
        }
        tokio::select! {
            () = wake.notified() => {}
            _ = statuses.changed() => {}
        }
    }
}

/// One Event for all that one write changed.
fn describe_change(before: &Published, now: &Published) -> Option<(EventType, &'static str, String)> {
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
