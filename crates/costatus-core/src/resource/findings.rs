//! What one step of an object gives: its findings, its entry in the ledger, and when it next needs attention.

use std::sync::Arc;

use jiff::Timestamp;

use super::observation::{Observation, State};
use super::tracked::{History, StepInputs, Tracked};
use super::trouble::Rollouts;
use super::{runs, wording};
use crate::finding::{LastFailed, Pruning};
use crate::ledger::resource::StoredResource;
use crate::ledger::workload::Memory;
use crate::timer::Timer;
use crate::{Finding, Impact, Reason, Timing};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Output {
    pub findings: Vec<Finding>,
    pub memory: Option<Arc<Memory>>,
    /// It is listed among the objects that are not judged.
    pub not_judged: bool,
    /// The findings are not about the present: an apply or a list has yet to be seen.
    pub is_awaiting: bool,
    pub next_step: Option<Timestamp>,
    pub next_live_read: Option<Timestamp>,
}

impl Output {
    pub fn of(
        key: &str,
        tracked: &Tracked,
        history: &mut History,
        seen: &Observation,
        inputs: &StepInputs,
    ) -> Self {
        let (cx, title) = (&inputs.cx, wording::title(inputs.kind, key));
        let line = history.wording.as_ref().map(|wording| wording.shown.line()).unwrap_or_default();
        let mut message = format!("{title} {line}");
        if seen.is_final() && seen.state.failure().is_some() {
            let advice = runs::how_to_run_again(tracked.role.deployed.as_deref(), tracked.role.by_name);
            message = format!("{message}; {advice}");
        }
        if seen.state.failure().is_some() || (seen.is_unready() && !history.trouble.is_retrying()) {
            history.failure_message.clone_from(&message);
        }
        let trouble = &history.trouble;
        if let Some(end) =
            trouble.unmentioned_until(cx).filter(|_| !history.changing && history.run.is_none())
        {
            return Self { next_step: Some(end), ..Self::default() };
        }
        let pending =
            trouble.next_failure(seen, inputs.shared.rollouts, cx).filter(|_| trouble.failure.is_none());
        let mut findings = findings(tracked, history, seen, (&title, &message), pending.as_ref(), inputs);
        let object = wording::object_name(inputs.kind, key);
        for finding in &mut findings {
            finding.object = Finding::object_name(&object);
            finding.pruning = if tracked.role.deployed.is_some() { Pruning::Waits } else { Pruning::GoesOn };
        }

        let due = pending.map(|(_, timer)| timer.due);
        let proof = trouble.next_unconfirmed_proof(cx).filter(|_| history.fixed.is_none());
        let others = [
            history.wording.as_ref().and_then(wording::Wording::deadline),
            history.awaited_until(inputs),
            due.filter(|_| seen.is_final()),
        ];
        Self {
            findings,
            memory: memory(tracked, history, seen, inputs.shared.rollouts).map(Arc::new),
            not_judged: seen.state == State::NotJudged,
            is_awaiting: false,
            next_step: trouble
                .deadlines(cx)
                .chain(others.into_iter().flatten())
                .filter(|at| *at > cx.now)
                .min(),
            next_live_read: due.filter(|_| !seen.is_final()).into_iter().chain(proof).min(),
        }
    }

    /// The same findings, while the object's present state is not known.
    pub fn while_awaiting(&self, next_live_read: Option<Timestamp>) -> Self {
        Self { is_awaiting: true, next_step: None, next_live_read, ..self.clone() }
    }

    /// Whether it has a failure that is past its grace.
    pub fn has_failed(&self) -> bool {
        self.memory.as_ref().is_some_and(|memory| memory.failing_since.is_some())
    }

    /// Whether the report would differ.
    pub fn differs_from(&self, other: &Self) -> bool {
        (&self.findings, &self.memory, self.not_judged, self.is_awaiting)
            != (&other.findings, &other.memory, other.not_judged, other.is_awaiting)
    }
}

fn findings(
    tracked: &Tracked,
    history: &History,
    seen: &Observation,
    (title, message): (&str, &str),
    pending: Option<&(Reason, Timer)>,
    inputs: &StepInputs,
) -> Vec<Finding> {
    let (cx, trouble) = (&inputs.cx, &history.trouble);
    let note = |message| Finding::new(Impact::Note, Reason::AsExpected, message);
    let progressing = Finding::new(Impact::Progressing, Reason::Deploying, message);
    let is_on_its_way = matches!(seen.state, State::Progressing | State::AwaitingStatus);
    let is_deploying = history.changing && is_on_its_way && !trouble.is_retrying();
    let mut findings = Vec::from_iter((seen.state == State::Noted).then(|| note(message)));
    if !tracked.role.critical {
        if is_deploying && trouble.failure.is_none() {
            findings.push(Finding { holds_version: false, ..progressing });
        } else if seen.state.failure().is_some() || (trouble.failure.is_some() && seen.is_unready()) {
            findings.push(note(message));
        }
        return findings;
    }

    let must_hold = is_deploying || seen.state.failure().is_some() || seen.state == State::AwaitingStatus;
    let mut holds = must_hold.then(|| message.to_owned());
    if let Some(failure) = &trouble.failure {
        let recovery =
            trouble.recovery(cx).filter(|proof| proof.recovering_from <= cx.now && !seen.is_unready());
        let message = match recovery {
            Some(proof) => wording::recovering(title, proof.complete, &history.failure_message),
            None => history.failure_message.clone(),
        };
        findings.push(Finding {
            timing: Timing::Own { since: failure.since, due: failure.since, proven: true },
            // A kind that can't be read is tried again all the time, so no edit of the config is awaited as its fix.
            last_failed: if failure.reason == Reason::WatchError {
                LastFailed::Now
            } else {
                LastFailed::At(failure.last_failed)
            },
            recovering: recovery.is_some(),
            ..Finding::degraded(failure.reason.clone(), &message)
        });
        holds = Some(message);
    } else if let Some((reason, Timer { since, due })) = pending.cloned() {
        let timing = Timing::Own { since, due, proven: false };
        findings.push(Finding { timing, ..Finding::degraded(reason, message) });
    }
    let relapse =
        trouble.holds_until(cx).map(|_| format!("{title} has failed more than once, and must stay healthy"));
    if let Some(message) = holds.or(relapse) {
        let waiting = || Finding::new(Impact::Waiting, Reason::Deploying, &message);
        findings.push(if is_deploying { progressing } else { waiting() });
        findings.push(Finding::new(Impact::Startup, Reason::Startup, &message));
    }
    findings
}

fn memory(tracked: &Tracked, history: &History, seen: &Observation, rollouts: Rollouts) -> Option<Memory> {
    let trouble = &history.trouble;
    let is_published = trouble.failure.is_some();
    let has_timer = history.awaited_since.is_some() || (!is_published && trouble.failing.is_some());
    let resource = StoredResource {
        changing: history.changing,
        awaited_since: history.awaited_since,
        unknown_since: history.unknown_since,
        progressing: seen.state == State::Progressing && !seen.is_unready(),
        rolled_out_at: if let (Rollouts::Ended(at), true) = (rollouts, has_timer) { at } else { None },
        failing: trouble.failing.map(|failing| failing.stored(is_published)),
        // A moment of progressing that is over is not worth the write that would later take it out.
        unready: trouble
            .unready
            .filter(|it| it.is_running() || is_published)
            .map(|it| it.stored(is_published)),
        failure: trouble.failure.as_ref().map(|failure| failure.reason.clone()),
        run: history.run.clone(),
    };
    let began = resource.failing.iter().chain(&resource.unready).map(|stretches| stretches.since).min();
    let uid = tracked.seen.last().map(|object| &object.uid).or(history.run.as_ref().map(|run| &run.uid));
    (resource != StoredResource::default()).then(|| Memory {
        since: began.or(history.awaited_since).unwrap_or_default(),
        uid: uid.cloned().unwrap_or_default(),
        failing_since: trouble.failure.as_ref().map(|failure| failure.since),
        resource: Some(Box::new(resource)),
        ..Memory::default()
    })
}
