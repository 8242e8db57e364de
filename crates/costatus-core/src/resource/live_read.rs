//! Direct reads from the API server. A watch can be dead without anyone knowing, so a timer expires, and a relapse
//! is proved over, only once a live read has confirmed what the watch shows. Each kind has one read at a time, for all
//! its timers that are due.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::access::is_area;
use super::expected::Scope;
use super::kind::KindTracker;
use super::object::Resource;
use super::tracker::Shared;
use super::trouble::Trouble;
use crate::health::GroupKind;
use crate::resource_version;
use crate::selector::Selector;
use crate::time::after;
use crate::workload::Pick;

/// With more objects than this, one list is cheaper than a request for each.
const MOST_BY_NAME: usize = 32;
/// The pause after a read that failed, disagreed with the watch, or was a whole list.
const PAUSE: Duration = Duration::from_secs(1);

/// A request to read some objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveRead {
    /// The kind.
    pub kind: GroupKind,
    /// What to find out.
    pub question: Question,
    at: Timestamp,
    /// The objects and selectors whose timers are due.
    keys: Vec<Box<str>>,
}

/// What a [`LiveRead`] asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    /// Which objects these lists have.
    Objects(Vec<(Scope, Pick)>),
    /// Whether the kind can be read in that namespace, or else wherever it is expected.
    Access(Option<String>),
}

/// The result of a [`LiveRead`].
#[derive(Clone, Debug)]
pub enum Found {
    /// What the lists have, by key.
    Objects(BTreeMap<Arc<str>, Arc<Resource>>),
    /// The kind can be read.
    Readable,
    /// The kind can't be read, though the API server answers.
    Unreadable,
    /// The read failed, and the API server may be down.
    NoAnswer,
}

impl Found {
    fn object(&self, key: &str) -> Option<&Resource> {
        if let Self::Objects(all) = self { all.get(key).map(Arc::as_ref) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReadState {
    Idle,
    InFlight,
    NotBefore(Timestamp),
}

impl KindTracker {
    pub fn next_live_read(&self, now: Timestamp) -> Option<Timestamp> {
        let due = self.visible().filter_map(|(_, output)| output.next_live_read).min()?;
        match self.read {
            ReadState::Idle => Some(due),
            ReadState::InFlight => None,
            // The clock may have been set back.
            ReadState::NotBefore(then) => Some(if then > after(now, PAUSE) { due } else { due.max(then) }),
        }
    }

    /// The read that is due, if any.
    pub fn start_live_read(&mut self, now: Timestamp) -> Option<LiveRead> {
        self.next_live_read(now).filter(|due| *due <= now)?;
        let due = self.visible().filter(|(_, output)| output.next_live_read.is_some_and(|due| due <= now));
        let (mut areas, keys) =
            due.map(|(key, _)| Box::from(key)).partition::<Vec<Box<str>>, _>(|key| is_area(key));
        let (question, keys) = if keys.is_empty() {
            areas.truncate(1);
            (Question::Access(areas.first()?.strip_suffix('/').map(str::to_owned)), areas)
        } else {
            (Question::Objects(self.lists_of(&keys)), keys)
        };
        self.read = ReadState::InFlight;
        Some(LiveRead { kind: self.plan.kind.clone(), question, at: now, keys })
    }

    fn lists_of(&self, keys: &[Box<str>]) -> Vec<(Scope, Pick)> {
        let scopes = Scope::covering(&self.plan.expected, self.served);
        let list = |key: &str| {
            let (namespace, pick) = match (self.members.selectors.get(key), key.split_once('/')) {
                (Some(selection), _) => {
                    (selection.namespace.clone(), Pick::Labels(selection.selector.clone()))
                }
                (None, Some((namespace, name))) => (Some(namespace.to_owned()), Pick::Name(name.to_owned())),
                (None, None) if self.served.namespaced => return None,
                (None, None) => (None, Pick::Name(key.to_owned())),
            };
            // It must see no more than the watch does, or the two could never agree.
            let scope = Scope { namespace, only_applied: true };
            Some((Scope { only_applied: scopes.contains(&scope), ..scope }, pick))
        };
        let mut lists: Vec<_> = keys.iter().filter_map(|key| list(key)).collect();
        if lists.len() > MOST_BY_NAME {
            let needed: BTreeSet<_> = lists.iter().map(|(scope, _)| scope.namespace.clone()).collect();
            let whole = scopes.iter().filter(|it| it.namespace.is_none() || needed.contains(&it.namespace));
            lists = whole.map(|scope| (scope.clone(), Pick::Labels(Selector::default()))).collect();
        }
        lists
    }

    pub fn end_live_read(&mut self, read: &LiveRead, found: &Found, shared: &Shared, now: Timestamp) {
        let mut is_settled = read.keys.len() <= MOST_BY_NAME;
        for key in &read.keys {
            let can_see = self.can_see(key);
            let Some(tracked) = self.tracked.get_mut(key).filter(|_| can_see) else { continue };
            let agrees = match (found, self.members.selectors.get(key)) {
                (Found::Objects(all), Some(selection)) => {
                    all.iter().filter(|(key, object)| selection.counts(key, object)).count()
                        < selection.min_count
                }
                (Found::Objects(all), None) => match (tracked.seen.present(), all.get(&**key)) {
                    (Some(watched), Some(live)) => watched.agrees_with(live),
                    (watched, live) => watched.is_none() && live.is_none(),
                },
                (Found::Unreadable, _) => true,
                (Found::Readable | Found::NoAnswer, _) => false,
            };
            // An equal verdict does not end a proving time: the object may have failed and come back.
            let is_behind = found
                .object(key)
                .zip(tracked.seen.present())
                .is_some_and(|(live, watched)| resource_version::is_newer(&live.version, &watched.version));
            let history = tracked.history();
            if agrees {
                history.confirm(read.at);
                if !is_behind {
                    history.trouble.confirmed_until = Some(read.at);
                }
            } else if is_area(key) && matches!(found, Found::NoAnswer) && history.trouble.failure.is_none() {
                // An outage of the whole API server is no failure of this kind.
                history.trouble = Trouble::default();
            }
            is_settled &= agrees && !is_behind;
            self.step(key, shared, now);
        }
        self.read = if is_settled { ReadState::Idle } else { ReadState::NotBefore(after(now, PAUSE)) };
    }
}
