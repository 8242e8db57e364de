//! JSON, one value or many in a row, with the same limits as YAML and no duplicate keys.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use super::document::{Origin, Root};
use super::limits::{Budget, MAX_DEPTH, check_key, too_deep, weight_of};
use super::text::{Lines, offset_in};
use super::{Error, scalar};

/// Checks that `text` is JSON from start to end, without building a value.
pub(super) fn check_syntax(file: &str, text: &str) -> Result<(), Error> {
    let mut values = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.try_for_each(|value| value.map(drop)).map_err(|error| explain(file, 1, &error))
}

pub(super) fn parse(file: &str, text: &str, budget: &mut Budget) -> Result<Vec<Root>, Error> {
    #[derive(Deserialize)]
    struct List<'a> {
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }

    let lines = Lines::of(text);
    let origin_of = |raw: &RawValue| Origin {
        file: file.to_owned(),
        line: lines.at(offset_in(text, raw.get().as_bytes()).unwrap_or_default()),
    };
    let mut roots = Vec::new();
    for raw in Deserializer::from_str(text).into_iter::<&RawValue>() {
        let raw = raw.map_err(|error| explain(file, 1, &error))?;
        let origin = budget.count_origin(origin_of(raw))?;
        let value = CheckedValue { budget, depth: 0 }
            .deserialize(&mut Deserializer::from_str(raw.get()))
            .map_err(|error| explain(file, origin.line, &error))?;
        let list = value.get("items").and_then(|_| serde_json::from_str::<List>(raw.get()).ok());
        let items = list.into_iter().flat_map(|list| list.items);
        let items = items.map(|item| budget.count_origin(origin_of(item))).collect::<Result<_, _>>()?;
        if !value.is_null() {
            roots.push(Root { origin, value, items });
        }
    }
    Ok(roots)
}

fn explain(file: &str, first_line: usize, error: &serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    let cause = if error.is_data() { cause.to_owned() } else { format!("invalid JSON: {cause}") };
    Error::at(file, first_line + error.line().saturating_sub(1), cause)
}

/// Builds a value, refusing duplicate keys and input past the limits.
struct CheckedValue<'a> {
    budget: &'a mut Budget,
    depth: usize,
}

impl CheckedValue<'_> {
    fn inner(&mut self) -> CheckedValue<'_> {
        CheckedValue { budget: self.budget, depth: self.depth + 1 }
    }
}

impl<'de> DeserializeSeed<'de> for CheckedValue<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(de::Error::custom(too_deep()));
        }
        self.budget.count_values(1).map_err(de::Error::custom)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for CheckedValue<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(scalar::float(value).into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self.inner())? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(de::Error::custom(super::yaml::duplicate(&key)));
            }
            check_key(&key).map_err(de::Error::custom)?;
            self.budget.count_values(weight_of(&key)).map_err(de::Error::custom)?;
            map.insert(key, access.next_value_seed(self.inner())?);
        }
        Ok(map.into())
    }
}
