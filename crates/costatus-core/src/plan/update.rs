//! Stage 3, for an object that exists and must be written: what to apply, and whose fields to take first.
//!
//! Most updates are one server-side apply. The rest change `managedFields` first, and are worked out in a
//! [`Rewrite`], so that the API server can try the result in a dry run before anything is written.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::{Map, Value};

use super::apply::Apply;
use super::failure::Cause;
use super::ignore::{copy_from_live, under_dropped_parents};
use super::metadata::{FIELD_MANAGER, LiveMetadata};
use super::pod_spec::pod_spec_path;
use super::rendered::Claim;
use super::replace::Replacement;
use super::sharing::{remove_conflicts, share_manager};
use super::takeover::{
    DATA_FIELDS, KEPT_MANAGER, claim_earlier_manifest, claim_undone, spare_earlier_config,
};
use crate::fields::{Field, FieldPath, FieldSet, Managers, Merged, Segment, Step, merge, remove_field};
use crate::text;

/// The write to an object that exists.
#[derive(Debug)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The field manager to apply as.
    pub manager: String,
    /// What to apply.
    pub manifest: Value,
    /// Why the object is not as the bundle has it, even once this is applied.
    pub shortcoming: Option<Cause>,
    apply: &'a Apply,
    claim: Claim,
    digest: String,
    /// The owners of the fields as they are stored.
    stored: Managers,
    /// The owners as they must be for the apply.
    needed: Managers,
}

impl<'a> Update<'a> {
    /// The update of the object whose metadata is `live`. The error means that no write would bring it any closer.
    pub fn new(apply: &'a Apply, live: &ObjectMeta) -> Result<Self, Cause> {
        let (config, id, metadata) = (apply.config(), &apply.id, LiveMetadata::from(live.clone()));
        let is_shared = id.is_namespace()
            && (metadata.share_of(config).is_some()
                || metadata.owning_config().is_some_and(|owner| owner != config));
        let (claim, manager) = if is_shared {
            (Claim::Share, share_manager(config))
        } else {
            (Claim::Owner, FIELD_MANAGER.to_owned())
        };
        let mut manifest = apply.object.unmarked(id.namespace.as_deref());
        let shortcoming = id.is_namespace().then(|| remove_conflicts(config, live, &mut manifest)).flatten();
        // A part of the manifest must not pass for the whole of it.
        let digest = shortcoming.as_ref().map_or_else(
            || apply.digest().to_owned(),
            |conflict| text::digest(format!("{} {conflict}", apply.digest())),
        );
        let is_new_manifest = metadata.digest_of(config) != Some(&digest);
        if let Some(conflict) = shortcoming.as_ref().filter(|_| !is_new_manifest) {
            return Err(conflict.clone());
        }
        claim.mark(&mut manifest, config, &digest);

        let stored = Managers::of(live);
        let mut needed = stored.clone();
        if !is_shared && !metadata.is_owned_by(config) {
            spare_earlier_config(&mut needed, id, &manifest);
        }
        // A repair takes nothing over, so an object that an earlier release took over changes only with its manifest.
        if is_new_manifest && !is_shared {
            claim_earlier_manifest(&mut needed, id, live, &manifest);
        }
        if id.workload_kind().is_some() {
            claim_undone(&mut needed);
        }
        let mut update = Self { manager, manifest, shortcoming, apply, claim, digest, stored, needed };
        update.keep_replicas();
        update.keep_unowned_keys();
        update.drop_service_account_alias();
        Ok(update)
    }

    /// Whether applying [`Self::manifest`] is all that it takes. If not, or if that is refused as invalid, go on
    /// with a [`Rewrite`].
    pub fn is_plain(&self) -> bool {
        self.apply.object.ignored.is_empty() && self.needed.to_wire() == self.stored.to_wire()
    }

    fn ours(&mut self) -> &mut FieldSet {
        self.needed.applied_by(&self.manager, &self.apply.resource.api_version)
    }

    /// Whoever drops `replicas` from a manifest hands them to an autoscaler, and does not want the default of 1.
    fn keep_replicas(&mut self) {
        if self.manifest["spec"]["replicas"].is_null() {
            self.ours().split_off(&Segment::keys(&["spec", "replicas"]));
        }
    }

    /// An apply with no `data` at all would remove the keys that nobody owns together with ours: ignored ones, and
    /// those that someone has applied as a Secret's `stringData`.
    fn keep_unowned_keys(&mut self) {
        for field in DATA_FIELDS.into_iter().filter(|_| self.apply.id.group.is_empty()) {
            if self.manifest[field].is_null() && !self.ours().child(&Segment::key(field)).is_empty() {
                self.manifest[field] = Map::new().into();
            }
        }
    }

    /// The API server copies `serviceAccountName` to `serviceAccount`, and back. One can go only with the other.
    fn drop_service_account_alias(&mut self) {
        let Some(pod_spec) = pod_spec_path(&self.apply.id) else { return };
        let [name, alias] =
            ["serviceAccountName", "serviceAccount"].map(|key| Segment::keys(&[pod_spec, &[key]].concat()));
        let is_set =
            |field: &Field| field.iter().try_fold(&self.manifest, |value, key| key.find(value)).is_some();
        if !is_set(&name) && !is_set(&alias) && self.ours().under(&name).is_member {
            self.ours().insert(&alias);
        }
    }
}

/// An update that has been worked out on the whole live object.
#[derive(Debug)]
pub struct Rewrite<'a> {
    update: Update<'a>,
    merged: Merged,
    /// The extra fields that must go, or the API server would refuse the object.
    obstacles: Vec<Field>,
}

impl<'a> Rewrite<'a> {
    /// `live` is the object whose metadata `update` was made from.
    pub fn new(mut update: Update<'a>, live: &Value) -> Self {
        drop_nulls(&mut update.manifest, live);
        for path in &update.apply.object.ignored {
            copy_from_live(&path.0, live, &mut update.manifest);
            // An apply removes a mapping with all that is in it, unless another manager owns a part.
            let ours = update.ours().clone();
            for field in under_dropped_parents(&path.0, live, &update.manifest, &ours) {
                update.needed.updated_by(KEPT_MANAGER, &update.apply.resource.api_version).insert(&field);
            }
            update.ours().remove_matching(&path.0);
        }
        // The labels or the annotations may be ignored as a whole.
        update.claim.mark(&mut update.manifest, update.apply.config(), &update.digest);
        let others = update.needed.owned_by_others(&update.manager);
        let ours = update.ours().clone();
        let mut merged = merge(live, &update.manifest, &ours, &others);
        // Metadata and status are never in the way, and someone's data is not ours to remove.
        let stays = |key: &str| ["metadata", "status"].contains(&key) || DATA_FIELDS.contains(&key);
        merged.extra.retain(|field| !matches!(field.first(), Some(Segment::Key(key)) if stays(key)));
        Self { update, merged, obstacles: Vec::new() }
    }

    /// The update, whose manifest now has the live values of the ignored fields.
    pub fn update(&self) -> &Update<'a> {
        &self.update
    }

    /// How many fields stay though the manifest does not set them: defaults, and what others have added.
    pub fn extra_fields(&self) -> usize {
        self.merged.extra.len()
    }

    /// The object as the update would leave it, if the extra fields with these numbers were removed too.
    pub fn object_without(&self, extra: &[usize]) -> Value {
        let mut object = self.merged.object.clone();
        self.extra(extra).for_each(|field| remove_field(&mut object, field));
        object
    }

    /// The object that takes the place of the live one, if that can't be updated.
    pub fn into_replacement(mut self) -> Replacement {
        let mut owned = self.update.needed.owned_by_others(&self.update.manager);
        owned.add(self.update.ours().clone());
        Replacement::new(self.update.apply, self.update.manifest, &self.merged.object, &owned)
    }

    /// Has the update remove the extra fields with these numbers.
    pub fn remove(&mut self, extra: &[usize]) {
        self.obstacles = self.extra(extra).cloned().collect();
    }

    /// The paths of the fields that are [removed](Self::remove) because they are in the way.
    pub fn obstacles(&self) -> Vec<String> {
        let step = |segment: &Segment| match segment {
            Segment::Key(key) => Step::Key(key.clone()),
            _ => Step::EachItem,
        };
        self.obstacles.iter().map(|field| FieldPath(field.iter().map(step).collect()).to_string()).collect()
    }

    /// The keys of a Secret or a ConfigMap that this update leaves as an earlier manifest had them.
    pub fn kept_keys(&self) -> Vec<String> {
        let kept = |managers: &Managers| {
            LiveMetadata::from(ObjectMeta {
                managed_fields: Some(managers.to_wire()),
                ..ObjectMeta::default()
            })
            .kept_keys
        };
        let known = kept(&self.update.stored);
        kept(&self.update.needed).into_iter().filter(|key| !known.contains(key)).collect()
    }

    /// The `managedFields` to store before the apply, unless the stored ones will do. All that the dry run has left
    /// out becomes ours alone, so the apply removes just that.
    pub fn managed_fields(&self) -> Option<Vec<ManagedFieldsEntry>> {
        let Update { manager, apply, stored, needed, .. } = &self.update;
        let mut needed = needed.clone();
        for field in self.merged.removed.iter().chain(&self.obstacles) {
            let mut parts = FieldSet::default();
            needed.0.iter_mut().for_each(|owner| parts.add(owner.fields.split_off(field)));
            let ours = needed.applied_by(manager, &apply.resource.api_version);
            ours.add(parts);
            ours.insert(field);
        }
        Some(needed.to_wire()).filter(|needed| *needed != stored.to_wire())
    }

    fn extra(&self, numbers: &[usize]) -> impl Iterator<Item = &Field> {
        numbers.iter().filter_map(|at| self.merged.extra.get(*at))
    }
}

/// To an apply, `rollingUpdate: null` means "merge with nothing", and the live mapping stays. Its author means none.
fn drop_nulls(manifest: &mut Value, live: &Value) {
    match manifest {
        Value::Object(wanted) => wanted.retain(|key, value| {
            drop_nulls(value, &live[key]);
            !(value.is_null() && (live[key].is_object() || live[key].is_array()))
        }),
        Value::Array(items) => {
            for item in items {
                let same =
                    live.as_array().and_then(|live| live.iter().find(|other| other["name"] == item["name"]));
                drop_nulls(item, same.unwrap_or(&Value::Null));
            }
        }
        _ => {}
    }
}
