//! Who acts on the spec of the object that gets the status, and which generation each has reconciled.

use std::fmt::{self, Display};
use std::sync::Arc;

use costatus_core::output::{Observer, Outcome, Reconciled};
use costatus_core::text;
use costatus_kube::lock;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::DynamicObject;
use kube::core::GroupVersionKind;
use kube::runtime::reflector::ObjectRef;

use crate::shared::Shared;

/// The longest error message of a reconcile that is kept.
pub(crate) const ERROR_LIMIT: usize = 1024;

/// Says which generation of the [object](crate::Output::conditions) a loop of your own has reconciled. A Controller
/// that is a [source](crate::StatusManager::controller) needs none.
///
/// After each reconcile, first report its findings, and then call one of these methods with the metadata of the
/// object as the reconcile read it. `observedGeneration` moves once every source has reported too.
#[derive(Clone)]
pub struct Generations {
    shared: Arc<Shared>,
    slot: usize,
}

impl Generations {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let slot = lock(&shared.inputs).observers.add(None);
        Self { shared, slot }
    }

    /// The reconcile did all that the spec asks. Only then can the object be Ready for this generation.
    pub fn succeeded(&self, object: &ObjectMeta) {
        self.record(object, Outcome::Succeeded);
    }

    /// The reconcile failed. Until this generation has succeeded once, the object is Reconciling and not Ready, with
    /// `cause` as the message. This is no finding: report one to make it Stalled.
    pub fn failed(&self, object: &ObjectMeta, cause: impl Display) {
        self.record(object, Outcome::Failed(text::foreign(&cause.to_string(), ERROR_LIMIT)));
    }

    /// The reconcile did a part, and the rest is being retried. The generation is observed only once a later reconcile
    /// has succeeded, or the component is Degraded.
    pub fn incomplete(&self, object: &ObjectMeta) {
        self.record(object, Outcome::Incomplete);
    }

    fn record(&self, object: &ObjectMeta, outcome: Outcome) {
        let uid = object.uid.as_deref().unwrap_or_default().into();
        let result = Reconciled { uid, generation: object.generation.unwrap_or(0), outcome };
        self.shared.update(|inputs, now| inputs.observe(self.slot, Observer::Reconciled(result), now));
    }
}

impl fmt::Debug for Generations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Generations").field(&self.shared.name).finish()
    }
}

/// A slot for each Controller and each [`Generations`].
#[derive(Default)]
pub(crate) struct Observers {
    /// The object that gets the status.
    pub object: Option<Box<ObjectRef<DynamicObject>>>,
    /// A Controller's slot has its kind, and counts only if that is the object's.
    slots: Vec<(Option<GroupVersionKind>, Observer)>,
    results: u64,
}

impl Observers {
    pub fn add(&mut self, kind: Option<GroupVersionKind>) -> usize {
        self.slots.push((kind, Observer::Pending));
        self.slots.len() - 1
    }

    pub fn set(&mut self, slot: usize, observer: Observer) {
        if let Some((_, known)) = self.slots.get_mut(slot) {
            *known = observer;
        }
        self.results += 1;
    }

    /// The object that gets the status, if it is of `kind`, in any version.
    pub fn object_of(&self, kind: &GroupVersionKind) -> Option<&ObjectRef<DynamicObject>> {
        self.object.as_deref().filter(|it| (&it.dyntype.group, &it.dyntype.kind) == (&kind.group, &kind.kind))
    }

    pub fn of_the_object(&self) -> Vec<Observer> {
        let counts = |kind: &Option<_>| kind.as_ref().is_none_or(|kind| self.object_of(kind).is_some());
        self.slots.iter().filter(|(kind, _)| counts(kind)).map(|(_, observer)| observer.clone()).collect()
    }

    /// How many times a slot has been set.
    pub fn results(&self) -> u64 {
        self.results
    }
}
