//! The path of a field as users write it: `status.mode`, `data["tls.crt"]` or `webhooks[].clientConfig.caBundle`.

use std::fmt;
use std::str::FromStr;

/// Each key costs one more pass over what is below it.
const MOST_KEYS: usize = 16;
const SHAPE: &str = "must be keys joined by dots, such as status.phase";
const QUOTING: &str = r#"brackets hold a quoted key, as in data["tls.crt"]; a list can't be indexed"#;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Key(String),
    /// `[]`: each item of a list.
    EachItem,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FieldPath(pub Vec<Step>);

impl FromStr for FieldPath {
    type Err = &'static str;

    fn from_str(path: &str) -> Result<Self, Self::Err> {
        let (mut steps, mut rest) = (Vec::new(), path);
        loop {
            let (step, after) = next_step(rest, steps.is_empty())?;
            steps.push(step);
            if steps.len() > MOST_KEYS {
                return Err("may have at most 16 keys");
            }
            if after.is_empty() {
                return Ok(Self(steps));
            }
            rest = after;
        }
    }
}

/// The step that `text` starts with, and the text after it.
fn next_step(text: &str, is_first: bool) -> Result<(Step, &str), &'static str> {
    if let Some(after) = text.strip_prefix("[]").filter(|_| !is_first) {
        return Ok((Step::EachItem, after));
    }
    let (key, after) = if let Some(inside) = text.strip_prefix('[') {
        inside.strip_prefix('"').and_then(|quoted| quoted.split_once("\"]")).ok_or(QUOTING)?
    } else {
        let plain = if is_first { text } else { text.strip_prefix('.').ok_or(SHAPE)? };
        plain.split_at(plain.find(|c| !needs_no_quotes(c)).unwrap_or(plain.len()))
    };
    if key.is_empty() || key.contains('"') {
        return Err(SHAPE);
    }
    Ok((Step::Key(key.to_owned()), after))
}

fn needs_no_quotes(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '/')
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(at, step)| match step {
            Step::EachItem => f.write_str("[]"),
            Step::Key(key) if !key.chars().all(needs_no_quotes) => write!(f, "[\"{key}\"]"),
            Step::Key(key) if at == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_prints_as_it_was_written() {
        for text in
            ["spec.replicas", r#"data["tls.crt"]"#, "webhooks[].clientConfig.caBundle", r#"a[][]["b.c"].d"#]
        {
            assert_eq!(text.parse::<FieldPath>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn an_index_or_a_wildcard_is_refused() {
        for text in ["", "[]", "a[0].b", "a[*].b", "a.*", "a..b", "a[]b", "/spec/a."] {
            assert!(text.parse::<FieldPath>().is_err(), "{text}");
        }
    }
}
