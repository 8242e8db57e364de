//! A CustomResourceDefinition is healthy once it is served under the names that it asks for.

use super::built_in;
use crate::health::object::Object;
use crate::health::{Basis, Judgement, Verdict};

pub fn judge(crd: &Object) -> Judgement {
    // Established stays True when a later change of names is refused.
    if let Some(conflict) = crd.condition_that_is("NamesAccepted", false) {
        return conflict.decides(Verdict::Failed, Basis::BuiltIn);
    }
    match crd.condition("Established") {
        Some(it) if it.status == Some(true) => it.decides(Verdict::Healthy, Basis::BuiltIn),
        Some(it) => it.decides(Verdict::Progressing, Basis::BuiltIn),
        None => built_in(Verdict::Progressing, "condition Established is missing"),
    }
}
