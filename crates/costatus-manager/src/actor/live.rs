//! What an actor knows of its object in the cluster: its latest version, whose it is, and which status last landed.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::output::{Content, OutputStatus};
use costatus_core::resource_version;
use costatus_kube::lock;
use tokio::time::{Instant, sleep};

use super::unconfirmed_writes::UnconfirmedWrites;
use super::{
    Actor, Claim, Failed, IDLE_WAIT, LONGEST_WAIT, Packed, Primary, Role, Store, Stored, WatchUpdate,
};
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
    Present(Arc<Packed<T>>, Comparison),
}

impl<T> Live<T> {
    pub fn set_comparison(&mut self, new: Comparison) {
        if let Self::Present(_, comparison) = self {
            *comparison = new;
        }
    }
}

/// Whether the object in the cluster shows the status that we last wrote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    NotMade,
    Intact,
    Altered,
}

impl<S: Store> Actor<S> {
    /// Takes in what the watch has shown. Returns how long the next turn may wait, if nothing happens.
    pub(super) fn poll_watch(&mut self) -> Duration {
        let update = self.store.poll_watch();
        self.watch_is_down = matches!(update, WatchUpdate::Unreachable);
        let needs_reads = matches!(update, WatchUpdate::Unwatched) || self.store.needs_reads();
        if let WatchUpdate::Seen { object, relisted } = update {
            self.take_in(object, relisted);
        }
        if needs_reads && self.read_at.elapsed() >= READ_UNWATCHED_AFTER {
            self.live = Live::Unknown;
        }
        if needs_reads { LONGEST_WAIT } else { IDLE_WAIT }
    }

    /// Whatever can't be placed after what we know leads to a direct read.
    fn take_in(&mut self, object: Option<Arc<Packed<S::Status>>>, relisted: bool) {
        self.live = match (&self.live, object) {
            // Only the ledger must be read afresh at a start, so a follower saves that request.
            (Live::Unknown, Some(seen)) if self.role == Role::Follower && self.landed.is_none() => {
                Live::Present(seen, Comparison::NotMade)
            }
            (Live::Unknown, _) | (Live::Absent, None) => return,
            // The cache's copy takes the place of our own.
            (Live::Present(known, comparison), Some(seen))
                if known.resource_version == seen.resource_version =>
            {
                Live::Present(seen, *comparison)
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
    pub(super) async fn ensure_owned(&mut self) -> Result<Option<(Stored<S::Status>, Comparison)>, Failed> {
        loop {
            let (live, comparison) = match &self.live {
                Live::Unknown => {
                    self.read().await?;
                    continue;
                }
                Live::Absent => (None, Comparison::NotMade),
                Live::Present(live, comparison) => {
                    self.latest_version.clone_from(&live.resource_version);
                    (Some(live.unpack().map_err(Failed::Read)?), *comparison)
                }
            };
            let ownership = match self.store.claim(live.as_ref()) {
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
                    let slot = self.wait_for_slot().await;
                    self.as_primary(Primary::begin_request);
                    let taken = slot.run(|| self.store.take(live.as_ref())).await.map_err(Failed::Write)?;
                    self.set_live(taken);
                    self.forget_if_restored();
                    continue;
                }
            };
            self.set_ownership(ownership);
            return Ok(None);
        }
    }

    /// The watch may be the last to notice a restore, and until then we would write back all that it took away.
    async fn read(&mut self) -> Result<(), Failed> {
        let slot = self.wait_for_slot().await;
        self.as_primary(Primary::begin_request);
        self.read_at = Instant::now();
        let read = slot.run(|| self.store.read()).await.map_err(Failed::Read)?;
        if read
            .as_ref()
            .is_some_and(|read| resource_version::is_newer(&self.latest_version, &read.resource_version))
        {
            self.shared.restores.report(self.restores, format_args!("the status of {}", self.shared.name));
        }
        self.set_live(read);
        self.forget_if_restored();
        Ok(())
    }

    /// After a restore, the actor goes on from what is stored, as at a start.
    pub(super) fn forget_if_restored(&mut self) {
        let restores = self.shared.restores.count();
        if std::mem::replace(&mut self.restores, restores) == restores {
            return;
        }
        self.shared.forget_before(restores);
        self.live = Live::Unknown;
        self.latest_version.clear();
        self.landed = None;
        self.verified = false;
        self.unconfirmed_writes = Some(UnconfirmedWrites::default());
        self.last_written_merge = None;
    }

    fn set_live(&mut self, stored: Option<Stored<S::Status>>) {
        self.live = stored.map_or(Live::Absent, |stored| {
            Live::Present(Arc::new(Packed::new(&stored)), Comparison::NotMade)
        });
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
