//! A source's voice, and what happens when its task dies.

use std::any::Any;
use std::fmt::{self, Display};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::Finding;
use costatus_core::status::{Fault, Report};
use futures::FutureExt;
use tokio::time::Instant;

use crate::api::{ApiError, Failure};
use crate::board::{Board, lock};
use crate::retry::Backoff;

/// A program that is shutting down drops its reporters too, and that is no failure.
const DROPPED_GRACE: Duration = Duration::from_secs(5);

/// The only way to change one source's findings. No method blocks, or waits for the API server.
///
/// Keep it for as long as the source lives. If it is dropped, the source keeps its last findings and gains
/// `InternalError`: at once in a panic, and otherwise after 5 seconds.
pub struct Reporter {
    board: Arc<Board>,
    source: String,
    supervised: bool,
}

impl Reporter {
    pub(crate) fn new(board: Arc<Board>, source: &str) -> Self {
        Self { board, source: source.to_owned(), supervised: false }
    }

    /// Replaces the source's whole previous report. No findings means healthy.
    pub fn report(&self, findings: impl IntoIterator<Item = Finding>) {
        self.send(Report { findings: findings.into_iter().collect(), ..Report::default() });
    }

    /// Says that the source can't read its input. Its last findings stand, none that is inside its grace
    /// matures, and `WatchError` follows after the error timeout. The next report ends this.
    pub fn unreadable(&self, cause: impl Display) {
        let cause = cause.to_string();
        self.fail(|grace| Fault::Unreadable(cause, grace));
    }

    /// Like [`Self::unreadable`], for a request that the API server did not answer; call it after each failed
    /// attempt. It becomes `WatchError` only if it goes on while the StatusManager does get answers.
    pub fn unreachable(&self, cause: impl Display) {
        let cause = cause.to_string();
        self.fail(|grace| Fault::Unreachable(cause, grace));
    }

    #[doc(hidden)]
    pub fn send(&self, report: Report) {
        self.board.speak(&self.source, |voice, _, now| voice.report(report, now));
    }

    #[doc(hidden)]
    pub fn send_in_part(&self, report: Report, unanswered: &ApiError) {
        self.board.speak(&self.source, |voice, timeouts, now| {
            voice.report_in_part(report, Fault::Unreachable(unanswered.to_string(), timeouts.error), now);
            true
        });
    }

    #[doc(hidden)]
    pub fn failed(&self, error: &ApiError) {
        if error.failure == Failure::Unreachable { self.unreachable(error) } else { self.unreadable(error) }
    }

    #[doc(hidden)]
    pub fn reconciled(&self, started: Instant, ok: bool) {
        let observer = lock(&self.board.desk).observer.clone();
        if let Some(observer) = observer {
            observer(&self.source, started.elapsed(), ok);
        }
    }

    fn fail(&self, fault: impl FnOnce(Duration) -> Fault) {
        self.board.speak(&self.source, |voice, timeouts, now| {
            voice.fail(fault(timeouts.error), now);
            true
        });
    }

    /// Runs `task` until it returns `Ok`, starting it again after each panic or error.
    pub(crate) async fn supervise<F, E: Display>(mut self, mut task: impl FnMut(Self) -> F)
    where
        F: Future<Output = Result<(), E>>,
    {
        self.supervised = true;
        let mut backoff = Backoff::default();
        loop {
            let started = Instant::now();
            let lent = Self { board: self.board.clone(), source: self.source.clone(), supervised: true };
            let cause = match AssertUnwindSafe(async { task(lent).await }).catch_unwind().await {
                Ok(Ok(())) => return,
                Ok(Err(error)) => format!("the reconciler failed, and is being restarted: {error}"),
                Err(panic) => {
                    format!("the reconciler panicked, and is being restarted: {}", panic_text(&*panic))
                }
            };
            tracing::error!(name = self.board.name, source = self.source, cause, "a source died");
            self.reconciled(started, false);
            self.fail(|_| Fault::Dead(cause, Duration::ZERO));
            if started.elapsed() > Duration::from_mins(1) {
                backoff.reset();
            }
            // Long enough for the failure to be published, even if the next run reports at once.
            tokio::time::sleep(Duration::from_secs(1) + backoff.delay()).await;
        }
    }
}

fn panic_text(panic: &(dyn Any + Send)) -> &str {
    panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("no message")
}

impl Drop for Reporter {
    fn drop(&mut self) {
        match (self.supervised, std::thread::panicking()) {
            (true, _) => {}
            (false, true) => self.fail(|_| Fault::Dead("the reconciler panicked".into(), Duration::ZERO)),
            (false, false) => self.fail(|_| Fault::Dead("the reconciler has stopped".into(), DROPPED_GRACE)),
        }
    }
}

impl fmt::Debug for Reporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reporter").field("source", &self.source).finish_non_exhaustive()
    }
}
