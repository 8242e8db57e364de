//! What the merge is given: the goal, and each source's last report and fault. A source that fails keeps its
//! last report, so losing sight of a failure never clears it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use costatus_api::RelatedObject;
use jiff::Timestamp;

use crate::ledger::SourceMemory;
use crate::{Finding, Reason, Timing};

/// Everything but the previous status and the time.
#[derive(Clone, Debug, Default)]
pub struct MergeInputs {
    /// `None` until the owner has read its config. The stored goal applies until then.
    pub goal: Option<Arc<StatusGoal>>,
    /// Every source that exists, whether it has reported or not.
    pub sources: BTreeMap<String, SourceState>,
    /// Since when the writer itself has reached the API server without a break.
    pub contact_since: Option<Timestamp>,
    /// How the goal came to have its generation. `None` if no config is behind it.
    pub generation_start: Option<GenerationStart>,
    /// Leaves out the Failing condition.
    pub without_failing: bool,
}

/// When this process first saw the config's present generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GenerationStart {
    /// When that was.
    pub at: Timestamp,
    /// Whether it saw another generation before. If not, it may only have started then.
    pub by_edit: bool,
    /// How long a generation has to end the failures from before it.
    pub grace: Duration,
}

/// Where the component is meant to be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatusGoal {
    /// Rises with each change of plan. A report about an earlier revision can't release the version.
    pub revision: u64,
    /// The generation of the config behind it, so that each edit is a new revision.
    pub generation: i64,
    /// The version to reach.
    pub target: Target,
    /// What to publish as relatedObjects. `None` keeps what is there.
    pub related: Option<Vec<RelatedObject>>,
    /// The operands have been uninstalled.
    pub removed: bool,
}

/// The version to reach.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// There is none.
    #[default]
    None,
    /// This one.
    Version(String),
    /// The version label that the critical operands share.
    FromLabels,
}

/// One source's whole report. It replaces that source's last one, and no other's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceReport {
    /// What is wrong or changing.
    pub findings: Vec<Finding>,
    /// The revision of the goal that this answers; `None` if it does not depend on the goal.
    pub revision: Option<u64>,
    /// The source has yet to see an apply of ours, so this is no answer to any goal.
    pub awaits_apply: bool,
    /// What the source needs to go on after a restart.
    pub memory: SourceMemory,
    /// Totals over the operands that the source judges.
    pub operands: OperandTotals,
}

/// Totals over operands: the things that run the component, and have a version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OperandTotals {
    /// How many are ready.
    pub ready: usize,
    /// How many are expected.
    pub desired: usize,
    /// How many of those that we applied are rolling out.
    pub deploying: usize,
    /// The version labels of the critical ones.
    pub labels: Agreement,
    /// The release annotations of those that have one.
    pub releases: Agreement,
}

/// Whether several operands name one version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Agreement {
    /// There are no such operands.
    #[default]
    Empty,
    /// They all name this one.
    On(String),
    /// They don't. These are the ones that some of them name.
    Split(BTreeSet<String>),
}

impl Agreement {
    fn and(self, other: &Self) -> Self {
        match (self, other) {
            (Self::Empty, other) => other.clone(),
            (this, other) if *other == Self::Empty || this == *other => this,
            (this, other) => Self::Split(this.versions().chain(other.versions()).cloned().collect()),
        }
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = &String> {
        let (one, many) = match self {
            Self::Empty => (None, None),
            Self::On(version) => (Some(version), None),
            Self::Split(versions) => (None, Some(versions)),
        };
        one.into_iter().chain(many.into_iter().flatten())
    }
}

impl OperandTotals {
    pub(super) fn and(self, other: &Self) -> Self {
        Self {
            ready: self.ready + other.ready,
            desired: self.desired + other.desired,
            deploying: self.deploying + other.deploying,
            labels: self.labels.and(&other.labels),
            releases: self.releases.and(&other.releases),
        }
    }
}

/// Why a source can't renew its report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its input is refused, not served or garbled.
    Unreadable(String, Duration),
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
}

#[derive(Clone, Debug)]
pub(super) struct LastReport {
    pub report: SourceReport,
    /// One for each finding, in the same order.
    pub starts: Vec<Start>,
    pub at: Timestamp,
}

#[derive(Clone, Debug)]
pub(super) struct ActiveFault {
    pub finding: Finding,
    pub start: Start,
    /// When the API server last failed to answer, if that is the fault.
    pub unanswered: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    pub at: Timestamp,
    /// The finding has been in every report since this process started, so a stored timer goes on.
    pub resumes: bool,
}

/// Whether `name` may name a source: CamelCase, and at most 64 characters.
pub fn is_source_name(name: &str) -> bool {
    crate::reason::is_camel_case(name)
}

impl SourceState {
    /// Replaces the last report. Returns whether that changes anything.
    ///
    /// Times are taken here, not in the merge, so that a recovery between two merges still resets a timer.
    pub fn report(&mut self, mut report: SourceReport, now: Timestamp) -> bool {
        report.findings.sort_unstable();
        report.findings.dedup();
        let repeated = self.last_report.as_ref().is_some_and(|last| last.report == report);
        let retried = || report.findings.iter().any(|finding| matches!(finding.timing, Timing::Retried(_)));
        if self.fault.take().is_none() && repeated && !retried() {
            return false;
        }
        let start = |finding: &Finding| {
            let earlier = self.last_report.as_ref().and_then(|last| {
                let found = last.report.findings.binary_search_by(|old| old.key().cmp(&finding.key()));
                last.starts.get(found.ok()?).copied()
            });
            earlier.unwrap_or(Start { at: now, resumes: self.last_report.is_none() })
        };
        let starts = report.findings.iter().map(start).collect();
        self.last_report = Some(Arc::new(LastReport { report, starts, at: now }));
        true
    }

    /// Replaces the report of a source that can't see all of its input. The fault's timer runs on.
    pub fn report_in_part(&mut self, report: SourceReport, fault: Fault, now: Timestamp) {
        self.fail(fault, now);
        let fault = self.fault.take();
        self.report(report, now);
        self.fault = fault;
    }

    /// Keeps the last report, and adds the fault to it until the next one.
    pub fn fail(&mut self, fault: Fault, now: Timestamp) {
        let unanswered = matches!(fault, Fault::Unreachable(..)).then_some(now);
        let finding = match fault {
            Fault::Unreadable(message, grace) | Fault::Unreachable(message, grace) => {
                Finding::degraded(Reason::WatchError, message).after(grace)
            }
            Fault::Dead(message, grace) => Finding::degraded(Reason::InternalError, message).after(grace),
        };
        let start = match &self.fault {
            // A refusal after unanswered requests starts a new timer, so that an outage does not use up its
            // grace.
            Some(old) if old.unanswered.is_some() && unanswered.is_none() => Start { at: now, resumes: true },
            Some(old) => old.start,
            None => Start { at: now, resumes: self.last_report.is_none() },
        };
        self.fault = Some(Arc::new(ActiveFault { finding: finding.about(SOURCE_ITSELF), start, unanswered }));
    }

    /// Pulls start times back to `now`, so that a clock set back does not hold off a timeout.
    pub fn clamp(&mut self, now: Timestamp) {
        let ahead = |last: &LastReport| last.at > now || last.starts.iter().any(|start| start.at > now);
        if let Some(last) = self.last_report.as_mut().filter(|last| ahead(last)).map(Arc::make_mut) {
            last.at = last.at.min(now);
            last.starts.iter_mut().for_each(|start| start.at = start.at.min(now));
        }
        if let Some(fault) = self.fault.as_mut().filter(|fault| fault.start.at > now) {
            Arc::make_mut(fault).start.at = now;
        }
    }

    /// Whether the source has reported or failed since the start.
    pub fn has_reported(&self) -> bool {
        self.last_report.is_some() || self.fault.as_ref().is_some_and(|fault| fault.unanswered.is_none())
    }

    pub(super) fn latest(&self) -> Option<&SourceReport> {
        self.last_report.as_deref().map(|last| &last.report)
    }

    /// Whether the source has reported on this revision of the goal.
    pub(super) fn has_reported_on(&self, revision: u64) -> bool {
        self.latest().is_some_and(|report| {
            !report.awaits_apply && report.revision.is_none_or(|answered| answered == revision)
        })
    }
}

/// The object of a fault's finding.
pub(super) const SOURCE_ITSELF: &str = "(source)";
