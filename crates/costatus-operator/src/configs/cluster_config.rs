//! The ClusterConfig source: judges the Network, and hands valid values on.

use std::convert::Infallible;
use std::sync::Arc;

use costatus_api::{Network, NetworkSpec};
use costatus_core::config::validate_network;
use costatus_core::{Finding, Reason};
use costatus_manager::Reporter;
use costatus_manager::internal::{Decode, Failure, Health, Query, Subscription, Wake, decode_json};
use kube::core::ApiResource;
use tokio::time::Instant;

use super::component::{Component, Wanted};

/// The verdict on a Network. It has been reported by the time that anyone sees this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Found {
    pub wanted: Wanted,
    /// `None` unless it is valid.
    pub values: Option<NetworkSpec>,
}

struct Spec(NetworkSpec);

impl Decode for Spec {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        decode_json::<Network>(json).map(|network| Self(network.spec))
    }
}

pub(super) async fn reconcile(component: Arc<Component>, reporter: Reporter) -> Result<(), Infallible> {
    let wake = Wake::default();
    let mut wishes = component.network_wanted.subscribe();
    loop {
        let wanted = wishes.borrow_and_update().clone();
        // Nothing is watched until a config asks, so the CRD need not exist.
        let query = Query::all(ApiResource::erase::<Network>(&()));
        let name = wanted.as_ref().and_then(|Wanted(name)| name.as_deref());
        let mut watch = name.map(|name| (name, component.context.watches.subscribe_to(query, name, &wake)));
        loop {
            let started = Instant::now();
            if let Some(wanted) = wanted.clone()
                && let Some(found) = judge(wanted, &mut watch, &reporter, started)
            {
                component.network_found.send_if_modified(|known| known.replace(found) != *known);
            }
            tokio::select! {
                () = wake.notified() => {}
                _ = wishes.changed() => break,
            }
        }
    }
}

/// `None` while there is no verdict.
fn judge(
    wanted: Wanted,
    watch: &mut Option<(&str, Subscription<Spec>)>,
    reporter: &Reporter,
    started: Instant,
) -> Option<Found> {
    let Some((name, watch)) = watch else {
        reporter.report([]);
        return Some(Found { wanted, values: None });
    };
    // One object for every cause, so that going from missing to invalid is no recovery.
    let finding = |reason, problem: String| {
        Finding::degraded(reason, format!("Network {name}{problem}")).about("Network")
    };
    let (findings, values) = match (watch.poll().health, watch.get(name)) {
        (Health::Syncing, _) => return None,
        (Health::Failed(error), _) => {
            reporter.failed(&error);
            reporter.reconciled(started, false);
            return (error.failure != Failure::Unreachable).then_some(Found { wanted, values: None });
        }
        (Health::Live, None) => (vec![finding(Reason::NoClusterConfig, " does not exist".into())], None),
        (Health::Live, Some(Err(why))) => {
            (vec![finding(Reason::InvalidClusterConfig, format!(": {why}"))], None)
        }
        (Health::Live, Some(Ok(spec))) => {
            let violations = validate_network(&spec.0);
            let findings = violations
                .iter()
                .map(|violation| finding(Reason::InvalidClusterConfig, format!(": {violation}")));
            (findings.collect(), violations.is_empty().then(|| spec.0.clone()))
        }
    };
    reporter.report(findings);
    reporter.reconciled(started, true);
    Some(Found { wanted, values })
}
