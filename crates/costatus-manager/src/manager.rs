//! Setting up a StatusManager, and running its tasks.

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{RelatedObject, WorkloadKind};
use costatus_core::Timeouts;
use costatus_core::selector::is_dns_name;
use costatus_core::status::{SourceState, StatusGoal, Target, is_source_name};
use costatus_core::workload::source_name;
use costatus_kube::{Watches, lock, supervise};
use futures::future::BoxFuture;
use jiff::Timestamp;
use kube::Client;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::actor::{Actor, Owner};
use crate::controls::Controls;
use crate::error::Error;
use crate::handle::Handle;
use crate::outputs::cluster_operator::ClusterOperatorStore;
use crate::reporter::Reporter;
use crate::shared::{ExternalSourceNames, Shared};
use crate::sources::external::ExternalSources;
use crate::sources::workloads::{self, Workloads};

/// Merges what its sources report into one ClusterOperator.
///
/// Register every source, then [`run`](Self::run) it. A source that has not reported keeps its stored
/// findings, and holds back the first Available and the version.
#[must_use = "nothing is written until it is run"]
pub struct StatusManager {
    shared: Arc<Shared>,
    watches: Watches,
    owner: Owner,
    tasks: Vec<BoxFuture<'static, ()>>,
}

impl StatusManager {
    /// A manager of the ClusterOperator `name`, which reports `version` once it has been rolled out.
    pub fn new(client: Client, name: &str, version: &str) -> Result<Self, Error> {
        if !is_dns_name(name, 253) {
            return Err(Error::InvalidName(name.to_owned()));
        }
        let manager = Self::owned_by(Watches::new(client), name, Owner::Library);
        let target = if version.is_empty() { Target::None } else { Target::Version(version.to_owned()) };
        manager.shared.set_goal(
            StatusGoal { target, related: Some(Vec::new()), ..StatusGoal::default() },
            Timeouts::default(),
            None,
        );
        Ok(manager)
    }

    /// A manager of the component that the config `name`, a cluster-scoped custom resource, describes. Many such
    /// managers can share `watches`.
    ///
    /// It has no goal until you [set one](Controls::set_goal). A user may have mistyped the name, so it takes over
    /// no ClusterOperator that exists, unless its owner annotation says `config/NAME`.
    pub fn for_config(watches: Watches, name: &str) -> Self {
        Self::owned_by(watches, name, Owner::Config)
    }

    fn owned_by(watches: Watches, name: &str, owner: Owner) -> Self {
        Self { shared: Shared::new(name, Arc::new(Timestamp::now)), watches, owner, tasks: Vec::new() }
    }

    /// Sets how long trouble may last before it is reported.
    pub fn with_timeouts(self, timeouts: Timeouts) -> Self {
        lock(&self.shared.inputs).timeouts = timeouts;
        self.shared.amend_goal(|_| {}, None);
        self
    }

    /// Sets what `oc adm inspect` collects. List namespaces, not each workload: a long list slows every write.
    pub fn with_related_objects(self, related: impl IntoIterator<Item = RelatedObject>) -> Self {
        let related = related.into_iter().collect();
        self.shared.amend_goal(|goal| goal.related = Some(related), None);
        self
    }

    /// Leaves out Failing, the copy of Degraded under its original name.
    pub fn without_failing(self) -> Self {
        lock(&self.shared.inputs).merge.without_failing = true;
        self
    }

    /// Calls `observer` for each [reconcile](Reporter::record_reconcile) with the name of the source, how long it
    /// took, and whether it succeeded.
    pub fn with_observer(self, observer: impl Fn(&str, Duration, bool) + Send + Sync + 'static) -> Self {
        lock(&self.shared.inputs).observer = Some(Arc::new(observer));
        self
    }

    /// Registers a source, which you run yourself.
    pub fn source(&mut self, name: &str) -> Result<Reporter, Error> {
        if !is_source_name(name) {
            return Err(Error::InvalidSource(name.to_owned()));
        }
        let sources = &mut lock(&self.shared.inputs).merge.sources;
        if sources.contains_key(name) {
            return Err(Error::DuplicateSource(name.to_owned()));
        }
        sources.insert(name.to_owned(), SourceState::default());
        Ok(Reporter::new(self.shared.clone(), name))
    }

    /// Registers a source, which the manager runs as a task of its own. If the task panics or returns an
    /// error, the source reports `InternalError` and is started again. If it returns `Ok`, its last report stands.
    pub fn supervise<F, E>(
        &mut self,
        name: &str,
        task: impl FnMut(Reporter) -> F + Send + 'static,
    ) -> Result<(), Error>
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Display + Send + 'static,
    {
        let reporter = self.source(name)?;
        self.tasks.push(Box::pin(reporter.supervise(task)));
        Ok(())
    }

    /// Adds the reconciler for one kind of workload, as the source `DaemonSets`, `Deployments` or
    /// `StatefulSets`. It is silent until it is told what to [`expect`](Workloads::expect).
    pub fn workloads(&mut self, kind: WorkloadKind) -> Result<Workloads, Error> {
        let (shared, watches) = (self.shared.clone(), self.watches.clone());
        self.supervise(&source_name(kind), move |reporter| {
            workloads::reconcile(kind, shared.clone(), watches.clone(), reporter)
        })?;
        lock(&self.shared.inputs).workload_sources.entry(kind).or_default();
        Ok(Workloads::new(self.shared.clone(), kind))
    }

    /// Runs `task`, which reads other programs' conditions and [sets](ExternalSources::set) them as sources. Until
    /// it first has, the stored sources stand and the version stays. It is restarted as a source's task is.
    pub fn supervise_external<F, E>(&mut self, mut task: impl FnMut(ExternalSources) -> F + Send + 'static)
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Display + Send + 'static,
    {
        lock(&self.shared.inputs).external_sources = ExternalSourceNames::Unknown;
        let (shared, sources) = (self.shared.clone(), ExternalSources(self.shared.clone()));
        let start = move || task(ExternalSources(shared.clone()));
        self.tasks
            .push(Box::pin(supervise("external sources", start, move |death| sources.task_died(death))));
    }

    /// A way to change the goal while the manager runs.
    pub fn controls(&self) -> Controls {
        Controls(self.shared.clone())
    }

    /// A way to read what has been published.
    pub fn handle(&self) -> Handle {
        Handle(self.shared.clone())
    }

    /// Runs the manager and its tasks until this future is dropped. Failed requests are retried, never returned.
    pub async fn run(self) -> Infallible {
        // The field is not `name`, which JSON logs use for the span's own name.
        let span = tracing::info_span!("status", component = self.shared.name);
        let mut tasks = JoinSet::new();
        for task in self.tasks {
            tasks.spawn(task.instrument(span.clone()));
        }
        let store = ClusterOperatorStore::new(&self.watches, &self.shared, self.owner);
        Actor::new(self.shared, store, self.owner).run().instrument(span).await
    }
}

impl fmt::Debug for StatusManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StatusManager").field("name", &self.shared.name).finish_non_exhaustive()
    }
}
