//! One reconcile of an OperatorConfig, always from the whole desired state: accept, enforce, report.

mod enforce;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;

use costatus_api::{ClusterOperator, NetworkSpec, OperatorConfigSpec, WorkloadKind};
use costatus_core::config::{Accepted, Item, OPERATOR_CONFIG_SOURCE, ObjectId, Record};
use costatus_core::{Finding, Reason};
use costatus_kube::{ApiError, Wake};
use costatus_manager::Ownership;
use costatus_manager::Published;
use costatus_manager::Reporter;
use kube::core::ApiResource;

use super::decide::{self, Present, refusal};
use super::renderer::Renderer;
use crate::config_watch::Config;
use crate::execute::{Applier, Failed, Kinds, Mark, Prepared, RecordStore};
use crate::outputs::events::Events;
use crate::shared::CheckedNetwork;
use crate::shared::{Component, WantedNetwork};

/// What is to happen after a pass.
pub(super) enum Next {
    Rest,
    Retry,
    Finish,
}

pub(super) struct Reconciler {
    component: Arc<Component>,
    records: RecordStore,
    renderer: Renderer,
    kinds: Kinds,
    applier: Applier,
    events: Events,
    /// The workloads that the record named when it was first read.
    recorded_at_start: Option<BTreeSet<(WorkloadKind, String)>>,
    /// The workloads that this process has written.
    ever_written: BTreeSet<ObjectId>,
    /// What has been done since the last log line and Event.
    untold: Untold,
    prune_gate: Option<Gate>,
}

/// What must be published before the stale objects go.
#[derive(Clone, Copy)]
enum Gate {
    /// That what replaces them has rolled out.
    RolledOut(u64),
    /// That nothing expects them any more.
    Answered(u64),
}

#[derive(Default)]
struct Untold {
    changed: BTreeSet<String>,
    written: BTreeSet<ObjectId>,
}

impl Untold {
    fn note(&mut self, before: Option<&Accepted>, now: &Accepted) {
        self.changed
            .extend(before.map_or_else(|| vec!["spec".to_owned()], |before| before.changed_fields(now)));
    }
}

/// The state of one pass.
struct Pass<'a> {
    config: Option<&'a Config>,
    present: Present,
    network: Option<String>,
    record: Record,
    findings: Vec<Finding>,
    failures: Vec<Failed>,
    /// Whether the objects were made to match the config in force.
    applied: bool,
}

impl Pass<'_> {
    fn is_removing(&self) -> bool {
        decide::is_removing(&self.record)
    }

    /// The stale objects that would not go.
    fn unpruned(&self) -> impl Iterator<Item = &Item> {
        let prunes = self.applied || self.is_removing();
        self.record.inventory.iter().filter(move |item| prunes && !item.prune_error.is_empty())
    }
}

impl Reconciler {
    pub fn new(component: Arc<Component>, wake: &Wake) -> Self {
        let Component { context, name, claims, .. } = &*component;
        Self {
            records: RecordStore::new(context, name, wake),
            renderer: Renderer::new(context.settings.clone()),
            kinds: Kinds::default(),
            applier: Applier::new(context.clone(), name, claims.clone(), wake.clone()),
            events: Events::new(context.client.clone()),
            recorded_at_start: None,
            ever_written: BTreeSet::new(),
            untold: Untold::default(),
            prune_gate: None,
            component,
        }
    }

    pub fn has_news(&mut self) -> bool {
        self.records.has_news() | self.applier.drift.has_news()
    }

    pub fn unanswered(&mut self) -> Option<ApiError> {
        self.applier.drift.unanswered()
    }

    pub fn fingerprints(&self) -> Vec<u64> {
        self.renderer.fingerprints()
    }

    /// The revision for which stale objects may now be pruned.
    pub fn open_gate(&self, snapshot: &Published) -> Option<u64> {
        let (revision, reached) = match self.prune_gate? {
            Gate::RolledOut(revision) => (revision, snapshot.rolled_out),
            Gate::Answered(revision) => (revision, snapshot.answered),
        };
        reached.filter(|reached| *reached == revision)
    }

    /// The error is an input that can't be read, or a record that can't be written.
    pub async fn pass(
        &mut self,
        config: Option<&Config>,
        ownership: &Ownership,
        found: Option<&CheckedNetwork>,
        reporter: &Reporter,
    ) -> Result<Next, ApiError> {
        match (ownership, config) {
            (Ownership::Ours, _) => {}
            (Ownership::Gone, None) => return self.records.delete().await.map(|()| Next::Finish),
            (Ownership::Taken(_), None) => return Ok(Next::Finish),
            _ => {
                self.applier.drift.stop_watching();
                return Ok(Next::Rest);
            }
        }
        let record = self.records.load().await?;
        if config.is_none() && record.inventory.is_empty() {
            return self.clean_up().await.map(|()| Next::Finish);
        }
        if self.recorded_at_start.is_none() {
            self.resume(record.clone());
        }
        let present = Present::of(&self.component.name, config);
        let wanted = WantedNetwork(present.network(&record));
        self.component.network_wanted.send_if_modified(|known| known.replace(wanted.clone()) != *known);
        let Some(found) = found.filter(|found| found.wanted == wanted) else { return Ok(Next::Rest) };

        let findings = present.faults.clone();
        let mut pass = Pass {
            config,
            present,
            network: wanted.0,
            record,
            findings,
            failures: Vec::new(),
            applied: false,
        };
        self.renderer.follow(pass.present.spec.as_ref(), &pass.record);
        let was_removing = pass.is_removing();
        let accepted = self.accept(&mut pass, found.values.as_ref()).await;
        if was_removing && config.is_some() {
            decide::stop_removal_unless_asked(&mut pass.record, pass.present.spec.as_ref());
        }
        self.enforce(&mut pass, accepted).await?;
        let mut revision = self.plan(&pass);
        let mut next = if pass.failures.is_empty() { Next::Rest } else { Next::Retry };
        self.prune_gate = None;
        if pass.failures.is_empty() && pass.record.inventory.iter().any(|item| item.stale) {
            self.prune_gate = if pass.is_removing() {
                Some(Gate::Answered(revision))
            } else {
                (accepted && pass.applied).then_some(Gate::RolledOut(revision))
            };
        }
        let open = self.open_gate(&self.component.status.published()).is_some();
        if open || pass.unpruned().next().is_some() {
            if !self.prune(&mut pass, open).await? {
                next = Next::Retry;
            }
            revision = self.plan(&pass);
        }
        self.report(pass, revision, reporter).await;
        Ok(next)
    }

    /// Takes in what the previous process left.
    fn resume(&mut self, mut record: Record) {
        // One that is only listed was about to be made, and has never served.
        record.inventory.retain(|item| !item.uid.is_empty());
        let workloads = decide::expectations(&record, |_, expected| expected).workloads;
        self.recorded_at_start =
            Some(workloads.iter().map(|(kind, expected)| (*kind, expected.key())).collect());
        let published = self.component.status.published();
        self.applier.resume(published.failures().filter(|failure| failure.source == OPERATOR_CONFIG_SOURCE));
    }

    /// Puts the present config in force if it can be. Returns whether it is.
    async fn accept(&mut self, pass: &mut Pass<'_>, valid_cluster: Option<&NetworkSpec>) -> bool {
        let (Some(spec), Some(config)) = (pass.present.valid(), pass.config) else { return false };
        if decide::freezes(&pass.record, spec) {
            let frozen = decide::frozen(&pass.record, spec);
            self.untold.note(pass.record.accepted.as_ref(), &frozen);
            pass.record.accepted = Some(frozen);
            return true;
        }
        let cluster = decide::cluster_in_force(&pass.record, spec, valid_cluster);
        if spec.cluster_config.is_some() && cluster.is_none() {
            return false;
        }
        match self.admit(spec, cluster, config, &pass.record).await {
            Ok((prepared, allowed)) => {
                self.untold.note(decide::baseline(&pass.record, &prepared).as_ref(), &prepared.accepted);
                pass.record.unsafe_changes += u64::from(allowed);
                let earlier = pass.record.dropped.iter().chain(&pass.record.accepted);
                let recorded =
                    earlier.fold(prepared.recordable.clone(), |next, old| next.still_withholding(old));
                self.renderer.put_in_force(&recorded, prepared);
                pass.record.accept(recorded);
                true
            }
            Err(findings) => {
                pass.findings = findings;
                false
            }
        }
    }

    async fn admit(
        &mut self,
        spec: &OperatorConfigSpec,
        cluster: Option<&NetworkSpec>,
        config: &Config,
        record: &Record,
    ) -> Result<(Arc<Prepared>, bool), Vec<Finding>> {
        let unrenderable =
            |error: costatus_bundle::files::Error| vec![refusal(Reason::RenderError, error.to_string())];
        let prepared = self.renderer.present(spec, cluster).await.map_err(unrenderable)?;
        self.kinds.place(&self.component.context.client, &prepared.objects).await.map_err(unrenderable)?;
        let allowed = decide::admit(record, &prepared, config)?;
        Ok((prepared, allowed))
    }

    /// Deletes the ClusterOperator and the record of a deleted config that has no operands.
    async fn clean_up(&mut self) -> Result<(), ApiError> {
        let Component { context, name, controls, .. } = &*self.component;
        controls.set_stays_deleted(true);
        let resource = ApiResource::erase::<ClusterOperator>(&());
        let stored = Mark::read(&context.client, &resource, None, name).await?;
        if let Some(ours) = stored.filter(|stored| stored.owner == Some(format!("config/{name}"))) {
            ours.delete(&context.client, &resource, None, name).await?;
        }
        tracing::info!("the config was deleted, and so are its ClusterOperator and record");
        self.records.delete().await
    }
}
