//! How much one input may hold. The files of a folder or a bundle share one budget.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Error, Origin};

pub(crate) const MAX_BYTES: usize = 64 << 20;
pub(crate) const MAX_FILES: usize = 50_000;
/// Below the 128 levels that `serde_json` reads, so the server's reply to an object can be read too.
pub(crate) const MAX_DEPTH: usize = 120;
const MAX_VALUES: usize = 5_000_000;
const MAX_COPIED: usize = 1_000_000;
/// Text counts as one more value for each so many bytes, so that copies of a long string are bounded too.
const BYTES_PER_VALUE: usize = 32;

/// How many values a string counts as.
pub(crate) fn weight_of(text: &str) -> usize {
    1 + text.len() / BYTES_PER_VALUE
}

/// How many values a tree counts as, and how many levels are nested in it.
pub(super) fn measure(value: &Value) -> (usize, usize) {
    let add = |(weight, height): (usize, usize), (w, h): (usize, usize)| (weight + w, height.max(h + 1));
    match value {
        Value::Array(items) => items.iter().map(measure).fold((1, 0), add),
        Value::Object(map) => {
            let keys: usize = map.keys().map(|key| weight_of(key)).sum();
            map.values().map(measure).fold((1 + keys, 0), add)
        }
        Value::String(text) => (weight_of(text), 0),
        _ => (1, 0),
    }
}

/// Refuses the key that would get a tree past these limits as a string. Objects are passed on as JSON text, and when
/// `serde_json` reads a mapping with this key, it parses the string under it.
pub(crate) fn check_key(key: &str) -> Result<(), String> {
    if key == "$serde_json::private::RawValue" {
        return Err(format!("the key {key:?} is reserved"));
    }
    Ok(())
}

pub(crate) fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

/// How much of each limit the input has used so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Budget {
    bytes: usize,
    values: usize,
    copied: usize,
}

impl Budget {
    pub(crate) fn read(&mut self, file: &str, reader: impl Read) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let room = MAX_BYTES.saturating_sub(self.bytes) as u64;
        reader.take(room + 1).read_to_end(&mut bytes).map_err(|error| Error::io(file, &error))?;
        self.count_bytes(bytes.len()).map_err(|cause| Error::in_file(file, cause))?;
        Ok(bytes)
    }

    pub(crate) fn read_file(&mut self, file: &str, path: &Path) -> Result<Vec<u8>, Error> {
        self.read(file, std::fs::File::open(path).map_err(|error| Error::io(file, &error))?)
    }

    pub(crate) fn count_bytes(&mut self, count: usize) -> Result<(), String> {
        self.bytes += count;
        if self.bytes > MAX_BYTES {
            return Err(format!("the input is larger than the limit of {} MiB", MAX_BYTES >> 20));
        }
        Ok(())
    }

    pub(crate) fn count_values(&mut self, weight: usize) -> Result<(), String> {
        self.values += weight;
        if self.values > MAX_VALUES {
            return Err(format!("the input has more than the limit of {MAX_VALUES} values"));
        }
        Ok(())
    }

    /// Counts the copy of the file's name that the origin of each document and list item holds.
    pub(super) fn count_origin(&mut self, origin: Origin) -> Result<Origin, Error> {
        self.count_values(weight_of(&origin.file)).map_err(|cause| origin.error(cause))?;
        Ok(origin)
    }

    pub(crate) fn count_copies(&mut self, weight: usize) -> Result<(), String> {
        self.copied += weight;
        if self.copied > MAX_COPIED {
            return Err(format!("anchors and aliases expand to more than the limit of {MAX_COPIED} values"));
        }
        Ok(())
    }
}
