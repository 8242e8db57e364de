//! The wiring of one OperatorConfig: a StatusManager, and the sources that report to it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::config::{CLUSTER_CONFIG_SOURCE, OPERATOR_CONFIG_SOURCE};
use costatus_kube::{Wake, restores_of};
use costatus_manager::{Error, StatusManager};
use tracing::Instrument;

use crate::config_watch::{ConfigState, ConfigWatch};
use crate::context::Context;
use crate::execute::ApplyLocks;
use crate::outputs::{config_status, events};
use crate::reconcilers;
use crate::run::LEASE;
use crate::shared::Component;

/// A component waits only 3 s for its sources' first reports. If thousands started together, their reads would queue
/// for longer, and each would write a status that is about to change.
pub(crate) const STARTING_AT_ONCE: usize = 16;
/// A component that takes longer to start makes room for the next.
const STARTS_WITHIN: Duration = Duration::from_millis(500);

/// One line for each source.
fn wire(manager: &mut StatusManager, component: &Arc<Component>) -> Result<(), Error> {
    manager.supervise(CLUSTER_CONFIG_SOURCE, with(component, reconcilers::cluster_config::reconcile))?;
    manager.supervise(OPERATOR_CONFIG_SOURCE, with(component, reconcilers::operator_config::reconcile))?;
    reconcilers::workloads::register(manager)?;
    reconcilers::resources::register(manager)?;
    manager.supervise_external(with(component, reconcilers::external::reconcile));
    Ok(())
}

/// Gives `reconcile` the component as its first argument, each time that it is started.
fn with<A, F>(
    component: &Arc<Component>,
    reconcile: fn(Arc<Component>, A) -> F,
) -> impl Fn(A) -> F + use<A, F> {
    let component = component.clone();
    move |reporter| reconcile(component.clone(), reporter)
}

/// Runs until the config has been deleted and nothing is left to report on, or the cluster has been restored.
pub(crate) async fn run(context: Arc<Context>, name: String, apply_locks: ApplyLocks) -> Result<(), Error> {
    let start_permit = context.start_permits.clone().acquire_owned().await;
    let restored = restores_of(&context.watches).next();
    let mut manager =
        StatusManager::for_config(context.watches.clone(), &name).with_monitor(&context.metrics.monitor);
    if context.settings.lease.is_some() {
        manager = manager.with_lease(&context.settings.namespace, LEASE);
    }
    let component = Arc::new(Component::new(context, &name, apply_locks, &mut manager));
    wire(&mut manager, &component)?;
    let manager = manager.with_output(config_status::output(&component))?;

    let span = tracing::info_span!("config", component = name);
    let never = tokio::select! {
        // In this order, so that the manager never writes the goal from before a restore, and never creates the
        // ClusterOperator of a config that is gone.
        biased;
        () = restored => return Ok(()),
        () = component.finished.notified() => return Ok(()),
        never = follow_deletion(&component) => never,
        never = manager.run() => never,
        never = hold_while_starting(&component, start_permit) => never,
        never = events::run(&component).instrument(span) => never,
    };
    match never {}
}

async fn hold_while_starting(component: &Component, permit: impl Sized) -> Infallible {
    let mut published = component.status.subscribe();
    let _ = tokio::time::timeout(STARTS_WITHIN, published.wait_for(|status| status.answered.is_some())).await;
    drop(permit);
    std::future::pending().await
}

/// Lets the ClusterOperator stay deleted while there is no config. That can't wait for a reconcile to end.
async fn follow_deletion(component: &Component) -> Infallible {
    let wake = Wake::default();
    let mut config = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    component.controls.set_stays_deleted(true);
    loop {
        match config.current() {
            ConfigState::NotSynced(_) => {}
            state => component.controls.set_stays_deleted(matches!(state, ConfigState::Deleted)),
        }
        wake.notified().await;
    }
}
