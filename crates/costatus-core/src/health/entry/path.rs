//! The path of a field, such as `status.mode` or `data["tls.crt"]`.

use std::fmt;

use crate::config::Violation;
use crate::fields::{FieldPath, Step};
use crate::health::json::Json;
use crate::health::object::Object;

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
    let key = |step| match step {
        Step::Key(key) => Ok(key),
        Step::EachItem => {
            Err(r#"brackets hold a quoted key, as in data["tls.crt"]; a list can't be indexed"#)
        }
    };
    path.parse::<FieldPath>()?.0.into_iter().map(key).collect()
}
