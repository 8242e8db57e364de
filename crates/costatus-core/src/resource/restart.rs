//! What a new tracker takes from the ledger, so that a restart clears no failure and resets no timer.

use std::time::Duration;

use jiff::Timestamp;

use super::findings::Output;
use super::object::Resource;
use super::tracked::History;
use super::tracker::SOURCE;
use super::trouble::{Failure, Rollouts, Stretches, Trouble};
use super::wording;
use crate::finding::LastFailed;
use crate::health::GroupKind;
use crate::ledger::workload::{Memory, Phase};
use crate::status::{Entry, Inherited, Ledger, OmittedFailure, Outlook, SourceLedger};
use crate::time::after;
use crate::{Finding, Impact, Reason, Timing};

#[derive(Debug)]
pub(super) struct Stored {
    source: SourceLedger,
    /// The failures that counted, and did not fit in the ledger.
    omitted: Vec<OmittedFailure>,
    /// The Degraded condition, if it was found without a ledger.
    inherited: Option<Inherited>,
    written_at: Option<Timestamp>,
    /// An install or an upgrade was under way.
    was_deploying: bool,
}

impl Stored {
    pub fn of(ledger: &Ledger) -> Self {
        let source = ledger.sources.get(SOURCE).cloned().unwrap_or_default();
        Self {
            omitted: source.omitted_failures(),
            source,
            inherited: ledger.inherited.iter().find(|old| old.impact == Impact::Degraded).cloned(),
            written_at: ledger.written_at,
            was_deploying: !ledger.installed || ledger.is_behind(),
        }
    }

    /// What to take the workloads' rollouts to have been, once their sources report that none is under way.
    pub fn rollouts(ledger: &Ledger) -> Rollouts {
        let memories = || ledger.sources.values().flat_map(|source| source.workloads.values());
        if memories().any(|memory| memory.phase == Phase::Rolling) {
            return Rollouts::UnderWay;
        }
        Rollouts::Ended(memories().filter_map(|memory| memory.resource.as_ref()?.rolled_out_at).max())
    }

    /// Whether the process that wrote the ledger may not have come to `object`, though it had created it.
    pub fn may_be_new(&self, object: &Resource) -> bool {
        // A creation time is in whole seconds.
        self.was_deploying
            || self.written_at.is_none_or(|at| after(object.created, Duration::from_secs(1)) > at)
    }

    /// The keys of the stored objects of `kind`, each with its history.
    pub fn histories(&self, kind: &GroupKind) -> impl Iterator<Item = (Box<str>, Box<History>)> {
        let start = wording::object_name(kind, "");
        self.source.workloads.iter().filter_map(move |(object, memory)| {
            let mut history = self.history(object, memory)?;
            history.output.memory = Some(memory.clone());
            Some((object.strip_prefix(&start)?.into(), history))
        })
    }

    fn history(&self, object: &str, memory: &Memory) -> Option<Box<History>> {
        let stored = memory.resource.as_ref()?;
        let written_at = self.written_at.unwrap_or(memory.since);
        let degraded = self.source.find(Impact::Degraded, object);
        let is_superseded = degraded.is_some_and(|entry| entry.outlook == Some(Outlook::Superseded));
        let failure = stored.failure.clone().zip(memory.failing_since).map(|(reason, since)| Failure {
            reason,
            since,
            last_failed: if is_superseded { since } else { written_at },
        });
        let entries = Impact::ALL.into_iter().filter_map(|impact| self.source.find(impact, object));
        let findings = entries.map(|entry| finding(entry, failure.as_ref())).collect();
        let message = degraded.map(|entry| wording::without_recovery(&entry.message).to_owned());
        Some(Box::new(History {
            trouble: Trouble {
                confirmed_until: None,
                failing: stored.failing.as_ref().map(Stretches::restore),
                unready: stored.unready.as_ref().map(Stretches::restore),
                failure,
                edited: false,
            },
            changing: stored.changing,
            awaited_since: stored.awaited_since,
            unknown_since: stored.unknown_since,
            run: stored.run.clone(),
            failure_message: message.unwrap_or_else(|| format!("{object} was failing before a restart")),
            unseen_since: Some(written_at),
            output: Output { findings, ..Output::default() },
            ..History::default()
        }))
    }

    /// The findings that stand for the failures which the ledger does not list, until every kind has been listed. The
    /// merge drops a condition that was found without a ledger at this source's first report, which may come sooner.
    pub fn unlisted_failures(&self, now: Timestamp) -> Vec<Finding> {
        let mut findings: Vec<_> =
            self.omitted.iter().map(|omitted| omitted.finding("resources", now)).collect();
        let start = format!("{SOURCE}: ");
        if let Some(Inherited { reason, message, since, .. }) = &self.inherited {
            findings.extend(message.lines().filter_map(|line| line.strip_prefix(&start)).map(|line| {
                Finding {
                    timing: Timing::Own { since: *since, due: *since, proven: true },
                    ..Finding::degraded(reason.clone(), line).about(OmittedFailure::OBJECT)
                }
            }));
        }
        findings
    }

    /// The failure that an object which the ledger does not list may have had.
    pub fn presumed(&self, title: &str) -> Option<(Reason, Timestamp)> {
        let start = format!("{SOURCE}: {title} ");
        let has_line = |old: &&Inherited| old.message.lines().any(|line| line.starts_with(&start));
        let inherited = self.inherited.as_ref().filter(has_line).map(|old| (old.reason.clone(), old.since));
        inherited.or_else(|| self.omitted.first().map(|omitted| (omitted.reason.clone(), omitted.since)))
    }
}

fn finding(entry: &Entry, failure: Option<&Failure>) -> Finding {
    let due = entry.counts_at.unwrap_or(entry.since);
    Finding {
        timing: Timing::Own { since: entry.since, due, proven: entry.is_past_grace() },
        last_failed: failure.map_or(LastFailed::Now, |failure| LastFailed::At(failure.last_failed)),
        recovering: entry.outlook == Some(Outlook::Recovering),
        ..Finding::new(entry.impact, entry.reason.clone(), &entry.message).about(&entry.object)
    }
}
