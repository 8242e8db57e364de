//! What all the tasks of one term of leadership share.

use std::sync::Arc;

use costatus_apply::Renderings;
use costatus_kube::Watches;
use kube::Client;
use tokio::sync::Semaphore;

use crate::bundle_watch::BundleWatch;
use crate::metrics::Metrics;
use crate::settings::Settings;

/// What every reconciler of one term shares.
#[derive(Clone)]
pub(crate) struct Context {
    /// It refuses to write once the term has ended. Each request needs a slot of the watches' budget.
    pub client: Client,
    pub watches: Watches,
    pub bundles: BundleWatch,
    /// For a prune, which must know what the other configs render.
    pub renderings: Renderings,
    pub settings: Arc<Settings>,
    pub metrics: Arc<Metrics>,
    /// One for each component that may be starting at once.
    pub start_permits: Arc<Semaphore>,
}
