//! What has become of each object in a Controller's store, and which of them hold back an install or an upgrade.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::Timestamp;

use super::{ObjectVersion, ReconcileResult};
use crate::time::after;
use crate::{Finding, Impact, Reason, text};

/// The object of the findings that [`ObjectResults::hold`] gives. No Kubernetes object of a custom kind has that name.
pub const HOLD: &str = "(objects)";
const MOST_NAMED: usize = 3;
/// How long the watch gets to show a finalizer that a reconcile has added.
const FINALIZER_SHOWS_WITHIN: Duration = Duration::from_millis(250);

/// The objects of one Controller, by `namespace/name` or `name`.
#[derive(Debug, Default)]
pub struct ObjectResults {
    known: HashMap<String, Known>,
    /// Those that have not succeeded in this process.
    unsucceeded: BTreeMap<String, Waiting>,
    /// How many of those have had no result.
    without_result: usize,
    scans: u64,
}

#[derive(Debug)]
struct Known {
    uid: Box<str>,
    /// How many finalizers it had when it was first found.
    first_finalizers: usize,
    /// The last scan that found it in the store.
    scan: u64,
}

/// Why an object has not succeeded.
#[derive(Debug, PartialEq, Eq)]
enum Waiting {
    NoResult,
    Failed(String),
    /// Its first reconcile may have done nothing but add a finalizer. It has succeeded if it has no new one by then.
    MayAddFinalizer(Timestamp),
}

impl ObjectResults {
    /// Notes an object that the store has now. Returns true if it replaces another one of that name, whose findings
    /// must then be cleared.
    pub fn found(&mut self, key: &str, object: ObjectVersion, now: Timestamp) -> bool {
        if let Some(known) = self.known.get_mut(key).filter(|known| *known.uid == *object.uid) {
            known.scan = self.scans;
            let is_due =
                matches!(self.unsucceeded.get(key), Some(Waiting::MayAddFinalizer(due)) if *due <= now);
            if is_due && object.finalizers <= known.first_finalizers {
                self.unsucceeded.remove(key);
            }
            return false;
        }
        let replaces = self.forget(key);
        let known = Known { uid: object.uid.into(), first_finalizers: object.finalizers, scan: self.scans };
        self.known.insert(key.to_owned(), known);
        self.unsucceeded.insert(key.to_owned(), Waiting::NoResult);
        self.without_result += 1;
        replaces
    }

    /// Notes the result of an object that has been [found](Self::found).
    pub fn reconciled(&mut self, key: &str, result: &ReconcileResult, now: Timestamp) {
        let Some(waiting) = self.unsucceeded.get_mut(key) else { return };
        let is_first = *waiting == Waiting::NoResult;
        self.without_result -= usize::from(is_first);
        match result {
            ReconcileResult::Failed(error) => *waiting = Waiting::Failed(error.clone()),
            ReconcileResult::AwaitChange if is_first => {
                *waiting = Waiting::MayAddFinalizer(after(now, FINALIZER_SHOWS_WITHIN))
            }
            ReconcileResult::AwaitChange | ReconcileResult::Requeue => drop(self.unsucceeded.remove(key)),
        }
    }

    /// Notes an object that is no longer in the store. Returns whether it was known.
    fn forget(&mut self, key: &str) -> bool {
        self.without_result -= usize::from(self.unsucceeded.remove(key) == Some(Waiting::NoResult));
        self.known.remove(key).is_some()
    }

    /// Takes in all that the store has. Returns the keys whose object is gone or replaced.
    pub fn scan<'a>(
        &mut self,
        store: impl Iterator<Item = (String, ObjectVersion<'a>)>,
        now: Timestamp,
    ) -> Vec<String> {
        self.scans += 1;
        let mut ended: Vec<_> =
            store.filter_map(|(key, object)| self.found(&key, object, now).then_some(key)).collect();
        let gone = self.known.iter().filter(|(_, known)| known.scan != self.scans);
        for key in gone.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.forget(&key);
            ended.push(key);
        }
        ended
    }

    /// Whether the store had the object when it was last looked at.
    pub fn contains(&self, key: &str) -> bool {
        self.known.contains_key(key)
    }

    /// How many objects there are.
    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// Whether each object has had a result.
    pub fn all_have_results(&self) -> bool {
        self.without_result == 0
    }

    /// Whether each object has succeeded once.
    pub fn all_have_succeeded(&self) -> bool {
        self.unsucceeded.is_empty()
    }

    /// The findings that hold back the first Available and the version, while an object has yet to succeed. The merge
    /// drops them outside an install or an upgrade.
    pub fn hold(&self, kind: &str) -> Vec<Finding> {
        if self.all_have_succeeded() {
            return Vec::new();
        }
        let first_error = self.unsucceeded.values().find_map(|waiting| match waiting {
            Waiting::Failed(error) => Some(error),
            _ => None,
        });
        let names = text::list(self.unsucceeded.keys(), MOST_NAMED);
        let message = match first_error {
            None => format!("waiting for a reconcile of {kind} {names}"),
            Some(error) if self.unsucceeded.len() == 1 => format!("waiting for a retry of {error}"),
            Some(error) => format!("waiting for a reconcile of {kind} {names} to succeed; {error}"),
        };
        [(Impact::Startup, Reason::Startup), (Impact::Waiting, Reason::Deploying)]
            .map(|(impact, reason)| Finding::new(impact, reason, &message))
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn version(uid: &str, finalizers: usize) -> ObjectVersion<'_> {
        ObjectVersion { uid, generation: 1, resource_version: "1", finalizers }
    }

    fn scan(results: &mut ObjectResults, store: &[(&str, &'static str)]) -> Vec<String> {
        let mut ended =
            results.scan(store.iter().map(|(key, uid)| ((*key).to_owned(), version(uid, 0))), NOW);
        ended.sort();
        ended
    }

    fn hold(results: &ObjectResults) -> Option<String> {
        results.hold("Order").pop().map(|finding| finding.message)
    }

    #[test]
    fn an_object_holds_until_its_first_success_and_never_again() {
        let mut results = ObjectResults::default();
        scan(&mut results, &[("a", "1"), ("b", "2")]);
        assert_eq!(hold(&results).unwrap(), "waiting for a reconcile of Order a, b");
        results.reconciled("a", &ReconcileResult::Failed("Order a: no stock".into()), NOW);
        assert!(!results.all_have_results());
        results.reconciled("b", &ReconcileResult::Requeue, NOW);
        assert!(results.all_have_results());
        assert_eq!(hold(&results).unwrap(), "waiting for a retry of Order a: no stock");
        results.reconciled("a", &ReconcileResult::Requeue, NOW);
        results.reconciled("a", &ReconcileResult::Failed("Order a: no stock".into()), NOW);
        assert_eq!(hold(&results), None);
    }

    #[test]
    fn a_first_reconcile_that_added_a_finalizer_is_no_success() {
        for (finalizers, has_succeeded) in [(0, true), (1, false)] {
            let mut results = ObjectResults::default();
            results.found("a", version("1", 0), NOW);
            results.reconciled("a", &ReconcileResult::AwaitChange, NOW);
            results.found("a", version("1", 0), NOW);
            assert!(results.all_have_results() && !results.all_have_succeeded());
            results.found("a", version("1", finalizers), after(NOW, Duration::from_secs(1)));
            assert_eq!(results.all_have_succeeded(), has_succeeded);
            results.reconciled("a", &ReconcileResult::AwaitChange, NOW);
            assert!(results.all_have_succeeded());
        }
    }

    #[test]
    fn a_scan_ends_what_is_gone_or_replaced() {
        let mut results = ObjectResults::default();
        scan(&mut results, &[("gone", "1"), ("kept", "2"), ("replaced", "3"), ("unseen", "4")]);
        ["gone", "kept", "replaced"]
            .into_iter()
            .for_each(|key| results.reconciled(key, &ReconcileResult::Requeue, NOW));
        assert_eq!(scan(&mut results, &[("kept", "2"), ("replaced", "5")]), ["gone", "replaced", "unseen"]);
        assert_eq!(hold(&results).unwrap(), "waiting for a reconcile of Order replaced");
        results.reconciled("replaced", &ReconcileResult::Requeue, NOW);
        assert!(results.all_have_results() && results.count() == 2);
    }
}
