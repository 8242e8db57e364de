//! Unified diffs.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Style, Text, one_line};

/// The diff between two `(label, text)` pairs, with three lines of context. `None` if they are the same.
pub fn unified((old_label, old): (&str, &str), (new_label, new): (&str, &str)) -> Option<Text> {
    if old == new {
        return None;
    }
    // Past the timeout, the diff is still right but may be longer.
    let diff = TextDiff::configure().timeout(Duration::from_secs(5)).diff_lines(old, new);
    let mut text = Text::new();
    text.push(Style::Bold, format!("--- {}\n+++ {}\n", one_line(old_label), one_line(new_label)));
    for hunk in diff.unified_diff().iter_hunks() {
        text.push(Style::Dim, format!("{}\n", hunk.header()));
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => Style::Bad,
                ChangeTag::Insert => Style::Good,
                ChangeTag::Equal => Style::Plain,
            };
            text.push(style, format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n')));
        }
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_different_texts_have_a_diff() {
        assert!(unified(("a", "x\n"), ("b", "x\n")).is_none());
        let diff = unified(("a", "x\ny\n"), ("b", "x\nz\n")).unwrap().render(false);
        assert_eq!(diff, "--- a\n+++ b\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n");
    }
}
