//! Finds hidden failures, false alarms and early versions in the story of one resource. It shares no code with the
//! operator.
//!
//! Only the soak writes the resource, and it announces each deed first. So the resource is broken at most from
//! `Broken` on, and at least until `Repaired`.

#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::Status;

/// The timeouts of every subject's config.
pub(super) const ERROR: Duration = Duration::from_secs(4);
pub(super) const ROLLOUT: Duration = Duration::from_secs(8);
/// The ledger's times are whole seconds.
const ROUNDING: Duration = Duration::from_secs(1);
/// How long the operator may need to act on what is stored: a failover and a retry.
const LAG: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trouble {
    /// Its Ready condition is False, with a message that keeps changing.
    Fails,
    /// Its spec changes, and its status does not follow.
    Stalls,
    /// It is deleted.
    Vanishes,
}

impl Trouble {
    fn reason(self) -> &'static str {
        match self {
            Self::Fails => "ResourceFailed",
            Self::Stalls => "ResourceStuck",
            Self::Vanishes => "ResourceMissing",
        }
    }

    fn grace(self) -> Duration {
        if self == Self::Stalls { ROLLOUT } else { ERROR }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Event {
    /// The operator wrote the ClusterOperator.
    Published(Status),
    /// The soak is about to start a trouble.
    Broken(Trouble),
    /// The soak is about to give the config this version.
    Target(String),
    /// The soak is about to end the trouble.
    Repaired,
    /// The soak has waited a second for the right status, with no fault.
    Waited,
    /// The soak has seen the right status after the repair.
    Recovered,
    /// The proxy is about to fail requests while the API server is up.
    Refusals,
    /// A round's faults have ended.
    RoundEnded,
}

#[derive(Clone, Copy)]
enum Phase {
    Healthy,
    Broken { trouble: Trouble, earliest_alarm: Duration },
    Recovering,
}

pub(super) struct Checker {
    /// The resource, as messages name it.
    object: String,
    phase: Phase,
    target: String,
    version: String,
    /// Whether the last status was Degraded over the resource.
    raised: bool,
    healthy: bool,
    recovered_at: Option<Duration>,
    waited: Duration,
    /// For how many more rounds `WatchError` may be reported. A backoff can outlast its round.
    refusals: u8,
}

impl Checker {
    /// For a resource that is healthy at `version`.
    pub(super) fn new(object: &str, version: &str) -> Self {
        Self {
            object: object.into(),
            phase: Phase::Healthy,
            target: version.into(),
            version: version.into(),
            raised: false,
            healthy: true,
            recovered_at: None,
            waited: Duration::ZERO,
            refusals: 0,
        }
    }

    /// Whether the last status is the one that the operator must come to.
    pub(super) fn is_right(&self) -> bool {
        match self.phase {
            Phase::Broken { .. } => self.raised,
            Phase::Healthy | Phase::Recovering => self.healthy && self.version == self.target,
        }
    }

    /// Takes the next event, which came at `now`. The error is a broken promise.
    pub(super) fn take(&mut self, now: Duration, event: &Event) -> Result<()> {
        match event {
            Event::Published(status) => return self.published(status, now),
            Event::Waited => return self.waited(),
            Event::Broken(trouble) => {
                // In a relapse, the time of the last trouble still counts.
                let relapse = self.recovered_at.is_some_and(|at| now < at + ERROR + LAG);
                let earliest_alarm = if relapse { now } else { now + trouble.grace() };
                self.phase = Phase::Broken { trouble: *trouble, earliest_alarm };
            }
            Event::Target(version) => self.target.clone_from(version),
            Event::Repaired => self.phase = Phase::Recovering,
            Event::Recovered => {
                self.phase = Phase::Healthy;
                self.recovered_at = Some(now);
            }
            Event::Refusals => self.refusals = 2,
            Event::RoundEnded => self.refusals = self.refusals.saturating_sub(1),
        }
        self.waited = Duration::ZERO;
        Ok(())
    }

    fn published(&mut self, status: &Status, now: Duration) -> Result<()> {
        ensure!(status.is("Available"), "a false alarm: only a workload can take Available away");
        self.check_version(status.version().unwrap_or("none"))?;
        self.healthy = status.is_healthy();
        let reason = status.reason("Degraded");
        let named = status.is("Degraded") && status.message("Degraded").contains(&self.object);
        if let Phase::Broken { trouble, .. } = self.phase {
            ensure!(named || !self.raised, "a hidden failure: no longer reported during {trouble:?}");
        }
        if !status.is("Degraded") {
            self.raised = false;
            return Ok(());
        }
        if reason == "WatchError" && self.refusals > 0 {
            return Ok(());
        }
        match self.phase {
            Phase::Broken { trouble, earliest_alarm } => {
                ensure!(named && reason == trouble.reason(), "a wrong cause: {reason} for {trouble:?}");
                ensure!(now + ROUNDING >= earliest_alarm, "a false alarm: {reason} within the grace");
                self.raised = true;
            }
            Phase::Healthy | Phase::Recovering => {
                ensure!(self.raised, "a false alarm: {reason} with no cause")
            }
        }
        Ok(())
    }

    fn check_version(&mut self, version: &str) -> Result<()> {
        if version != self.version {
            ensure!(
                version == self.target,
                "a wrong version: {version}, where the target is {}",
                self.target
            );
            ensure!(
                !matches!(self.phase, Phase::Broken { .. }),
                "an early version: {version} before the repair"
            );
            self.version = version.into();
        }
        Ok(())
    }

    fn waited(&mut self) -> Result<()> {
        self.waited += Duration::from_secs(1);
        let (promised, lie) = match self.phase {
            Phase::Broken { trouble, .. } => (trouble.grace(), "a hidden failure: no alarm"),
            // After a relapse, the recovery must last for `error`.
            Phase::Healthy | Phase::Recovering => (ERROR, "a false alarm: not healthy at the target"),
        };
        ensure!(self.is_right() || self.waited <= promised + LAG, "{lie} after {:?}", self.waited);
        Ok(())
    }
}
