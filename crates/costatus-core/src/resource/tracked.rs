//! One expected object, or a selector that matches too few, or an area that can't be read: all three have the same
//! timers. A healthy object has no history, so it costs little memory and no time in a report.

use std::time::Duration;

use jiff::Timestamp;

use super::access::unreadable;
use super::expected::{Deployed, Served};
use super::findings::Output;
use super::object::{Resource, Seen, is_job};
use super::observation::{Observation, State};
use super::tracker::Shared;
use super::trouble::Trouble;
use super::wording::{self, Wording};
use super::{is_cluster_operator, runs};
use crate::health::{Basis, GroupKind, Judgement, KindRules, Lookup};
use crate::ledger::resource::Run;
use crate::time::after;
use crate::timer::{Context, Gap, clamp};
use crate::{Reason, resource_version};

/// An object of the bundle that is younger than this when it is first seen was created by us, and not taken over.
const JUST_CREATED: Duration = Duration::from_mins(10);
/// How long the watch may take to show an apply, before a live read is asked whether it ever will.
const APPLY_SHOWS_WITHIN: Duration = Duration::from_secs(1);

/// Why an object is judged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Role {
    pub critical: bool,
    /// An entry of `spec.resources` names or selects it.
    pub in_config: bool,
    /// The config or the bundle has it by name, so it is missing if it goes.
    pub by_name: bool,
    pub deployed: Option<Box<Deployed>>,
}

/// What a step needs beside the object.
#[derive(Clone, Copy)]
pub(super) struct StepInputs<'a> {
    pub kind: &'a GroupKind,
    pub rules: &'a KindRules,
    pub served: Served,
    pub shared: &'a Shared,
    pub cx: Context<'a>,
}

#[derive(Clone, Debug)]
pub(super) struct Tracked {
    pub role: Role,
    pub seen: Seen,
    pub history: Option<Box<History>>,
    /// When the spec last changed. A controller may take a moment to say that it is at work on that.
    spec_changed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct History {
    pub trouble: Trouble,
    /// It is new, or its spec has changed, and it has not been healthy since.
    pub changing: bool,
    /// Since when a new object has been waiting for its first status.
    pub awaited_since: Option<Timestamp>,
    /// Since when an object of the bundle that was in trouble has shown no sign of its health.
    pub unknown_since: Option<Timestamp>,
    /// A result that outlives its Job.
    pub run: Option<Run>,
    pub wording: Option<Wording>,
    /// The last message about what is wrong. A failure keeps it while the object is only healthy for a moment.
    pub failure_message: String,
    /// What a selector or an area is, since it has no object.
    pub fixed: Option<Observation>,
    /// When to stop waiting for the watch to show our apply, and ask.
    pub awaits_apply: Option<Timestamp>,
    /// Since when it has not been seen.
    pub unseen_since: Option<Timestamp>,
    /// A failure that it may have had before a restart.
    pub presumed: Option<(Reason, Timestamp)>,
    /// When the last live read began that agreed with the watch.
    pub confirmed_at: Option<Timestamp>,
    /// The result of the last step. It stands for as long as the object can't be seen.
    pub output: Output,
}

impl Tracked {
    pub fn new(history: Option<Box<History>>) -> Self {
        Self { role: Role::default(), seen: Seen::Gone(None), history, spec_changed_at: None }
    }

    pub fn history(&mut self) -> &mut History {
        self.history.get_or_insert_default()
    }

    pub fn set_role(&mut self, role: Role, now: Timestamp) {
        let written = |role: &Role| role.deployed.as_ref().and_then(|it| it.written_version.clone());
        if written(&role).is_some() && written(&role) != written(&self.role) {
            self.history().awaits_apply = Some(after(now, APPLY_SHOWS_WITHIN));
            self.spec_changed_at = Some(now);
        }
        self.role = role;
    }

    /// Takes in what the watch shows. `stored_uid` is that of the object which the ledger has under this name.
    pub fn set_seen(&mut self, seen: &Seen, stored_uid: Option<&str>, inputs: &StepInputs) {
        let before = std::mem::replace(&mut self.seen, seen.clone());
        let Some(object) = seen.last() else { return };
        let now = inputs.cx.now;
        match before.last().filter(|before| before.uid == object.uid) {
            Some(before) if before.spec != object.spec => {
                self.spec_changed_at = Some(now);
                self.history.iter_mut().for_each(|history| history.trouble.edited = true);
            }
            Some(_) => {}
            None if stored_uid == Some(&object.uid) => {}
            None => self.begin_object(object, inputs),
        }
        // Without its result, a Job that has gone would be missing.
        if is_job(inputs.kind) && self.role.by_name {
            self.history().run = Some(runs::of_job(object, seen.present().is_some()));
        }
    }

    /// An object is seen for the first time.
    fn begin_object(&mut self, object: &Resource, inputs: &StepInputs) {
        let is_ours = self.role.deployed.is_some()
            && after(object.created, JUST_CREATED) > inputs.cx.now
            && inputs.shared.stored.as_ref().is_none_or(|stored| stored.may_be_new(object));
        let history = self.history();
        history.changing = true;
        history.awaited_since = (is_ours && inputs.served.has_status).then_some(inputs.cx.now);
        if is_job(inputs.kind) {
            history.trouble.job_replaced();
        }
    }

    /// The other objects that its verdict depends on.
    pub fn lookups(&self) -> Vec<Lookup> {
        match self.seen.present().filter(|object| !object.judgement.lookups().is_empty()) {
            Some(object) => self.own_judgement(object).lookups(),
            None => Vec::new(),
        }
    }

    fn own_judgement(&self, object: &Resource) -> Judgement {
        if self.role.in_config { object.judgement.clone() } else { object.judgement.in_a_bundle() }
    }

    /// Brings the timers and the findings up to date. Returns whether the report has changed.
    pub fn step(&mut self, key: &str, inputs: &StepInputs) -> bool {
        let mut history = self.history.take().unwrap_or_default();
        let now = inputs.cx.now;
        clamp(
            [&mut history.awaited_since, &mut history.unknown_since, &mut self.spec_changed_at]
                .into_iter()
                .flatten(),
            now,
        );
        history.confirmed_at.take_if(|at| *at > now);
        history.awaits_apply = (history.awaits_apply.filter(|_| !self.shows_apply()))
            .map(|due| due.min(after(now, APPLY_SHOWS_WITHIN)));
        let seen =
            if history.awaits_apply.is_some() { None } else { self.observe(key, &mut history, inputs) };
        let output = match seen {
            Some(seen) => {
                self.step_history(&seen, &mut history, inputs);
                Output::of(key, self, &mut history, &seen, inputs)
            }
            None => history.output.while_awaiting(history.awaits_apply),
        };
        let has_changed = output.differs_from(&history.output);
        history.output = output;
        // Every part of a history that matters shows in its findings, its ledger entry or its next step.
        self.history = (history.output != Output::default()).then_some(history);
        has_changed
    }

    fn shows_apply(&self) -> bool {
        let Some(Deployed { uid, written_version: Some(written), .. }) = self.role.deployed.as_deref() else {
            return true;
        };
        self.seen.last().is_some_and(|object| {
            let order = resource_version::compare(&object.version, written);
            order.map_or(uid.as_deref() == Some(&object.uid), std::cmp::Ordering::is_ge)
        })
    }

    /// What the object is now. `None` while an object that this depends on has not been listed.
    fn observe(&self, key: &str, history: &mut History, inputs: &StepInputs) -> Option<Observation> {
        let StepInputs { kind, shared, .. } = inputs;
        if let Some(fixed) = &history.fixed {
            return Some(fixed.clone());
        }
        if let Some(why) = shared.why_not_judged(key).filter(|_| is_cluster_operator(kind)) {
            history.trouble = Trouble::default();
            return Some(Observation::new(State::Noted, format!("is not judged: {why}")));
        }
        let Some(object) = self.seen.present() else {
            let (last, deployed) = (history.run.as_ref(), self.role.deployed.as_deref());
            let job = is_job(kind).then(|| runs::of_absent_job(last, deployed, inputs.rules));
            return Some(job.flatten().unwrap_or_else(|| Observation::new(State::Missing, "does not exist")));
        };
        let judgement = self.own_judgement(object);
        if let Some(lookup) = judgement.lookups().iter().find(|lookup| !shared.related.has(lookup)) {
            return unreadable(shared.obstacles.get(lookup)?, &self.role, history);
        }
        let unknown = || history.observe_unknown(object, &self.role, inputs);
        let seen = Observation::of(judgement.resolve(&shared.related), unknown);
        let is_cron_job = seen.basis == Some(Basis::CronJob);
        Some(if is_cron_job { runs::of_cron_job(&mut history.run, &object.uid, seen) } else { seen })
    }

    fn step_history(&mut self, seen: &Observation, history: &mut History, inputs: &StepInputs) {
        let (cx, now) = (&inputs.cx, inputs.cx.now);
        if seen.state != State::AwaitingStatus {
            (history.awaited_since, history.unknown_since) = (None, None);
        }
        let follows_change = seen.basis == Some(Basis::Stale)
            || self.spec_changed_at.is_some_and(|at| now < after(at, cx.timeouts.error));
        history.changing = !seen.state.is_settled() && (history.changing || follows_change);
        self.spec_changed_at.take_if(|_| history.changing);

        let gap = history.unseen_since.take().map(|from| Gap { from, until: now });
        // A selector or an area has no object to read. One that fails after a gap may have been healthy all through it.
        if history.fixed.is_some() || (gap.is_some() && seen.state.failure().is_some()) {
            history.trouble.confirmed_until = Some(now);
        }
        history.trouble.step(seen, gap, cx);
        let presumed = history.presumed.take();
        if history.trouble.failure.is_none()
            && let Some((reason, timer)) = history.trouble.next_failure(seen, inputs.shared.rollouts, cx)
        {
            // A watch can be dead without anyone knowing, so only a live read ends a timer.
            let confirmed_until = if seen.is_final() { Some(now) } else { history.confirmed_at };
            let is_stuck = reason == Reason::ResourceStuck;
            match presumed.filter(|(presumed, _)| !is_stuck || *presumed == reason) {
                Some((_, since)) => history.trouble.publish(reason, since),
                None if timer.is_over(confirmed_until) => {
                    history.trouble.publish(reason, timer.since);
                    // This is a write anyway, so it has the latest words.
                    history.wording = None;
                }
                None => {}
            }
        }
        history.wording.get_or_insert_with(|| Wording::new(seen.clone())).update(seen, now);
    }

    /// Goes on with the trouble of `other`, whose place it takes among a selector's members.
    pub fn take_over_from(&mut self, other: &Self) {
        if let Some(theirs) = &other.history
            && self.history().trouble.is_empty()
        {
            self.history().trouble = theirs.trouble.clone();
            self.history().failure_message.clone_from(&theirs.failure_message);
        }
    }
}

impl History {
    /// Records that a live read, which began at `at`, agrees with the watch.
    pub fn confirm(&mut self, at: Timestamp) {
        self.confirmed_at = Some(at);
        // If an apply has not shown by then it has been overtaken, by a deletion for example.
        self.awaits_apply.take_if(|due| *due <= at);
    }

    /// Until when a new object holds for its first status.
    fn first_status_due(&self, inputs: &StepInputs) -> Option<Timestamp> {
        let error = inputs.cx.timeouts.error;
        self.awaited_since.map(|since| after(since, error).max(inputs.shared.rollouts.end_plus(error)))
    }

    /// When the wait for a sign of the object's health ends.
    pub fn awaited_until(&self, inputs: &StepInputs) -> Option<Timestamp> {
        self.first_status_due(inputs)
            .or(self.unknown_since.map(|since| after(since, inputs.cx.timeouts.error)))
    }

    /// What an object is that shows no sign of its health.
    fn observe_unknown(&mut self, object: &Resource, role: &Role, inputs: &StepInputs) -> Observation {
        self.awaited_since.take_if(|_| object.has_status);
        // A word that we don't know, after a failure or on the way to ready, may be the next try as well as success.
        let is_failing = self.trouble.failing.is_some_and(|failing| failing.is_running());
        let was_unready = self.trouble.unready.is_some_and(|unready| unready.is_running());
        let had_trouble = is_failing || self.trouble.failure.is_some() || self.changing;
        if was_unready && had_trouble && object.has_status && !role.in_config {
            self.unknown_since.get_or_insert(inputs.cx.now);
        }
        match self.awaited_until(inputs) {
            Some(end) if inputs.cx.now < end => {
                let text = if object.has_status {
                    "no longer shows a sign of its health"
                } else {
                    "has no status yet"
                };
                Observation::new(State::AwaitingStatus, text)
            }
            _ if role.in_config => wording::unknown(inputs.kind),
            _ => Observation::new(State::NotJudged, ""),
        }
    }
}
