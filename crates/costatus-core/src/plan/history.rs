//! What one process remembers of a config from one reconcile to the next, beside the record.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use costatus_api::WorkloadKind;

use super::apply::{Apply, ApplyOutcome};
use super::expectations::{deployed_workloads, watched_workloads};
use super::failure::{ApplyFailure, Cause, FIGHT};
use super::fights::Fights;
use super::metadata::LiveMetadata;
use crate::config::{ObjectId, Record};
use crate::workload::Expected;

/// What one process remembers of a config. None of it is stored.
#[derive(Debug, Default)]
pub struct History {
    /// The workloads that the record named when this process first read it.
    workloads_at_start: BTreeSet<(WorkloadKind, String)>,
    /// The resourceVersion that this process's last write of each object returned.
    written: BTreeMap<ObjectId, String>,
    /// How the last attempt failed, by the name that the status gives the object.
    last_failures: BTreeMap<String, LastFailure>,
    /// How long the slow attempts took that have ended since the last call of [`Self::failures`].
    slow_attempts: BTreeMap<ObjectId, Duration>,
    fights: Fights,
}

#[derive(Debug)]
struct LastFailure {
    /// That of the manifest. `None` if the previous process made the attempt.
    digest: Option<String>,
    failure: ApplyFailure,
}

/// Why an object needs requests. Each kind of attempt has its own share of them, so none waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// The manifest is new. It waits for the new manifests of earlier stages, so that a workload is not rolled out
    /// with the old ConfigMap.
    Change,
    /// Someone else has changed or deleted the object.
    Repair,
    /// The same request has failed before.
    Retry,
}

impl History {
    /// Starts from the record that the previous process left.
    pub fn new(record: &Record) -> Self {
        // A workload that is only listed was about to be created, and has never served.
        let deployed = deployed_workloads(record).filter(|workload| workload.item.was_applied());
        let workloads =
            deployed.map(|workload| (workload.kind, workload.expected)).chain(watched_workloads(record));
        Self {
            workloads_at_start: workloads.map(|(kind, expected)| (kind, expected.key())).collect(),
            ..Self::default()
        }
    }

    /// Takes in a failure that the previous process found, so that a restart clears neither a fight that `counts`,
    /// nor the failure of an object whose first attempt takes long.
    pub fn resume_failure(&mut self, subject: &str, message: &str, counts: bool, now: Instant) {
        // The ledger stores a finding's cause only as its message.
        let Some(words) = message.strip_prefix(subject).and_then(|rest| rest.strip_prefix(": ")) else {
            return;
        };
        let cause = Cause::Published(words.to_owned());
        if !words.starts_with(FIGHT) {
            let failure = ApplyFailure::about(subject.to_owned(), cause);
            self.last_failures.insert(subject.to_owned(), LastFailure { digest: None, failure });
        } else if counts {
            self.fights.resume(subject, cause, now);
        }
    }

    /// Notes how long the requests about an object took, from the first to the end of the last.
    pub fn note_attempt(&mut self, id: &ObjectId, took: Duration) {
        // A stored time has whole seconds.
        if took.as_secs() > 0 {
            self.slow_attempts.insert(id.clone(), Duration::from_secs(took.as_secs()));
        }
    }

    /// Why `apply` needs requests. `cached` is a watch's copy of the object's metadata.
    pub fn attempt(&self, apply: &Apply, cached: Option<&LiveMetadata>) -> Attempt {
        let last_failure = self.last_failures.get(&apply.id.to_string());
        let is_applied = cached.is_none_or(|live| live.digest_of(apply.config()) == Some(apply.digest()));
        if last_failure.is_some_and(|last| last.digest.as_deref() == Some(apply.digest())) {
            Attempt::Retry
        } else if apply.is_on_record() && is_applied {
            Attempt::Repair
        } else {
            Attempt::Change
        }
    }

    /// Notes that this process has written the object.
    pub fn note_write(&mut self, id: &ObjectId, reply: &LiveMetadata) {
        self.written.insert(id.clone(), reply.resource_version.clone());
    }

    /// Takes in the outcome of every object of the bundle, and gives the failures that those amount to. An object
    /// that is pending keeps its last failure, because a slow retry is no recovery.
    pub fn failures(&mut self, outcomes: &[(&Apply, ApplyOutcome)], now: Instant) -> Vec<ApplyFailure> {
        let (mut earlier, slow) =
            (std::mem::take(&mut self.last_failures), std::mem::take(&mut self.slow_attempts));
        for (apply, outcome) in outcomes {
            let mut last = || earlier.remove(&apply.id.to_string());
            let standing = match outcome {
                ApplyOutcome::Unchanged(_) | ApplyOutcome::Expired => None,
                ApplyOutcome::Written { gained_fields, .. } => {
                    self.fights.count_write(apply, gained_fields, now);
                    None
                }
                ApplyOutcome::Failed(cause) => {
                    let first =
                        last().map(|last| last.failure.first_attempt).or(slow.get(&apply.id).copied());
                    let failure = ApplyFailure::of_object(&apply.id, cause.clone());
                    let failure = ApplyFailure { first_attempt: first.unwrap_or_default(), ..failure };
                    Some(LastFailure { digest: Some(apply.digest().to_owned()), failure })
                }
                ApplyOutcome::Pending | ApplyOutcome::MustRecordReplicas(_) => last().map(|last| {
                    LastFailure { failure: ApplyFailure { awaits_retry: true, ..last.failure }, ..last }
                }),
            };
            self.last_failures.extend(standing.map(|it| (it.failure.subject.clone(), it)));
        }
        self.last_failures
            .values()
            .map(|last| last.failure.clone())
            .chain(self.fights.failures(now))
            .collect()
    }

    pub(super) fn has_written(&self, id: &ObjectId) -> bool {
        self.written.contains_key(id)
    }

    pub(super) fn written_version(&self, id: &ObjectId) -> Option<&String> {
        self.written.get(id)
    }

    /// Whether the workload has joined the config since the previous process stored the record. With no record
    /// to compare with, none is taken for new: that could hide an outage.
    pub(super) fn is_added(&self, kind: WorkloadKind, expected: &Expected) -> bool {
        !self.workloads_at_start.is_empty() && !self.workloads_at_start.contains(&(kind, expected.key()))
    }
}
