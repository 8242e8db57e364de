//! The OperatorConfig source. It puts the config in force, deploys its bundle, and sets the StatusManager's goal.
//!
//! This file waits for the inputs to change. `reconciler.rs` is one reconcile from top to bottom, the decisions are
//! in [`costatus_core::plan`], and the requests are in [`crate::execute`].

mod pending_events;
mod reconciler;
mod renderer;
mod schedule;

use std::convert::Infallible;
use std::sync::Arc;

use costatus_kube::{Health, Shortage, Wake, budget_of, wait_for_wake};
use costatus_manager::Reporter;
use tokio::time::Instant;

use super::report_failed_request;
use crate::config_watch::{ConfigState, ConfigWatch};
use crate::execute::Error;
use crate::shared::Component;
use reconciler::Reconciler;
use schedule::{Ending, ReconcileInputs, Schedule};

pub(crate) async fn reconcile(component: Arc<Component>, reporter: Reporter) -> Result<(), Infallible> {
    let wake = Wake::default();
    let mut config_watch = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    let mut published = component.status.subscribe();
    let mut networks = component.network_found.subscribe();
    let mut reconciler = Reconciler::new(&component, &reporter, &wake);
    let mut schedule = Schedule::default();
    loop {
        if reconciler.poll_drift() {
            schedule.request_repair();
        }
        let has_results = reconciler.poll_ended();
        if reconciler.poll_bundles() || has_results {
            schedule.request_reconcile();
        }
        let status = published.borrow_and_update().clone();
        let network = networks.borrow_and_update().clone();
        let config = match config_watch.current() {
            ConfigState::Present(config) => Ok(Some(config)),
            ConfigState::Deleted => Ok(None),
            unknown => Err(unknown),
        };
        match config {
            Err(unknown) => {
                report_unknown_config(&reporter, &component.name, &unknown);
                schedule.start_over();
            }
            Ok(config) => {
                let met_precondition = reconciler.met_precondition(&status);
                let inputs =
                    ReconcileInputs { config, network, ownership: status.ownership, met_precondition };
                if schedule.take_turn(&inputs) {
                    let ending = reconcile_once(&component, &mut reconciler, &inputs, &reporter).await;
                    if ending == Ending::Finished {
                        component.finished.notify_one();
                        return Ok(());
                    }
                    schedule.note(&inputs, ending);
                    continue;
                }
                // The error of a failed reconcile says more than that of a watch.
                if let Some(error) = reconciler.unanswered_watch().filter(|_| !schedule.last_failed()) {
                    reporter.unreachable(error);
                }
            }
        }
        tokio::select! {
            () = wait_for_wake(&wake, schedule.longest_wait()) => {}
            _ = published.changed() => {}
            _ = networks.changed() => {}
        }
    }
}

/// Reconciles, and reports the error if there is one.
async fn reconcile_once(
    component: &Component,
    reconciler: &mut Reconciler<'_>,
    inputs: &ReconcileInputs,
    reporter: &Reporter,
) -> Ending {
    let started = Instant::now();
    // Boxed, so that an idle config does not hold the memory for it.
    let ending = Box::pin(reconciler.reconcile(inputs)).await.unwrap_or_else(|error| {
        match error {
            Error::Request(error) => report_failed_request(reporter, &error),
            Error::UnreadableRecord(error) => reporter.unreadable(error),
            Error::Shortage(error) => {
                budget_of(&component.context.watches).note_shortage(Shortage::Files, &error);
                reporter.out_of_date();
            }
        }
        Ending::Failed
    });
    reporter.record_reconcile(started.elapsed(), matches!(ending, Ending::Complete | Ending::Finished));
    ending
}

fn report_unknown_config(reporter: &Reporter, name: &str, state: &ConfigState) {
    match state {
        ConfigState::Undecodable(why) => {
            reporter.unreadable(format!("OperatorConfig {name} can't be decoded: {why}"))
        }
        ConfigState::NotSynced(Health::Failed(error)) => report_failed_request(reporter, error),
        _ => reporter.out_of_date(),
    }
}
