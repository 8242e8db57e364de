//! Decides whether a replica whose pod has gone is still wanted. If it is, its timers and failure wait for
//! the replacement. If not, as after scaling down, they end with it.

use costatus_api::WorkloadKind;

use super::counts::Counts;
use super::lag::COUNTS_CATCH_UP;
use super::replica::{Replica, ReplicaInputs};
use super::replicas::Replicas;
use crate::time::after;
use crate::workload::Workload;
use crate::workload::pods::PodList;

impl Replicas {
    /// Keeps only the unreplaced replicas for which the controller has yet to create a pod.
    pub(super) fn drop_unwanted(
        &mut self,
        workload: &Workload,
        counts: Counts,
        pods: &PodList,
        inputs: &ReplicaInputs,
    ) {
        if self.unreplaced.is_empty() {
            return;
        }
        self.sort_unreplaced();
        let (desired, now) = (counts.desired as usize, inputs.cx.now);
        let mut unfilled =
            desired.saturating_sub(self.live.len().saturating_sub(counts.misscheduled as usize));
        if workload.kind == WorkloadKind::DaemonSet {
            // The pod of a deleted node stays live for a while, but is in no count.
            unfilled =
                unfilled.max(desired.saturating_sub(workload.updated.saturating_add(workload.old) as usize));
        }
        let not_updated =
            if inputs.rolling_since.is_some() { desired.saturating_sub(self.present().count()) } else { 0 };
        for mut replica in std::mem::take(&mut self.unreplaced) {
            let shares_slot = self.live.values().any(|other| other.slot == replica.slot);
            // A surge pod leaves no gap, but the rollout will make another in its place.
            let surged = (replica.failure.is_some() || replica.fault.is_some())
                && self.unreplaced.len() < not_updated
                && (replica.slot.is_none() || shares_slot);
            let wanted = match workload.kind {
                WorkloadKind::StatefulSet => workload.wants_pod_named(&replica.pod),
                WorkloadKind::DaemonSet if replica.failure.is_some() && !shares_slot && desired > 0 => {
                    // A DaemonSet counts a terminating pod, and may replace it before its counts ever show a gap.
                    if replica.kept_until.is_none()
                        || pods.all.iter().any(|it| it.name == replica.pod && it.is_in_grace_period(now))
                    {
                        replica.kept_until = Some(after(now, COUNTS_CATCH_UP));
                    }
                    self.unreplaced.len() < unfilled || replica.kept_until > Some(now)
                }
                _ => self.unreplaced.len() < unfilled || surged,
            };
            if wanted {
                self.unreplaced.push(replica);
            } else if replica.failure.is_some() {
                self.pass_to_surge_pod(&replica);
            }
        }
    }

    /// A rollout may have made a failing pod's replacement before it deleted that pod.
    fn pass_to_surge_pod(&mut self, gone: &Replica) {
        let surge_pod = self.live.values_mut().find(|other| {
            let is_newer = other.revision != gone.revision && self.revisions.is_present(&other.revision);
            is_newer && other.slot == gone.slot && !other.has_served && other.failure.is_none()
        });
        if let Some(surge_pod) = surge_pod {
            surge_pod.failure = gone.failure;
        }
    }
}
