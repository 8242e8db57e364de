//! StatusMirrors.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{Condition, StatusMirror, StatusMirrorSpec, StatusMirrorStatus};
use costatus_core::Reason;
use costatus_core::mirror::Rule;
use costatus_core::problem::{Cause, Problem};
use costatus_kube::Watches;
use costatus_manager::mirror::{Mirror, Report};

use crate::context::Context;
use crate::per_object::{self, Carrier, Object, Outcome};

pub(crate) async fn run(context: Context) -> Infallible {
    per_object::run::<StatusMirror>(context).await
}

impl Carrier for StatusMirror {
    type Spec = StatusMirrorSpec;
    type Status = StatusMirrorStatus;
    type Rule = Rule;

    /// Of two mirrors that have the same field, the younger does nothing.
    fn rules(mirrors: &[Arc<Object<Self>>]) -> Vec<Result<Rule, Problem>> {
        let mut working = Vec::<(&str, Rule)>::new();
        let mut rules = Vec::new();
        for mirror in mirrors {
            let rule = mirror.spec.as_ref().map_err(Problem::clone).and_then(Rule::new).and_then(|rule| {
                let taken = working.iter().find_map(|(name, elder)| {
                    let (field, kind) = (rule.shared_field(elder)?, &rule.spec().parent.kind);
                    Some(format!("StatusMirror {name} already writes {field} of {kind}"))
                });
                taken.map_or(Ok(rule), |message| Err(Problem::new(Cause::FieldTaken, message)))
            });
            working.extend(rule.iter().map(|rule| (&*mirror.identity.name, rule.clone())));
            rules.push(rule);
        }
        rules
    }

    fn work(
        watches: Watches,
        _: &str,
        rule: Rule,
        mut tell: impl FnMut(Outcome<Self>, Duration) + Send,
    ) -> impl Future<Output = Infallible> + Send {
        Mirror::sharing(watches, rule).run_passes(move |report, took| tell(outcome(report), took))
    }

    fn common(status: &mut StatusMirrorStatus) -> (&mut i64, &mut Vec<Condition>) {
        (&mut status.observed_generation, &mut status.conditions)
    }
}

fn outcome(report: Report) -> Outcome<StatusMirror> {
    let mut details = StatusMirrorStatus::default();
    details.parents = report.parents.and_then(|count| count.try_into().ok());
    Outcome { details, ready: report.problem.map_or(Ok((Reason::AsExpected.as_str(), String::new())), Err) }
}
