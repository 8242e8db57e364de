//! How the other outputs keep up with the primary one, which holds the ledger.
//!
//! They show what has landed there, so that all outputs agree and none is ahead of the ledger. If the primary output
//! has not been written for a while, each of the others merges the reports itself, until it has been again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_core::output::Basis;
use costatus_kube::{Wake, lock};
use tokio::time::Instant;

/// How long the other outputs wait for a request of the primary one.
const PATIENCE: Duration = Duration::from_secs(3);

/// The outcome of one merge.
#[derive(Clone, Debug, Default)]
pub(crate) struct Merge {
    pub basis: Basis,
    /// The revision of the goal.
    pub revision: Option<u64>,
    pub rolled_out: bool,
    pub ready_workloads: usize,
    pub desired_workloads: usize,
    /// How many results the observers had given.
    pub observations: u64,
    /// When its inputs were read.
    pub began: Option<Instant>,
}

impl Merge {
    fn is_repeat_of(&self, other: &Self) -> bool {
        let details = |merge: &Self| {
            let Self {
                basis, revision, rolled_out, ready_workloads, desired_workloads, observations, ..
            } = merge;
            let workloads = (*ready_workloads, *desired_workloads);
            (basis.all_reported, basis.answered, *revision, *rolled_out, workloads, *observations)
        };
        Arc::ptr_eq(&self.basis.state, &other.basis.state) && details(self) == details(other)
    }
}

/// How far the primary output has come.
#[derive(Default)]
pub(crate) struct Primary(Mutex<Progress>);

#[derive(Default)]
struct Progress {
    landed: Option<Arc<Merge>>,
    /// Set while it has a request to make. From then on, the others don't wait for it.
    overdue_at: Option<Instant>,
    has_stopped: bool,
    followers: Vec<Wake>,
}

/// What an output that is not the primary one is to show.
pub(super) enum Follow {
    /// This, if anything has landed yet. It is to ask again after the duration at the latest.
    Landed(Option<Arc<Merge>>, Option<Duration>),
    OwnMerge,
}

impl Primary {
    pub fn add_follower(&self) -> Wake {
        let wake = Wake::default();
        lock(&self.0).followers.push(wake.clone());
        wake
    }

    /// `own_merge` is when the output that asks began the last merge that it wrote by itself. A slow write of the
    /// primary one may be older, and would take the status back.
    pub(super) fn follow(&self, own_merge: Option<Instant>) -> Follow {
        let progress = lock(&self.0);
        let is_older = progress.landed.as_ref().is_some_and(|landed| landed.began < own_merge);
        match progress.overdue_at.map(|at| at.saturating_duration_since(Instant::now())) {
            Some(Duration::ZERO) => Follow::OwnMerge,
            _ if is_older => Follow::OwnMerge,
            patience => Follow::Landed(progress.landed.clone(), patience),
        }
    }

    /// Notes that a request is being made. One that has failed is still being made.
    pub(super) fn begin_request(&self) {
        self.change(|progress| progress.overdue_at = progress.overdue_at.or(Some(Instant::now() + PATIENCE)));
    }

    /// Notes that the next request waits for its turn in the budget. The other outputs would only wait there too.
    pub(super) fn wait_for_slot(&self) {
        lock(&self.0).overdue_at = None;
    }

    /// Notes that what has landed is no longer there.
    pub fn forget(&self) {
        self.change(|progress| (progress.landed, progress.overdue_at) = (None, None));
    }

    /// Notes that the first write is to be expected at `time`.
    pub(super) fn expect_write_at(&self, time: Instant) {
        self.change(|progress| progress.overdue_at = Some(time + PATIENCE));
    }

    /// Notes that no write is to be expected.
    pub(super) fn give_up(&self) {
        self.change(|progress| progress.overdue_at = Some(Instant::now()));
    }

    pub(super) fn set_landed(&self, merge: Merge) {
        let progress = &mut *lock(&self.0);
        // Most merges change nothing, and those wake no one.
        let is_repeat = progress.landed.as_ref().is_some_and(|last| merge.is_repeat_of(last));
        progress.landed = Some(Arc::new(merge));
        if progress.overdue_at.take().is_some() || !is_repeat {
            progress.wake_followers();
        }
    }

    pub(super) fn set_stopped(&self) {
        self.change(|progress| progress.has_stopped = true);
    }

    /// Whether the last status that the other outputs are to show is known, once the manager is stopping.
    pub(super) fn is_finished(&self) -> bool {
        let progress = lock(&self.0);
        progress.has_stopped || progress.overdue_at.is_some_and(|at| at <= Instant::now())
    }

    fn change(&self, change: impl FnOnce(&mut Progress)) {
        let progress = &mut *lock(&self.0);
        change(progress);
        progress.wake_followers();
    }
}

impl Progress {
    fn wake_followers(&self) {
        self.followers.iter().for_each(|wake| wake.notify_one());
    }
}
