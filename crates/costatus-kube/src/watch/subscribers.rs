//! Who follows which objects of one watch. Thousands of configs share a watch, so an event finds its subscribers by key.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::sync::{Wake, lock};

/// A subscriber that is this far behind is told to read everything again instead.
const MOST_PENDING: usize = 4096;
const LONGEST_POLL_PERIOD: Duration = Duration::from_secs(30);

/// Which objects a subscriber follows: all (`""`), those of a namespace (`namespace/`), or the one with that key.
#[derive(Clone)]
pub(super) struct Scope(Arc<str>);

impl Scope {
    pub fn object(key: &str) -> Self {
        Self(key.into())
    }

    pub fn namespace(namespace: Option<&str>) -> Self {
        Self(namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default().into())
    }

    pub fn namespace_name(&self) -> Option<String> {
        self.0.split_once('/').map(|(namespace, _)| namespace.to_owned())
    }

    /// The keys that it covers follow each other, from this one on.
    pub fn first_key(&self) -> &str {
        &self.0
    }

    pub fn covers(&self, key: &str) -> bool {
        scopes_covering(key).any(|scope| scope == &*self.0)
    }
}

fn scopes_covering(key: &str) -> impl Iterator<Item = &str> {
    [Some(key), key.find('/').map(|slash| &key[..=slash]), Some("")].into_iter().flatten()
}

pub(super) struct Subscriber {
    pub scope: Scope,
    wake: Wake,
    /// The keys that have changed since its last poll. `None` means that any may have.
    pending: Mutex<Option<BTreeSet<Box<str>>>>,
    poll_period: Mutex<Duration>,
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

    /// `None` means that any key may have changed.
    pub fn take_pending(&self) -> Option<BTreeSet<Box<str>>> {
        lock(&self.pending).replace(BTreeSet::new())
    }
}

#[derive(Default)]
pub(super) struct Subscribers(HashMap<Arc<str>, Vec<Arc<Subscriber>>>);

impl Subscribers {
    pub fn add(&mut self, subscriber: &Arc<Subscriber>) {
        self.0.entry(subscriber.scope.0.clone()).or_default().push(subscriber.clone());
    }

    pub fn remove(&mut self, subscriber: &Arc<Subscriber>) {
        let Some(others) = self.0.get_mut(&subscriber.scope.0) else { return };
        others.retain(|other| !Arc::ptr_eq(other, subscriber));
        if others.is_empty() {
            self.0.remove(&subscriber.scope.0);
        }
    }

    pub fn on_change(&self, key: &str) {
        for subscriber in scopes_covering(key).filter_map(|scope| self.0.get(scope)).flatten() {
            lock(&subscriber.pending).take_if(|keys| keys.insert(key.into()) && keys.len() > MOST_PENDING);
            subscriber.wake.notify_one();
        }
    }

    /// Says that any object may have changed.
    pub fn on_sync(&self) {
        self.all().for_each(|subscriber| *lock(&subscriber.pending) = None);
        self.wake();
    }

    pub fn wake(&self) {
        self.all().for_each(|subscriber| subscriber.wake.notify_one());
    }

    /// The shortest that any subscriber has asked for.
    pub fn poll_period(&self) -> Duration {
        self.all().map(|subscriber| *lock(&subscriber.poll_period)).min().unwrap_or(LONGEST_POLL_PERIOD)
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Subscriber>> {
        self.0.values().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_reaches_only_the_scopes_that_cover_it() {
        let (mut subscribers, wake) = (Subscribers::default(), Wake::default());
        let namespaces = [None, Some("a"), Some("ab")].map(Scope::namespace);
        let scopes = namespaces.into_iter().chain(["a/b", "a/bc", "a"].map(Scope::object));
        let all: Vec<_> = scopes.map(|scope| Subscriber::new(scope, &wake)).collect();
        for subscriber in &all {
            subscribers.add(subscriber);
            subscriber.take_pending();
        }
        subscribers.on_change("a/b");
        let reached: Vec<_> = all.iter().map(|it| !it.take_pending().unwrap().is_empty()).collect();
        assert_eq!(reached, [true, true, false, true, false, false]);
        all.iter().for_each(|subscriber| subscribers.remove(subscriber));
        assert!(subscribers.0.is_empty());
    }
}
