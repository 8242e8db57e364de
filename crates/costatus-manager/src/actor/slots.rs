//! An actor's turn in the budget. With thousands of managers in one process it may have to wait for that.

use costatus_kube::{Lane, Slot, lock};
use tokio::time::Instant;

use super::{Actor, Primary, Role, Store};

impl<S: Store> Actor<S> {
    /// A slot for one request, if there is no need to wait.
    pub(super) fn try_slot(&mut self) -> Option<Slot> {
        self.slot.take().or_else(|| self.shared.share.try_slot(Lane::Status))
    }

    /// An actor that waits here is not stuck, and its output is not overdue.
    pub(super) async fn wait_for_slot(&mut self) -> Slot {
        if let Some(slot) = self.try_slot() {
            return slot;
        }
        self.set_heartbeat(None);
        if self.last_error.is_none() {
            self.as_primary(Primary::wait_for_slot);
        }
        let slot = self.shared.share.slot(Lane::Status).await;
        self.set_heartbeat(Some(Instant::now()));
        slot
    }

    pub(super) fn set_heartbeat(&self, heartbeat: Option<Instant>) {
        if self.role == Role::Primary {
            lock(&self.shared.inputs).heartbeat = heartbeat;
        }
    }
}
