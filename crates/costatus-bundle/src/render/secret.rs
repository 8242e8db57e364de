//! A Secret's data: in the form that the server stores, and in the forms that must stay out of the record.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde_json::{Map, Value};

/// What is wrong with a Secret. No variant quotes its data.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{field} must be a mapping")]
    NoMapping { field: &'static str },
    #[error("{field}.{key} must be text; put it in quotes")]
    ValueIsNoText { field: &'static str, key: String },
    #[error("data.{key} is not base64; use stringData for plain text")]
    BadBase64 { key: String },
}

/// Moves `stringData` into `data`, and adds every value to `texts`. The server never stores `stringData`, so we
/// would not own what it becomes, or notice edits to that.
pub(super) fn fold_string_data(
    secret: &mut Map<String, Value>,
    texts: &mut Vec<String>,
) -> Result<(), Fault> {
    let mut folded = Map::new();
    for field in ["data", "stringData"] {
        let entries = match secret.remove(field) {
            None | Some(Value::Null) => Map::new(),
            Some(Value::Object(entries)) => entries,
            Some(_) => return Err(Fault::NoMapping { field }),
        };
        for (key, value) in entries {
            let Value::String(text) = value else { return Err(Fault::ValueIsNoText { field, key }) };
            let encoded =
                if field == "data" { text.replace(['\n', '\r'], "") } else { STANDARD.encode(&text) };
            let Ok(plain) = STANDARD.decode(&encoded) else { return Err(Fault::BadBase64 { key }) };
            let plain = String::from_utf8_lossy(&plain).into_owned();
            texts.extend(inner_base64(&plain));
            texts.extend([text, plain]);
            folded.insert(key, encoded.into());
        }
    }
    if !folded.is_empty() {
        secret.insert("data".into(), folded.into());
    }
    Ok(())
}

/// The texts that `plain` holds in base64, as pull secrets and kubeconfigs do.
fn inner_base64(plain: &str) -> impl Iterator<Item = String> {
    let runs = plain.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    runs.filter_map(|run| String::from_utf8(STANDARD_NO_PAD.decode(run).ok()?).ok())
        .filter(|text| !text.is_empty())
}
