//! What the pods must show before a release, that is, the first Available or a new version. The counts are
//! not enough: they leave out terminating pods, and count a crash-looping pod as available between crashes.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::lag::WATCH_LAG;
use super::replica::ReplicaState;
use super::trouble::Trouble;
use crate::episode::Proving;
use crate::time::after;
use crate::timer::Context;
use crate::workload::Workload;
use crate::workload::pods::{Lifecycle, PodList};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Release {
    /// The pods have not been read since the workload last changed.
    #[default]
    Unchecked,
    /// The pods block the release.
    Waiting(Box<Blockers>),
    Clear,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Blockers {
    /// A container of the present template has crashed, and has not yet run for the proving time.
    pub crashed: bool,
    /// When that container will have run for long enough, if it is running.
    pub proved_at: Option<Timestamp>,
    /// The old pods that may still run, by name, and until when.
    pub old_pods: BTreeMap<Box<str>, Timestamp>,
}

impl Release {
    /// Looks for unproved crashes and old pods. `changed_at` is when the workload's counts last changed.
    pub fn check(
        trouble: &Trouble,
        pods: &PodList,
        workload: &Workload,
        changed_at: Timestamp,
        cx: &Context,
    ) -> Self {
        let (replicas, mut blockers) = (&trouble.replicas, Blockers::default());
        let wanted = replicas.present().filter(|replica| replica.state != ReplicaState::Misscheduled);
        let unproved = wanted.flat_map(|replica| &replica.crashes).filter(|log| !log.is_proved());
        let longest_run = unproved.clone().map(|log| log.longest_run).max().unwrap_or_default();
        for log in unproved {
            let proved_at =
                log.proof(Proving::before_release(longest_run, cx.timeouts)).map(|proof| proof.complete);
            if proved_at.is_none_or(|at| at > trouble.proved_until(pods.as_of, cx)) {
                blockers.crashed = true;
                blockers.proved_at = blockers.proved_at.max(proved_at);
            }
        }
        for pod in pods.all.iter().filter(|pod| !replicas.revisions.is_present(&pod.revision)) {
            let until = match pod.lifecycle {
                // The deadline is cut to whole seconds. A clock that is ahead can't stretch the grace period.
                Lifecycle::Terminating { deadline, grace } => {
                    let first_seen = replicas.terminating_since.get(&pod.uid).copied().unwrap_or(cx.now);
                    after(deadline, Duration::from_secs(1)).min(after(first_seen, grace))
                }
                Lifecycle::Live
                    if replicas
                        .live
                        .get(&pod.uid)
                        .is_some_and(|it| it.state == ReplicaState::Misscheduled) =>
                {
                    continue;
                }
                Lifecycle::Live if workload.misscheduled > 0 => Timestamp::MAX,
                Lifecycle::Live => after(changed_at, WATCH_LAG),
                Lifecycle::Finished => continue,
            };
            blockers.old_pods.extend((until > pods.as_of).then(|| (pod.name.clone(), until)));
        }
        let clear = !blockers.crashed && blockers.old_pods.is_empty();
        match clear {
            true if pods.as_of >= changed_at => Self::Clear,
            true => Self::Unchecked,
            false => Self::Waiting(Box::new(blockers)),
        }
    }

    /// The pods can't be read, perhaps only for a moment. Each known blocker stays until it would have ended
    /// anyway.
    pub fn go_without_pods(&mut self, crash_is_unproved: bool, now: Timestamp) {
        if let Self::Waiting(blockers) = self {
            blockers.crashed &= crash_is_unproved;
            blockers.old_pods.retain(|_, until| now < *until && *until < Timestamp::MAX);
        }
        if self.blockers().is_none_or(|blockers| !blockers.crashed && blockers.old_pods.is_empty()) {
            *self = Self::Clear;
        }
    }

    pub fn blockers(&self) -> Option<&Blockers> {
        if let Self::Waiting(blockers) = self { Some(blockers) } else { None }
    }
}
