//! What one process remembers of a config from one reconcile to the next, beside the record.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use costatus_api::WorkloadKind;

use super::apply::{Apply, ApplyOutcome};
use super::expectations::{deployed_workloads, watched_workloads};
use super::failure::ApplyFailure;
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
    fights: Fights,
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
            written: BTreeMap::new(),
            fights: Fights::default(),
        }
    }

    /// Takes in a failure that the previous process published, so that a restart does not clear a fight.
    pub fn resume_failure(&mut self, subject: &str, message: &str, now: Instant) {
        self.fights.resume(subject, message, now);
    }

    /// Notes that this process has written the object.
    pub fn note_write(&mut self, id: &ObjectId, reply: &LiveMetadata) {
        self.written.insert(id.clone(), reply.resource_version.clone());
    }

    /// Counts the writes of an apply that ran to its end, and gives the objects that are being fought over.
    pub fn fights(&mut self, outcomes: &[(&Apply, ApplyOutcome)], now: Instant) -> Vec<ApplyFailure> {
        for (apply, outcome) in outcomes {
            if matches!(outcome, ApplyOutcome::Written(_)) {
                self.fights.count_write(apply.placed, now);
            }
        }
        self.fights.failures(now).collect()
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
