//! How each kind of output shows a merged status, and how a process continues from what it finds there.
//!
//! | Output | Shows | Can hold the ledger |
//! |---|---|---|
//! | `cluster_operator.rs` | The five conditions, the versions and the related objects | Yes |
//! | `object.rs` | Ready, Reconciling, Stalled and `observedGeneration`, on any object | Yes |
//! | `olm.rs` | Upgradeable | No |

mod cluster_operator;
mod conditions;
mod generation;
mod object;
mod olm;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use costatus_api::Condition;
pub use generation::{ObjectIdentity, Observer, Outcome, Reconciled, awaited_of};
use jiff::Timestamp;
pub use object::{LEDGER_PATH, ObjectConditions};
pub use olm::OlmConditions;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use summary::{READY, RECONCILING, STALLED, name_taken, name_taken_for, summarize};

use crate::Unreadable;
use crate::status::{Change, State};

/// Top-level fields of a status, by name. They are the user's, so their types are not known here.
pub type Fields = serde_json::Map<String, serde_json::Value>;

/// The part of a stored object that an output writes, with what others wrote beside it.
///
/// Its serde form is only for keeping it compactly in memory.
pub trait OutputStatus: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Whether there is a place for the ledger.
    const CAN_HOLD_LEDGER: bool;

    /// What a process continues from. Without a readable ledger, the conditions are inherited.
    fn restore(&self) -> (Content, Option<Unreadable>);

    /// What this output is to show beside the merged state. `previous` is what it has shown last.
    fn summarize(&self, basis: &Basis, previous: &Summary, now: Timestamp) -> Summary;

    /// The status to write in place of this one. What others wrote stays.
    #[must_use]
    fn with(&self, content: &Content) -> Self;

    /// Whether writing `content` would change nothing.
    fn shows(&self, content: &Content) -> bool;

    /// Whether the conditions are those of `content`, whatever has become of the ledger.
    fn shows_conditions(&self, content: &Content) -> bool;

    /// When the stored ledger was written, if there is one that can be read.
    fn ledger_written_at(&self) -> Option<Timestamp>;
}

/// All that one write of an output stands for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// The merged status.
    pub state: Arc<State>,
    /// Whether this output stores `state`. If not, it shows only `summary`.
    pub with_ledger: bool,
    /// Empty for a ClusterOperator, which shows `state` itself.
    pub summary: Summary,
}

/// The conditions that an output derives from the merged status, and the generation that they are about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// With their transition times.
    pub conditions: Vec<Condition>,
    /// `None` until a generation of the object has been observed.
    pub observed: Option<Reconciled>,
    /// The user's further fields.
    pub fields: Fields,
}

/// What a [`Summary`] is derived from.
#[derive(Clone, Debug, Default)]
pub struct Basis {
    /// The merged status.
    pub state: Arc<State>,
    /// Every source has reported on all its input since the start. A fault is no such report.
    pub all_reported: bool,
    /// Every source has reported on the present goal, or has a fault that is published.
    pub answered: bool,
    /// The reconcilers that act on the object's spec.
    pub observers: Vec<Observer>,
    /// The present values of the user's further fields. `None` keeps the last ones.
    pub fields: Option<Fields>,
    /// Conditions that take the place of the derived ones, because the ClusterOperator is someone else's.
    pub name_taken: Option<[Condition; 3]>,
}

impl Content {
    /// How much writing this would change an output that shows `before`.
    pub fn change_from(&self, before: &Self) -> Change {
        let state = if self.with_ledger { self.state.change_from(&before.state) } else { Change::None };
        state.max(self.summary.change_from(&before.summary))
    }

    /// This content with the transition times that `live` has, if `live` then says the same. Only the timers in its
    /// ledger may differ.
    pub fn as_written_in(&self, live: &impl OutputStatus) -> Option<Self> {
        let (stored, mut content) = (live.restore().0, self.clone());
        for ours in &mut content.summary.conditions {
            let theirs = stored.summary.conditions.iter().find(|theirs| theirs.type_ == ours.type_)?;
            ours.last_transition_time.clone_from(&theirs.last_transition_time);
        }
        if !self.with_ledger {
            return live.shows(&content).then_some(content);
        }
        let state = Arc::make_mut(&mut content.state);
        for ours in &mut state.conditions {
            ours.last_transition_time = stored.state.condition(&ours.type_)?.last_transition_time;
        }
        // Only a write after theirs is then taken for another process's, and an edit is repaired.
        state.ledger.written_at = stored.state.ledger.written_at;
        let is_alike = state.change_from(&stored.state) != Change::Major;
        let state = Arc::new(State { ledger: stored.state.ledger.clone(), ..state.clone() });
        (is_alike && live.shows(&Self { state, ..content.clone() })).then_some(content)
    }

    /// Whether nothing has been written yet.
    pub fn is_empty(&self) -> bool {
        self.state.conditions.is_empty() && self.summary.conditions.is_empty()
    }
}

impl Summary {
    fn change_from(&self, before: &Self) -> Change {
        fn outcomes(summary: &Summary) -> impl Iterator<Item = impl PartialEq> {
            summary.conditions.iter().map(|it| (&it.type_, it.status, &it.reason, it.observed_generation))
        }
        fn object(summary: &Summary) -> Option<&str> {
            summary.observed.as_ref().map(|observed| &*observed.uid)
        }
        if !outcomes(self).eq(outcomes(before)) || object(self) != object(before) {
            Change::Major
        } else if (&self.conditions, &self.fields) == (&before.conditions, &before.fields) {
            Change::None
        } else {
            Change::Detail
        }
    }
}
