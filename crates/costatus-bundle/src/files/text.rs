//! From a file's bytes to text, and from a place in that text to its line.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use super::Error;

/// The text of a UTF-8 or UTF-16 file, less the byte order mark at its start.
pub(crate) fn decode<'a>(file: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    // As in the YAML specification, the first character shows UTF-16 that has no byte order mark.
    let unmarked = match bytes {
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, encoding, malformed) = unmarked.decode(bytes);
    let error_at = |offset, cause: &str| Error::at(file, Lines::of(&text).at(offset), cause);
    if malformed {
        let cause = format!("the text is not valid {}; save the file as UTF-8", encoding.name());
        return Err(error_at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default(), &cause));
    }
    if let Some(offset) = text.bytes().position(|byte| byte < b' ' && !b"\t\n\r".contains(&byte)) {
        let cause = "a control character, which YAML and JSON allow only as an escape; is this UTF-8 text?";
        return Err(error_at(offset, cause));
    }
    Ok(text)
}

/// Finds the line of a byte offset.
#[derive(Debug)]
pub(crate) struct Lines(Vec<usize>);

impl Lines {
    pub(crate) fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    pub(crate) fn at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&end| end < offset)
    }
}

/// Where `part` starts in `whole`, if it is a slice of that very string.
pub(crate) fn offset_in(whole: &str, part: &[u8]) -> Option<usize> {
    let offset = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    (offset + part.len() <= whole.len()).then_some(offset)
}
