//! Fitting text to the terminal's width.

use jiff::Timestamp;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Style, Text, one_line};

/// The columns of the terminal, or 80 where the output goes elsewhere.
pub fn width() -> usize {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|size| size.ws_col > 0);
    size.map_or(80, |size| usize::from(size.ws_col).max(40))
}

/// `text` in lines of at most `room` columns. A word is broken only if it is longer than a line.
pub fn wrap(text: &str, room: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in one_line(text).split(' ').filter(|word| !word.is_empty()) {
        if used > 0 && used + 1 + word.width() > room {
            lines.push(std::mem::take(&mut line));
            used = 0;
        }
        for c in (used > 0).then_some(' ').into_iter().chain(word.chars()) {
            let columns = c.width().unwrap_or(0);
            if used > 0 && used + columns > room {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
            line.push(c);
            used += columns;
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

/// `text` wrapped to the terminal, each line after `indent` spaces. The command that ends a refusal gets lines
/// of its own, so that it can be pasted.
pub fn paragraph(indent: usize, style: Style, text: &str) -> Text {
    let Some((prose, command)) = text.find(": oc annotate ").map(|at| text.split_at(at + 1)) else {
        return excerpt(indent, style, text, usize::MAX);
    };
    let (command, rest) = command.split_once(';').unwrap_or((command, ""));
    let command = one_line(command.trim());
    let (head, last) = command.rsplit_once(' ').unwrap_or_default();
    let mut out = excerpt(indent, style, prose, usize::MAX);
    out.push(style, format!("{:indent$}  {head} \\\n{0:indent$}    {last}\n", ""));
    out.append(excerpt(indent, style, rest, usize::MAX));
    out
}

/// Like [`paragraph`], in at most `most` lines.
pub fn excerpt(indent: usize, style: Style, text: &str, most: usize) -> Text {
    let room = width().saturating_sub(indent);
    let mut lines = wrap(text, room);
    if lines.len() > most {
        lines.truncate(most);
        if let Some(last) = lines.last_mut() {
            *last = wrap(last, room.saturating_sub(4)).into_iter().next().unwrap_or_default() + " ...";
        }
    }
    lines.iter().fold(Text::new(), |out, line| out.styled(style, format!("{:indent$}{line}\n", "")))
}

/// How wide each column is.
pub fn widths<const N: usize>(rows: &[[(Style, String); N]]) -> [usize; N] {
    std::array::from_fn(|at| rows.iter().map(|row| one_line(&row[at].1).width()).max().unwrap_or(0))
}

/// One line for each row, with the columns aligned.
pub fn columns<const N: usize>(rows: &[[(Style, String); N]]) -> Vec<Text> {
    let cells: Vec<_> =
        rows.iter().map(|row| row.each_ref().map(|(style, text)| (*style, one_line(text)))).collect();
    let widths = widths(rows);
    let line = |row: &[(Style, String); N]| {
        let (mut line, mut gap) = (Text::new(), 0);
        for ((style, text), width) in row.iter().zip(widths) {
            if !text.is_empty() {
                line = line.plain(" ".repeat(gap)).styled(*style, text);
                gap = 0;
            }
            gap += width - text.width() + 2;
        }
        line.plain("\n")
    };
    cells.iter().map(line).collect()
}

/// The time from `from` to `to` in its one or two largest units. Clocks differ, so it is never negative.
pub fn span(from: Timestamp, to: Timestamp) -> String {
    match to.duration_since(from).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..600 => format!("{}m{}s", seconds / 60, seconds % 60),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_to_copy_can_be_pasted() {
        let shown = paragraph(2, Style::Plain, "Allow it with: oc annotate opc a b=c; more").render(false);
        assert_eq!(shown, "  Allow it with:\n    oc annotate opc a \\\n      b=c\n  more\n");
    }

    #[test]
    fn lines_fit_also_with_wide_characters_and_long_words() {
        assert_eq!(wrap("ab cd ef", 5), ["ab cd", "ef"]);
        assert_eq!(wrap("a 网络故障 b", 5), ["a", "网络", "故障", "b"]);
        assert_eq!(wrap("\x1b", 4), ["\\u00", "1b"]);
    }
}
