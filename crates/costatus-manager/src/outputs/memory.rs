//! An object that exists only in memory, as the output of the test harness.

use std::future::ready;
use std::sync::{Arc, Mutex};

use costatus_core::output::{Fields, ObjectConditions, ObjectIdentity};
use costatus_kube::{ApiError, lock};

use crate::actor::{Store, Stored, WatchUpdate};

/// Clones share the object.
#[derive(Clone)]
pub(crate) struct MemoryStore(Arc<Mutex<Fields>>);

impl MemoryStore {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// It is decoded anew each time, so a restart finds only what a cluster would have kept.
    pub fn stored(&self) -> Stored<ObjectConditions> {
        let object = ObjectIdentity { uid: UID.into(), generation: 1, finalizers: 0 };
        Stored { status: ObjectConditions::new(object, lock(&self.0).clone()), ..Stored::default() }
    }
}

/// The object's UID. Its generation is always 1.
pub(crate) const UID: &str = "harness";

impl Store for MemoryStore {
    type Status = ObjectConditions;

    const NAME: &'static str = "Conditions";

    fn poll_watch(&mut self) -> WatchUpdate<ObjectConditions> {
        WatchUpdate::Nothing
    }

    fn read(&mut self) -> impl Future<Output = Result<Option<Stored<ObjectConditions>>, ApiError>> {
        ready(Ok(Some(self.stored())))
    }

    fn write(
        &mut self,
        _: &Stored<ObjectConditions>,
        status: ObjectConditions,
    ) -> impl Future<Output = Result<Stored<ObjectConditions>, ApiError>> {
        *lock(&self.0) = status.to_json();
        ready(Ok(self.stored()))
    }
}
