//! Finds the fields of a write that the API server did not store as sent.
//!
//! A write can succeed and still not take: schemas prune fields, and defaults and admission rewrite
//! them. Only a comparison with the reply shows it.

use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

/// Whether the server may leave out `0`, `false`, `""` and empty collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zeros {
    /// It stores them, as for custom resources. One that is missing was dropped.
    Stored,
    /// It may omit them, as for built-in kinds.
    MayBeOmitted,
}

/// A field that is not as it was sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `status.conditions[Ready].reason` or `status.addresses[0]`.
    pub path: String,
    /// What became of it.
    pub fate: Fate,
}

/// What the server did with a field.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It was sent, and the reply lacks it.
    Dropped,
    /// The reply has this value in its place.
    Changed(Value),
    /// It was removed, and the reply still has it.
    Kept,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.fate {
            Fate::Dropped => write!(f, "dropped {}", self.path),
            Fate::Kept => write!(f, "kept {}", self.path),
            Fate::Changed(Value::Array(_) | Value::Object(_)) => write!(f, "changed {}", self.path),
            Fate::Changed(value) => write!(f, "changed {} to {value}", self.path),
        }
    }
}

/// The parts of `sent` that `reply` does not have. `path` names them both, such as `status`.
///
/// `before` is the value that the write replaced, to tell a removal that did not take from a default that
/// the server added. Pass null if nothing was removed. Null is the same as absent, and another spelling
/// of the same time or quantity is no difference.
pub fn compare(path: &str, before: &Value, sent: &Value, reply: &Value, zeros: Zeros) -> Vec<Difference> {
    let found = |fate| vec![Difference { path: path.to_owned(), fate }];
    match (sent, reply) {
        _ if sent == reply => Vec::new(),
        (Value::Null, _) if is_zero(before) || is_zero(reply) => Vec::new(),
        (Value::Null, _) => found(Fate::Kept),
        (_, Value::Null) if zeros == Zeros::MayBeOmitted && is_zero(sent) => Vec::new(),
        (Value::Object(fields), Value::Object(_) | Value::Null)
            if !fields.is_empty() || reply.is_object() =>
        {
            let removed =
                reply.as_object().into_iter().flatten().filter(|(key, _)| !fields.contains_key(*key));
            let field = |(key, _): (&String, _)| {
                compare(&format!("{path}.{key}"), &before[key], &sent[key], &reply[key], zeros)
            };
            fields.iter().chain(removed).flat_map(field).collect()
        }
        (_, Value::Null) => found(Fate::Dropped),
        (Value::Array(items), Value::Array(stored)) => match (types(items), types(stored)) {
            (Some(mut names), Some(others)) => {
                names.extend(others.into_iter().filter(|name| of_type(sent, name).is_null()));
                let entry = |name| {
                    let [before, sent, reply] = [before, sent, reply].map(|list| of_type(list, name));
                    compare_item(&format!("{path}[{name}]"), before, sent, reply, zeros)
                };
                names.into_iter().flat_map(entry).collect()
            }
            _ => (0..items.len().max(stored.len()))
                .flat_map(|at| {
                    compare_item(&format!("{path}[{at}]"), &before[at], &sent[at], &reply[at], zeros)
                })
                .collect(),
        },
        _ if same_meaning(sent, reply) => Vec::new(),
        _ => found(Fate::Changed(reply.clone())),
    }
}

/// A list never omits an item for being zero, and a missing one is one difference, not one for each field.
fn compare_item(path: &str, before: &Value, sent: &Value, reply: &Value, zeros: Zeros) -> Vec<Difference> {
    if reply.is_null() && !sent.is_null() {
        return vec![Difference { path: path.to_owned(), fate: Fate::Dropped }];
    }
    compare(path, before, sent, reply, zeros)
}

/// The `type` of each item, if the list is a map by type as conditions are.
fn types(items: &[Value]) -> Option<Vec<&str>> {
    let names: Vec<_> = items.iter().map(|item| item["type"].as_str()).collect::<Option<_>>()?;
    (names.iter().collect::<std::collections::BTreeSet<_>>().len() == names.len()).then_some(names)
}

fn of_type<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().into_iter().flatten().find(|item| item["type"] == name).unwrap_or(&Value::Null)
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
    }
}

/// Built-in kinds store times in UTC to the second, and quantities in a canonical form.
fn same_meaning(sent: &Value, reply: &Value) -> bool {
    let second = |value: &Value| Some(value.as_str()?.parse::<Timestamp>().ok()?.as_second());
    (second(sent).is_some() && second(sent) == second(reply))
        || (nanos(sent).is_some() && nanos(sent) == nanos(reply))
}

/// A number or a quantity, in billionths. `None` if it is neither, or does not fit.
fn nanos(value: &Value) -> Option<i128> {
    let text = if value.is_number() { value.to_string() } else { value.as_str()?.to_owned() };
    let (number, suffix) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let mut digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let mut exponent = 9 - i32::try_from(fraction.len()).ok()?;
    let position = |units: &[&str]| i32::try_from(units.iter().position(|unit| *unit == suffix)?).ok();
    if let Some(step) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        digits = digits.checked_mul(1 << (10 * (step + 1)))?;
    } else if let Some(step) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        exponent += 3 * step - 9;
    } else {
        exponent += i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?);
    }
    digits.checked_mul(10_i128.checked_pow(u32::try_from(exponent).ok()?)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(before: &Value, sent: &Value, reply: &Value, zeros: Zeros) -> Vec<String> {
        compare("status", before, sent, reply, zeros).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn each_pruned_or_rewritten_field_is_named() {
        let sent = json!({"a": {"b": 1, "c": 2}, "list": [1, 2], "phase": "Up"});
        let reply = json!({"list": [1], "phase": "Down", "defaulted": 1});
        assert_eq!(
            found(&Value::Null, &sent, &reply, Zeros::Stored),
            [
                "dropped status.a.b",
                "dropped status.a.c",
                "dropped status.list[1]",
                "changed status.phase to \"Down\""
            ]
        );
    }

    #[test]
    fn conditions_are_matched_by_type_in_any_order() {
        let before = json!([{"type": "Old"}]);
        let sent = json!([{"type": "A", "reason": "R"}, {"type": "B"}, {"type": "C"}]);
        let reply = json!([{"type": "B"}, {"type": "Old"}, {"type": "A"}, {"type": "Added"}]);
        assert_eq!(
            found(&before, &sent, &reply, Zeros::Stored),
            ["dropped status[A].reason", "dropped status[C]", "kept status[Old]"]
        );
    }

    #[test]
    fn a_missing_zero_counts_only_where_zeros_are_stored() {
        for zero in [json!(0), json!(false), json!(""), json!([]), json!({})] {
            let sent = json!({"a": zero, "b": null});
            assert_eq!(found(&Value::Null, &sent, &Value::Null, Zeros::Stored), ["dropped status.a"]);
            assert!(found(&Value::Null, &sent, &Value::Null, Zeros::MayBeOmitted).is_empty());
        }
    }

    #[test]
    fn a_removal_counts_as_kept_unless_only_a_zero_is_left() {
        let before = json!({"a": 1, "b": 1});
        assert_eq!(found(&before, &json!({}), &json!({"a": 1, "b": 0}), Zeros::Stored), ["kept status.a"]);
    }

    #[test]
    fn another_spelling_of_a_time_or_quantity_is_no_difference() {
        for (sent, reply, same) in [
            (json!("2025-01-01T02:00:00.5+02:00"), json!("2025-01-01T00:00:00Z"), true),
            (json!("2025-01-01T00:00:01Z"), json!("2025-01-01T00:00:00Z"), false),
            (json!(4), json!("4"), true),
            (json!(0.5), json!("500m"), true),
            (json!("1.5Gi"), json!("1536Mi"), true),
            (json!("1e3"), json!("1k"), true),
            (json!(1.0), json!(1), true),
            (json!("1G"), json!("1Gi"), false),
            (json!("99999999999999999999999999999999Ei"), json!("x"), false),
            (json!(9_007_199_254_740_993_i64), json!(9_007_199_254_740_992_i64), false),
        ] {
            assert_eq!(found(&Value::Null, &sent, &reply, Zeros::Stored).is_empty(), same, "{sent} {reply}");
        }
    }
}
