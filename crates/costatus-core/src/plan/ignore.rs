//! `spec.bundle.ignore`: fields that are set at creation, and then left to others.
//!
//! Leaving such a field out of an apply would remove it if it is ours, or if it is inside a list that is replaced
//! whole. So an apply sets it to the value that it has, and we give up owning it afterwards.

use serde_json::Value;

use super::rendered::RenderedObject;
use crate::fields::{Field, FieldSet, Segment, Step};

impl RenderedObject {
    /// Whether the config ignores the top-level field `key`, or a part of it.
    pub(crate) fn ignores_under(&self, key: &str) -> bool {
        self.ignored.iter().any(|path| matches!(path.0.first(), Some(Step::Key(first)) if first == key))
    }
}

/// Gives the fields of `manifest` that `path` names the values that they have in `live`. A part of the manifest that
/// `live` does not have yet is being created, and keeps its values.
pub(super) fn copy_from_live(path: &[Step], live: &Value, manifest: &mut Value) {
    match (path, manifest) {
        ([Step::Key(key)], Value::Object(wanted)) => match live.get(key) {
            Some(value) => drop(wanted.insert(key.clone(), value.clone())),
            None => drop(wanted.remove(key)),
        },
        ([Step::Key(key), rest @ ..], Value::Object(wanted)) => {
            if let Some((live, wanted)) = live.get(key).zip(wanted.get_mut(key)) {
                copy_from_live(rest, live, wanted);
            }
        }
        ([Step::EachItem, rest @ ..], Value::Array(wanted)) => {
            paired_items(live, wanted).for_each(|(live, item)| copy_from_live(rest, live, item));
        }
        _ => {}
    }
}

/// Adds the fields of `live` that `path` names to `manifest`, with the mappings above them that it lacks. An item of a
/// list that the manifest lacks is not added. Returns whether there was any such field.
pub(super) fn add_from_live(path: &[Step], live: &Value, manifest: &mut Value) -> bool {
    match (path, manifest) {
        ([], manifest) => {
            live.clone_into(manifest);
            true
        }
        ([Step::Key(key), rest @ ..], manifest @ (Value::Null | Value::Object(_))) => {
            let mut part = manifest[key].clone();
            let is_found = live.get(key).is_some_and(|live| add_from_live(rest, live, &mut part));
            if is_found {
                manifest[key] = part;
            }
            is_found
        }
        ([Step::EachItem, rest @ ..], Value::Array(wanted)) => {
            paired_items(live, wanted).fold(false, |any, (live, item)| add_from_live(rest, live, item) | any)
        }
        _ => false,
    }
}

/// Each of the `wanted` items with the live one of the same name, or else at the same place.
fn paired_items<'a>(
    live: &'a Value,
    wanted: &'a mut [Value],
) -> impl Iterator<Item = (&'a Value, &'a mut Value)> {
    let live = live.as_array().map_or(&[][..], Vec::as_slice);
    wanted.iter_mut().enumerate().filter_map(|(at, item)| {
        let same = match item.get("name") {
            Some(name) => live.iter().find(|live| live.get("name") == Some(name)),
            None => live.get(at),
        };
        Some((same?, item))
    })
}

/// The fields of `live` that `path` names, and that are in a mapping which is `ours` and which `manifest` drops.
pub(super) fn under_dropped_parents(
    path: &[Step],
    live: &Value,
    manifest: &Value,
    ours: &FieldSet,
) -> Vec<Field> {
    let (segments, rest) = match path {
        [Step::Key(key)] if manifest.is_null() && live.get(key).is_some() => {
            return vec![vec![Segment::key(key)]];
        }
        [Step::Key(key), rest @ ..] if !rest.is_empty() => (vec![Segment::key(key)], rest),
        // An item that the manifest drops goes whole.
        [Step::EachItem, rest @ ..] => {
            (ours.children.keys().filter(|item| item.find(manifest).is_some()).cloned().collect(), rest)
        }
        _ => return Vec::new(),
    };
    let mut fields = Vec::new();
    for segment in segments {
        let (Some(live), wanted) = (segment.find(live), segment.find(manifest)) else { continue };
        if manifest.is_null() || !ours.child(&segment).is_empty() {
            let inner =
                under_dropped_parents(rest, live, wanted.unwrap_or(&Value::Null), ours.child(&segment));
            fields.extend(inner.into_iter().map(|field| [vec![segment.clone()], field].concat()));
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fields::FieldPath;

    #[test]
    fn an_item_keeps_its_live_value_and_a_new_one_gets_the_bundles() {
        let live = json!({"hooks": [{"name": "filled", "ca": "real"}, {"name": "cleared"}]});
        let hook = |name| json!({"name": name, "ca": "placeholder"});
        let mut manifest = json!({"hooks": [hook("new"), hook("cleared"), hook("filled")]});
        copy_from_live(&"hooks[].ca".parse::<FieldPath>().unwrap().0, &live, &mut manifest);
        assert_eq!(
            manifest["hooks"],
            json!([hook("new"), {"name": "cleared"}, {"name": "filled", "ca": "real"}])
        );
    }

    #[test]
    fn a_field_is_added_with_its_parents_and_without_its_siblings() {
        let live = json!({"hooks": [{"name": "a", "client": {"ca": "real", "url": "u"}}, {"name": "b"}]});
        let mut manifest = json!({"hooks": [{"name": "b"}, {"name": "a"}]});
        let mut add = |path: &str| add_from_live(&path.parse::<FieldPath>().unwrap().0, &live, &mut manifest);
        assert_eq!(
            [add("hooks[].client.ca"), add("hooks[].other.ca"), add("hooks.ca")],
            [true, false, false]
        );
        assert_eq!(manifest, json!({"hooks": [{"name": "b"}, {"name": "a", "client": {"ca": "real"}}]}));
    }
}
