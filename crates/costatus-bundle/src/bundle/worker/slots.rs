//! Bounds how many workers run at once. The operator renders all of its configs together when it starts.

use std::sync::{Condvar, Mutex, PoisonError};

/// Enough that a template which spins holds up no other, and few enough to bound the workers' memory.
const MAX_WORKERS: usize = 4;

pub(super) static WORKERS: Slots = Slots::new(MAX_WORKERS);

pub(super) struct Slots {
    free: Mutex<usize>,
    freed: Condvar,
}

impl Slots {
    pub(super) const fn new(count: usize) -> Self {
        Self { free: Mutex::new(count), freed: Condvar::new() }
    }

    /// Blocks until a slot is free.
    pub(super) fn acquire(&self) -> Slot<'_> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Slot(self)
    }
}

/// The right to run one worker, until it is dropped.
pub(super) struct Slot<'a>(&'a Slots);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}
