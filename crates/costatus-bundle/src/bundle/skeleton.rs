//! A rendered template: its own text, with a placeholder where each expression stood.
//!
//! Only this text is parsed as YAML. Values go in afterwards, once, into scalars that the parser has
//! delimited already. So no value can change the structure or pose as a placeholder.

use std::fmt::Write;

use serde_json::Value;

use super::filters::as_text;
use crate::files::Origin;
use crate::files::text::Lines;
use crate::files::yaml::Source;

// Unicode keeps these two code points for a program's internal use.
const OPEN: char = '\u{fdd0}';
const CLOSE: char = '\u{fdd1}';

/// A file that templates can draw text from.
pub(super) struct SourceFile<'a> {
    pub label: String,
    pub text: &'a str,
    pub lines: Lines,
}

/// A part of the skeleton that was copied from a source file.
struct CopiedSpan<'a> {
    /// Where the span starts in the skeleton.
    start: usize,
    len: usize,
    source_file: &'a SourceFile<'a>,
    /// Where the span starts in the source file.
    offset: usize,
}

pub(super) struct Skeleton<'a> {
    label: String,
    text: String,
    spans: Vec<CopiedSpan<'a>>,
    values: Vec<Value>,
}

impl<'a> Skeleton<'a> {
    pub(super) fn new(label: String) -> Self {
        Self { label, text: String::new(), spans: Vec::new(), values: Vec::new() }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn push_source(&mut self, source_file: &'a SourceFile<'a>, offset: usize, len: usize) {
        self.spans.push(CopiedSpan { start: self.text.len(), len, source_file, offset });
        self.text.push_str(source_file.text.get(offset..offset + len).unwrap_or_default());
    }

    pub(super) fn push_value(&mut self, value: Value) {
        _ = write!(self.text, "{OPEN}{}{CLOSE}", self.values.len());
        self.values.push(value);
    }

    /// The value that `text` starts with, after an opening mark, and the text that follows.
    fn take<'t>(&self, text: &'t str) -> Option<(&Value, &'t str)> {
        let (index, rest) = text.split_once(CLOSE)?;
        Some((self.values.get(index.parse::<usize>().ok()?)?, rest))
    }
}

impl Source for Skeleton<'_> {
    fn origin(&self, _line: usize, offset: usize) -> Origin {
        match self.spans[..self.spans.partition_point(|span| span.start <= offset)].last() {
            // A placeholder belongs where the span before it ends.
            Some(span) => Origin {
                file: span.source_file.label.clone(),
                line: span.source_file.lines.at(span.offset + (offset - span.start).min(span.len)),
            },
            None => Origin { file: self.label.clone(), line: 1 },
        }
    }

    fn fill(&self, scalar: &str, typed: bool) -> Result<Option<Value>, String> {
        let Some((head, tail)) = scalar.split_once(OPEN) else { return Ok(None) };
        if let (true, "", Some((value, ""))) = (typed, head, self.take(tail)) {
            return Ok(Some(value.clone()));
        }
        let mut text = head.to_owned();
        for piece in tail.split(OPEN) {
            let (value, rest) = self.take(piece).ok_or("U+FDD0 is reserved and cannot be in a template")?;
            text.extend([&as_text(value)?, rest]);
        }
        Ok(Some(text.into()))
    }
}
