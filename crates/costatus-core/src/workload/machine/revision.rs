//! Which pods are of a workload's present template.
//!
//! A StatefulSet's status names the revision. For the other kinds it is in objects that we don't read, so it is
//! worked out from the pods and the counts.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::workload::Workload;
use crate::workload::pods::PodList;

#[derive(Clone, Debug, Default)]
pub(super) struct Revisions {
    /// `None` while no pod has it.
    present: Option<Box<str>>,
    previous: Option<Box<str>>,
    /// Those that live pods have had since the template last changed.
    seen: BTreeSet<Box<str>>,
}

impl Revisions {
    pub fn is_present(&self, revision: &str) -> bool {
        self.present.as_deref() == Some(revision)
    }

    pub fn template_changed(&mut self) {
        self.seen.clear();
        if let Some(present) = self.present.take() {
            self.previous = Some(present);
        }
    }

    /// `is_current` says that the pods are no older than the counts.
    pub fn step(&mut self, workload: &Workload, pods: &PodList, is_current: bool) {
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
            (*size, *newest) = (*size + 1, pod.created.max(*newest));
        }
        // A controller makes the first pod of no other template than the present one.
        let first_of_its_kind =
            groups.keys().find(|revision| !self.seen.is_empty() && !self.seen.contains(**revision));
        if let Some(revision) = first_of_its_kind {
            self.present = Some((*revision).into());
        }
        self.seen.extend(groups.keys().map(|revision| (*revision).into()));

        let has_present_pods = workload.updated > 0 || (workload.desired == 0 && workload.misscheduled > 0);
        // The pods and the counts come by two watches, so a choice among several is made once and then kept.
        let agree =
            is_current && pods.live().count() >= workload.updated.saturating_add(workload.old) as usize;
        let decidable = if groups.len() == 1 { workload.old == 0 } else { self.present.is_none() };
        if has_present_pods && agree && decidable {
            // After a rollback the newest pods are not the present ones, so age decides last.
            let likeliest = groups.into_iter().max_by_key(|(revision, (size, newest))| {
                (self.previous.as_deref() != Some(revision), *size == workload.updated, *newest)
            });
            self.present = likeliest.map(|(revision, _)| revision.into());
        }
    }
}
