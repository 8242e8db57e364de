//! Telling the StatusManager, the workload sources and the user what a pass has done.

use costatus_core::config::Item;
use costatus_core::workload::{Applied, Expected};
use costatus_core::{Finding, Impact, Reason, text};
use costatus_manager::{Goal, Reporter};
use kube_runtime::events::EventType;

use super::{Pass, Reconciler, Untold};
use crate::execute::Failed;
use crate::reconcilers::operator_config::decide::{self, remark};
use crate::shared::Progress;

impl Reconciler {
    pub(super) fn goal(&self, pass: &Pass<'_>) -> Goal {
        let release_version = self.component.context.settings.release_version.as_deref();
        let target = pass.present.target(pass.record.accepted.as_ref(), release_version);
        Goal::new(pass.config.map_or(0, |config| config.generation), target)
            .with_removed(pass.is_removing() && pass.record.inventory.is_empty())
    }

    /// Sets the goal and hands the workloads to their sources. Returns the revision.
    pub(super) fn plan(&self, pass: &Pass<'_>) -> u64 {
        let as_applied = |item: &Item, expected: Expected| {
            let what = item.id.to_string();
            let intact = pass.applied && pass.failures.iter().all(|failed| failed.what != what);
            let written = self.ever_written.contains(&item.id);
            let applied =
                item.generation.max(self.applier.drift.intact_at(&item.id)).filter(|_| intact).map(
                    |generation| Applied { uid: item.uid.clone(), generation, written, checks_edits: true },
                );
            Expected { applied, ..expected }
        };
        let mut checked = decide::expectations(&pass.record, as_applied);
        // With no record to compare with, none is taken for new: that could hide an outage.
        if let Some(known) = self.recorded_at_start.as_ref().filter(|known| !known.is_empty()) {
            for (kind, expected) in &mut checked.workloads {
                expected.added = !known.contains(&(*kind, expected.key()));
            }
        }
        let related =
            decide::related(&self.component.name, pass.network.as_deref(), &pass.record, &checked.workloads);
        let workloads = checked.workloads.into_iter().map(|(kind, expected)| (kind, expected.into()));
        let goal = self.goal(pass).with_related_objects(related).with_timeouts(checked.timeouts);
        self.component.controls.set_goal(goal.with_workloads(workloads))
    }

    pub(super) async fn report(&mut self, mut pass: Pass<'_>, revision: u64, reporter: &Reporter) {
        let stale: Vec<_> =
            pass.record.inventory.iter().filter(|item| item.stale).map(|item| item.id.to_string()).collect();

        if pass.is_removing() && !stale.is_empty() {
            let message = format!("removing {}", text::list(&stale, 5));
            pass.findings.extend([remark(Impact::Progressing, &message), remark(Impact::Startup, &message)]);
        } else if pass.applied && !stale.is_empty() {
            let message = format!("to be pruned once the rest has rolled out: {}", text::list(&stale, 5));
            pass.findings.push(remark(Impact::Note, message));
        }
        let grace = decide::timeouts(&pass.record).error;
        let finding = |what: &str, cause: &str| {
            Finding::degraded(Reason::ApplyError, format!("{what}: {cause}"))
                .about(what)
                .after_retrying_for(grace)
        };
        pass.findings
            .extend(pass.failures.iter().map(|Failed { what, error }| finding(what, &error.message)));
        let unpruned: Vec<_> =
            pass.unpruned().map(|item| finding(&item.id.to_string(), &item.prune_error)).collect();
        pass.findings.extend(unpruned);
        match self.applier.drift.blind_spot() {
            Some(error) => reporter.answer_in_part(revision, pass.findings, &error),
            None => reporter.answer(revision, pass.findings),
        }

        let Some(config) = pass.config else { return };
        let cluster = pass.record.accepted.and_then(|accepted| accepted.cluster);
        let progress = Progress {
            uid: config.uid.clone(),
            generation: config.generation,
            revision,
            incomplete: !pass.failures.is_empty(),
            cluster,
        };
        self.component.progress.send_if_modified(|known| known.replace(progress) != *known);

        let Untold { changed, written } = std::mem::take(&mut self.untold);
        let objects = if written.is_empty() { "no object".to_owned() } else { text::list(&written, 12) };
        if !changed.is_empty() {
            let fields = text::list(&changed, 8);
            tracing::info!(?fields, ?objects, "the config changed");
            self.events
                .emit(
                    config,
                    EventType::Normal,
                    "ConfigApplied",
                    &format!("Changed {fields}; wrote {objects}"),
                )
                .await;
        } else if !written.is_empty() {
            tracing::info!(?objects, "repaired");
        }
    }
}
