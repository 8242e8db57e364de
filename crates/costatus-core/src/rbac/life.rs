//! A config's life from here on: the config in force until the change, the change, and the uninstall.

use std::collections::{BTreeMap, BTreeSet};

use costatus_api::{ManagementState, OperatorConfigSpec};
use serde_json::Value;

use super::escalation::{self, InvalidRole, LiveRoles, RbacObject, is_role_or_binding};
use super::judging::{self, FOLLOW};
use super::permissions::{Objects, Permissions};
use crate::config::{CheckedConfig, Item, ObjectId, Record, Stage, validate_config};
use crate::health::GroupKind;
use crate::plan::{LiveMetadata, Placed, ServedKind};

/// What the cluster says to the questions of a [`Life`].
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// Those of [`Life::kinds_to_discover`] that are served, or that the bundle defines.
    pub kinds: BTreeMap<GroupKind, ServedKind>,
    /// Those of [`Life::roles_to_read`] that exist.
    pub roles: LiveRoles,
    /// Those of the bundle's objects that exist. An admin may have allowed a replacement on the live object.
    pub objects: BTreeMap<ObjectId, LiveMetadata>,
}

/// What the operator will do for one config.
#[derive(Debug)]
pub struct Life<'a> {
    wanted: CheckedConfig,
    in_force: CheckedConfig,
    objects: &'a [Placed<'a>],
    inventory: &'a [Item],
}

impl<'a> Life<'a> {
    /// `objects` are those that the valid `spec` renders to. A Removed one has none.
    pub fn new(spec: &OperatorConfigSpec, objects: &'a [Placed<'a>], record: &'a Record) -> Self {
        let in_force = record.accepted.as_ref().map(|accepted| judged(&accepted.spec)).unwrap_or_default();
        Self { wanted: judged(spec), in_force, objects, inventory: &record.inventory }
    }

    /// The kinds in `spec.resources`, each with the version that its entry asks for.
    pub fn kinds_to_discover(&self) -> BTreeMap<&GroupKind, Option<&str>> {
        let entries = self.in_force.resources.iter().chain(&self.wanted.resources);
        entries.map(|entry| (&entry.kind, entry.version.as_deref())).collect()
    }

    /// The roles and bindings whose present content matters.
    pub fn roles_to_read(&self) -> BTreeSet<&'a ObjectId> {
        let (rendered, recorded) =
            (self.objects.iter().map(|placed| &placed.id), self.inventory.iter().map(|item| &item.id));
        rendered.chain(recorded).filter(|id| is_role_or_binding(id)).collect()
    }

    /// All that the operator needs for this life.
    pub fn permissions(&self, answers: &Answers) -> Result<Permissions, InvalidRole> {
        let Answers { kinds, roles, objects } = answers;
        let mut needed = escalation::to_write(&self.written_roles(roles)?)?;
        judging::named(&mut needed, &self.wanted, kinds);
        judging::named(&mut needed, &self.in_force, kinds);
        for Placed { object, id, resource } in self.objects {
            let access = Access { id, resource: &resource.plural };
            let may_be_replaced =
                objects.get(id).map_or(object.may_be_replaced(), |live| object.may_replace(live));
            access.apply(&mut needed, may_be_replaced);
            access.prune(&mut needed, object.is_never_deleted());
            judging::deployed(&mut needed, id, &self.wanted.health);
        }
        for item in self.inventory {
            let access = Access { id: &item.id, resource: &item.resource };
            access.prune(&mut needed, item.is_never_deleted());
            if !item.stale {
                // The record does not say which other objects had the annotation that allows a replacement.
                let is_replaced = item.id.is_job() || item.id.stage() == Stage::RoleBindings;
                access.apply(&mut needed, is_replaced && !item.is_never_deleted());
                judging::deployed(&mut needed, &item.id, &self.in_force.health);
            }
        }
        Ok(needed)
    }

    fn written_roles(&self, live: &LiveRoles) -> Result<Vec<(&'a ObjectId, RbacObject)>, InvalidRole> {
        let as_it_is = |id| Some((id, live.get(id)?.clone()));
        // A role is written with the content that it has now if it is repaired before the change is made, or if it is
        // let go. The record has no manifests, and the last version's files may be gone.
        let if_written = |item: &'a Item| {
            as_it_is(&item.id).filter(|(_, role)| !item.stale || item.is_kept(&role.metadata.clone().into()))
        };
        let mut written: Vec<_> = self.inventory.iter().filter_map(if_written).collect();
        for Placed { object, id, .. } in self.objects.iter().filter(|placed| is_role_or_binding(&placed.id)) {
            let manifest = Value::Object(object.manifest("", id.namespace.as_deref(), None));
            let decoded = serde_path_to_error::deserialize(manifest)
                .map_err(|error| InvalidRole::Malformed(id.clone(), error.to_string()))?;
            written.push((id, decoded));
            // Taking an aggregationRule away is checked like setting one, and ignored rules stay as they are.
            let counts = |role: &RbacObject| role.aggregation_rule.is_some() || object.ignores_under("rules");
            written.extend(as_it_is(id).filter(|(_, role)| counts(role)));
        }
        Ok(written)
    }
}

/// The part of `spec` that says what is judged.
fn judged(spec: &OperatorConfigSpec) -> CheckedConfig {
    let is_removed = spec.management_state == ManagementState::Removed;
    validate_config(spec).ok().filter(|_| !is_removed).unwrap_or_default()
}

/// The verbs for one object of a bundle.
struct Access<'a> {
    id: &'a ObjectId,
    resource: &'a str,
}

impl Access<'_> {
    fn whole_kind(&self) -> Objects<'_> {
        Objects::all(&self.id.group, self.resource, self.id.namespace.as_deref())
    }

    fn apply(&self, needed: &mut Permissions, may_be_replaced: bool) {
        needed.grant(FOLLOW, self.whole_kind());
        // A server-side apply has the name in its URL, so even its `create` can be limited to that name.
        needed.grant(&["get", "patch", "create"], self.whole_kind().named(&self.id.name));
        if may_be_replaced {
            // The dry run before a replacement is a POST, which is authorized before its name is known.
            needed.grant(&["create"], self.whole_kind());
        }
    }

    fn prune(&self, needed: &mut Permissions, is_never_deleted: bool) {
        // An object that is let go loses our label by a patch.
        let verbs: &[_] = if is_never_deleted { &["get", "patch"] } else { &["get", "patch", "delete"] };
        needed.grant(verbs, self.whole_kind().named(&self.id.name));
    }
}
