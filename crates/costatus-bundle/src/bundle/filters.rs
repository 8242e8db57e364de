//! Our template filters, and the way from a template's values to JSON.

use base64::Engine;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use serde_json::Value as Json;

use crate::files::limits::{MAX_DEPTH, check_key, too_deep, weight_of};

pub(super) fn add_to(environment: &mut Environment<'_>) {
    environment.add_filter("b64encode", b64encode);
    environment.add_filter("tojson", tojson);
}

fn b64encode(state: &State, value: &Value) -> Result<String, Error> {
    let text = as_text(&to_json(state, value, 0)?).map_err(invalid)?;
    Ok(base64::engine::general_purpose::STANDARD.encode(text))
}

/// The built-in filter would turn an undefined value into `null`.
#[expect(clippy::needless_pass_by_value, reason = "minijinja passes keyword arguments so")]
fn tojson(state: &State, value: &Value, indent: Option<usize>, options: Kwargs) -> Result<String, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    let json = to_json(state, value, 0)?;
    let Some(indent) = indent else { return Ok(json.to_string()) };
    let (indent, mut out) = (" ".repeat(indent.min(8)), Vec::new());
    let formatter = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
    serde::Serialize::serialize(&json, &mut serde_json::Serializer::with_formatter(&mut out, formatter))
        .map_err(|error| invalid(error.to_string()))?;
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// A value as part of a longer text. Lists and mappings become JSON.
pub(super) fn as_text(value: &Json) -> Result<String, String> {
    match value {
        Json::Null => Err("a null value cannot be part of a text".into()),
        Json::String(text) => Ok(text.clone()),
        other => Ok(other.to_string()),
    }
}

/// Costs fuel, because a short template can build a huge value out of shared parts.
pub(super) fn to_json(state: &State, value: &Value, depth: usize) -> Result<Json, Error> {
    if depth > MAX_DEPTH {
        return Err(invalid(too_deep()));
    }
    state.consume_fuel(weight_of(value.as_str().unwrap_or_default()) as u64)?;
    let inner = |value: &Value| to_json(state, value, depth + 1);
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => Ok(Json::Null),
        ValueKind::Bool => Ok(value.is_true().into()),
        ValueKind::String => Ok(value.as_str().into()),
        ValueKind::Number => serde_json::to_value(value)
            .ok()
            .filter(Json::is_number)
            .ok_or_else(|| invalid("the number has no JSON form")),
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter()?.checked().map(|item| inner(&item?)).collect()
        }
        ValueKind::Map => {
            let entry = |key: Value| {
                let text = as_text(&inner(&key)?).map_err(invalid)?;
                check_key(&text).map_err(invalid)?;
                Ok((text, inner(&value.get_item(&key)?)?))
            };
            value.try_iter()?.map(entry).collect()
        }
        kind => Err(invalid(format!("a value of the type {kind} has no JSON form"))),
    }
}

pub(super) fn invalid(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.into())
}
