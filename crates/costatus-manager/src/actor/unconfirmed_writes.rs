//! Which status was the last to land, when a write may have landed unseen.

use std::collections::VecDeque;
use std::sync::Arc;

use costatus_core::status::{Ledger, State};

use super::store::Stored;

/// Bounds the memory while every write fails.
const KEPT: usize = 6;

/// Our writes that got no answer, newest first. Someone may destroy the ledger that would tell of them.
#[derive(Default)]
pub(super) struct UnconfirmedWrites(VecDeque<Write>);

struct Write {
    /// The resource version that guarded it.
    over: String,
    state: Arc<State>,
    /// A read has shown that it had not landed, though it still might.
    missed: bool,
}

impl UnconfirmedWrites {
    pub fn add(&mut self, over: &Stored, state: Arc<State>) {
        self.0.truncate(KEPT - 1);
        self.0.push_front(Write { over: over.resource_version.clone(), state, missed: false });
    }

    /// `None` if it is neither `known` nor one of these, so that it has to be read from `live`.
    pub fn last_landed(&mut self, known: &Arc<State>, live: &Stored) -> Option<Arc<State>> {
        let (open, decided): (VecDeque<_>, _) =
            self.0.drain(..).partition(|write| write.over == live.resource_version);
        self.0.extend(open.into_iter().map(|write| Write { missed: true, ..write }));

        let mut states = [known].into_iter().chain(decided.iter().map(|write| &write.state));
        if let Ok(Some(ledger)) = Ledger::read(&live.status) {
            return states.find(|state| state.ledger.written_at == ledger.written_at).cloned();
        }
        let shown = states.find(|state| {
            !state.conditions.is_empty()
                && state.conditions.iter().all(|condition| live.status.conditions.contains(condition))
                && state.ledger.version.as_deref() == live.status.version()
        });
        // With nothing left to tell by, it counts as landed: it was true, and a reader may have seen it.
        let presumed = decided.front().filter(|write| !write.missed).map(|write| &write.state);
        Some(shown.or(presumed).unwrap_or(known).clone())
    }
}
