//! What the two sides of a diff show. Nothing that is in a Secret is among it.

use std::collections::BTreeSet;

use costatus_core::config::{Accepted, ObjectId};
use costatus_core::plan::{DIGEST_ANNOTATION, LAST_APPLIED_ANNOTATION};
use serde_json::{Value, json};

/// Fields that any write moves.
const NOISE: [&str; 5] = ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"];

/// Two configs. A value that any of `recorded` withholds is masked in both.
pub fn configs(old: &Accepted, new: &Accepted, recorded: &[&Accepted]) -> [Value; 2] {
    let mut sides = [old, new].map(|accepted| {
        let mut spec = accepted.spec.clone();
        spec.version.clone_from(&accepted.version);
        let mut side =
            json!({"bundleFiles": accepted.bundle_digest, "cluster": accepted.cluster, "spec": spec});
        side.as_object_mut().into_iter().for_each(|side| side.retain(|_, value| !value.is_null()));
        side
    });
    let withheld: BTreeSet<_> = recorded.iter().flat_map(|accepted| accepted.withheld()).collect();
    for path in withheld {
        mask(&mut sides, &format!("/spec/bundle/values{path}"));
    }
    sides
}

/// Two versions of an object, of which one may be null.
pub fn objects(id: &ObjectId, mut sides: [Value; 2]) -> [Value; 2] {
    for object in sides.iter_mut().filter_map(Value::as_object_mut) {
        object.remove("status");
        let Some(Value::Object(metadata)) = object.get_mut("metadata") else { continue };
        metadata.retain(|key, _| !NOISE.contains(&key.as_str()));
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            // The second holds a copy of the whole object, with a Secret's data.
            annotations.retain(|key, _| key != DIGEST_ANNOTATION && key != LAST_APPLIED_ANNOTATION);
        }
    }
    if id.is_secret() {
        // Other tools also keep a copy of their manifest in an annotation.
        mask_keys(&mut sides, "/metadata/annotations", |key| !key.starts_with("costatus.dev/"));
        mask_keys(&mut sides, "/data", |_| true);
    }
    sides
}

/// Masks the value of each key that `is_secret` in the mapping at `pointer`.
fn mask_keys(sides: &mut [Value; 2], pointer: &str, is_secret: impl Fn(&str) -> bool) {
    let mappings = sides.iter().filter_map(|side| side.pointer(pointer)?.as_object());
    let keys: BTreeSet<_> = mappings.flat_map(|mapping| mapping.keys().cloned()).collect();
    for key in keys.iter().filter(|key| is_secret(key)) {
        mask(sides, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")));
    }
}

fn mask([old, new]: &mut [Value; 2], pointer: &str) {
    match (old.pointer_mut(pointer), new.pointer_mut(pointer)) {
        (Some(old), Some(new)) if old != new => {
            (*old, *new) = ("(hidden, old)".into(), "(hidden, new)".into())
        }
        (old, new) => old.into_iter().chain(new).for_each(|value| *value = "(hidden)".into()),
    }
}
