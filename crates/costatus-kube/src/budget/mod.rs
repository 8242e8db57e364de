//! One bounded, fair budget of requests and connections for everything that shares a [`Watches`](crate::Watches).
//!
//! A request takes a connection, and so an open file. Without a bound, a thousand configs that start together open
//! thousands. So all work takes a slot in its [`Lane`] first, and a watch takes one of a number of connections. The
//! Lease takes neither: it is one request at a time, and must never wait.

mod lane;
mod queue;
mod share;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use lane::Lane;
use queue::{Queue, ShareId};
pub use share::{SLOW_AFTER, Share, Slot};
use tokio::time::Instant;

use crate::sync::lock;

/// How many watches there may be of what can be polled instead. Each namespace that is in trouble wants one for its pods.
const MOST_OPTIONAL_WATCHES: usize = 48;
/// A wait for a slot that is this long counts as a shortage.
const LONG_WAIT: Duration = Duration::from_secs(5);
/// A shortage hits many requests at once, and one line says it all.
const LOG_EVERY: Duration = Duration::from_secs(30);

/// The slots of every lane, and the connections for watches. Clones share them.
#[derive(Clone)]
pub struct Budget(Arc<Inner>);

struct Inner {
    queues: [Mutex<Queue>; Lane::ALL.len()],
    next_share: AtomicU64,
    /// By API group.
    list_shares: Mutex<HashMap<String, ShareId>>,
    watches: Mutex<WatchCounts>,
    shortages: [Mutex<ShortageLog>; Shortage::ALL.len()],
    throttled: AtomicU64,
}

/// Something that this process has run short of. That is never a component's failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// The kernel has refused a file, a socket, a process or the memory for one.
    Files,
    /// All the connections for watches are taken.
    Watches,
    /// Work has waited long for a slot.
    Slots,
}

impl Shortage {
    /// Every one, in the order of its declaration.
    pub const ALL: [Self; 3] = [Self::Files, Self::Watches, Self::Slots];

    /// Its name in logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Watches => "watches",
            Self::Slots => "slots",
        }
    }
}

#[derive(Default)]
struct ShortageLog {
    count: u64,
    logged_at: Option<Instant>,
}

struct WatchCounts {
    limit: usize,
    all: usize,
    optional: usize,
}

/// Whether a watch's objects can be had in another way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WatchNeed {
    Required,
    Optional,
}

/// The right to keep one watch open, until it is dropped.
pub(crate) struct WatchConnection(Budget, WatchNeed);

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(Inner {
            queues: Lane::ALL.map(|lane| Mutex::new(Queue::new(lane.limits()))),
            next_share: AtomicU64::default(),
            list_shares: Mutex::default(),
            watches: Mutex::new(WatchCounts { limit: usize::MAX, all: 0, optional: 0 }),
            shortages: Default::default(),
            throttled: AtomicU64::default(),
        }))
    }
}

impl Budget {
    /// A new share, which is treated alike with every other.
    pub fn share(&self) -> Share {
        Share { budget: self.clone(), id: self.0.next_share.fetch_add(1, Ordering::Relaxed) }
    }

    /// The share of all the lists of one API group. If its server hangs, its watches can't fill the lane between them.
    pub(crate) fn share_of_lists(&self, group: &str) -> Share {
        let id = *lock(&self.0.list_shares).entry(group.to_owned()).or_insert_with(|| self.share().id);
        Share { budget: self.clone(), id }
    }

    /// Keeps the watches from taking the files that the lanes need, given the process's limit of open files.
    pub fn fit_into(&self, open_files: usize) {
        /// The lanes' totals, and the process's other files.
        const RESERVED: usize = 512;
        lock(&self.0.watches).limit = open_files - RESERVED.min(open_files / 2);
    }

    /// Counts a shortage, and logs it unless one of its kind has been logged lately.
    pub fn note_shortage(&self, shortage: Shortage, cause: impl Display) {
        let log = &mut *lock(&self.0.shortages[shortage as usize]);
        log.count += 1;
        if log.logged_at.is_none_or(|at| at.elapsed() >= LOG_EVERY) {
            log.logged_at = Some(Instant::now());
            let (resource, cause) = (shortage.name(), cause.to_string());
            tracing::warn!(resource, cause, "this process is short of a resource, so statuses may lag");
        }
    }

    pub(crate) fn watch_connection(&self, need: WatchNeed) -> Option<WatchConnection> {
        let counts = &mut *lock(&self.0.watches);
        let is_optional = need == WatchNeed::Optional;
        if counts.all >= counts.limit || (is_optional && counts.optional >= MOST_OPTIONAL_WATCHES) {
            return None;
        }
        counts.all += 1;
        counts.optional += usize::from(is_optional);
        Some(WatchConnection(self.clone(), need))
    }

    pub(crate) fn note_throttled(&self) {
        self.0.throttled.fetch_add(1, Ordering::Relaxed);
    }

    fn note_wait(&self, lane: Lane, waited: Duration) {
        if waited >= LONG_WAIT {
            let (seconds, lane) = (waited.as_secs(), lane.name());
            self.note_shortage(
                Shortage::Slots,
                format_args!("work has waited {seconds} s in the {lane} lane"),
            );
        }
    }

    fn queue(&self, lane: Lane) -> MutexGuard<'_, Queue> {
        lock(&self.0.queues[lane as usize])
    }
}

/// The figures for metrics.
impl Budget {
    /// How many of the lane's slots are taken.
    pub fn in_use(&self, lane: Lane) -> usize {
        self.queue(lane).in_use()
    }

    /// How many tasks wait for a slot of the lane.
    pub fn waiting(&self, lane: Lane) -> usize {
        self.queue(lane).waiting()
    }

    /// How many connections the watches have.
    pub fn watch_connections(&self) -> usize {
        lock(&self.0.watches).all
    }

    /// How often work has been put off for want of that.
    pub fn shortages(&self, shortage: Shortage) -> u64 {
        lock(&self.0.shortages[shortage as usize]).count
    }

    /// How many requests the API server has answered with 429.
    pub fn throttled(&self) -> u64 {
        self.0.throttled.load(Ordering::Relaxed)
    }
}

impl Drop for WatchConnection {
    fn drop(&mut self) {
        let Self(budget, need) = self;
        let counts = &mut *lock(&budget.0.watches);
        counts.all -= 1;
        counts.optional -= usize::from(*need == WatchNeed::Optional);
    }
}
