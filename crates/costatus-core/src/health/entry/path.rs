//! The path of a field, such as `status.mode` or `data["tls.crt"]`.

use std::fmt;

use crate::config::Violation;
use crate::health::json::Json;
use crate::health::object::Object;

/// Each key costs one more pass over what is below it.
const MOST_KEYS: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Path {
    text: String,
    keys: Vec<String>,
}

impl Path {
    pub fn new(text: &str, place: &str) -> Result<Self, Violation> {
        let keys = keys(text).map_err(|problem| Violation::new(place, problem))?;
        Ok(Self { text: text.to_owned(), keys })
    }

    pub fn find<'a>(&self, object: &Object<'a>) -> Option<Json<'a>> {
        let (first, rest) = self.keys.split_first()?;
        rest.iter().try_fold(object.root.get(first)?, |value, key| value.fields()?.get(key))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn keys(path: &str) -> Result<Vec<String>, &'static str> {
    const SHAPE: &str = "must be keys joined by dots, such as status.phase";
    const QUOTING: &str = r#"brackets hold a quoted key, as in data["tls.crt"]; a list can't be indexed"#;
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '/');

    let (mut keys, mut rest) = (Vec::new(), path);
    loop {
        let (key, after) = if let Some(inside) = rest.strip_prefix('[') {
            inside.strip_prefix('"').and_then(|quoted| quoted.split_once("\"]")).ok_or(QUOTING)?
        } else {
            let plain = if keys.is_empty() { rest } else { rest.strip_prefix('.').ok_or(SHAPE)? };
            plain.split_at(plain.find(|c| !is_plain(c)).unwrap_or(plain.len()))
        };
        if key.is_empty() || key.contains('"') {
            return Err(SHAPE);
        }
        keys.push(key.to_owned());
        if keys.len() > MOST_KEYS {
            return Err("may have at most 16 keys");
        }
        if after.is_empty() {
            return Ok(keys);
        }
        rest = after;
    }
}
