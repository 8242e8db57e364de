//! Which of etcd's revisions count, so that recordings never see what a restore takes back.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::sync::watch;

use crate::{PATIENCE, wait_for};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Phase {
    #[default]
    Live,
    /// A snapshot is being taken, and its revision is not known yet.
    Saving,
    /// A snapshot of this revision is held.
    Saved(u64),
    /// The API server has stopped, and the snapshot of this revision is about to be restored.
    Restoring(u64),
}

impl Phase {
    /// The highest revision that is sure to survive.
    pub(super) fn limit(self) -> u64 {
        match self {
            Self::Live => u64::MAX,
            Self::Saving => 0,
            Self::Saved(revision) | Self::Restoring(revision) => revision,
        }
    }
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub(super) phase: watch::Sender<Phase>,
    /// The revision that the last restore left etcd at.
    pub(super) restored: watch::Sender<u64>,
    /// Each watch holds a clone while it is connected.
    pub(super) connected: Arc<()>,
}

impl Timeline {
    /// Changes with each restore, before the API server is back.
    pub(crate) fn restores(&self) -> watch::Receiver<u64> {
        self.restored.subscribe()
    }

    pub(crate) fn hold(self: &Arc<Self>) -> Result<Hold> {
        let free = self.phase.send_if_modified(|phase| {
            let free = *phase == Phase::Live;
            if free {
                *phase = Phase::Saving;
            }
            free
        });
        ensure!(free, "another snapshot of etcd is still held");
        Ok(Hold(self.clone()))
    }
}

/// Keeps later changes from the watches until it is dropped.
pub(crate) struct Hold(Arc<Timeline>);

impl Hold {
    pub(crate) fn saved(&self, revision: u64) {
        self.0.phase.send_replace(Phase::Saved(revision));
    }

    /// Waits until every watch has delivered all that is in the snapshot, and has disconnected.
    pub(crate) async fn end_watches(&self) -> Result<()> {
        self.0.phase.send_modify(|phase| *phase = Phase::Restoring(phase.limit()));
        wait_for("the recordings to reach the snapshot", PATIENCE, || async {
            let behind = Arc::strong_count(&self.0.connected) - 1;
            ensure!(behind == 0, "{behind} have not");
            Ok(())
        })
        .await
    }

    pub(crate) fn restored(self, revision: u64) {
        self.0.restored.send_replace(revision);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.phase.send_replace(Phase::Live);
    }
}
