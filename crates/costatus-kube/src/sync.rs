//! Locks and wake-ups between tasks.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Tells a task to read its inputs again. It carries no data, so the task has one code path.
pub type Wake = Arc<tokio::sync::Notify>;

/// Waits for a wake-up, but no longer than `most`.
pub async fn wait_for_wake(wake: &Wake, most: Option<Duration>) {
    match most {
        Some(most) => drop(tokio::time::timeout(most, wake.notified()).await),
        None => wake.notified().await,
    }
}

/// Locks even a poisoned mutex, because one task's panic must not stop every other task.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
