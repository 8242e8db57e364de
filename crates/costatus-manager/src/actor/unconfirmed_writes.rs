//! Which status was the last to land, when a write may have landed unseen.

use std::collections::VecDeque;

use costatus_core::output::{Content, OutputStatus};

use super::store::Stored;

/// Bounds the memory while every write fails.
const KEPT: usize = 6;

/// Our writes that got no answer, newest first. Someone may destroy the ledger that would tell of them.
#[derive(Default)]
pub(super) struct UnconfirmedWrites(VecDeque<Write>);

struct Write {
    /// The resource version that guarded it.
    over: String,
    content: Content,
    /// A read has shown that it had not landed, though it still might.
    missed: bool,
}

impl UnconfirmedWrites {
    pub fn add(&mut self, over: &str, content: Content) {
        self.0.truncate(KEPT - 1);
        self.0.push_front(Write { over: over.to_owned(), content, missed: false });
    }

    /// `None` if it is neither `known` nor one of these, so that it has to be read from `live`.
    pub fn last_landed(&mut self, known: &Content, live: &Stored<impl OutputStatus>) -> Option<Content> {
        let (open, decided): (VecDeque<_>, _) =
            self.0.drain(..).partition(|write| write.over == live.resource_version);
        self.0.extend(open.into_iter().map(|write| Write { missed: true, ..write }));

        let mut candidates = [known].into_iter().chain(decided.iter().map(|write| &write.content));
        if let Some(written_at) = live.status.ledger_written_at() {
            return candidates.find(|content| content.state.ledger.written_at == Some(written_at)).cloned();
        }
        let shown = candidates.find(|content| !content.is_empty() && live.status.shows_conditions(content));
        // With nothing left to tell by, it counts as landed: it was true, and a reader may have seen it.
        let presumed = decided.front().filter(|write| !write.missed).map(|write| &write.content);
        Some(shown.or(presumed).unwrap_or(known).clone())
    }
}
