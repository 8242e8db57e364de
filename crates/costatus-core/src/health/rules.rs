//! A config's `health`, validated, and the part of it that applies to one kind.

use std::collections::BTreeMap;
use std::sync::Arc;

use costatus_api::HealthRule;

use super::entry::Entry;
use super::kind::Class;
use super::{GroupKind, RelatedKind};
use crate::config::Violation;
use crate::text;

/// The entries of one config's `health`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// The kind is empty in an entry for a whole group.
    entries: BTreeMap<GroupKind, Arc<Entry>>,
}

/// All that decides how the objects of one kind are judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KindRules {
    pub(super) class: Class,
    /// Empty if the config has none.
    pub(super) entry: Arc<Entry>,
}

impl Rules {
    /// Validates `spec.health`, and gives every rule that it breaks.
    pub fn new(health: &[HealthRule]) -> Result<Self, Vec<Violation>> {
        let (mut entries, mut violations) = (BTreeMap::new(), Vec::new());
        for (index, rule) in health.iter().enumerate() {
            let place = format!("spec.health[{index}]");
            let kind = GroupKind::new(&rule.group, rule.kind.as_deref().unwrap_or_default());
            let entry = Entry::new(rule, &kind, &place, &mut violations);
            if entries.insert(kind, Arc::new(entry)).is_some() {
                violations.push(Violation::new(place, "an earlier entry has the same group and kind"));
            }
        }
        if violations.is_empty() { Ok(Self { entries }) } else { Err(violations) }
    }

    /// The rules for `kind`. Its own entry wins over its group's.
    pub fn for_kind(&self, kind: &GroupKind) -> KindRules {
        let class = kind.class();
        let entry = self.entries.get(kind).or_else(|| self.entries.get(&GroupKind::new(&kind.group, "")));
        // A test on a Secret would tell its data to whoever can read the status.
        let entry = entry.filter(|entry| !kind.is_workload() && (class != Class::Secret || entry.ignore));
        KindRules { class, entry: entry.cloned().unwrap_or_default() }
    }
}

impl KindRules {
    /// Rules with equal ids give equal judgements. It is not the same in every release.
    pub fn id(&self) -> String {
        text::digest(format!("{self:?}"))
    }

    /// Whether an object's metadata is all that is judged.
    pub fn reads_only_metadata(&self) -> bool {
        self.entry.ignore || self.class == Class::Secret
    }

    /// Whether a bundle's object of this kind is healthy whatever its spec and status say.
    pub fn only_has_to_exist_in_a_bundle(&self) -> bool {
        self.entry.ignore || !(self.entry.has_tests() || self.class.is_judged_in_a_bundle())
    }

    /// The kinds that the verdict on an object in `resources` may look up.
    pub fn related_when_named(&self) -> &'static [RelatedKind] {
        match self.class {
            _ if self.entry.ignore => &[],
            Class::Claim => &[RelatedKind::StorageClass],
            Class::CronJob => &[RelatedKind::Job],
            Class::Service => &[RelatedKind::EndpointSlice],
            Class::Webhooks => &[RelatedKind::EndpointSlice, RelatedKind::Service],
            _ => &[],
        }
    }

    /// The kinds that the verdict on an object of a bundle may look up.
    pub fn related_in_a_bundle(&self) -> &'static [RelatedKind] {
        if self.class == Class::Claim { self.related_when_named() } else { &[] }
    }

    /// Whether the config's `health` says anything about this kind.
    pub fn is_configured(&self) -> bool {
        *self.entry != Entry::default()
    }
}
