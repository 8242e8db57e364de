//! What a process knows of the managers that it runs, for its liveness probe and its metrics.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_kube::{Watches, lock};

use crate::handle::Handle;

/// Covers whichever managers are running, so it outlasts the terms of an [`Election`](crate::Election).
///
/// Make one for the process, and give it to [each manager](crate::StatusManager::with_monitor). With the feature
/// `metrics`, its `collector` has their series. Clones share everything.
#[derive(Clone, Default)]
pub struct Monitor(pub(crate) Arc<Inner>);

#[derive(Default)]
pub(crate) struct Inner {
    pub covered: Mutex<Covered>,
    #[cfg(feature = "metrics")]
    pub reconciles: std::sync::OnceLock<crate::metrics::Reconciles>,
}

#[derive(Default)]
pub(crate) struct Covered {
    /// The manager, unless it stands for a term, and the watches.
    pub by_id: BTreeMap<u64, (Option<Handle>, Watches)>,
    /// The managers that have panicked, and have not been started again, by name.
    panicked: BTreeMap<String, Handle>,
    next_id: u64,
}

/// Dropping it tells the [`Monitor`] that the term has ended.
#[derive(Debug)]
#[must_use = "the term ends when this is dropped"]
pub struct Leading {
    monitor: Monitor,
    id: u64,
}

impl Monitor {
    /// A monitor that covers nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// False if a manager has been stuck for a minute, or panicked that long ago and was not replaced. It is true on a
    /// standby, where none runs, and while the API server is down. So it suits a liveness probe.
    pub fn is_responsive(&self) -> bool {
        let panicked: Vec<_> = lock(&self.0.covered).panicked.values().cloned().collect();
        self.handles().iter().chain(&panicked).all(Handle::is_responsive)
    }

    /// Says that this replica leads, with these watches. A running manager says so too, so you need this only if
    /// a leader may have none.
    pub fn lead(&self, watches: &Watches) -> Leading {
        self.cover(None, watches)
    }

    /// Counts one run of a reconciler that is no source. A source [counts its own](crate::Reporter::record_reconcile).
    pub fn record_reconcile(&self, reconciler: &str, took: Duration, succeeded: bool) {
        self.count_reconcile(reconciler, Some(took), succeeded);
    }

    #[cfg_attr(not(feature = "metrics"), expect(unused_variables, clippy::unused_self))]
    pub(crate) fn count_reconcile(&self, reconciler: &str, took: Option<Duration>, succeeded: bool) {
        #[cfg(feature = "metrics")]
        if let Some(reconciles) = self.0.reconciles.get() {
            reconciles.count(reconciler, took, succeeded);
        }
    }

    pub(crate) fn cover(&self, manager: Option<Handle>, watches: &Watches) -> Leading {
        let covered = &mut *lock(&self.0.covered);
        if let Some(manager) = &manager {
            covered.panicked.remove(&manager.0.name);
        }
        covered.next_id += 1;
        covered.by_id.insert(covered.next_id, (manager, watches.clone()));
        Leading { monitor: self.clone(), id: covered.next_id }
    }

    pub(crate) fn handles(&self) -> Vec<Handle> {
        lock(&self.0.covered).by_id.values().filter_map(|(handle, _)| handle.clone()).collect()
    }
}

impl Drop for Leading {
    fn drop(&mut self) {
        let mut covered = lock(&self.monitor.0.covered);
        match covered.by_id.remove(&self.id) {
            Some((Some(manager), _)) if std::thread::panicking() => {
                covered.panicked.insert(manager.0.name.clone(), manager);
            }
            // The term has ended, so no manager is meant to run.
            Some((None, _)) => covered.panicked.clear(),
            _ => {}
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}
