//! The running watches of one client. Each is started by its first subscriber, and ends with its last.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use dashmap::{DashMap, DashSet};
use jiff::Timestamp;
use kube::Client;
use tokio_util::task::AbortOnDropHandle;

use super::cache::{Cache, Contact};
use super::decoder::Decoder;
use super::follow::Follower;
use super::query::Query;
use crate::api_outage::ApiOutages;
use crate::budget::Budget;
use crate::restores::Restores;
use crate::retry_after::honouring_retry_after;

/// Past this many namespaces, further ones share one watch of the whole cluster.
const MOST_NAMESPACED: usize = 8;

/// The watches of one client, and its budget of requests. Clones share both, so whatever is given a clone makes no watch
/// twice, and takes turns with the others.
#[derive(Clone)]
pub struct Watches(Arc<Inner>);

/// The type that objects are decoded into, and the decoder's ID.
type DecoderKey = (TypeId, Arc<str>);

fn key_of<T: 'static>(decoder: &Decoder<T>) -> DecoderKey {
    (TypeId::of::<T>(), decoder.id.clone())
}

struct Inner {
    given_client: Client,
    /// The same with our layer. It is made at its first use, as that needs a runtime.
    client: OnceLock<Client>,
    budget: Budget,
    restores: Restores,
    /// By how objects are decoded, and the query.
    running: DashMap<(DecoderKey, Query), Weak<dyn AnyWatch>>,
    /// The queries of the whole cluster that our role does not allow.
    denied: DashSet<Query>,
    earlier_outages: ApiOutages,
}

pub(super) struct Watch<T: 'static> {
    pub cache: Arc<Cache<T>>,
    /// What it was started with, for a subscriber that must fall back to a watch of its own namespace.
    pub origin: (Watches, Query, Decoder<T>),
    _task: AbortOnDropHandle<()>,
}

trait AnyWatch: Any + Send + Sync {
    fn contact(&self) -> Contact;
}

impl<T: Send + Sync + 'static> AnyWatch for Watch<T> {
    fn contact(&self) -> Contact {
        self.cache.contact()
    }
}

/// The watches of a new term of leadership, which did not see these outages of the API server for themselves.
pub fn watches_after(earlier_outages: ApiOutages, client: Client) -> Watches {
    let (layered, budget, restores, running, denied) = Default::default();
    Watches(Arc::new(Inner {
        given_client: client,
        client: layered,
        budget,
        restores,
        running,
        denied,
        earlier_outages,
    }))
}

/// The budget that everything on these watches takes its slots from.
pub fn budget_of(watches: &Watches) -> &Budget {
    &watches.0.budget
}

/// The restores of the cluster that anything on these watches has noticed.
pub fn restores_of(watches: &Watches) -> &Restores {
    &watches.0.restores
}

/// The outages that [`watches_after`] was given.
pub fn outages_before(watches: &Watches) -> &ApiOutages {
    &watches.0.earlier_outages
}

/// Whether one is a clone of the other.
pub fn are_same_watches(a: &Watches, b: &Watches) -> bool {
    Arc::ptr_eq(&a.0, &b.0)
}

impl Watches {
    /// No watch starts until something needs it.
    pub fn new(client: Client) -> Self {
        watches_after(ApiOutages::default(), client)
    }

    /// The client that the watches use. A request that was answered with `Retry-After` is not sent again before then.
    pub fn client(&self) -> &Client {
        let Inner { client, given_client, budget, .. } = &*self.0;
        client.get_or_init(|| honouring_retry_after(given_client.clone(), budget.clone()))
    }

    /// For each resource, such as `deployments.apps`, when the API server last answered its least recent watch. So one
    /// namespace that works does not hide one that does not. A watch that has had no answer counts from its start,
    /// and a resource with only such watches is left out.
    pub fn last_contact(&self) -> Vec<(String, Timestamp)> {
        let mut by_resource = BTreeMap::<_, Vec<_>>::new();
        for entry in &self.0.running {
            let contact = entry.value().upgrade().map(|watch| watch.contact());
            by_resource.entry(entry.key().1.resource_name()).or_default().extend(contact);
        }
        let oldest = |(resource, contacts): (String, Vec<Contact>)| {
            let time = |contact: &Contact| match *contact {
                Contact::At(time) | Contact::NoneSince(time) => time,
            };
            let answered = contacts.iter().any(|contact| matches!(contact, Contact::At(_)));
            Some((resource, contacts.iter().map(time).min().filter(|_| answered)?))
        };
        by_resource.into_iter().filter_map(oldest).collect()
    }

    /// Whether `query` is to be served from a watch of the whole cluster, and not one of its own namespace.
    pub(super) fn should_widen<T: Send + Sync + 'static>(&self, query: &Query, decoder: &Decoder<T>) -> bool {
        let Inner { running, denied, .. } = &*self.0;
        running.retain(|_, watch| watch.strong_count() > 0);
        let (type_, wide) = (key_of(decoder), query.cluster_wide());
        if query.never_cluster_wide
            || *query == wide
            || denied.contains(&wide)
            || running.contains_key(&(type_.clone(), query.clone()))
        {
            return false;
        }
        let differs_only_in_namespace =
            |(other_type, other): &(DecoderKey, Query)| *other_type == type_ && other.cluster_wide() == wide;
        running.contains_key(&(type_.clone(), wide.clone()))
            || running.iter().filter(|entry| differs_only_in_namespace(entry.key())).count()
                >= MOST_NAMESPACED
    }

    pub(super) fn never_widen(&self, query: &Query) {
        self.0.denied.insert(query.cluster_wide());
    }

    pub(super) fn get_or_start<T: Send + Sync + 'static>(
        &self,
        query: Query,
        decoder: &Decoder<T>,
    ) -> Arc<Watch<T>> {
        let mut slot =
            self.0.running.entry((key_of(decoder), query.clone())).or_insert_with(|| Weak::<Watch<T>>::new());
        let running = slot.upgrade().and_then(|watch| (watch as Arc<dyn Any + Send + Sync>).downcast().ok());
        running.unwrap_or_else(|| {
            let cache = Arc::new(Cache::<T>::new(self.0.restores.clone()));
            let follower = Follower {
                client: self.client().clone(),
                budget: self.0.budget.clone(),
                restores: self.0.restores.clone(),
                query: query.clone(),
                decoder: decoder.clone(),
                cache: cache.clone(),
            };
            let task = tokio::spawn(follower.run());
            let watch = Arc::new(Watch {
                cache,
                origin: (self.clone(), query, decoder.clone()),
                _task: AbortOnDropHandle::new(task),
            });
            *slot = Arc::<Watch<T>>::downgrade(&watch);
            watch
        })
    }
}

impl fmt::Debug for Watches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watches").finish_non_exhaustive()
    }
}
