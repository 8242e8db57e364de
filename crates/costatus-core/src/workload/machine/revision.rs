//! Which pods are of a workload's present template.
//!
//! A StatefulSet's status names the revision. For the other kinds it is in objects that we don't read, so it is
//! worked out from the pods and the counts. With three pods of revision A and one of B, `updated: 1` means B in a
//! rollout, and `updated: 3` means A after its rollback. With one of each, it is the one that was not present before.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::lag::WATCH_LAG;
use crate::time::after;
use crate::workload::Workload;
use crate::workload::pods::PodList;

#[derive(Clone, Debug, Default)]
pub(super) struct Revisions {
    /// The revision of the present template. `None` while no pod has it.
    present: Option<Box<str>>,
    previous: Option<Box<str>>,
    /// The revisions that live pods have had since the template last changed.
    seen: BTreeSet<Box<str>>,
}

impl Revisions {
    pub fn is_present(&self, revision: &str) -> bool {
        self.present.as_deref() == Some(revision)
    }

    pub fn template_changed(&mut self) {
        self.seen.clear();
        self.previous = self.present.take();
    }

    /// `changed_at` is when the counts last changed.
    pub fn step(&mut self, workload: &Workload, pods: &PodList, changed_at: Timestamp) {
        if !workload.is_observed() {
            return;
        }
        if workload.update_revision.is_some() {
            self.present.clone_from(&workload.update_revision);
            return;
        }
        let mut groups = BTreeMap::<&str, (u32, Timestamp)>::new();
        for pod in pods.live() {
            let (size, newest) = groups.entry(&pod.revision).or_insert((0, pod.created));
            *size += 1;
            *newest = pod.created.max(*newest);
        }
        // A revision that no pod has had before must be the present one, as a controller starts no other.
        let new_revision =
            groups.keys().find(|revision| !self.seen.is_empty() && !self.seen.contains(**revision));
        if let Some(revision) = new_revision {
            self.present = Some((*revision).into());
        }
        self.seen.extend(groups.keys().map(|revision| (*revision).into()));

        let has_present_pods = workload.updated > 0 || (workload.desired == 0 && workload.misscheduled > 0);
        // The pods and the counts come by two watches, so a choice among several is made once and then kept.
        let agree = pods.as_of >= changed_at
            && pods.live().count() >= workload.updated.saturating_add(workload.old) as usize;
        let decidable = match groups.keys().collect::<Vec<_>>()[..] {
            // Unless the pod watch is behind, the change of template has made no difference to the pods.
            [only] if self.previous.as_deref() == Some(only) => {
                workload.old == 0 && pods.as_of >= after(changed_at, WATCH_LAG)
            }
            [_] => workload.old == 0,
            _ => self.present.is_none(),
        };
        if has_present_pods && agree && decidable {
            // After a rollback the newest pods are not the present ones, so age decides last.
            let likeliest = groups.into_iter().max_by_key(|(revision, (size, newest))| {
                (self.previous.as_deref() != Some(revision), *size == workload.updated, *newest)
            });
            self.present = likeliest.map(|(revision, _)| revision.into());
        }
    }
}
