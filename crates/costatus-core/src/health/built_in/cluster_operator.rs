//! A ClusterOperator has failed if it is Degraded, or not Available once it has started.

use crate::health::object::Object;
use crate::health::{Basis, Judgement, Verdict};

pub fn judge(operator: &Object) -> Judgement {
    let basis = Basis::ClusterOperator;
    if let Some(degraded) = operator.condition_that_is("Degraded", true) {
        return degraded.decides(Verdict::Failed, basis);
    }
    let Some(available) = operator.condition("Available") else {
        return Judgement::new(Verdict::Progressing, basis, "condition Available is missing");
    };
    if available.status != Some(true) {
        let verdict = if available.reason == "Startup" { Verdict::Progressing } else { Verdict::Failed };
        return available.decides(verdict, basis);
    }
    match operator.condition_that_is("Progressing", true) {
        Some(progressing) => progressing.decides(Verdict::Progressing, basis),
        None => available.decides(Verdict::Healthy, basis),
    }
}
