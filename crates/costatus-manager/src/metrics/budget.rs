//! The series about the process's own requests and resources.

use costatus_kube::{Lane, Shortage, Watches, budget_of, restores_of};
use prometheus::{GaugeVec, IntCounterVec, Result};

use super::Families;

pub(super) struct BudgetSeries {
    in_use: GaugeVec,
    waiting: GaugeVec,
    watches: GaugeVec,
    shortages: IntCounterVec,
    throttled: IntCounterVec,
    restores: IntCounterVec,
}

impl BudgetSeries {
    pub fn new(new: &mut Families) -> Result<Self> {
        Ok(Self {
            in_use: new.gauge("budget_slots_in_use", "Requests and other work under way.", &["lane"])?,
            waiting: new.gauge("budget_waiting", "Tasks that wait for a slot.", &["lane"])?,
            watches: new.gauge("watch_connections", "Connections that watches have taken.", &[])?,
            shortages: new.counter(
                "shortages_total",
                "Times that work was put off, because this process was short of the resource.",
                &["resource"],
            )?,
            throttled: new.counter(
                "throttled_requests_total",
                "Requests that were answered with 429.",
                &[],
            )?,
            restores: new.counter(
                "cluster_restores_total",
                "Times that the cluster went back in time.",
                &[],
            )?,
        })
    }

    pub fn add(&self, watches: &Watches) {
        let budget = budget_of(watches);
        let number = |count: usize| f64::from(u32::try_from(count).unwrap_or(u32::MAX));
        for lane in Lane::ALL {
            self.in_use.with_label_values(&[lane.name()]).add(number(budget.in_use(lane)));
            self.waiting.with_label_values(&[lane.name()]).add(number(budget.waiting(lane)));
        }
        for shortage in Shortage::ALL {
            self.shortages.with_label_values(&[shortage.name()]).inc_by(budget.shortages(shortage));
        }
        self.watches.with_label_values(&[""; 0]).add(number(budget.watch_connections()));
        self.throttled.with_label_values(&[""; 0]).inc_by(budget.throttled());
        self.restores.with_label_values(&[""; 0]).inc_by(restores_of(watches).count());
    }
}
