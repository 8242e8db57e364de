//! One reconcile of an OperatorConfig. Each step asks the planner, carries out the answer and hands back the outcome.

use std::time::Instant;

use costatus_api::{ClusterOperator, NetworkSpec};
use costatus_apply::ObjectApi;
use costatus_bundle::files::{self, Fault};
use costatus_core::Impact;
use costatus_core::config::{OPERATOR_CONFIG_SOURCE, Record};
use costatus_core::plan::{
    self, Apply, ApplyFailure, ApplyOutcome, Candidate, Cause, ClusterOperatorOwner, ConfigChange,
    CurrentConfig, DiscoveredKinds, History, Lifecycle, LiveMetadata, Placement, PlacementError, Plan,
    PrunePrecondition, Prunes, PublishedRevisions, Refusal, Rendered,
};
use costatus_kube::discovery::discover;
use costatus_kube::{ApiError, Lane, Wake};
use costatus_manager::{Goal, Ownership, Published, Reporter};
use kube::api::PropagationPolicy;
use kube::core::ApiResource;

use super::pending_events::PendingEvents;
use super::renderer::Renderer;
use super::schedule::{Ending, ReconcileInputs};
use crate::config_watch::Config;
use crate::execute::{Applier, DriftWatch, Error, NotSynced, Pruner, RecordStore, cause_of};
use crate::outputs::events::Events;
use crate::shared::{ClusterConfigInForce, Component, WantedNetwork};

/// What lasts from one reconcile of a config to the next.
pub(super) struct Reconciler<'a> {
    component: &'a Component,
    reporter: &'a Reporter,
    records: RecordStore,
    renderer: Renderer,
    kinds: DiscoveredKinds<ApiError>,
    drift: DriftWatch,
    applier: Applier<'a>,
    pruner: Pruner<'a>,
    events: Events<'a>,
    pending_events: PendingEvents,
    history: History,
    /// Whether `history` has taken in what the previous process left.
    has_resumed: bool,
    /// What the last reconcile's prunes depend on.
    prune_precondition: Option<PrunePrecondition>,
}

/// Why the current config is not put in force.
enum NotAccepted {
    Refused(Refusal),
    /// It could not be looked at, which is not its fault.
    Shortage(files::Error),
}

impl From<Refusal> for NotAccepted {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl<'a> Reconciler<'a> {
    pub fn new(component: &'a Component, reporter: &'a Reporter, wake: &Wake) -> Self {
        Self {
            component,
            reporter,
            records: RecordStore::new(component, wake),
            renderer: Renderer::new(component, wake),
            kinds: DiscoveredKinds::default(),
            drift: DriftWatch::new(component.context.watches.clone(), wake.clone()),
            applier: Applier::new(component, wake),
            pruner: Pruner::new(component, wake),
            events: Events::new(component),
            pending_events: PendingEvents::default(),
            history: History::default(),
            has_resumed: false,
            prune_precondition: None,
        }
    }

    /// Makes the cluster match the config, as far as that is allowed, and reports how far that is.
    pub async fn reconcile(&mut self, inputs: &ReconcileInputs) -> Result<Ending, Error> {
        self.applier.drop_queued();
        self.pruner.drop_queued();
        let config = current_config(&self.component.name, inputs.config.as_deref());
        let owner = owner(&inputs.ownership);
        let record = if owner == ClusterOperatorOwner::ThisConfig {
            self.records.load().await?
        } else {
            Record::default()
        };

        // 1. Lifecycle
        match plan::lifecycle(owner, &config, &record) {
            Lifecycle::Reconcile => self.resume_once(&record),
            Lifecycle::StandBy => {
                self.stop_applying();
                return Ok(Ending::Complete);
            }
            Lifecycle::Stop => return Ok(Ending::Finished),
            Lifecycle::DeleteRecord => return self.delete_record().await,
            Lifecycle::DeleteClusterOperatorAndRecord => {
                self.component.share.run(Lane::Status, || delete_cluster_operator(self.component)).await?;
                return self.delete_record().await;
            }
        }

        // 2. Acceptance, once the ClusterConfig source has validated the Network that this config names.
        let wanted = WantedNetwork(config.network_name(&record));
        self.component.network_wanted.send_if_modified(|known| known.replace(wanted.clone()) != *known);
        let Some(network) = inputs.network.as_ref().filter(|network| network.wanted == wanted) else {
            return Ok(Ending::Complete);
        };
        self.renderer.follow(&config, &record).await?;
        let acceptance = match self.accept(&config, &record, network.values.as_ref()).await {
            Ok(change) => Ok(change),
            Err(NotAccepted::Refused(refusal)) => Err(refusal),
            Err(NotAccepted::Shortage(error)) => return Err(Error::Shortage(error)),
        };
        let changed_fields =
            acceptance.as_ref().map(|change| change.changed_fields.clone()).unwrap_or_default();
        let is_new = !changed_fields.is_empty();
        self.pending_events.changed_fields.extend(changed_fields);
        let mut plan = Plan::new(&config, record, acceptance);

        // 3. Apply
        if let Some(in_force) = plan.config_to_apply() {
            match self.renderer.in_force(in_force, &config).await? {
                Err(why) => plan.suspend(why),
                Ok(rendered) => match self.place(&rendered).await {
                    Err(error) => plan.reject_placement(error),
                    Ok(placement) => {
                        let applies = plan.applies(&rendered, &placement);
                        // Each object is listed before it exists, so that a kill at any point leaks nothing.
                        self.records.save(plan.record()).await?;
                        if is_new && !placement.is_empty() {
                            self.announce(&plan);
                        }
                        self.apply(&mut plan, &placement, &applies).await?;
                    }
                },
            }
        }
        if !plan.has_applied() {
            self.stop_applying();
        }
        self.records.save(plan.record()).await?;
        let revision = self.set_expectations(&plan);

        // 4. Prune
        let revision = self.prune(&mut plan, revision).await?;

        // 5. Report
        self.report(&plan, revision, inputs.config.as_deref()).await;
        Ok(if plan.needs_retry() { Ending::Incomplete } else { Ending::Complete })
    }

    fn stop_applying(&mut self) {
        self.drift.stop();
        self.applier.forget_results();
    }

    /// Takes in what the previous process left, in the first reconcile that has read the record.
    fn resume_once(&mut self, record: &Record) {
        if std::mem::replace(&mut self.has_resumed, true) {
            return;
        }
        self.history = History::new(record);
        let published = self.component.status.published();
        let ours = published.findings().filter(|finding| finding.source == OPERATOR_CONFIG_SOURCE);
        for failure in ours.filter(|finding| finding.impact == Impact::Degraded) {
            self.history.resume_failure(
                failure.object,
                failure.message,
                failure.counts_at.is_none(),
                Instant::now(),
            );
        }
    }

    async fn delete_record(&mut self) -> Result<Ending, Error> {
        self.records.delete().await?;
        Ok(Ending::Finished)
    }

    /// Renders the current config if the planner needs that, to learn whether the config may be put in force.
    async fn accept(
        &mut self,
        config: &CurrentConfig,
        record: &Record,
        valid_cluster: Option<&NetworkSpec>,
    ) -> Result<ConfigChange, NotAccepted> {
        let spec = match plan::candidate(config, record)? {
            Candidate::Frozen(change) => return Ok(*change),
            Candidate::NeedsRendering(spec) => spec,
        };
        let cluster = plan::cluster_in_force(record, spec, valid_cluster)?;
        let rendered = self.renderer.current(spec, cluster).await.map_err(|error| match error.fault {
            Fault::Shortage => NotAccepted::Shortage(error),
            Fault::File | Fault::Uncertain => Refusal::Unrenderable(error.to_string()).into(),
        })?;
        let placement =
            self.place(&rendered).await.map_err(|error| Refusal::Unrenderable(error.to_string()))?;
        let change = ConfigChange::rendered(config, record, &rendered).accept(config)?;
        change.check_bundle(record, &rendered, &placement)?;
        self.renderer.put_in_force(&change.recorded, rendered);
        Ok(change)
    }

    async fn place<'r>(&mut self, rendered: &'r Rendered) -> Result<Placement<'r>, Box<PlacementError>> {
        let Component { context, share, .. } = self.component;
        if !self.kinds.to_discover(&rendered.objects).is_empty() {
            share.run(Lane::Read, || discover(&context.client, &rendered.objects, &mut self.kinds)).await;
        }
        plan::place(&rendered.objects, &self.kinds)
    }

    /// Applying takes a while. A goal without workloads shows progress meanwhile, and releases no version. It has
    /// the resources, so that a Job's result is seen even if the Job is gone before the last apply.
    fn announce(&self, plan: &Plan) {
        self.component
            .controls
            .set_goal(self.goal(plan).with_resources(plan.resources(&self.history).into()));
    }

    async fn apply(
        &mut self,
        plan: &mut Plan<'_>,
        placement: &Placement<'_>,
        applies: &[Apply],
    ) -> Result<(), ApiError> {
        let mut failures = self.unplaced_failures(placement).await?;
        let mut outcomes = Vec::with_capacity(applies.len());
        let result = self.applier.apply_all(applies, &mut self.history, &mut self.drift, &mut outcomes).await;
        for (apply, outcome) in &outcomes {
            if let ApplyOutcome::Written { live, .. } = outcome {
                self.history.note_write(&apply.id, live);
                self.pending_events.written.insert(apply.id.clone());
            }
        }
        result?;

        failures.extend(self.history.failures(&outcomes, Instant::now()));
        failures.extend(self.drift.refusals());
        plan.record_applies(outcomes, failures);
        if plan.has_apply_failures() {
            // A CRD may have changed or gone since its kind was discovered.
            self.kinds = DiscoveredKinds::default();
        }
        Ok(())
    }

    async fn unplaced_failures(&self, placement: &Placement<'_>) -> Result<Vec<ApplyFailure>, ApiError> {
        let (Component { context, share, .. }, mut failures) = (self.component, Vec::new());
        for object in &placement.unplaced {
            let cause = match self.kinds.error(object) {
                Some(error) => {
                    share.run(Lane::Read, || cause_of(&context.client, &object.id, error.clone())).await?
                }
                None => Cause::KindNotServed(object.gvk()),
            };
            failures.push(ApplyFailure::of_object(&object.id, cause));
        }
        Ok(failures)
    }

    /// Prunes, if what has been published of `revision` allows that. Returns the goal's revision afterwards.
    async fn prune(&mut self, plan: &mut Plan<'_>, revision: u64) -> Result<u64, ApiError> {
        let prunes = plan.prunes(revision, revisions(&self.component.status.published()));
        self.prune_precondition = prunes.precondition();
        if !matches!(prunes, Prunes::Proceed { .. }) {
            self.pruner.forget_results();
        }
        let outcomes = match prunes {
            Prunes::Proceed { queue, .. } => self.pruner.prune_all(queue).await?,
            Prunes::Wait { recheck, .. } if !recheck.is_empty() => self.pruner.recheck(recheck).await,
            Prunes::Wait { .. } | Prunes::Nothing => return Ok(revision),
        };
        plan.record_prunes(&outcomes);
        self.records.save(plan.record()).await?;
        Ok(self.set_expectations(plan))
    }

    async fn report(&mut self, plan: &Plan<'_>, revision: u64, config: Option<&Config>) {
        match self.drift.not_synced() {
            Some(NotSynced::Unanswered(error)) => {
                self.reporter.answer_in_part(revision, plan.findings(), error)
            }
            Some(NotSynced::Listing) => self.reporter.answer_out_of_date(revision, plan.findings()),
            None => self.reporter.answer(revision, plan.findings()),
        }
        let Some(config) = config else { return };
        let values = plan.record().accepted.as_ref().and_then(|accepted| accepted.cluster.clone());
        self.component.in_force.send_replace(Some(ClusterConfigInForce { revision, values }));
        // An apply that fails is inside its grace at first, and the status must not claim that generation meanwhile.
        if plan.has_apply_failures() || plan.is_applying() {
            self.component.generations.incomplete(&config.metadata());
        } else {
            self.component.generations.succeeded(&config.metadata());
        }
        if !plan.is_applying() || plan.has_apply_failures() {
            self.pending_events.flush(&mut self.events, config).await;
        }
    }

    /// The plan's goal, without the workloads that must roll out to reach it.
    fn goal(&self, plan: &Plan) -> Goal {
        let target = plan.target(self.component.context.settings.release_version.as_deref());
        Goal::new(plan.generation(), target).with_removed(plan.is_removed()).with_timeouts(plan.timeouts())
    }

    /// Gives the StatusManager the whole goal, and returns its revision.
    fn set_expectations(&self, plan: &Plan) -> u64 {
        let expectations = plan.expectations(&self.history);
        let workloads = expectations.workloads.into_iter().map(|(kind, expected)| (kind, expected.into()));
        let goal = self.goal(plan).with_related_objects(expectations.related_objects);
        let goal = goal.with_workloads(workloads).with_resources(expectations.resources.into());
        self.component.controls.set_goal(goal)
    }
}

/// What the loop asks between two reconciles.
impl Reconciler<'_> {
    /// Whether someone else has changed the record or an applied object since the last call.
    pub fn poll_drift(&mut self) -> bool {
        let record_changed = self.records.poll_changed();
        self.drift.poll_changed() || record_changed
    }

    /// Whether the requests about some object have ended since the reconcile that waited for them.
    pub fn poll_ended(&mut self) -> bool {
        let has_applied = self.applier.poll_ended();
        self.pruner.poll_ended() || has_applied
    }

    /// Whether a bundle's files may have changed since the last call.
    pub fn poll_bundles(&self) -> bool {
        self.renderer.poll_changed()
    }

    /// The error of a watch of applied objects that gets no answer. The caller must report it.
    pub fn unanswered_watch(&mut self) -> Option<ApiError> {
        self.drift.unanswered()
    }

    /// The precondition that the stale objects wait for, if it is met.
    pub fn met_precondition(&self, published: &Published) -> Option<PrunePrecondition> {
        self.prune_precondition.filter(|precondition| precondition.is_met(revisions(published)))
    }
}

async fn delete_cluster_operator(component: &Component) -> Result<(), ApiError> {
    let Component { context, name, controls, .. } = component;
    controls.set_stays_deleted(true);
    let resource = ApiResource::erase::<ClusterOperator>(&());
    let api = ObjectApi::new(&context.client, &resource, None, name);
    if let Some(ours) = api.read().await?.map(LiveMetadata::from).filter(|live| live.is_owned_by(name)) {
        api.delete(&ours, PropagationPolicy::Background).await?;
    }
    tracing::info!("the config was deleted, and so are its ClusterOperator and record");
    Ok(())
}

fn current_config(name: &str, config: Option<&Config>) -> CurrentConfig {
    match config {
        Some(config) => {
            CurrentConfig::new(name, config.generation, config.spec(), config.allowed_token.clone())
        }
        None => CurrentConfig::deleted(name),
    }
}

fn owner(ownership: &Ownership) -> ClusterOperatorOwner {
    match ownership {
        Ownership::Ours => ClusterOperatorOwner::ThisConfig,
        Ownership::Taken(_) => ClusterOperatorOwner::Other,
        Ownership::Gone => ClusterOperatorOwner::Deleted,
        _ => ClusterOperatorOwner::Unknown,
    }
}

fn revisions(published: &Published) -> PublishedRevisions {
    PublishedRevisions { answered: published.answered, rolled_out: published.rolled_out }
}
