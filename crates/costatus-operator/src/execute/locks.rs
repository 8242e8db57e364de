//! One lock for each object that is being written.

use std::sync::Arc;

use costatus_core::config::ObjectId;
use dashmap::DashMap;
use tokio::sync::Mutex;

/// Keeps two configs from both finding an object without an owner, and a prune from passing an apply.
#[derive(Clone, Default)]
pub(crate) struct ApplyLocks(Arc<DashMap<ObjectId, Arc<Mutex<()>>>>);

impl ApplyLocks {
    /// Runs `work` while nothing else runs for the object `id`.
    pub(super) async fn holding<T>(&self, id: &ObjectId, work: impl Future<Output = T>) -> T {
        let lock = self.0.entry(id.clone()).or_default().clone();
        let output = {
            let _held = lock.lock().await;
            work.await
        };
        drop(lock);
        self.0.remove_if(id, |_, lock| Arc::strong_count(lock) == 1);
        output
    }
}
