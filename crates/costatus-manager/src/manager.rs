//! Setting up a StatusManager, and running its tasks.

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::sync::Arc;

use costatus_api::{OperatorCondition, RelatedObject, WorkloadKind};
use costatus_core::Timeouts;
use costatus_core::selector::is_dns_name;
use costatus_core::status::{Goal, Target, Voice, is_source_name};
use costatus_core::workload::source_name;
use futures::future::BoxFuture;
use jiff::Timestamp;
use kube::Client;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::actor::{Actor, ClusterStore, Owner};
use crate::board::{Board, lock};
use crate::reporter::Reporter;
use crate::watch::Watches;
use crate::workloads::{self, Workloads};

/// A mistake in setting up.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name can't be that of a Kubernetes object.
    #[error("{0:?} is not a valid object name: use lower-case letters, digits, '-' and '.'")]
    InvalidName(String),
    /// The name can't be that of a source.
    #[error("{0:?} is not a valid source name: use CamelCase, and at most 64 characters")]
    InvalidSource(String),
    /// Two sources can't share a voice.
    #[error("there is already a source named {0}")]
    DuplicateSource(String),
    /// The label selector breaks a rule.
    #[error("invalid selector: {0}")]
    InvalidSelector(String),
}

/// Merges what its sources report into one ClusterOperator.
///
/// Register every source, then [`run`](Self::run) it. A source that has not reported keeps its stored
/// findings, and holds back the first Available and the version.
#[must_use = "nothing is written until it is run"]
pub struct StatusManager {
    board: Arc<Board>,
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
        manager.board.plan(
            Goal { target, related: Some(Vec::new()), ..Goal::default() },
            Timeouts::default(),
            None,
        );
        Ok(manager)
    }

    #[doc(hidden)]
    pub fn for_config(watches: Watches, name: &str) -> Self {
        Self::owned_by(watches, name, Owner::Config)
    }

    fn owned_by(watches: Watches, name: &str, owner: Owner) -> Self {
        Self { board: Board::new(name, Arc::new(Timestamp::now)), watches, owner, tasks: Vec::new() }
    }

    #[doc(hidden)]
    pub fn board(&self) -> Arc<Board> {
        self.board.clone()
    }

    /// Sets how long trouble may last before it is reported.
    pub fn with_timeouts(self, timeouts: Timeouts) -> Self {
        lock(&self.board.desk).timeouts = timeouts;
        self.board.amend(|_| {}, None);
        self
    }

    /// Sets what `oc adm inspect` collects. List namespaces, not each workload: a long list slows every write.
    pub fn with_related_objects(self, related: impl IntoIterator<Item = RelatedObject>) -> Self {
        let related = related.into_iter().collect();
        self.board.amend(|goal| goal.related = Some(related), None);
        self
    }

    /// Leaves out Failing, the copy of Degraded under its original name.
    pub fn without_failing(self) -> Self {
        lock(&self.board.desk).inputs.without_failing = true;
        self
    }

    /// Registers a source, which you run yourself.
    pub fn source(&mut self, name: &str) -> Result<Reporter, Error> {
        if !is_source_name(name) {
            return Err(Error::InvalidSource(name.to_owned()));
        }
        let sources = &mut lock(&self.board.desk).inputs.sources;
        if sources.contains_key(name) {
            return Err(Error::DuplicateSource(name.to_owned()));
        }
        sources.insert(name.to_owned(), Voice::default());
        Ok(Reporter::new(self.board.clone(), name))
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
        let (board, watches) = (self.board.clone(), self.watches.clone());
        self.supervise(&source_name(kind), move |reporter| {
            workloads::reconcile(kind, board.clone(), watches.clone(), reporter)
        })?;
        lock(&self.board.desk).plans.entry(kind).or_default();
        Ok(Workloads::new(self.board.clone(), kind))
    }

    /// A way to read what has been published.
    pub fn handle(&self) -> Handle {
        Handle(self.board.clone())
    }

    /// Runs the manager and its tasks until this future is dropped. Failed requests are retried, never returned.
    pub async fn run(self) -> Infallible {
        let span = tracing::info_span!("status", name = self.board.name);
        let mut tasks = JoinSet::new();
        for task in self.tasks {
            tasks.spawn(task.instrument(span.clone()));
        }
        let store = ClusterStore::new(&self.watches, &self.board, self.owner);
        Actor::new(self.board, store, self.owner).run().instrument(span).await
    }
}

/// Reads what a [`StatusManager`] has published, for probes and metrics.
#[derive(Clone)]
pub struct Handle(Arc<Board>);

impl Handle {
    /// The conditions that are stored in the cluster. Empty until they have been read or written.
    pub fn conditions(&self) -> Vec<OperatorCondition> {
        self.0.snapshot().state.map(|state| state.conditions.clone()).unwrap_or_default()
    }

    /// The version that is stored in the cluster.
    pub fn version(&self) -> Option<String> {
        self.0.snapshot().state?.ledger.version.clone()
    }

    /// False if the manager is stuck or has stopped. It stays true while the API server is down, so it suits
    /// a liveness probe.
    pub fn is_responsive(&self) -> bool {
        self.0.is_responsive()
    }
}

impl fmt::Debug for StatusManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StatusManager").field("name", &self.board.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.0.name).finish()
    }
}
