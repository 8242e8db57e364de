//! Which generation of an object a Controller's result is about.
//!
//! A result names the request that began the reconcile, and the reconcile read whatever the store had by then. So
//! the store's generation at the end may be too new: the spec may have been edited meanwhile. A result is known to be
//! about that generation in three cases:
//!
//! - The store has never had another.
//! - The request was made for a resourceVersion that already had it.
//! - The store already had it at the previous result. A Controller runs one reconcile of an object at a time.
//!
//! A new finalizer counts like an edit for a result that [awaits a change](Outcome::AwaitsChange), which may be that
//! of the reconcile that did nothing but add it.

use std::cmp::Ordering;

use super::ReconcileResult;
use crate::output::{Observer, Outcome, Reconciled};
use crate::resource_version;

/// One version of an object in the store.
#[derive(Clone, Copy, Debug)]
pub struct ObjectVersion<'a> {
    /// Its `metadata.uid`.
    pub uid: &'a str,
    /// Its `metadata.generation`.
    pub generation: i64,
    /// Its `metadata.resourceVersion`.
    pub resource_version: &'a str,
    /// How many finalizers it has.
    pub finalizers: usize,
}

/// Follows one object through a Controller's store and results.
#[derive(Debug, Default)]
pub struct GenerationTracker {
    /// `None` while the store does not have the object.
    present: Option<Generation>,
    was_ever_present: bool,
    last_result: Option<Reconciled>,
}

#[derive(Debug)]
struct Generation {
    uid: Box<str>,
    number: i64,
    finalizers: usize,
    /// The first that was seen with this generation and these finalizers.
    first_resource_version: String,
    certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Certainty {
    /// A reconcile of an earlier generation may still be running.
    JustEdited,
    /// The reconcile that added a finalizer may still be running.
    FinalizerAdded,
    /// There has been one result since, which may have been that reconcile's.
    OneUncertainResult,
    Certain,
}

impl GenerationTracker {
    /// Notes what the store has. Call it whenever the store may have changed, and before each result.
    pub fn stored(&mut self, object: Option<ObjectVersion>) {
        let Some(object) = object else {
            (self.present, self.last_result) = (None, None);
            return;
        };
        match &mut self.present {
            Some(known) if (&*known.uid, known.number) == (object.uid, object.generation) => {
                if object.finalizers > std::mem::replace(&mut known.finalizers, object.finalizers) {
                    object.resource_version.clone_into(&mut known.first_resource_version);
                    if known.certainty == Certainty::Certain {
                        known.certainty = Certainty::FinalizerAdded;
                    }
                }
            }
            present => {
                let is_edit = std::mem::replace(&mut self.was_ever_present, true);
                *present = Some(Generation {
                    uid: object.uid.into(),
                    number: object.generation,
                    finalizers: object.finalizers,
                    first_resource_version: object.resource_version.to_owned(),
                    certainty: if is_edit { Certainty::JustEdited } else { Certainty::Certain },
                });
            }
        }
    }

    /// Notes a result, and the resourceVersion in its request. One that an owned object caused has none.
    pub fn reconciled(&mut self, requested: Option<&str>, result: &ReconcileResult) {
        let Some(present) = &mut self.present else { return };
        let first = &present.first_resource_version;
        let was_requested = requested.is_some_and(|requested| {
            requested == first || resource_version::compare(requested, first) == Some(Ordering::Greater)
        });
        let may_be_earlier = match present.certainty {
            Certainty::JustEdited => true,
            Certainty::FinalizerAdded => *result == ReconcileResult::AwaitChange,
            Certainty::OneUncertainResult | Certainty::Certain => false,
        };
        if may_be_earlier && !was_requested {
            present.certainty = Certainty::OneUncertainResult;
            return;
        }
        present.certainty = Certainty::Certain;
        let outcome = match result {
            ReconcileResult::Requeue => Outcome::Succeeded,
            ReconcileResult::AwaitChange => Outcome::AwaitsChange { finalizers: present.finalizers },
            ReconcileResult::Failed(message) => Outcome::Failed(message.clone()),
        };
        self.last_result = Some(Reconciled { uid: present.uid.clone(), generation: present.number, outcome });
    }

    /// What is known for certain.
    pub fn observer(&self) -> Observer {
        match (&self.present, &self.last_result) {
            (None, _) => Observer::NotItsObject,
            (Some(present), _) if present.certainty == Certainty::OneUncertainResult => {
                Observer::Uncertain(present.number)
            }
            (Some(_), None) => Observer::Pending,
            (Some(_), Some(result)) => Observer::Reconciled(result.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store(tracker: &mut GenerationTracker, generation: i64, resource_version: &str) {
        tracker.stored(Some(ObjectVersion { uid: "u", generation, resource_version, finalizers: 0 }));
    }

    fn succeed(tracker: &mut GenerationTracker, requested: Option<&str>) -> Option<i64> {
        tracker.reconciled(requested, &ReconcileResult::Requeue);
        if let Observer::Reconciled(result) = tracker.observer() { Some(result.generation) } else { None }
    }

    #[test]
    fn a_reconcile_that_patches_its_own_object_is_still_about_its_generation() {
        let mut tracker = GenerationTracker::default();
        store(&mut tracker, 1, "9");
        assert_eq!(succeed(&mut tracker, None), Some(1));
        store(&mut tracker, 2, "10");
        store(&mut tracker, 2, "11");
        assert_eq!(succeed(&mut tracker, Some("10")), Some(2));
    }

    #[test]
    fn an_edit_during_a_reconcile_needs_the_next_result() {
        let mut tracker = GenerationTracker::default();
        store(&mut tracker, 1, "9");
        store(&mut tracker, 2, "10");
        assert_eq!((succeed(&mut tracker, Some("9")), tracker.observer()), (None, Observer::Uncertain(2)));
        // The Controller keeps an older request that is already waiting, and drops the edit's.
        assert_eq!(succeed(&mut tracker, None), Some(2));
    }

    #[test]
    fn each_further_edit_needs_a_result_of_its_own() {
        let mut tracker = GenerationTracker::default();
        store(&mut tracker, 1, "1");
        assert_eq!(succeed(&mut tracker, Some("1")), Some(1));
        store(&mut tracker, 2, "2");
        assert_eq!(succeed(&mut tracker, Some("1")), None);
        store(&mut tracker, 3, "3");
        assert_eq!(succeed(&mut tracker, Some("2")), None);
        assert_eq!(succeed(&mut tracker, Some("3")), Some(3));
    }

    #[test]
    fn the_result_of_adding_a_finalizer_is_never_taken_for_one_with_it() {
        for watch_is_first in [true, false] {
            let mut tracker = GenerationTracker::default();
            let finalized = ObjectVersion { uid: "u", generation: 1, resource_version: "2", finalizers: 1 };
            let result = |tracker: &mut GenerationTracker, requested| {
                tracker.reconciled(Some(requested), &ReconcileResult::AwaitChange);
                let outcome = Outcome::AwaitsChange { finalizers: 1 };
                matches!(tracker.observer(), Observer::Reconciled(result) if result.outcome == outcome)
            };
            store(&mut tracker, 1, "1");
            if watch_is_first {
                tracker.stored(Some(finalized));
            }
            assert!(!result(&mut tracker, "1"));
            tracker.stored(Some(finalized));
            assert!(result(&mut tracker, "2"));
        }
    }

    #[test]
    fn a_result_about_a_deleted_object_says_nothing_of_its_successor() {
        let mut tracker = GenerationTracker::default();
        store(&mut tracker, 1, "1");
        tracker.stored(None);
        assert_eq!(tracker.observer(), Observer::NotItsObject);
        tracker.stored(Some(ObjectVersion {
            uid: "other",
            generation: 1,
            resource_version: "5",
            finalizers: 0,
        }));
        assert_eq!(succeed(&mut tracker, Some("1")), None);
    }
}
