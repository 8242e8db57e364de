//! Two replicas under faults, with a check of every status that they publish.
//!
//! Each round makes one change among a few faults, and then waits for the right status. The checker orders
//! everything by etcd revision and reads no clock, so a slow machine cannot make it raise a false alarm.
//!
//! The same replicas also judge the misbehaving `workloads` and `resources`, which have checkers of their own.

mod checker;
mod faults;
mod journal;
mod plan;
mod report;
mod resources;
mod setup;
mod workloads;
mod world;

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use self::checker::Event;
use self::journal::Journal;
use self::plan::{Plan, Round};
pub use self::report::Report;
use self::resources::Resources;
use self::setup::{LEASE, Soak};
use self::workloads::Workloads;
use self::world::World;
use crate::story::Audience;
use crate::{Cluster, Launch, Options, PATIENCE, wait_for};

/// Starts a cluster of its own and two replicas of `operator`, and soaks them.
///
/// The opening rounds, which set up each kind of lie, run even if they outlast `duration`. The seed fixes
/// the changes and faults, but not their timing. The first lie is the error.
pub async fn run(operator: &Launch, duration: Duration, seed: u64, audience: Audience) -> Result<Report> {
    // The journal reads workloads straight from etcd.
    let options = Options::default().api_server_arg("--storage-media-type=application/json");
    let cluster = audience.waiting("the control plane", Cluster::start(options)).await?;
    operator.install_crds(&cluster).await?;
    let proxy = cluster.proxy()?;
    let launch = operator
        .clone()
        .args(["--leader-elect", "--lease-duration", &format!("{}s", LEASE.as_secs()), "--bundles"])
        .args([world::write_bundle(&cluster)?]);
    let replicas = [
        launch.clone().kubeconfig(proxy.kubeconfig_for("replica-1")?).start(&cluster).await?,
        launch.kubeconfig(proxy.kubeconfig_for("replica-2")?).start(&cluster).await?,
    ];
    let journal = Journal::start(&cluster).await?;
    let workloads = audience.waiting("the workloads", Workloads::install(&cluster, seed)).await?;
    let resources = audience.waiting("the resources", Resources::install(&cluster)).await?;
    let random = fastrand::Rng::with_seed(seed);
    let mut soak = Soak {
        cluster: &cluster,
        proxy,
        replicas,
        journal,
        world: World::default(),
        workloads,
        resources,
        random,
    };
    audience.say(&format!("Soaking for {duration:?} with seed {seed}"));
    soak.rounds(duration, seed, audience).await.map_err(|error| {
        let error = anyhow!("seed {seed}: {error:#}\nThe last events:\n{}", soak.journal.tail(25));
        soak.replicas.iter().fold(error, |error, replica| replica.explain(&error))
    })
}

impl Soak<'_> {
    async fn rounds(&mut self, duration: Duration, seed: u64, audience: Audience) -> Result<Report> {
        self.world.install(self.cluster).await?;
        self.settle().await?;
        let (start, mut plan, mut report) = (Instant::now(), Plan::new(seed), Report::new(seed));
        while plan.is_opening() || start.elapsed() < duration {
            let round = plan.next(&self.world);
            let what =
                format!("round {} at {}s: {round}", report.recoveries.len() + 1, start.elapsed().as_secs());
            let recovery = audience.waiting(&what, self.round(&round, &mut report)).await;
            report.recoveries.push(recovery.map_err(|error| error.context(what))?);
        }
        report.versions = self.journal.check()?;
        self.workloads.add_to(&mut report)?;
        self.resources.add_to(&mut report);
        report.duration = start.elapsed();
        Ok(report)
    }

    /// Returns the time from the end of the last fault, or of the change, to the right status.
    async fn round(&mut self, round: &Round, report: &mut Report) -> Result<Duration> {
        let number = report.recoveries.len();
        self.resources.before_round(number).await?;
        self.workloads.before_round(number).await?;
        self.resources.before_faults(number).await?;
        for (position, fault) in round.faults.iter().enumerate() {
            if position == round.change_before {
                self.world.begin(round.change, self.cluster, &self.journal).await?;
            }
            self.workloads.churn().await?;
            self.resources.churn().await?;
            self.journal.note(Event::Remark(fault.name())).await?;
            self.inject(*fault).await?;
            *report.faults.entry(fault.name()).or_default() += 1;
            tokio::time::sleep(Duration::from_millis(self.random.u64(..400))).await;
        }
        self.world.finish(round.change, self.cluster).await?;
        let recovery = self.settle().await?;
        self.workloads.after_round(number).await?;
        self.resources.after_round(number).await?;
        Ok(recovery)
    }

    async fn settle(&mut self) -> Result<Duration> {
        let (world, journal) = (&self.world, &self.journal);
        let workloads = || async {
            journal.catch_up().await?;
            world.workloads_are_done(journal)
        };
        let status = || async {
            // A lie may keep the status from ever being right, so it ends the wait.
            if journal.check().is_ok() {
                journal.catch_up().await?;
                world.is_told_by(&journal.status()?)?;
            }
            Ok(())
        };
        // The time that pods take is not the operator's.
        let mut settled = wait_for("the workloads", PATIENCE, workloads).await;
        let since = Instant::now();
        if settled.is_ok() {
            settled = wait_for("the right status", PATIENCE, status).await;
        }
        let took = since.elapsed();
        journal.check()?;
        for replica in &mut self.replicas {
            if let Some(status) = replica.exit_status() {
                bail!("a replica ended by itself ({status})");
            }
            ensure!(!replica.logs().contains("panicked at"), "a replica panicked");
        }
        settled?;
        self.journal.note(Event::Settled).await?;
        Ok(took)
    }
}
