//! One workload as it is now. A DaemonSet, a Deployment and a StatefulSet are all decoded into [`Workload`],
//! which keeps only what the rules need, as thousands may be cached.

use std::borrow::Cow;
use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::quote::quote;
use crate::metadata::Labels;
use crate::restore::ObjectVersion;
use crate::selector::Selector;
use crate::text;

const VERSION_LABEL: &str = "app.kubernetes.io/version";

/// A DaemonSet, Deployment or StatefulSet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workload {
    /// `namespace/name`.
    pub key: Box<str>,
    /// How many pods it wants.
    pub desired: u32,
    /// How many pods have the current template.
    pub updated: u32,
    /// How many pods are available.
    pub available: u32,
    /// How many pods have an earlier template.
    pub old: u32,
    /// Where the user has told its rollouts to stop.
    pub stop: Option<RolloutStop>,
    pub(super) kind: WorkloadKind,
    /// How many of a DaemonSet's pods are on nodes that should have none. No other count has them.
    pub(super) misscheduled: u32,
    pub(super) min_ready: Duration,
    /// The number of a StatefulSet's first pod.
    first_ordinal: u32,
    /// It has been deleted, and a finalizer holds it.
    pub(super) deleting: bool,
    pub(super) uid: Box<str>,
    /// Tells whether a watch has shown the workload's last change.
    pub(super) version: ObjectVersion,
    pub(super) generation: i64,
    pub(super) observed_generation: i64,
    pub(super) created: Timestamp,
    pub(super) template: Box<str>,
    pub(super) release: Option<Box<str>>,
    /// Old pods exist that its controller will replace by itself.
    pub(super) replacing: bool,
    /// What a Deployment's controller says of its rollout.
    pub(super) progress: Option<Progress>,
    /// Why a Deployment's pods can't be created.
    pub(super) replica_failure: Option<Box<str>>,
    /// The revision of a StatefulSet's present template. The other kinds don't say.
    pub(super) update_revision: Option<Box<str>>,
    labels: Labels,
    pod_selector: Box<str>,
}

/// The two ends of a Deployment's rollout, as its Progressing condition has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Finished,
    DeadlineExceeded,
}

/// A user's way to stop a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RolloutStop {
    /// `spec.paused`.
    Paused,
    /// The `OnDelete` strategy.
    OnDelete,
    /// A StatefulSet's partition.
    Partition(u32),
}

impl Workload {
    /// Reads the object's JSON. Most of it is skipped, not built.
    pub fn decode(kind: WorkloadKind, json: &str) -> serde_json::Result<Self> {
        let Wire { metadata, spec, status } = serde_json::from_str(json)?;
        let strategy = spec.update_strategy.unwrap_or_default();
        let partition = strategy.rolling_update.and_then(|rolling| rolling.partition).filter(|at| *at > 0);
        let stop = match (spec.paused, strategy.type_.as_deref()) {
            (true, _) => Some(RolloutStop::Paused),
            (_, Some("OnDelete")) => Some(RolloutStop::OnDelete),
            _ => partition.map(RolloutStop::Partition),
        };
        let (desired, existing, updated, available) = match kind {
            WorkloadKind::DaemonSet => (
                status.desired_number_scheduled,
                status.current_number_scheduled,
                status.updated_number_scheduled,
                status.number_available,
            ),
            _ => (
                spec.replicas.unwrap_or(1),
                status.replicas,
                status.updated_replicas,
                status.available_replicas,
            ),
        };
        let old = existing.saturating_sub(updated);
        // A StatefulSet counts a terminating pod as existing but not as updated, so the pod looks old. If
        // there is only one revision, that pod blocks the version, as it must after a rollback, but starts no
        // rollout.
        let one_revision =
            kind == WorkloadKind::StatefulSet && status.current_revision == status.update_revision;
        let replacing = match stop {
            _ if one_revision => false,
            None => old > 0,
            Some(RolloutStop::Partition(at)) => old > 0 && status.current_replicas > at,
            Some(_) => false,
        };
        let conditions = || status.conditions.iter().flatten();
        let progress = conditions().find_map(|condition| match condition.reason.as_deref()? {
            "NewReplicaSetAvailable" => Some(Progress::Finished),
            "ProgressDeadlineExceeded" => Some(Progress::DeadlineExceeded),
            _ => None,
        });
        let replica_failure = conditions().find_map(|condition| {
            let refused = match (&*condition.type_, condition.reason.as_deref()?) {
                ("ReplicaFailure", "FailedCreate") => condition.status == "True",
                ("Progressing", "ReplicaSetCreateError") => true,
                _ => false,
            };
            refused.then(|| quote(condition.message.as_ref()).into())
        });
        Ok(Self {
            key: format!("{}/{}", metadata.namespace, metadata.name).into(),
            desired,
            updated,
            available,
            old,
            stop,
            kind,
            misscheduled: status.number_misscheduled,
            min_ready: Duration::from_secs(spec.min_ready_seconds.into()),
            first_ordinal: spec.ordinals.map_or(0, |ordinals| ordinals.start),
            deleting: metadata.deletion_timestamp.is_some(),
            version: ObjectVersion::new(&metadata.uid, &metadata.resource_version, metadata.generation),
            uid: metadata.uid.into(),
            generation: metadata.generation,
            observed_generation: status.observed_generation,
            created: metadata.creation_timestamp.unwrap_or_default(),
            template: text::digest(spec.template.map_or("", RawValue::get)).into(),
            // It is compared with the target, which is escaped too.
            release: metadata.annotations.and_then(|it| Some(crate::text::escape(&it.release?).into())),
            replacing,
            progress,
            replica_failure,
            update_revision: status
                .update_revision
                .filter(|_| kind == WorkloadKind::StatefulSet)
                .map(Into::into),
            labels: metadata.labels,
            pod_selector: spec.selector.map_or("{}", RawValue::get).into(),
        })
    }

    /// Its namespace and name.
    pub fn names(&self) -> (&str, &str) {
        self.key.split_once('/').unwrap_or_default()
    }

    /// The value of one of its own labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key)
    }

    /// What selects its pods.
    pub fn pod_selector(&self) -> Option<Selector> {
        Selector::new(&serde_json::from_str(&self.pod_selector).ok()?).ok()
    }

    /// Whether its status is about its present spec.
    pub fn is_observed(&self) -> bool {
        self.observed_generation >= self.generation
    }

    /// Whether all the pods that it wants are there, updated and available, and no others.
    pub fn is_complete(&self) -> bool {
        self.is_observed() && self.old == 0 && self.updated >= self.desired && !self.is_short()
    }

    /// Whether it wants no pods, or has one available.
    pub fn is_serving(&self) -> bool {
        // A DaemonSet that its controller has never seen only seems to want none.
        self.available > 0 || (self.desired == 0 && self.observed_generation > 0)
    }

    /// Whether a StatefulSet wants a pod with the ordinal that ends `name`.
    pub(super) fn wants_pod_named(&self, name: &str) -> bool {
        let ordinal = name.rsplit('-').next().and_then(|ordinal| ordinal.parse::<u32>().ok());
        ordinal
            .and_then(|ordinal| ordinal.checked_sub(self.first_ordinal))
            .is_some_and(|index| index < self.desired)
    }

    pub(super) fn is_short(&self) -> bool {
        self.available < self.desired
    }

    /// Whether a rollout has gone as far as the user lets it.
    pub(super) fn is_stopped(&self) -> bool {
        let has_old = self.is_observed() && self.old > 0;
        match self.stop {
            None => false,
            Some(RolloutStop::Paused) => true,
            Some(RolloutStop::OnDelete) => has_old,
            Some(RolloutStop::Partition(at)) => {
                has_old && self.updated >= self.desired.saturating_sub(at) && !self.is_short()
            }
        }
    }

    /// Whether the user has stopped the rollout before every pod has the present template.
    pub(super) fn is_held(&self) -> bool {
        match self.stop {
            Some(RolloutStop::Paused) => self.old > 0 || (self.is_observed() && self.updated < self.desired),
            Some(_) => self.old > 0,
            None => false,
        }
    }

    pub(super) fn version_label(&self) -> Option<&str> {
        self.label(VERSION_LABEL).filter(|version| !version.is_empty())
    }
}

#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    #[serde(default, borrow)]
    spec: Spec<'a>,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata<'a> {
    #[serde(borrow)]
    namespace: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    uid: Cow<'a, str>,
    #[serde(borrow)]
    resource_version: Cow<'a, str>,
    generation: i64,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    labels: Labels,
    annotations: Option<Annotations>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "release.openshift.io/version")]
    release: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    replicas: Option<u32>,
    min_ready_seconds: u32,
    ordinals: Option<Ordinals>,
    paused: bool,
    update_strategy: Option<Strategy>,
    #[serde(borrow)]
    selector: Option<&'a RawValue>,
    #[serde(borrow)]
    template: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Strategy {
    #[serde(rename = "type")]
    type_: Option<String>,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ordinals {
    start: u32,
}

#[derive(Deserialize)]
struct RollingUpdate {
    partition: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: i64,
    desired_number_scheduled: u32,
    current_number_scheduled: u32,
    updated_number_scheduled: u32,
    number_available: u32,
    number_misscheduled: u32,
    replicas: u32,
    current_replicas: u32,
    updated_replicas: u32,
    available_replicas: u32,
    current_revision: Option<String>,
    update_revision: Option<String>,
    conditions: Option<Vec<Condition>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    #[serde(rename = "type")]
    type_: String,
    status: String,
    reason: Option<String>,
    message: Option<String>,
}

impl crate::decode::Decode for Workload {
    fn decode(kind: &str, json: &str) -> Result<Self, String> {
        let kind = WorkloadKind::named(kind).ok_or_else(|| format!("{kind} is not a workload"))?;
        Self::decode(kind, json).map_err(|error| error.to_string())
    }
}
