//! Stage 3, for an update that the API server refuses as invalid: whether the object is replaced instead.

use serde_json::Value;

use super::apply::Apply;
use super::failure::Cause;
use super::metadata::LiveMetadata;
use super::rendered::RenderedObject;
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

impl RenderedObject {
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
