//! Waiting for a condition.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::time::{Instant, sleep, timeout_at};

/// A deadline that only a real failure misses, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_mins(2);

/// Calls `check` until it returns `Ok`. At the deadline, the error quotes the last `Err`, so a check should
/// say what it saw: `ensure!(ready == 3, "{ready} ready")`.
pub async fn wait_for<T, F>(what: &str, deadline: Duration, mut check: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let end = Instant::now() + deadline;
    let mut pause = Duration::from_millis(10);
    let mut last = anyhow!("no answer");
    loop {
        match timeout_at(end, check()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(seen)) => last = seen,
            Err(_) => {}
        }
        if Instant::now() >= end {
            bail!("waited {deadline:?} for {what}; last saw: {last:#}");
        }
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_missed_deadline_says_what_was_last_seen() {
        let check = || async { Err::<(), _>(anyhow!("2 ready")) };
        let error = wait_for("3 pods", Duration::from_millis(30), check).await.unwrap_err();
        assert_eq!(error.to_string(), "waited 30ms for 3 pods; last saw: 2 ready");
    }

    #[tokio::test]
    async fn a_check_that_hangs_does_not_outlast_the_deadline() {
        let error = wait_for("it", Duration::from_millis(30), std::future::pending::<Result<()>>).await;
        assert!(error.unwrap_err().to_string().ends_with("no answer"));
    }
}
