//! Who gets the next slot of one lane.
//!
//! The shares that wait take turns, so a bundle of 2,000 objects delays another config by one request at most. And a
//! share may take a slot only while it holds fewer than are free. So one that hangs gets half of the lane, two get a
//! third each, and some slots stay free for the others.

use std::collections::{HashMap, VecDeque};

use tokio::sync::oneshot;

use super::lane::Slots;

pub(super) type ShareId = u64;

pub(super) struct Queue {
    limits: Slots,
    used: Slots,
    /// Only the shares that hold a slot or wait for one.
    shares: HashMap<ShareId, ShareState>,
    /// The shares that wait, the next one first.
    turns: VecDeque<ShareId>,
}

#[derive(Default)]
struct ShareState {
    held: Slots,
    waiting: VecDeque<oneshot::Sender<()>>,
}

impl Queue {
    pub fn new(limits: Slots) -> Self {
        Self { limits, used: Slots::default(), shares: HashMap::new(), turns: VecDeque::new() }
    }

    pub fn in_use(&self) -> usize {
        self.used.total
    }

    pub fn waiting(&self) -> usize {
        let all = self.shares.values().flat_map(|share| &share.waiting);
        all.filter(|waiter| !waiter.is_closed()).count()
    }

    /// Takes a slot if the share may have one now. That is fair: a share waits only while it may not have one.
    pub fn try_take(&mut self, id: ShareId) -> bool {
        let may_take = self.may_take(id);
        if may_take {
            self.take(id);
        }
        may_take
    }

    /// The receiver gets a message once a slot has been taken for it.
    pub fn join(&mut self, id: ShareId) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        let waiting = &mut self.shares.entry(id).or_default().waiting;
        if waiting.is_empty() {
            self.turns.push_back(id);
        }
        waiting.push_back(sender);
        receiver
    }

    /// Takes back these slots of the share, and hands out all that can be.
    pub fn give_back(&mut self, id: ShareId, slots: Slots) {
        let held = self.shares.get_mut(&id).map(|share| &mut share.held);
        for count in held.into_iter().chain([&mut self.used]) {
            count.quick -= slots.quick;
            count.total -= slots.total;
        }
        self.forget_if_idle(id);
        while self.used.quick < self.limits.quick
            && let Some(next) = self.turns.iter().position(|id| self.may_take(*id))
            && let Some(id) = self.turns.remove(next)
        {
            self.serve(id);
        }
    }

    fn may_take(&self, id: ShareId) -> bool {
        let held = self.shares.get(&id).map(|share| share.held).unwrap_or_default();
        held.quick < self.limits.quick - self.used.quick && held.total < self.limits.total - self.used.total
    }

    fn take(&mut self, id: ShareId) {
        for count in [&mut self.shares.entry(id).or_default().held, &mut self.used] {
            count.quick += 1;
            count.total += 1;
        }
    }

    /// Gives a slot to the share's first waiter that has not given up.
    fn serve(&mut self, id: ShareId) {
        let waiting = &mut self.shares.entry(id).or_default().waiting;
        let is_served = std::iter::from_fn(|| waiting.pop_front()).any(|waiter| waiter.send(()).is_ok());
        if !waiting.is_empty() {
            self.turns.push_back(id);
        }
        if is_served {
            self.take(id);
        }
        self.forget_if_idle(id);
    }

    fn forget_if_idle(&mut self, id: ShareId) {
        if self.shares.get(&id).is_some_and(|share| share.held.total == 0 && share.waiting.is_empty()) {
            self.shares.remove(&id);
        }
    }
}
