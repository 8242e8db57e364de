//! What an unquoted scalar means to kubectl, which follows YAML 1.1: `yes` is true and `0644` is octal.

use base64::Engine;
use serde_json::{Number, Value};

/// The value of an unquoted, untagged scalar.
pub(super) fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        _ if matches!(text, ".nan" | ".NaN" | ".NAN")
            || matches!(unsigned(text), ".inf" | ".Inf" | ".INF") =>
        {
            return Err("infinity and NaN have no JSON form; put the value in quotes".into());
        }
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    })
}

/// The value of a scalar with one of YAML's own tags, such as `!!str`.
pub(super) fn tagged(tag: &str, text: &str) -> Result<Value, String> {
    let fits: fn(&Value) -> bool = match tag {
        "null" => Value::is_null,
        "bool" => Value::is_boolean,
        "int" => |value| value.is_i64() || value.is_u64(),
        "float" => Value::is_number,
        "binary" => {
            let packed: String = text.split_whitespace().collect();
            let bytes = base64::engine::general_purpose::STANDARD.decode(packed).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            return text
                .map(Value::from)
                .ok_or_else(|| "a !!binary value must be base64 of UTF-8 text".into());
        }
        _ => return Ok(text.into()),
    };
    Some(plain(text)?).filter(fits).ok_or_else(|| format!("the value does not fit its tag !!{tag}"))
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    if text.starts_with('.')
        && text.split('_').skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
        || text.starts_with("._")
    {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| {
        // Rust would also read `inf` and `nan`.
        let numeric = unsigned(&text).starts_with(|c: char| c.is_ascii_digit() || c == '.');
        float(text.parse().ok().filter(|_| numeric)?)
    })
}

fn integer(text: &str) -> Option<Number> {
    let (radix, digits) = match unsigned(text).as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', b'o' | b'O', digits @ ..] | digits @ [b'0', ..] => (8, digits),
        digits => (10, digits),
    };
    let digits = str::from_utf8(digits).ok().filter(|digits| !digits.starts_with(['+', '-']))?;
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Number::from_i128(if text.starts_with('-') { -size } else { size })
}

/// A whole number is an integer however it was written, as it is once kubectl has sent it.
pub(super) fn float(value: f64) -> Option<Number> {
    let whole = (value.fract() == 0.0).then(|| value.to_string().parse().ok()).flatten();
    whole.and_then(Number::from_i128).or_else(|| Number::from_f64(value))
}
