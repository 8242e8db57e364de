//! The OperatorConfig source: when to reconcile. What a reconcile does is in `pass`.

pub(crate) mod decide;
mod pass;
mod renderer;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_kube::{Backoff, Health, RateLimiter, Wake, wait_for_wake};
use costatus_manager::Ownership;
use costatus_manager::Reporter;
use tokio::time::Instant;

use super::report_failed_request;
use crate::config_watch::{ConfigState, ConfigWatch};
use crate::shared::CheckedNetwork;
use crate::shared::Component;
use pass::{Next, Reconciler};

const BUNDLE_POLL: Duration = Duration::from_secs(1);

/// All that a pass depends on, but for the objects. While it stays the same there is nothing to do.
#[derive(PartialEq)]
struct Cause {
    config: Option<(String, i64, Option<String>)>,
    network: Option<CheckedNetwork>,
    ownership: Ownership,
    bundles: Vec<u64>,
    open_gate: Option<u64>,
}

pub(crate) async fn reconcile(component: Arc<Component>, reporter: Reporter) -> Result<(), Infallible> {
    let wake = Wake::default();
    let mut watch = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    let (mut snapshots, mut networks) = (component.status.subscribe(), component.network_found.subscribe());
    let mut reconciler = Reconciler::new(component.clone(), &wake);
    let (mut handled, mut retry_at, mut drifted) = (None, None::<Instant>, false);
    let (mut backoff, mut failed) = (Backoff::default(), false);
    // Another writer who keeps undoing our repairs gets one every two seconds.
    let mut repairs = RateLimiter::new(10, Duration::from_secs(2));
    loop {
        let snapshot = snapshots.borrow_and_update().clone();
        let network = networks.borrow_and_update().clone();
        drifted |= reconciler.has_news();
        let config = match watch.current() {
            ConfigState::Present(config) => Some(Some(config)),
            ConfigState::Deleted => Some(None),
            ConfigState::Undecodable(why) => {
                reporter.unreadable(format!("OperatorConfig {} can't be decoded: {why}", component.name));
                None
            }
            ConfigState::NotSynced(Health::Failed(error)) => {
                report_failed_request(&reporter, &error);
                None
            }
            ConfigState::NotSynced(_) => None,
        };
        if let Some(config) = config {
            let cause = Cause {
                config: config
                    .as_ref()
                    .map(|config| (config.uid.clone(), config.generation, config.allowed_token.clone())),
                network,
                bundles: reconciler.fingerprints(),
                open_gate: reconciler.open_gate(&snapshot),
                ownership: snapshot.ownership,
            };
            let repair = drifted && repairs.wait().is_zero();
            if handled.as_ref() != Some(&cause) || repair || retry_at.is_some_and(|at| at <= Instant::now()) {
                if repair {
                    repairs.acquire();
                }
                let started = Instant::now();
                let outcome = reconciler
                    .pass(config.as_deref(), &cause.ownership, cause.network.as_ref(), &reporter)
                    .await;
                reporter
                    .record_reconcile(started.elapsed(), matches!(outcome, Ok(Next::Rest | Next::Finish)));
                failed = outcome.is_err();
                retry_at = match outcome {
                    Ok(Next::Finish) => {
                        component.finished.notify_one();
                        return Ok(());
                    }
                    Ok(Next::Rest) => None,
                    Ok(Next::Retry) => Some(Instant::now() + backoff.delay()),
                    Err(error) => {
                        report_failed_request(&reporter, &error);
                        Some(Instant::now() + backoff.delay())
                    }
                };
                if retry_at.is_none() {
                    backoff.reset();
                }
                (handled, drifted) = (Some(cause), false);
                continue;
            }
            if let Some(error) = reconciler.unanswered().filter(|_| !failed) {
                report_failed_request(&reporter, &error);
            }
        } else {
            // The fault stands until the next report, so there must be one.
            (handled, retry_at, drifted) = (None, None, false);
        }
        let waits = [
            retry_at.map(|at| at.saturating_duration_since(Instant::now())),
            drifted.then(|| repairs.wait()),
            handled.as_ref().filter(|cause| !cause.bundles.is_empty()).map(|_| BUNDLE_POLL),
        ];
        tokio::select! {
            () = wait_for_wake(&wake, waits.into_iter().flatten().min()) => {}
            _ = snapshots.changed() => {}
            _ = networks.changed() => {}
        }
    }
}
