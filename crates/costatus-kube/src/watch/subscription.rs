//! One task's view of a shared watch.

use std::sync::Arc;
use std::time::Duration;

use costatus_core::decode::Decode;

use super::cache::{Changes, Decoded, Health};
use super::decoder::Decoder;
use super::query::Query;
use super::subscribers::{Scope, Subscriber};
use super::watches::{Watch, Watches};
use crate::request::Failure;
use crate::sync::Wake;

/// Wakes its task when the objects or the health of a watch change, and keeps that watch running.
pub struct Subscription<T: 'static> {
    watch: Arc<Watch<T>>,
    subscriber: Arc<Subscriber>,
    /// It asked for one namespace, and was given a watch of the whole cluster.
    is_widened: bool,
}

impl<T: Decode> Subscription<T> {
    /// Follows every object that `query` finds.
    pub fn new(watches: &Watches, query: Query, wake: &Wake) -> Self {
        Self::with_decoder(watches, query, &Decoder::default(), wake)
    }

    /// Follows one of the objects that `query` finds: `namespace/name`, or `name`.
    pub fn to_object(watches: &Watches, query: Query, key: &str, wake: &Wake) -> Self {
        Self::open(watches, query, &Decoder::default(), Subscriber::new(Scope::object(key), wake))
    }
}

impl<T: Send + Sync + 'static> Subscription<T> {
    /// Follows every object that `query` finds, as `decoder` makes it.
    pub fn with_decoder(watches: &Watches, query: Query, decoder: &Decoder<T>, wake: &Wake) -> Self {
        let subscriber = Subscriber::new(Scope::namespace(query.namespace.as_deref()), wake);
        Self::open(watches, query, decoder, subscriber)
    }

    fn open(watches: &Watches, query: Query, decoder: &Decoder<T>, subscriber: Arc<Subscriber>) -> Self {
        let is_widened = watches.should_widen(&query, decoder);
        let watch = watches.get_or_start(if is_widened { query.cluster_wide() } else { query }, decoder);
        watch.cache.add_subscriber(&subscriber);
        Self { watch, subscriber, is_widened }
    }

    /// Takes the changes since the last call. The first call always says `relisted`.
    pub fn poll(&mut self) -> Changes {
        let denied = matches!(self.health(), Health::Failed(error) if error.failure == Failure::Denied);
        if denied && self.is_widened {
            let (watches, query, decoder) = &self.watch.origin;
            watches.never_widen(query);
            let query = Query { namespace: self.subscriber.scope.namespace_name(), ..query.clone() };
            *self = Self::open(watches, query, decoder, self.subscriber.renewed());
        }
        self.watch.cache.take_changes(&self.subscriber)
    }

    /// Sets how old a list may get if the kind [is polled](Query::poll_if_unwatchable). The most demanding
    /// subscriber decides.
    pub fn poll_every(&self, period: Duration) {
        self.subscriber.set_poll_period(period);
    }

    /// The state of the watch. Only while it is live do the objects show the present.
    pub fn health(&self) -> Health {
        self.watch.cache.health()
    }

    /// The object `namespace/name`, or `name`.
    pub fn get(&self, key: &str) -> Option<Decoded<T>> {
        self.watch.cache.get(key)
    }

    /// The last state of the objects that were deleted lately, if the decoder [keeps that](Decoder::keep_deleted).
    pub fn deleted(&self) -> Vec<(Arc<str>, Arc<T>)> {
        self.watch.cache.deleted(&self.subscriber)
    }

    /// All the objects, in the order of their keys.
    pub fn objects(&self) -> Vec<(Arc<str>, Decoded<T>)> {
        self.watch.cache.objects(&self.subscriber)
    }
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        self.watch.cache.remove_subscriber(&self.subscriber);
    }
}
