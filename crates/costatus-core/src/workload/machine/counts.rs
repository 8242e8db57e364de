//! The numbers of pods that the rules use. They are the workload's own, with one exception: a DaemonSet whose
//! nodes are all tainted or dead wants no pods by its status, and would look healthy.

use crate::workload::Workload;
use crate::workload::pods::Pods;

/// A workload's own counts, except that a DaemonSet with only misscheduled pods is judged by those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub desired: u32,
    pub available: u32,
    pub old: u32,
    /// How many misscheduled pods are in none of the counts above.
    pub misscheduled: u32,
    /// The workload wants no pods, or has one available.
    pub serving: bool,
}

impl Counts {
    /// The pods are asked for only if a DaemonSet has nothing but misscheduled pods. While they are awaited,
    /// the counts stay as `before`. Otherwise, without pods, `was_down` says whether an outage goes on.
    pub fn of<'a>(
        workload: &Workload,
        pods: impl FnOnce() -> Pods<'a>,
        before: Option<Self>,
        was_down: bool,
    ) -> Self {
        let Workload { desired, available, old, misscheduled, .. } = *workload;
        let own = Self { desired, available, old, misscheduled, serving: workload.is_serving() };
        if desired > 0 || misscheduled == 0 {
            return own;
        }
        let ready = match pods() {
            // The pods are being deleted, as when the DaemonSet has been switched off by its node selector.
            Pods::Read(list)
                if list.live().next().is_none() && list.all.iter().any(|pod| pod.is_terminating()) =>
            {
                return own;
            }
            Pods::Read(list) => {
                u32::try_from(list.live().filter(|pod| pod.ready).count()).unwrap_or(u32::MAX)
            }
            Pods::Awaited if let Some(before) = before => return before,
            Pods::Awaited | Pods::ByCounts if was_down => 0,
            Pods::Awaited | Pods::ByCounts => return own,
        };
        let desired = if ready == 0 { misscheduled } else { ready };
        Self {
            desired,
            available: ready,
            misscheduled: misscheduled.saturating_sub(desired),
            serving: ready > 0,
            old,
        }
    }

    pub fn is_short(self) -> bool {
        self.available < self.desired
    }
}
