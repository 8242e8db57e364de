//! The one reader of YAML and JSON manifests, and a writer whose output it reads back.
//!
//! Files are read as kubectl reads them, in the encodings and line endings that people save. An error
//! gives the file, the line and the cause. It never quotes a value, which may be a Secret's data.

mod document;
mod emit;
mod error;
mod json;
pub(crate) mod limits;
mod lists;
mod scalar;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod walk;
pub(crate) mod yaml;

use std::io::Read;
use std::path::Path;

use serde_json::Value;

use document::Root;
pub use document::{Document, Identity, Origin, describe};
pub use emit::to_yaml;
pub use error::{Error, Fault};
use limits::Budget;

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

pub(crate) fn parse(file: &str, text: &str, budget: &mut Budget) -> Result<Vec<Document>, Error> {
    documents(roots(file, text, budget)?, budget)
}

pub(crate) fn documents(roots: Vec<Root>, budget: &mut Budget) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for root in roots {
        lists::flatten(root, &mut documents, budget)?;
    }
    Ok(documents)
}

/// As in kubectl, text that starts with a brace and is valid JSON is JSON, and all other text is YAML.
fn roots(file: &str, text: &str, budget: &mut Budget) -> Result<Vec<Root>, Error> {
    let source = yaml::File { name: file };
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
