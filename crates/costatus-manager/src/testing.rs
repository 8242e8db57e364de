//! Tests of your sources, with no cluster and on paused time.
//!
//! The manager is the real one, and its output is an object in memory. Run the test with
//! `#[tokio::test(start_paused = true)]`, which needs tokio's feature `test-util`. Minutes then pass at once.
//!
//! ```
//! # use {costatus_manager::{Finding, testing::Harness}, std::time::Duration};
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), costatus_manager::Error> {
//! let mut harness = Harness::new();
//! let mut manager = harness.manager("1.0.0");
//! let backups = manager.source("Backups")?;
//! harness.start(manager);
//!
//! backups.report([Finding::degraded("NoBucket", "the bucket is gone").after(Duration::from_mins(5))]);
//! harness.advance(Duration::from_mins(5)).await;
//! assert!(harness.is("Stalled"));
//! # Ok(()) }
//! ```

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{Condition, ConditionStatus, OperatorCondition};
use costatus_kube::Watches;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Client;
use kube::client::Body;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::handle::Handle;
use crate::manager::StatusManager;
use crate::outputs::memory::{MemoryStore, UID};
use crate::outputs::{Output, Sort};
use crate::published::Published;

/// Timers are rounded up to a millisecond, so after this long those that were due have fired.
const SETTLE: Duration = Duration::from_millis(2);

/// Runs a [`StatusManager`] with no cluster. Its workload sources can read nothing, so leave those out.
pub struct Harness {
    object: MemoryStore,
    started_at: (Timestamp, Instant),
    running: Option<(Handle, AbortOnDropHandle<Infallible>)>,
}

impl Harness {
    /// A harness whose object has no status yet.
    pub fn new() -> Self {
        Self { object: MemoryStore::new(), started_at: (Timestamp::now(), Instant::now()), running: None }
    }

    /// A manager that writes to the harness. Register its sources, and then [`start`](Self::start) it.
    pub fn manager(&self, version: &str) -> StatusManager {
        let refuse = |_| async { Err::<http::Response<Body>, _>("the harness has no cluster") };
        let watches = Watches::new(Client::new(tower::service_fn(refuse), "default"));
        let (time, instant) = self.started_at;
        let clock = Arc::new(move || costatus_core::time::after(time, instant.elapsed()));
        let output = Output(Sort::Memory(self.object.clone()));
        let mut manager = StatusManager::with_version(watches, output.name(), version, clock);
        manager.add_output(output);
        manager
    }

    /// Runs `manager`, and kills the one before. It continues from what that one stored, as after a restart.
    pub fn start(&mut self, manager: StatusManager) {
        self.running = Some((manager.handle(), AbortOnDropHandle::new(tokio::spawn(manager.run()))));
    }

    /// Lets `time` pass, which may be zero, and the manager write what is due by then. As in a cluster, a change of
    /// wording alone can take 2 seconds, and the first write waits 3 seconds for a silent source.
    pub async fn advance(&self, time: Duration) {
        sleep(time).await;
        sleep(SETTLE).await;
    }

    /// The condition of that type: Ready, Reconciling or Stalled, or one of a ClusterOperator's.
    pub fn condition(&self, type_: &str) -> Option<Condition> {
        let standard = |condition: &OperatorCondition| {
            let mut same =
                Condition::new(type_, condition.is_true().into(), &condition.reason, &condition.message);
            same.last_transition_time = Some(condition.last_transition_time);
            same
        };
        let stored = self.object.stored().status;
        let own = stored.conditions().iter().find(|condition| condition.type_ == type_).cloned();
        own.or_else(|| self.published().condition(type_).map(standard))
    }

    /// Whether the [condition](Self::condition) of that type is there and True.
    pub fn is(&self, type_: &str) -> bool {
        self.condition(type_).is_some_and(|condition| condition.status == ConditionStatus::True)
    }

    /// All that the running manager has published, such as the version and the findings.
    pub fn published(&self) -> Published {
        self.running.as_ref().map(|(handle, _)| handle.published()).unwrap_or_default()
    }

    #[cfg(test)]
    pub(crate) fn stored_json(&self) -> costatus_core::output::Fields {
        self.object.stored().status.to_json()
    }

    /// The metadata of the harness's object, to give to [`Generations`](crate::Generations).
    pub fn metadata(&self) -> ObjectMeta {
        ObjectMeta { uid: Some(UID.to_owned()), generation: Some(1), ..ObjectMeta::default() }
    }
}

impl Default for Harness {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Harness").field(&self.published().conditions()).finish()
    }
}
