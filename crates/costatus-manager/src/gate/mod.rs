//! Keeps pods from turning Ready until other pods are ready, or a ClusterOperator is Available.
//!
//! The pods must list the condition in `spec.readinessGates`. This needs none of the CRDs of costatus. It needs
//! `list` and `watch` on pods and `patch` on `pods/status` in the namespace, and `list` and `watch` on
//! ClusterOperators if it waits for one.
//!
//! ```no_run
//! use costatus_manager::gate::{Gate, Problem, Spec, WaitFor};
//! use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
//!
//! # async fn operator(client: kube::Client) -> Result<(), Problem> {
//! let app = |name: &str| LabelSelector {
//!     match_labels: Some([("app".into(), name.into())].into()),
//!     ..LabelSelector::default()
//! };
//! let spec = Spec::new(app("web"), "example.com/db-ready", WaitFor::pods(app("db"), 1));
//! tokio::spawn(Gate::new(client, "shop", &spec)?.run(|report| println!("{report:?}")));
//! # Ok(()) }
//! ```

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use costatus_api::{ClusterOperator, OperatorCondition};
pub use costatus_api::{ReadinessGateSpec as Spec, WaitFor};
use costatus_core::Reason;
pub use costatus_core::gate::Tally;
use costatus_core::gate::{Pod, Rule};
use costatus_core::metadata::Identity;
pub use costatus_core::problem::{Cause, Problem};
use costatus_core::selector::is_dns_name;
use costatus_core::status::AVAILABLE;
use jiff::Timestamp;
use k8s_openapi::api::core::v1;
use kube::Client;
use kube::api::Patch;
use kube::core::ApiResource;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use crate::batch::{NotSynced, on_change, pause, read_all};
use costatus_kube::status_writer::{Sent, StatusWriter, Write, patch_status};
use costatus_kube::{Decode, Lane, Query, Share, Subscription, Wake, Watches, budget_of, restores_of};

/// Sets one condition on the selected pods of one namespace.
#[must_use = "nothing is written until it is run"]
pub struct Gate {
    watches: Watches,
    namespace: String,
    rule: Rule,
}

/// How a gate is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// What it sees; `None` while its inputs can't be read.
    pub tally: Option<Tally>,
    /// What is wrong. The gate keeps trying.
    pub problem: Option<Problem>,
}

#[derive(Clone, Copy, PartialEq)]
struct Change {
    open: bool,
    transition: bool,
}

impl Gate {
    /// A gate in `namespace`. It fails only if that name or `spec` breaks a rule.
    pub fn new(client: Client, namespace: &str, spec: &Spec) -> Result<Self, Problem> {
        if !is_dns_name(namespace, 63) {
            return Err(Problem::new(Cause::InvalidSpec, format!("{namespace:?} is not a valid namespace")));
        }
        Ok(Self { watches: Watches::new(client), namespace: namespace.to_owned(), rule: Rule::new(spec)? })
    }

    /// Uses these watches and their client, in place of its own.
    pub fn with_watches(self, watches: Watches) -> Self {
        Self { watches, ..self }
    }

    /// Leaves to the gate `name`, of the same namespace, the pods on which both would write one condition. It fails
    /// only if that gate's `spec` breaks a rule.
    pub fn yielding_to(mut self, name: &str, spec: &Spec) -> Result<Self, Problem> {
        self.rule.yield_to(name, &Rule::new(spec)?);
        Ok(self)
    }

    /// Runs until it is dropped. `on_report` is given the first report, and each that differs from the last.
    pub async fn run(self, on_report: impl FnMut(&Report)) -> Infallible {
        self.run_with_timings(on_change(on_report)).await
    }

    /// Like [`Self::run`], but gives the report of every reconcile, and how long it took.
    pub async fn run_with_timings(self, mut on_report: impl FnMut(Report, Duration)) -> Infallible {
        let wake = Wake::default();
        // Pods are never watched where there is no gate.
        let query = Query { never_cluster_wide: true, ..Query::within(pod_resource(), &self.namespace) };
        let mut pods = Subscription::new(&self.watches, query, &wake);
        let operators = Query::all(ApiResource::erase::<ClusterOperator>(&()));
        let mut operator = self
            .rule
            .cluster_operator()
            .map(|name| Subscription::to_object(&self.watches, operators, name, &wake));
        let (share, restores) = (budget_of(&self.watches).share(), restores_of(&self.watches));
        let (mut writer, mut restores_seen) = (StatusWriter::default(), restores.count());
        loop {
            // After a restore, what it remembers of its own writes would hold back the next ones.
            if std::mem::replace(&mut restores_seen, restores.count()) != restores_seen {
                writer = StatusWriter::default();
            }
            let (started, mut wait) = (Instant::now(), None);
            match self.reconcile(&share, &mut pods, operator.as_mut(), &mut writer).await {
                Ok((report, again)) => {
                    wait = again;
                    on_report(report, started.elapsed());
                }
                Err(NotSynced::Failed(problem)) => {
                    on_report(Report { tally: None, problem: Some(problem) }, started.elapsed())
                }
                Err(NotSynced::Syncing) => {}
            }
            pause(&wake, wait).await;
        }
    }

    async fn reconcile(
        &self,
        share: &Share,
        pods: &mut Subscription<Pod>,
        operator: Option<&mut Subscription<Available>>,
        writer: &mut StatusWriter<Change>,
    ) -> Result<(Report, Option<Duration>), NotSynced> {
        let operator = operator.map(|operator| read_all("ClusterOperator", operator)).transpose();
        let (pods, operator) = (read_all("Pod", pods)?, operator?);
        let available = operator.iter().flatten().any(|available| available.0);
        let plan = self.rule.plan(pods.iter().map(|pod| &**pod), available);
        let open = plan.tally.open;
        let needed = plan
            .writes
            .iter()
            .map(|&(pod, transition)| Write::new(pod.identity.clone(), Change { open, transition }))
            .collect();
        let wait = writer.write(needed, |write| share.run(Lane::Change, || self.send(write))).await;
        Ok((Report { tally: Some(plan.tally), problem: writer.problem().or(plan.problem) }, wait))
    }

    /// The server merges conditions by type, so this can't conflict with the kubelet or undo its work. The UID
    /// keeps it from a later pod of the same name.
    async fn send(&self, Write { object, change }: Write<Change>) -> Sent {
        #[derive(Deserialize)]
        struct Reply {
            metadata: Identity,
        }
        let condition = self.rule.condition(change.open, change.transition.then(Timestamp::now));
        let patch =
            Patch::Strategic(json!({"metadata": {"uid": object.uid}, "status": {"conditions": [condition]}}));
        match patch_status(self.watches.client(), &pod_resource(), true, &object, &patch).await {
            Ok(Some(Reply { metadata })) => Sent::Stored(metadata.resource_version),
            Ok(None) => Sent::Overtaken,
            Err(problem) => Sent::Failed(problem),
        }
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gate").field(&self.namespace).field(&self.rule).finish()
    }
}

fn pod_resource() -> ApiResource {
    ApiResource::erase::<v1::Pod>(&())
}

/// All that a gate may know of a ClusterOperator: whoever can write a gate need not be allowed to read one.
struct Available(bool);

impl Decode for Available {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        // The decoder's own error could quote the object.
        let operator: ClusterOperator = serde_json::from_str(json).map_err(|_| "it is malformed")?;
        // An uninstalled component is Available too, and serves nothing.
        let serves = |it: &OperatorCondition| it.is_true() && it.reason != Reason::Removed.as_str();
        Ok(Self(operator.status.is_some_and(|status| status.condition(AVAILABLE).is_some_and(serves))))
    }
}
