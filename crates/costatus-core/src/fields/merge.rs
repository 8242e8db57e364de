//! What a server-side apply would make of an object.
//!
//! The API server can try an apply in a dry run, but only with the `managedFields` that are stored. To try one with
//! other owners, we merge here, and have the server validate the result. The merge needs no schema: the sets of
//! owned fields show which lists have keys, and which mappings are replaced whole.

use std::collections::VecDeque;

use serde_json::{Map, Value};

use super::set::{Field, FieldSet, Segment};

/// The result of a [`merge`].
#[derive(Debug, Default)]
pub(crate) struct Merged {
    pub object: Value,
    /// The outermost fields of the live object that the apply removes.
    pub removed: Vec<Field>,
    /// The outermost fields that stay though the manifest does not set them: defaults, and what others have added.
    pub extra: Vec<Field>,
}

/// Applies `manifest` to `live`, as a manager that owns `ours` while the other managers own `others`.
pub(crate) fn merge(live: &Value, manifest: &Value, ours: &FieldSet, others: &FieldSet) -> Merged {
    let mut merged = Merged::default();
    let root = Position { field: Field::new(), ours, others };
    merged.object = merged.value(&root, live, manifest);
    merged
}

/// Removes one field from `object`.
pub(crate) fn remove_field(object: &mut Value, field: &[Segment]) {
    match (object, field) {
        (Value::Object(map), [Segment::Key(key)]) => drop(map.remove(key)),
        (Value::Array(items), [last]) => items.retain(|item| !last.names(item)),
        (Value::Object(map), [Segment::Key(key), rest @ ..]) => {
            map.get_mut(key).into_iter().for_each(|part| remove_field(part, rest));
        }
        (Value::Array(items), [first, rest @ ..]) => {
            items.iter_mut().filter(|item| first.names(item)).for_each(|item| remove_field(item, rest));
        }
        _ => {}
    }
}

/// One field, and who owns what at and under it.
struct Position<'a> {
    field: Field,
    ours: &'a FieldSet,
    others: &'a FieldSet,
}

impl Position<'_> {
    fn child(&self, segment: Segment) -> Self {
        let (ours, others) = (self.ours.child(&segment), self.others.child(&segment));
        Self { field: self.field.iter().cloned().chain([segment]).collect(), ours, others }
    }

    /// One of the owned parts of this field.
    fn any_part(&self) -> Option<&Segment> {
        self.ours.children.keys().chain(self.others.children.keys()).next()
    }

    /// Whether the mapping is owned only as a whole, as a selector is. One that was applied as `{}` looks the same,
    /// so those at the top of an object, such as `data`, are never taken for that.
    fn is_atomic(&self) -> bool {
        self.field.len() > 1 && (self.ours.is_member || self.others.is_member) && self.any_part().is_none()
    }

    /// How the list at this position names `item`. `None` if the list has no keys, and is replaced whole.
    fn segment_of(&self, item: &Value) -> Option<Segment> {
        match self.any_part()? {
            Segment::Item(keys) => {
                let value = |key: &String| Some((key.clone(), item.get(key)?.to_string()));
                Some(Segment::Item(keys.keys().filter_map(value).collect()))
            }
            Segment::Value(_) => Some(Segment::Value(item.to_string())),
            Segment::Key(_) | Segment::Other(_) => None,
        }
    }

    /// Whether an apply that does not set this field removes it. An item of a list goes even if others own parts
    /// of it, and a key stays for as long as they own any.
    fn is_dropped(&self) -> bool {
        match self.field.last() {
            Some(Segment::Key(_)) => !self.ours.is_empty() && self.others.is_empty(),
            _ => self.ours.is_member && !self.others.is_member,
        }
    }
}

impl Merged {
    fn value(&mut self, at: &Position, live: &Value, wanted: &Value) -> Value {
        match (live, wanted) {
            (Value::Object(live), Value::Object(wanted)) => self.mapping(at, live, wanted).into(),
            (Value::Array(live), Value::Array(wanted)) => {
                let named = live.iter().map(|item| Some((at.segment_of(item)?, item)));
                named
                    .collect::<Option<_>>()
                    .map_or_else(|| wanted.clone(), |live| self.list(at, live, wanted))
                    .into()
            }
            _ => wanted.clone(),
        }
    }

    fn mapping(
        &mut self,
        at: &Position,
        live: &Map<String, Value>,
        wanted: &Map<String, Value>,
    ) -> Map<String, Value> {
        let mut merged = wanted.clone();
        for (key, value) in live {
            let child = at.child(Segment::key(key));
            match wanted.get(key) {
                Some(wanted) => drop(merged.insert(key.clone(), self.value(&child, value, wanted))),
                None if at.is_atomic() => self.removed.push(child.field),
                None => merged.extend(self.unwanted(child, value).map(|left| (key.clone(), left))),
            }
        }
        merged
    }

    /// The manifest's items come in its order, and each other item stays after those that were before it.
    fn list(&mut self, at: &Position, mut live: VecDeque<(Segment, &Value)>, wanted: &[Value]) -> Vec<Value> {
        let is_wanted = |segment: &Segment| wanted.iter().any(|item| segment.names(item));
        let mut merged = Vec::new();
        for item in wanted {
            while let Some((segment, other)) = live.pop_front_if(|(segment, _)| !is_wanted(segment)) {
                merged.extend(self.unwanted(at.child(segment), other));
            }
            let same = live.iter().find(|(segment, _)| segment.names(item)).cloned();
            live.retain(|(segment, _)| !segment.names(item));
            merged.push(match same {
                Some((segment, live)) => self.value(&at.child(segment), live, item),
                None => item.clone(),
            });
        }
        for (segment, other) in live {
            merged.extend(self.unwanted(at.child(segment), other));
        }
        merged
    }

    /// What is left of a live field that the manifest does not set.
    fn unwanted(&mut self, at: Position, live: &Value) -> Option<Value> {
        if at.is_dropped() {
            self.removed.push(at.field);
            return None;
        }
        // Our parts of it go. The parts of others are extra, and so is the field as a whole.
        let left = match live {
            _ if at.ours.children.is_empty() => live.clone(),
            Value::Array(_) => self.value(&at, live, &Value::Array(Vec::new())),
            _ => self.value(&at, live, &Map::new().into()),
        };
        self.extra.push(at.field);
        Some(left)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn merged(live: &Value, manifest: &Value, ours: &Value, others: &Value) -> Merged {
        merge(live, manifest, &FieldSet::from_wire(ours), &FieldSet::from_wire(others))
    }

    fn items(names: &[&str]) -> Value {
        json!({"env": names.iter().map(|name| json!({"name": name})).collect::<Value>()})
    }

    fn owning(names: &[&str]) -> Value {
        let item = |name| (format!(r#"k:{{"name":"{name}"}}"#), json!({".": {}, "f:name": {}}));
        json!({"f:env": names.iter().map(item).collect::<Map<_, _>>()})
    }

    #[test]
    fn only_the_keys_that_we_alone_own_go() {
        let live = json!({"data": {"ours": 1, "shared": 1, "theirs": 1, "default": 1, "set": 1}});
        let ours = json!({"f:data": {"f:ours": {}, "f:shared": {}}});
        let others = json!({"f:data": {"f:theirs": {}, "f:shared": {}, "f:set": {}}});
        let merged = merged(&live, &json!({"data": {"set": 2}}), &ours, &others);
        assert_eq!(merged.object, json!({"data": {"shared": 1, "theirs": 1, "default": 1, "set": 2}}));
        assert_eq!(merged.removed, [Segment::keys(&["data", "ours"])]);
        assert_eq!(merged.extra.len(), 3);
    }

    #[test]
    fn the_items_of_others_keep_their_places_in_a_list_with_keys() {
        let (live, manifest) = (items(&["a", "theirs", "old", "b", "last"]), items(&["a", "b", "new"]));
        let merged = merged(&live, &manifest, &owning(&["a", "old", "b"]), &owning(&["theirs", "last"]));
        assert_eq!(merged.object, items(&["a", "theirs", "b", "last", "new"]));
    }

    #[test]
    fn what_is_owned_only_as_a_whole_is_replaced() {
        let live = json!({"args": ["a", "b"], "spec": {"selector": {"a": 1}}});
        let manifest = json!({"args": ["c"], "spec": {"selector": {"b": 1}}});
        let merged = merged(&live, &manifest, &json!({"f:args": {}}), &json!({"f:spec": {"f:selector": {}}}));
        assert_eq!(merged.object, manifest);
    }

    #[test]
    fn data_that_was_applied_empty_keeps_the_keys_that_nobody_owns() {
        let (live, manifest) = (json!({"data": {"a": 1}}), json!({"data": {"b": 1}}));
        let merged = merged(&live, &manifest, &json!({"f:data": {}}), &json!({}));
        assert_eq!(merged.object, json!({"data": {"a": 1, "b": 1}}));
    }

    #[test]
    fn a_mapping_that_we_drop_stays_for_the_parts_that_others_own() {
        let live = json!({"labels": {"ours": 1, "theirs": 1}, "limits": {"ours": 1, "default": 1}});
        let ours = json!({"f:labels": {"f:ours": {}}, "f:limits": {"f:ours": {}}});
        let merged = merged(&live, &json!({}), &ours, &json!({"f:labels": {"f:theirs": {}}}));
        assert_eq!(merged.object, json!({"labels": {"theirs": 1}}));
    }
}
