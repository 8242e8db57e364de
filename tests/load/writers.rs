//! Two replicas that hold no election.

use std::time::Duration;

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, wait_for};

use crate::support::{AGENT, TestEnv};

/// Longer than the pause between two repairs in a fight.
const QUIET: Duration = Duration::from_secs(6);

async fn writes_cease(env: &TestEnv) -> Result<()> {
    wait_for("the writes to cease", PATIENCE, || async {
        let mark = env.cluster.audit_mark().await?;
        tokio::time::sleep(QUIET).await;
        let mut writes = env.requests(mark).await?;
        writes.retain(costatus_devcluster::AuditEvent::is_write);
        ensure!(writes.is_empty(), "{writes:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn two_replicas_with_no_election_settle_and_warn() -> Result<()> {
    let env = TestEnv::new("unelected").await?;
    env.workload("DaemonSet", "agent", "1", "").await?;
    let (mut first, mut second) = (env.operator().await?, env.operator().await?);
    env.config(&format!("{AGENT}, timeouts: {{error: 1s, outage: 1s}}")).await?;
    env.healthy().await?;
    // Each replica has then written, and so goes by its own memory.
    second.freeze()?;
    env.config(&format!("version: '1', {AGENT}, timeouts: {{error: 1s, outage: 1s}}")).await?;
    env.until("version 1", |status| status.version() == Some("1")).await?;
    second.thaw()?;
    first.freeze()?;
    env.kubectl("delete daemonset agent").await?;
    env.until("the outage", |status| status.is("Degraded") && status.is_not("Available")).await?;

    // The other replica comes to the same failure, seconds later.
    let (mark, failed) = (env.history.mark(), env.observed().await?);
    first.thaw()?;
    writes_cease(&env).await?;
    let since =
        |status: &costatus_devcluster::Status| status.condition("Degraded").map(|it| it.last_transition_time);
    env.always(mark, "as it was", |status| status.is("Degraded") && since(status) == since(&failed)).await?;
    assert!(first.logs().contains("another process writes this status too"), "{}", first.logs());
    Ok(())
}
