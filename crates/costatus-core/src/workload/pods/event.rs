//! The Events that give a cause which is in no status, such as a failed mount or a probe's output. They are
//! grouped by object and topic.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use crate::text;
use crate::time::until;
use crate::workload::quote::{quote, quote_reason};

/// A core/v1 Event, cut down to what the rules need.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    involved_object: Reference,
    reason: String,
    message: Option<String>,
    first_timestamp: Option<Timestamp>,
    last_timestamp: Option<Timestamp>,
    #[serde(rename = "eventTime")]
    time: Option<Timestamp>,
    series: Option<Series>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Reference {
    uid: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Series {
    last_observed_time: Option<Timestamp>,
}

/// What an Event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    /// A pod's volume or sandbox fails.
    Setup,
    /// A pod's image is being pulled, so its volumes and sandbox are there.
    Pulling,
    /// A probe fails that keeps a container unready.
    ReadinessProbe,
    /// A probe fails that has a container killed.
    KillingProbe,
    /// A DaemonSet or StatefulSet can't create a pod.
    FailedCreate,
}

impl Event {
    /// The field selector for warnings.
    pub const WARNINGS: &str = "type=Warning";
    /// The field selector for the Events that show that a failure of a pod's setup is over.
    pub const PULLS: &str = "reason=Pulling";

    /// Whether it is about a pod's volumes or sandbox. A later Event from [`Self::PULLS`] shows that such a
    /// failure is over.
    pub fn is_about_setup(&self) -> bool {
        self.topic() == Some(Topic::Setup)
    }

    fn topic(&self) -> Option<Topic> {
        let mentions = |words| self.message.as_ref().is_some_and(|message| message.contains(words));
        Some(match self.reason.as_str() {
            "FailedMount"
            | "FailedAttachVolume"
            | "FailedMapVolume"
            | "FailedCreatePodSandBox"
            | "NetworkNotReady"
            | "FailedPrepareDynamicResources" => Topic::Setup,
            "Pulling" => Topic::Pulling,
            "Unhealthy" if mentions("Readiness probe") => Topic::ReadinessProbe,
            "Unhealthy" => Topic::KillingProbe,
            "FailedCreate" => Topic::FailedCreate,
            _ => return None,
        })
    }
}

/// All the Events of one topic about one object. The times are those of their source.
#[derive(Clone, Debug)]
pub(crate) struct Warning {
    /// The newest one's reason and message.
    pub text: String,
    pub last: Timestamp,
    first: Timestamp,
}

impl Warning {
    /// For how long it has been repeated.
    pub fn lasted(&self) -> Duration {
        until(self.first, self.last)
    }
}

/// The warnings of one namespace.
#[derive(Clone, Debug, Default)]
pub(crate) enum Warnings {
    #[default]
    Unread,
    /// By the UID of their object.
    Read(BTreeMap<String, BTreeMap<Topic, Warning>>),
    /// Why they can't be read.
    Unreadable(String),
}

impl Warnings {
    pub fn new(events: Vec<Event>) -> Self {
        let mut all = BTreeMap::<_, BTreeMap<_, Warning>>::new();
        for event in events {
            let Some(topic) = event.topic() else { continue };
            let first = event.first_timestamp.or(event.time).unwrap_or_default();
            let repeated = event.series.and_then(|series| series.last_observed_time);
            let last = repeated.or(event.last_timestamp).unwrap_or(first);
            let text = text::colons([&quote_reason(&event.reason), &quote(event.message.as_ref())]);
            let warning = (all.entry(event.involved_object.uid).or_default().entry(topic))
                .or_insert(Warning { text: String::new(), last, first });
            warning.first = warning.first.min(first);
            if last >= warning.last {
                warning.text = text;
                warning.last = last;
            }
        }
        Self::Read(all)
    }

    pub fn about(&self, uid: &str, topic: Topic) -> Option<&Warning> {
        let Self::Read(all) = self else { return None };
        let topics = all.get(uid)?;
        let is_over = |warning: &&Warning| {
            topic == Topic::Setup && topics.get(&Topic::Pulling).is_some_and(|pull| pull.last >= warning.last)
        };
        topics.get(&topic).filter(|warning| !is_over(warning))
    }
}
