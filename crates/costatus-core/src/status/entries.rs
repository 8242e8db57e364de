//! Times a source's findings, and makes a ledger entry of each: which count now, and when the others will. A
//! timer belongs to an impact and an object, and goes on from the stored ledger after a restart.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;

use super::message;
use super::source::{ActiveFault, Origin, SOURCE_ITSELF, SourceState, Start};
use crate::finding::LastFailed;
use crate::ledger::{Entry, Inherited, OmittedFailure, Outlook, SourceLedger};
use crate::time::after;
use crate::{Finding, Impact, Timing};

/// The least time for which a source's requests must go unanswered to be a failure. By then the status
/// writer's own watch has noticed an outage of the whole API server, which is no failure of the source.
const UNANSWERED_AT_LEAST: Duration = Duration::from_secs(40);

pub(super) struct Timers<'a> {
    pub now: Timestamp,
    pub contact_since: Option<Timestamp>,
    pub draining: bool,
    pub inherited: &'a [Inherited],
    /// When the config was last edited, and until when failures from before that are superseded.
    pub superseded_during: Option<Range<Timestamp>>,
    /// The earliest time at which a timer ends.
    pub deadline: Option<Timestamp>,
}

impl Timers<'_> {
    /// The source's part of the next ledger. A source that has not reported keeps its stored entries.
    pub fn run(&mut self, name: &str, state: &SourceState, stored: &SourceLedger) -> SourceLedger {
        let mut source = match &state.last_report {
            None => stored.clone(),
            Some(last) => {
                // A source that can't see its input can't confirm that a failure has lasted.
                let confirms = state.is_live();
                let findings = last.report.findings.iter().zip(&last.starts);
                let mut entries: Vec<_> = findings
                    .map(|(finding, start)| self.entry(name, finding, *start, confirms, stored))
                    .collect();
                if state.is_complete() {
                    SourceLedger::new(entries, last.report.memory.clone())
                } else {
                    entries.extend(standing(state, stored));
                    entries.sort_by(|a, b| a.key().cmp(&b.key()));
                    SourceLedger::new(entries, stored.workloads.clone())
                }
            }
        };
        for sharing in source.findings.chunk_by_mut(|a, b| a.key() == b.key()) {
            // One timer ends once, for all the findings that share it.
            if sharing.iter().any(Entry::is_past_grace) {
                sharing.iter_mut().for_each(|entry| entry.counts_at = None);
            }
        }
        if let Some(dead_at) = state.dead_at {
            self.wake_at(dead_at);
        }
        if let Some(fault) = &state.fault {
            source.findings.retain(|entry| entry.object != SOURCE_ITSELF);
            source.findings.extend(self.fault(name, fault, state.is_out_of_date, stored));
            source.findings.sort_by(|a, b| a.key().cmp(&b.key()));
        }
        source
    }

    /// `confirms` is false if the source has had a fault since it last reported the finding.
    fn entry(
        &mut self,
        source: &str,
        finding: &Finding,
        start: Start,
        confirms: bool,
        stored: &SourceLedger,
    ) -> Entry {
        let by_clock = matches!(finding.timing, Timing::Grace(_)) && !self.draining;
        let awaits_retry = matches!(finding.timing, Timing::Retried { awaits_retry: true, .. });
        let lasted_until =
            (confirms && !awaits_retry).then_some(if by_clock { self.now } else { start.last_reported });
        let before = stored.find(finding.impact, &finding.object);
        let counted = before.filter(|before| before.is_past_grace());
        let (since, due, counts) = match finding.timing {
            Timing::Grace(grace) | Timing::Retried { grace, .. } => {
                let since =
                    before.filter(|_| start.resumes).map_or(start.at, |before| before.since.min(start.at));
                let due = after(since, grace);
                // The timer is the object's, so a failure that counts goes on counting when its cause changes.
                let goes_on = counted.is_some_and(|before| since <= before.since)
                    || (start.resumes && before.is_none() && self.may_have_counted(source, finding, stored));
                (since, due, grace.is_zero() || lasted_until >= Some(due) || goes_on)
            }
            Timing::Own { since, due, proven } => {
                (since, due, proven && (confirms || counted.is_some() || start.resumes))
            }
        };
        if !counts && confirms && by_clock {
            self.wake_at(due);
        }
        Entry {
            impact: finding.impact,
            object: finding.object.clone(),
            reason: finding.reason.clone(),
            message: finding.message.clone(),
            since,
            counts_at: (!counts).then_some(due),
            outlook: (counts && finding.impact == Impact::Degraded)
                .then(|| self.outlook(finding, since))
                .flatten(),
        }
    }

    fn outlook(&mut self, finding: &Finding, since: Timestamp) -> Option<Outlook> {
        let last_failed = match finding.last_failed {
            LastFailed::Now => Timestamp::MAX,
            LastFailed::AtStart => since,
            LastFailed::At(time) => time,
        };
        let superseded_during =
            self.superseded_during.clone().filter(|superseded_during| self.now < superseded_during.end);
        match superseded_during.filter(|superseded_during| last_failed < superseded_during.start) {
            Some(superseded_during) => {
                self.wake_at(superseded_during.end);
                Some(Outlook::Superseded)
            }
            None => finding.recovering.then_some(Outlook::Recovering),
        }
    }

    fn wake_at(&mut self, time: Timestamp) {
        self.deadline = Some(self.deadline.map_or(time, |earliest| earliest.min(time)));
    }

    fn fault(
        &mut self,
        source: &str,
        fault: &ActiveFault,
        is_out_of_date: bool,
        stored: &SourceLedger,
    ) -> Option<Entry> {
        let before = stored.find(fault.finding.impact, SOURCE_ITSELF).filter(|before| before.is_past_grace());
        if is_out_of_date {
            return before.cloned();
        }
        let (Origin::NoAnswer, Timing::Grace(grace)) = (fault.origin, fault.finding.timing) else {
            return Some(self.entry(source, &fault.finding, fault.start, true, stored));
        };
        let last = fault.start.last_reported;
        // Unanswered requests are a failure only if they go on while the API server answers the status
        // writer.
        let fails_despite_contact =
            |contact: Timestamp| last >= after(contact.max(fault.start.at), grace.max(UNANSWERED_AT_LEAST));
        let entry = self.entry(source, &fault.finding, fault.start, false, stored);
        let counted = before.is_some() && entry.is_past_grace();
        (counted || self.contact_since.is_some_and(fails_despite_contact))
            .then_some(Entry { counts_at: None, ..entry })
    }

    /// Whether a finding that the stored ledger lacks may have been past its grace before this process began.
    fn may_have_counted(&self, source: &str, finding: &Finding, stored: &SourceLedger) -> bool {
        let stands_for_it = stored.find(finding.impact, OmittedFailure::OBJECT).is_some();
        let was_omitted =
            stored.omitted > 0 && stored.omitted_failures().iter().any(|it| it.impact == finding.impact);
        finding.object != SOURCE_ITSELF && (stands_for_it || was_omitted)
            || self.was_published(source, finding)
    }

    /// With the ledger lost, the published condition is the only evidence that a failure was past its grace: it has
    /// the finding's reason, or the finding's own line.
    fn was_published(&self, source: &str, finding: &Finding) -> bool {
        let mut same_impact = self.inherited.iter().filter(|old| old.impact == finding.impact);
        same_impact.any(|old| {
            old.reason == finding.reason || message::has_line(&old.message, source, &finding.message)
        })
    }
}

/// The stored entries about the objects that a source has not come to yet. One entry stands for the failures that did
/// not fit in the ledger.
fn standing(state: &SourceState, stored: &SourceLedger) -> Vec<Entry> {
    let mut entries: Vec<_> =
        stored.findings.iter().filter(|entry| !state.has_covered(&entry.object)).cloned().collect();
    for omitted in stored.omitted_failures() {
        if entries.iter().all(|entry| entry.key() != (omitted.impact, OmittedFailure::OBJECT)) {
            entries.push(Entry {
                impact: omitted.impact,
                object: OmittedFailure::OBJECT.to_owned(),
                reason: omitted.reason,
                message: "more objects were failing before a restart, and are being checked".to_owned(),
                since: omitted.since,
                counts_at: None,
                outlook: None,
            });
        }
    }
    entries
}
