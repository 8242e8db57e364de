//! Locking that a failed test does not poison.

/// Locks a mutex even after a holder panicked: one failed test must not fail all that share its cluster.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
