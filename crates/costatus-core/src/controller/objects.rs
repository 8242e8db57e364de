//! What has become of each object in a Controller's store, and which of them hold back an install or an upgrade.

use std::collections::{BTreeMap, HashMap};

use crate::{Finding, Impact, Reason, text};

/// The object of the findings that [`ObjectResults::hold`] gives. No Kubernetes object of a custom kind has that name.
pub const HOLD: &str = "(objects)";
const MOST_NAMED: usize = 3;

/// The objects of one Controller, by `namespace/name` or `name`.
#[derive(Debug, Default)]
pub struct ObjectResults {
    known: HashMap<String, Known>,
    /// Those that have not succeeded in this process, each with its last error if it has had one.
    unsucceeded: BTreeMap<String, Option<String>>,
    /// How many of those have had no result.
    without_result: usize,
    scans: u64,
}

#[derive(Debug)]
struct Known {
    uid: Box<str>,
    /// The last scan that found it in the store.
    scan: u64,
}

impl ObjectResults {
    /// Notes an object that the store has now. Returns true if it replaces another one of that name, whose findings
    /// must then be cleared.
    pub fn found(&mut self, key: &str, uid: &str) -> bool {
        if let Some(known) = self.known.get_mut(key).filter(|known| *known.uid == *uid) {
            known.scan = self.scans;
            return false;
        }
        let replaces = self.forget(key);
        self.known.insert(key.to_owned(), Known { uid: uid.into(), scan: self.scans });
        self.unsucceeded.insert(key.to_owned(), None);
        self.without_result += 1;
        replaces
    }

    /// Notes the result of an object that has been [found](Self::found): its error, or `None` for a success.
    pub fn reconciled(&mut self, key: &str, error: Option<&str>) {
        let Some(last_error) = self.unsucceeded.get_mut(key) else { return };
        self.without_result -= usize::from(last_error.is_none());
        match error {
            Some(error) => *last_error = Some(error.to_owned()),
            None => drop(self.unsucceeded.remove(key)),
        }
    }

    /// Notes an object that is no longer in the store. Returns whether it was known.
    pub fn forget(&mut self, key: &str) -> bool {
        self.without_result -= usize::from(self.unsucceeded.remove(key) == Some(None));
        self.known.remove(key).is_some()
    }

    /// Takes in the key and UID of all that the store has. Returns the keys whose object is gone or replaced.
    pub fn scan<'a>(&mut self, store: impl Iterator<Item = (String, &'a str)>) -> Vec<String> {
        self.scans += 1;
        let mut ended: Vec<_> = store.filter_map(|(key, uid)| self.found(&key, uid).then_some(key)).collect();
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
        let first_error = self.unsucceeded.values().flatten().next().map_or("", String::as_str);
        let names = text::list(self.unsucceeded.keys(), MOST_NAMED);
        let message = match first_error {
            "" => format!("waiting for a reconcile of {kind} {names}"),
            error if self.unsucceeded.len() == 1 => format!("waiting for a retry of {error}"),
            error => format!("waiting for a reconcile of {kind} {names} to succeed; {error}"),
        };
        [(Impact::Startup, Reason::Startup), (Impact::Waiting, Reason::Deploying)]
            .map(|(impact, reason)| Finding::new(impact, reason, &message))
            .into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(results: &mut ObjectResults, store: &[(&str, &'static str)]) -> Vec<String> {
        let mut ended = results.scan(store.iter().map(|(key, uid)| ((*key).to_owned(), *uid)));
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
        results.reconciled("a", Some("Order a: no stock"));
        assert!(!results.all_have_results());
        results.reconciled("b", None);
        assert!(results.all_have_results());
        assert_eq!(hold(&results).unwrap(), "waiting for a retry of Order a: no stock");
        results.reconciled("a", None);
        results.reconciled("a", Some("Order a: no stock"));
        assert_eq!(hold(&results), None);
    }

    #[test]
    fn a_scan_ends_what_is_gone_or_replaced() {
        let mut results = ObjectResults::default();
        scan(&mut results, &[("gone", "1"), ("kept", "2"), ("replaced", "3"), ("unseen", "4")]);
        ["gone", "kept", "replaced"].into_iter().for_each(|key| results.reconciled(key, None));
        assert_eq!(scan(&mut results, &[("kept", "2"), ("replaced", "5")]), ["gone", "replaced", "unseen"]);
        assert_eq!(hold(&results).unwrap(), "waiting for a reconcile of Order replaced");
        results.reconciled("replaced", None);
        assert!(results.all_have_results() && results.count() == 2);
    }
}
