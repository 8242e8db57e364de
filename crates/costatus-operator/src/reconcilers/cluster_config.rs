//! The ClusterConfig source: validates the Network, and passes valid values to the OperatorConfig source.

use std::convert::Infallible;
use std::sync::Arc;

use costatus_api::{Network, NetworkSpec};
use costatus_core::config::validate_network;
use costatus_core::{Finding, Reason};
use costatus_kube::{Decode, Health, Query, Subscription, Wake, decode_json};
use costatus_manager::Reporter;
use kube::core::ApiResource;
use tokio::time::Instant;

use super::report_failed_request;
use crate::shared::{CheckedNetwork, Component, WantedNetwork};

struct Spec(NetworkSpec);

impl Decode for Spec {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        decode_json::<Network>(json).map(|network| Self(network.spec))
    }
}

pub(crate) async fn reconcile(component: Arc<Component>, reporter: Reporter) -> Result<(), Infallible> {
    let wake = Wake::default();
    let mut wanted_changes = component.network_wanted.subscribe();
    loop {
        let wanted = wanted_changes.borrow_and_update().clone();
        // Nothing is watched until a config asks, so the CRD need not exist.
        let query = Query::all(ApiResource::erase::<Network>(&()));
        let name = wanted.as_ref().and_then(|WantedNetwork(name)| name.as_deref());
        let mut watch =
            name.map(|name| (name, Subscription::to_object(&component.context.watches, query, name, &wake)));
        loop {
            let started = Instant::now();
            if let Some(wanted) = wanted.clone()
                && let Some(found) = validate(wanted, &mut watch, &reporter, started)
            {
                component.network_found.send_if_modified(|known| known.replace(found) != *known);
            }
            tokio::select! {
                () = wake.notified() => {}
                _ = wanted_changes.changed() => break,
            }
        }
    }
}

/// Reports on the Network. Returns `None` while it has not been read yet, or the API server does not answer.
fn validate(
    wanted: WantedNetwork,
    watch: &mut Option<(&str, Subscription<Spec>)>,
    reporter: &Reporter,
    started: Instant,
) -> Option<CheckedNetwork> {
    let Some((name, watch)) = watch else {
        reporter.report([]);
        return Some(CheckedNetwork { wanted, values: None });
    };
    // Every finding is about the same object, so its timer runs on when a missing Network becomes an invalid one.
    let finding = |reason, problem: String| {
        Finding::degraded(reason, format!("Network {name}{problem}")).about("Network")
    };
    let (findings, values) = match (watch.poll().health, watch.get(name)) {
        (Health::Syncing, _) => {
            reporter.out_of_date();
            return None;
        }
        (Health::Failed(error), _) => {
            report_failed_request(reporter, &error);
            reporter.record_reconcile(started.elapsed(), false);
            return (!error.failure.is_unanswered()).then_some(CheckedNetwork { wanted, values: None });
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
    reporter.record_reconcile(started.elapsed(), true);
    Some(CheckedNetwork { wanted, values })
}
