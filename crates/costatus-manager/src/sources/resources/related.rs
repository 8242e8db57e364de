//! The watches of other objects that verdicts depend on. Each runs only while some verdict does.

use std::collections::BTreeMap;
use std::sync::Arc;

use costatus_api::OperatorConfig;
use costatus_core::health::{Lookup, Related};
use costatus_core::resource::{Dependencies, Obstacle, Tracker, in_a_circle_with};
use costatus_kube::{Failure, Health, Query, Subscription, Wake, Watches};
use jiff::Timestamp;
use kube::core::ApiResource;

use super::kind::{ApiServer, KindWatch, obstacle};

/// EndpointSlices, StorageClasses and the like.
#[derive(Default)]
pub(super) struct RelatedWatches(BTreeMap<Lookup, Subscription<Related>>);

impl RelatedWatches {
    /// Starts and stops watches as the tracker needs them, and gives it those that have changed.
    pub fn follow(
        &mut self,
        tracker: &mut Tracker,
        watches: &Watches,
        wake: &Wake,
        server: ApiServer,
        now: Timestamp,
    ) {
        let wanted = tracker.lookups();
        for (lookup, _) in self.0.extract_if(.., |lookup, _| !wanted.contains(lookup)) {
            tracker.set_related(&lookup, Err(Obstacle::Listing), now);
        }
        for lookup in wanted {
            let subscription = self.0.entry(lookup.clone()).or_insert_with(|| {
                let namespace = lookup.namespace.as_deref().map(str::to_owned);
                Subscription::new(watches, Query { namespace, ..Query::all(lookup.kind.resource()) }, wake)
            });
            let changes = subscription.poll();
            match obstacle(changes.health, server) {
                Some(obstacle) => tracker.set_related(&lookup, Err(obstacle), now),
                None if changes.relisted || !changes.keys.is_empty() => {
                    tracker.set_related(&lookup, Ok(decoded(subscription).map(|(_, it)| it).collect()), now)
                }
                None => {}
            }
        }
    }
}

fn decoded<T: Send + Sync>(subscription: &Subscription<T>) -> impl Iterator<Item = (Arc<str>, Arc<T>)> {
    subscription.objects().into_iter().filter_map(|(key, object)| Some((key, object.ok()?)))
}

/// The OperatorConfigs, which tell whether a reference to a ClusterOperator is part of a circle.
pub(super) struct ConfigWatch(Subscription<Dependencies>);

impl ConfigWatch {
    pub fn new(watches: &Watches, wake: &Wake) -> Self {
        Self(Subscription::new(watches, Query::all(ApiResource::erase::<OperatorConfig>(&())), wake))
    }

    /// Tells the tracker which configs are in a circle with the config `name`. Returns why that is not known.
    pub fn deliver(
        &mut self,
        name: &str,
        cluster_operators: &mut KindWatch,
        tracker: &mut Tracker,
        server: ApiServer,
    ) -> Option<Obstacle> {
        match self.0.poll().health {
            // A program that uses the library may run where there are no configs.
            Health::Failed(error) if matches!(error.failure, Failure::NotFound | Failure::Denied) => None,
            Health::Live => {
                let configs: Vec<_> = decoded(&self.0).collect();
                if tracker.set_circle(in_a_circle_with(name, &configs, |name| cluster_operators.get(name))) {
                    cluster_operators.resync();
                }
                None
            }
            health => obstacle(health, server),
        }
    }
}
