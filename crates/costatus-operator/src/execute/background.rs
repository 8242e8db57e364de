//! The requests about single objects, which may outlast the reconcile that starts them.
//!
//! A webhook that hangs makes each write take many seconds. If a reconcile waited for all of them, it would publish
//! no failure and repair nothing meanwhile. So it waits only for a moment, and reports the rest as pending. A task
//! that ends later wakes the reconciler, and the next reconcile takes its result.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use costatus_core::config::ObjectId;
use costatus_core::plan::Attempt;
use costatus_kube::{Lane, SLOW_AFTER, Share, Wake};
use futures::channel::mpsc;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// How long one reconcile waits for slow applies, and again for slow prunes.
pub(super) const PATIENCE: Duration = Duration::from_millis(1500);
/// How long it waits for one stage whose tasks are quick, and many. Each further reconcile stores the record again.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(PartialEq)]
enum Speed {
    Quick,
    Slow,
}

/// What a task sends as it ends.
struct Ended<T> {
    id: ObjectId,
    result: std::thread::Result<T>,
    speed: Speed,
}

struct Task {
    /// Set by whichever comes first: the task as it starts its requests, or [`Background::drop_queued`].
    is_decided: Arc<AtomicBool>,
    _abort: AbortOnDropHandle<()>,
}

/// At most one task for each object, and the results that have not been taken yet.
pub(super) struct Background<T> {
    share: Share,
    tasks: HashMap<ObjectId, Task>,
    results: HashMap<ObjectId, T>,
    /// The objects whose results have come since [`Self::poll_ended`] was last called.
    ended: Vec<ObjectId>,
    /// Every config has this channel. Unlike tokio's, it keeps room for only one message, and that is boxed.
    sender: mpsc::UnboundedSender<Box<Ended<T>>>,
    receiver: mpsc::UnboundedReceiver<Box<Ended<T>>>,
    wake: Wake,
}

impl<T: Send + 'static> Background<T> {
    pub fn new(share: Share, wake: Wake) -> Self {
        let (sender, receiver) = mpsc::unbounded();
        let (tasks, results) = Default::default();
        Self { share, tasks, results, ended: Vec::new(), sender, receiver, wake }
    }

    /// Whether the object has a task, or a result that has not been taken.
    pub fn has(&self, id: &ObjectId) -> bool {
        self.tasks.contains_key(id) || self.results.contains_key(id)
    }

    /// Queues the requests about one object. Each kind of attempt runs in the order of these calls.
    pub fn start(&mut self, id: ObjectId, attempt: Attempt, work: impl Future<Output = T> + Send + 'static) {
        let lane = match attempt {
            Attempt::Change => Lane::Change,
            Attempt::Repair => Lane::Repair,
            Attempt::Retry => Lane::Retry,
        };
        let is_decided = Arc::new(AtomicBool::new(false));
        let task = {
            let (share, id, is_decided) = (self.share.clone(), id.clone(), is_decided.clone());
            let (sender, wake) = (self.sender.clone(), self.wake.clone());
            async move {
                let slot = share.slot(lane).await;
                if is_decided.swap(true, Ordering::SeqCst) {
                    return;
                }
                let started = Instant::now();
                let result = slot.run(|| AssertUnwindSafe(work).catch_unwind()).await;
                let speed = if started.elapsed() < SLOW_AFTER { Speed::Quick } else { Speed::Slow };
                // If the receiver is gone, so is the reconciler.
                let _ = sender.unbounded_send(Box::new(Ended { id, result, speed }));
                wake.notify_one();
            }
        };
        let abort = AbortOnDropHandle::new(tokio::spawn(task.in_current_span()));
        self.tasks.insert(id, Task { is_decided, _abort: abort });
    }

    /// Drops the tasks that have made no request yet. They were queued for a plan that may no longer hold.
    pub fn drop_queued(&mut self) {
        self.tasks.retain(|_, task| task.is_decided.swap(true, Ordering::SeqCst));
    }

    /// Waits until none of `ids` has a task. It gives up once `patience` is used up, and time in which quick tasks
    /// keep ending uses none.
    pub async fn wait_for(&mut self, ids: impl Iterator<Item = &ObjectId>, patience: &mut Duration) {
        let (mut deadline, latest) = (Instant::now() + *patience, Instant::now() + LONGEST_WAIT);
        for id in ids {
            while self.tasks.contains_key(id)
                && let Ok(Some(ended)) = timeout_at(deadline, self.receiver.next()).await
            {
                if ended.speed == Speed::Quick {
                    deadline = deadline.max(latest.min(Instant::now() + SLOW_AFTER));
                }
                self.take_in(*ended);
            }
        }
        *patience = deadline.saturating_duration_since(Instant::now());
    }

    /// The result of the object's task, if that has ended.
    pub fn take(&mut self, id: &ObjectId) -> Option<T> {
        self.results.remove(id)
    }

    /// Drops the results that `is_current` refuses.
    pub fn retain(&mut self, is_current: impl Fn(&ObjectId, &T) -> bool) {
        self.receive();
        self.results.retain(|id, result| is_current(id, result));
    }

    /// Whether a task has ended since the last call, and its result has not been taken.
    pub fn poll_ended(&mut self) -> bool {
        self.receive();
        self.tasks.shrink_to_fit();
        self.results.shrink_to_fit();
        std::mem::take(&mut self.ended).iter().any(|id| self.results.contains_key(id))
    }

    fn receive(&mut self) {
        while let Ok(ended) = self.receiver.try_recv() {
            self.take_in(*ended);
        }
    }

    /// A panic in a task becomes the reconciler's, which is supervised.
    fn take_in(&mut self, Ended { id, result, .. }: Ended<T>) {
        self.tasks.remove(&id);
        self.ended.push(id.clone());
        self.results.insert(id, result.unwrap_or_else(|panic| resume_unwind(panic)));
    }
}

#[cfg(test)]
mod tests {
    use costatus_kube::Budget;

    use super::*;

    /// One config's half of the quick slots.
    const AT_ONCE: usize = 8;

    fn id(name: impl std::fmt::Display) -> ObjectId {
        ObjectId { name: name.to_string(), ..ObjectId::default() }
    }

    async fn wait(background: &mut Background<()>, id: &ObjectId, mut patience: Duration) -> Option<()> {
        background.wait_for([id].into_iter(), &mut patience).await;
        background.take(id)
    }

    fn hanging(count: usize, attempt: Attempt) -> Background<()> {
        let mut background = Background::new(Budget::default().share(), Wake::default());
        (0..count).for_each(|at| background.start(id(at), attempt, std::future::pending()));
        background
    }

    #[tokio::test(start_paused = true)]
    async fn a_repair_waits_for_no_other_kind_of_attempt() {
        for attempt in [Attempt::Change, Attempt::Retry] {
            let mut background = hanging(1000, attempt);
            background.start(id("repair"), Attempt::Repair, async {});
            assert!(wait(&mut background, &id("repair"), Duration::from_millis(1)).await.is_some());
        }
    }

    #[tokio::test(start_paused = true)]
    async fn slow_tasks_make_room_up_to_a_limit() {
        for (hung, gets_its_turn) in [(80, true), (128, false)] {
            let mut background = hanging(hung, Attempt::Change);
            background.start(id("last"), Attempt::Change, async {});
            assert_eq!(
                wait(&mut background, &id("last"), Duration::from_secs(9)).await.is_some(),
                gets_its_turn
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_tasks_that_have_not_started_are_dropped() {
        let mut background = hanging(AT_ONCE + 1, Attempt::Change);
        wait(&mut background, &id(0), Duration::from_millis(1)).await;
        background.drop_queued();
        assert!(background.has(&id(AT_ONCE - 1)) && !background.has(&id(AT_ONCE)));
    }
}
