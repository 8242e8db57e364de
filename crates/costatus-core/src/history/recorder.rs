//! Holds one process's observations until the config's status is written.

use std::collections::VecDeque;
use std::sync::Arc;

use costatus_api::HistoryEntry;
use jiff::Timestamp;

use super::{Observation, record};
use crate::status::State;

/// Nearly every observation leads to a write. They pile up only while the config can't be read, or is gone.
const MAX_UNRECORDED: usize = 64;

/// Keeps the history of one config.
#[derive(Debug, Default)]
pub struct Recorder {
    latest: Option<Observation>,
    /// Those before `latest` that are not in `history` yet.
    unrecorded: VecDeque<Observation>,
    /// The UID of the config that `history` was read from.
    uid: Option<Box<str>>,
    history: Vec<HistoryEntry>,
}

impl Recorder {
    /// Takes in that, at `time`, the status is `state` in place of `before`.
    pub fn observe(&mut self, before: Option<&Arc<State>>, state: &Arc<State>, time: Timestamp) {
        if self.latest.is_some() && before.is_some_and(|before| Arc::ptr_eq(before, state)) {
            return;
        }
        let previous_version = before.and_then(|before| before.ledger.version.as_deref());
        let seen = Observation::of(&state.conditions, &state.ledger, previous_version, time);
        if self.latest.as_ref().is_some_and(|latest| seen.repeats(latest)) {
            return;
        }
        if self.unrecorded.len() == MAX_UNRECORDED {
            self.unrecorded.pop_front();
        }
        self.unrecorded.extend(self.latest.replace(seen));
    }

    /// The history to write to the config `uid`. What is `stored` there is read once, so a history that another
    /// program's write has dropped comes back.
    pub fn history(&mut self, uid: &str, stored: impl FnOnce() -> Vec<HistoryEntry>) -> &[HistoryEntry] {
        if self.uid.as_deref() != Some(uid) {
            (self.uid, self.history) = (Some(uid.into()), stored());
        }
        for seen in std::mem::take(&mut self.unrecorded).iter().chain(&self.latest) {
            record(&mut self.history, seen);
        }
        self.history.shrink_to_fit();
        &self.history
    }
}
