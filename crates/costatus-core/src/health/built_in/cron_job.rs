//! A CronJob has failed from a failed run until one succeeds.
//!
//! Its status records no failure. One shows there only as a run that was scheduled, is over, and is later than the
//! last success. Runs that overlap keep `active` full and hide that, so its Jobs are read too.

use jiff::Timestamp;

use super::Dependency;
use crate::health::object::Object;
use crate::health::related::{Fact, Run};
use crate::health::{Basis, Judgement, Lookup, RelatedKind, RelatedObjects, Verdict};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CronJob {
    namespace: Box<str>,
    name: Box<str>,
    uid: Box<str>,
    last_success: Option<Timestamp>,
    /// When the last run was scheduled, if it is over.
    ended_run: Option<Timestamp>,
}

pub fn judge(object: &Object) -> Judgement {
    if object.spec().boolean("suspend") == Some(true) {
        return Judgement::new(Verdict::Suspended, Basis::CronJob, "spec.suspend is true");
    }
    let is_running = object.status.maps("active").next().is_some();
    let cron_job = CronJob {
        namespace: object.namespace(),
        name: object.name(),
        uid: object.metadata.text("uid").into(),
        last_success: object.status.time("lastSuccessfulTime"),
        ended_run: object.status.time("lastScheduleTime").filter(|_| !is_running),
    };
    let own = if is_running {
        Judgement::new(
            Verdict::Unknown,
            Basis::CronJob,
            "a run is under way, and its Jobs have not been read",
        )
    } else {
        outcome(cron_job.ended_run, cron_job.last_success)
    };
    own.depending_on(Dependency::Runs(cron_job))
}

impl CronJob {
    pub fn lookup(&self) -> Lookup {
        Lookup::within(RelatedKind::Job, &self.namespace)
    }

    pub fn resolve(&self, related: &RelatedObjects) -> Option<Judgement> {
        let runs = related.find(&self.lookup(), &self.name)?.filter_map(|fact| match fact {
            Fact::Run(run) if run.owner_uid == self.uid => Some(&**run),
            _ => None,
        });
        let (successes, failures): (Vec<&Run>, Vec<&Run>) =
            runs.partition(|run| run.result.verdict == Verdict::Healthy);
        // The CronJob's status follows its Jobs a moment later.
        let last_success = successes.iter().filter_map(|run| run.result.since).chain(self.last_success).max();
        let last_failure = failures.into_iter().max_by_key(|run| (run.result.since, &run.name));
        Some(match last_failure.filter(|run| run.result.since > last_success) {
            Some(Run { name, result, .. }) => outcome(result.since.max(self.ended_run), last_success)
                .with_message(&crate::text::colons([&format!("Job {name}"), &result.message])),
            None => outcome(self.ended_run, last_success),
        })
    }
}

/// The verdict, given the time of a run that is over and that of the last success.
fn outcome(ended_run: Option<Timestamp>, last_success: Option<Timestamp>) -> Judgement {
    let (verdict, signal, since) = match last_success {
        _ if ended_run > last_success => (Verdict::Failed, "its last run did not succeed", ended_run),
        Some(_) => (Verdict::Healthy, "no run has failed since the last success", last_success),
        None => (Verdict::Healthy, "no run has ended yet", None),
    };
    Judgement::new(verdict, Basis::CronJob, signal).with_since(since)
}
