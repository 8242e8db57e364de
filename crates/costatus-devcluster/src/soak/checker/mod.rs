//! Finds lies in a sequence of events. It shares no code with the operator, and has no clock.
//!
//! An honest operator may lag the truth by any amount. It may never run ahead of it, or go back.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Result, anyhow, bail, ensure};

use crate::Status;

pub(super) const WORKLOADS: [&str; 2] = ["agent", "controller"];
const CONDITIONS: [&str; 5] = ["Available", "Progressing", "Degraded", "Failing", "Upgradeable"];

/// Something that the soak can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    ClusterConfig,
    OperatorConfig,
    /// Another program's condition on the config.
    Probe,
    /// Every pod of the Deployment crashes, which is an outage too.
    CrashLoop,
}

impl Cause {
    pub(super) const FAILURES: [Self; 4] =
        [Self::ClusterConfig, Self::OperatorConfig, Self::Probe, Self::CrashLoop];

    /// The source alone is not enough: a line about a broken watch must not pass for the real failure.
    fn is_line(self, line: &str) -> bool {
        let (source, subject) = match self {
            Self::ClusterConfig => ("ClusterConfig: ", "serviceNetwork"),
            Self::OperatorConfig => ("OperatorConfig: ", "timeouts.rollout"),
            Self::Probe => ("Probe: ", "probe result"),
            Self::CrashLoop => ("Deployments: ", "controller"),
        };
        line.starts_with(source) && line.contains(subject)
    }

    pub(super) fn is_named_by(self, status: &Status) -> bool {
        status.is("Degraded") && status.message("Degraded").lines().any(|line| self.is_line(line))
    }

    pub(super) fn explains(line: &str) -> bool {
        Self::FAILURES.into_iter().any(|cause| cause.is_line(line))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tampering {
    /// The conditions are flipped, and the ledger is intact.
    Conditions,
    /// The ledger is unreadable, and the conditions are intact.
    Ledger,
    Deletion,
}

#[derive(Clone, Debug)]
pub(super) enum Event {
    /// The operator wrote the ClusterOperator.
    Published(Status),
    /// Someone deleted it.
    Deleted,
    /// The soak wrote it, or is about to delete it.
    Tampered(Tampering),
    /// A workload changed. `finished` is its version if all its pods are updated and available.
    Workload { name: &'static str, finished: Option<String> },
    /// The soak is about to break or repair something.
    Cause { cause: Cause, stands: bool },
    /// The proxy is about to fail requests while the API server is up.
    Refusals,
    /// The faults have ended and the status is right.
    Settled,
    /// Only for the reader of a failure.
    Remark(#[expect(dead_code, reason = "read through Debug")] &'static str),
}

/// Returns the number of versions checked, or the first lie.
pub(super) fn check<'a>(events: impl IntoIterator<Item = (u64, &'a Event)>) -> Result<usize> {
    let mut checker = Checker::default();
    for (revision, event) in events {
        checker.take(event).map_err(|lie| match event {
            Event::Published(status) => anyhow!("{lie}, at revision {revision}: {status}"),
            _ => anyhow!("{lie}, at revision {revision}"),
        })?;
    }
    Ok(checker.versions)
}

/// A fact that flips: the value that was last published, and the later values that have yet to be.
#[derive(Default)]
struct Fact {
    published: bool,
    pending: VecDeque<bool>,
}

impl Fact {
    /// Whether the operator can truthfully publish this now.
    fn publish(&mut self, value: bool) -> bool {
        while self.published != value {
            let Some(next) = self.pending.pop_front() else { return false };
            self.published = next;
        }
        true
    }

    fn settle(&mut self) {
        self.published = self.pending.drain(..).next_back().unwrap_or(self.published);
    }
}

#[derive(Default)]
struct Checker<'a> {
    failures: BTreeMap<Cause, Fact>,
    outage: Fact,
    /// Each workload with each version that it has finished.
    finished: BTreeSet<(&'a str, &'a str)>,
    /// Every version published so far, oldest first.
    announced: Vec<&'a str>,
    /// The operator's last status, unless its conditions have been overwritten.
    previous: Option<&'a Status>,
    has_version: bool,
    installed: bool,
    /// What the soak has done to the stored status in this round.
    tampered: Option<Tampering>,
    /// For how many more rounds the proxy's errors may be reported. A backoff can outlast its round.
    refusals: u8,
    versions: usize,
}

impl<'a> Checker<'a> {
    fn take(&mut self, event: &'a Event) -> Result<()> {
        match event {
            Event::Published(status) => return self.published(status),
            Event::Deleted => {
                ensure!(
                    self.tampered == Some(Tampering::Deletion),
                    "the operator deleted its ClusterOperator"
                );
                (self.previous, self.has_version) = (None, false);
            }
            Event::Tampered(how) => {
                self.tampered = Some(*how);
                self.previous = self.previous.filter(|_| *how != Tampering::Conditions);
            }
            Event::Workload { name, finished } => {
                self.finished.extend(finished.as_deref().map(|v| (*name, v)));
            }
            Event::Cause { cause, stands } => {
                self.failures.entry(*cause).or_default().pending.push_back(*stands);
                self.outage.pending.extend((*cause == Cause::CrashLoop).then_some(*stands));
            }
            Event::Refusals => self.refusals = 2,
            Event::Settled => {
                self.failures.values_mut().chain([&mut self.outage]).for_each(Fact::settle);
                (self.installed, self.tampered, self.refusals) =
                    (true, None, self.refusals.saturating_sub(1));
            }
            Event::Remark(_) => {}
        }
        Ok(())
    }

    fn published(&mut self, status: &'a Status) -> Result<()> {
        self.versions += 1;
        let just_created = self.previous.is_none() && (!self.installed || self.lost_status());
        if just_created && status.conditions.is_empty() {
            return Ok(());
        }
        self.shape(status)?;
        self.degraded(status)?;
        self.available(status)?;
        self.version(status)?;
        self.previous = Some(status);
        Ok(())
    }

    fn lost_status(&self) -> bool {
        self.tampered == Some(Tampering::Deletion)
    }

    /// Without the ledger, a new leader starts its timers again and cannot know that the install finished.
    fn lost_ledger(&self) -> bool {
        matches!(self.tampered, Some(Tampering::Deletion | Tampering::Ledger))
    }

    fn shape(&self, status: &Status) -> Result<()> {
        for type_ in CONDITIONS {
            let Some(now) = status.condition(type_) else { bail!("{type_} is missing") };
            let before = self.previous.and_then(|previous| previous.condition(type_));
            let moved = before.is_some_and(|before| {
                before.status == now.status && before.last_transition_time != now.last_transition_time
            });
            ensure!(!moved, "lastTransitionTime of {type_} moved without a change");
        }
        ensure!(status.is("Failing") == status.is("Degraded"), "Failing differs from Degraded");
        Ok(())
    }

    fn degraded(&mut self, status: &Status) -> Result<()> {
        // A slow first apply leaves the workloads missing for a while, and that is a true failure.
        if !self.installed {
            return Ok(());
        }
        for cause in Cause::FAILURES {
            let named = cause.is_named_by(status);
            let forgotten = self.lost_status() || (self.lost_ledger() && cause == Cause::CrashLoop);
            if (named || !forgotten) && !self.failures.entry(cause).or_default().publish(named) {
                ensure!(named, "the failure {cause:?} was cleared while its cause stood");
                bail!("Degraded names {cause:?} without a cause");
            }
        }
        if status.is("Degraded") {
            let lines: Vec<_> = status.message("Degraded").lines().collect();
            let explained = lines.iter().filter(|line| Cause::explains(line)).count();
            // The reason is that of the oldest failure, so beside a real one it says nothing of the others.
            let refused = explained > 0 || matches!(status.reason("Degraded"), "WatchError" | "ApplyError");
            let excused = self.refusals > 0 && refused;
            ensure!(excused || (explained > 0 && explained == lines.len()), "Degraded without a cause");
        }
        Ok(())
    }

    fn available(&mut self, status: &Status) -> Result<()> {
        let down = !status.is("Available");
        if !self.installed {
            let served = WORKLOADS.iter().all(|name| self.finished.iter().any(|(done, _)| done == name));
            ensure!(down || served, "Available before the install had finished");
            return Ok(());
        }
        let forgotten = self.lost_ledger() && (!down || status.reason("Available") == "Startup");
        if !forgotten && !self.outage.publish(down) {
            ensure!(down, "the outage was cleared while its cause stood");
            bail!("unavailable without a cause");
        }
        Ok(())
    }

    fn version(&mut self, status: &'a Status) -> Result<()> {
        let had_version = std::mem::replace(&mut self.has_version, status.version().is_some());
        let Some(version) = status.version() else {
            ensure!(!had_version, "the version was withdrawn");
            return Ok(());
        };
        if self.announced.last() != Some(&version) {
            ensure!(!self.announced.contains(&version), "the version went back to {version}");
            for name in WORKLOADS {
                let finished = self.finished.contains(&(name, version));
                ensure!(finished, "version {version} was published before {name} had rolled out");
            }
            self.announced.push(version);
        }
        Ok(())
    }
}
