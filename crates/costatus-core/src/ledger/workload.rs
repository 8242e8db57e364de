//! What the ledger stores about one workload. `workload/machine/stored.rs` writes and reads it.
//!
//! Nothing here changes from one restart of a published crash loop to the next, as each change is a status write.

use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::resource::StoredResource;

/// What a workload as a whole is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Phase {
    /// It has all its pods, and no rollout is under way.
    #[default]
    Settled,
    /// It is rolling out.
    Rolling,
    /// It has finished rolling out, and has fewer pods than it wants, or keeps losing them.
    Short,
    /// It does not exist.
    Missing,
}

/// What one read of a workload can't tell. The ledger has none for a workload with no recent trouble.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    /// What the workload is doing.
    pub phase: Phase,
    /// When the phase began, or the rollout last made progress.
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub(crate) uid: Box<str>,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub(crate) template: Box<str>,
    #[serde(default)]
    pub(crate) generation: i64,
    #[serde(default, rename = "marks", skip_serializing_if = "Option::is_none")]
    pub(crate) most_seen: Option<MostSeen>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) never_served: bool,
    /// Since when it has not been serving.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub down_since: Option<Timestamp>,
    /// The start of a failure that is past its grace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) failing_since: Option<Timestamp>,
    /// In a ledger without `history`: the rollout began during a failure, and has made nothing better.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) old_before: Option<u32>,
    /// The earliest time since which a pod that has not failed yet has been unavailable.
    #[serde(default, rename = "excusedFrom", skip_serializing_if = "Option::is_none")]
    pub(crate) unavailable_since: Option<Timestamp>,
    /// Releases that had no episodes wrote none, and ignore it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) history: Option<Box<History>>,
    /// Set if this is about a resource. Its phase is then always `Settled`, so no reader takes it for a workload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) resource: Option<Box<StoredResource>>,
}

impl Memory {
    /// When the rollout that is under way began. A ledger without episodes has only its last progress.
    pub fn rolling_since(&self) -> Option<Timestamp> {
        let rollout = self.history.as_ref().and_then(|history| history.rollout);
        (self.phase == Phase::Rolling).then(|| rollout.map_or(self.since, |rollout| rollout.began))
    }
}

/// The most pods seen in this rollout. Only `fresh` is read; earlier releases need all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MostSeen {
    pub updated: u32,
    pub available: u32,
    /// Available, and of the present template.
    pub fresh: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct History {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<StoredRollout>,
    /// The episode's longest run that ended in a crash, if it has had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub longest_run_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outage: Option<StoredOutage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncreated: Option<StoredUncreated>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<StoredReplica>,
    /// More pods have failed than are listed.
    #[serde(skip_serializing_if = "Not::not")]
    pub more_failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredRollout {
    pub began: Timestamp,
    #[serde(rename = "pace")]
    pub state: RolloutState,
    pub desired: u32,
    pub old: u32,
}

/// Whether a rollout is a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RolloutState {
    Moving,
    /// The rollout began during a failure, which stays published until it makes progress. It is too young to
    /// be called hung.
    Inherited,
    Hung,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredOutage {
    pub since: Timestamp,
    pub kind: OutageKind,
    /// The time without an available pod before `downSince`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub down_millis: Option<u64>,
}

/// How a workload came to have no available pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum OutageKind {
    /// It was scaled up from zero.
    ScaleUp,
    Loss,
    /// It has lost its last pod more than once.
    Relapse,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredUncreated {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_since: Option<Timestamp>,
    pub most_available: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<PodFailure>,
}

/// A published failure that is about pods. The worse one is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum PodFailure {
    #[serde(rename = "PodsUnavailable")]
    Unavailable,
    #[serde(rename = "PodsFailing")]
    Failing,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredReplica {
    pub name: Box<str>,
    /// Absent if the pod has gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<Box<str>>,
    pub revision: Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<PodFailure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub losses: Option<u8>,
    #[serde(rename = "awayMillis", skip_serializing_if = "Option::is_none")]
    pub unavailable_millis: Option<u64>,
    #[serde(rename = "awaySince", skip_serializing_if = "Option::is_none")]
    pub unavailable_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub crashes: Vec<StoredCrashes>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredCrashes {
    pub container: Box<str>,
    /// The number of the last exit that was counted, and its time on the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted: Option<(u32, Timestamp)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loop_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Not::not")]
    pub proved: bool,
}
