//! Setting up a StatusManager, and running its tasks.

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{RelatedObject, WorkloadKind};
use costatus_core::lease::LeaseName;
use costatus_core::status::{SourceState, StatusGoal, is_source_name};
use costatus_core::workload::source_name;
use costatus_core::{Timeouts, resource};
use costatus_kube::{Watches, lock, supervise};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all, maybe_done};
use jiff::Timestamp;
use kube::Client;
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::controls::{Controls, target};
use crate::error::Error;
use crate::generations::Generations;
use crate::handle::Handle;
use crate::monitor::Monitor;
use crate::outputs::cluster_operator::Owner;
use crate::outputs::{Output, Outputs};
use crate::reporter::Reporter;
use crate::shared::{Amendment, Clock, ExternalSourceNames, Shared};
use crate::sources::external::ExternalSources;
use crate::sources::resources;
use crate::sources::workloads::{self, Workloads};

/// How long a manager that is stopping tries to write its last reports.
const LAST_WRITE_WITHIN: Duration = Duration::from_secs(5);

/// Merges what its sources report into one status, and writes that to its [outputs](Output).
///
/// Register every source, then [`run`](Self::run) it. A source that has not reported keeps its stored
/// findings, and holds back the first Available and the version.
#[must_use = "nothing is written until it is run"]
pub struct StatusManager {
    shared: Arc<Shared>,
    watches: Watches,
    outputs: Outputs,
    tasks: Vec<BoxFuture<'static, ()>>,
}

impl StatusManager {
    /// A manager of the ClusterOperator `name`, which reports `version` once it has been rolled out.
    pub fn new(client: Client, name: &str, version: &str) -> Result<Self, Error> {
        Self::for_output(client, Output::cluster_operator(name), version)
    }

    /// A manager that writes to `output`, and reports `version` once it has been rolled out. An empty version means
    /// that there is none.
    pub fn for_output(client: Client, output: Output, version: &str) -> Result<Self, Error> {
        let clock = Arc::new(Timestamp::now);
        Self::with_version(Watches::new(client), output.name(), version, clock).with_output(output)
    }

    /// A manager of the component that the config `name`, a cluster-scoped custom resource, describes. Many such
    /// managers can share `watches`.
    ///
    /// It has no goal until you [set one](Controls::set_goal). A user may have mistyped the name, so it takes over
    /// no ClusterOperator that exists, unless its owner annotation says `config/NAME`.
    pub fn for_config(watches: Watches, name: &str) -> Self {
        let shared = Shared::new(name, Arc::new(Timestamp::now), &watches);
        let mut manager = Self { shared, watches, outputs: Outputs::of(Owner::Config), tasks: Vec::new() };
        manager.add_output(Output::cluster_operator(name));
        manager
    }

    pub(crate) fn with_version(watches: Watches, name: &str, version: &str, clock: Clock) -> Self {
        let shared = Shared::new(name, clock, &watches);
        let goal = StatusGoal { target: target(version), related: Some(Vec::new()), ..StatusGoal::default() };
        shared.set_goal(goal, Timeouts::default(), None, None);
        Self { shared, watches, outputs: Outputs::of(Owner::Library), tasks: Vec::new() }
    }

    /// Writes the status to `output` as well. It takes the place of an earlier output of the same sort.
    pub fn with_output(mut self, output: Output) -> Result<Self, Error> {
        output.validate()?;
        self.add_output(output);
        Ok(self)
    }

    pub(crate) fn add_output(&mut self, output: Output) {
        self.outputs.add(output, &mut lock(&self.shared.inputs));
    }

    /// Sets how long trouble may last before it is reported.
    pub fn with_timeouts(self, timeouts: Timeouts) -> Self {
        lock(&self.shared.inputs).timeouts = timeouts;
        self.shared.amend_goal(|_| {}, Amendment::None);
        self
    }

    /// Sets what `oc adm inspect` collects. List namespaces, not each workload: a long list slows every write.
    pub fn with_related_objects(self, related: impl IntoIterator<Item = RelatedObject>) -> Self {
        self.controls().set_related_objects(related);
        self
    }

    /// Sets the versions that the operands are to reach, by name. They are published when the version is.
    pub fn with_operand_versions(
        self,
        versions: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.controls().set_operand_versions(versions);
        self
    }

    /// Has `monitor` cover this manager for as long as it runs.
    pub fn with_monitor(self, monitor: &Monitor) -> Self {
        lock(&self.shared.inputs).monitor = Some(monitor.clone());
        self
    }

    /// Names the Lease of the [`Election`](crate::Election) that this manager runs under. `costatus status` and
    /// `costatus wait` then notice when no replica leads, so that the status may be stale.
    pub fn with_lease(self, namespace: &str, name: &str) -> Self {
        let lease = LeaseName { namespace: namespace.to_owned(), name: name.to_owned() };
        lock(&self.shared.inputs).merge.lease = Some(lease);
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
        lock(&self.shared.inputs).on_reconcile = Some(Arc::new(observer));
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

    /// Adds the source `Resources`, which judges objects of any other kind. It is silent until it is
    /// [told which](Controls::set_resources).
    pub fn resources(&mut self) -> Result<(), Error> {
        let (shared, watches) = (self.shared.clone(), self.watches.clone());
        self.supervise(resource::SOURCE, move |reporter| {
            resources::reconcile(shared.clone(), watches.clone(), reporter)
        })?;
        lock(&self.shared.inputs).resource_source.get_or_insert_default();
        Ok(())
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

    /// Registers a loop of your own as one that acts on the spec of the [object](Output::conditions) that gets the
    /// status. That object's `observedGeneration` and Ready then wait for its results.
    pub fn generations(&mut self) -> Generations {
        Generations::new(self.shared.clone())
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
        self.run_until(std::future::pending()).await
    }

    /// Runs the manager beside `work`, which is usually your Controllers. When `work` ends, this writes the last
    /// reports, for 5 seconds at most, and returns its output. The sources that ended with it are no failure.
    pub async fn run_until<T>(self, work: impl Future<Output = T>) -> T {
        let Self { shared, watches, outputs, tasks } = self;
        // The field is not `name`, which JSON logs use for the span's own name.
        let span = tracing::info_span!("status", component = shared.name);
        let monitor = lock(&shared.inputs).monitor.clone();
        let _monitored = monitor.map(|monitor| monitor.cover(Some(Handle(shared.clone())), &watches));
        let mut running = JoinSet::new();
        for task in tasks {
            running.spawn(task.instrument(span.clone()));
        }
        let actors = span.in_scope(|| outputs.actors(&shared, &watches));
        let mut actors = pin!(maybe_done(join_all(actors).instrument(span.clone())));
        // The actors end only when they are told to, or at once if the only output is off.
        let writing = (&mut actors).then(|()| std::future::pending());
        let output = tokio::select! {
            output = work => output,
            never = writing => never,
        };
        shared.begin_shutdown();
        shared.update(|inputs, _| !std::mem::replace(&mut inputs.is_stopping, true));
        if tokio::time::timeout(LAST_WRITE_WITHIN, actors).await.is_err() {
            span.in_scope(|| tracing::warn!("the last reports could not be written in time"));
        }
        output
    }
}

impl fmt::Debug for StatusManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StatusManager").field("name", &self.shared.name).finish_non_exhaustive()
    }
}
