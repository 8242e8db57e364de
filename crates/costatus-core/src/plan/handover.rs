//! What the other configs want, so that a prune deletes nothing that one of them renders.

use std::collections::BTreeMap;

use costatus_api::{ManagementState, OperatorConfigSpec};

use crate::config::{ObjectId, Record};

/// Another config that wants an object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heir {
    /// The config's name.
    pub config: String,
    /// It is Managed, so it takes the object once that is stale in our record.
    pub takes_it: bool,
}

/// The stale objects that other configs want.
#[derive(Debug, Default)]
pub struct Heirs(BTreeMap<ObjectId, Heir>);

impl Heirs {
    /// Whether a config with this spec can want any object.
    pub fn may_want(spec: &OperatorConfigSpec) -> bool {
        spec.management_state != ManagementState::Removed
    }

    /// Notes which of the `stale` objects are among those `wanted` by the config called `config`. Give it the
    /// objects that its present spec renders, and [those of its record](Self::wanted_in). They differ until it has
    /// reconciled, and while it is refused.
    pub fn add<'a>(
        &mut self,
        stale: &[ObjectId],
        config: &str,
        spec: &OperatorConfigSpec,
        wanted: impl Iterator<Item = &'a ObjectId>,
    ) {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        wanted.for_each(|id| by_name.entry(&id.name).or_default().push(id));
        let takes_it = spec.management_state == ManagementState::Managed;
        for id in stale {
            let is_wanted = by_name.get(&id.name).is_some_and(|all| all.iter().any(|it| it.is_placed_as(id)));
            if is_wanted && self.0.get(id).is_none_or(|known| !known.takes_it) {
                self.0.insert(id.clone(), Heir { config: config.to_owned(), takes_it });
            }
        }
    }

    /// The objects that the config in force in `record` wants.
    pub fn wanted_in(record: &Record) -> impl Iterator<Item = &ObjectId> {
        record.inventory.iter().filter(|item| !item.stale).map(|item| &item.id)
    }

    /// The config that wants the object, if any.
    pub fn of(&self, id: &ObjectId) -> Option<&Heir> {
        self.0.get(id)
    }
}
