//! What has been done and not yet logged. It outlasts a reconcile that fails half way.

use std::collections::BTreeSet;

use costatus_core::config::ObjectId;
use costatus_core::text;

use crate::config_watch::Config;
use crate::outputs::events::{EventType, Events};

#[derive(Default)]
pub(super) struct PendingEvents {
    /// The paths of the config's fields that have changed.
    pub changed_fields: BTreeSet<String>,
    /// The objects that have been written.
    pub written: BTreeSet<ObjectId>,
}

impl PendingEvents {
    /// Logs what is pending. A change of the config gets an Event too, and a repair does not.
    pub async fn flush(&mut self, events: &mut Events<'_>, config: &Config) {
        let Self { changed_fields, written } = std::mem::take(self);
        let objects = if written.is_empty() { "no object".to_owned() } else { text::list(&written, 12) };
        if !changed_fields.is_empty() {
            let fields = text::list(&changed_fields, 8);
            tracing::info!(fields, objects, "the config changed");
            let note = format!("Changed {fields}; wrote {objects}");
            events.emit(config, EventType::Normal, "ConfigApplied", &note).await;
        } else if !written.is_empty() {
            tracing::info!(objects, "repaired");
        }
    }
}
