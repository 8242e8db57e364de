//! The workload reconcilers: three sources, one implementation.

mod pods;
mod read;
mod reconciler;

use std::fmt;
use std::sync::Arc;

use costatus_api::WorkloadKind;
use costatus_core::selector::Selector;
use costatus_core::workload::{Applied, Expected, Pick};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
pub(crate) use reconciler::reconcile;

use crate::error::Error;
use crate::shared::{Amendment, Shared};

/// Tells one kind's reconciler which workloads to judge. The reconciler goes on if this is dropped.
#[derive(Clone)]
pub struct Workloads {
    shared: Arc<Shared>,
    kind: WorkloadKind,
}

impl Workloads {
    pub(crate) fn new(shared: Arc<Shared>, kind: WorkloadKind) -> Self {
        Self { shared, kind }
    }

    /// Replaces the list of workloads that should exist.
    ///
    /// If you deploy them yourself, call this after your apply and use [`Workload::applied`]. Otherwise the
    /// old workloads, healthy as they are, would release the new version.
    pub fn expect(&self, workloads: impl IntoIterator<Item = Workload>) {
        let expected: Vec<_> = workloads.into_iter().map(|workload| workload.0).collect();
        self.shared.amend_goal(|_| {}, Amendment::Workloads(self.kind, expected));
    }
}

impl fmt::Debug for Workloads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workloads").field(&self.kind).finish()
    }
}

/// A workload that should exist.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Workload(pub(crate) Expected);

/// For workloads that the rules in `costatus-core` have read from an OperatorConfig.
impl From<Expected> for Workload {
    fn from(expected: Expected) -> Self {
        Self(expected)
    }
}

impl Workload {
    /// The workload of that name.
    pub fn named(namespace: &str, name: &str) -> Self {
        Self(Expected::new(namespace, Pick::Name(name.to_owned())))
    }

    /// All the workloads whose own labels match. If there are none, that is a missing workload.
    pub fn matching(namespace: &str, selector: &LabelSelector) -> Result<Self, Error> {
        let selector = Selector::new(selector).map_err(|error| Error::InvalidSelector(error.to_string()))?;
        Ok(Self(Expected::new(namespace, Pick::Labels(selector))))
    }

    /// The workload that your apply returned. It counts only once it has been seen at that generation.
    pub fn applied(reply: &ObjectMeta) -> Self {
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let applied = reply.uid.clone().map(|uid| Applied {
            uid,
            generation: reply.generation.unwrap_or(0),
            written: false,
            checks_edits: false,
        });
        Self(Expected { applied, ..Self::named(&text(&reply.namespace), &text(&reply.name)).0 })
    }

    /// Makes it a missing workload if a [selector](Self::matching) matches fewer than `count`. The default is 1.
    pub fn min_count(mut self, count: std::num::NonZeroUsize) -> Self {
        self.0.min_count = count.get();
        self
    }

    /// Lets it make the component Progressing, but never Degraded or unavailable.
    pub fn non_critical(mut self) -> Self {
        self.0.critical = false;
        self
    }
}
