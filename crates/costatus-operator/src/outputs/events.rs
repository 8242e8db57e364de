//! Events on an OperatorConfig. They are a courtesy: one that is lost or over the rate is not sent again.

use std::time::Duration;

use costatus_core::text;
use costatus_kube::{RateLimiter, call};
use kube::Client;
use kube::core::ApiResource;
use kube_runtime::events::{Event, EventType, Recorder};

use crate::config_watch::Config;

/// The API server's limit on a note.
const NOTE_LIMIT: usize = 1024;

pub(crate) struct Events {
    client: Client,
    pace: RateLimiter,
}

impl Events {
    pub fn new(client: Client) -> Self {
        Self { client, pace: RateLimiter::new(25, Duration::from_secs(10)) }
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
        if let Err(error) =
            call("create", &resource, Some("default"), recorder.publish(&event, &config.reference())).await
        {
            tracing::warn!(%error, "an Event was lost");
        }
    }
}
