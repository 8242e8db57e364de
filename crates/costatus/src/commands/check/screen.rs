//! The results as a person reads them.

use costatus_core::text;

use super::results::{CheckResults, Level, Place};
use crate::output::layout::paragraph;
use crate::output::message::status_message;
use crate::output::{self, Style, Text};

/// `source` names what was read, as the subject of a sentence.
pub fn screen(results: &CheckResults, source: &str) -> Text {
    let mut out = Text::new();
    for object in &results.objects {
        let (style, word) = match object.assessment.level {
            Level::Ok => (Style::Good, "ok"),
            Level::Undecided => (Style::Warn, "?"),
            Level::Failed => (Style::Bad, "FAIL"),
        };
        out.push(style, format!("{word:<5}"));
        out.push(
            Style::Plain,
            output::one_line(&format!("{}: {}", object.title(), object.assessment.state)) + "\n",
        );
        if let Some(signal) = &object.assessment.signal {
            out.append(paragraph(7, Style::Dim, signal));
        }
        if object.assessment.level != Level::Ok {
            object
                .assessment
                .details
                .iter()
                .for_each(|detail| out.append(status_message(7, Style::Plain, detail)));
        }
        if let (Level::Failed, Some(Place { file, line })) = (object.assessment.level, &object.place) {
            out.push(Style::Dim, format!("       at {}:{line}\n", output::one_line(file)));
        }
    }
    let count = |level| results.objects.iter().filter(|object| object.assessment.level == level).count();
    let (ok, undecided, failed) = (count(Level::Ok), count(Level::Undecided), count(Level::Failed));
    let skipped = text::count(u32::try_from(results.skipped).unwrap_or(u32::MAX), "other object");
    let skipped = if results.skipped == 0 { String::new() } else { format!("; {skipped} not checked") };
    out.push(Style::Bold, format!("\n{ok} ok, {undecided} undecided, {failed} failed{skipped}\n"));
    if !results.cannot_tell.is_empty() {
        out.push(Style::Plain, format!("\n{source} can't tell:\n"));
        results.cannot_tell.iter().for_each(|limit| out.append(paragraph(2, Style::Dim, limit)));
    }
    out
}
