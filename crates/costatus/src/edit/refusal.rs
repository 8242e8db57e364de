//! Reads the server's refusal of a write.

use std::fmt;

use kube::core::Status;

use super::conditions::AutoFields;

/// Why the server did not take a write. Each variant has the server's own words, with the fields named.
pub enum Refusal {
    /// The schema lacks some of the fields.
    UnknownFields(String),
    ServerError(String),
    /// Validation, admission or authorization said no.
    Rejected(String),
}

impl Refusal {
    pub fn of(status: &Status) -> Self {
        let causes = status.details.iter().flat_map(|details| &details.causes);
        let causes: Vec<_> = causes
            .filter(|cause| cause.field != "<nil>")
            .map(|cause| match cause.field.as_str() {
                "" => cause.message.clone(),
                "patch" => without_echo(&cause.message).to_owned(),
                field => format!("{field}: {}", cause.message),
            })
            .collect();
        let text = if causes.is_empty() { status.message.clone() } else { causes.join("; ") };
        match text.split_once("strict decoding error: ") {
            Some((_, fields)) => Self::UnknownFields(fields.to_owned()),
            None if status.code >= 500 => Self::ServerError(text),
            None => Self::Rejected(text),
        }
    }

    /// The fields to add to conditions on the next attempt, given that `tried` led to this refusal.
    pub fn adjust(&self, tried: &AutoFields) -> AutoFields {
        let mut next = tried.clone();
        match self {
            Self::UnknownFields(fields) => next.time &= !fields.contains("].lastTransitionTime\""),
            Self::Rejected(causes) => {
                let requires = |field| causes.contains(&format!("].{field}: Required value"));
                next.time |= requires("lastTransitionTime");
                next.reason |= requires("reason");
                next.message |= requires("message");
            }
            Self::ServerError(_) => {}
        }
        next
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownFields(fields) => write!(f, "the server would drop what its schema lacks: {fields}"),
            Self::ServerError(text) => write!(f, "the server failed: {text}"),
            Self::Rejected(text) => write!(f, "the server refused: {text}"),
        }
    }
}

/// The server quotes the whole patched object, with a Secret's data, before it says what is wrong.
fn without_echo(message: &str) -> &str {
    let Some(quoted) = message.strip_prefix("Invalid value: \"") else { return message };
    let mut escaped = false;
    let end = quoted.find(|c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    end.map_or("the patch is not valid", |end| quoted[end + 1..].trim_start_matches([':', ' ']))
}
