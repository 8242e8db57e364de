//! A workload judged from one look, with no history: by the tracker's rules, less its timers.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::tracked::{Tracked, Trouble};
use super::verdict::is_held;
use super::{Memory, Phase, Plan, PodFacts, Workload};

/// The worst that one look shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Standing {
    /// All its pods are updated and available.
    Ready,
    /// It is rolling out, or its controller has yet to see its spec.
    Rolling,
    /// The user has stopped its rollout.
    Held,
    /// It has fewer pods than it wants.
    Short,
    /// It has no available pod.
    Unavailable,
    /// A pod crashes, or its containers can't be created.
    PodsFailing,
}

/// The verdict on a saved workload.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snapshot {
    /// Where it stands.
    pub standing: Standing,
    /// The rest of a sentence that starts with its name.
    pub message: String,
}

impl Snapshot {
    /// Judges `workload`, with those of its pods that are known.
    pub fn of(workload: &Workload, mut pods: Vec<PodFacts>) -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let memory = Memory::first(Some(workload), workload.observed_generation == 0, true, now);
        let mut tracked = Tracked::new(memory, None);
        tracked.see(Some(Arc::new(workload.clone())), &crate::Timeouts::default(), now);
        let phase = tracked.memory.phase;
        let mut trouble = Trouble::default();
        if phase != Phase::Settled {
            trouble.diagnosis.take_in(&mut pods);
        }
        let standing = match phase {
            _ if trouble.blames_pods() => Standing::PodsFailing,
            _ if !workload.is_serving() => Standing::Unavailable,
            Phase::Rolling => Standing::Rolling,
            Phase::Short => Standing::Short,
            _ if is_held(workload) => Standing::Held,
            _ if workload.is_complete() => Standing::Ready,
            _ => Standing::Rolling,
        };
        tracked.trouble = Some(Box::new(trouble));
        let message = match standing {
            Standing::Ready => {
                format!(
                    "has {} of {} available",
                    workload.available,
                    crate::text::count(workload.desired, "pod")
                )
            }
            _ => tracked.describe("", &Plan::default()).trim_start().to_owned(),
        };
        Self { standing, message }
    }
}
