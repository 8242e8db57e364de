//! The one writer of an output. Each output has an actor of its own, so one that fails or hangs holds up no other.
//!
//! Each turn starts afresh from the last status that is known to have landed. Nothing is queued, so a write
//! that fails can't come back stale.

mod next_status;
mod primary;
#[cfg(test)]
mod simulation;
mod store;
mod unconfirmed_writes;

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::output::{Content, OutputStatus};
use costatus_core::resource_version;
use costatus_core::status::Change;
use costatus_kube::status_writer::{Pacer, Urgency};
use costatus_kube::{ApiError, Backoff, Failure, RateLimiter, Wake, lock, wait_for_wake};
use next_status::Next;
pub(crate) use primary::{Merge, Primary};
pub(crate) use store::{Claim, Store, Stored, WatchUpdate};
use tokio::time::{Instant, sleep};
use unconfirmed_writes::UnconfirmedWrites;

use crate::outputs::cluster_operator::Owner;
use crate::published::{Ownership, Published};
use crate::shared::Shared;

/// After a start, one source's recovery should not go out before another's failure is known.
const FIRST_REPORTS: Duration = Duration::from_secs(3);
/// Keeps the heartbeat going, and bounds how long a step of the clock goes unnoticed.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// With the longest wait, an object that has no watch is read every 5 to 15 seconds.
const READ_UNWATCHED_AFTER: Duration = Duration::from_secs(5);
/// A merge costs time for each finding. A pause in proportion keeps a flood of reports from using a whole core.
const PAUSE_FOR_EACH_FINDING: Duration = Duration::from_micros(20);
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);

/// An output's place among those of one manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It holds the ledger if it has a place for one, and [`Published`] is about it.
    Primary,
    /// It shows what has landed in the primary one. See `primary.rs`.
    Follower,
}

/// What is known of the object in the cluster.
enum Live<T> {
    /// It has to be read.
    Unknown,
    Absent,
    Present(Arc<Stored<T>>, Comparison),
}

/// Whether the object in the cluster shows the status that we last wrote.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Comparison {
    NotMade,
    Intact,
    Altered,
}

/// How a turn has ended, and how long to wait if nothing happens.
enum Turn {
    UpToDate(Duration),
    WriteLater(Duration),
}

/// A request that ended a turn.
enum Failed {
    Read(ApiError),
    Write(ApiError),
}

pub(crate) struct Actor<S: Store> {
    shared: Arc<Shared>,
    store: S,
    role: Role,
    wake: Wake,
    live: Live<S::Status>,
    read_at: Instant,
    ownership: Ownership,
    /// The last status known to have landed. Edits by others never get in here.
    landed: Option<Content>,
    /// Whether this process has written `landed`, or found it right.
    verified: bool,
    /// Set while a write may have landed without our knowing: one of ours that got no answer, or the last
    /// leader's. The object in the cluster then decides what the next merge continues from.
    unconfirmed_writes: Option<UnconfirmedWrites>,
    /// When the merge behind the last write began.
    last_written_merge: Option<Instant>,
    watch_is_down: bool,
    /// Until then, nothing is written while a source has yet to report.
    first_reports_due: Instant,
    /// The manager is stopping, so nothing waits for its time any more.
    is_last_turn: bool,
    last_error: Option<ApiError>,
    backoff: Backoff,
    pacer: Pacer,
    /// Bounds a fight with another writer.
    repairs: RateLimiter,
}

impl<S: Store> Actor<S> {
    /// `store` is given what wakes the actor, for its watch.
    pub fn new(shared: Arc<Shared>, role: Role, store: impl FnOnce(&Wake) -> S) -> Self {
        let wake = if role == Role::Primary { shared.wake.clone() } else { shared.primary.add_follower() };
        shared.published.send_modify(|published| drop(published.outputs.insert(S::NAME, None)));
        Self {
            store: store(&wake),
            shared,
            role,
            wake,
            live: Live::Unknown,
            read_at: Instant::now(),
            ownership: Ownership::Unknown,
            landed: None,
            verified: false,
            unconfirmed_writes: Some(UnconfirmedWrites::default()),
            last_written_merge: None,
            watch_is_down: false,
            first_reports_due: Instant::now(),
            is_last_turn: false,
            last_error: None,
            backoff: Backoff::default(),
            pacer: Pacer::new(30, Duration::from_millis(100)),
            repairs: RateLimiter::new(5, Duration::from_secs(2)),
        }
    }

    /// Returns once the manager is stopping, and the last reports have been written.
    pub async fn run(mut self) {
        loop {
            self.begin_turn();
            let turn = match self.turn().await {
                Ok(turn) => turn,
                Err(failed) => {
                    let pause = self.on_failure(failed);
                    sleep(pause).await;
                    continue;
                }
            };
            self.set_error(None);
            match turn {
                Turn::UpToDate(_) if self.is_last_turn => break,
                Turn::UpToDate(wait) | Turn::WriteLater(wait) => self.wait(wait.min(LONGEST_WAIT)).await,
            }
        }
        self.as_primary(Primary::set_stopped);
    }

    fn begin_turn(&mut self) {
        let mut inputs = lock(&self.shared.inputs);
        if self.role == Role::Primary {
            inputs.heartbeat = Some(Instant::now());
        }
        self.is_last_turn =
            inputs.is_stopping && (self.role == Role::Primary || self.shared.primary.is_finished());
    }

    async fn wait(&mut self, most: Duration) {
        let sources = self.landed.iter().flat_map(|landed| landed.state.ledger.sources.values());
        let findings = sources.map(|source| source.findings.len()).sum::<usize>();
        let pause = PAUSE_FOR_EACH_FINDING.saturating_mul(findings.try_into().unwrap_or(u32::MAX));
        let pause = pause.min(Duration::from_secs(1));
        if pause >= SHORTEST_PAUSE && self.is_merging() {
            sleep(pause).await;
            wait_for_wake(&self.wake, Some(most.saturating_sub(pause))).await;
        } else {
            wait_for_wake(&self.wake, Some(most)).await;
        }
    }

    /// Works out the status, and writes it if it differs and its time has come.
    async fn turn(&mut self) -> Result<Turn, Failed> {
        self.poll_watch();
        let Some((live, comparison)) = self.ensure_owned().await? else {
            return Ok(Turn::UpToDate(LONGEST_WAIT));
        };
        let landed = self.continue_from(&live, comparison);
        let intact = match comparison {
            Comparison::NotMade => live.status.shows(&landed),
            known => known == Comparison::Intact,
        };
        self.live =
            Live::Present(live.clone(), if intact { Comparison::Intact } else { Comparison::Altered });

        let Next { merge, now, valid_for } = self.next_status(&landed.state);
        let (valid_for, began) = (valid_for.unwrap_or(LONGEST_WAIT), Instant::now());
        let Some(mut merge) = merge else { return Ok(Turn::WriteLater(valid_for)) };
        merge.basis.fields = self.store.fields(|| Published::of(&merge));
        let mut content = Content {
            state: merge.basis.state.clone(),
            with_ledger: self.role == Role::Primary && S::Status::CAN_HOLD_LEDGER,
            summary: live.status.summarize(&merge.basis, &landed.summary, now),
        };
        let wait = match (content.change_from(&landed), intact) {
            (Change::None, true) => None,
            _ if !content.with_ledger && live.status.shows(&content) => None,
            _ if self.is_last_turn => Some(Duration::ZERO),
            (Change::Major, _) => Some(self.pacer.wait(Urgency::Prompt)),
            (_, true) => Some(self.pacer.wait(Urgency::Detail)),
            (_, false) => Some(self.pacer.wait(Urgency::Prompt).max(self.repairs.wait())),
        };
        match wait {
            None => self.live = Live::Present(live, Comparison::Intact),
            Some(Duration::ZERO) => {
                if !intact && !landed.is_empty() {
                    self.count_repair();
                }
                if content.with_ledger {
                    // With the only reference left, the state is not copied.
                    merge.basis.state = Arc::default();
                    Arc::make_mut(&mut content.state).ledger.written_at = Some(now);
                    merge.basis.state = content.state.clone();
                }
                self.last_written_merge = merge.began;
                self.write(&live, &content).await.map_err(Failed::Write)?;
            }
            Some(wait) => return Ok(Turn::WriteLater(wait.min(valid_for))),
        }
        self.landed = Some(content);
        self.announce(merge, wait.is_some().into());
        Ok(Turn::UpToDate(valid_for.saturating_sub(began.elapsed())))
    }

    /// The write is guarded by the resourceVersion of `live`, so it can't land on a status that it has not seen.
    async fn write(&mut self, live: &Stored<S::Status>, content: &Content) -> Result<(), ApiError> {
        self.as_primary(Primary::begin_request);
        self.pacer.record_attempt();
        let written = self.store.write(live, live.status.with(content)).await.inspect_err(|error| {
            if error.failure == Failure::Unreachable {
                self.unconfirmed_writes.get_or_insert_default().add(&live.resource_version, content.clone());
            }
        })?;
        self.pacer.record_success();
        self.backoff.reset();
        self.unconfirmed_writes = None;
        // Taken as intact even if the server dropped a field: writing it again would not help.
        self.live = Live::Present(Arc::new(written), Comparison::Intact);
        Ok(())
    }

    fn as_primary(&self, tell_followers: impl FnOnce(&Primary)) {
        if self.role == Role::Primary {
            tell_followers(&self.shared.primary);
        }
    }

    fn count_repair(&mut self) {
        self.repairs.acquire();
        if self.repairs.wait().is_zero() {
            tracing::warn!(output = S::NAME, "repairing the status");
        } else {
            tracing::warn!(
                output = S::NAME,
                "another writer keeps changing the status; repairs are slowed down"
            );
        }
    }

    /// Returns how long to pause.
    fn on_failure(&mut self, failed: Failed) -> Duration {
        self.live = Live::Unknown;
        if self.role == Role::Primary {
            self.shared.published.send_modify(|published| match &failed {
                Failed::Write(error) if error.failure == Failure::Conflict => published.writes.conflict += 1,
                Failed::Write(_) => published.writes.error += 1,
                Failed::Read(_) => published.failed_reads += 1,
            });
        }
        let error = match failed {
            Failed::Write(error) if error.failure == Failure::Conflict => {
                return self.pacer.wait(Urgency::Prompt);
            }
            Failed::Write(error) | Failed::Read(error) => error,
        };
        if error.failure == Failure::Unreachable && self.is_merging() {
            lock(&self.shared.inputs).merge.contact_since = None;
        }
        self.set_error(Some(error));
        self.backoff.delay()
    }

    fn set_error(&mut self, error: Option<ApiError>) {
        if error == self.last_error {
            return;
        }
        if let Some(error) = &error {
            tracing::warn!(output = S::NAME, %error, "the status can't be published, and is being retried");
        }
        let message = error.as_ref().map(ToString::to_string);
        self.shared.published.send_modify(|published| drop(published.outputs.insert(S::NAME, message)));
        self.last_error = error;
    }

    /// Takes in what the watch has shown. Whatever can't be placed after what we know leads to a direct read.
    fn poll_watch(&mut self) {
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
    async fn ensure_owned(&mut self) -> Result<Option<(Arc<Stored<S::Status>>, Comparison)>, Failed> {
        loop {
            let (live, comparison) = match &self.live {
                Live::Unknown => {
                    self.as_primary(Primary::begin_request);
                    self.read_at = Instant::now();
                    let read = self.store.read().await.map_err(Failed::Read)?;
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
                    let taken = self.store.take(live.as_deref()).await.map_err(Failed::Write)?;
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
    fn continue_from(&mut self, live: &Stored<S::Status>, comparison: Comparison) -> Content {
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
