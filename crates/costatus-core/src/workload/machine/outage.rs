//! The time in which a workload has had no available pod.

use std::time::Duration;

use jiff::Timestamp;

use super::episode::{Proof, Proving};
use super::timer::{Context, Stopwatch, Timer, clamp};
use crate::time::until;
use crate::workload::memory::OutageKind;

/// It lasts from the loss of the last available pod until some pod has served for the proving time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outage {
    pub since: Timestamp,
    pub kind: OutageKind,
    pub down: Stopwatch,
    /// When it was last seen to come back. `None` while it is down, or if that was before a restart.
    pub up_since: Option<Timestamp>,
    pub longest_up: Duration,
    /// It is past its grace, so Available is False.
    pub published: bool,
}

impl Outage {
    pub fn new(kind: OutageKind, since: Timestamp) -> Self {
        let down = Stopwatch { total: Duration::ZERO, running_since: Some(since) };
        Self { since, kind, down, up_since: None, longest_up: Duration::ZERO, published: false }
    }

    pub fn is_down(&self) -> bool {
        self.down.running_since.is_some()
    }

    pub fn go_down(&mut self, now: Timestamp) {
        if !self.is_down() {
            let up = self.up_since.take().map_or(Duration::ZERO, |since| until(since, now));
            (self.kind, self.longest_up) = (OutageKind::Relapse, self.longest_up.max(up));
            self.down.start(now);
        }
    }

    pub fn come_up(&mut self, cx: &Context) {
        if self.is_down() {
            self.down.stop(cx.now, cx);
            self.up_since = Some(cx.now);
        }
    }

    pub fn timer(&self, cx: &Context) -> Option<Timer> {
        let timer = self.down.timer(cx.timeouts.outage, cx).filter(|_| !self.published)?;
        Some(Timer { since: self.since, ..timer })
    }

    /// The proof that is under way. `pod_since` is since when the steadiest pod has served, if the pods are known.
    pub fn proof(&self, pod_since: Option<Timestamp>, proving: Proving) -> Option<Proof> {
        let since = self.up_since.max(pod_since).filter(|_| !self.is_down())?;
        Some(proving.after_relapses(self.longest_up).of_run(since))
    }

    pub fn clamp(&mut self, now: Timestamp) {
        clamp(
            [Some(&mut self.since), self.down.running_since.as_mut(), self.up_since.as_mut()]
                .into_iter()
                .flatten(),
            now,
        );
    }
}
