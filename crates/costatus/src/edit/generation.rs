//! Keeps a restored `observedGeneration` from claiming a spec that was not seen.
//!
//! Generations count from 1 again when an object is recreated, so a saved number says nothing about the
//! new object. What can be compared is the spec itself, which an export keeps as a digest.

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

pub const DIGEST_ANNOTATION: &str = "costatus.dev/spec-digest";
const FIELD: &str = "observedGeneration";

/// A digest of what a generation counts: everything but the type, the metadata and the status.
pub fn spec_digest(object: &Value) -> String {
    let mut spec = Value::Object(spec_of(object));
    spec.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(spec.to_string())))
}

fn spec_of(object: &Value) -> Map<String, Value> {
    let fields = object.as_object().into_iter().flatten();
    let fields =
        fields.filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata" | "status"));
    fields.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// The status of `saved` as it may be written to `live`, and whether an `observedGeneration` had to be reset to 0.
///
/// `bump` is how far the write itself will move the generation.
pub fn translate_status(saved: &Value, live: &Value, bump: i64) -> (Value, bool) {
    let digest = if spec_of(saved).is_empty() {
        saved["metadata"]["annotations"][DIGEST_ANNOTATION].as_str().map(str::to_owned)
    } else {
        Some(spec_digest(saved))
    };
    let same_spec = digest.map(|digest| digest == spec_digest(live));
    let uid = &saved["metadata"]["uid"];
    let same_object = uid.is_string() && *uid == live["metadata"]["uid"];
    let (then, now) = (saved["metadata"]["generation"].as_i64(), live["metadata"]["generation"].as_i64());

    let translate = |seen: i64| match now {
        _ if seen <= 0 => Some(seen),
        Some(now) if Some(seen) == then && same_spec == Some(true) => Some(now.saturating_add(bump)),
        // The same generation with another spec: etcd was rolled back, and the spec edited since.
        Some(now) if same_object && (seen < now || (seen == now && same_spec != Some(false))) => Some(seen),
        _ => None,
    };
    let mut status = saved["status"].clone();
    let mut was_reset = false;
    visit_observed_generations(&mut status, true, &mut |field| {
        // Some controllers write the number as a string.
        let Some(seen) = field.as_i64().or_else(|| field.as_str()?.parse().ok()) else { return };
        let translated = translate(seen);
        was_reset |= translated.is_none();
        // Zero and not absent, which tools read as "up to date".
        let number = translated.unwrap_or(0);
        *field = if field.is_string() { number.to_string().into() } else { number.into() };
    });
    (status, was_reset)
}

/// Visits `observedGeneration` at the top of the status, and in every list of conditions below it. Elsewhere it
/// may be about another object. `is_ours` says whether `value` is one of those two places.
fn visit_observed_generations(value: &mut Value, is_ours: bool, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| visit_observed_generations(item, is_ours, visit))
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                if key == FIELD && is_ours {
                    visit(field);
                } else {
                    visit_observed_generations(field, key == "conditions", visit);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(uid: &str, generation: i64, size: i64) -> Value {
        json!({"metadata": {"uid": uid, "generation": generation}, "spec": {"size": size}})
    }

    #[test]
    fn an_observed_generation_survives_only_for_a_spec_that_was_seen() {
        for (seen, live, expected, story) in [
            (5, object("a", 5, 1), 5, "nothing changed"),
            (5, object("a", 6, 2), 5, "edited since"),
            (4, object("a", 5, 1), 4, "behind when it was saved"),
            (5, object("a", 5, 2), 0, "rolled back, then edited"),
            (5, object("a", 3, 2), 0, "rolled back"),
            (5, object("b", 1, 1), 1, "recreated with the same spec"),
            (5, object("b", 5, 2), 0, "recreated with another spec"),
            (4, object("b", 1, 1), 0, "recreated with a spec that the controller had not reached"),
            (-1, object("b", 1, 2), -1, "no claim"),
        ] {
            let status = |seen: i64| json!({FIELD: seen, "parents": [{"conditions": [{FIELD: seen.to_string()}]}], "child": {FIELD: 9}});
            let mut manifest = object("a", 5, 1);
            manifest["status"] = status(seen);
            let mut export = manifest.clone();
            export["metadata"]["annotations"][DIGEST_ANNOTATION] = spec_digest(&manifest).into();
            export.as_object_mut().unwrap().remove("spec");
            for saved in [manifest, export] {
                assert_eq!(translate_status(&saved, &live, 0), (status(expected), expected == 0), "{story}");
            }
        }
    }

    #[test]
    fn a_status_with_no_origin_claims_nothing() {
        let saved = json!({"status": {FIELD: 1}});
        assert_eq!(translate_status(&saved, &object("a", 1, 1), 0), (json!({FIELD: 0}), true));
    }
}
