//! The one writer of a ClusterOperator.
//!
//! Each turn merges afresh from the last status that is known to have landed. Nothing is queued, so a write
//! that fails can't come back stale.

#[cfg(test)]
mod simulation;
mod store;
mod unconfirmed_writes;

use std::cmp::Ordering;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::resource_version;
use costatus_core::status::{Change, MergeInputs, Merged, SourceState, State, merge};
use costatus_core::time::until;
use costatus_kube::status_writer::{Pacer, Urgency};
use costatus_kube::{ApiError, Backoff, Failure, RateLimiter, lock, wait_for_wake};
use jiff::Timestamp;
pub(crate) use store::{Owner, Store, Stored, WatchUpdate};
use tokio::time::Instant;
use unconfirmed_writes::UnconfirmedWrites;

use crate::published::Ownership;
use crate::shared::{ExternalSourceNames, Shared};

/// After a start, one source's recovery should not go out before another's failure is known.
const FIRST_REPORTS: Duration = Duration::from_secs(3);
/// Keeps the heartbeat going, and bounds how long a step of the clock goes unnoticed.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What is known of the ClusterOperator in the cluster.
enum Live {
    /// It has to be read.
    Unknown,
    Absent,
    Present(Arc<Stored>, Comparison),
}

/// Whether the object in the cluster shows the status that we last published.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Comparison {
    NotMade,
    Intact,
    Altered,
}

/// A request that ended a turn.
enum Failed {
    Read(ApiError),
    Write(ApiError),
}

pub(crate) struct Actor<S> {
    shared: Arc<Shared>,
    store: S,
    owner: Owner,
    live: Live,
    /// The last status known to have landed. Edits by others never get in here.
    published: Option<Arc<State>>,
    /// Set while a write may have landed without our knowing: one of ours that got no answer, or the last
    /// leader's. The object in the cluster then decides what the next merge continues from.
    unconfirmed_writes: Option<UnconfirmedWrites>,
    watch_is_down: bool,
    /// Until then, nothing is written while a source has yet to report.
    first_reports_due: Instant,
    last_error: Option<ApiError>,
    backoff: Backoff,
    pacer: Pacer,
    /// Bounds a fight with another writer.
    repairs: RateLimiter,
}

impl<S: Store> Actor<S> {
    pub fn new(shared: Arc<Shared>, store: S, owner: Owner) -> Self {
        Self {
            shared,
            store,
            owner,
            live: Live::Unknown,
            published: None,
            unconfirmed_writes: Some(UnconfirmedWrites::default()),
            watch_is_down: false,
            first_reports_due: Instant::now(),
            last_error: None,
            backoff: Backoff::default(),
            pacer: Pacer::new(30, Duration::from_millis(100)),
            repairs: RateLimiter::new(5, Duration::from_secs(2)),
        }
    }

    pub async fn run(mut self) -> Infallible {
        loop {
            lock(&self.shared.inputs).heartbeat = Some(Instant::now());
            match self.turn().await {
                Ok(wait) => {
                    self.last_error = None;
                    wait_for_wake(&self.shared.wake, Some(wait.min(LONGEST_WAIT))).await;
                }
                Err(failed) => {
                    let pause = self.on_failure(failed);
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }

    /// Merges, and writes the outcome if it differs and its time has come. Returns how long to wait.
    async fn turn(&mut self) -> Result<Duration, Failed> {
        self.poll_watch();
        let Some((live, comparison)) = self.ensure_owned().await? else { return Ok(LONGEST_WAIT) };
        let published = self.continue_from(&live, comparison);
        let intact = match comparison {
            Comparison::NotMade => published.is_shown_by(&live.status),
            known => known == Comparison::Intact,
        };
        self.live =
            Live::Present(live.clone(), if intact { Comparison::Intact } else { Comparison::Altered });

        let (inputs, now) = self.inputs();
        let all_reported = inputs.goal.is_some() && inputs.sources.values().all(SourceState::has_reported);
        if !all_reported && Instant::now() < self.first_reports_due {
            return Ok(self.first_reports_due.saturating_duration_since(Instant::now()));
        }
        self.first_reports_due = Instant::now();
        let mut merged = merge(&inputs, &published, now);
        let next_deadline = merged.deadline.map_or(LONGEST_WAIT, |deadline| until(now, deadline));
        let wait = match (merged.state.change_from(&published), intact) {
            (Change::None, true) => {
                self.announce(&inputs, &merged, published, 0);
                return Ok(next_deadline);
            }
            (Change::Major, _) => self.pacer.wait(Urgency::Prompt),
            (_, true) => self.pacer.wait(Urgency::Detail),
            (_, false) => self.pacer.wait(Urgency::Prompt).max(self.repairs.wait()),
        };
        if !wait.is_zero() {
            return Ok(wait.min(next_deadline));
        }

        if !intact && !published.conditions.is_empty() {
            self.count_repair();
        }
        merged.state.ledger.written_at = Some(now);
        let state = Arc::new(std::mem::take(&mut merged.state));
        self.write(&live, &state).await.map_err(Failed::Write)?;
        self.announce(&inputs, &merged, state, 1);
        Ok(merged.deadline.map_or(LONGEST_WAIT, |deadline| until(self.shared.now(), deadline)))
    }

    /// The write is guarded by the resourceVersion of `live`, so it can't land on a status that it has not seen.
    async fn write(&mut self, live: &Stored, state: &Arc<State>) -> Result<(), ApiError> {
        self.pacer.record_attempt();
        let written = self.store.write(live, state.over(&live.status)).await.inspect_err(|error| {
            if error.failure == Failure::Unreachable {
                self.unconfirmed_writes.get_or_insert_default().add(live, state.clone());
            }
        })?;
        self.pacer.record_success();
        self.backoff.reset();
        self.unconfirmed_writes = None;
        // Taken as intact even if the server dropped a field: writing it again would not help.
        self.live = Live::Present(Arc::new(written), Comparison::Intact);
        Ok(())
    }

    fn count_repair(&mut self) {
        self.repairs.acquire();
        if self.repairs.wait().is_zero() {
            tracing::warn!("repairing the status");
        } else {
            tracing::warn!("another writer keeps changing the status; repairs are slowed down");
        }
    }

    /// Returns how long to pause.
    fn on_failure(&mut self, failed: Failed) -> Duration {
        self.live = Live::Unknown;
        let error = match failed {
            Failed::Write(error) if error.failure == Failure::Conflict => {
                self.shared.published.send_modify(|published| published.writes.conflict += 1);
                return self.pacer.wait(Urgency::Prompt);
            }
            Failed::Write(error) => {
                self.shared.published.send_modify(|published| published.writes.error += 1);
                error
            }
            Failed::Read(error) => {
                self.shared.published.send_modify(|published| published.failed_reads += 1);
                error
            }
        };
        if error.failure == Failure::Unreachable {
            lock(&self.shared.inputs).merge.contact_since = None;
        }
        if self.last_error.as_ref() != Some(&error) {
            tracing::warn!(%error, "the status can't be published, and is being retried");
        }
        self.last_error = Some(error);
        self.backoff.delay()
    }

    /// Takes in what the watch has shown. Whatever can't be placed after what we know leads to a direct read.
    fn poll_watch(&mut self) {
        let update = self.store.poll_watch();
        self.watch_is_down = matches!(update, WatchUpdate::Unreachable);
        let WatchUpdate::Seen { object, relisted } = update else { return };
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

    /// Reads, creates or claims the ClusterOperator. `None` if it is someone else's, or is to stay deleted.
    async fn ensure_owned(&mut self) -> Result<Option<(Arc<Stored>, Comparison)>, Failed> {
        let ours = self.owner.annotation(&self.shared.name);
        let ownership = loop {
            let stored = match &self.live {
                Live::Unknown => self.store.read().await.map_err(Failed::Read)?,
                Live::Absent if lock(&self.shared.inputs).stays_deleted => break Ownership::Gone,
                Live::Absent => {
                    tokio::time::sleep(self.repairs.wait()).await;
                    Some(self.store.create(&ours).await.map_err(Failed::Write)?)
                }
                Live::Present(live, comparison) => match &live.owner {
                    Some(owner) if *owner == ours => return Ok(Some((live.clone(), *comparison))),
                    None if self.owner == Owner::Library => {
                        tokio::time::sleep(self.repairs.wait()).await;
                        self.repairs.acquire();
                        Some(self.store.claim(live, &ours).await.map_err(Failed::Write)?)
                    }
                    other => break Ownership::Taken(other.clone()),
                },
            };
            self.live =
                stored.map_or(Live::Absent, |stored| Live::Present(Arc::new(stored), Comparison::NotMade));
        };
        self.shared.published.send_if_modified(|published| {
            let changed = published.ownership != ownership;
            if let (true, Ownership::Taken(owner)) = (changed, &ownership) {
                tracing::error!(owner, "the ClusterOperator is someone else's, and is left alone");
            }
            published.ownership = ownership;
            changed
        });
        Ok(None)
    }

    /// The status that the next merge starts from: our last one, or else the one in the cluster.
    fn continue_from(&mut self, live: &Stored, comparison: Comparison) -> Arc<State> {
        let known = match (&self.published, &mut self.unconfirmed_writes) {
            (Some(known), Some(writes)) if comparison == Comparison::NotMade => {
                writes.last_landed(known, live)
            }
            (known, _) => known.clone(),
        };
        let state = known.unwrap_or_else(|| {
            let (state, unreadable) = State::restore(&live.status);
            if let Some(error) = unreadable {
                tracing::warn!(%error, "the ledger is unreadable, and is being rebuilt");
            }
            Arc::new(state)
        });
        if self.published.replace(state.clone()).is_none() {
            self.first_reports_due = Instant::now() + FIRST_REPORTS;
        }
        self.shared.published.send_if_modified(|published| {
            published.state.get_or_insert_with(|| state.clone());
            std::mem::replace(&mut published.ownership, Ownership::Ours) != Ownership::Ours
        });
        state
    }

    /// A copy of the merge's inputs, and the time of the merge.
    fn inputs(&self) -> (MergeInputs, Timestamp) {
        let all = &mut *lock(&self.shared.inputs);
        let inputs = &mut all.merge;
        // Read under the lock, so that no report is later than the merge that sees it.
        let now = self.shared.now();
        inputs.sources.values_mut().for_each(|source| source.clamp(now));
        inputs.contact_since =
            (!self.watch_is_down).then(|| inputs.contact_since.map_or(now, |since| since.min(now)));
        let mut inputs = inputs.clone();
        // With no goal, the merge keeps the stored sources and releases nothing.
        inputs.goal.take_if(|_| matches!(all.external_sources, ExternalSourceNames::Unknown));
        (inputs, now)
    }

    /// Tells the readers of the [`Handle`](crate::Handle) that `state` is stored, after that many `writes`.
    fn announce(&mut self, inputs: &MergeInputs, merged: &Merged, state: Arc<State>, writes: u64) {
        let revision = inputs.goal.as_ref().map(|goal| goal.revision);
        self.published = Some(state.clone());
        let mut next = self.shared.snapshot();
        for new in &state.conditions {
            let moved = next.condition(&new.type_).is_some_and(|old| old.status != new.status);
            *next.transitions.entry(new.type_.clone()).or_default() += u64::from(moved);
            if moved {
                tracing::info!(
                    condition = new.type_,
                    status = new.status,
                    reason = new.reason,
                    detail = new.message,
                    "a condition changed"
                );
            }
        }
        next.writes.ok += writes;
        next.state = Some(state);
        next.verified = true;
        next.answered = revision.filter(|_| merged.answered);
        next.rolled_out = revision.filter(|_| merged.rolled_out);
        if merged.answered {
            next.ready_workloads = merged.operands.ready;
            next.desired_workloads = merged.operands.desired;
        }
        self.shared.published.send_if_modified(|published| std::mem::replace(published, next) != *published);
    }
}
