//! Writes YAML that means the same to kubectl, to YAML 1.1 and 1.2 parsers, and to our reader.

use std::fmt::Write;

use serde_json::Value;

use super::scalar;

/// Longer keys need the `? key` form: parsers look only 1024 characters ahead for the colon.
const MAX_SIMPLE_KEY: usize = 1000;

/// One YAML document, with no `---` and with a final newline. Control characters are escaped.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    match value {
        // A block scalar needs a parent to be indented from.
        Value::String(text) => out = inline(text) + "\n",
        _ => node(value, 0, &mut out),
    }
    out
}

/// Writes a value whose first line is indented already.
fn node(value: &Value, indent: usize, out: &mut String) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(if index == 0 { 0 } else { indent }, out);
                entry(key, value, indent, out);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(if index == 0 { 0 } else { indent }, out);
                out.push_str("- ");
                node(item, indent + 2, out);
            }
        }
        Value::String(text) if fits_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(if line.is_empty() { 0 } else { indent }, out);
                out.extend([line, "\n"]);
            }
        }
        Value::String(text) => out.extend([&inline(text), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn entry(key: &str, value: &Value, indent: usize, out: &mut String) {
    let key = inline(key);
    if key.len() > MAX_SIMPLE_KEY {
        out.extend(["? ", &key, "\n"]);
        pad(indent, out);
    } else {
        out.push_str(&key);
    }
    out.push(':');
    let below = match value {
        Value::Object(map) if !map.is_empty() => Some(indent + 2),
        Value::Array(items) if !items.is_empty() => Some(indent),
        _ => None,
    };
    out.push(if below.is_some() { '\n' } else { ' ' });
    pad(below.unwrap_or(0), out);
    node(value, below.unwrap_or(indent + 2), out);
}

fn pad(width: usize, out: &mut String) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// Controls, what YAML 1.1 takes for a line break or forbids, and what reorders text on a terminal.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.split('\n').any(|line| line.ends_with(' ') || line.contains(needs_escape))
}

fn fits_plain(text: &str) -> bool {
    // Dates, times and numbers start with a digit and differ among parsers. Quantities such as 100Mi don't.
    let quantity = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        || (!quantity.is_empty()
            && quantity.chars().all(|c| c.is_ascii_alphabetic())
            && !text.starts_with('0'));
    starts_well
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(|c: char| needs_escape(c) || (c != ' ' && c.is_whitespace()))
        && matches!(scalar::plain(text), Ok(Value::String(_)))
}

fn inline(text: &str) -> String {
    if fits_plain(text) {
        return text.to_owned();
    }
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "\""
}
