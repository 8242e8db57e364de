//! What an actor knows of its object in the cluster: its latest version, whose it is, and which status last landed.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::output::{Content, OutputStatus};
use costatus_core::resource_version;
use costatus_kube::lock;
use tokio::time::{Instant, sleep};

use super::{Actor, Claim, Failed, Primary, Role, Store, Stored, WatchUpdate};
use crate::outputs::cluster_operator::Owner;
use crate::published::Ownership;

/// After a start, one source's recovery should not go out before another's failure is known.
const FIRST_REPORTS: Duration = Duration::from_secs(3);
/// With the actor's longest wait, an object that has no watch is read every 5 to 15 seconds.
const READ_UNWATCHED_AFTER: Duration = Duration::from_secs(5);

/// What is known of the object in the cluster.
pub(super) enum Live<T> {
    /// It has to be read.
    Unknown,
    Absent,
    Present(Arc<Stored<T>>, Comparison),
}

/// Whether the object in the cluster shows the status that we last wrote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    NotMade,
    Intact,
    Altered,
}

impl<S: Store> Actor<S> {
    /// Takes in what the watch has shown. Whatever can't be placed after what we know leads to a direct read.
    pub(super) fn poll_watch(&mut self) {
        let update = self.store.poll_watch();
        self.watch_is_down = matches!(update, WatchUpdate::Unreachable);
        let (object, relisted) = match update {
            WatchUpdate::Seen { object, relisted } => (object, relisted),
            WatchUpdate::Unwatched if self.read_at.elapsed() >= READ_UNWATCHED_AFTER => {
                self.live = Live::Unknown;
                return;
            }
            _ => return,
        };
        self.live = match (&self.live, object) {
            // Only the ledger must be read afresh at a start, so a follower saves that request.
            (Live::Unknown, Some(seen)) if self.role == Role::Follower && self.landed.is_none() => {
                Live::Present(seen, Comparison::NotMade)
            }
            (Live::Unknown, _) | (Live::Absent, None) => return,
            (Live::Present(known, _), Some(seen)) if known.resource_version == seen.resource_version => {
                return;
            }
            (Live::Present(known, _), Some(seen)) => {
                match resource_version::compare(&seen.resource_version, &known.resource_version) {
                    Some(Ordering::Greater) => Live::Present(seen, Comparison::NotMade),
                    // The watch is only now showing an earlier write.
                    Some(_) if !relisted => return,
                    _ => Live::Unknown,
                }
            }
            _ => Live::Unknown,
        };
    }

    /// Reads, creates or claims the object. `None` if it is someone else's, or is not ours to create.
    pub(super) async fn ensure_owned(
        &mut self,
    ) -> Result<Option<(Arc<Stored<S::Status>>, Comparison)>, Failed> {
        loop {
            let (live, comparison) = match &self.live {
                Live::Unknown => {
                    self.as_primary(Primary::begin_request);
                    self.read_at = Instant::now();
                    let read = Box::pin(self.store.read()).await.map_err(Failed::Read)?;
                    self.set_live(read);
                    continue;
                }
                Live::Absent => (None, Comparison::NotMade),
                Live::Present(live, comparison) => (Some(live.clone()), *comparison),
            };
            let ownership = match self.store.claim(live.as_deref()) {
                Claim::Write => return Ok(live.map(|live| (live, comparison))),
                Claim::Leave(ownership) => ownership,
                Claim::Take if live.is_none() && lock(&self.shared.inputs).stays_deleted => Ownership::Gone,
                Claim::Take => {
                    self.as_primary(Primary::begin_request);
                    sleep(self.repairs.wait()).await;
                    // A creation is counted by the write that follows it.
                    if live.is_some() {
                        self.repairs.acquire();
                    }
                    let taken = Box::pin(self.store.take(live.as_deref())).await.map_err(Failed::Write)?;
                    self.set_live(taken);
                    continue;
                }
            };
            self.set_ownership(ownership);
            return Ok(None);
        }
    }

    fn set_live(&mut self, stored: Option<Stored<S::Status>>) {
        self.live =
            stored.map_or(Live::Absent, |stored| Live::Present(Arc::new(stored), Comparison::NotMade));
    }

    fn set_ownership(&mut self, ownership: Ownership) {
        if self.ownership == ownership {
            return;
        }
        self.ownership = ownership.clone();
        if self.role == Role::Primary {
            self.shared.published.send_modify(|published| published.ownership = ownership);
        }
        match &self.ownership {
            Ownership::Taken(owner) => {
                tracing::error!(owner, "the ClusterOperator is someone else's, and is left alone");
                self.as_primary(Primary::give_up);
            }
            Ownership::Gone => {
                // The name or the namespace may be wrong. But a config's own manager may well outlive it.
                if !matches!(lock(&self.shared.inputs).cluster_operator, Some((_, Owner::Config))) {
                    tracing::warn!(
                        output = S::NAME,
                        "the object does not exist, so it gets no status for now"
                    );
                }
                self.as_primary(Primary::begin_request);
            }
            Ownership::Ours | Ownership::Unknown => {}
        }
    }

    /// The status that the next one starts from: our last one, or else the one in the cluster.
    pub(super) fn continue_from(&mut self, live: &Stored<S::Status>, comparison: Comparison) -> Content {
        let known = match (&self.landed, &mut self.unconfirmed_writes) {
            (Some(known), Some(writes)) if comparison == Comparison::NotMade => {
                writes.last_landed(known, live)
            }
            (known, _) => known.clone(),
        };
        let content = known.unwrap_or_else(|| {
            let (content, unreadable) = live.status.restore();
            if let Some(error) = unreadable {
                tracing::warn!(%error, "the ledger is unreadable, and is being rebuilt");
            }
            content
        });
        if self.landed.replace(content.clone()).is_none() {
            self.first_reports_due = Instant::now() + FIRST_REPORTS;
            if self.role == Role::Primary {
                self.shared.primary.expect_write_at(self.first_reports_due);
                self.shared.start_from(&content.state);
            }
        }
        self.set_ownership(Ownership::Ours);
        content
    }
}
