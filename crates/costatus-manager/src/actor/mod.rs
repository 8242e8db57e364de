//! The one writer of an output. Each output has an actor of its own, so one that fails or hangs holds up no other.
//!
//! Each turn starts afresh from the last status that is known to have landed. Nothing is queued, so a write
//! that fails can't come back stale. `live.rs` knows what is stored, `next_status.rs` what should be, and this file
//! decides when to write.

mod live;
mod next_status;
mod other_writer;
mod primary;
#[cfg(test)]
mod simulation;
mod slots;
mod store;
mod unconfirmed_writes;

use std::sync::Arc;
use std::time::Duration;

use costatus_core::output::{Content, OutputStatus};
use costatus_core::status::Change;
use costatus_kube::status_writer::{Pacer, Urgency};
use costatus_kube::{ApiError, Backoff, Failure, RateLimiter, Slot, Wake, lock};
use live::{Comparison, Live};
use next_status::Next;
use other_writer::OtherWriter;
pub(crate) use primary::{Merge, Primary};
pub(crate) use store::{Claim, Packed, Store, Stored, WatchUpdate};
use tokio::time::{Instant, sleep, timeout_at};
use unconfirmed_writes::UnconfirmedWrites;

use crate::published::{Ownership, Published};
use crate::shared::Shared;

/// Bounds how long a step of the clock goes unnoticed while a timer runs.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// With no timer, every change wakes the actor. A turn for nothing is what an idle process spends its time on.
const IDLE_WAIT: Duration = Duration::from_mins(5);
const HEARTBEAT_EVERY: Duration = Duration::from_secs(30);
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

/// How a turn has ended, and how long to wait if nothing happens.
enum Turn {
    UpToDate(Duration),
    WriteLater(Duration),
    /// The write is due, and the budget has no slot for it. The next turn has one, and merges afresh.
    NeedsSlot,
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
    /// The latest resourceVersion that the object has had. A read of an earlier one shows a restore.
    latest_version: String,
    /// The count of restores that this actor's memory is from.
    restores: u64,
    /// A slot that was waited for, until the end of the next turn.
    slot: Option<Slot>,
    differs_from_other_writer_since: Option<Instant>,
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
    pub fn new(shared: Arc<Shared>, role: Role, store: impl FnOnce(&Wake) -> S) -> Box<Self> {
        let wake = if role == Role::Primary { shared.wake.clone() } else { shared.primary.add_follower() };
        shared.published.send_modify(|published| published.set_output(S::NAME, None));
        Box::new(Self {
            store: store(&wake),
            restores: shared.restores.count(),
            shared,
            role,
            wake,
            live: Live::Unknown,
            read_at: Instant::now(),
            latest_version: String::new(),
            slot: None,
            differs_from_other_writer_since: None,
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
        })
    }

    /// Returns once the manager is stopping, and the last reports have been written.
    pub async fn run(mut self: Box<Self>) {
        loop {
            self.begin_turn();
            // Boxed, so that an idle actor does not hold the memory for a turn.
            let turn = Box::pin(self.turn()).await;
            self.slot = None;
            match turn {
                Ok(Turn::UpToDate(_)) if self.is_last_turn => break,
                Ok(Turn::UpToDate(wait) | Turn::WriteLater(wait)) => {
                    self.set_error(None);
                    self.wait(wait).await;
                }
                Ok(Turn::NeedsSlot) => self.slot = Some(self.wait_for_slot().await),
                Err(failed) => sleep(self.on_failure(failed)).await,
            }
        }
        self.set_error(None);
        self.as_primary(Primary::set_stopped);
    }

    fn begin_turn(&mut self) {
        self.set_heartbeat(Some(Instant::now()));
        self.forget_if_restored();
        let inputs = lock(&self.shared.inputs);
        self.is_last_turn =
            inputs.is_stopping && (self.role == Role::Primary || self.shared.primary.is_finished());
    }

    async fn wait(&mut self, most: Duration) {
        let sources = self.landed.iter().flat_map(|landed| landed.state.ledger.sources.values());
        let findings = sources.map(|source| source.findings.len()).sum::<usize>();
        let pause = PAUSE_FOR_EACH_FINDING.saturating_mul(findings.try_into().unwrap_or(u32::MAX));
        let pause = pause.min(Duration::from_secs(1));
        let end = Instant::now() + most;
        if pause >= SHORTEST_PAUSE && self.is_merging() {
            sleep(pause).await;
        }
        loop {
            let next =
                if self.role == Role::Primary { end.min(Instant::now() + HEARTBEAT_EVERY) } else { end };
            if timeout_at(next, self.wake.notified()).await.is_ok() || next == end {
                return;
            }
            self.set_heartbeat(Some(Instant::now()));
        }
    }

    /// Works out the status, and writes it if it differs and its time has come.
    async fn turn(&mut self) -> Result<Turn, Failed> {
        if let Some(wait) = self.wait_for_the_primary() {
            return Ok(Turn::WriteLater(wait.min(LONGEST_WAIT)));
        }
        let idle_wait = self.poll_watch();
        let Some((live, comparison)) = self.ensure_owned().await? else {
            return Ok(Turn::UpToDate(LONGEST_WAIT));
        };
        let landed = self.continue_from(&live, comparison);
        let intact = match comparison {
            Comparison::NotMade => live.status.shows(&landed),
            known => known == Comparison::Intact,
        };
        self.live.set_comparison(if intact { Comparison::Intact } else { Comparison::Altered });

        let Next { merge, now, valid_for } = self.next_status(&landed.state);
        let (valid_for, began) = (valid_for.map_or(idle_wait, |it| it.min(LONGEST_WAIT)), Instant::now());
        let Some(mut merge) = merge else { return Ok(Turn::WriteLater(valid_for)) };
        merge.basis.fields = self.store.fields(|| Published::of(&merge));
        let mut content = Content {
            state: merge.basis.state.clone(),
            with_ledger: self.role == Role::Primary && S::Status::CAN_HOLD_LEDGER,
            summary: live.status.summarize(&merge.basis, &landed.summary, now),
        };
        let other_writer = if intact {
            OtherWriter::None
        } else {
            self.compare_with_other_writer(&live.status, &landed, &content)
        };
        let wait = match other_writer {
            OtherWriter::None => self.wait_before_writing(&content, &landed, &live.status, intact),
            OtherWriter::Differs(patience) => self
                .wait_before_writing(&content, &landed, &live.status, intact)
                .map(|wait| wait.max(patience)),
            OtherWriter::Agrees(theirs) => {
                content = *theirs;
                merge.basis.state = content.state.clone();
                None
            }
        };
        match wait {
            None => self.live.set_comparison(Comparison::Intact),
            Some(Duration::ZERO) => {
                let Some(slot) = self.try_slot() else { return Ok(Turn::NeedsSlot) };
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
                slot.run(|| self.write(&live, &content)).await.map_err(Failed::Write)?;
            }
            Some(wait) => return Ok(Turn::WriteLater(wait.min(valid_for))),
        }
        self.landed = Some(content);
        self.differs_from_other_writer_since = None;
        self.announce(merge, wait.is_some().into());
        Ok(Turn::UpToDate(valid_for.saturating_sub(began.elapsed())))
    }

    /// `None` if there is nothing to write. `intact` says whether `live` still shows `landed`.
    fn wait_before_writing(
        &self,
        content: &Content,
        landed: &Content,
        live: &S::Status,
        intact: bool,
    ) -> Option<Duration> {
        match (content.change_from(landed), intact) {
            (Change::None, true) => None,
            _ if !content.with_ledger && live.shows(content) => None,
            _ if self.is_last_turn => Some(Duration::ZERO),
            (Change::Major, _) => Some(self.pacer.wait(Urgency::Prompt)),
            (_, true) => Some(self.pacer.wait(Urgency::Detail)),
            (_, false) => Some(self.pacer.wait(Urgency::Prompt).max(self.repairs.wait())),
        }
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
        self.latest_version.clone_from(&written.resource_version);
        // Taken as intact even if the server dropped a field: writing it again would not help.
        self.live = Live::Present(Arc::new(Packed::new(&written)), Comparison::Intact);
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
        if error.failure.is_unanswered() && self.is_merging() {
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
        self.shared.published.send_modify(|published| published.set_output(S::NAME, message));
        self.last_error = error;
    }
}
