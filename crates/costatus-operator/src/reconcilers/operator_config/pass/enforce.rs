//! Making the cluster match the config in force.

use std::collections::BTreeMap;

use costatus_api::ManagementState;
use costatus_core::config::{Item, ObjectId, Record};
use costatus_core::{Finding, Impact, Reason, text};
use costatus_kube::ApiError;

use super::{Pass, Reconciler};
use crate::execute::{Kinds, Prepared};
use crate::reconcilers::operator_config::decide::{self, refusal, remark};

fn by_id(record: &Record) -> BTreeMap<ObjectId, Item> {
    record.inventory.iter().map(|item| (item.id.clone(), item.clone())).collect()
}

impl Reconciler {
    /// Makes the cluster match the config in force, as far as that allows.
    pub(super) async fn enforce(&mut self, pass: &mut Pass<'_>, is_present: bool) -> Result<(), ApiError> {
        let Some(in_force) = pass.record.accepted.clone() else {
            pass.findings.push(remark(Impact::Startup, "no config has been accepted yet"));
            return Ok(());
        };
        if !is_present {
            pass.findings.push(remark(Impact::Held, "the last accepted config stays in force"));
        }
        // Unmanaged is obeyed even in a config that is refused for something else.
        let asked = pass.present.spec.as_ref().map(|spec| spec.management_state);
        let hands_off = pass.config.is_none() || asked == Some(ManagementState::Unmanaged);
        match in_force.spec.management_state {
            ManagementState::Removed => pass.record.inventory.iter_mut().for_each(|item| item.stale = true),
            ManagementState::Managed if !hands_off => {
                let given = pass.present.spec.as_ref().and_then(|spec| spec.bundle.as_ref()?.values.clone());
                match self.renderer.in_force(&in_force, given.unwrap_or_default()).await {
                    Ok(prepared) => self.deploy(pass, &prepared).await?,
                    Err(why) => {
                        let message =
                            format!("repair is suspended, because {why} since the last accepted config");
                        let refused = pass.findings.iter().find_map(Finding::failure_reason).cloned();
                        pass.findings.push(
                            refused
                                .map_or(remark(Impact::Held, &message), |reason| refusal(reason, &message)),
                        );
                    }
                }
            }
            _ if is_present => pass.findings.extend(decide::unmanaged(&pass.present, &pass.record)),
            _ => {}
        }
        if !pass.applied {
            self.applier.drift.stop_watching();
        }
        self.save(pass).await
    }

    async fn deploy(&mut self, pass: &mut Pass<'_>, prepared: &Prepared) -> Result<(), ApiError> {
        let placement = match self.kinds.place(&self.component.context.client, &prepared.objects).await {
            Ok(placement) => placement,
            Err(error) => {
                pass.findings.extend([
                    refusal(Reason::RenderError, error.to_string()),
                    remark(Impact::Waiting, "nothing is applied"),
                ]);
                return Ok(());
            }
        };
        let mut items = by_id(&pass.record);
        for item in items.values_mut() {
            item.stale = !placement.unknown.iter().any(|(id, _)| *id == item.id);
        }
        for placed in &placement.placed {
            placed.enter(items.entry(placed.id.clone()).or_default());
        }
        // Listed before they exist, so that a kill at any point leaks nothing.
        pass.record.inventory = items.values().cloned().collect();
        self.records.save(&pass.record).await?;
        if !self.untold.changed.is_empty() && !prepared.objects.is_empty() {
            // An apply can take long. No source can answer this goal, so it shows progress and releases nothing.
            let timeouts = decide::timeouts(&pass.record);
            self.component.controls.set_goal(self.goal(pass).with_timeouts(timeouts));
        }

        for (id, error) in placement.unknown {
            pass.failures.push(self.applier.blame(&id, error).await?);
        }
        let applied = self.applier.apply(&placement.placed, &mut items, &mut self.untold.written).await;
        self.ever_written
            .extend(self.untold.written.iter().filter(|id| id.workload_kind().is_some()).cloned());
        pass.record.inventory = items.into_values().collect();
        pass.failures.extend(applied?);
        if !pass.failures.is_empty() {
            pass.findings.push(remark(Impact::Waiting, "some objects can't be applied"));
            pass.findings.push(remark(Impact::Startup, "some objects can't be applied"));
            self.kinds = Kinds::default();
        }
        pass.applied = true;
        Ok(())
    }

    /// Returns whether all the stale objects are gone. Unless the gate is `open`, it only sees which have gone.
    pub(super) async fn prune(&mut self, pass: &mut Pass<'_>, open: bool) -> Result<bool, ApiError> {
        let (mut items, mut deleted) = (by_id(&pass.record), Vec::new());
        let outcome = if open {
            self.applier.prune(&mut items, &mut deleted).await
        } else {
            self.applier.forget_gone(&mut items).await;
            Ok(())
        };
        if !deleted.is_empty() {
            tracing::info!(objects = ?text::list(&deleted, 50), "pruned");
        }
        outcome?;
        pass.record.inventory = items.into_values().collect();
        self.save(pass).await?;
        Ok(pass.record.inventory.iter().all(|item| !item.stale))
    }

    async fn save(&mut self, pass: &mut Pass<'_>) -> Result<(), ApiError> {
        if pass.is_removing() && pass.record.inventory.is_empty() {
            pass.record.accepted = pass.record.accepted.take().map(decide::uninstalled);
        }
        pass.record.dropped.take_if(|_| pass.record.inventory.is_empty());
        self.records.save(&pass.record).await
    }
}
