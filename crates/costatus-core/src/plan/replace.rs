//! Stage 3, for an update that the API server refuses as invalid: whether the object is replaced instead.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::Value;

use super::apply::{Apply, ApplyOutcome};
use super::failure::Cause;
use super::ignore::add_from_live;
use super::metadata::{FIELD_MANAGER, LiveMetadata};
use super::rendered::RenderedObject;
use super::takeover::{DATA_FIELDS, KEPT_MANAGER};
use crate::fields::{Field, FieldSet, Managers, Segment, Step, merge};
use crate::text;

/// How the API server's validation says that a field can't be changed. It has no reason code for that.
const IMMUTABLE: [&str; 6] = [
    "immutable",
    "cannot change",
    "may not change",
    "may not be changed",
    "updates to statefulset spec",
    "updates to parameters",
];
/// The fields of a StatefulSet's spec that can't be changed.
const STATEFUL_SET_FIELDS: [&str; 4] =
    ["podManagementPolicy", "selector", "serviceName", "volumeClaimTemplates"];

/// A field that the API server names in an answer of 422 Invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidField {
    /// Its path, as the server writes it.
    pub field: String,
    /// What is wrong with it. This may quote its value.
    pub message: String,
}

/// What to do about an update that is invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AfterInvalid {
    /// Ask in a dry run whether the manifest could be created. If so, delete the object and create it.
    Replace {
        /// The fields that can't be changed.
        fields: String,
    },
    /// Leave the object as it is, and fail.
    Fail(Cause),
}

/// The object that is created in place of one that can't be updated. It has what the bundle leaves to others, and
/// could not bring back: the replicas, the ignored fields, and the other keys of a Secret or a ConfigMap.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replacement {
    /// What to apply once the old object is gone.
    pub manifest: Value,
    /// The new object as it is shown: the manifest, with the defaults that the old object has.
    pub shown: Value,
    /// The replicas, if they are not the bundle's.
    replicas: Option<i64>,
    /// The keys that the bundle does not set.
    other_keys: Vec<Field>,
    /// Whether the old object has a value in an ignored field.
    has_ignored_values: bool,
}

impl Replacement {
    /// `changed` is what an update would make of the old object, and `owned` has the fields of all its managers.
    pub(super) fn new(apply: &Apply, mut manifest: Value, changed: &Value, owned: &FieldSet) -> Self {
        let mut has_ignored_values = false;
        for path in &apply.object.ignored {
            has_ignored_values |= add_from_live(&path.0, changed, &mut manifest);
        }
        let replicas = changed["spec"]["replicas"].as_i64().filter(|_| !apply.object.enforces_replicas());
        set_replicas(&mut manifest, replicas);
        let mut other_keys = Vec::new();
        for field in DATA_FIELDS.into_iter().filter(|_| apply.id.group.is_empty()) {
            if let Some(data) = changed[field].as_object() {
                let others = data.keys().filter(|key| manifest[field].get(key).is_none());
                other_keys.extend(others.map(|key| Segment::keys(&[field, key])));
                manifest[field] = data.clone().into();
            }
        }
        let shown = merge(changed, &manifest, owned, &FieldSet::default()).object;
        Self { manifest, shown, replicas, other_keys, has_ignored_values }
    }

    /// Why the `old` object must not be deleted. Its keys and ignored values are only in memory until the new one is
    /// created, and a finalizer may put that off for any time.
    pub fn obstacle(&self, old: &ObjectMeta) -> Option<Cause> {
        let finalizers = old.finalizers.as_ref().filter(|all| !all.is_empty())?;
        (self.has_ignored_values || !self.other_keys.is_empty())
            .then(|| Cause::HeldByFinalizers(text::list(finalizers, 3)))
    }

    /// The outcome to stop at, if the record does not have the replicas yet. After a kill between the delete and the
    /// create, a StatefulSet that came back with 1 replica would delete its other pods, and maybe their claims.
    pub fn outcome_before_deleting(&self, apply: &Apply) -> Option<ApplyOutcome> {
        self.replicas
            .filter(|replicas| apply.replicas != Some(*replicas))
            .map(ApplyOutcome::MustRecordReplicas)
    }

    /// The `managedFields` to store for the `created` object, so that no later apply removes the other keys.
    pub fn without_other_keys(&self, apply: &Apply, created: &ObjectMeta) -> Option<Vec<ManagedFieldsEntry>> {
        let (mut managers, api_version) = (Managers::of(created), &apply.resource.api_version);
        for key in &self.other_keys {
            let key = managers.applied_by(FIELD_MANAGER, api_version).split_off(key);
            managers.updated_by(KEPT_MANAGER, api_version).add(key);
        }
        (!self.other_keys.is_empty()).then(|| managers.to_wire())
    }
}

pub(super) fn set_replicas(manifest: &mut Value, replicas: Option<i64>) {
    if let (Some(Value::Object(spec)), Some(replicas)) = (manifest.get_mut("spec"), replicas) {
        spec.insert("replicas".into(), replicas.into());
    }
}

impl RenderedObject {
    /// Whether the manifest sets `spec.replicas`, and the config does not ignore them.
    pub(super) fn enforces_replicas(&self) -> bool {
        let replicas = ["spec", "replicas"].map(|key| Step::Key(key.into()));
        !self.unmarked(None)["spec"]["replicas"].is_null()
            && !self.ignored.iter().any(|path| replicas.starts_with(&path.0))
    }

    /// Whether the object may be deleted and created again. Its annotations count, in the bundle or live.
    pub(crate) fn may_replace(&self, live: &LiveMetadata) -> bool {
        !self.is_kept(live) && (self.may_be_replaced() || live.annotations.replace)
    }

    fn is_kept(&self, live: &LiveMetadata) -> bool {
        self.is_never_deleted() || live.annotations.keep
    }
}

impl Apply {
    /// Whether a replacement must leave what the object owns. The new StatefulSet adopts the pods and the claims.
    pub fn orphans_when_replaced(&self) -> bool {
        self.id.group == "apps" && self.id.kind == "StatefulSet"
    }

    /// What to do once the update of `live`, the whole object, has been refused for the `invalid` fields. `refusal`
    /// is what may be shown of the server's message.
    pub fn after_invalid(
        &self,
        metadata: &LiveMetadata,
        live: &Value,
        invalid: &[InvalidField],
        refusal: Cause,
    ) -> AfterInvalid {
        let is_immutable = |it: &&InvalidField| IMMUTABLE.iter().any(|words| it.message.contains(words));
        let immutable: Vec<_> = invalid.iter().filter(is_immutable).collect();
        let named = if immutable.is_empty() { invalid.iter().collect() } else { immutable.clone() };
        let mut fields: Vec<_> = named.iter().flat_map(|it| self.narrow(&it.field, live)).collect();
        fields.sort();
        fields.dedup();
        let fields = text::list(fields, 5);
        // A policy's refusal names no field, and deleting the object would only get round the policy.
        if !invalid.is_empty() && self.object.may_replace(metadata) {
            AfterInvalid::Replace { fields }
        } else if immutable.is_empty() {
            AfterInvalid::Fail(refusal)
        } else if self.object.is_kept(metadata) {
            AfterInvalid::Fail(Cause::ImmutableAndKept(fields))
        } else {
            AfterInvalid::Fail(Cause::Immutable(fields))
        }
    }

    /// The fields that are meant when the server names `field`. For some kinds it names only `spec`.
    fn narrow(&self, field: &str, live: &Value) -> Vec<String> {
        let manifest = self.manifest();
        let spec = manifest["spec"].as_object().filter(|_| field == "spec");
        let changed = spec.into_iter().flatten().filter(|(key, wanted)| {
            let may_change = self.orphans_when_replaced() && !STATEFUL_SET_FIELDS.contains(&key.as_str());
            !may_change && !is_part_of(wanted, &live["spec"][key])
        });
        let changed: Vec<_> = changed.map(|(key, _)| format!("spec.{key}")).collect();
        if changed.is_empty() { vec![field.to_owned()] } else { changed }
    }
}

/// Whether `live` has all that `wanted` has. It has the server's defaults too.
fn is_part_of(wanted: &Value, live: &Value) -> bool {
    match (wanted, live) {
        (Value::Null, _) => true,
        (Value::Object(wanted), _) => wanted.iter().all(|(key, value)| is_part_of(value, &live[key])),
        (Value::Array(wanted), Value::Array(live)) => {
            wanted.len() == live.len()
                && wanted.iter().zip(live).all(|(wanted, live)| is_part_of(wanted, live))
        }
        _ => wanted == live,
    }
}
