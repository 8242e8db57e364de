//! StatusMirrors. The library's `Mirror` does the work, and `per_object` runs one for each object.

use std::convert::Infallible;
use std::time::Duration;

use costatus_api::{Condition, StatusMirror, StatusMirrorSpec, StatusMirrorStatus};
use costatus_core::mirror::Rule;
use costatus_manager::mirror::{self, Cause, Mirror, Problem};
use costatus_manager::{Reason, Watches};

use super::per_object::{self, Outcome, Specified, WorkerResource};
use crate::context::Context;

pub(crate) async fn run(context: Context) -> Infallible {
    per_object::run::<StatusMirror>(context).await
}

impl WorkerResource for StatusMirror {
    type Spec = StatusMirrorSpec;
    type Status = StatusMirrorStatus;
    type Job = StatusMirrorSpec;

    /// Of two mirrors that would write the same field, the younger does nothing.
    fn jobs(mirrors: &[Specified<'_, StatusMirrorSpec>]) -> Vec<Result<StatusMirrorSpec, Problem>> {
        let mut working = Vec::<(&str, Rule)>::new();
        let mut jobs = Vec::new();
        for mirror in mirrors {
            let rule = mirror.spec.clone().and_then(Rule::new).and_then(|rule| {
                let taken = working.iter().find_map(|(name, older)| {
                    let (field, kind) = (rule.shared_field(older)?, &rule.spec().parent.kind);
                    Some(format!("StatusMirror {name} already writes {field} of {kind}"))
                });
                taken.map_or(Ok(rule), |message| Err(Problem::new(Cause::FieldTaken, message)))
            });
            working.extend(rule.iter().map(|rule| (&*mirror.identity.name, rule.clone())));
            jobs.push(rule.map(|rule| rule.spec().clone()));
        }
        jobs
    }

    async fn work(
        watches: Watches,
        _: &str,
        spec: StatusMirrorSpec,
        mut on_outcome: impl FnMut(Outcome<StatusMirrorStatus>, Duration) + Send,
    ) -> Result<Infallible, Problem> {
        let mirror = Mirror::new(watches.client().clone(), &spec)?.with_watches(watches);
        Ok(mirror.run_with_timings(|report, took| on_outcome(outcome(report), took)).await)
    }

    fn common_fields(status: &mut StatusMirrorStatus) -> (&mut i64, &mut Vec<Condition>) {
        (&mut status.observed_generation, &mut status.conditions)
    }
}

fn outcome(report: mirror::Report) -> Outcome<StatusMirrorStatus> {
    let mut details = StatusMirrorStatus::default();
    details.parents = report.parents.and_then(|count| count.try_into().ok());
    Outcome { details, ready: report.problem.map_or(Ok((Reason::AsExpected.as_str(), String::new())), Err) }
}
