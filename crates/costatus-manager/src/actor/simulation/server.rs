//! A simulated API server for the actor: one stored object, the faults to inject, and the checks of
//! each write against the model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::holders::{Holder, Transition};
use super::model::{Durable, Model};
use crate::actor::store::{Claim, Packed, Store, Stored, WatchUpdate};
use costatus_kube::Wake;
use costatus_kube::lock;
use costatus_kube::{ApiError, Failure};

const LATENCY: Duration = Duration::from_millis(5);

/// A fault that is injected into one write.
#[derive(Clone, Copy)]
pub enum WriteFault {
    Fail,
    LoseAnswer,
    /// It gets no answer, and lands just before the next write.
    LandLate,
    /// Another writer adds a condition of its own just before.
    Conflict,
}

/// What someone else does to the stored object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tampering {
    Delete,
    Wipe,
    GarbleLedger,
    FlipConditions,
}

impl Tampering {
    pub const ALL: [Self; 4] = [Self::Delete, Self::Wipe, Self::GarbleLedger, Self::FlipConditions];

    pub fn leaves_nothing(self) -> bool {
        matches!(self, Self::Delete | Self::Wipe)
    }
}

pub struct Server<H> {
    pub origin: Instant,
    pub write_faults: Vec<WriteFault>,
    /// Tampering that follows the next unanswered write, before the actor can read the object.
    pub pending_tampering: Option<Tampering>,
    pub late_write: Option<(H, Durable)>,
    pub violations: Vec<String>,
    pub writes: u64,
    model: Model,
    object: Option<Stored<H>>,
    revision: u64,
    unseen: bool,
    wake: Wake,
    last_landed: Vec<Transition>,
    foreign: usize,
}

impl<H: Holder> Server<H> {
    pub fn new(origin: Instant) -> Self {
        let (write_faults, violations, model, wake, last_landed) = Default::default();
        Self {
            origin,
            write_faults,
            pending_tampering: None,
            late_write: None,
            violations,
            writes: 0,
            model,
            object: H::made_again(0).map(|status| Stored {
                resource_version: "0".into(),
                owner: None,
                status,
            }),
            revision: 0,
            unseen: false,
            wake,
            last_landed,
            foreign: 0,
        }
    }

    pub fn restart(&mut self, version: u8, wake: Wake) {
        self.model.restart(version);
        self.wake = wake;
    }

    pub fn with_model(&mut self, change: impl FnOnce(&mut Model, Duration)) {
        change(&mut self.model, self.origin.elapsed());
    }

    pub fn tamper(&mut self, how: Tampering) {
        let mut object = self.object.take();
        if how.leaves_nothing() {
            self.foreign = 0;
        }
        match (how, object.as_mut().map(|object| &mut object.status)) {
            (Tampering::Delete, _) => {
                object = H::made_again(self.revision + 1).map(|status| Stored { status, ..Stored::default() })
            }
            (Tampering::Wipe, Some(status)) => status.wipe(),
            (Tampering::GarbleLedger, Some(status)) => status.garble_ledger(),
            (Tampering::FlipConditions, Some(status)) => status.flip_conditions(),
            (_, None) => {}
        }
        self.put(object);
    }

    pub fn check_settled(&mut self) {
        let now = self.origin.elapsed();
        let stored = self.object.as_ref().map(|object| object.status.view());
        // A timer that ended a moment ago may change only the message, which is allowed two seconds.
        let moments = (0..=25).map(|tenths| now.saturating_sub(Duration::from_millis(100 * tenths)));
        if !moments
            .into_iter()
            .any(|moment| stored.as_ref() == Some(&H::expected(self.model.expect(moment).0)))
        {
            self.violations
                .push(format!("at rest at {now:?}: {stored:?}, not {:?}", self.model.expect(now).0));
        }
    }

    fn put(&mut self, object: Option<Stored<H>>) {
        self.revision += 1;
        self.object = object.map(|object| Stored { resource_version: self.revision.to_string(), ..object });
        self.unseen = true;
        self.wake.notify_one();
    }

    fn write(&mut self, over: &Stored<H>, status: H) -> Result<Stored<H>, Failure> {
        if let Some((status, durable)) = self.late_write.take() {
            self.land(status, durable);
            self.apply_pending_tampering();
        }
        let fault = self.write_faults.pop();
        if let (Some(WriteFault::Conflict), Some(mut object)) = (fault, self.object.clone()) {
            self.foreign += 1;
            object.status.add_condition(&format!("Foreign{}", self.foreign));
            self.put(Some(object));
        }
        let stored = self.object.clone().ok_or(Failure::NotFound)?;
        // If the status is then deleted or wiped, the actor can't tell a failed write from one that landed,
        // so this one lands.
        if matches!(fault, Some(WriteFault::Fail))
            && !self.pending_tampering.is_some_and(Tampering::leaves_nothing)
        {
            return Err(Failure::Unreachable);
        } else if stored.resource_version != over.resource_version {
            return Err(Failure::Conflict);
        }
        let durable = self.check(&status);
        if matches!(fault, Some(WriteFault::LandLate)) {
            self.late_write = Some((status, durable));
        } else {
            self.land(status, durable);
        }
        self.object.clone().filter(|_| fault.is_none()).ok_or(Failure::Unreachable)
    }

    fn land(&mut self, status: H, durable: Durable) {
        self.model.durable = durable;
        self.last_landed = status.transitions();
        self.writes += 1;
        self.put(self.object.clone().map(|stored| Stored { status, ..stored }));
    }

    fn apply_pending_tampering(&mut self) {
        if let Some(how) = self.pending_tampering.take() {
            self.tamper(how);
        }
    }

    fn check(&mut self, status: &H) -> Durable {
        let now = self.origin.elapsed();
        let (expected, durable) = self.model.expect(now);
        let (expected, conditions) = (H::expected(expected), status.transitions());
        if status.view() != expected {
            self.violations.push(format!("a write at {now:?}: {:?}, not {expected:?}", status.view()));
        }
        if conditions.len() != H::OURS + self.foreign {
            self.violations.push(format!("a write at {now:?} lost a condition: {conditions:?}"));
        }
        for (old, new) in self.last_landed.iter().zip(&conditions).take(H::OURS) {
            let ((_, was_true, old_time), (_, is_true, new_time)) = (old, new);
            let at = if was_true == is_true { old_time.as_second() } else { now.as_secs().cast_signed() };
            if new_time.as_second() != at {
                self.violations.push(format!("a write at {now:?} went from {old:?} to {new:?}"));
            }
        }
        durable
    }
}

pub struct SimulatedStore<H>(pub Arc<Mutex<Server<H>>>);

async fn answer<T>(outcome: Result<T, Failure>) -> Result<T, ApiError> {
    sleep(LATENCY).await;
    outcome.map_err(|failure| ApiError { failure, message: "simulated".into() })
}

impl<H: Holder> Store for SimulatedStore<H> {
    type Status = H;

    const NAME: &'static str = "Simulated";

    fn poll_watch(&mut self) -> WatchUpdate<H> {
        let mut server = lock(&self.0);
        if std::mem::take(&mut server.unseen) {
            WatchUpdate::Seen {
                object: server.object.as_ref().map(Packed::new).map(Arc::new),
                relisted: false,
            }
        } else {
            WatchUpdate::Nothing
        }
    }

    fn read(&mut self) -> impl Future<Output = Result<Option<Stored<H>>, ApiError>> {
        answer(Ok(lock(&self.0).object.clone()))
    }

    fn claim(&self, live: Option<&Stored<H>>) -> Claim {
        H::claim(live)
    }

    fn take(&mut self, _: Option<&Stored<H>>) -> impl Future<Output = Result<Option<Stored<H>>, ApiError>> {
        let mut server = lock(&self.0);
        let exists = server.object.is_some();
        if !exists {
            server.put(Some(Stored { owner: Some("library/sim".to_owned()), ..Stored::default() }));
        }
        answer(if exists { Err(Failure::Conflict) } else { Ok(server.object.clone()) })
    }

    fn write(&mut self, over: &Stored<H>, status: H) -> impl Future<Output = Result<Stored<H>, ApiError>> {
        let mut server = lock(&self.0);
        let outcome = server.write(over, status);
        if outcome == Err(Failure::Unreachable) && server.late_write.is_none() {
            server.apply_pending_tampering();
        }
        answer(outcome)
    }
}
