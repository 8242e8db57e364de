//! The objects of one watch, and whether they show the present.
//!
//! They are in an ordered map, and not in a reflector store, which would be searched whole for each config's namespace.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_core::restore::LatestVersion;
use jiff::Timestamp;

use super::raw::Stamp;
use super::subscribers::{Subscriber, Subscribers};
use crate::request::ApiError;
use crate::restores::Restores;
use crate::sync::lock;

const DELETED_KEPT: usize = 256;

/// An object, or why it can't be decoded.
pub type Decoded<T> = Result<Arc<T>, Arc<str>>;

/// Whether a watch shows the present.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Health {
    /// It is listing, or waits for its watch to be admitted.
    #[default]
    Syncing,
    /// It has a whole list, and is receiving changes.
    Live,
    /// Its last attempt failed. Each further failure wakes the subscribers again.
    Failed(ApiError),
}

/// What has happened since the last poll.
#[derive(Debug)]
pub struct Changes {
    /// The state of the watch now.
    pub health: Health,
    /// There was a new list or a gap, so anything may have changed or vanished.
    pub relisted: bool,
    /// When that list began, if there is no watch to keep it current.
    pub polled_at: Option<Timestamp>,
    /// The objects that changed, as `namespace/name` or `name`.
    pub keys: Vec<Box<str>>,
}

/// When the API server last answered a watch.
#[derive(Clone, Copy, Debug)]
pub(super) enum Contact {
    NoneSince(Timestamp),
    At(Timestamp),
}

/// An object is older than the cache has seen it, so the cluster has been restored.
pub(super) struct WentBack;

pub(super) struct Cache<T> {
    inner: Mutex<Inner<T>>,
    restores: Restores,
}

struct Inner<T> {
    shown: Objects<T>,
    /// A list, or a part of one, that is not shown yet.
    listing: Option<Objects<T>>,
    /// The count of restores when the last list began.
    restores: u64,
    /// The last state of the objects that were deleted lately, oldest first, if the decoder asks for that.
    deleted: VecDeque<(Arc<str>, Arc<T>)>,
    health: Health,
    polled_at: Option<Timestamp>,
    contact: Contact,
    subscribers: Subscribers,
}

struct Objects<T> {
    by_key: BTreeMap<Arc<str>, (Stamp, Decoded<T>)>,
    latest: LatestVersion,
}

impl<T> Default for Objects<T> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), latest: LatestVersion::default() }
    }
}

/// What subscribers call.
impl<T> Cache<T> {
    pub fn new(restores: Restores) -> Self {
        let inner = Inner {
            shown: Objects::default(),
            listing: None,
            restores: restores.count(),
            deleted: VecDeque::new(),
            health: Health::Syncing,
            polled_at: None,
            contact: Contact::NoneSince(Timestamp::now()),
            subscribers: Subscribers::default(),
        };
        Self { inner: Mutex::new(inner), restores }
    }

    pub fn add_subscriber(&self, subscriber: &Arc<Subscriber>) {
        lock(&self.inner).subscribers.add(subscriber);
    }

    pub fn remove_subscriber(&self, subscriber: &Arc<Subscriber>) {
        lock(&self.inner).subscribers.remove(subscriber);
    }

    pub fn health(&self) -> Health {
        self.health_of(&lock(&self.inner))
    }

    /// Once any task has noticed a restore, no cache is live, even before its own task has run.
    fn health_of(&self, inner: &Inner<T>) -> Health {
        if inner.restores == self.restores.count() { inner.health.clone() } else { Health::Syncing }
    }

    pub fn contact(&self) -> Contact {
        lock(&self.inner).contact
    }

    pub fn get(&self, key: &str) -> Option<Decoded<T>> {
        lock(&self.inner).shown.by_key.get(key).map(|(_, object)| object.clone())
    }

    pub fn deleted(&self, subscriber: &Subscriber) -> Vec<(Arc<str>, Arc<T>)> {
        let inner = lock(&self.inner);
        let is_gone = |key: &str| subscriber.scope.covers(key) && !inner.shown.by_key.contains_key(key);
        inner.deleted.iter().filter(|(key, _)| is_gone(key)).cloned().collect()
    }

    /// In the order of their keys.
    pub fn objects(&self, Subscriber { scope, .. }: &Subscriber) -> Vec<(Arc<str>, Decoded<T>)> {
        let inner = lock(&self.inner);
        let from_first =
            inner.shown.by_key.range::<str, _>((Bound::Included(scope.first_key()), Bound::Unbounded));
        let covered = from_first.take_while(|(key, _)| scope.covers(key));
        covered.map(|(key, (_, object))| (key.clone(), object.clone())).collect()
    }

    pub fn take_changes(&self, subscriber: &Subscriber) -> Changes {
        let inner = lock(&self.inner);
        let pending = subscriber.take_pending();
        Changes {
            health: self.health_of(&inner),
            relisted: pending.is_none(),
            polled_at: inner.polled_at,
            keys: pending.into_iter().flatten().collect(),
        }
    }
}

/// What the watch's task calls.
impl<T> Cache<T> {
    /// `restores` is the present count. If it has moved, nothing that was seen before is kept.
    pub fn begin_list(&self, restores: u64) {
        let mut inner = lock(&self.inner);
        inner.listing = Some(Objects::default());
        if std::mem::replace(&mut inner.restores, restores) != restores {
            inner.shown = Objects::default();
            inner.deleted.clear();
            inner.health = Health::Syncing;
            inner.subscribers.wake();
        }
    }

    /// An object that has not changed is not decoded again, so a new list takes little time and memory.
    pub fn add_to_list(
        &self,
        key: Arc<str>,
        stamp: Stamp,
        decode: impl FnOnce() -> Decoded<T>,
    ) -> Result<(), WentBack> {
        let unchanged = {
            let inner = lock(&self.inner);
            let before = inner.shown.by_key.get_key_value(&key);
            if stamp.version.has_gone_back(before.map(|(_, (before, _))| &before.version), inner.shown.latest)
            {
                return Err(WentBack);
            }
            let unchanged = before.filter(|(_, (before, _))| *before == stamp);
            unchanged.map(|(key, (_, object))| (key.clone(), object.clone()))
        };
        let (key, object) = unchanged.unwrap_or_else(|| (key, decode()));
        if let Some(listing) = &mut lock(&self.inner).listing {
            listing.latest.include(&stamp.version);
            listing.by_key.insert(key, (stamp, object));
        }
        Ok(())
    }

    /// A watcher starts a watch only once its list is whole, so events now go to that list.
    pub fn watch_accepted(&self) {
        let mut inner = lock(&self.inner);
        inner.contact = Contact::At(Timestamp::now());
        inner.take_list(None);
    }

    /// Says that the objects show the present.
    pub fn caught_up(&self) {
        let mut inner = lock(&self.inner);
        if std::mem::replace(&mut inner.health, Health::Live) != Health::Live {
            inner.subscribers.on_sync();
        }
    }

    /// Says that changes may be waiting for a watch that has not been admitted yet.
    pub fn fell_behind(&self) {
        let mut inner = lock(&self.inner);
        if inner.health == Health::Live && inner.polled_at.is_none() {
            inner.health = Health::Syncing;
            inner.subscribers.wake();
        }
    }

    /// Shows a whole list that no watch will keep current. Returns false if it has been shown already.
    pub fn show_polled_list(&self, began: Timestamp) -> bool {
        let is_new = {
            let mut inner = lock(&self.inner);
            inner.contact = Contact::At(Timestamp::now());
            inner.take_list(Some(began))
        };
        if is_new {
            self.caught_up();
        }
        is_new
    }

    pub fn keep_deleted(&self, key: Arc<str>, object: Decoded<T>) {
        let deleted = &mut lock(&self.inner).deleted;
        deleted.retain(|(other, _)| *other != key);
        deleted.drain(..deleted.len().saturating_sub(DELETED_KEPT - 1));
        deleted.extend(object.ok().map(|object| (key, object)));
    }

    /// `None` means that the object has been deleted.
    pub fn change(&self, key: Arc<str>, stamp: Stamp, object: Option<Decoded<T>>) {
        let mut inner = lock(&self.inner);
        inner.subscribers.on_change(&key);
        inner.shown.latest.include(&stamp.version);
        match object {
            Some(object) => inner.shown.by_key.insert(key, (stamp, object)),
            None => inner.shown.by_key.remove(&key),
        };
    }

    pub fn set_health(&self, health: Health) {
        let mut inner = lock(&self.inner);
        inner.health = health;
        inner.subscribers.wake();
    }

    pub fn poll_period(&self) -> Duration {
        lock(&self.inner).subscribers.poll_period()
    }
}

impl<T> Inner<T> {
    /// Puts a whole list in place of the objects. They are not live until [`Cache::caught_up`].
    fn take_list(&mut self, polled_at: Option<Timestamp>) -> bool {
        let Some(list) = self.listing.take() else { return false };
        self.shown = list;
        // A later object of the same name may have come and gone unseen.
        self.deleted.clear();
        self.polled_at = polled_at;
        if self.health == Health::Live {
            self.health = Health::Syncing;
        }
        true
    }
}
