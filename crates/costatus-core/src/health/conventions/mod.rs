//! Reads a status by the conventions that controllers share, with no knowledge of its kind.
//!
//! Conditions, phases, flags and counts each give signals, and the gravest decides. The words are in
//! `vocabulary.rs`.

mod conditions;
mod fields;
mod signals;
#[rustfmt::skip]
mod vocabulary;
mod words;

use super::object::Object;
use super::{Basis, Judgement, Verdict};
use signals::Signals;

pub(super) fn judge(object: &Object) -> Judgement {
    let (spec, mut signals) = (object.spec(), Signals::default());
    fields::pauses(&spec, &mut signals);
    if object.is_stale() {
        signals.add(Judgement::stale());
    }
    conditions::read(object, &mut signals);
    fields::states(&object.status, "status", &mut signals);
    fields::flags(&object.status, &mut signals);
    fields::health_of_parts(&object.status, &mut signals);
    fields::counts(&spec, &object.status, &mut signals);
    if signals.is_empty() {
        fields::other_states(&object.status, &mut signals);
    }
    signals.gravest().unwrap_or_else(|| {
        let has_status = object.status.iter().next().is_some();
        let signal = if has_status { "its status has no known signal" } else { "it has no status" };
        Judgement::new(Verdict::Unknown, Basis::Conventions, signal)
    })
}
