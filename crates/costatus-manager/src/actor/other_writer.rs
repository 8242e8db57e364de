//! What an actor does when another process writes the same status, as two replicas do that hold no election.
//!
//! Both come to the same conditions, but at different moments, so their times differ. If each repaired the other's
//! write, they would never stop. So a status that says what ours would is left as it is.

use std::time::Duration;

use costatus_core::output::{Content, OutputStatus};
use costatus_kube::lock;
use tokio::time::Instant;

use super::{Actor, Store};

/// The other process may have seen a change first. Undoing its write at once would hide a failure for a moment.
const CATCH_UP_WITHIN: Duration = Duration::from_secs(2);

/// How the stored status relates to another process.
pub(super) enum OtherWriter {
    None,
    /// It has written what we would. This is our content with its transition times.
    Agrees(Box<Content>),
    /// It has written something else, which stands for this much longer.
    Differs(Duration),
}

impl<S: Store> Actor<S> {
    /// `live` is not the status that we wrote last, which is `landed`. `content` is what we would write now.
    pub(super) fn compare_with_other_writer(
        &mut self,
        live: &S::Status,
        landed: &Content,
        content: &Content,
    ) -> OtherWriter {
        let has_other_writer = &mut lock(&self.shared.inputs).has_other_writer;
        if content.with_ledger {
            // An edit of the conditions leaves the ledger's time, and an export that is put back has an older one.
            if live.ledger_written_at() <= landed.state.ledger.written_at {
                return OtherWriter::None;
            }
            if !std::mem::replace(has_other_writer, true) {
                tracing::warn!("another process writes this status too; give replicas a leader election");
            }
        } else if !*has_other_writer {
            return OtherWriter::None;
        }
        if let Some(theirs) = content.as_written_in(live) {
            return OtherWriter::Agrees(Box::new(theirs));
        }
        let since = self.differs_from_other_writer_since.get_or_insert_with(Instant::now);
        OtherWriter::Differs(CATCH_UP_WITHIN.saturating_sub(since.elapsed()))
    }
}
