//! One kind's discovery and watches. A kind that is installed later, removed or served at another version is
//! discovered again, for as long as it is not found.

use std::collections::BTreeMap;
use std::sync::Arc;

use costatus_core::plan::MANAGED_LABEL;
use costatus_core::resource::{KindPlan, Listing, Obstacle, Resource, Scope, Seen, Served, Tracker, is_job};
use costatus_kube::discovery::Kind;
use costatus_kube::{
    ApiError, Backoff, Decoded, Decoder, Failure, Health, Lane, Query, Share, Subscription, Wake, Watches,
};
use futures::FutureExt;
use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::read::{PAGE, discover};

pub(super) struct KindWatch {
    pub plan: Arc<KindPlan>,
    /// Where the kind is served, or why that is not known. `None` before the first answer.
    served: Option<Result<Kind, ApiError>>,
    discovery: Option<Discovery>,
    backoff: Backoff,
    subscriptions: BTreeMap<Scope, Subscription<Resource>>,
    /// The tracker has had whole lists of the present plan, and every change since.
    is_synced: bool,
}

/// A request that is in flight. It ends when this is dropped.
struct Discovery {
    answer: oneshot::Receiver<Result<Kind, ApiError>>,
    _task: AbortOnDropHandle<()>,
}

pub(super) fn facts(served: &Kind) -> Served {
    Served { namespaced: served.namespaced, has_status: served.has_subresource("status") }
}

/// Whether the StatusManager's own requests get answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ApiServer {
    Answers,
    IsDown,
}

/// What keeps a watch from showing the present, if anything.
pub(super) fn obstacle(health: Health, server: ApiServer) -> Option<Obstacle> {
    let ApiError { failure, message } = match health {
        Health::Live => return None,
        Health::Syncing => return Some(Obstacle::Listing),
        Health::Failed(error) => error,
    };
    Some(match failure {
        Failure::Shortage => Obstacle::Listing,
        Failure::Unreachable | Failure::Throttled if server == ApiServer::IsDown => Obstacle::Listing,
        Failure::Unreachable | Failure::Throttled => Obstacle::Unanswered(message),
        Failure::Denied => Obstacle::Denied(message),
        Failure::NotFound => Obstacle::NotServed(message),
        _ => Obstacle::Refused(message),
    })
}

impl KindWatch {
    pub fn new(plan: Arc<KindPlan>) -> Self {
        let (backoff, subscriptions) = Default::default();
        Self { plan, served: None, discovery: None, backoff, subscriptions, is_synced: false }
    }

    /// Keeps the discovery and the watches that the new plan can use.
    pub fn with_plan(self, plan: Arc<KindPlan>) -> Self {
        if plan.version().is_some() && plan.version() != self.plan.version() {
            return Self::new(plan);
        }
        let is_decoded_alike = plan.decoder_id() == self.plan.decoder_id();
        let subscriptions = if is_decoded_alike { self.subscriptions } else { BTreeMap::new() };
        Self { plan, subscriptions, is_synced: false, ..self }
    }

    pub fn served(&self) -> Option<&Kind> {
        self.served.as_ref()?.as_ref().ok()
    }

    /// Makes the next [`Self::deliver`] start over from whole lists.
    pub fn resync(&mut self) {
        self.is_synced = false;
    }

    /// The object `key`, as the watch last showed it.
    pub fn get(&self, key: &str) -> Option<Arc<Resource>> {
        self.subscriptions.values().find_map(|subscription| subscription.get(key)?.ok())
    }

    /// Takes in discovery's answer, and starts and stops watches to suit it and the plan.
    pub fn follow(&mut self, watches: &Watches, share: &Share, wake: &Wake) {
        if let Some(answer) = self.discovery.as_mut().and_then(|it| (&mut it.answer).now_or_never()) {
            self.discovery = None;
            if let Ok(answer) = answer {
                if self.served() != answer.as_ref().ok() {
                    (self.subscriptions, self.is_synced) = (BTreeMap::new(), false);
                }
                self.served = Some(answer);
            }
        }
        let is_gone = |it: &Subscription<Resource>| matches!(it.health(), Health::Failed(error) if error.failure == Failure::NotFound);
        if self.discovery.is_none() && (self.served().is_none() || self.subscriptions.values().any(is_gone)) {
            self.discovery = Some(self.start_discovery(watches, share.clone(), wake));
        }
        let Some(Ok(served)) = self.served.as_ref().filter(|_| !self.is_synced) else { return };
        let scopes = Scope::covering(&self.plan.expected, facts(served));
        self.subscriptions.retain(|scope, _| scopes.contains(scope));
        for scope in scopes {
            let (namespace, labels) =
                (scope.namespace.clone(), scope.only_applied.then(|| MANAGED_LABEL.into()));
            let query = Query { namespace, labels, page_size: PAGE, ..Query::all(served.resource.clone()) };
            let subscribe = || Subscription::with_decoder(watches, query, &decoder(&self.plan), wake);
            self.subscriptions.entry(scope).or_insert_with(subscribe);
        }
    }

    fn start_discovery(&mut self, watches: &Watches, share: Share, wake: &Wake) -> Discovery {
        let pause = self.served.is_some().then(|| self.backoff.delay());
        let (client, plan, wake) = (watches.client().clone(), self.plan.clone(), wake.clone());
        let (sender, answer) = oneshot::channel();
        let task = tokio::spawn(async move {
            if let Some(pause) = pause {
                tokio::time::sleep(pause).await;
            }
            drop(sender.send(share.run(Lane::Read, || discover(&client, &plan)).await));
            wake.notify_one();
        });
        Discovery { answer, _task: AbortOnDropHandle::new(task) }
    }

    /// Gives the tracker what has changed. Returns what keeps the kind, or its namespaces, from being seen.
    /// `other` is an obstacle beside the kind's own watches.
    pub fn deliver(
        &mut self,
        tracker: &mut Tracker,
        other: Option<Obstacle>,
        server: ApiServer,
        now: Timestamp,
    ) -> Vec<Obstacle> {
        let mut of_whole_kind = other.max(match &self.served {
            None => Some(Obstacle::Listing),
            Some(answer) => {
                answer.as_ref().err().and_then(|error| obstacle(Health::Failed(error.clone()), server))
            }
        });
        let (mut changed, mut of_namespaces) = (Vec::new(), BTreeMap::new());
        for (scope, subscription) in &mut self.subscriptions {
            let changes = subscription.poll();
            self.is_synced &= !changes.relisted;
            let deleted: BTreeMap<_, _> = subscription.deleted().into_iter().collect();
            changed.extend(changes.keys.into_iter().map(|key| {
                let gone = || Seen::Gone(deleted.get(&*key).cloned());
                (subscription.get(&key).map_or_else(gone, present), key)
            }));
            match (obstacle(changes.health, server), &scope.namespace) {
                (Some(obstacle), Some(namespace)) => drop(of_namespaces.insert(namespace.clone(), obstacle)),
                (obstacle, _) => of_whole_kind = of_whole_kind.max(obstacle),
            }
        }
        let kind = &self.plan.kind;
        if let Some(obstacle) = of_whole_kind {
            self.is_synced = false;
            tracker.lose_sight(kind, None, &obstacle, now);
            return vec![obstacle];
        }
        if std::mem::replace(&mut self.is_synced, true) {
            changed.iter().for_each(|(seen, key)| tracker.observe(kind, key, seen, now));
        } else {
            tracker.sync(kind, self.listing(of_namespaces.keys().cloned().collect()), now);
        }
        if of_namespaces.is_empty() {
            self.backoff.reset();
        }
        for (namespace, obstacle) in &of_namespaces {
            tracker.lose_sight(kind, Some(namespace), obstacle, now);
        }
        of_namespaces.into_values().collect()
    }

    fn listing(&self, unseen_namespaces: Vec<String>) -> Listing {
        let is_live =
            |scope: &Scope| scope.namespace.as_ref().is_none_or(|it| !unseen_namespaces.contains(it));
        let mut objects = BTreeMap::new();
        for (_, subscription) in self.subscriptions.iter().filter(|(scope, _)| is_live(scope)) {
            // In this order, so that an object that is deleted between the two calls is in one of them.
            let existing = subscription.objects();
            objects
                .extend(subscription.deleted().into_iter().map(|(key, last)| (key, Seen::Gone(Some(last)))));
            objects.extend(existing.into_iter().map(|(key, object)| (key, present(object))));
        }
        Listing { served: self.served().map(facts).unwrap_or_default(), objects, unseen_namespaces }
    }
}

fn present(object: Decoded<Resource>) -> Seen {
    Seen::Present(object.unwrap_or_else(|why| Arc::new(Resource::undecodable(&why))))
}

fn decoder(plan: &Arc<KindPlan>) -> Decoder<Resource> {
    // The watch may outlive this config, and must not keep its whole plan.
    let (rules, kind) = (plan.rules.clone(), plan.kind.clone());
    Decoder::new(&plan.decoder_id(), move |json| Ok(Resource::decode(&rules, &kind, json)))
        .metadata_only(plan.reads_only_metadata())
        .keep_deleted(is_job(&plan.kind))
}
