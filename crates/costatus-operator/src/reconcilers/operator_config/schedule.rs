//! When to reconcile: after a change of the inputs, after drift, or as a retry.

use std::sync::Arc;
use std::time::Duration;

use costatus_core::plan::PrunePrecondition;
use costatus_kube::{Backoff, RateLimiter};
use costatus_manager::Ownership;
use tokio::time::Instant;

use crate::config_watch::Config;
use crate::shared::CheckedNetwork;

/// Another writer who keeps undoing our repairs gets this many at once, and then one in each interval.
const REPAIR_BURST: u32 = 10;
const REPAIR_INTERVAL: Duration = Duration::from_secs(2);

/// What a reconcile starts from, beside the record, the bundle and the live objects.
pub(super) struct ReconcileInputs {
    /// `None` if the config is deleted.
    pub config: Option<Arc<Config>>,
    /// The ClusterConfig source's latest verdict.
    pub network: Option<CheckedNetwork>,
    pub ownership: Ownership,
    /// The precondition that the last reconcile's prunes depend on, if it is met.
    pub met_precondition: Option<PrunePrecondition>,
}

/// How a reconcile ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// Nothing is left to do until something changes.
    Complete,
    /// Some object is not applied or pruned yet, and the report says so.
    Incomplete,
    /// An error came before the report.
    Failed,
    /// The config is gone, and has been cleaned up after.
    Finished,
}

/// The parts of the inputs whose change calls for a reconcile. The config's status is not among them.
#[derive(PartialEq)]
struct InputsKey {
    config: Option<ConfigKey>,
    network: Option<CheckedNetwork>,
    ownership: Ownership,
    met_precondition: Option<PrunePrecondition>,
}

#[derive(PartialEq)]
struct ConfigKey {
    uid: String,
    generation: i64,
    allowed_token: Option<String>,
}

impl ReconcileInputs {
    fn key(&self) -> InputsKey {
        InputsKey {
            config: self.config.as_ref().map(|config| ConfigKey {
                uid: config.uid.clone(),
                generation: config.generation,
                allowed_token: config.allowed_token.clone(),
            }),
            network: self.network.clone(),
            ownership: self.ownership.clone(),
            met_precondition: self.met_precondition,
        }
    }
}

pub(super) struct Schedule {
    /// `None` if a reconcile is due whatever the inputs are.
    last: Option<LastReconcile>,
    backoff: Backoff,
    repair_requested: bool,
    repairs: RateLimiter,
}

struct LastReconcile {
    inputs: InputsKey,
    ending: Ending,
    retry_at: Option<Instant>,
}

impl Default for Schedule {
    fn default() -> Self {
        let repairs = RateLimiter::new(REPAIR_BURST, REPAIR_INTERVAL);
        Self { last: None, backoff: Backoff::default(), repair_requested: false, repairs }
    }
}

impl Schedule {
    /// Asks for a reconcile as soon as the rate of repairs allows.
    pub fn request_repair(&mut self) {
        self.repair_requested = true;
    }

    /// Asks for a reconcile at once.
    pub fn request_reconcile(&mut self) {
        self.last = None;
    }

    /// Drops the timers while the config can't be read. That fault stands until the next report, so a reconcile is
    /// due as soon as the config can be read again.
    pub fn start_over(&mut self) {
        self.last = None;
        self.repair_requested = false;
    }

    /// Whether to reconcile now. If so, [`Self::note`] how that ends.
    pub fn take_turn(&mut self, inputs: &ReconcileInputs) -> bool {
        if self.repair_requested && self.repairs.wait().is_zero() {
            self.repairs.acquire();
            return true;
        }
        let Some(last) = &self.last else { return true };
        last.inputs != inputs.key() || last.retry_at.is_some_and(|at| at <= Instant::now())
    }

    pub fn note(&mut self, inputs: &ReconcileInputs, ending: Ending) {
        let retry_at = match ending {
            Ending::Incomplete | Ending::Failed => Some(Instant::now() + self.backoff.delay()),
            Ending::Complete | Ending::Finished => {
                self.backoff.reset();
                None
            }
        };
        self.last = Some(LastReconcile { inputs: inputs.key(), ending, retry_at });
        // Every reconcile repairs.
        self.repair_requested = false;
    }

    pub fn last_failed(&self) -> bool {
        self.last.as_ref().is_some_and(|last| last.ending == Ending::Failed)
    }

    /// How long until a retry or a repair is due. `None` if only a change calls for a reconcile.
    pub fn longest_wait(&self) -> Option<Duration> {
        let retry_at = self.last.as_ref().and_then(|last| last.retry_at);
        let retry = retry_at.map(|at| at.saturating_duration_since(Instant::now()));
        let repair = self.repair_requested.then(|| self.repairs.wait());
        retry.into_iter().chain(repair).min()
    }
}
