//! What the operator knows of itself, for metrics and probes.
//!
//! Series about a component are made from what it has published at each scrape. So they show only what is stored in the
//! cluster, and they go when the component, the reason or the leadership does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use costatus_core::status::AVAILABLE;
use costatus_core::time::until;
use costatus_kube::Watches;
use costatus_manager::{Handle, Ownership, Published};
use dashmap::DashMap;
use jiff::Timestamp;
use prometheus::core::Collector;
use prometheus::{GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, Result, TextEncoder};
use tokio::sync::watch;

pub(crate) struct Metrics {
    /// The StatusManager of each config.
    pub components: DashMap<String, Handle>,
    /// The watches of the present term, while this replica leads.
    term: watch::Sender<Option<Watches>>,
    ready: AtomicBool,
    reconciles: IntCounterVec,
    errors: IntCounterVec,
    durations: HistogramVec,
}

/// Dropping it says that the term has ended.
pub(crate) struct Leading(Arc<Metrics>);

impl Drop for Leading {
    fn drop(&mut self) {
        self.0.term.send_replace(None);
        self.0.components.clear();
    }
}

fn opts(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("costatus")
}

fn register<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> Result<C> {
    registry.register(Box::new(collector.clone())).map(|()| collector)
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let durations = HistogramOpts::from(opts("reconcile_duration_seconds", "How long reconciles took."));
        Ok(Self {
            components: DashMap::new(),
            term: watch::Sender::new(None),
            ready: AtomicBool::new(false),
            reconciles: IntCounterVec::new(
                opts("reconciles_total", "Reconciles, failed ones included."),
                &["reconciler"],
            )?,
            errors: IntCounterVec::new(
                opts("reconcile_errors_total", "Reconciles that failed."),
                &["reconciler"],
            )?,
            durations: HistogramVec::new(
                durations.buckets(vec![0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 60.0]),
                &["reconciler"],
            )?,
        })
    }

    pub fn lead(self: &Arc<Self>, watches: &Watches) -> Leading {
        self.term.send_replace(Some(watches.clone()));
        Leading(self.clone())
    }

    pub fn reconciled(&self, reconciler: &str, took: Duration, ok: bool) {
        self.reconciles.with_label_values(&[reconciler]).inc();
        self.errors.with_label_values(&[reconciler]).inc_by((!ok).into());
        self.durations.with_label_values(&[reconciler]).observe(took.as_secs_f64());
    }

    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }

    pub fn is_stuck(&self) -> bool {
        self.components.iter().any(|status| !status.is_responsive())
    }

    /// The text of one scrape.
    pub fn encode(&self) -> Result<String> {
        let registry = Registry::new();
        register(&registry, self.reconciles.clone())?;
        register(&registry, self.errors.clone())?;
        register(&registry, self.durations.clone())?;
        let gauge =
            |name, help, labels: &[&str]| register(&registry, GaugeVec::new(opts(name, help), labels)?);

        let term = self.term.borrow().clone();
        let build = gauge("build_info", "Always 1; the label is the release of costatus.", &["version"])?;
        build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1.0);
        let leader = gauge("leader", "Whether this replica does the work, or stands by.", &[])?;
        leader.with_label_values(&[""; 0]).set(term.is_some().into());
        let contact = gauge(
            "watch_last_contact_timestamp_seconds",
            "When the API server last accepted a watch. Of several, the one that has waited longest.",
            &["resource"],
        )?;
        for (resource, at) in term.iter().flat_map(Watches::last_contact) {
            contact.with_label_values(&[resource]).set(at.as_duration().as_secs_f64());
        }
        let series = ComponentSeries::new(&registry)?;
        for component in self.components.iter().filter(|_| term.is_some()) {
            series.add(component.key(), &component.published());
        }
        TextEncoder::new().encode_to_string(&registry.gather())
    }
}

struct ComponentSeries {
    up: GaugeVec,
    conditions: GaugeVec,
    ages: GaugeVec,
    sources: GaugeVec,
    transitions: IntCounterVec,
    writes: IntCounterVec,
    failed_reads: IntCounterVec,
}

impl ComponentSeries {
    fn new(registry: &Registry) -> Result<Self> {
        let gauge =
            |name, help, labels: &[&str]| register(registry, GaugeVec::new(opts(name, help), labels)?);
        let counter =
            |name, help, labels: &[&str]| register(registry, IntCounterVec::new(opts(name, help), labels)?);
        Ok(Self {
            up: gauge("operator_up", "1 if the component is Available.", &["name", "version"])?,
            conditions: gauge(
                "operator_conditions",
                "1 if the condition is True.",
                &["name", "condition", "reason"],
            )?,
            ages: gauge(
                "operator_condition_age_seconds",
                "How long the condition has had its status.",
                &["name", "condition"],
            )?,
            sources: gauge(
                "source_degraded",
                "1 if the source has a failure past its grace.",
                &["name", "source"],
            )?,
            transitions: counter(
                "operator_condition_transitions_total",
                "Changes of a condition's status.",
                &["name", "condition"],
            )?,
            writes: counter(
                "status_writes_total",
                "Attempts to write the ClusterOperator.",
                &["name", "result"],
            )?,
            failed_reads: counter(
                "status_read_errors_total",
                "Reads of the ClusterOperator that failed.",
                &["name"],
            )?,
        })
    }

    fn add(&self, name: &str, published: &Published) {
        let writes = published.writes;
        for (result, count) in [("ok", writes.ok), ("conflict", writes.conflict), ("error", writes.error)] {
            self.writes.with_label_values(&[name, result]).inc_by(count);
        }
        self.failed_reads.with_label_values(&[name]).inc_by(published.failed_reads);
        if published.ownership != Ownership::Ours {
            return;
        }
        if let Some(available) = published.condition(AVAILABLE) {
            let version = published.version().unwrap_or_default();
            self.up.with_label_values(&[name, version]).set(available.is_true().into());
        }
        for condition in published.conditions() {
            let type_ = condition.type_.as_str();
            self.conditions
                .with_label_values(&[name, type_, &condition.reason])
                .set(condition.is_true().into());
            self.ages
                .with_label_values(&[name, type_])
                .set(until(condition.last_transition_time, Timestamp::now()).as_secs_f64());
            self.transitions.with_label_values(&[name, type_]).inc_by(published.transitions(type_));
        }
        for (source, degraded) in published.sources() {
            self.sources.with_label_values(&[name, source]).set(degraded.into());
        }
    }
}
