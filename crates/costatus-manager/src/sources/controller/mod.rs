//! A kube-runtime `Controller` as a source. This file is the API and the stream, `source.rs` turns results into
//! reports, and the rules are in `costatus_core::controller`.

mod source;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::task::Poll;
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt, stream};
use kube::Resource;
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher;
use source::ControllerSource;
use tokio::time::{Instant, sleep};

use crate::error::Error;
use crate::manager::StatusManager;

/// What `Controller::run` yields.
type Item<K, E> = Result<(ObjectRef<K>, Action), controller::Error<E, watcher::Error>>;

/// How a Controller's results count. `D` is the `DynamicType` of its kind, which is `()` for a Rust type.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ControllerOptions<D = ()> {
    dyntype: D,
    grace: Option<Duration>,
    without_holding: bool,
}

impl<D> ControllerOptions<D> {
    /// For a Controller that was made with `Controller::new_with` and this `dyntype`. Any other can use `default`.
    pub fn for_dyntype(dyntype: D) -> Self {
        Self { dyntype, grace: None, without_holding: false }
    }

    /// Sets how long an object may go on failing before that counts. The default is the manager's `error` timeout.
    pub fn with_grace(self, grace: Duration) -> Self {
        Self { grace: Some(grace), ..self }
    }

    /// Lets an install or an upgrade finish although some objects fail. Use this if the objects are your users',
    /// so that one user's mistake can't hold back everyone's upgrade. Their failures still count after the grace.
    pub fn without_holding(self) -> Self {
        Self { without_holding: true, ..self }
    }
}

impl StatusManager {
    /// Registers a kube-runtime `Controller` as a source, given its `store()` and the stream from its `run`. Drive the
    /// stream that this returns in place of that one. It yields the same items, and makes no request.
    ///
    /// - A failed reconcile is a finding about that object. It counts if no success follows within the grace. That
    ///   object's success or deletion clears it, and no other object's does.
    /// - The source has reported once the store is ready and each object in it has had a result.
    /// - During an install or an upgrade, an object that has not yet succeeded holds back the first Available and the
    ///   version.
    /// - Watch errors that go on for the `error` timeout are `WatchError`.
    /// - If the store has the [object](crate::Output::conditions) that gets the status, its `observedGeneration` and
    ///   Ready follow this Controller's results.
    pub fn controller<K, E, S>(
        &mut self,
        name: &str,
        store: Store<K>,
        results: S,
    ) -> Result<impl Stream<Item = Item<K, E>> + Unpin + use<K, E, S>, Error>
    where
        K: Resource + Clone + 'static,
        K::DynamicType: Default + Eq + Hash + Clone,
        E: std::error::Error + 'static,
        S: Stream<Item = Item<K, E>>,
    {
        self.controller_with(name, store, results, ControllerOptions::default())
    }

    /// Like [`Self::controller`], with options.
    pub fn controller_with<K, E, S>(
        &mut self,
        name: &str,
        store: Store<K>,
        results: S,
        options: ControllerOptions<K::DynamicType>,
    ) -> Result<impl Stream<Item = Item<K, E>> + Unpin + use<K, E, S>, Error>
    where
        K: Resource + Clone + 'static,
        K::DynamicType: Eq + Hash + Clone,
        E: std::error::Error + 'static,
        S: Stream<Item = Item<K, E>>,
    {
        let mut source = ControllerSource::new(self.source(name)?, store.clone(), options);
        let mut results = Box::pin(results);
        let mut store_ready = Box::pin(async move { store.wait_until_ready().await }.fuse());
        let mut next_scan = None;
        Ok(stream::poll_fn(move |context| {
            // The store is looked at right after each poll, and before the next can start another reconcile.
            let item = results.poll_next_unpin(context);
            if let Poll::Ready(Ok(())) = store_ready.poll_unpin(context) {
                next_scan = Some(Box::pin(sleep(source.store_is_ready())));
            }
            match &item {
                Poll::Ready(Some(Ok((object, action)))) => source.reconciled(object, Ok(action)),
                Poll::Ready(Some(Err(error))) => source.failed(error),
                Poll::Ready(None) => source.ended(),
                Poll::Pending => source.check_generation(),
            }
            while let Some(timer) = &mut next_scan
                && timer.poll_unpin(context).is_ready()
            {
                let pause = source.tick();
                timer.as_mut().reset(Instant::now() + pause);
            }
            item
        }))
    }
}
