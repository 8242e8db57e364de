//! One source's slot: its last report and fault, and when each finding began. A source that fails keeps its last
//! report, so losing sight of a failure never clears it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::inputs::SourceReport;
use crate::ledger::workload::Phase;
use crate::time::after;
use crate::{Finding, Impact, Reason, Timing};

/// The object of a fault's finding.
pub(super) const SOURCE_ITSELF: &str = "(source)";

/// Why a source can't renew its report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its input is refused, not served or garbled.
    Unreadable(String, Duration),
    /// An attempt to read its input was refused. Nothing tells when a later one succeeds, so this counts only if
    /// one that is made after the grace is refused too.
    Refused(String, Duration),
    /// Its requests get no answer, which may only mean that the API server is down.
    Unreachable(String, Duration),
    /// It has died.
    Dead(String, Duration),
}

/// A source's last report and fault, with the time at which each finding began.
#[derive(Clone, Debug, Default)]
pub struct SourceState {
    pub(super) last_report: Option<Arc<LastReport>>,
    pub(super) fault: Option<Arc<ActiveFault>>,
    /// The source does not see the present, and has learnt nothing about its input from that.
    pub(super) is_out_of_date: bool,
    /// The source has stopped. That becomes a fault at this time, unless the whole program turns out to be stopping.
    pub(super) dead_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub(super) struct LastReport {
    /// Its findings are sorted.
    pub report: SourceReport,
    /// One for each finding, in the same order.
    pub starts: Vec<Start>,
    /// Set until the source has first covered all its objects. The stored findings of any other object stand.
    pub only_about: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug)]
pub(super) struct ActiveFault {
    pub finding: Finding,
    pub start: Start,
    pub origin: Origin,
}

/// Where a fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// In the API server, or the way to it.
    NoAnswer,
    /// In the source or its input.
    Source,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    pub at: Timestamp,
    /// When the finding was last reported. A repeat moves it only if that matters to the finding's timing.
    pub last_reported: Timestamp,
    /// The finding has been in every report since this process started, so a stored timer goes on.
    pub resumes: bool,
}

impl Start {
    fn new(now: Timestamp, resumes: bool) -> Self {
        Self { at: now, last_reported: now, resumes }
    }

    fn clamped(self, now: Timestamp) -> Self {
        Self { at: self.at.min(now), last_reported: self.last_reported.min(now), ..self }
    }
}

/// Whether `name` may name a source: CamelCase, and at most 64 characters.
pub fn is_source_name(name: &str) -> bool {
    crate::reason::is_camel_case(name)
}

fn is_retried(finding: &Finding) -> bool {
    matches!(finding.timing, Timing::Retried { .. })
}

/// Reports. Each method returns whether it has changed anything.
///
/// Times are taken here, not in the merge, so that a recovery between two merges still resets a timer.
impl SourceState {
    /// Replaces the last report.
    pub fn report(&mut self, mut report: SourceReport, now: Timestamp) -> bool {
        report.findings.sort_unstable();
        report.findings.dedup();
        let repeated = self.is_complete() && self.latest() == Some(&report);
        if !self.end_fault() && repeated && !report.findings.iter().any(is_retried) {
            return false;
        }
        let starts = report.findings.iter().map(|finding| self.start_of(finding, now)).collect();
        self.last_report = Some(Arc::new(LastReport { report, starts, only_about: None }));
        true
    }

    /// Replaces the report of a source that can't see all of its input. The fault's timer runs on.
    pub fn report_in_part(&mut self, report: SourceReport, fault: Fault, now: Timestamp) {
        self.fail(fault, now);
        self.report_and_keep_fault(report, now);
    }

    /// Replaces the report of a source for which a part of its input is [out of date](Self::set_out_of_date).
    pub fn report_out_of_date(&mut self, report: SourceReport, now: Timestamp) {
        self.report_and_keep_fault(report, now);
        self.set_out_of_date();
    }

    fn report_and_keep_fault(&mut self, report: SourceReport, now: Timestamp) {
        let fault = self.fault.take();
        self.report(report, now);
        self.fault = fault;
    }

    /// Replaces the findings about one object, and leaves all others, stored ones too.
    pub fn set(&mut self, object: &str, findings: Vec<Finding>, now: Timestamp) -> bool {
        let object = Finding::object_name(object);
        let mut findings: Vec<_> =
            findings.into_iter().map(|finding| Finding { object: object.clone(), ..finding }).collect();
        findings.sort_unstable();
        findings.dedup();
        let old = self.last_report.as_ref().map(|last| last.positions_of(&object)).unwrap_or_default();
        let repeated = self.has_covered(&object)
            && self.latest().is_some_and(|last| old.iter().map(|at| &last.findings[*at]).eq(&findings));
        if repeated && !findings.iter().any(is_retried) {
            return false;
        }
        let starts: Vec<_> = findings.iter().map(|finding| self.start_of(finding, now)).collect();
        let last = self.last_report_mut();
        for at in old.into_iter().rev() {
            drop(last.report.findings.remove(at));
            last.starts.remove(at);
        }
        for (finding, start) in findings.into_iter().zip(starts) {
            let at = last.report.findings.partition_point(|other| *other < finding);
            last.report.findings.insert(at, finding);
            last.starts.insert(at, start);
        }
        if let Some(only_about) = &mut last.only_about {
            only_about.insert(object);
        }
        true
    }

    /// Says that every object has been [set](Self::set), so the stored findings of any other object go.
    pub fn complete(&mut self) -> bool {
        !self.is_complete() && self.last_report_mut().only_about.take().is_some()
    }

    /// Keeps the last report, and adds the fault to it until the source recovers.
    pub fn fail(&mut self, fault: Fault, now: Timestamp) {
        let origin = match fault {
            Fault::Unreachable(..) => Origin::NoAnswer,
            Fault::Unreadable(..) | Fault::Refused(..) | Fault::Dead(..) => Origin::Source,
        };
        let finding = match fault {
            Fault::Unreadable(message, grace) | Fault::Unreachable(message, grace) => {
                Finding::degraded(Reason::WatchError, message).after(grace)
            }
            Fault::Refused(message, grace) => {
                Finding::degraded(Reason::WatchError, message).after_retrying_for(grace)
            }
            Fault::Dead(message, grace) => Finding::degraded(Reason::InternalError, message).after(grace),
        };
        let start = match &self.fault {
            // An outage of the API server must not use up the grace of a refusal that follows it.
            Some(old) if (old.origin, origin) == (Origin::NoAnswer, Origin::Source) => Start::new(now, true),
            Some(old) => Start { last_reported: now, ..old.start },
            None => Start::new(now, !self.is_complete()),
        };
        self.fault = Some(Arc::new(ActiveFault { finding: finding.about(SOURCE_ITSELF), start, origin }));
        self.is_out_of_date = false;
    }

    /// Says that the source does not see the present, for a reason that is no failure: a watch is listing or late, or
    /// this process is short of files. That holds the version. An earlier fault keeps its timer, but can't begin to
    /// count until it is seen again.
    pub fn set_out_of_date(&mut self) -> bool {
        !std::mem::replace(&mut self.is_out_of_date, true)
    }

    /// Ends the fault, and one that an earlier process stored.
    pub fn recover(&mut self) -> bool {
        let may_be_stored = !self.has_covered(SOURCE_ITSELF);
        if may_be_stored && let Some(only_about) = &mut self.last_report_mut().only_about {
            only_about.insert(SOURCE_ITSELF.to_owned());
        }
        self.end_fault() || may_be_stored
    }

    fn end_fault(&mut self) -> bool {
        self.fault.take().is_some() | std::mem::take(&mut self.is_out_of_date)
    }

    /// Says that the source will report no more. After `grace` that is a fault.
    pub fn stop(&mut self, grace: Duration, now: Timestamp) {
        self.dead_at.get_or_insert(after(now, grace));
    }

    /// Withdraws a [stop](Self::stop) that is not yet a fault, because it was part of a shutdown.
    pub fn excuse_stop(&mut self) {
        self.dead_at = None;
    }

    /// Call this before each merge. It makes a fault of a stop whose grace is over. It also pulls start times back to
    /// `now`, so that a clock set back does not hold off a timeout.
    pub fn advance(&mut self, now: Timestamp) {
        if self.dead_at.take_if(|at| *at <= now).is_some() {
            self.fail(Fault::Dead("the reconciler has stopped".into(), Duration::ZERO), now);
        }
        let is_ahead = |start: &Start| start.at.max(start.last_reported) > now;
        if let Some(last) = self.last_report.as_mut().filter(|last| last.starts.iter().any(is_ahead)) {
            Arc::make_mut(last).starts.iter_mut().for_each(|start| *start = start.clamped(now));
        }
        if let Some(fault) = self.fault.as_mut().filter(|fault| is_ahead(&fault.start)) {
            Arc::make_mut(fault).start = fault.start.clamped(now);
        }
    }

    fn last_report_mut(&mut self) -> &mut LastReport {
        Arc::make_mut(self.last_report.get_or_insert_with(|| {
            let only_about = Some(BTreeSet::new());
            Arc::new(LastReport { report: SourceReport::default(), starts: Vec::new(), only_about })
        }))
    }

    fn start_of(&self, finding: &Finding, now: Timestamp) -> Start {
        let earlier = self.last_report.as_ref().and_then(|last| {
            let found = last.report.findings.binary_search_by(|old| old.key().cmp(&finding.key()));
            last.starts.get(found.ok()?)
        });
        match earlier {
            Some(earlier) => Start { last_reported: now, ..*earlier },
            None => Start::new(now, !self.has_covered(&finding.object)),
        }
    }
}

/// What the merge and the actor ask.
impl SourceState {
    /// Whether the source has reported on all its objects, or failed, since the start.
    pub fn has_reported(&self) -> bool {
        self.is_complete()
            || self.dead_at.is_some()
            || self.fault.as_ref().is_some_and(|it| it.origin == Origin::Source)
    }

    /// Whether the source has reported on all its objects since the start.
    pub fn is_complete(&self) -> bool {
        self.last_report.as_ref().is_some_and(|last| last.only_about.is_none())
    }

    /// The objects that this process has findings about. One may come more than once.
    pub fn objects(&self) -> impl Iterator<Item = &str> {
        self.latest().into_iter().flat_map(|report| &report.findings).map(|finding| &*finding.object)
    }

    /// When a rollout that is under way, by the last report, began or last made progress.
    pub fn last_rollout_progress(&self) -> Option<Timestamp> {
        let rolling = self.latest()?.memory.values().filter(|memory| memory.phase == Phase::Rolling);
        rolling.map(|memory| memory.since).max()
    }

    /// Whether the source has said anything about `object` since the start, if only by leaving it out.
    pub(super) fn has_covered(&self, object: &str) -> bool {
        let covers = |last: &LastReport| last.only_about.as_ref().is_none_or(|only| only.contains(object));
        self.last_report.as_deref().is_some_and(covers)
    }

    /// Whether the source still runs and sees its input.
    pub(super) fn is_live(&self) -> bool {
        self.fault.is_none() && !self.is_out_of_date && self.dead_at.is_none()
    }

    pub(super) fn latest(&self) -> Option<&SourceReport> {
        self.last_report.as_deref().map(|last| &last.report)
    }

    /// Whether the source has reported on this revision of the goal.
    pub(super) fn has_reported_on(&self, revision: u64) -> bool {
        self.is_complete()
            && self.latest().is_some_and(|report| {
                !report.awaits_apply && report.revision.is_none_or(|answered| answered == revision)
            })
    }
}

impl LastReport {
    /// Where the findings about `object` are, in rising order.
    fn positions_of(&self, object: &str) -> Vec<usize> {
        let findings = &self.report.findings;
        let of_impact = |impact| {
            let first = findings.partition_point(|finding| finding.key() < (impact, object));
            first..findings.partition_point(|finding| finding.key() <= (impact, object))
        };
        Impact::ALL.into_iter().flat_map(of_impact).collect()
    }
}
