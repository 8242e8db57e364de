//! Saving etcd, and restoring it as an administrator would after a disaster.

use anyhow::Result;
use tempfile::TempPath;

use crate::Cluster;
use crate::etcd::Hold;

/// How far [`Revision::Bumped`] goes past the highest revision before the restore.
const BUMP: u64 = 200;

/// A snapshot of etcd. While it is held, recordings such as [`crate::History`] stand still at its revision.
#[must_use]
pub struct Snapshot {
    file: TempPath,
    hold: Hold,
}

/// The revision that a restored etcd goes on from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revision {
    /// The snapshot's. The lost resourceVersions are given out again, and a watch from one is silent until then.
    AsSaved,
    /// One past all that were given out, with the history compacted, as `--bump-revision --mark-compacted` does.
    Bumped,
}

impl Cluster {
    /// Saves etcd. Only one snapshot can be held at a time. If it is dropped, recordings go on with no gap.
    pub async fn snapshot_etcd(&self) -> Result<Snapshot> {
        let hold = self.etcd.timeline.hold()?;
        let file = tempfile::Builder::new().prefix("snapshot-").tempfile_in(self.dir())?.into_temp_path();
        hold.saved(self.etcd_server.lock().await.save(&file).await?);
        Ok(Snapshot { file, hold })
    }

    /// Stops the control plane, restores etcd, and waits until the API server is ready again. Recordings go on as
    /// if nothing had happened since the snapshot.
    pub async fn restore_etcd(&self, snapshot: Snapshot, revision: Revision) -> Result<()> {
        self.stop_api_server().await;
        snapshot.hold.end_watches().await?;
        let highest = self.etcd.revision().await?;
        self.etcd_server.lock().await.restore(&snapshot.file).await?;
        if revision == Revision::Bumped {
            self.etcd.bump(highest + BUMP).await?;
        }
        snapshot.hold.restored(self.etcd.revision().await?);
        self.start_api_server().await
    }
}
