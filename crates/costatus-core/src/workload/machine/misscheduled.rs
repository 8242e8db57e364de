//! Works out which unready pods a DaemonSet no longer wants, such as those on dead or tainted nodes. They are
//! no failure of the DaemonSet, but its status says only how many pods are misscheduled, not which.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::counts::Counts;
use super::lag::COUNTS_CATCH_UP;
use super::replica::{Replica, ReplicaState};
use crate::time::after;
use crate::workload::Workload;
use crate::workload::pods::{CauseKind, Pod, PodList};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Misscheduled {
    /// Since when there have been more unready pods than the counts have.
    surplus_since: Option<Timestamp>,
}

impl Misscheduled {
    /// Returns the UIDs of the pods that are taken to be misscheduled. `known` has the replicas as they were
    /// before this step.
    pub fn step<'a>(
        &mut self,
        workload: &Workload,
        counts: Counts,
        pods: &PodList<'a>,
        known: &BTreeMap<Box<str>, Replica>,
        now: Timestamp,
    ) -> BTreeSet<&'a str> {
        let was_chosen =
            |pod: &Pod| known.get(&pod.uid).is_some_and(|it| it.state == ReplicaState::Misscheduled);
        let is_crashing = |pod: &Pod| {
            pod.cause.as_ref().is_some_and(|cause| cause.kind == CauseKind::BackOff)
                || known.get(&pod.uid).is_some_and(Replica::has_unproved_crash)
        };
        let mut unready: Vec<_> = pods.live().filter(|pod| counts.misscheduled > 0 && !pod.ready).collect();
        let counted = workload.updated.saturating_add(workload.old).saturating_sub(workload.available);
        let uncounted = unready.len().saturating_sub(counted as usize);
        // A pod's status shows a dead node only if its containers were ready when the node died.
        let on_lost_nodes = unready.iter().filter(|pod| pod.is_on_lost_node()).count();
        let certain = on_lost_nodes.max(uncounted.min(unready.iter().filter(|pod| was_chosen(pod)).count()));
        self.surplus_since =
            (uncounted > certain).then(|| self.surplus_since.map_or(now, |since| since.min(now)));
        let number = if self.is_sure_at().is_some_and(|at| at <= now) { uncounted } else { certain };

        unready.sort_by_key(|pod| {
            (!was_chosen(pod), !pod.is_on_lost_node(), !is_crashing(pod), pod.ready_changed)
        });
        let chosen = unready.into_iter().take(number.min(counts.misscheduled as usize));
        // A crash loop stays a failure wherever it is.
        chosen.filter(|pod| pod.is_on_lost_node() || !is_crashing(pod)).map(|pod| &*pod.uid).collect()
    }

    /// When a surplus can no longer be due to counts that are behind the pods.
    pub fn is_sure_at(self) -> Option<Timestamp> {
        self.surplus_since.map(|since| after(since, COUNTS_CATCH_UP))
    }
}
