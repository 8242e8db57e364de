//! One config's part of the budget, and the slots that it holds.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::lane::Slots;
use super::queue::ShareId;
use super::{Budget, Lane};

/// Work that takes longer makes room for the next, so that what is behind it need not wait for its timeout.
pub const SLOW_AFTER: Duration = Duration::from_millis(500);

/// What one config, mirror or gate, or the lists of one API group, takes its slots with. Clones count as one.
#[derive(Clone)]
pub struct Share {
    pub(super) budget: Budget,
    pub(super) id: ShareId,
}

impl Share {
    /// Runs the future that `start` makes, once it is this share's turn. It must make one request at a time, and take
    /// no other slot of the lane. Its deadlines begin after the wait.
    pub async fn run<F: Future>(&self, lane: Lane, start: impl FnOnce() -> F) -> F::Output {
        self.slot(lane).await.run(start).await
    }

    /// A slot, if there is no need to wait for it.
    pub fn try_slot(&self, lane: Lane) -> Option<Slot> {
        let is_taken = self.budget.queue(lane).try_take(self.id);
        is_taken.then(|| Slot::new(self.clone(), lane))
    }

    /// Waits for a slot. The slots of one share and lane are given in the order of these calls.
    pub async fn slot(&self, lane: Lane) -> Slot {
        let granted = {
            let mut queue = self.budget.queue(lane);
            (!queue.try_take(self.id)).then(|| queue.join(self.id))
        };
        if let Some(granted) = granted {
            let (mut place, since) = (PlaceInQueue { share: self, lane, granted }, Instant::now());
            // The queue drops no sender whose receiver is alive.
            let _ = (&mut place.granted).await;
            self.budget.note_wait(lane, since.elapsed());
        }
        Slot::new(self.clone(), lane)
    }
}

struct PlaceInQueue<'a> {
    share: &'a Share,
    lane: Lane,
    granted: oneshot::Receiver<()>,
}

impl Drop for PlaceInQueue<'_> {
    /// Gives back a slot that was granted just as its waiter gave up.
    fn drop(&mut self) {
        self.granted.close();
        if self.granted.try_recv().is_ok() {
            drop(Slot::new(self.share.clone(), self.lane));
        }
    }
}

/// The right to one request at a time, until it is dropped.
pub struct Slot {
    share: Share,
    lane: Lane,
    held: Slots,
}

impl Slot {
    fn new(share: Share, lane: Lane) -> Self {
        Self { share, lane, held: Slots { quick: 1, total: 1 } }
    }

    /// Runs the future that `start` makes. It is boxed, so that a task which waits or idles has no memory for it.
    pub async fn run<F: Future>(mut self, start: impl FnOnce() -> F) -> F::Output {
        let mut work = Box::pin(start());
        if let Ok(output) = timeout(SLOW_AFTER, &mut work).await {
            return output;
        }
        let quick = Slots { quick: std::mem::take(&mut self.held.quick), total: 0 };
        self.share.budget.queue(self.lane).give_back(self.share.id, quick);
        work.await
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.share.budget.queue(self.lane).give_back(self.share.id, self.held);
    }
}
