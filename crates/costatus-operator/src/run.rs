//! The operator's life: check the cluster, serve HTTP, and lead.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{ClusterOperator, OperatorConfig};
use costatus_apply::Renderings;
use costatus_kube::{Backoff, Budget, Failure, Watches, budget_of, call, honouring_retry_after, restores_of};
use costatus_manager::Election;
use kube::api::{DynamicObject, ListParams};
use kube::core::{ApiResource, Request};
use kube::{Client, Resource};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::bundle_watch::BundleWatch;
use crate::component::STARTING_AT_ONCE;
use crate::context::Context;
use crate::error::Error;
use crate::execute::ensure_namespace;
use crate::metrics::Metrics;
use crate::reconcilers::{readiness_gate, status_mirror};
use crate::settings::Settings;
use crate::{configs, http};

pub(crate) const LEASE: &str = "costatus";
/// A CRD that was applied a moment ago is not served yet.
const START_WITHIN: Duration = Duration::from_secs(3);

/// Runs the operator until `stop` completes. Once it has started, no failed request ends it.
pub async fn run(client: Client, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let mut stop = std::pin::pin!(stop);
    let (settings, metrics) = (Arc::new(settings), Arc::new(Metrics::new()?));
    let _server = http::serve(&settings, &client, metrics.clone()).await?;
    tokio::select! {
        checked = check_cluster(&client, &settings) => checked?,
        () = &mut stop => return Ok(()),
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), listen = %settings.listen, namespace = settings.namespace, "started");

    let term = |watches| lead(watches, &settings, &metrics);
    if let Some(duration) = settings.lease {
        // A standby must be ready, or a rolling update would wait for ever for the old leader to go.
        metrics.set_ready();
        let election = Election::new(client, &settings.namespace, LEASE).with_lease_duration(duration);
        election.run_with_watches(stop, term).await;
    } else {
        tokio::select! {
            never = term(Watches::new(client)) => match never {},
            () = stop => {}
        }
    }
    tracing::info!("stopped");
    Ok(())
}

/// One term of leadership.
async fn lead(watches: Watches, settings: &Arc<Settings>, metrics: &Arc<Metrics>) -> Infallible {
    let _leading = metrics.monitor.lead(&watches);
    if let Some(open_files) = settings.open_files {
        budget_of(&watches).fit_into(open_files);
    }
    let start = || {
        reconcile(Context {
            client: watches.client().clone(),
            watches: watches.clone(),
            bundles: BundleWatch::start(settings.bundles.clone(), budget_of(&watches).share()),
            renderings: Renderings::new(settings.bundles.clone(), settings.release_version.clone()),
            settings: settings.clone(),
            metrics: metrics.clone(),
            start_permits: Arc::new(Semaphore::new(STARTING_AT_ONCE)),
        })
    };
    // After a restore of the cluster, every reconciler starts again from what is stored, as in a new process.
    restores_of(&watches).restarting(start).await
}

async fn reconcile(context: Context) -> Infallible {
    tokio::select! {
        never = configs::run(Arc::new(context.clone())) => never,
        never = status_mirror::run(context.clone()) => never,
        never = readiness_gate::run(context.clone()) => never,
    }
}

async fn check_cluster(client: &Client, settings: &Settings) -> Result<(), Error> {
    let (end, mut backoff) = (Instant::now() + START_WITHIN, Backoff::default());
    let client = &honouring_retry_after(client.clone(), Budget::default());
    loop {
        let checked = async {
            let (ours, openshifts) = tokio::join!(
                check_served(client, ApiResource::erase::<OperatorConfig>(&()), ""),
                check_served(client, ApiResource::erase::<ClusterOperator>(&()), " --with-openshift"),
            );
            ours.and(openshifts)?;
            ensure_namespace(client, &settings.namespace).await.map_err(Error::Refused)
        };
        match checked.await {
            // A pod that restarts would only add to the load.
            Err(Error::Unreachable(error)) if error.failure == Failure::Throttled => {
                tracing::warn!(%error, "the API server sheds load, so the start waits");
                tokio::time::sleep(backoff.delay()).await;
            }
            Err(_) if Instant::now() < end => {
                tokio::time::sleep_until(end.min(Instant::now() + backoff.delay())).await
            }
            outcome => return outcome,
        }
    }
}

async fn check_served(client: &Client, resource: ApiResource, flag: &'static str) -> Result<(), Error> {
    let request =
        Request::new(DynamicObject::url_path(&resource, None)).list_metadata(&ListParams::default().limit(1));
    // The reply is not decoded: one odd object must not keep the operator from starting.
    let list = async { client.request_text(request.map_err(kube::Error::BuildRequest)?).await };
    let listed = call("list", &resource, None, list).await;
    listed.map(drop).map_err(|error| match error.failure {
        Failure::NotFound => Error::NoCrd { kind: resource.kind, flag },
        failure if failure.is_unanswered() => Error::Unreachable(error),
        _ => Error::Refused(error),
    })
}
