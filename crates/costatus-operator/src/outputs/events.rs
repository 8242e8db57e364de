//! Events on an OperatorConfig. They are a courtesy: one that is lost or over the rate is not sent again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::OperatorCondition;
use costatus_core::status::{AVAILABLE, DEGRADED, PROGRESSING, UPGRADEABLE};
use costatus_core::text;
use costatus_kube::{RateLimiter, Wake, call, supervise};
use costatus_manager::Published;
use kube::Client;
use kube::core::ApiResource;
use kube_runtime::events::{Event, EventType, Recorder};
use tokio::sync::Semaphore;

use crate::config_watch::{Config, ConfigState, ConfigWatch};
use crate::context::Context;
use crate::shared::Component;

/// The API server's limit on a note.
const NOTE_LIMIT: usize = 1024;
/// How many Events all configs together send at once. Each takes a connection, and many configs can change together.
pub(crate) const CONCURRENT_EVENTS: usize = 16;

pub(crate) struct Events {
    client: Client,
    permits: Arc<Semaphore>,
    pace: RateLimiter,
}

impl Events {
    pub fn new(context: &Context) -> Self {
        Self {
            client: context.client.clone(),
            permits: context.event_permits.clone(),
            pace: RateLimiter::new(25, Duration::from_secs(10)),
        }
    }

    pub async fn emit(&mut self, config: &Config, type_: EventType, reason: &str, note: &str) {
        if !self.pace.wait().is_zero() {
            return;
        }
        self.pace.acquire();
        let note = Some(text::one_line(note, NOTE_LIMIT));
        let event =
            Event { type_, reason: reason.to_owned(), note, action: "Reconcile".to_owned(), secondary: None };
        // A Recorder that is kept folds events of one reason into the first, and drops their notes.
        let recorder = Recorder::new(self.client.clone(), "costatus".into());
        let resource = ApiResource::erase::<k8s_openapi::api::events::v1::Event>(&());
        // The wait for a permit is inside the deadline, so other configs' Events can't hold up the caller for longer.
        let publish = async {
            let _permit = self.permits.acquire().await;
            recorder.publish(&event, &config.reference()).await
        };
        if let Err(error) = call("create", &resource, Some("default"), publish).await {
            tracing::warn!(%error, "an Event was lost");
        }
    }
}

/// Sends an Event for each change that lands in the ClusterOperator.
pub(crate) async fn run(component: &Component) -> Infallible {
    supervise("Events", || follow(component), |_| {}).await
}

async fn follow(component: &Component) -> Result<Infallible, Infallible> {
    let wake = Wake::default();
    let mut watch = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    let mut statuses = component.status.subscribe();
    let (mut events, mut last_published) = (Events::new(&component.context), None::<Published>);
    loop {
        let published = statuses.borrow_and_update().clone();
        if let ConfigState::Present(config) = watch.current()
            && published.is_known()
            && let Some(before) = last_published.replace(published.clone())
            && let Some((type_, reason, note)) = describe_change(&before, &published)
        {
            events.emit(&config, type_, reason, &note).await;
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
