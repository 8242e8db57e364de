//! File I/O and rendering, off the async workers.

use costatus_kube::{Lane, Share};
use tokio::task::{JoinError, spawn_blocking};

/// Runs `work` on a thread that may block, once it is the turn of `share`. A panic in it becomes the caller's.
pub(crate) async fn run<T: Send + 'static>(share: &Share, work: impl FnOnce() -> T + Send + 'static) -> T {
    match share.run(Lane::Files, || spawn_blocking(work)).await.map_err(JoinError::try_into_panic) {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
