//! Direct reads of a workload from the API server. A watch can be dead without anyone knowing, so a timer
//! expires only once a live read has confirmed what the watch shows.

use jiff::Timestamp;

use super::{Expected, Workload};

/// A request to read one workload, or a selector's, from the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveRead {
    /// What to read.
    pub what: Expected,
    /// When it was asked for.
    pub at: Timestamp,
}

/// The result of a [`LiveRead`].
#[derive(Clone, Debug)]
pub enum Found {
    /// The workloads that have that name or those labels.
    Workloads(Vec<Workload>),
    /// There are none, and their namespace does not exist.
    NoNamespace,
    /// The read failed.
    Unknown,
}

impl LiveRead {
    /// Whether `found` shows the workload to be no healthier than `watched`. If that is `None`, whether the
    /// workload is really missing, or the selector really matches too few.
    pub(super) fn confirms(&self, found: &Found, watched: Option<&Workload>) -> bool {
        let all = match found {
            Found::Workloads(all) => &all[..],
            Found::NoNamespace => &[],
            Found::Unknown => return false,
        };
        let mut existing = all.iter().filter(|workload| !workload.deleting);
        let Some(watched) = watched else { return existing.count() < self.what.min_count };
        existing.next().is_some_and(|live| {
            let facts =
                |it: &Workload| (it.generation, it.observed_generation, it.desired, it.old, it.misscheduled);
            let no_better = live.updated <= watched.updated && live.available <= watched.available;
            live.uid == watched.uid && facts(live) == facts(watched) && no_better
        })
    }
}
