//! The one supervisor. Every long-lived task runs under it, so none can die and leave its last output standing
//! as if it were current.

use std::any::Any;
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::Instant;

use crate::retry::Backoff;

/// Long enough for a death to be published, even if the next run succeeds at once.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A task that has run for this long starts again from the shortest pause.
const STEADY_AFTER: Duration = Duration::from_mins(1);

/// Why a task has stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Death {
    /// It returned this error.
    #[error("failed, and is being restarted: {0}")]
    Failed(String),
    /// It panicked with this message.
    #[error("panicked, and is being restarted: {0}")]
    Panicked(String),
}

/// Runs the future that `start` makes until it returns `Ok`. After each panic or error, this logs it, calls
/// `on_death`, pauses and starts it again. `on_death` must withdraw whatever the task was keeping current.
pub async fn supervise<T, E: Display, F: Future<Output = Result<T, E>>>(
    task: &str,
    mut start: impl FnMut() -> F,
    mut on_death: impl FnMut(&Death),
) -> T {
    let mut backoff = Backoff::default();
    loop {
        let started = Instant::now();
        let death = match catch_panic(async { Box::pin(start()).await }).await {
            Ok(Ok(output)) => return output,
            Ok(Err(error)) => Death::Failed(error.to_string()),
            Err(death) => death,
        };
        tracing::error!(task, cause = %death, "a task died");
        on_death(&death);
        if started.elapsed() > STEADY_AFTER {
            backoff.reset();
        }
        // Boxed, as every config has several supervised tasks, and few ever die.
        Box::pin(tokio::time::sleep(SHORTEST_PAUSE + backoff.delay())).await;
    }
}

/// Runs one step that its caller retries, such as a reconcile in a kube-runtime `Controller`, which a panic would end.
pub fn catch_panic<F: Future>(step: F) -> impl Future<Output = Result<F::Output, Death>> {
    let to_death = |panic: Box<dyn Any + Send>| Death::Panicked(panic_message(&*panic).to_owned());
    AssertUnwindSafe(step).catch_unwind().map(move |result| result.map_err(to_death))
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or(formatted).unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_is_started_again_after_a_panic_or_an_error_until_it_succeeds() {
        let (mut runs, mut deaths, began) = (0, Vec::new(), Instant::now());
        let start = || {
            runs += 1;
            let run = runs;
            async move {
                assert!(run > 1, "run {run} is too early");
                if run == 2 { Err("no luck") } else { Ok(run) }
            }
        };
        assert_eq!(supervise("test", start, |death| deaths.push(death.clone())).await, 3);
        assert_eq!(deaths, [Death::Panicked("run 1 is too early".into()), Death::Failed("no luck".into())]);
        assert!(began.elapsed() >= 2 * SHORTEST_PAUSE);
    }
}
