//! ReadinessGates.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{Condition, ReadinessGate, ReadinessGateSpec, ReadinessGateStatus};
use costatus_core::gate::Rule;
use costatus_core::problem::Problem;
use costatus_core::text;
use costatus_kube::Watches;
use costatus_manager::gate::{Gate, Report};

use crate::context::Context;
use crate::per_object::{self, Carrier, Object, Outcome};

pub(crate) async fn run(context: Context) -> Infallible {
    per_object::run::<ReadinessGate>(context).await
}

impl Carrier for ReadinessGate {
    type Spec = ReadinessGateSpec;
    type Status = ReadinessGateStatus;
    type Rule = Rule;

    /// Gates may share a condition type. A pod that two of them select is the elder's.
    fn rules(gates: &[Arc<Object<Self>>]) -> Vec<Result<Rule, Problem>> {
        let mut namespaces = HashMap::<&str, Vec<(&str, Rule)>>::new();
        let mut rules = Vec::new();
        for gate in gates {
            let mut rule = gate.spec.as_ref().map_err(Problem::clone).and_then(Rule::new);
            if let Ok(rule) = &mut rule {
                let (elders, alone) = (namespaces.entry(&gate.identity.namespace).or_default(), rule.clone());
                for (name, elder) in &*elders {
                    rule.yield_to(name, elder);
                }
                elders.push((&gate.identity.name, alone));
            }
            rules.push(rule);
        }
        rules
    }

    fn work(
        watches: Watches,
        namespace: &str,
        rule: Rule,
        mut tell: impl FnMut(Outcome<Self>, Duration) + Send,
    ) -> impl Future<Output = Infallible> + Send {
        let gate = Gate::sharing(watches, namespace, rule.clone());
        gate.run_passes(move |report, took| tell(outcome(&rule, report), took))
    }

    fn common(status: &mut ReadinessGateStatus) -> (&mut i64, &mut Vec<Condition>) {
        (&mut status.observed_generation, &mut status.conditions)
    }
}

fn outcome(rule: &Rule, Report { tally, problem, .. }: Report) -> Outcome<ReadinessGate> {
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
