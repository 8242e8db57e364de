//! Watches that are shared, that say when they are blind, and that never show a partial list.
//!
//! kube's own watcher hides a silent connection and a failing renewal from its caller. Here the status depends
//! on knowing both.

mod feed;
mod items;
mod stream;

use std::any::{Any, TypeId};
use std::sync::{Arc, Weak};
use std::time::Duration;

use dashmap::{DashMap, DashSet};
use feed::{Feed, Inbox};
use jiff::Timestamp;
use kube::Client;
use kube::core::ApiResource;
use tokio_util::task::AbortOnDropHandle;

use crate::api_outage::ApiOutages;
use crate::request::{ApiError, Failure};
use crate::sync::Wake;
use costatus_core::decode::Decode;

/// Past this many namespaces, further ones share one watch of the whole cluster.
const MOST_NARROW: usize = 8;

/// An object, or why it can't be decoded.
pub type Decoded<T> = Result<Arc<T>, Arc<str>>;

/// What to watch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    /// The kind.
    pub resource: ApiResource,
    /// One namespace, or else the whole cluster.
    pub namespace: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    /// A field selector.
    pub fields: Option<String>,
    /// Never serves this from a watch of the whole cluster, however many namespaces are watched.
    pub never_cluster_wide: bool,
    /// Lists again and again where the role allows no watch. See [`Subscription::poll_every`].
    pub poll_if_watch_is_denied: bool,
}

impl Query {
    /// Every object of the kind.
    pub fn all(resource: ApiResource) -> Self {
        Self {
            resource,
            namespace: None,
            labels: None,
            fields: None,
            never_cluster_wide: false,
            poll_if_watch_is_denied: false,
        }
    }

    /// Every object of the kind in one namespace.
    pub fn within(resource: ApiResource, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..Self::all(resource) }
    }

    fn wide(&self) -> Self {
        Self { namespace: None, ..self.clone() }
    }
}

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

/// The watches of one client. Each runs for as long as it has a subscriber.
#[derive(Clone)]
pub struct Watches(Arc<Hub>);

struct Hub {
    client: Client,
    running: DashMap<(TypeId, Query), Weak<dyn Any + Send + Sync>>,
    /// Queries that we may not make across the whole cluster.
    denied: DashSet<Query>,
    contact: Arc<DashMap<String, Timestamp>>,
    api_outages: ApiOutages,
}

struct Running<T> {
    feed: Arc<Feed<T>>,
    _task: AbortOnDropHandle<()>,
}

impl Watches {
    /// No watch starts until there is a subscriber.
    pub fn new(client: Client) -> Self {
        Self::after(ApiOutages::default(), client)
    }

    /// The watches of a new term, which did not see these outages of the API server for themselves.
    pub fn after(api_outages: ApiOutages, client: Client) -> Self {
        Self(Arc::new(Hub {
            client,
            running: DashMap::new(),
            denied: DashSet::new(),
            contact: Arc::default(),
            api_outages,
        }))
    }

    /// The outages that ended before these watches began.
    pub fn api_outages(&self) -> &ApiOutages {
        &self.0.api_outages
    }

    /// The client that the watches use.
    pub fn client(&self) -> &Client {
        &self.0.client
    }

    /// When a watch of each resource last heard from the API server.
    pub fn last_contact(&self) -> Vec<(String, Timestamp)> {
        self.0.running.retain(|_, running| running.strong_count() > 0);
        let watched: Vec<_> =
            self.0.running.iter().map(|entry| stream::resource_name(&entry.key().1.resource)).collect();
        self.0.contact.retain(|resource, _| watched.contains(resource));
        self.0.contact.iter().map(|entry| (entry.key().clone(), *entry.value())).collect()
    }

    fn open<T: Decode>(&self, query: Query, inbox: Arc<Inbox>) -> Subscription<T> {
        let hub = &self.0;
        hub.running.retain(|_, running| running.strong_count() > 0);
        let wide = query.wide();
        let kin = |(type_, other): &(TypeId, Query)| *type_ == TypeId::of::<T>() && other.wide() == wide;
        let widened = !query.never_cluster_wide
            && query != wide
            && !hub.denied.contains(&wide)
            && !hub.running.contains_key(&(TypeId::of::<T>(), query.clone()))
            && (hub.running.contains_key(&(TypeId::of::<T>(), wide.clone()))
                || hub.running.iter().filter(|entry| kin(entry.key())).count() >= MOST_NARROW);
        let actual = if widened { wide } else { query.clone() };

        let mut slot =
            hub.running.entry((TypeId::of::<T>(), actual.clone())).or_insert_with(|| Weak::<()>::new());
        let running = slot.upgrade().and_then(|any| any.downcast().ok()).unwrap_or_else(|| {
            let feed = Arc::new(Feed::<T>::default());
            let task =
                tokio::spawn(stream::run(hub.client.clone(), actual, feed.clone(), hub.contact.clone()));
            let running = Arc::new(Running { feed, _task: AbortOnDropHandle::new(task) });
            *slot = Arc::<Running<T>>::downgrade(&running);
            running
        });
        drop(slot);
        running.feed.join(&inbox);
        Subscription { running, inbox, narrow: widened.then(|| (self.clone(), query)) }
    }
}

/// One task's view of a watch.
pub struct Subscription<T> {
    running: Arc<Running<T>>,
    inbox: Arc<Inbox>,
    /// What to fall back to, if this was given the watch of the whole cluster.
    narrow: Option<(Watches, Query)>,
}

impl<T: Decode> Subscription<T> {
    /// Follows every object that `query` finds.
    pub fn new(watches: &Watches, query: Query, wake: &Wake) -> Self {
        let prefix = query.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        watches.open(query, Inbox::new(prefix, false, wake))
    }

    /// Follows one of the objects that `query` finds.
    pub fn to_object(watches: &Watches, query: Query, key: &str, wake: &Wake) -> Self {
        watches.open(query, Inbox::new(key.to_owned(), true, wake))
    }

    /// Takes the changes since the last call. The first call always says `relisted`.
    pub fn poll(&mut self) -> Changes {
        let denied = matches!(self.health(), Health::Failed(ApiError { failure: Failure::Denied, .. }));
        if let Some((watches, query)) = self.narrow.take_if(|_| denied) {
            watches.0.denied.insert(query.wide());
            *self = watches.open(query, self.inbox.renewed());
        }
        self.running.feed.take(&self.inbox)
    }

    /// Sets how old a list may get if the kind [is polled](Query::poll_if_watch_is_denied). The most demanding subscriber decides.
    pub fn poll_every(&self, period: Duration) {
        self.inbox.set_poll_period(period);
    }

    /// The state of the watch. Only while it is live do the objects show the present.
    pub fn health(&self) -> Health {
        self.running.feed.health()
    }

    /// The object `namespace/name`, or `name`.
    pub fn get(&self, key: &str) -> Option<Decoded<T>> {
        self.running.feed.get(key)
    }

    /// All the objects, in the order of their keys.
    pub fn objects(&self) -> Vec<(Arc<str>, Decoded<T>)> {
        self.running.feed.objects(&self.inbox)
    }
}
