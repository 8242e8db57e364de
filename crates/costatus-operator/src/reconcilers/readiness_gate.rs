//! ReadinessGates. The library's `Gate` does the work, and `per_object` runs one for each object.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use costatus_api::{Condition, ReadinessGate, ReadinessGateSpec, ReadinessGateStatus};
use costatus_core::gate::Rule;
use costatus_core::text;
use costatus_manager::Watches;
use costatus_manager::gate::{self, Gate, Problem};

use super::per_object::{self, Outcome, Specified, WorkerResource};
use crate::context::Context;

pub(crate) async fn run(context: Context) -> Infallible {
    per_object::run::<ReadinessGate>(context).await
}

#[derive(Clone, PartialEq)]
pub(crate) struct Job {
    spec: ReadinessGateSpec,
    /// The older gates of its namespace that write the same condition, with their names.
    older: Vec<(Box<str>, ReadinessGateSpec)>,
}

impl WorkerResource for ReadinessGate {
    type Spec = ReadinessGateSpec;
    type Status = ReadinessGateStatus;
    type Job = Job;

    /// Gates may share a condition type. A pod that two of them select is left to the older.
    fn jobs(gates: &[Specified<'_, ReadinessGateSpec>]) -> Vec<Result<Job, Problem>> {
        let mut by_condition = HashMap::<_, Vec<_>>::new();
        let mut jobs = Vec::new();
        for Specified { identity, spec } in gates {
            let valid = spec.clone().and_then(|spec| Rule::new(spec).map(|_| spec));
            jobs.push(valid.map(|spec| {
                let older = by_condition.entry((&identity.namespace, &spec.condition_type)).or_default();
                let job = Job { spec: spec.clone(), older: older.clone() };
                older.push((identity.name.clone(), spec.clone()));
                job
            }));
        }
        jobs
    }

    async fn work(
        watches: Watches,
        namespace: &str,
        Job { spec, older }: Job,
        mut on_outcome: impl FnMut(Outcome<ReadinessGateStatus>, Duration) + Send,
    ) -> Result<Infallible, Problem> {
        let gate = Gate::new(watches.client().clone(), namespace, &spec)?.with_watches(watches);
        let gate = older.iter().try_fold(gate, |gate, (name, spec)| gate.yielding_to(name, spec))?;
        let rule = Rule::new(&spec)?;
        Ok(gate.run_with_timings(|report, took| on_outcome(outcome(&rule, report), took)).await)
    }

    fn common_fields(status: &mut ReadinessGateStatus) -> (&mut i64, &mut Vec<Condition>) {
        (&mut status.observed_generation, &mut status.conditions)
    }
}

fn outcome(rule: &Rule, gate::Report { tally, problem, .. }: gate::Report) -> Outcome<ReadinessGateStatus> {
    let mut details = ReadinessGateStatus::default();
    details.open = tally.map(|tally| tally.open);
    details.pods = tally.map(|tally| tally.pods.into());
    details.open_pods = tally.map(|tally| tally.open_pods.into());
    let tally = tally.unwrap_or_default();
    let mut message = rule.message(tally.open);
    if tally.undeclared > 0 {
        let pods = text::count(tally.undeclared, "selected pod");
        message = format!("{message}; not holding {pods} without the condition in spec.readinessGates");
    }
    Outcome { details, ready: problem.map_or(Ok((if tally.open { "Open" } else { "Closed" }, message)), Err) }
}
