//! Direct reads of a workload from the API server. A watch can be dead without anyone knowing, so a timer
//! expires, and a proving time ends, only once a live read has confirmed what the watch shows.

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

/// How far a live read bears out the watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agreement {
    /// The workload is no healthier than the watch shows, so its trouble stands.
    NoHealthier,
    /// The watch has missed no change, so whatever health it shows stands too.
    Same,
}

impl LiveRead {
    /// Compares `found` with `watched`. If that is `None`, they agree if the workload is really missing, or the
    /// selector really matches too few.
    pub(super) fn agreement(&self, found: &Found, watched: Option<&Workload>) -> Option<Agreement> {
        let all = match found {
            Found::Workloads(all) => &all[..],
            Found::NoNamespace => &[],
            Found::Unknown => return None,
        };
        let mut existing = all.iter().filter(|workload| !workload.deleting);
        let Some(watched) = watched else {
            return (existing.count() < self.what.min_count).then_some(Agreement::Same);
        };
        let live = existing.next().filter(|live| live.uid == watched.uid)?;
        let facts =
            |it: &Workload| (it.generation, it.observed_generation, it.desired, it.old, it.misscheduled);
        let no_better = live.updated <= watched.updated && live.available <= watched.available;
        // Equal counts are not enough: a pod may have crashed and come back.
        let is_same = (live.version, live.available) == (watched.version, watched.available);
        (facts(live) == facts(watched) && no_better).then_some(if is_same {
            Agreement::Same
        } else {
            Agreement::NoHealthier
        })
    }
}
