//! One expected workload. It wraps the workload's machine with what only the plan knows: whether the workload
//! is critical, what we applied, and which version is the target.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::live_read::Agreement;
use super::machine::{Absence, Assessment, Context, Machine, Needs, Observation, ReleaseBlocker, Subject};
use super::pods::Namespace;
use super::{Applied, ExpectedWorkloads, Found, LiveRead, Memory, Phase, Workload};
use crate::time::after;
use crate::{Finding, Impact, Reason};

/// The pause before a live read is repeated that disagreed with the watch, and one that failed.
const AFTER_DISAGREEMENT: Duration = Duration::from_secs(1);
const AFTER_FAILURE: Duration = Duration::from_secs(4);

#[derive(Clone, Debug)]
pub(super) struct Tracked {
    pub critical: bool,
    pub seen: Result<Arc<Workload>, Absence>,
    /// What our last apply returned.
    pub applied: Option<Box<Applied>>,
    /// The watch has yet to show that apply.
    pub awaits_apply: bool,
    /// It has been seen rolling out, so old pods may be left.
    pub has_rolled: bool,
    pub machine: Machine,
    /// The result of the last step. `None` if there is nothing to report or to read, as for most workloads.
    pub outcome: Option<Box<Outcome>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Outcome {
    pub effects: Vec<Effect>,
    pub verdict: Assessment,
    pub needs: Needs,
    /// Its entry in the ledger.
    pub memory: Option<Arc<Memory>>,
    stepped_at: Timestamp,
    blocker: ReleaseBlocker,
    live_read: LiveReadState,
}

/// What a workload does to the status, failures aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Progressing,
    Held,
    HoldsVersion,
    HoldsInstall,
    /// The watch is behind our own apply.
    AwaitsApply,
    /// It may have had a failure that did not fit in the ledger.
    Presumed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum LiveReadState {
    #[default]
    Idle,
    InFlight,
    NotBefore(Timestamp),
}

/// What a step needs from the tracker.
#[derive(Clone, Copy)]
pub(super) struct StepInputs<'a> {
    pub plan: &'a ExpectedWorkloads,
    pub installed: bool,
    pub namespace: Option<&'a Namespace>,
    pub cx: Context<'a>,
}

impl Tracked {
    pub fn new(machine: Machine) -> Box<Self> {
        Box::new(Self {
            critical: true,
            seen: Err(Absence::NotFound),
            applied: None,
            awaits_apply: false,
            has_rolled: false,
            machine,
            outcome: None,
        })
    }

    pub fn workload(&self) -> Option<&Workload> {
        self.seen.as_deref().ok()
    }

    fn observed(&self) -> Result<&Workload, Absence> {
        self.seen.as_deref().map_err(|absence| *absence)
    }

    pub fn has(&self, effect: Effect) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.effects.contains(&effect))
    }

    pub fn verdict(&self) -> Assessment {
        self.outcome.as_ref().map(|outcome| outcome.verdict.clone()).unwrap_or_default()
    }

    pub fn needs(&self) -> Needs {
        self.outcome.as_ref().map(|outcome| outcome.needs).unwrap_or_default()
    }

    pub fn memory(&self) -> Option<Arc<Memory>> {
        self.outcome.as_ref()?.memory.clone()
    }

    /// Whether its last step was later than `now`, because the clock has been set back.
    pub fn is_ahead_of(&self, now: Timestamp) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.stepped_at > now)
    }

    pub fn is_ready(&self) -> bool {
        self.machine.phase() == Phase::Settled
            && self.workload().is_some_and(Workload::is_observed)
            && self.verdict() == Assessment::default()
    }

    pub fn set_seen(&mut self, seen: Result<Arc<Workload>, Absence>) {
        let shows = |applied: &Applied, seen: &Workload| {
            *applied.uid == *seen.uid && seen.generation >= applied.generation
        };
        self.awaits_apply &= !self
            .applied
            .as_deref()
            .zip(seen.as_deref().ok())
            .is_some_and(|(applied, seen)| shows(applied, seen));
        if !matches!((&self.seen, &seen), (Err(Absence::NoNamespace), Err(Absence::NotFound))) {
            self.seen = seen;
        }
    }

    /// A copy that continues this history under another key. It drops the outcome, as the answer to a live
    /// read in flight will not come to that key.
    pub fn copy_for_new_key(&self) -> Box<Self> {
        Box::new(Self { outcome: None, ..self.clone() })
    }

    pub fn step(&mut self, inputs: &StepInputs) {
        let StepInputs { plan, cx, .. } = inputs;
        let workload = self.seen.as_deref().map_err(|absence| *absence);
        self.machine.step(&Observation { workload, namespace: inputs.namespace }, cx);

        let (phase, blocker) = (self.machine.phase(), self.machine.blocker(self.critical, cx));
        self.has_rolled |= phase == Phase::Rolling;
        let held = phase != Phase::Rolling && self.workload().is_some_and(Workload::is_held);
        let holds_install = self.critical
            && (matches!(blocker, ReleaseBlocker::Unchecked | ReleaseBlocker::Crash)
                || matches!(phase, Phase::Rolling | Phase::Missing)
                || (phase == Phase::Short && (held || !self.machine.is_serving())));
        let effects = [
            (
                Effect::Progressing,
                phase == Phase::Rolling || (blocker == ReleaseBlocker::Crash && !inputs.installed && !held),
            ),
            (Effect::Held, held),
            (Effect::HoldsVersion, blocker != ReleaseBlocker::Nothing || self.is_behind(plan)),
            (Effect::HoldsInstall, holds_install),
            (Effect::AwaitsApply, self.awaits_apply),
            (Effect::Presumed, self.machine.is_presumed()),
        ];
        let effects: Vec<_> = effects.into_iter().filter_map(|(effect, has)| has.then_some(effect)).collect();
        let live_read = match self.outcome.take().map(|outcome| outcome.live_read) {
            // The clock has been set back.
            Some(LiveReadState::NotBefore(then)) if then > after(cx.now, AFTER_FAILURE) => {
                LiveReadState::Idle
            }
            other => other.unwrap_or_default(),
        };
        if !effects.is_empty() || !self.machine.is_idle() || self.wants_no_pods() {
            self.outcome = Some(Box::new(Outcome {
                effects,
                verdict: self.machine.verdict(),
                needs: self.machine.needs(self.workload(), cx),
                memory: self.machine.memory().map(Arc::new),
                stepped_at: cx.now,
                blocker,
                live_read,
            }));
        }
    }

    pub fn wants_no_pods(&self) -> bool {
        self.critical
            && self.workload().is_some_and(|it| it.desired == 0 && it.misscheduled == 0 && it.is_serving())
    }

    /// Whether its counts, our apply or its annotation keep the version from the target.
    fn is_behind(&self, plan: &ExpectedWorkloads) -> bool {
        self.workload().map_or(self.critical, |seen| {
            let incomplete = if self.critical {
                !seen.is_complete() || self.machine.phase() != Phase::Settled
            } else {
                seen.old > 0 || !seen.is_observed()
            };
            incomplete || self.is_edited(seen) || other_release(seen, plan).is_some()
        })
    }

    /// Someone else has changed it, perhaps back to the old version, and the applier has not checked it since.
    fn is_edited(&self, seen: &Workload) -> bool {
        let checked = self.applied.as_ref().filter(|applied| applied.checks_edits);
        checked.is_some_and(|applied| *applied.uid != *seen.uid || seen.generation > applied.generation)
    }

    pub fn findings(&self, key: &str, inputs: &StepInputs, out: &mut Vec<Finding>) {
        let Some(outcome) = &self.outcome else { return };
        let subject = Subject { key, workload: self.observed(), namespace: inputs.namespace };
        let description = self.describe(&subject, outcome.blocker, inputs);
        let finding = |impact, reason, message: &str| Finding::new(impact, reason, message).about(key);
        let holds_version = self.has(Effect::HoldsVersion);
        let unhealthy = self.machine.phase() != Phase::Settled || outcome.verdict.degraded.is_some();
        out.extend(if self.has(Effect::Progressing) {
            Some(Finding { holds_version, ..finding(Impact::Progressing, Reason::Deploying, &description) })
        } else if self.has(Effect::Held) {
            Some(Finding { holds_version, ..finding(Impact::Held, Reason::Held, &description) })
        } else if holds_version {
            Some(finding(Impact::Waiting, Reason::Deploying, &description))
        } else {
            (unhealthy && !self.critical).then(|| finding(Impact::Note, Reason::AsExpected, &description))
        });
        let remark = self
            .machine
            .describe_misscheduled(key)
            .or_else(|| self.wants_no_pods().then(|| format!("{key} wants no pods")));
        out.extend(remark.map(|remark| finding(Impact::Note, Reason::AsExpected, &remark)));
        if self.has(Effect::HoldsInstall) {
            out.push(finding(Impact::Startup, Reason::Startup, &description));
        }
        if self.critical {
            self.machine.failure_findings(&subject, &description, &inputs.cx, out);
        }
    }

    fn describe(&self, subject: &Subject, blocker: ReleaseBlocker, inputs: &StepInputs) -> String {
        let (key, own) = (subject.key, self.machine.describe(subject, blocker, &inputs.cx));
        let settled = self.machine.phase() == Phase::Settled
            && self.verdict() == Assessment::default()
            && !self.has(Effect::Held);
        let by_plan =
            self.workload().filter(|_| settled).and_then(|seen| match other_release(seen, inputs.plan) {
                Some(release) => Some(format!("{key} is annotated with release {release}")),
                None => (self.is_edited(seen) && !self.awaits_apply)
                    .then(|| format!("{key} has changed since it was applied")),
            });
        by_plan.or(own).unwrap_or_else(|| format!("{key} is catching up"))
    }

    /// When its next live read is due.
    pub fn next_live_read(&self) -> Option<Timestamp> {
        let outcome = self.outcome.as_ref()?;
        match outcome.live_read {
            LiveReadState::Idle => outcome.needs.live_read,
            LiveReadState::InFlight => None,
            LiveReadState::NotBefore(then) => outcome.needs.live_read.map(|due| due.max(then)),
        }
    }

    pub fn start_live_read(&mut self) {
        if let Some(outcome) = &mut self.outcome {
            outcome.live_read = LiveReadState::InFlight;
        }
    }

    pub fn end_live_read(&mut self, read: &LiveRead, found: &Found, now: Timestamp) {
        let agreement = read.agreement(found, self.workload());
        let Some(outcome) =
            self.outcome.as_mut().filter(|outcome| outcome.live_read == LiveReadState::InFlight)
        else {
            return;
        };
        outcome.live_read = match found {
            _ if agreement == Some(Agreement::Same) => LiveReadState::Idle,
            Found::Unknown => LiveReadState::NotBefore(after(now, AFTER_FAILURE)),
            _ => LiveReadState::NotBefore(after(now, AFTER_DISAGREEMENT)),
        };
        if let Some(agreement) = agreement {
            self.machine.confirm(read.at, agreement);
            if let Err(absence @ (Absence::NotFound | Absence::NoNamespace)) = &mut self.seen {
                *absence = if matches!(found, Found::NoNamespace) {
                    Absence::NoNamespace
                } else {
                    Absence::NotFound
                };
            }
        }
    }
}

fn other_release<'a>(workload: &'a Workload, plan: &ExpectedWorkloads) -> Option<&'a str> {
    let target = plan.version().or(workload.version_label())?;
    workload.release.as_deref().filter(|release| *release != target)
}
