//! What the ledger stores about one resource, beside the fields that it shares with a workload.

use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Reason;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredResource {
    /// It is new, or its spec has changed, and it has not been healthy since.
    #[serde(skip_serializing_if = "Not::not")]
    pub changing: bool,
    /// Since when it has been waiting for its first status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaited_since: Option<Timestamp>,
    /// Since when it has shown no sign of its health, after trouble.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_since: Option<Timestamp>,
    /// It is a ClusterOperator that is progressing for reasons of its own, so it is not new after a restart.
    #[serde(skip_serializing_if = "Not::not")]
    pub progressing: bool,
    /// When the workloads last finished a rollout, while a timer depends on that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolled_out_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing: Option<StoredStretches>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unready: Option<StoredStretches>,
    /// The failure that is past its grace. It began at `failingSince`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
}

/// Once a failure is published only `since` and `relapsed` are set, so that flapping causes no write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredStretches {
    pub since: Timestamp,
    /// The length of the stretches that have ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub millis: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Timestamp>,
    #[serde(skip_serializing_if = "Not::not")]
    pub relapsed: bool,
}

/// The last that was seen of a Job, or a CronJob's failed run. It outlives the Job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Run {
    /// The Job's, or the CronJob's.
    pub uid: Box<str>,
    pub result: RunResult,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub cause: Box<str>,
    /// When a CronJob's run failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// The Job has `ttlSecondsAfterFinished`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub expires: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RunResult {
    Unfinished,
    Succeeded,
    Failed,
    /// It was seen to go before it had finished.
    Deleted,
}
