//! The merged status, and how much two of them differ.

use costatus_api::{OperatorCondition, RelatedObject};

use crate::ledger::Ledger;

/// All that a StatusManager publishes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// Our conditions.
    pub conditions: Vec<OperatorCondition>,
    /// What `oc adm inspect` collects. If there are none, the stored ones stay.
    pub related: Vec<RelatedObject>,
    /// The whole ledger, before it is cut down to size.
    pub ledger: Ledger,
}

/// How much two states differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Not at all.
    None,
    /// In wording, counts or timers. That can wait a moment.
    Detail,
    /// In a status, a reason, the version, which sources are failing, or whether every failure is expected to
    /// end.
    Major,
}

impl State {
    /// How much this differs from `before`.
    pub fn change_from(&self, before: &Self) -> Change {
        fn outcomes(state: &State) -> impl Iterator<Item = (&String, &String, &String)> {
            state.conditions.iter().map(|condition| (&condition.type_, &condition.status, &condition.reason))
        }
        fn degraded(state: &State) -> impl Iterator<Item = &String> {
            state.ledger.sources.iter().filter(|(_, source)| source.is_degraded()).map(|(name, _)| name)
        }
        let same = outcomes(self).eq(outcomes(before)) && degraded(self).eq(degraded(before));
        let same_outlook = self.ledger.is_mending() == before.ledger.is_mending();
        let same_versions = self.ledger.version == before.ledger.version
            && self.ledger.operand_versions == before.ledger.operand_versions;
        let same_related = self.related.is_empty() || self.related == before.related;
        if !same || !same_outlook || !same_versions {
            Change::Major
        } else if same_related && (&self.conditions, &self.ledger) == (&before.conditions, &before.ledger) {
            Change::None
        } else {
            Change::Detail
        }
    }

    /// Our condition of that type.
    pub fn condition(&self, type_: &str) -> Option<&OperatorCondition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}
