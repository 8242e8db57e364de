//! What a workload as a whole is doing. It follows from the workload's own spec and status; what its pods add
//! is in `trouble.rs`.

use jiff::Timestamp;

use super::rollout::Rollout;
use crate::Reason;
use crate::timer::{Context, Timer};

#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    /// It has all its pods, and no rollout is under way.
    Settled,
    Rolling(Rollout),
    /// It has finished rolling out, and has fewer pods than it wants.
    Short {
        since: Timestamp,
    },
    Missing {
        since: Timestamp,
    },
}

impl State {
    pub fn rolling_since(&self) -> Option<Timestamp> {
        if let Self::Rolling(rollout) = self { Some(rollout.began) } else { None }
    }

    /// The timer that is about the workload as a whole.
    pub fn timer(&self, failing: bool, cx: &Context) -> Option<(Reason, Timer)> {
        match self {
            Self::Missing { since } if !failing => {
                Some((Reason::WorkloadMissing, cx.extended_timer(*since, cx.timeouts.error)))
            }
            Self::Rolling(rollout) => Some((Reason::RolloutHung, rollout.timer(cx)?)),
            _ => None,
        }
    }
}
