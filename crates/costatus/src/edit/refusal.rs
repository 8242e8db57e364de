//! Reads the server's refusal of a write.

use kube::core::Status;

use super::conditions::Fill;

/// What was refused, with the fields named.
pub fn explain(status: &Status) -> String {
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
        Some((_, fields)) => format!("the server would drop what its schema lacks: {fields}"),
        None if status.code >= 500 => format!("the server failed: {text}"),
        None => format!("the server refused: {text}"),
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

/// What to add to conditions, given that `fill` led to this explanation.
pub fn adjust(fill: &Fill, explanation: &str) -> Fill {
    let requires = |field| explanation.contains(&format!("].{field}: Required value"));
    Fill {
        now: fill.now.clone(),
        time: (fill.time || requires("lastTransitionTime"))
            && !explanation.contains("].lastTransitionTime\""),
        reason: fill.reason || requires("reason"),
        message: fill.message || requires("message"),
    }
}
