//! The one reader of YAML and JSON manifests, and a writer whose output it reads back.
//!
//! Files are read as kubectl reads them, in the encodings and line endings that people save. An error
//! gives the file, the line and the cause. It never quotes a value, which may be a Secret's data.

mod emit;
mod json;
pub(crate) mod limits;
mod lists;
mod scalar;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod walk;
pub(crate) mod yaml;

use std::fmt;
use std::io::Read;
use std::path::Path;

use serde_json::{Map, Value};

pub use emit::to_yaml;
use limits::Budget;

/// Where a document starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The file, as the user would name it.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
}

impl Origin {
    /// An error at this place.
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error { file: self.file.clone(), line: Some(self.line), cause: cause.into() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One object of a file. The items of a `List` are documents of their own.
#[derive(Clone, Debug, PartialEq)]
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

/// Why a file could not be read. Displays as `file:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {cause}", line.map(|line| format!(":{line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// The file or folder.
    pub file: String,
    /// The line, where the fault has one.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl Error {
    pub(crate) fn in_file(file: &str, cause: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.into() }
    }

    pub(crate) fn at(file: &str, line: usize, cause: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: Some(line), cause: cause.into() }
    }

    pub(crate) fn io(file: &str, error: &std::io::Error) -> Self {
        Self::in_file(file, format!("cannot be read: {error}"))
    }
}

/// Reads what a `-f` flag names: a file, a folder with its subfolders, or `-` for standard input.
///
/// In a folder, the files are the `*.yaml`, `*.yml` and `*.json` that are not hidden, in name order.
pub fn read(path: &Path) -> Result<Vec<Document>, Error> {
    if path == Path::new("-") {
        return from_reader("<stdin>", std::io::stdin().lock());
    }
    let label = path.display().to_string();
    if !path.is_dir() {
        return from_reader(&label, std::fs::File::open(path).map_err(|error| Error::io(&label, &error))?);
    }
    let entries = walk::files(path, &label, walk::Links::Anywhere, is_manifest)?;
    if entries.is_empty() {
        return Err(Error::in_file(&label, "the folder has no *.yaml, *.yml or *.json file"));
    }
    let (mut budget, mut documents) = (Budget::default(), Vec::new());
    for entry in entries {
        let file = path.join(&entry.name).display().to_string();
        let bytes = budget.read_file(&file, &entry.path)?;
        documents.extend(parse(&file, &text::decode(&file, &bytes)?, &mut budget)?);
    }
    Ok(documents)
}

/// Reads a stream to its end. `file` names it in origins and errors.
pub fn from_reader(file: &str, reader: impl Read) -> Result<Vec<Document>, Error> {
    let mut budget = Budget::default();
    let bytes = budget.read(file, reader)?;
    parse(file, &text::decode(file, &bytes)?, &mut budget)
}

/// Reads the content of a file. `file` names it in origins and errors.
pub fn from_bytes(file: &str, bytes: &[u8]) -> Result<Vec<Document>, Error> {
    from_reader(file, bytes)
}

/// Reads text that holds one YAML or JSON value of any type, such as a patch.
pub fn value_from_str(file: &str, text: &str) -> Result<Value, Error> {
    let text = text::decode(file, text.as_bytes())?;
    let mut roots = roots(file, &text, &mut Budget::default())?.into_iter();
    match (roots.next(), roots.next()) {
        (Some(root), None) => Ok(root.value),
        (None, _) => Err(Error::in_file(file, "it is empty")),
        (_, Some(second)) => Err(second.origin.error("a second document starts here; give only one")),
    }
}

/// A top-level value, with the origins of the entries under its `items` key.
pub(crate) struct Root {
    origin: Origin,
    value: Value,
    items: Vec<Origin>,
}

pub(crate) fn parse(file: &str, text: &str, budget: &mut Budget) -> Result<Vec<Document>, Error> {
    documents(roots(file, text, budget)?)
}

pub(crate) fn documents(roots: Vec<Root>) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for root in roots {
        lists::flatten(root, &mut documents)?;
    }
    Ok(documents)
}

/// As in kubectl, text that starts with a brace and is valid JSON is JSON, and all other text is YAML.
fn roots(file: &str, text: &str, budget: &mut Budget) -> Result<Vec<Root>, Error> {
    let source = yaml::File { name: file, text };
    // A JSON patch starts with a bracket.
    if !text.trim_start().starts_with(['{', '[']) {
        return yaml::parse(text, &source, budget);
    }
    match json::check_syntax(file, text) {
        Ok(()) => json::parse(file, text, budget),
        // If the text is not YAML either, the later of the two errors is the one that its author needs.
        Err(not_json) => yaml::parse(text, &source, budget)
            .map_err(|not_yaml| if not_yaml.line > not_json.line { not_yaml } else { not_json }),
    }
}

pub(crate) fn is_manifest(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        ["yaml", "yml", "json"].iter().any(|e| extension.eq_ignore_ascii_case(e))
    })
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
