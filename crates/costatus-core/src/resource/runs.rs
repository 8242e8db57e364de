//! Results that outlive their Jobs. A Job with a TTL is deleted once it has finished, and so are a CronJob's.

use super::expected::Deployed;
use super::object::Resource;
use super::observation::{Observation, State};
use crate::health::{Basis, KindRules, Verdict};
use crate::ledger::resource::{Run, RunResult};
use crate::text;

/// What to remember of a Job.
pub(super) fn of_job(job: &Resource, exists: bool) -> Run {
    let (verdict, basis) = (job.judgement.verdict, job.judgement.basis);
    let (result, cause) = match (basis, verdict) {
        (Basis::JobResult, Verdict::Failed) => {
            (RunResult::Failed, text::colons(["has failed", &job.judgement.signal, &job.judgement.message]))
        }
        (Basis::JobResult, _) => (RunResult::Succeeded, String::new()),
        _ if exists => (RunResult::Unfinished, String::new()),
        _ => (RunResult::Deleted, String::new()),
    };
    Run { uid: job.uid.clone(), result, cause: cause.into(), at: None, expires: job.expires }
}

/// What a Job that does not exist stands for. `None` if it is simply missing.
pub(super) fn of_absent_job(
    last: Option<&Run>,
    deployed: Option<&Deployed>,
    rules: &KindRules,
) -> Option<Observation> {
    // The result of an earlier Job of that name says nothing about the one that we applied since.
    let applied = deployed.and_then(|deployed| deployed.uid.as_deref());
    let last = last.filter(|run| applied.is_none_or(|uid| *run.uid == *uid));
    let result =
        |state, text: &str| Observation { basis: Some(Basis::JobResult), ..Observation::new(state, text) };
    let may_have_expired = last.map_or(deployed.is_some_and(|it| it.may_expire), |run| run.expires);
    let is_ignored = rules.reads_only_metadata();
    match last.map(|run| (run.result, &run.cause)) {
        Some(_) if is_ignored => Some(result(State::Healthy, "")),
        Some((RunResult::Succeeded, _)) => Some(result(State::Healthy, "")),
        Some((RunResult::Failed, cause)) => Some(result(State::Failed, cause)),
        // It is about to be applied, and no version can move before that.
        _ if deployed.is_some() && applied.is_none() => Some(Observation::new(State::Healthy, "")),
        Some((RunResult::Deleted, _)) => Some(result(State::Missing, "was deleted before it finished")),
        _ => may_have_expired
            .then(|| result(State::Noted, "has been cleaned up, and how it ended was not seen")),
    }
}

/// How to clear the failure of a Job.
pub(super) fn how_to_run_again(deployed: Option<&Deployed>, is_named: bool) -> &'static str {
    match deployed {
        Some(Deployed { may_expire: true, .. }) => {
            "to run it again, change its manifest in the bundle, if only by an annotation"
        }
        Some(_) => "to run it again, delete it, and costatus creates it anew",
        None if is_named => "to run it again, replace it with a new Job of that name",
        None => "to run it again, delete it and create it anew",
    }
}

/// A CronJob has failed from a failed run until one succeeds, even once that run's Job has gone and the next is active.
pub(super) fn of_cron_job(last: &mut Option<Run>, uid: &str, now: Observation) -> Observation {
    last.take_if(|run| *run.uid != *uid || (now.state == State::Healthy && now.since > run.at));
    match (now.state, &*last) {
        (State::Failed, _) => {
            let cause = now.line().into();
            *last = Some(Run {
                uid: uid.into(),
                result: RunResult::Failed,
                cause,
                at: now.since,
                expires: false,
            });
            now
        }
        (State::Healthy, Some(run)) => {
            Observation { basis: now.basis, since: run.at, ..Observation::new(State::Failed, &*run.cause) }
        }
        _ => now,
    }
}
