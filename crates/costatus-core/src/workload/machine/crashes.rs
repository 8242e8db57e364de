//! The crashes of one container, and whether they are a loop. A pod's status shows only the last exit, so the
//! earlier ones are remembered here. A loop ends once the container has run for the proving time.

use std::time::Duration;

use jiff::Timestamp;

use crate::episode::{CRASH_WINDOW, Proof, Proving};
use crate::text;
use crate::time::{after, until};
use crate::timer::{Context, Timer, before, clamp};
use crate::workload::pods::{Container, ContainerState, Exit, Pod, Topic, Warnings};

const CRASHES_IN_A_LOOP: usize = 3;

/// Whether the pods have been observed without a gap, which decides how a change in them is dated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Freshness {
    /// There was no gap, so a change happened now.
    Continuous,
    /// The pods have not been observed since this time, so their own timestamps date a change.
    UnseenSince(Timestamp),
}

/// Kept for a container from its first crash on.
#[derive(Clone, Debug, Default)]
pub(super) struct CrashLog {
    pub container: Box<str>,
    /// The last exit that has been counted: its number, and its time on the node.
    pub counted: Option<(u32, Timestamp)>,
    /// The latest crashes, oldest first.
    pub times: Vec<Timestamp>,
    /// The first crash of a loop that has not been proved over.
    pub loop_since: Option<Timestamp>,
    pub longest_run: Duration,
    pub run: Run,
    description: Option<ExitDescription>,
}

/// What the container has done since its last crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Run {
    /// It is still down.
    Crashed,
    /// It does not run for another reason, such as a reboot, or being a new pod's.
    #[default]
    Stopped,
    /// It has run since this time.
    Running(Timestamp),
    /// It has run for the proving time.
    Proved,
}

/// How a crash is described. It is kept while the exit code and reason stay the same, to save status writes.
#[derive(Clone, Debug)]
struct ExitDescription {
    title: String,
    exit: Exit,
    /// The probe that may have had it killed.
    probe: Probe,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Probe {
    None,
    Suspected,
    Failed(String),
}

/// A crash that was not known before.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crash {
    pub at: Timestamp,
    /// How long the container had run. Zero if that was longer than [`CRASH_WINDOW`], as such a run was
    /// healthy.
    pub run: Duration,
}

impl CrashLog {
    pub fn new(container: &str) -> Self {
        Self { container: container.into(), run: Run::Proved, ..Self::default() }
    }

    /// Updates the log from the container's status. Returns the latest crash, if it was not known before.
    pub fn step(
        &mut self,
        pod: &Pod,
        container: &Container,
        freshness: Freshness,
        now: Timestamp,
    ) -> Option<Crash> {
        let running_since = match (container.state, freshness) {
            (ContainerState::Running { .. }, Freshness::Continuous) => Some(now),
            (ContainerState::Running { started }, Freshness::UnseenSince(_)) => Some(started.min(now)),
            _ => None,
        };
        let exit = container.last_exit.as_deref();
        let is_new = |exit: &&Exit| self.counted.is_none_or(|(_, finished)| finished != exit.finished);
        let crash = exit.filter(is_new).and_then(|exit| {
            let at = match (container.state, running_since, freshness) {
                (ContainerState::Running { started }, Some(since), Freshness::UnseenSince(_)) => {
                    before(since, until(exit.finished, started))
                }
                _ => now,
            };
            self.count(pod, container.exits, exit, at, now)
        });
        let crashed = exit.filter(|exit| exit.is_crash);
        self.run = match (container.state, self.run, running_since) {
            (ContainerState::Completed, ..) | (_, Run::Proved, _) => Run::Proved,
            (_, Run::Running(since), Some(_)) | (_, _, Some(since)) => Run::Running(since),
            _ if crashed.is_some() => Run::Crashed,
            _ => Run::Stopped,
        };
        if let Some(exit) = crashed {
            self.update_description(container, exit);
        }
        self.times.retain(|at| after(*at, CRASH_WINDOW) > now);
        crash
    }

    /// Records an exit that has not been counted yet. Returns it if it is a recent crash.
    fn count(&mut self, pod: &Pod, exits: u32, exit: &Exit, at: Timestamp, now: Timestamp) -> Option<Crash> {
        let earlier = self.counted.replace((exits, exit.finished));
        let is_recent_crash = exit.is_crash && after(at, CRASH_WINDOW) > now;
        if is_recent_crash || self.run != Run::Proved {
            self.run = Run::Stopped;
        }
        if !is_recent_crash {
            return None;
        }
        // Exits that we missed are counted only if the node's own times put them all within the window.
        let (exits_before, not_before) = earlier.unwrap_or((0, pod.started.unwrap_or(Timestamp::MIN)));
        let recent = until(not_before, exit.finished) <= CRASH_WINDOW;
        let new = if recent { exits.saturating_sub(exits_before) as usize } else { 1 };
        self.times.retain(|earlier| after(*earlier, CRASH_WINDOW) >= at);
        self.times.extend(std::iter::repeat_n(at, new.clamp(1, CRASHES_IN_A_LOOP)));
        if self.times.len() >= CRASHES_IN_A_LOOP {
            self.loop_since = self.loop_since.or(self.times.first().copied());
            self.times.drain(..=self.times.len() - CRASHES_IN_A_LOOP);
        }
        let run = if exit.run > CRASH_WINDOW { Duration::ZERO } else { exit.run };
        self.longest_run = self.longest_run.max(run);
        Some(Crash { at, run })
    }

    fn update_description(&mut self, container: &Container, exit: &Exit) {
        match &mut self.description {
            Some(known) if (known.exit.code, &known.exit.reason) == (exit.code, &exit.reason) => {
                if known.exit.message.is_empty() {
                    known.exit.message.clone_from(&exit.message);
                }
            }
            description => {
                let suspected = container.has_killing_probe && matches!(&*exit.reason, "Error" | "Completed");
                let probe = if suspected { Probe::Suspected } else { Probe::None };
                *description = Some(ExitDescription { title: container.title(), exit: exit.clone(), probe });
            }
        }
    }

    /// Adds the failing probe, which only an Event names.
    pub fn read_warnings(&mut self, pod: &Pod, warnings: &Warnings) {
        let Some(description) =
            self.description.as_mut().filter(|description| description.probe == Probe::Suspected)
        else {
            return;
        };
        let warning = warnings.about(&pod.uid, Topic::KillingProbe);
        if let Some(warning) =
            warning.filter(|warning| warning.last >= before(description.exit.finished, description.exit.run))
        {
            description.probe = Probe::Failed(warning.text.clone());
        }
    }

    pub fn wants_warnings(&self) -> bool {
        !self.is_proved()
            && self.description.as_ref().is_some_and(|description| description.probe == Probe::Suspected)
    }

    /// Ends the loop if the container has run for the proving time.
    pub fn prove(&mut self, proving: Proving, as_of: Timestamp) {
        if self.is_proved() || self.proof(proving).is_some_and(|proof| proof.complete <= as_of) {
            self.run = Run::Proved;
            self.loop_since = None;
            self.longest_run = Duration::ZERO;
        }
    }

    /// Ends a run that is being proved, without a crash.
    pub fn interrupt(&mut self) {
        if matches!(self.run, Run::Running(_)) {
            self.run = Run::Stopped;
        }
    }

    /// The proof that is under way.
    pub fn proof(&self, proving: Proving) -> Option<Proof> {
        if let Run::Running(since) = self.run { Some(proving.of_run(since)) } else { None }
    }

    /// Whether it is down after a crash, and has exited as often as a loop takes.
    pub fn is_down_again(&self) -> bool {
        self.run == Run::Crashed && self.counted.is_some_and(|(exits, _)| exits as usize >= CRASHES_IN_A_LOOP)
    }

    pub fn is_proved(&self) -> bool {
        self.run == Run::Proved
    }

    /// The grace of the crash loop. An outage of the API server does not extend it, as the kubelet restarts
    /// containers without one.
    pub fn loop_timer(&self, cx: &Context) -> Option<Timer> {
        self.loop_since.map(|since| Timer::new(since, cx.timeouts.error))
    }

    /// When its last crash can no longer be part of a loop.
    pub fn forgotten_at(&self) -> Option<Timestamp> {
        self.times.last().map(|last| after(*last, CRASH_WINDOW))
    }

    /// The log for the same container of a replacement pod, which must also run for the proving time.
    pub fn for_replacement(self) -> Self {
        Self { counted: None, times: Vec::new(), loop_since: None, run: Run::Stopped, ..self }
    }

    /// Such as `container main: exit code 137, OOMKilled`.
    pub fn describe(&self) -> Option<String> {
        let ExitDescription { title, exit, probe } = self.description.as_ref()?;
        let comma = if exit.reason.is_empty() { "" } else { ", " };
        let ended = format!("exit code {}{comma}{}", exit.code, exit.reason);
        let probe = if let Probe::Failed(text) = probe { format!("; {text}") } else { String::new() };
        Some(text::colons([title, &ended, &exit.message]) + &probe)
    }

    pub fn clamp(&mut self, now: Timestamp) {
        let running = if let Run::Running(since) = &mut self.run { Some(since) } else { None };
        clamp(self.times.iter_mut().chain(&mut self.loop_since).chain(running), now);
    }
}
