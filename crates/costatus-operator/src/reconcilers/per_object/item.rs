//! A mirror or a gate as the Controller's store holds it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use costatus_kube::status_writer::StatusWriter;
use kube::Resource;
use kube::api::ObjectMeta;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use tokio::sync::Mutex;

use super::object::Object;
use super::resource::WorkerResource;
use super::worker::Latest;

/// All that a reconcile of the object's status needs.
pub(super) struct Item<K: WorkerResource> {
    /// Only the name, which is `namespace/name` if the object has a namespace.
    pub metadata: ObjectMeta,
    pub object: Arc<Object<K>>,
    pub outcome: Latest<K>,
    /// It paces and backs off for this object alone, which a Controller does not.
    pub writer: Arc<Mutex<StatusWriter<K::Status>>>,
}

impl<K: WorkerResource> Clone for Item<K> {
    fn clone(&self) -> Self {
        let Self { metadata, object, outcome, writer } = self;
        Self {
            metadata: metadata.clone(),
            object: object.clone(),
            outcome: outcome.clone(),
            writer: writer.clone(),
        }
    }
}

impl<K: WorkerResource> fmt::Debug for Item<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Item").field(&self.object.identity).finish()
    }
}

/// `Controller` asks for this even if it is given a stream, and so decodes nothing.
impl<'de, K: WorkerResource> Deserialize<'de> for Item<K> {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom("an item is made from a watched object, and never decoded"))
    }
}

impl<K: WorkerResource> Resource for Item<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind(dynamic: &()) -> Cow<'_, str> {
        K::kind(dynamic)
    }

    fn group(dynamic: &()) -> Cow<'_, str> {
        K::group(dynamic)
    }

    fn version(dynamic: &()) -> Cow<'_, str> {
        K::version(dynamic)
    }

    fn plural(dynamic: &()) -> Cow<'_, str> {
        K::plural(dynamic)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
