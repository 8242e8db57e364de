//! Which status was the last to land, when a write may have landed unseen.

use std::sync::Arc;

use costatus_core::status::{Ledger, State};

use super::store::Stored;

/// A write of ours that got no answer.
pub(super) struct Unanswered {
    /// The resource version that guarded it.
    pub over: String,
    pub state: Arc<State>,
}

/// `None` if it is neither `known` nor the unanswered one, so that it has to be read from `live`.
pub(super) fn last_landed(
    known: Arc<State>,
    unanswered: Option<Unanswered>,
    live: &Stored,
) -> Option<Arc<State>> {
    let sent = unanswered.filter(|write| write.over != live.resource_version).map(|write| write.state);
    if let Ok(Some(ledger)) = Ledger::read(&live.status) {
        return [known].into_iter().chain(sent).find(|state| state.ledger.written_at == ledger.written_at);
    }
    let still_shown = !known.conditions.is_empty()
        && known.conditions.iter().all(|condition| live.status.conditions.contains(condition))
        && known.ledger.version.as_deref() == live.status.version();
    // With nothing left to tell by, it counts as landed: it was true, and a reader may have seen it.
    sent.filter(|_| !still_shown).or(Some(known))
}
