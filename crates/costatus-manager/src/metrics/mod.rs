//! The Prometheus series of a process's managers.
//!
//! Series about a component are made from what it has published at each scrape. So they show only what is stored in the
//! cluster, and they go when the component, the reason or the leadership does.

mod budget;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use budget::BudgetSeries;
use costatus_core::status::AVAILABLE;
use costatus_core::text::escape;
use costatus_core::time::until;
use costatus_kube::{Watches, are_same_watches, lock};
use jiff::Timestamp;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, Result, TextEncoder};

use crate::monitor::Monitor;
use crate::published::{Ownership, Published};

/// A series takes ten times as much memory while it is built as it does as text.
const COMPONENTS_AT_ONCE: usize = 50;

impl Monitor {
    /// The series of the managers that this covers, to register in your own `prometheus::Registry`. Reconciles are
    /// counted from the first call on.
    pub fn collector(&self) -> Result<impl Collector + fmt::Debug + use<>> {
        let reconciles = self.reconciles()?;
        let series = Series::new(&reconciles)?;
        let descriptions = series.all.iter().flat_map(|family| family.desc()).cloned().collect();
        Ok(MonitorCollector { monitor: self.clone(), reconciles, descriptions })
    }

    /// The same series as Prometheus text. With hundreds of managers, this takes far less memory than a registry.
    pub fn metrics_text(&self) -> Result<String> {
        let mut by_family = BTreeMap::new();
        let process = Series::new(&self.reconciles()?)?;
        process.add_process(&self.all_watches());
        process.encode_into(&mut by_family)?;
        for handles in self.handles().chunks(COMPONENTS_AT_ONCE) {
            let components = Series::new(&Reconciles::new()?)?;
            handles.iter().for_each(|handle| components.add_component(&handle.0.name, &handle.published()));
            components.encode_into(&mut by_family)?;
        }
        let mut text = String::with_capacity(by_family.values().map(String::len).sum());
        text.extend(by_family.into_values());
        Ok(text)
    }

    fn reconciles(&self) -> Result<Reconciles> {
        let new = Reconciles::new()?;
        Ok(self.0.reconciles.get_or_init(|| new).clone())
    }

    fn all_watches(&self) -> Vec<Watches> {
        let mut all = Vec::<Watches>::new();
        for (_, watches) in lock(&self.0.covered).by_id.values() {
            if !all.iter().any(|known| are_same_watches(known, watches)) {
                all.push(watches.clone());
            }
        }
        all
    }
}

#[derive(Debug)]
struct MonitorCollector {
    monitor: Monitor,
    reconciles: Reconciles,
    descriptions: Vec<Desc>,
}

impl Collector for MonitorCollector {
    fn desc(&self) -> Vec<&Desc> {
        self.descriptions.iter().collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        // The same series were made without an error when this collector was.
        let Ok(series) = Series::new(&self.reconciles) else { return Vec::new() };
        series.add_process(&self.monitor.all_watches());
        for handle in self.monitor.handles() {
            series.add_component(&handle.0.name, &handle.published());
        }
        series.all.iter().flat_map(|family| family.collect()).collect()
    }
}

fn opts(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("costatus")
}

/// The series that last from one scrape to the next.
#[derive(Clone, Debug)]
pub(crate) struct Reconciles {
    total: IntCounterVec,
    errors: IntCounterVec,
    durations: HistogramVec,
}

impl Reconciles {
    fn new() -> Result<Self> {
        let counter = |name, help| IntCounterVec::new(opts(name, help), &["reconciler"]);
        let durations = HistogramOpts::from(opts("reconcile_duration_seconds", "How long reconciles took."));
        let durations = durations.buckets(vec![0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 60.0]);
        Ok(Self {
            total: counter("reconciles_total", "Reconciles, failed ones included.")?,
            errors: counter("reconcile_errors_total", "Reconciles that failed.")?,
            durations: HistogramVec::new(durations, &["reconciler"])?,
        })
    }

    pub fn count(&self, reconciler: &str, took: Option<Duration>, succeeded: bool) {
        let labels = [escape(reconciler)];
        self.total.with_label_values(&labels).inc();
        self.errors.with_label_values(&labels).inc_by((!succeeded).into());
        if let Some(took) = took {
            self.durations.with_label_values(&labels).observe(took.as_secs_f64());
        }
    }
}

/// The series of one scrape.
struct Series {
    all: Vec<Box<dyn Collector>>,
    build: GaugeVec,
    leader: GaugeVec,
    contact: GaugeVec,
    name_taken: GaugeVec,
    up: GaugeVec,
    conditions: GaugeVec,
    ages: GaugeVec,
    sources: GaugeVec,
    outputs: GaugeVec,
    transitions: IntCounterVec,
    writes: IntCounterVec,
    failed_reads: IntCounterVec,
    budget: BudgetSeries,
}

/// Makes families of series, and keeps a list of them.
struct Families(Vec<Box<dyn Collector>>);

impl Families {
    fn gauge(&mut self, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
        GaugeVec::new(opts(name, help), labels).inspect(|family| self.0.push(Box::new(family.clone())))
    }

    fn counter(&mut self, name: &str, help: &str, labels: &[&str]) -> Result<IntCounterVec> {
        IntCounterVec::new(opts(name, help), labels).inspect(|family| self.0.push(Box::new(family.clone())))
    }
}

impl Series {
    fn new(reconciles: &Reconciles) -> Result<Self> {
        let Reconciles { total, errors, durations } = reconciles.clone();
        let mut new = Families(vec![Box::new(total), Box::new(errors), Box::new(durations)]);
        Ok(Self {
            build: new.gauge(
                "build_info",
                "Always 1; the label is the release of costatus.",
                &["version"],
            )?,
            leader: new.gauge("leader", "Whether this replica does the work, or stands by.", &[])?,
            contact: new.gauge(
                "watch_last_contact_timestamp_seconds",
                "When the API server last accepted a watch. Of several, the one that has waited longest.",
                &["resource"],
            )?,
            name_taken: new.gauge(
                "operator_name_taken",
                "1 if the component's ClusterOperator is someone else's.",
                &["name"],
            )?,
            up: new.gauge("operator_up", "1 if the component is Available.", &["name", "version"])?,
            conditions: new.gauge(
                "operator_conditions",
                "1 if the condition is True.",
                &["name", "condition", "reason"],
            )?,
            ages: new.gauge(
                "operator_condition_age_seconds",
                "How long the condition has had its status.",
                &["name", "condition"],
            )?,
            sources: new.gauge(
                "source_degraded",
                "1 if the source has a failure past its grace.",
                &["name", "source"],
            )?,
            outputs: new.gauge(
                "output_failing",
                "1 if the last request to the output failed.",
                &["name", "output"],
            )?,
            transitions: new.counter(
                "operator_condition_transitions_total",
                "Changes of a condition's status.",
                &["name", "condition"],
            )?,
            writes: new.counter(
                "status_writes_total",
                "Attempts to write the status that has the ledger.",
                &["name", "result"],
            )?,
            failed_reads: new.counter(
                "status_read_errors_total",
                "Reads of that status that failed.",
                &["name"],
            )?,
            budget: BudgetSeries::new(&mut new)?,
            all: new.0,
        })
    }

    /// Adds each family's series to its text. The format wants them together, under one header.
    fn encode_into(self, by_family: &mut BTreeMap<String, String>) -> Result<()> {
        let registry = Registry::new();
        self.all.into_iter().try_for_each(|family| registry.register(family))?;
        for family in registry.gather() {
            let text = by_family.entry(family.name().to_owned()).or_default();
            let (has_header, new) = (!text.is_empty(), TextEncoder::new().encode_to_string(&[family])?);
            text.extend(new.split_inclusive('\n').filter(|line| !(has_header && line.starts_with('#'))));
        }
        Ok(())
    }

    /// `all_watches` is empty on a standby.
    fn add_process(&self, all_watches: &[Watches]) {
        self.build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1.0);
        self.leader.with_label_values(&[""; 0]).set((!all_watches.is_empty()).into());
        all_watches.iter().for_each(|watches| self.budget.add(watches));
        let mut contacts: Vec<_> = all_watches.iter().flat_map(Watches::last_contact).collect();
        // The oldest of a resource is set last.
        contacts.sort_by_key(|(_, at)| std::cmp::Reverse(*at));
        for (resource, at) in contacts {
            self.contact.with_label_values(&[resource]).set(at.as_duration().as_secs_f64());
        }
    }

    fn add_component(&self, name: &str, published: &Published) {
        for (output, error) in published.outputs() {
            self.outputs.with_label_values(&[name, output]).set(error.is_some().into());
        }
        let writes = published.writes;
        for (result, count) in [("ok", writes.ok), ("conflict", writes.conflict), ("error", writes.error)] {
            self.writes.with_label_values(&[name, result]).inc_by(count);
        }
        self.failed_reads.with_label_values(&[name]).inc_by(published.failed_reads);
        match published.ownership {
            Ownership::Ours => {
                self.name_taken.with_label_values(&[name]).set(0.0);
                self.add_status(name, published);
            }
            Ownership::Taken(_) => self.name_taken.with_label_values(&[name]).set(1.0),
            Ownership::Unknown | Ownership::Gone => {}
        }
    }

    /// Until our first write, the status is as another program or an earlier release left it. So labels are escaped.
    fn add_status(&self, name: &str, published: &Published) {
        if let Some(available) = published.condition(AVAILABLE) {
            let version = published.version().unwrap_or_default();
            self.up.with_label_values(&[name, &escape(version)]).set(available.is_true().into());
        }
        for condition in published.conditions() {
            let type_ = condition.type_.as_str();
            self.conditions
                .with_label_values(&[name, type_, &escape(&condition.reason)])
                .set(condition.is_true().into());
            self.ages
                .with_label_values(&[name, type_])
                .set(until(condition.last_transition_time, Timestamp::now()).as_secs_f64());
            self.transitions.with_label_values(&[name, type_]).inc_by(published.transitions(type_));
        }
        for (source, degraded) in published.sources() {
            self.sources.with_label_values(&[name, &escape(source)]).set(degraded.into());
        }
    }
}
