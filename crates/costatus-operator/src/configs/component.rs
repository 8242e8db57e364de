//! The wiring of one config: a StatusManager, five sources, and the conditions that other programs set.

use std::convert::Infallible;
use std::sync::Arc;

use costatus_api::WorkloadKind;
use costatus_core::config::{CLUSTER_CONFIG_SOURCE, OPERATOR_CONFIG_SOURCE, external_reports};
use costatus_manager::StatusManager;
use costatus_manager::internal::{Board, Wake};
use tokio::sync::{Notify, watch};
use tracing::Instrument;

use super::cluster_config::{self, Found};
use super::object::{ConfigWatch, Seen};
use super::operator_config;
use super::status::{self, Progress};
use crate::Context;
use crate::operands::Claims;

/// What one config's tasks share.
pub(super) struct Component {
    pub context: Context,
    pub name: String,
    pub board: Arc<Board>,
    pub claims: Claims,
    /// The Network that the config names, if any. `None` until the config has been read.
    pub network_wanted: watch::Sender<Option<Wanted>>,
    pub network_found: watch::Sender<Option<Found>>,
    pub progress: watch::Sender<Option<Progress>>,
    /// The config is gone, and nothing is left to report on.
    pub finished: Notify,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Wanted(pub Option<String>);

pub(super) async fn run(context: Context, name: String, claims: Claims) {
    let mut manager = StatusManager::for_config(context.watches.clone(), &name);
    let (board, metrics) = (manager.board(), context.metrics.clone());
    metrics.components.insert(name.clone(), board.clone());
    board.observe(Arc::new(move |source, took, ok| metrics.reconciled(source, took, ok)));
    let (network_wanted, network_found, progress, finished) = Default::default();
    let component = Arc::new(Component {
        context,
        name,
        board,
        claims,
        network_wanted,
        network_found,
        progress,
        finished,
    });
    if let Err(error) = wire(&mut manager, &component) {
        tracing::error!(%error, "the sources can't be registered");
        return std::future::pending().await;
    }

    // The first merge must know the other programs' sources, or it would drop their findings.
    let wake = Wake::default();
    let mut config = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    while !relay(&mut config, &component.board) {
        wake.notified().await;
    }
    let relays = async {
        loop {
            wake.notified().await;
            relay(&mut config, &component.board);
        }
    };
    let span = tracing::info_span!("config", name = component.name);
    let _status = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(
        status::publish(component.clone()).instrument(span),
    ));
    let never: Infallible = tokio::select! {
        () = component.finished.notified() => return,
        never = manager.run() => never,
        never = relays => never,
    };
    match never {}
}

fn wire(manager: &mut StatusManager, component: &Arc<Component>) -> Result<(), costatus_manager::Error> {
    let shared = component.clone();
    manager.supervise(CLUSTER_CONFIG_SOURCE, move |reporter| {
        cluster_config::reconcile(shared.clone(), reporter)
    })?;
    let shared = component.clone();
    manager.supervise(OPERATOR_CONFIG_SOURCE, move |reporter| {
        operator_config::reconcile(shared.clone(), reporter)
    })?;
    WorkloadKind::ALL.iter().try_for_each(|kind| manager.workloads(*kind).map(drop))
}

/// Tells the StatusManager what can't wait for a reconcile. Returns whether the watch had anything to tell.
fn relay(config: &mut ConfigWatch, board: &Board) -> bool {
    let seen = config.look();
    match &seen {
        Seen::Present(config) => board.set_guests(external_reports(&config.status.conditions)),
        Seen::Deleted => board.set_guests(external_reports(&[])),
        Seen::Undecodable(_) => {}
        Seen::Blind(_) => return false,
    }
    board.set_deletion_final(matches!(seen, Seen::Deleted));
    true
}
