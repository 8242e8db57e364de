//! The objects of one watch, and who is told when they change.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use jiff::Timestamp;

use super::{Changes, Decoded, Health, Wake};
use crate::sync::lock;

/// A subscriber that is this far behind is told to look at everything instead.
const MOST_PENDING: usize = 4096;

const LONGEST_POLL_PERIOD: Duration = Duration::from_secs(30);

pub(super) type Objects<T> = BTreeMap<Arc<str>, Decoded<T>>;

pub(super) struct Feed<T>(Mutex<Inner<T>>);

struct Inner<T> {
    health: Health,
    objects: Objects<T>,
    polled_at: Option<Timestamp>,
    inboxes: Vec<Weak<Inbox>>,
}

pub(super) struct Inbox {
    /// A key if `exact`, or else the start of keys.
    scope: String,
    exact: bool,
    wake: Wake,
    /// `None` means everything.
    pending: Mutex<Option<BTreeSet<Box<str>>>>,
    poll_period: Mutex<Duration>,
}

impl Inbox {
    pub fn new(scope: String, exact: bool, wake: &Wake) -> Arc<Self> {
        Arc::new(Self {
            scope,
            exact,
            wake: wake.clone(),
            pending: Mutex::new(None),
            poll_period: Mutex::new(LONGEST_POLL_PERIOD),
        })
    }

    pub fn set_poll_period(&self, period: Duration) {
        *lock(&self.poll_period) = period;
    }

    pub fn renewed(&self) -> Arc<Self> {
        Self::new(self.scope.clone(), self.exact, &self.wake)
    }

    fn covers(&self, key: &str) -> bool {
        if self.exact { key == self.scope } else { key.starts_with(&self.scope) }
    }
}

impl<T> Default for Feed<T> {
    fn default() -> Self {
        Self(Mutex::new(Inner {
            health: Health::Syncing,
            objects: Objects::new(),
            polled_at: None,
            inboxes: Vec::new(),
        }))
    }
}

impl<T> Feed<T> {
    pub fn join(&self, inbox: &Arc<Inbox>) {
        let mut inner = lock(&self.0);
        inner.inboxes.retain(|inbox| inbox.strong_count() > 0);
        inner.inboxes.push(Arc::downgrade(inbox));
    }

    pub fn health(&self) -> Health {
        lock(&self.0).health.clone()
    }

    pub fn get(&self, key: &str) -> Option<Decoded<T>> {
        lock(&self.0).objects.get(key).cloned()
    }

    pub fn objects(&self, inbox: &Inbox) -> Vec<(Arc<str>, Decoded<T>)> {
        let inner = lock(&self.0);
        let from_scope =
            inner.objects.range::<str, _>((Bound::Included(inbox.scope.as_str()), Bound::Unbounded));
        from_scope
            .take_while(|(key, _)| inbox.covers(key))
            .map(|(key, object)| (key.clone(), object.clone()))
            .collect()
    }

    pub fn take(&self, inbox: &Inbox) -> Changes {
        let inner = lock(&self.0);
        let pending = lock(&inbox.pending).replace(BTreeSet::new());
        Changes {
            health: inner.health.clone(),
            relisted: pending.is_none(),
            polled_at: inner.polled_at,
            keys: pending.into_iter().flatten().collect(),
        }
    }

    pub fn set_health(&self, health: Health) {
        let mut inner = lock(&self.0);
        inner.health = health;
        inner.inboxes.iter().filter_map(Weak::upgrade).for_each(|inbox| inbox.wake.notify_one());
    }

    pub fn poll_period(&self) -> Duration {
        let inner = lock(&self.0);
        let periods = inner.inboxes.iter().filter_map(Weak::upgrade).map(|inbox| *lock(&inbox.poll_period));
        periods.min().unwrap_or(LONGEST_POLL_PERIOD)
    }

    pub fn replace(&self, objects: Objects<T>, polled_at: Option<Timestamp>) {
        let mut inner = lock(&self.0);
        (inner.health, inner.objects, inner.polled_at) = (Health::Live, objects, polled_at);
        for inbox in inner.inboxes.iter().filter_map(Weak::upgrade) {
            *lock(&inbox.pending) = None;
            inbox.wake.notify_one();
        }
    }

    pub fn change(&self, key: Arc<str>, object: Option<Decoded<T>>) {
        let mut inner = lock(&self.0);
        for inbox in inner.inboxes.iter().filter_map(Weak::upgrade).filter(|inbox| inbox.covers(&key)) {
            let mut pending = lock(&inbox.pending);
            pending.take_if(|keys| keys.insert((*key).into()) && keys.len() > MOST_PENDING);
            inbox.wake.notify_one();
        }
        match object {
            Some(object) => inner.objects.insert(key, object),
            None => inner.objects.remove(&key),
        };
    }
}
