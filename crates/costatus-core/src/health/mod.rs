//! Judges an object of any kind but the three workloads, from its JSON alone.
//!
//! Start at [`judge`], which has the order of the rules. `entry/` is a config's `health`, `built_in/` has the kinds
//! that have rules of their own, and `conventions/` reads the statuses of all others. Where there is no signal the
//! verdict is Unknown, never Healthy.
//!
//! A few verdicts depend on other objects, as a Service's does on its EndpointSlices. Such a [`Judgement`] names its
//! [`Lookup`]s, and is resolved against [`RelatedObjects`], so the object itself need not be kept.

mod built_in;
mod conventions;
mod entry;
mod json;
mod judge;
mod judgement;
mod kind;
mod object;
mod related;
mod rules;
#[cfg(test)]
mod tests;

pub use judge::judge;
pub use judgement::{Basis, Judgement, Verdict};
pub use kind::GroupKind;
pub use related::{Lookup, Related, RelatedKind, RelatedObjects};
pub use rules::{KindRules, Rules};
