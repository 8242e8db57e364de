//! The only way to change one source's findings, and what happens when the source's task dies.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use costatus_core::Finding;
use costatus_core::status::{Fault, SourceReport, SourceState};
use costatus_kube::{ApiError, Death, Failure, classify_error, lock, supervise};

use crate::shared::Shared;

/// A program that is shutting down drops its reporters too, and that is no failure.
const DROPPED_GRACE: Duration = Duration::from_secs(5);

/// The only way to change one source's findings. No method blocks, or waits for the API server.
///
/// Keep it for as long as the source lives. If it is dropped, the source keeps its last findings and gains
/// `InternalError`: at once in a panic, and otherwise after 5 seconds, unless the program is
/// [shutting down](crate::Controls::begin_shutdown).
pub struct Reporter {
    pub(crate) shared: Arc<Shared>,
    pub(crate) source: String,
    supervised: bool,
}

impl Reporter {
    pub(crate) fn new(shared: Arc<Shared>, source: &str) -> Self {
        Self { shared, source: source.to_owned(), supervised: false }
    }

    /// Replaces the source's whole previous report. No findings means healthy.
    pub fn report(&self, findings: impl IntoIterator<Item = Finding>) {
        self.send(SourceReport { findings: findings.into_iter().collect(), ..SourceReport::default() });
    }

    /// Replaces the findings about one object, and leaves those about any other, even from before a restart.
    ///
    /// Call [`Self::retain`] once you have been through all the objects.
    pub fn set(&self, object: &str, findings: impl IntoIterator<Item = Finding>) {
        let findings = findings.into_iter().collect();
        self.shared.update_source(&self.source, |source, _, now| source.set(object, findings, now));
    }

    /// Says that one object is healthy, or gone.
    pub fn clear(&self, object: &str) {
        self.set(object, []);
    }

    /// Says that every object has been [set](Self::set), and clears those for which `exists` is false.
    ///
    /// The first call also clears what an earlier process stored about any object that has not been set since. Until
    /// then the source counts as silent, and holds back the first Available and the version. Like a report, each call
    /// ends [`Self::unreadable`].
    pub fn retain(&self, mut exists: impl FnMut(&str) -> bool) {
        // On a copy, so that the caller's closure does not run under the lock.
        let known = lock(&self.shared.inputs).merge.sources.get(&self.source).cloned().unwrap_or_default();
        let gone: Vec<_> = known.objects().filter(|object| !exists(object)).map(str::to_owned).collect();
        drop(known);
        self.shared.update_source(&self.source, |source: &mut SourceState, _, now| {
            let cleared = gone.iter().filter(|object| source.set(object, Vec::new(), now)).count();
            (cleared > 0) | source.complete() | source.recover()
        });
    }

    /// Says that a request for the source's input has failed. It is [`Self::unreadable`] if the API server refused,
    /// [`Self::unreachable`] if it gave no answer or said to come back later, and [`Self::out_of_date`] if this
    /// process could not open a socket.
    pub fn request_failed(&self, error: &kube::Error) {
        self.api_failed(&classify_error(error));
    }

    /// Says that the source can't read its input. Its last findings stay, but one that is still inside its
    /// grace is not published. `WatchError` follows after the error timeout. The next report ends this.
    pub fn unreadable(&self, cause: impl Display) {
        let cause = cause.to_string();
        self.fail(|grace| Fault::Unreadable(cause, grace));
    }

    /// Like [`Self::unreadable`], for a request that the API server did not answer; call it after each failed
    /// attempt. It becomes `WatchError` only if it goes on while the StatusManager does get answers.
    pub fn unreachable(&self, cause: impl Display) {
        let cause = cause.to_string();
        self.fail(|grace| Fault::Unreachable(cause, grace));
    }

    /// Says that the source does not see the present, for a reason that is no failure of the component: its watch is
    /// listing again, or this process is short of open files. Nothing is published. Until the next report, the last
    /// findings stay and the version is held.
    pub fn out_of_date(&self) {
        self.shared.update_source(&self.source, |source, _, _| source.set_out_of_date());
    }

    /// Like [`Self::report`], for a source that acts on the goal. It counts as the source's answer to that
    /// [revision](crate::Controls::set_goal) alone, so a late report can't move the version of a later goal.
    pub fn answer(&self, revision: u64, findings: impl IntoIterator<Item = Finding>) {
        self.send(answer(revision, findings));
    }

    /// Like [`Self::answer`], for a source that gets no reply about a part of its input. The findings are replaced,
    /// and `cause` is treated as by [`Self::unreachable`].
    pub fn answer_in_part(
        &self,
        revision: u64,
        findings: impl IntoIterator<Item = Finding>,
        cause: impl Display,
    ) {
        self.send_in_part(answer(revision, findings), cause);
    }

    /// Like [`Self::answer`], for a source for which a part of its input is [out of date](Self::out_of_date).
    pub fn answer_out_of_date(&self, revision: u64, findings: impl IntoIterator<Item = Finding>) {
        let report = answer(revision, findings);
        self.shared.update_source(&self.source, |source, _, now| {
            source.report_out_of_date(report, now);
            true
        });
    }

    /// Tells the manager's [monitor](crate::Monitor) and [observer](crate::StatusManager::with_observer) of one
    /// reconcile. It changes no status.
    pub fn record_reconcile(&self, took: Duration, succeeded: bool) {
        let (observer, monitor) = {
            let inputs = lock(&self.shared.inputs);
            (inputs.on_reconcile.clone(), inputs.monitor.clone())
        };
        if let Some(observer) = observer {
            observer(&self.source, took, succeeded);
        }
        if let Some(monitor) = monitor {
            monitor.record_reconcile(&self.source, took, succeeded);
        }
    }

    /// Counts a reconcile whose duration is not known.
    pub(crate) fn count_reconcile(&self, succeeded: bool) {
        let monitor = lock(&self.shared.inputs).monitor.clone();
        monitor.inspect(|monitor| monitor.count_reconcile(&self.source, None, succeeded));
    }

    pub(crate) fn send(&self, report: SourceReport) {
        self.shared.update_source(&self.source, |source, _, now| source.report(report, now));
    }

    pub(crate) fn send_in_part(&self, report: SourceReport, cause: impl Display) {
        let cause = cause.to_string();
        self.shared.update_source(&self.source, |source, timeouts, now| {
            source.report_in_part(report, Fault::Unreachable(cause, timeouts.error), now);
            true
        });
    }

    pub(crate) fn api_failed(&self, error: &ApiError) {
        match error.failure {
            Failure::Shortage => self.out_of_date(),
            Failure::Unreachable | Failure::Throttled => self.unreachable(error),
            _ => self.unreadable(error),
        }
    }

    /// Says that the source will report no more. That is a failure after `grace`, except in a shutdown.
    pub(crate) fn stop(&self, grace: Duration) {
        self.shared.update(|inputs, now| {
            let source = inputs.merge.sources.get_mut(&self.source).filter(|_| !inputs.merge.draining);
            source.map(|source| source.stop(grace, now)).is_some()
        });
    }

    pub(crate) fn fail(&self, fault: impl FnOnce(Duration) -> Fault) {
        self.shared.update_source(&self.source, |source, timeouts, now| {
            source.fail(fault(timeouts.error), now);
            true
        });
    }

    /// Runs `task` until it returns `Ok`, starting it again after each panic or error.
    pub(crate) async fn supervise<F, E: Display>(mut self, mut task: impl FnMut(Self) -> F)
    where
        F: Future<Output = Result<(), E>>,
    {
        self.supervised = true;
        let start =
            || task(Self { shared: self.shared.clone(), source: self.source.clone(), supervised: true });
        let on_death = |death: &Death| {
            self.record_reconcile(Duration::ZERO, false);
            // A task may well fail because what it works with is being shut down.
            if matches!(death, Death::Failed(_)) && lock(&self.shared.inputs).merge.draining {
                return;
            }
            self.fail(|_| Fault::Dead(format!("the reconciler {death}"), Duration::ZERO));
        };
        supervise(&self.source, start, on_death).await;
    }
}

fn answer(revision: u64, findings: impl IntoIterator<Item = Finding>) -> SourceReport {
    SourceReport {
        findings: findings.into_iter().collect(),
        revision: Some(revision),
        ..SourceReport::default()
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        match (self.supervised, std::thread::panicking()) {
            (true, _) => {}
            (false, true) => self.fail(|_| Fault::Dead("the reconciler panicked".into(), Duration::ZERO)),
            (false, false) => self.stop(DROPPED_GRACE),
        }
    }
}

impl fmt::Debug for Reporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reporter").field("source", &self.source).finish_non_exhaustive()
    }
}
