//! The one writer of a ClusterOperator.
//!
//! Each turn merges afresh from the last status that is known to have landed. Nothing is queued, so a write
//! that fails can't come back stale.

#[cfg(test)]
mod simulation;
mod store;
mod unconfirmed_writes;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::status::{Change, Inputs, Merged, SourceState, State, merge};
use costatus_core::time::until;
use jiff::Timestamp;
pub(crate) use store::{Owner, Store, Stored, WatchUpdate};
use tokio::time::Instant;
use unconfirmed_writes::UnconfirmedWrites;

use crate::published::Ownership;
use crate::shared::{ExternalSourceNames, Shared};
use costatus_kube::lock;
use costatus_kube::{ApiError, Failure};
use costatus_kube::{Backoff, RateLimiter, wait_for_wake};

/// After a start, one source's recovery should not go out before another's failure is known.
const FIRST_REPORTS: Duration = Duration::from_secs(3);
const DETAIL_EVERY: Duration = Duration::from_secs(2);
/// Keeps the heartbeat going, and bounds how long a step of the clock goes unnoticed.
const LONGEST_REST: Duration = Duration::from_secs(10);

enum Live {
    Unknown,
    Absent,
    Present(Arc<Stored>),
}

pub(crate) struct Actor<S> {
    shared: Arc<Shared>,
    store: S,
    owner: Owner,
    live: Live,
    /// The last status known to have landed. Edits by others never get in here.
    published: Option<Arc<State>>,
    /// Whether `live` shows `published`; `None` when that has to be worked out again.
    intact: Option<bool>,
    /// A write that we did not see land may have: our own that got no answer, or the last leader's.
    unsure: bool,
    unanswered: UnconfirmedWrites,
    watch_is_down: bool,
    hold_until: Instant,
    last_error: Option<ApiError>,
    backoff: Backoff,
    details: RateLimiter,
    repairs: RateLimiter,
    writes: RateLimiter,
}

impl<S: Store> Actor<S> {
    pub fn new(shared: Arc<Shared>, store: S, owner: Owner) -> Self {
        Self {
            shared,
            store,
            owner,
            live: Live::Unknown,
            published: None,
            intact: None,
            unsure: true,
            unanswered: UnconfirmedWrites::default(),
            watch_is_down: false,
            hold_until: Instant::now(),
            last_error: None,
            backoff: Backoff::default(),
            details: RateLimiter::new(1, DETAIL_EVERY),
            repairs: RateLimiter::new(5, DETAIL_EVERY),
            writes: RateLimiter::new(30, Duration::from_millis(100)),
        }
    }

    pub async fn run(mut self) -> Infallible {
        loop {
            lock(&self.shared.inputs).heartbeat = Some(Instant::now());
            match self.turn().await {
                Ok(wait) => {
                    self.last_error = None;
                    wait_for_wake(&self.shared.wake, Some(wait.min(LONGEST_REST))).await;
                }
                Err(error) => {
                    let pause = self.failed(error);
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }

    fn failed(&mut self, error: ApiError) -> Duration {
        self.live = Live::Unknown;
        let raced = error.failure == Failure::Conflict;
        self.shared.published.send_modify(|snapshot| {
            *if raced { &mut snapshot.writes.conflict } else { &mut snapshot.writes.error } += 1;
        });
        if raced {
            return self.writes.wait();
        }
        if error.failure == Failure::Unreachable {
            lock(&self.shared.inputs).merge.contact_since = None;
        }
        if self.last_error.as_ref() != Some(&error) {
            tracing::warn!(%error, "the status can't be published, and is being retried");
        }
        self.last_error = Some(error);
        self.backoff.delay()
    }

    /// Returns how long to rest.
    async fn turn(&mut self) -> Result<Duration, ApiError> {
        self.poll_watch();
        let Some(live) = self.own().await? else { return Ok(LONGEST_REST) };
        let published = self.continue_from(&live);
        let intact = *self.intact.get_or_insert_with(|| published.is_shown_by(&live.status));

        let (inputs, now) = self.inputs();
        let hold = self.hold_until.saturating_duration_since(Instant::now());
        if !hold.is_zero() && (inputs.goal.is_none() || !inputs.sources.values().all(SourceState::has_spoken))
        {
            return Ok(hold);
        }
        self.hold_until = Instant::now();
        let mut merged = merge(&inputs, &published, now);
        let next_deadline = merged.deadline.map_or(LONGEST_REST, |deadline| until(now, deadline));
        let change = merged.state.change_from(&published);
        let pace = match (change, intact) {
            (Change::None, true) => {
                self.announce(&inputs, &merged, published, false);
                return Ok(next_deadline);
            }
            (Change::Verdict, _) => &self.writes,
            (_, true) => &self.details,
            (_, false) => &self.repairs,
        };
        let wait = pace.wait().max(self.writes.wait());
        if !wait.is_zero() {
            return Ok(wait.min(next_deadline));
        }

        if !intact && !published.conditions.is_empty() {
            self.repairs.acquire();
            let fight = !self.repairs.wait().is_zero();
            let what = if fight {
                "another writer keeps changing the status; repairs are slowed down"
            } else {
                "repairing the status"
            };
            tracing::warn!("{what}");
        }
        self.writes.acquire();
        merged.state.ledger.written_at = Some(now);
        let state = Arc::new(std::mem::take(&mut merged.state));
        let written = self.store.write(&live, state.over(&live.status)).await.inspect_err(|error| {
            if error.failure == Failure::Unreachable {
                self.unsure = true;
                self.unanswered.add(&live, state.clone());
            }
        })?;
        self.details = RateLimiter::new(1, DETAIL_EVERY);
        self.details.acquire();
        self.backoff.reset();
        self.unanswered = UnconfirmedWrites::default();
        // Taken as intact even if the server dropped a field: writing it again would not help.
        (self.live, self.intact, self.unsure) = (Live::Present(Arc::new(written)), Some(true), false);
        self.announce(&inputs, &merged, state, true);
        Ok(merged.deadline.map_or(LONGEST_REST, |deadline| until(self.shared.now(), deadline)))
    }

    fn poll_watch(&mut self) {
        let update = self.store.poll_watch();
        self.watch_is_down = matches!(update, WatchUpdate::Unreachable);
        let WatchUpdate::Seen { object, relisted } = update else { return };
        let order = |stored: &Stored| stored.resource_version.parse::<u128>().ok();
        self.live = match (&self.live, object) {
            (Live::Unknown, _) | (Live::Absent, None) => return,
            (Live::Present(known), Some(seen)) if known.resource_version == seen.resource_version => return,
            (Live::Present(known), Some(seen)) => match order(known).zip(order(&seen)) {
                Some((known, newer)) if newer > known => Live::Present(seen),
                // The echo of an earlier write.
                Some(_) if !relisted => return,
                _ => Live::Unknown,
            },
            _ => Live::Unknown,
        };
        self.intact = None;
    }

    /// The stored object, once it exists and is ours.
    async fn own(&mut self) -> Result<Option<Arc<Stored>>, ApiError> {
        let ours = self.owner.annotation(&self.shared.name);
        let ownership = loop {
            let stored = match &self.live {
                Live::Unknown => self.store.read().await?,
                Live::Absent if lock(&self.shared.inputs).stays_deleted => break Ownership::Gone,
                Live::Absent => {
                    tokio::time::sleep(self.repairs.wait()).await;
                    Some(self.store.create(&ours).await?)
                }
                Live::Present(live) => match &live.owner {
                    Some(owner) if *owner == ours => return Ok(Some(live.clone())),
                    None if self.owner == Owner::Library => {
                        tokio::time::sleep(self.repairs.wait()).await;
                        self.repairs.acquire();
                        Some(self.store.claim(live, &ours).await?)
                    }
                    other => break Ownership::Taken(other.clone()),
                },
            };
            (self.live, self.intact) =
                (stored.map_or(Live::Absent, |stored| Live::Present(Arc::new(stored))), None);
        };
        self.shared.published.send_if_modified(|snapshot| {
            let changed = snapshot.ownership != ownership;
            if let (true, Ownership::Taken(owner)) = (changed, &ownership) {
                tracing::error!(?owner, "the ClusterOperator is someone else's, and is left alone");
            }
            snapshot.ownership = ownership;
            changed
        });
        Ok(None)
    }

    fn continue_from(&mut self, live: &Stored) -> Arc<State> {
        let known = match &self.published {
            Some(known) if self.unsure && self.intact.is_none() => self.unanswered.last_landed(known, live),
            known => known.clone(),
        };
        let state = known.unwrap_or_else(|| {
            let (state, unreadable) = State::restore(&live.status);
            if let Some(error) = unreadable {
                tracing::warn!(error = ?error.to_string(), "the ledger is unreadable, and is being rebuilt");
            }
            Arc::new(state)
        });
        if self.published.replace(state.clone()).is_none() {
            self.hold_until = Instant::now() + FIRST_REPORTS;
        }
        self.shared.published.send_if_modified(|snapshot| {
            snapshot.state.get_or_insert_with(|| state.clone());
            std::mem::replace(&mut snapshot.ownership, Ownership::Ours) != Ownership::Ours
        });
        state
    }

    fn inputs(&self) -> (Inputs, Timestamp) {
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

    fn announce(&mut self, inputs: &Inputs, merged: &Merged, state: Arc<State>, wrote: bool) {
        let revision = inputs.goal.as_ref().map(|goal| goal.revision);
        self.published = Some(state.clone());
        let mut next = self.shared.snapshot();
        for new in &state.conditions {
            let old = next.state.as_ref().and_then(|old| old.condition(&new.type_));
            let moved = old.is_some_and(|old| old.status != new.status);
            *next.transitions.entry(new.type_.clone()).or_default() += u64::from(moved);
            if moved {
                tracing::info!(condition = new.type_, status = new.status, reason = new.reason, detail = ?new.message, "a condition changed");
            }
        }
        next.writes.ok += u64::from(wrote);
        (next.state, next.verified) = (Some(state), true);
        (next.answered, next.rolled_out) =
            (revision.filter(|_| merged.answered), revision.filter(|_| merged.rolled_out));
        if merged.answered {
            (next.ready_workloads, next.desired_workloads) = (merged.tally.ready, merged.tally.desired);
        }
        self.shared.published.send_if_modified(|snapshot| std::mem::replace(snapshot, next) != *snapshot);
    }
}
