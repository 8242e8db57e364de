//! What the pods must show before the first Available, and before a new version.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::episode::Proving;
use super::lag::WATCH_LAG;
use super::replica::Presence;
use super::replicas::Replicas;
use super::timer::Context;
use crate::time::after;
use crate::workload::Workload;
use crate::workload::pods::{Lifecycle, PodList};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Release {
    /// The pods have not been read since the workload last changed.
    #[default]
    Unchecked,
    /// They stand in the way.
    Waiting(Box<Obstacles>),
    Clear,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Obstacles {
    /// A container of the present template has crashed, and has not proved itself.
    pub crashed: bool,
    /// When it will have, if it is running.
    pub proved_at: Option<Timestamp>,
    /// The old pods that may still run, by name, and until when.
    pub old_pods: BTreeMap<Box<str>, Timestamp>,
}

impl Release {
    /// `changed_at` is when the workload's counts last changed.
    pub fn check(
        replicas: &Replicas,
        pods: &PodList,
        workload: &Workload,
        changed_at: Timestamp,
        cx: &Context,
    ) -> Self {
        let mut obstacles = Obstacles::default();
        let wanted = replicas.present().filter(|replica| replica.presence != Presence::Misscheduled);
        let unproved = wanted.flat_map(|replica| &replica.crashes).filter(|log| !log.is_proved());
        let longest_run = unproved.clone().map(|log| log.longest_run).max().unwrap_or_default();
        for log in unproved {
            let proved_at =
                log.proof(Proving::before_release(longest_run, cx.timeouts)).map(|proof| proof.complete);
            if proved_at.is_none_or(|at| at > pods.as_of) {
                (obstacles.crashed, obstacles.proved_at) = (true, obstacles.proved_at.max(proved_at));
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
                        .is_some_and(|it| it.presence == Presence::Misscheduled) =>
                {
                    continue;
                }
                Lifecycle::Live if workload.misscheduled > 0 => Timestamp::MAX,
                Lifecycle::Live => after(changed_at, WATCH_LAG),
                Lifecycle::Finished => continue,
            };
            obstacles.old_pods.extend((until > pods.as_of).then(|| (pod.name.clone(), until)));
        }
        let clear = !obstacles.crashed && obstacles.old_pods.is_empty();
        match clear {
            true if pods.as_of >= changed_at => Self::Clear,
            true => Self::Unchecked,
            false => Self::Waiting(Box::new(obstacles)),
        }
    }

    /// The pods can't be read. That may pass, so what is known of them stands for as long as it can be true.
    pub fn go_without_pods(&mut self, crash_is_unproved: bool, now: Timestamp) {
        if let Self::Waiting(obstacles) = self {
            obstacles.crashed &= crash_is_unproved;
            obstacles.old_pods.retain(|_, until| now < *until && *until < Timestamp::MAX);
        }
        if self.obstacles().is_none_or(|obstacles| !obstacles.crashed && obstacles.old_pods.is_empty()) {
            *self = Self::Clear;
        }
    }

    pub fn obstacles(&self) -> Option<&Obstacles> {
        if let Self::Waiting(obstacles) = self { Some(obstacles) } else { None }
    }
}
