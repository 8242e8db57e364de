//! `bundle.yaml`: the files' version, default values, and the values that must not change.

use costatus_core::config::check_version;
use serde_json::{Map, Value};

use super::Error;
use crate::files::limits::Budget;
use crate::files::{self, describe};

#[derive(Default)]
pub(super) struct Settings {
    pub version: Option<String>,
    pub defaults: Map<String, Value>,
    pub immutable: Vec<String>,
}

impl Settings {
    /// `None` if the file holds objects: some add-ons publish their manifest as `bundle.yaml`.
    pub(super) fn parse(file: &str, text: &str) -> Result<Option<Self>, Error> {
        let mut documents = files::parse(file, text, &mut Budget::default())?.into_iter();
        let mut settings = Self::default();
        let Some(document) = documents.next() else { return Ok(Some(settings)) };
        let has = |key| document.object.contains_key(key);
        if has("kind") && !has("defaults") && !has("immutable") {
            return Ok(None);
        }
        if let Some(second) = documents.next() {
            return Err(second.origin.error("a second document starts here; bundle.yaml has only one"));
        }
        for (key, value) in document.object {
            settings.set(&key, value).map_err(|cause| document.origin.error(cause))?;
        }
        Ok(Some(settings))
    }

    fn set(&mut self, key: &str, value: Value) -> Result<(), String> {
        match (key, value) {
            ("version" | "defaults" | "immutable", Value::Null) => {}
            ("version", given) => self.version = Some(version(given)?),
            ("defaults", Value::Object(defaults)) => self.defaults = defaults,
            ("defaults", other) => return Err(format!("defaults is {}, not a mapping", describe(&other))),
            ("immutable", Value::Array(paths)) => {
                self.immutable = paths.iter().map(path).collect::<Result<_, _>>()?;
            }
            ("immutable", other) => return Err(format!("immutable is {}, not a list", describe(&other))),
            _ => {
                return Err(format!("unknown field {key:?}; the fields are version, defaults and immutable"));
            }
        }
        Ok(())
    }
}

fn version(value: Value) -> Result<String, String> {
    let text = match value {
        Value::String(text) => text,
        Value::Number(number) if number.is_u64() => number.to_string(),
        // YAML reads 1.10 as the number 1.1.
        other => return Err(format!("version is {}, not text; put it in quotes", describe(&other))),
    };
    check_version(&text).map_err(|problem| format!("version {problem}"))?;
    Ok(text)
}

/// A path that matches nothing would protect nothing, so the likely slips are refused.
fn path(value: &Value) -> Result<String, String> {
    match value.as_str() {
        Some(path) if path.starts_with("values.") => {
            Err(format!("the immutable path {path:?} must not start with \"values.\""))
        }
        Some(path) if !path.split('.').any(str::is_empty) && !path.contains(['[', '*']) => {
            Ok(path.to_owned())
        }
        _ => Err(format!("the immutable path {value} is not keys joined by dots, such as tunnel.port")),
    }
}

pub(super) fn merge(base: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (key, value) in over {
        if let (Some(Value::Object(base)), Value::Object(over)) = (base.get_mut(key), value) {
            merge(base, over);
        } else {
            base.insert(key.clone(), value.clone());
        }
    }
}
