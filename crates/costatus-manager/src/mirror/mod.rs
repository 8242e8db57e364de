//! Shows counts from your workloads, such as ready replicas, in the status of your custom resources.
//!
//! This needs none of the CRDs of costatus. It needs `list` and `watch` on both kinds, and `patch` on the
//! parent's status.
//!
//! ```no_run
//! use costatus_manager::WorkloadKind;
//! use costatus_manager::mirror::{Mirror, Problem, Spec};
//!
//! # async fn operator(client: kube::Client) -> Result<(), Problem> {
//! let spec = Spec::new("example.com/v1", "Database", WorkloadKind::StatefulSet)
//!     .field("status.readyReplicas", "status.readyReplicas");
//! tokio::spawn(Mirror::new(client, &spec)?.run(|report| {
//!     if let Some(problem) = &report.problem {
//!         eprintln!("the mirror needs attention: {problem}");
//!     }
//! }));
//! # Ok(()) }
//! ```

mod parents;

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

pub use costatus_api::StatusMirrorSpec as Spec;
use costatus_core::mirror::{Child, Parent, Rule};
pub use costatus_core::problem::{Cause, Problem};
use costatus_core::selector::is_dns_name;
use kube::Client;
use kube::core::{ApiResource, GroupVersionKind};
use parents::Served;
use serde_json::Value;
use tokio::time::Instant;

use crate::batch::{NotSynced, on_change, pause, read, read_all};
use costatus_kube::status_writer::{StatusWriter, Write};
use costatus_kube::{
    Backoff, Lane, Query, RateLimiter, Share, Subscription, Wake, Watches, budget_of, restores_of,
};

/// While something is wrong, a changed CRD may be the cause.
const REDISCOVER: Duration = Duration::from_secs(3);

/// Keeps the listed fields of every parent equal to the sums over its children.
#[must_use = "nothing is written until it is run"]
pub struct Mirror {
    watches: Watches,
    rule: Rule,
    namespace: Option<String>,
}

/// How a mirror is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How many parents there are; `None` while the objects can't be read.
    pub parents: Option<usize>,
    /// What is wrong. The mirror keeps trying.
    pub problem: Option<Problem>,
}

impl Mirror {
    /// A mirror for the whole cluster. It fails only if `spec` breaks a rule.
    pub fn new(client: Client, spec: &Spec) -> Result<Self, Problem> {
        Ok(Self { watches: Watches::new(client), rule: Rule::new(spec)?, namespace: None })
    }

    /// Uses these watches and their client, in place of its own.
    pub fn with_watches(self, watches: Watches) -> Self {
        Self { watches, ..self }
    }

    /// Looks only in one namespace, so that a Role is enough.
    pub fn within(self, namespace: &str) -> Result<Self, Problem> {
        if !is_dns_name(namespace, 63) {
            return Err(Problem::new(Cause::InvalidSpec, format!("{namespace:?} is not a valid namespace")));
        }
        Ok(Self { namespace: Some(namespace.to_owned()), ..self })
    }

    /// Runs until it is dropped. `on_report` is given the first report, and each that differs from the last.
    pub async fn run(self, on_report: impl FnMut(&Report)) -> Infallible {
        self.run_with_timings(on_change(on_report)).await
    }

    /// Like [`Self::run`], but gives the report of every reconcile, and how long it took.
    pub async fn run_with_timings(self, mut on_report: impl FnMut(Report, Duration)) -> Infallible {
        let (mut backoff, share) = (Backoff::default(), budget_of(&self.watches).share());
        loop {
            let started = Instant::now();
            match self.discover(&share).await {
                // After a restore, what it remembers of its own writes would hold back the next ones.
                Ok(served) => tokio::select! {
                    biased;
                    () = restores_of(&self.watches).next() => {}
                    () = self.follow(&served, &share, &mut on_report) => {}
                },
                Err(problem) => {
                    on_report(Report { parents: None, problem: Some(problem) }, started.elapsed())
                }
            }
            tokio::time::sleep(backoff.delay()).await;
        }
    }

    async fn discover(&self, share: &Share) -> Result<Served, Problem> {
        share.run(Lane::Read, || Served::discover(self.watches.client(), &self.rule.spec().parent)).await
    }

    /// Returns when the parent kind is no longer served as it was.
    async fn follow(&self, served: &Served, share: &Share, on_report: &mut impl FnMut(Report, Duration)) {
        let wake = Wake::default();
        let kind = GroupVersionKind::gvk("apps", "v1", self.rule.spec().children.kind.as_str());
        let query = |resource, namespace| Query { namespace, ..Query::all(resource) };
        let parents = query(served.resource.clone(), self.namespace.clone().filter(|_| served.namespaced));
        let mut parents = Subscription::new(&self.watches, parents, &wake);
        let mut children = Subscription::new(
            &self.watches,
            query(ApiResource::from_gvk(&kind), self.namespace.clone()),
            &wake,
        );
        let (mut writer, mut discoveries) = (StatusWriter::default(), RateLimiter::new(1, REDISCOVER));
        loop {
            let started = Instant::now();
            let (report, wait) =
                match self.reconcile(served, share, &mut parents, &mut children, &mut writer).await {
                    Ok((report, wait)) => (Some(report), wait),
                    Err(NotSynced::Syncing) => (None, None),
                    Err(NotSynced::Failed(problem)) => {
                        (Some(Report { parents: None, problem: Some(problem) }), None)
                    }
                };
            let troubled =
                report.as_ref().is_some_and(|report| report.problem.is_some()) || writer.is_stuck();
            if troubled && discoveries.wait().is_zero() {
                discoveries.acquire();
                match self.discover(share).await {
                    Ok(now) if now != *served => return,
                    Err(problem) if problem.cause == Cause::ParentNotInstalled => return,
                    _ => {}
                }
            }
            if let Some(report) = report {
                on_report(report, started.elapsed());
            }
            pause(&wake, wait).await;
        }
    }

    async fn reconcile(
        &self,
        served: &Served,
        share: &Share,
        parents: &mut Subscription<Parent>,
        children: &mut Subscription<Child>,
        writer: &mut StatusWriter<Value>,
    ) -> Result<(Report, Option<Duration>), NotSynced> {
        let children = read_all(self.rule.spec().children.kind.as_str(), children);
        let ((parents, unreadable), children) = (read(&served.resource.kind, parents)?, children?);
        let plan =
            self.rule.plan(parents.iter().map(|parent| &**parent), children.iter().map(|child| &**child));
        let needed =
            plan.into_iter().map(|(parent, change)| Write::new(parent.identity.clone(), change)).collect();
        let send = |write| share.run(Lane::Change, || served.send(self.watches.client(), &self.rule, write));
        let wait = writer.write(needed, send).await;
        Ok((Report { parents: Some(parents.len()), problem: writer.problem().or(unreadable) }, wait))
    }
}

impl fmt::Debug for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mirror").field(self.rule.spec()).finish()
    }
}
