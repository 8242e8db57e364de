//! The benchmark: latency, requests, CPU and memory. It needs Linux.
//!
//! All but the crash loops run against etcd and kube-apiserver alone.

mod apply;
mod bundles;
mod configs;
mod crash_loops;
mod discover;
mod fleet;
mod footprint;
mod latency;
mod neighbours;
mod plan;
mod probe;
mod profile;
mod recovery;
mod report;
mod resources;
mod scale;
mod setup;
mod statuses;
mod unnamed;
mod unrelated;

use std::ffi::OsString;
use std::rc::Rc;

use anyhow::Result;
pub use fleet::Fleet;
pub use plan::Plan;

use self::plan::Part;
use self::report::Report;
use self::setup::{Bench, Run, SETTLE};
use crate::Options;
use crate::story::Audience;

/// Measures the operator, prints the figures as it goes, and ends with the targets that they miss.
pub async fn run(command: Vec<OsString>, plan: &Plan, out: Audience) -> Result<()> {
    let run = Rc::new(Run { command, profiles: plan.profile.clone(), report: Report::new(out), out });
    let outcome = Box::pin(measure(&run, plan)).await;
    run.report.list_misses();
    outcome
}

async fn measure(run: &Rc<Run>, plan: &Plan) -> Result<()> {
    let api_only = || Bench::start(run, Options::api_only());
    if [Part::Sizes, Part::Recovery, Part::Unrelated].into_iter().any(|part| plan.has(part)) {
        api_only().await?.healthy_fleets(plan).await?;
    }
    if plan.has(Part::Configs) {
        configs::measure(run, plan.configs.max(10)).await?;
    }
    if plan.has(Part::Bundles) {
        api_only().await?.idle_bundles((plan.configs / 2).max(1)).await?;
    }
    if plan.has(Part::Unnamed) {
        api_only().await?.unnamed(plan.unnamed.max(1)).await?;
    }
    if plan.has(Part::Resources) {
        api_only().await?.resources(plan.resources.max(1)).await?;
    }
    if plan.has(Part::CrashLoops) {
        let bench = Bench::start(run, Options::default()).await?;
        bench.steady_crash_loop().await?;
        bench.many_crash_loops().await?;
    }
    if plan.has(Part::Apply) {
        match &plan.add_ons {
            Some(folder) => apply::compare(run, folder).await?,
            None => run
                .out
                .say("\nSkipping the install and the upgrade of Argo CD: give its manifests with --add-ons"),
        }
    }
    Ok(())
}

impl Bench {
    /// The parts that share a cluster and its workloads.
    async fn healthy_fleets(&self, plan: &Plan) -> Result<()> {
        let floor = Fleet::create(&self.cluster, "floor", 10).await?;
        let (mut last, mut first_cpu) = (None, None);
        for &size in &plan.sizes {
            let is_last = Some(&size) == plan.sizes.last();
            if !(plan.has(Part::Sizes) || is_last && plan.has(Part::Unrelated)) {
                continue;
            }
            let namespace = format!("size-{size}-x");
            let fleet = self
                .out
                .waiting("the workloads", Fleet::create(&self.cluster, &namespace, size.max(2)))
                .await?;
            if plan.has(Part::Sizes) {
                if is_last {
                    self.discover().await?;
                }
                let cpu = self.at_scale(&fleet, &floor, first_cpu, is_last).await?;
                first_cpu.get_or_insert(cpu);
            }
            last = Some(fleet);
        }
        if plan.has(Part::Recovery) {
            self.recovery(&floor).await?;
        }
        if let Some(largest) = last.filter(|_| plan.has(Part::Unrelated)) {
            self.unrelated(&floor, &largest).await?;
        }
        Ok(())
    }
}
