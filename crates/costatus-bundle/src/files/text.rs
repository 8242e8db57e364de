//! From bytes, as editors and shells save them, to text with `\n` line ends.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Error;

pub(crate) fn decode(file: &str, bytes: &[u8]) -> Result<String, Error> {
    if let [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] = bytes {
        return Err(Error::in_file(file, "the file is UTF-32; save it as UTF-8"));
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [1..=0x7f, 0, ..] => (UTF_16LE, 0),
        [0, 1..=0x7f, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or_default();
    let mut text = String::with_capacity(room);
    let (result, _) = decoder.decode_to_string_without_replacement(&bytes[mark..], &mut text, true);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if result != DecoderResult::InputEmpty {
        let cause = format!("the text is not valid {}; save the file as UTF-8", encoding.name());
        return Err(Error::at(file, Lines::of(&text).at(text.len()), cause));
    }
    // Files joined with `cat` keep their byte order marks.
    if text.contains('\u{feff}') {
        text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n").replace("}\u{feff}{", "}{");
    }
    if let Some(offset) = text.bytes().position(|byte| byte < b' ' && byte != b'\n' && byte != b'\t') {
        let cause = "a control character, which YAML and JSON allow only as an escape; is this a text file?";
        return Err(Error::at(file, Lines::of(&text).at(offset), cause));
    }
    Ok(text)
}

/// Names a slip of copy and paste near a syntax error, where the parser's own words would puzzle.
pub(super) fn with_hint(text: &str, mut error: Error) -> Error {
    let Some(last) = error.line.filter(|_| error.cause.starts_with("invalid YAML")) else { return error };
    for (index, line) in text.lines().enumerate().take(last).skip(last.saturating_sub(3)) {
        let slip = match line.trim_start() {
            line if line.starts_with("```") => "a Markdown fence",
            line if line.starts_with("//") || line.starts_with("/*") => {
                "a comment that does not start with #"
            }
            line if line.contains(":\u{a0}") => "a no-break space after a colon",
            _ => continue,
        };
        error.cause = format!("{} (line {} has {slip})", error.cause, index + 1);
        break;
    }
    error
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
