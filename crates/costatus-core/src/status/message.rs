//! A condition's message: a line for each finding, within a limit that no source can use up alone.

use std::collections::BTreeMap;

use crate::text;

pub(crate) const LIMIT: usize = 8 * 1024;

#[derive(Default)]
pub(super) struct Message<'a> {
    /// Inherited lines carry their own prefix, and go under the empty name.
    by_source: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Message<'a> {
    pub fn add(&mut self, source: &'a str, text: &'a str) {
        self.by_source.entry(source).or_default().push(text);
    }

    pub fn has_source(&self, source: &str) -> bool {
        self.by_source.contains_key(source)
    }

    /// Adds the lines of an earlier message, except those that their source has reported again.
    pub fn inherit(&mut self, message: &'a str) {
        for line in message.lines() {
            let is_repeated =
                |(source, text)| self.by_source.get(source).is_some_and(|texts| texts.contains(&text));
            if !line.split_once(": ").is_some_and(is_repeated) {
                self.add("", line);
            }
        }
    }

    pub fn finish(self) -> String {
        // The briefest source goes first, and leaves the rest of its equal share to the others.
        let mut by_size: Vec<_> = self.by_source.into_iter().collect();
        by_size.sort_by_cached_key(|(source, texts)| size(source, texts));
        let mut room = LIMIT + 1;
        let mut blocks = BTreeMap::new();
        for (done, (source, texts)) in by_size.iter().enumerate() {
            let block = block(source, texts, room / (by_size.len() - done));
            room = room.saturating_sub(block.len());
            blocks.insert(source, block);
        }
        let mut message: String = blocks.into_values().collect();
        message.pop();
        text::cut(message, LIMIT)
    }
}

/// Whether `message` has `text` as a whole line: the one of `source`, or one that another program wrote with no name.
pub(super) fn has_line(message: &str, source: &str, text: &str) -> bool {
    let is_ours = |line: &str| line == text || line.split_once(": ") == Some((source, text));
    !text.is_empty() && message.lines().any(is_ours)
}

fn line(source: &str, text: &str) -> String {
    if source.is_empty() { format!("{text}\n") } else { format!("{source}: {text}\n") }
}

fn size(source: &str, texts: &[&str]) -> usize {
    texts.iter().map(|text| source.len() + text.len() + 3).sum()
}

fn block(source: &str, texts: &[&str], room: usize) -> String {
    if size(source, texts) <= room {
        return texts.iter().map(|text| line(source, text)).collect();
    }
    let more =
        |count: usize| if count == 0 { String::new() } else { line(source, &format!("and {count} more")) };
    let room = room.saturating_sub(more(texts.len() - 1).len());
    let mut block = String::new();
    let mut shown = 0;
    for text in texts {
        let next = line(source, text);
        if block.len() + next.len() > room {
            if shown == 0 {
                block = line(source, &text::cut((*text).to_owned(), room.saturating_sub(source.len() + 3)));
                shown = 1;
            }
            break;
        }
        block += &next;
        shown += 1;
    }
    block + &more(texts.len() - shown)
}
