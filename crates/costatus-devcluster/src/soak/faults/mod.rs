//! The faults. Each has ended by the time its injection returns.
//!
//! Each asks the crowd for a canary at a point from which only an operator that has recovered can publish it.

mod restore;
mod watches;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::time::sleep;

use super::checker::{Event, Tampering};
use super::setup::{LEASE, Soak, USERS};
use super::traffic::{DEADLINE, uses_new_tokens};
use super::world::NAME;
use crate::proxy::{self, Effect};
use crate::{PATIENCE, Revision, TokenFile, wait_for};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    Kill,
    Terminate,
    Freeze,
    /// Both replicas are killed, and the next leader cannot read the cluster config at first.
    SlowRestart,
    RestartApiServer,
    CompactedWatch,
    DropConnections,
    SilenceConnections,
    LoseAnswers,
    Refuse(u16),
    Gone,
    Restore(Revision),
    /// Watches get 429 with a Retry-After.
    Throttle,
    SlowWatches,
    /// Watches are admitted later than an ordinary request may take, as priority and fairness can do.
    QueuedWatches,
    RotateToken,
    Tamper(Tampering),
}

impl Fault {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Kill => "kill -9",
            Self::Terminate => "SIGTERM",
            Self::Freeze => "SIGSTOP",
            Self::SlowRestart => "restart with a late source",
            Self::RestartApiServer => "API server restart",
            Self::CompactedWatch => "compacted watch",
            Self::DropConnections => "dropped connections",
            Self::SilenceConnections => "silenced connections",
            Self::LoseAnswers => "lost answers to writes",
            Self::Refuse(429) => "429",
            Self::Refuse(_) => "500",
            Self::Gone => "410",
            Self::Restore(Revision::AsSaved) => "restore",
            Self::Restore(Revision::Bumped) => "bumped restore",
            Self::Throttle => "throttled watches",
            Self::SlowWatches => "slow watches",
            Self::QueuedWatches => "queued watches",
            Self::RotateToken => "rotated tokens",
            Self::Tamper(Tampering::Conditions) => "edited status",
            Self::Tamper(Tampering::Ledger) => "corrupt ledger",
            Self::Tamper(Tampering::Deletion) => "deleted status",
        }
    }
}

impl Soak<'_> {
    pub(super) async fn inject(&mut self, fault: Fault) -> Result<()> {
        let moment = Duration::from_millis(self.random.u64(300..1500));
        match fault {
            // A replica that can't reach the API server as it starts rightly exits, so the next fault waits.
            Fault::Kill => {
                let leader = &mut self.replicas[self.leader().await?];
                // The kill often lands between the apply and the status.
                self.crowd.ask().await?;
                leader.restart().await?;
                self.crowd.ask().await?;
            }
            Fault::Terminate => {
                let leader = &mut self.replicas[self.leader().await?];
                let status = leader.terminate().await?;
                ensure!(status.success(), "SIGTERM ended the leader with {status}");
                self.crowd.ask().await?;
                leader.restart().await?;
            }
            Fault::Freeze => {
                let leader = self.leader().await?;
                self.replicas[leader].freeze()?;
                self.crowd.ask().await?;
                // Long enough for the standby to take over, so that the old leader wakes with a stale view.
                sleep(LEASE + moment).await;
                self.replicas[leader].thaw()?;
            }
            Fault::SlowRestart => self.slow_restart().await?,
            Fault::RestartApiServer => self.restart_api_server().await?,
            Fault::CompactedWatch => {
                // After the restart, neither etcd nor the watch cache has what the watches would resume from.
                wait_for("the journal", PATIENCE, || self.journal.catch_up()).await?;
                self.workloads.catch_up().await?;
                self.resources.catch_up().await?;
                self.cluster.compact_etcd().await?;
                self.restart_api_server().await?;
            }
            Fault::DropConnections => {
                self.proxy.drop_connections();
                self.crowd.ask().await?;
            }
            Fault::SilenceConnections => {
                self.proxy.silence_connections();
                self.crowd.ask().await?;
                sleep(moment).await;
                self.proxy.drop_connections();
            }
            Fault::LoseAnswers => {
                // Twice in a round, this fails an apply for longer than `timeouts.error`.
                self.note_refusals().await?;
                self.disturb(proxy::Fault::new(Effect::LoseAnswer).writes(), moment).await?;
            }
            Fault::Refuse(code) => {
                self.note_refusals().await?;
                self.disturb(proxy::Fault::new(Effect::Status(code)), moment).await?;
            }
            Fault::Gone => self.disturb(proxy::Fault::new(Effect::Status(410)).watches(), moment).await?,
            Fault::Restore(revision) => self.restore(revision).await?,
            Fault::Throttle => {
                self.note_refusals().await?;
                let wait = Duration::from_secs(self.random.u64(2..=3));
                self.hinder_watches(Effect::Throttle(wait)).await?;
            }
            Fault::SlowWatches => {
                let delay = Duration::from_millis(self.random.u64(2000..3000));
                self.hinder_watches(Effect::Delay(delay)).await?;
            }
            Fault::QueuedWatches => self.hinder_watches(Effect::Delay(Duration::from_secs(11))).await?,
            Fault::RotateToken => self.rotate_tokens().await?,
            Fault::Tamper(how) => {
                self.tamper(how).await?;
                self.crowd.ask().await?;
            }
        }
        Ok(())
    }

    async fn note_refusals(&mut self) -> Result<()> {
        self.journal.note(Event::Refusals).await?;
        self.resources.note_refusals().await?;
        self.workloads.note_refusals().await
    }

    /// Open connections are dropped first, so that the watches meet the fault as well.
    async fn disturb(&mut self, fault: proxy::Fault, duration: Duration) -> Result<()> {
        self.proxy.inject(fault);
        self.proxy.drop_connections();
        self.crowd.ask().await?;
        sleep(duration).await;
        self.proxy.heal();
        Ok(())
    }

    async fn restart_api_server(&mut self) -> Result<()> {
        self.cluster.restart_api_server().await?;
        self.crowd.ask().await
    }

    /// Both replicas keep asking for the Lease, and the leader has its watches to open again.
    async fn rotate_tokens(&mut self) -> Result<()> {
        self.note_refusals().await?;
        self.tokens.iter().try_for_each(TokenFile::rotate)?;
        let since = Instant::now();
        self.proxy.drop_connections();
        self.crowd.ask().await?;
        let used = || async { uses_new_tokens(&USERS, &self.proxy.requests_since(since)) };
        wait_for("the new tokens", DEADLINE, used).await
    }

    async fn slow_restart(&mut self) -> Result<()> {
        let late = self.proxy.inject(proxy::Fault::new(Effect::Silence).path("/networks"));
        self.replicas.iter_mut().for_each(crate::Operator::kill);
        let killed = Timestamp::now();
        self.replicas.iter_mut().try_for_each(crate::Operator::respawn)?;
        for replica in &mut self.replicas {
            replica.wait_ready().await?;
        }
        self.crowd.ask().await?;
        self.wait_for_renewal(killed).await?;
        late.wait_for_hits(1).await?;
        // The first write waits three seconds for the late source.
        sleep(Duration::from_secs(4)).await;
        self.proxy.heal();
        self.proxy.drop_connections();
        Ok(())
    }

    async fn tamper(&self, how: Tampering) -> Result<()> {
        let kind = GroupVersionKind::gvk("config.openshift.io", "v1", "ClusterOperator");
        let api = Api::<DynamicObject>::all_with(self.cluster.client()?, &ApiResource::from_gvk(&kind));
        let status = match how {
            Tampering::Deletion => {
                self.journal.note(Event::Tampered(how)).await?;
                return Ok(api.delete(NAME, &DeleteParams::default()).await.map(drop)?);
            }
            Tampering::Ledger => json!({"extension": {"costatus": "corrupt"}}),
            Tampering::Conditions => {
                let present = self.journal.status()?.conditions;
                let flipped = present.iter().map(|condition| {
                    let status = if condition.status == "True" { "False" } else { "True" };
                    json!({"type": condition.type_, "status": status, "reason": "Edited",
                           "lastTransitionTime": "2020-01-01T00:00:00Z"})
                });
                json!({"conditions": flipped.collect::<Vec<_>>()})
            }
        };
        let patch = Patch::Merge(json!({"status": status}));
        let written = api.patch_status(NAME, &PatchParams::default(), &patch).await?;
        let revision = written.resource_version().context("no resourceVersion")?.parse()?;
        self.journal.claim(revision, how);
        Ok(())
    }
}
