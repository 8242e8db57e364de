//! The objects of one watch, whether they show the present, and who is woken when they change.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use jiff::Timestamp;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{Lookup, ObjectRef, Store};
use kube::runtime::watcher::Event;

use crate::request::ApiError;
use crate::sync::{Wake, lock};

/// A subscriber that is this far behind is told to read everything again instead.
const MOST_PENDING: usize = 4096;
const DELETED_KEPT: usize = 256;
const LONGEST_POLL_PERIOD: Duration = Duration::from_secs(30);

/// An object, or why it can't be decoded.
pub type Decoded<T> = Result<Arc<T>, Arc<str>>;

/// Whether a watch shows the present.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Health {
    /// It is listing.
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
    /// There was a new list, so anything may have changed or vanished.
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

pub(super) struct Cache<T: 'static>(Mutex<Inner<T>>);

struct Inner<T: 'static> {
    writer: Writer<Entry<T>>,
    store: Store<Entry<T>>,
    /// The writer holds a list, or a part of one, that is not in the store yet.
    is_listing: bool,
    /// The last state of the objects that were deleted lately, oldest first, if the decoder asks for that.
    deleted: VecDeque<(Arc<str>, Arc<T>)>,
    health: Health,
    polled_at: Option<Timestamp>,
    contact: Contact,
    subscribers: Vec<Weak<Subscriber>>,
}

/// Which objects a subscriber follows.
#[derive(Clone)]
pub(super) enum Scope {
    Key(String),
    KeysStartingWith(String),
}

pub(super) struct Subscriber {
    scope: Scope,
    wake: Wake,
    /// The keys that have changed since its last poll. `None` means that any may have.
    pending: Mutex<Option<BTreeSet<Box<str>>>>,
    poll_period: Mutex<Duration>,
}

impl Scope {
    fn covers(&self, key: &str) -> bool {
        match self {
            Self::Key(only) => key == only,
            Self::KeysStartingWith(start) => key.starts_with(start),
        }
    }
}

impl Subscriber {
    pub fn new(scope: Scope, wake: &Wake) -> Arc<Self> {
        let (pending, poll_period) = (Mutex::new(None), Mutex::new(LONGEST_POLL_PERIOD));
        Arc::new(Self { scope, wake: wake.clone(), pending, poll_period })
    }

    pub fn set_poll_period(&self, period: Duration) {
        *lock(&self.poll_period) = period;
    }

    /// The same subscriber, for another cache.
    pub fn renewed(&self) -> Arc<Self> {
        Self::new(self.scope.clone(), &self.wake)
    }
}

/// What subscribers call.
impl<T> Cache<T> {
    pub fn new() -> Self {
        let writer = Writer::default();
        Self(Mutex::new(Inner {
            store: writer.as_reader(),
            writer,
            is_listing: false,
            deleted: VecDeque::new(),
            health: Health::Syncing,
            polled_at: None,
            contact: Contact::NoneSince(Timestamp::now()),
            subscribers: Vec::new(),
        }))
    }

    pub fn add_subscriber(&self, subscriber: &Arc<Subscriber>) {
        let mut inner = lock(&self.0);
        inner.subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        inner.subscribers.push(Arc::downgrade(subscriber));
    }

    pub fn health(&self) -> Health {
        lock(&self.0).health.clone()
    }

    pub fn contact(&self) -> Contact {
        lock(&self.0).contact
    }

    pub fn get(&self, key: &str) -> Option<Decoded<T>> {
        lock(&self.0).store.get(&ObjectRef::new(key))?.object.clone()
    }

    pub fn deleted(&self, subscriber: &Subscriber) -> Vec<(Arc<str>, Arc<T>)> {
        let inner = lock(&self.0);
        let is_gone =
            |key: &str| subscriber.scope.covers(key) && inner.store.get(&ObjectRef::new(key)).is_none();
        inner.deleted.iter().filter(|(key, _)| is_gone(key)).cloned().collect()
    }

    /// In the order of their keys.
    pub fn objects(&self, subscriber: &Subscriber) -> Vec<(Arc<str>, Decoded<T>)> {
        let store = lock(&self.0).store.clone();
        let entries = match &subscriber.scope {
            Scope::Key(key) => Vec::from_iter(store.get(&ObjectRef::new(key))),
            scope @ Scope::KeysStartingWith(_) => store.state_filter(|entry| scope.covers(&entry.key)),
        };
        let mut objects: Vec<_> =
            entries.iter().filter_map(|entry| Some((entry.key.clone(), entry.object.clone()?))).collect();
        objects.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        objects
    }

    pub fn take_changes(&self, subscriber: &Subscriber) -> Changes {
        let inner = lock(&self.0);
        let pending = lock(&subscriber.pending).replace(BTreeSet::new());
        Changes {
            health: inner.health.clone(),
            relisted: pending.is_none(),
            polled_at: inner.polled_at,
            keys: pending.into_iter().flatten().collect(),
        }
    }
}

/// What the watch's task calls.
impl<T> Cache<T> {
    pub fn begin_list(&self) {
        let mut inner = lock(&self.0);
        inner.writer.apply_watcher_event(&Event::Init);
        inner.is_listing = true;
    }

    pub fn add_to_list(&self, key: Arc<str>, object: Decoded<T>, is_same: fn(&T, &T) -> bool) {
        let mut inner = lock(&self.0);
        let is_unchanged = |old: &Arc<Entry<T>>| matches!((&old.object, &object), (Some(Ok(old)), Ok(new)) if is_same(old, new));
        let unchanged = inner.store.get(&ObjectRef::new(&key)).filter(is_unchanged);
        let entry = unchanged.map_or(Entry { key, object: Some(object) }, Arc::unwrap_or_clone);
        inner.writer.apply_watcher_event(&Event::InitApply(entry));
    }

    /// A watcher starts a watch only once its list is whole, so that list can now be shown.
    pub fn watch_accepted(&self) {
        let mut inner = lock(&self.0);
        inner.contact = Contact::At(Timestamp::now());
        inner.show_list(None);
    }

    /// Shows a whole list that no watch will keep current. Returns false if it has been shown already.
    pub fn show_polled_list(&self, began: Timestamp) -> bool {
        let mut inner = lock(&self.0);
        inner.contact = Contact::At(Timestamp::now());
        inner.show_list(Some(began))
    }

    pub fn keep_deleted(&self, key: Arc<str>, object: Decoded<T>) {
        let deleted = &mut lock(&self.0).deleted;
        deleted.retain(|(other, _)| *other != key);
        deleted.drain(..deleted.len().saturating_sub(DELETED_KEPT - 1));
        deleted.extend(object.ok().map(|object| (key, object)));
    }

    /// `None` means that the object has been deleted.
    pub fn change(&self, key: Arc<str>, object: Option<Decoded<T>>) {
        let mut inner = lock(&self.0);
        for subscriber in inner.subscribers().filter(|subscriber| subscriber.scope.covers(&key)) {
            lock(&subscriber.pending).take_if(|keys| keys.insert((*key).into()) && keys.len() > MOST_PENDING);
            subscriber.wake.notify_one();
        }
        let entry = Entry { key, object };
        inner.writer.apply_watcher_event(&if entry.object.is_some() {
            Event::Apply(entry)
        } else {
            Event::Delete(entry)
        });
    }

    pub fn set_health(&self, health: Health) {
        let mut inner = lock(&self.0);
        inner.health = health;
        inner.subscribers().for_each(|subscriber| subscriber.wake.notify_one());
    }

    /// The shortest that any subscriber has asked for.
    pub fn poll_period(&self) -> Duration {
        let inner = lock(&self.0);
        inner
            .subscribers()
            .map(|subscriber| *lock(&subscriber.poll_period))
            .min()
            .unwrap_or(LONGEST_POLL_PERIOD)
    }
}

impl<T> Inner<T> {
    fn subscribers(&self) -> impl Iterator<Item = Arc<Subscriber>> {
        self.subscribers.iter().filter_map(Weak::upgrade)
    }

    fn show_list(&mut self, polled_at: Option<Timestamp>) -> bool {
        if !std::mem::take(&mut self.is_listing) {
            return false;
        }
        self.writer.apply_watcher_event(&Event::InitDone);
        // A later object of the same name may have come and gone unseen.
        self.deleted.clear();
        self.health = Health::Live;
        self.polled_at = polled_at;
        for subscriber in self.subscribers() {
            *lock(&subscriber.pending) = None;
            subscriber.wake.notify_one();
        }
        true
    }
}

/// One object in the reflector store.
struct Entry<T> {
    key: Arc<str>,
    /// `None` only in the event that deletes it.
    object: Option<Decoded<T>>,
}

impl<T> Clone for Entry<T> {
    fn clone(&self) -> Self {
        Self { key: self.key.clone(), object: self.object.clone() }
    }
}

/// The store keeps a copy of all that this returns, for each object. So it gets the key, as the name, and no more.
impl<T> Lookup for Entry<T> {
    type DynamicType = ();

    fn kind((): &()) -> Cow<'_, str> {
        "".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "".into()
    }

    fn name(&self) -> Option<Cow<'_, str>> {
        Some((*self.key).into())
    }

    fn namespace(&self) -> Option<Cow<'_, str>> {
        None
    }

    fn resource_version(&self) -> Option<Cow<'_, str>> {
        None
    }

    fn uid(&self) -> Option<Cow<'_, str>> {
        None
    }
}
