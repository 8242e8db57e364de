//! The objects that a file holds, and where each starts.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::Error;

/// Where a document starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The file, as the user would name it.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
}

impl Origin {
    /// An error at this place.
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::at(&self.file, self.line, cause)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One object of a file. The items of a `List` are documents of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// Where it starts.
    pub origin: Origin,
    /// Its content.
    pub object: Map<String, Value>,
}

/// What names an object in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity<'a> {
    /// Such as `apps/v1`.
    pub api_version: &'a str,
    /// Such as `Deployment`.
    pub kind: &'a str,
    /// Absent where the document has none, or an empty one.
    pub namespace: Option<&'a str>,
    /// `metadata.name`.
    pub name: &'a str,
}

impl<'a> Identity<'a> {
    /// The API group, which is empty for the core kinds.
    pub fn group(&self) -> &'a str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }
}

impl fmt::Display for Identity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

impl Document {
    /// The object's identity, or an error that names the field that is wrong.
    pub fn identity(&self) -> Result<Identity<'_>, Error> {
        if self.object.keys().any(|key| key.starts_with('\u{feff}')) {
            let cause = "a key starts with a byte order mark; were files joined with cat? Keep them apart";
            return Err(self.origin.error(cause));
        }
        let required =
            |path| self.text_at(path)?.ok_or_else(|| self.origin.error(format!("the object has no {path}")));
        Ok(Identity {
            api_version: required("apiVersion")?,
            kind: required("kind")?,
            name: required("metadata.name")?,
            namespace: self.text_at("metadata.namespace")?,
        })
    }

    fn text_at(&self, path: &str) -> Result<Option<&str>, Error> {
        let value = match path.split_once('.') {
            Some((parent, key)) => self.object.get(parent).and_then(|parent| parent.get(key)),
            None => self.object.get(path),
        };
        match value {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
            Some(other) => Err(self
                .origin
                .error(format!("{path} is {}, not a string; put it in quotes", describe(other)))),
        }
    }
}

/// A value's type, for a message that must not show the value.
pub fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}

/// A top-level value, with the origins of the entries under its `items` key.
pub(crate) struct Root {
    pub(super) origin: Origin,
    pub(super) value: Value,
    pub(super) items: Vec<Origin>,
}
