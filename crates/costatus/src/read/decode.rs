//! From an object in a file or a cluster to its type, with the path of whatever does not fit.

use costatus_api::{NetworkSpec, OperatorConfigSpec};
use costatus_core::config::{Violation, validate_config, validate_network};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The API groups and kinds of the two configs.
pub const CONFIG: (&str, &str) = ("costatus.dev", "OperatorConfig");
pub const NETWORK: (&str, &str) = ("config.openshift.io", "Network");

/// Decodes the top-level field `name`. As on an API server, a null counts as absent.
pub fn field<T: DeserializeOwned>(name: &str, value: Option<&Value>) -> Result<T, Violation> {
    let mut value = value.filter(|value| !value.is_null()).cloned().unwrap_or_else(|| Map::new().into());
    drop_nulls(&mut value);
    if name == "status" {
        normalize_condition_statuses(&mut value);
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let problem = error.inner().to_string();
        let unquoted = problem.starts_with("invalid type") && problem.ends_with("expected a string");
        let advice = if unquoted { "; put it in quotes" } else { "" };
        Violation::new(format!("{name}.{}", error.path()).trim_end_matches('.'), problem + advice)
    })
}

/// A valid OperatorConfig's spec, or every rule that it breaks.
pub fn config(spec: Option<&Value>) -> Result<OperatorConfigSpec, Vec<Violation>> {
    let decoded: OperatorConfigSpec = field("spec", spec).map_err(|violation| vec![violation])?;
    let mut found = Vec::new();
    if let (Some(given), Ok(known)) = (spec, serde_json::to_value(&decoded)) {
        unknown_fields("spec", given, &known, &mut found);
    }
    found.extend(validate_config(&decoded).err().unwrap_or_default());
    if found.is_empty() { Ok(decoded) } else { Err(found) }
}

/// A valid Network's spec, or every rule that it breaks. OpenShift's has more fields, which are let through.
pub fn network(spec: Option<&Value>) -> Result<NetworkSpec, Vec<Violation>> {
    let decoded = field("spec", spec).map_err(|violation| vec![violation])?;
    let found = validate_network(&decoded);
    if found.is_empty() { Ok(decoded) } else { Err(found) }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            // A bundle's values have no schema, and there a null is a value.
            map.iter_mut().filter(|(key, _)| *key != "values").for_each(|(_, value)| drop_nulls(value));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// `true`, `True` and `TRUE` are one status, in quotes or not.
fn normalize_condition_statuses(status: &mut Value) {
    let conditions = status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten();
    for status in conditions.filter_map(|condition| condition.get_mut("status")) {
        let given = status.as_str().map_or_else(|| status.to_string(), str::to_owned);
        if let Some(word) = ["True", "False", "Unknown"].iter().find(|word| word.eq_ignore_ascii_case(&given))
        {
            *status = (*word).into();
        }
    }
}

/// A misspelt field would otherwise pass as an absent one.
fn unknown_fields(path: &str, given: &Value, known: &Value, found: &mut Vec<Violation>) {
    match given {
        Value::Object(map) => {
            for (key, value) in map {
                let path = format!("{path}.{key}");
                match known.get(key) {
                    Some(known) => unknown_fields(&path, value, known, found),
                    None if value.is_null() || value.as_array().is_some_and(Vec::is_empty) => {}
                    None => found.push(Violation::new(path, "there is no such field")),
                }
            }
        }
        Value::Array(items) => {
            for (at, (item, known)) in items.iter().zip(known.as_array().into_iter().flatten()).enumerate() {
                unknown_fields(&format!("{path}[{at}]"), item, known, found);
            }
        }
        _ => {}
    }
}
