//! JSON that is decoded one level at a time. What is not read is only skipped, which builds nothing and has no
//! limit on depth. A null, or a value of another type than the one asked for, counts as absent.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Any value, not yet decoded.
#[derive(Clone, Copy)]
pub(super) struct Json<'a>(&'a str);

/// The keys of a map, with their values.
#[derive(Default)]
pub(super) struct Fields<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Json<'a> {
    /// Decodes it if it starts with `opener`. Looking first spares the cost of an error.
    fn decode<T: Deserialize<'a>>(self, opener: char) -> Option<T> {
        self.0.starts_with(opener).then(|| serde_json::from_str(self.0).ok())?
    }

    pub fn fields(self) -> Option<Fields<'a>> {
        self.decode('{')
    }

    /// The items of a list that are maps.
    pub fn maps(self) -> impl Iterator<Item = Fields<'a>> {
        let items: Vec<&RawValue> = self.decode('[').unwrap_or_default();
        items.into_iter().filter_map(|item| Json(item.get()).fields())
    }

    /// Itself if it is a map, and its maps if it is a list.
    pub fn parts(self) -> impl Iterator<Item = Fields<'a>> {
        self.fields().into_iter().chain(self.maps())
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        self.decode('"').map(|Text(text)| text)
    }

    pub fn boolean(self) -> Option<bool> {
        self.0.parse().ok()
    }

    /// An integer, or a string of a few digits. Longer strings of digits are hashes.
    pub fn integer(self) -> Option<i64> {
        match self.string() {
            Some(digits) => digits.parse().ok().filter(|_| digits.len() <= 6),
            None => self.0.parse().ok(),
        }
    }

    /// The text of a string, a number or a boolean.
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        self.string().or_else(|| (!self.0.starts_with(['{', '[', '"'])).then_some(self.0.into()))
    }

    /// Whether two maps or lists have the same content.
    pub fn same_content(self, other: Self) -> bool {
        let value = |json: Self| serde_json::from_str::<serde_json::Value>(json.0).ok();
        self.0 == other.0 || value(self).is_some_and(|this| Some(this) == value(other))
    }
}

impl<'a> Fields<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(key, value)| (&**key, *value))
    }

    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.iter().find(|(has, _)| *has == key).map(|(_, value)| value)
    }

    /// Empty if absent.
    pub fn map(&self, key: &str) -> Self {
        self.get(key).and_then(Json::fields).unwrap_or_default()
    }

    pub fn maps(&self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(key).into_iter().flat_map(Json::maps)
    }

    /// Empty if absent.
    pub fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).and_then(Json::string).unwrap_or_default()
    }

    pub fn boolean(&self, key: &str) -> Option<bool> {
        self.get(key)?.boolean()
    }

    pub fn integer(&self, key: &str) -> Option<i64> {
        self.get(key)?.integer()
    }

    pub fn time(&self, key: &str) -> Option<Timestamp> {
        self.get(key)?.string()?.parse().ok()
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor)
    }
}

struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Fields<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some((Text(key), value)) = map.next_entry::<Text, Option<&RawValue>>()? {
            fields.extend(value.map(|value| (key, Json(value.get()))));
        }
        Ok(Fields(fields))
    }
}
