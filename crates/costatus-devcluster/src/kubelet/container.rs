//! The life of one container. No I/O and no clock: every time is an age, counted from the pod's arrival.
//!
//! A step makes at most one change, and the next state's time counts from that step. So a busy machine
//! stretches a crash cycle, but never skips a part of it.

use std::time::Duration;

use super::rules::{Behaviour, Script};

/// How long a sandbox takes to make, and how long the kubelet takes to act on an exit.
pub(super) const MOMENT: Duration = Duration::from_millis(200);
const SHORT_RUN: Duration = Duration::from_millis(300);
/// A run this long makes the kubelet forget the container's back-off.
const STABLE_RUN: Duration = Duration::from_mins(10);
const NO_COMMAND: &str = "failed to create containerd task: failed to create shim task: OCI runtime create failed: \
    runc create failed: unable to start container process: exec: \"/bin/server\": stat /bin/server: \
    no such file or directory: unknown";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Init,
    Sidecar,
    Main,
}

/// After which exits a container is restarted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Restart {
    Always,
    OnFailure,
    Never,
}

impl Restart {
    pub(super) fn of(role: Role, pods_policy: Option<&str>) -> Self {
        match (role, pods_policy) {
            (Role::Sidecar, _) | (Role::Main, None | Some("Always")) => Self::Always,
            (_, Some("Never")) => Self::Never,
            _ => Self::OnFailure,
        }
    }

    fn follows(self, ending: Ending) -> bool {
        match self {
            Self::Always => true,
            Self::OnFailure => ending != Ending::Code(0),
            Self::Never => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Creating,
    PullFailed {
        at: Duration,
    },
    PullBackOff {
        until: Duration,
    },
    ConfigError,
    Running {
        since: Duration,
    },
    /// It has exited, and the kubelet has yet to restart it or to announce a back-off.
    Crashed {
        at: Duration,
    },
    CrashBackOff {
        until: Duration,
    },
    /// It went down with its node, and its pod has no new sandbox yet.
    Lost,
    /// An exit that no restart follows, by the restart policy or because the pod is over.
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Code(i32),
    OutOfMemory,
    FailedStart,
    Reboot,
}

/// A run that has ended.
#[derive(Clone, Debug)]
pub(super) struct Run {
    /// The container's restart count during the run.
    pub(super) number: i32,
    pub(super) started: Duration,
    pub(super) finished: Duration,
    pub(super) ending: Ending,
    pub(super) message: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Deletion {
    pub(super) at: Duration,
    pub(super) grace: Duration,
}

#[derive(Debug)]
pub(super) struct Container {
    pub(super) role: Role,
    restart: Restart,
    pub(super) state: State,
    /// Whether its readiness probe passes, if it runs.
    pub(super) probe_passes: bool,
    pub(super) restarts: i32,
    pub(super) last_run: Option<Run>,
    pub(super) run_before: Option<Run>,
    /// The wait after the latest crash. It is `None` before the first crash, and zero after that one.
    pub(super) crash_back_off: Option<Duration>,
    pull_back_off: Duration,
}

impl Container {
    pub(super) fn new(role: Role, restart: Restart) -> Self {
        Self {
            role,
            restart,
            state: State::Creating,
            probe_passes: false,
            restarts: 0,
            last_run: None,
            run_before: None,
            crash_back_off: None,
            pull_back_off: Duration::ZERO,
        }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.state, State::Running { .. })
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.last_run.as_ref().is_some_and(|run| run.ending == Ending::Code(0))
    }

    /// Whether the kubelet has yet to try this container in the pod's present sandbox.
    pub(super) fn is_untried(&self) -> bool {
        matches!(self.state, State::Creating | State::Lost)
    }

    pub(super) fn is_ready(&self) -> bool {
        match self.role {
            Role::Init => matches!(self.state, State::Finished | State::Lost) && self.has_succeeded(),
            Role::Sidecar | Role::Main => self.is_running() && self.probe_passes,
        }
    }

    /// Whether the containers after this one may start.
    pub(super) fn lets_others_start(&self) -> bool {
        match self.role {
            Role::Init => self.state == State::Finished && self.has_succeeded(),
            Role::Sidecar => self.is_running(),
            Role::Main => true,
        }
    }

    /// Returns the age at which time alone will change the container. `booted` is the age at which the pod
    /// last had to start from nothing.
    pub(super) fn step(&mut self, script: &Script, booted: Duration, now: Duration) -> Option<Duration> {
        if self.due(script, booted).is_some_and(|due| due <= now) {
            self.advance(script, booted, now);
        }
        let next_probe = self.probe(script.behaviour, now);
        self.due(script, booted).into_iter().chain(next_probe).min()
    }

    /// Steps a container whose pod has been deleted. Nothing starts any more, but probes go on.
    pub(super) fn drain(&mut self, script: &Script, deletion: Deletion, now: Duration) -> Option<Duration> {
        let State::Running { since } = self.state else {
            self.state = State::Finished;
            return None;
        };
        let code = match script.drain {
            Duration::ZERO => 143,
            drain if drain > deletion.grace => 137,
            _ => 0,
        };
        let end = deletion.at.saturating_add(script.drain.min(deletion.grace));
        if now < end {
            return self.probe(script.behaviour, now).into_iter().chain([end]).min();
        }
        self.end_run(since, now, Ending::Code(code), None);
        self.state = State::Finished;
        None
    }

    /// Stops a sidecar whose pod has no other work left.
    pub(super) fn stop(&mut self, now: Duration) {
        if let State::Running { since } = self.state {
            self.end_run(since, now, Ending::Code(143), None);
        }
        if self.last_run.is_some() {
            self.state = State::Finished;
        }
    }

    /// The back-offs were in the kubelet's memory, so they go too.
    pub(super) fn reboot(&mut self, now: Duration) {
        if let State::Running { since } = self.state {
            self.end_run(since, now, Ending::Reboot, None);
        }
        self.state = match &self.last_run {
            None => State::Creating,
            // Init containers run again in the new sandbox.
            Some(_) if self.role == Role::Init && self.has_succeeded() => State::Lost,
            Some(run) if self.restart.follows(run.ending) => State::Lost,
            Some(_) => State::Finished,
        };
        self.crash_back_off = None;
        self.pull_back_off = Duration::ZERO;
    }

    fn due(&self, script: &Script, booted: Duration) -> Option<Duration> {
        match self.state {
            State::Creating | State::Lost => Some(earliest_start(script.behaviour, booted)),
            State::ConfigError => (script.behaviour != Behaviour::ConfigError).then_some(Duration::ZERO),
            State::PullFailed { at } => Some(at + self.pull_back_off / 2),
            State::PullBackOff { until } | State::CrashBackOff { until } => Some(until),
            State::Running { since } => self.fate(script.behaviour).map(|(run, _)| since.saturating_add(run)),
            State::Crashed { at } => Some(at + MOMENT.max(self.crash_back_off.unwrap_or_default() / 2)),
            State::Finished => None,
        }
    }

    fn advance(&mut self, script: &Script, booted: Duration, now: Duration) {
        match (self.state, self.crash_back_off) {
            (State::Running { since }, _) => self.exit(script, since, now),
            (State::PullFailed { .. }, _) => {
                self.state = State::PullBackOff { until: now + self.pull_back_off / 2 };
            }
            (State::Crashed { .. }, Some(wait)) if !wait.is_zero() => {
                self.state = State::CrashBackOff { until: now + wait / 2 };
            }
            _ => self.start(script, booted, now),
        }
    }

    fn start(&mut self, script: &Script, booted: Duration, now: Duration) {
        match script.behaviour {
            behaviour if now < earliest_start(behaviour, booted) => self.state = State::Creating,
            Behaviour::PullError => {
                self.pull_back_off = script.back_off.after(self.pull_back_off);
                self.state = State::PullFailed { at: now };
            }
            Behaviour::ConfigError => self.state = State::ConfigError,
            behaviour => {
                self.restarts += i32::from(self.last_run.is_some());
                self.state = State::Running { since: now };
                if behaviour == Behaviour::StartError {
                    self.end_run(now, now, Ending::FailedStart, Some(NO_COMMAND.into()));
                    self.after_exit(script, Ending::FailedStart, now, now);
                } else if self.fate(behaviour).is_some_and(|(run, _)| run.is_zero()) {
                    self.exit(script, now, now);
                }
            }
        }
    }

    /// How long a run lasts and how it ends, if it ends by itself.
    fn fate(&self, behaviour: Behaviour) -> Option<(Duration, Ending)> {
        match behaviour {
            Behaviour::CrashLoop => Some((SHORT_RUN, Ending::Code(1))),
            Behaviour::CrashesAfter { run, exit_code } => Some((run, Ending::Code(exit_code))),
            Behaviour::OomKilledAfter(run) => Some((run, Ending::OutOfMemory)),
            Behaviour::Unready | Behaviour::KeepsRunning => None,
            _ if self.role == Role::Init => Some((Duration::ZERO, Ending::Code(0))),
            _ => (self.restart != Restart::Always).then_some((SHORT_RUN, Ending::Code(0))),
        }
    }

    fn exit(&mut self, script: &Script, since: Duration, now: Duration) {
        let Some((_, ending)) = self.fate(script.behaviour) else { return };
        self.end_run(since, now, ending, script.termination_message.clone());
        self.after_exit(script, ending, since, now);
    }

    fn after_exit(&mut self, script: &Script, ending: Ending, since: Duration, now: Duration) {
        if !self.restart.follows(ending) {
            self.state = State::Finished;
            return;
        }
        let remembered = self.crash_back_off.filter(|_| now.saturating_sub(since) < STABLE_RUN);
        self.crash_back_off = Some(remembered.map_or(Duration::ZERO, |wait| script.back_off.after(wait)));
        self.state = State::Crashed { at: now };
    }

    fn end_run(&mut self, started: Duration, finished: Duration, ending: Ending, message: Option<String>) {
        let run = Run { number: self.restarts, started, finished, ending, message };
        self.run_before = self.last_run.replace(run);
    }

    /// Returns the age at which the probe's result will change.
    fn probe(&mut self, behaviour: Behaviour, now: Duration) -> Option<Duration> {
        let Behaviour::Flap(period) = behaviour else {
            self.probe_passes = behaviour != Behaviour::Unready;
            return None;
        };
        let period = period.max(Duration::from_millis(1));
        let turns = u32::try_from(now.as_nanos() / period.as_nanos()).ok()?;
        self.probe_passes = turns.is_multiple_of(2);
        period.checked_mul(turns.checked_add(1)?)
    }
}

fn earliest_start(behaviour: Behaviour, booted: Duration) -> Duration {
    booted.saturating_add(if let Behaviour::StartsAfter(delay) = behaviour { delay } else { MOMENT })
}
