//! Values that end up in a Secret stay out of the applied record. A digest stands in for each.

use serde_json::{Map, Value};

use super::change::Accepted;
use crate::text;

const MARK: &str = "costatus.dev/withheld:";

impl Accepted {
    /// A copy without the values that appear in `secrets`, the data of the rendered Secrets.
    #[must_use]
    pub fn withholding(&self, secrets: &[String]) -> Self {
        self.map_values(&mut |path, value| {
            let text = match value {
                Value::String(text) => text.trim().to_owned(),
                Value::Number(number) => number.to_string(),
                _ => return,
            };
            // In a Secret that holds JSON or YAML, the value appears escaped.
            let quoted = Value::from(&*text).to_string();
            let escaped = quoted.trim_matches('"');
            // A very short one turns up by chance in any key or certificate.
            let is_in = |secret: &String| match text.len() {
                0 => false,
                1..4 => {
                    *secret == text
                        || secret
                            .split(|c: char| !c.is_alphanumeric() && !"+/".contains(c))
                            .any(|word| word == text)
                }
                _ => secret.contains(&text) || secret.contains(escaped),
            };
            if secrets.iter().any(is_in) {
                *value = stand_in(path, value);
            }
        })
    }

    /// A copy without the values that `earlier` withheld. A Secret that is no longer rendered may still hold them.
    #[must_use]
    pub fn still_withholding(&self, earlier: &Self) -> Self {
        let earlier = Value::Object(earlier.values().cloned().unwrap_or_default());
        self.map_values(&mut |path, value| {
            if let Some(same) =
                earlier.pointer(path).filter(|old| is_stand_in(old) && **old == stand_in(path, value))
            {
                *value = same.clone();
            }
        })
    }

    /// A copy with each withheld value put back, where `known` still has the same one.
    #[must_use]
    pub fn revealing(&self, known: &Map<String, Value>) -> Self {
        let known = Value::Object(known.clone());
        self.map_values(&mut |path, value| {
            if let Some(real) =
                known.pointer(path).filter(|real| is_stand_in(value) && stand_in(path, real) == *value)
            {
                *value = real.clone();
            }
        })
    }

    /// Whether it can't be rendered, because a value is withheld.
    pub fn withholds(&self) -> bool {
        let mut found = false;
        let _ = self.map_values(&mut |_, value| found |= is_stand_in(value));
        found
    }

    /// The JSON pointers, within the values, of those that are withheld.
    pub fn withheld(&self) -> Vec<String> {
        let mut paths = Vec::new();
        let _ = self.map_values(&mut |path, value| paths.extend(is_stand_in(value).then(|| path.to_owned())));
        paths
    }

    fn map_values(&self, visit: &mut dyn FnMut(&str, &mut Value)) -> Self {
        let mut copy = self.clone();
        if let Some(values) = copy.spec.bundle.as_mut().and_then(|bundle| bundle.values.as_mut()) {
            walk_map("", values, visit);
        }
        copy
    }
}

fn stand_in(path: &str, value: &Value) -> Value {
    format!("{MARK}{}", text::digest(format!("{path}={value}"))).into()
}

fn is_stand_in(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(MARK))
}

fn walk_map(path: &str, map: &mut Map<String, Value>, visit: &mut dyn FnMut(&str, &mut Value)) {
    for (key, value) in map {
        walk(&format!("{path}/{}", key.replace('~', "~0").replace('/', "~1")), value, visit);
    }
}

fn walk(path: &str, value: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
    match value {
        Value::Object(map) => walk_map(path, map, visit),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| walk(&format!("{path}/{at}"), item, visit))
        }
        leaf => visit(path, leaf),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn accepted(password: &str) -> Accepted {
        let spec =
            json!({"bundle": {"name": "b", "values": {"mtu": 1400, "db/users": [{"password": password}]}}});
        Accepted { spec: serde_json::from_value(spec).unwrap(), ..Accepted::default() }
    }

    #[test]
    fn a_value_in_a_secret_is_withheld_until_the_same_one_is_given_again() {
        let stored = accepted("hunter2").withholding(&["postgres://app:hunter2@db".into()]);
        let json = serde_json::to_string(&stored).unwrap();
        assert!(!json.contains("hunter2") && json.contains("1400"), "{json}");
        assert_eq!(accepted("hunter2").still_withholding(&stored), stored);
        assert_eq!(accepted("other").still_withholding(&stored), accepted("other"));
        assert!(stored.revealing(accepted("other").values().unwrap()).withholds());
        assert_eq!(stored.revealing(accepted("hunter2").values().unwrap()), accepted("hunter2"));
    }
}
