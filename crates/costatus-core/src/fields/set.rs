//! A set of fields, as `fieldsV1` in `managedFields` has it.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::path::{FieldPath, Step};

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Segment {
    /// `f:name`: a key of a mapping.
    Key(String),
    /// `k:{"name":"web"}`: the item of a list that has these values. Each value is in JSON.
    Item(BTreeMap<String, String>),
    /// `v:"text"`: the item of a list that is this value, in JSON.
    Value(String),
    /// A form that the API server may add. It is written back as it was read.
    Other(String),
}

/// The segments that lead from an object to one of its fields.
pub(crate) type Field = Vec<Segment>;

impl Segment {
    pub fn key(key: &str) -> Self {
        Self::Key(key.to_owned())
    }

    /// The field that `keys` lead to.
    pub fn keys(keys: &[&str]) -> Field {
        keys.iter().map(|key| Self::key(key)).collect()
    }

    fn parse(text: &str) -> Self {
        let item = |json| {
            let keys: BTreeMap<String, Value> = serde_json::from_str(json).ok()?;
            Some(Self::Item(keys.into_iter().map(|(key, value)| (key, value.to_string())).collect()))
        };
        let parsed = match text.split_at_checked(2) {
            Some(("f:", key)) => Some(Self::key(key)),
            Some(("k:", json)) => item(json),
            Some(("v:", json)) => {
                serde_json::from_str::<Value>(json).ok().map(|it| Self::Value(it.to_string()))
            }
            _ => None,
        };
        parsed.unwrap_or_else(|| Self::Other(text.to_owned()))
    }

    fn to_wire(&self) -> String {
        match self {
            Self::Key(key) => format!("f:{key}"),
            Self::Item(keys) => {
                let pairs: Vec<_> =
                    keys.iter().map(|(key, json)| format!("{}:{json}", Value::from(&**key))).collect();
                format!("k:{{{}}}", pairs.join(","))
            }
            Self::Value(json) => format!("v:{json}"),
            Self::Other(text) => text.clone(),
        }
    }

    /// Whether `item`, of a list, is the one that this names. A manifest may leave out a key that has a default.
    pub fn names(&self, item: &Value) -> bool {
        let has = |(key, json): (&String, &String)| match item.get(key) {
            Some(value) => serde_json::to_string(value).is_ok_and(|value| value == *json),
            None => key != "protocol" || json == "\"TCP\"",
        };
        match self {
            Self::Item(keys) => keys.keys().any(|key| item.get(key).is_some()) && keys.iter().all(has),
            Self::Value(json) => serde_json::to_string(item).is_ok_and(|item| item == *json),
            Self::Key(_) | Self::Other(_) => false,
        }
    }

    /// The part of `value` that this names.
    pub fn find<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Key(key) => value.get(key),
            _ => value.as_array()?.iter().find(|item| self.names(item)),
        }
    }
}

/// A tree of fields. A field may be in the set without its parts, and its parts without it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FieldSet {
    /// The field at this node is itself in the set.
    pub is_member: bool,
    pub children: BTreeMap<Segment, FieldSet>,
}

static EMPTY: FieldSet = FieldSet { is_member: false, children: BTreeMap::new() };

impl FieldSet {
    pub fn from_wire(fields_v1: &Value) -> Self {
        let entries = || fields_v1.as_object().into_iter().flatten();
        let child = |(key, wire): (&String, &Value)| {
            let mut child = Self::from_wire(wire);
            child.is_member |= child.children.is_empty();
            (Segment::parse(key), child)
        };
        let children = entries().filter(|(key, _)| *key != ".").map(child).collect();
        Self { is_member: entries().any(|(key, _)| key == "."), children }
    }

    pub fn to_wire(&self) -> Value {
        let children = self.children.iter().map(|(segment, child)| (segment.to_wire(), child.to_wire()));
        let itself =
            (self.is_member && !self.children.is_empty()).then(|| (".".to_owned(), Map::new().into()));
        Value::Object(itself.into_iter().chain(children).collect())
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    /// The part of the set that is at or under `segment`.
    pub fn child(&self, segment: &Segment) -> &Self {
        self.children.get(segment).unwrap_or(&EMPTY)
    }

    /// The part of the set that is at or under `field`.
    pub fn under(&self, field: &[Segment]) -> &Self {
        field.iter().fold(self, Self::child)
    }

    pub fn insert(&mut self, field: &[Segment]) {
        field.iter().fold(self, |set, segment| set.children.entry(segment.clone()).or_default()).is_member =
            true;
    }

    pub fn add(&mut self, other: Self) {
        self.is_member |= other.is_member;
        for (segment, child) in other.children {
            self.children.entry(segment).or_default().add(child);
        }
    }

    /// Takes `field` and its parts out of the set, and returns them as a set of their own.
    pub fn split_off(&mut self, field: &[Segment]) -> Self {
        let Some((first, rest)) = field.split_first() else { return std::mem::take(self) };
        let Some(child) = self.children.get_mut(first) else { return Self::default() };
        let taken = child.split_off(rest);
        if child.is_empty() {
            self.children.remove(first);
        }
        let children = (!taken.is_empty()).then(|| (first.clone(), taken));
        Self { is_member: false, children: children.into_iter().collect() }
    }

    /// Takes the fields that a user's `path` names, and their parts, out of the set.
    pub fn remove_matching(&mut self, path: &[Step]) {
        let Some((step, rest)) = path.split_first() else { return *self = Self::default() };
        self.children.retain(|segment, child| {
            let matches = match (step, segment) {
                (Step::Key(wanted), Segment::Key(key)) => wanted == key,
                (Step::EachItem, Segment::Item(_) | Segment::Value(_)) => true,
                _ => false,
            };
            if matches {
                child.remove_matching(rest);
            }
            !child.is_empty()
        });
    }

    /// Takes the fields that `value` has out of the set, and returns them as a set of their own.
    pub fn split_off_set_in(&mut self, value: &Value) -> Self {
        let mut taken = Self { is_member: std::mem::take(&mut self.is_member), ..Self::default() };
        self.children.retain(|segment, child| {
            if let Some(part) = segment.find(value) {
                taken.children.insert(segment.clone(), child.split_off_set_in(part));
            }
            !child.is_empty()
        });
        taken.children.retain(|_, child| !child.is_empty());
        taken
    }

    /// The outermost fields that are in this set, and of which `other` has nothing, as users write them.
    pub fn paths_not_in(&self, other: &Self) -> Vec<FieldPath> {
        let mut paths = Vec::new();
        for (segment, child) in &self.children {
            let step = if let Segment::Key(key) = segment { Step::Key(key.clone()) } else { Step::EachItem };
            if child.is_member && other.child(segment).is_empty() {
                paths.push(FieldPath(vec![step]));
                continue;
            }
            for mut path in child.paths_not_in(other.child(segment)) {
                path.0.insert(0, step.clone());
                paths.push(path);
            }
        }
        paths.sort();
        paths.dedup();
        paths
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn webhooks() -> Value {
        json!({"f:webhooks": {
            r#"k:{"name":"a"}"#: {".": {}, "f:clientConfig": {"f:caBundle": {}, "f:url": {}}},
            r#"k:{"name":"b"}"#: {".": {}, "f:clientConfig": {"f:caBundle": {}}},
        }})
    }

    #[test]
    fn a_set_is_written_as_it_was_read() {
        let ports = json!({"f:ports": {".": {}, r#"k:{"port":80,"protocol":"TCP"}"#: {}}, "f:a": {"v:\"x\"": {}, "i:0": {}}});
        for wire in [webhooks(), ports, json!({})] {
            assert_eq!(FieldSet::from_wire(&wire).to_wire(), wire);
        }
    }

    #[test]
    fn a_path_with_brackets_names_the_field_of_each_item() {
        let path: FieldPath = "webhooks[].clientConfig.caBundle".parse().unwrap();
        let (all, mut rest) = (FieldSet::from_wire(&webhooks()), FieldSet::from_wire(&webhooks()));
        rest.remove_matching(&path.0);
        let left =
            json!({r#"k:{"name":"a"}"#: {".": {}, "f:clientConfig": {"f:url": {}}}, r#"k:{"name":"b"}"#: {}});
        assert_eq!(rest.to_wire()["f:webhooks"], left);
        assert_eq!(all.paths_not_in(&rest), [path]);
    }

    #[test]
    fn a_port_with_no_protocol_is_the_tcp_one() {
        let port = |protocol| Segment::parse(&format!(r#"k:{{"port":53,"protocol":"{protocol}"}}"#));
        assert!(port("TCP").names(&json!({"port": 53})) && !port("UDP").names(&json!({"port": 53})));
    }
}
