//! Two replicas under faults, with a check of every status that they publish.
//!
//! Each round makes one change among a few faults, and waits for the right status after each. The checker orders
//! everything by etcd revision and reads no clock, so a slow machine cannot make it raise a false alarm.
//!
//! The same replicas also judge the misbehaving `workloads` and `resources` and a healthy `crowd`, which have
//! checkers of their own.

mod checker;
mod crowd;
mod faults;
mod journal;
mod levels;
mod plan;
mod report;
mod resources;
mod settings;
mod setup;
mod traffic;
mod workloads;
mod world;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use self::checker::Event;
use self::crowd::Crowd;
use self::journal::Journal;
pub use self::levels::Level;
use self::plan::{Plan, Round};
pub use self::report::Report;
use self::resources::Resources;
pub use self::settings::{Length, Settings};
use self::setup::{LEASE, Soak, USERS};
use self::workloads::Workloads;
use self::world::World;
use crate::story::Audience;
use crate::{Cluster, Launch, Options, PATIENCE, wait_for};

/// Starts a cluster of its own and two replicas of `operator`, and soaks them.
///
/// The first lie is the error.
pub async fn run(operator: &Launch, settings: &Settings, audience: Audience) -> Result<Report> {
    let Settings { length, seed, configs, .. } = *settings;
    let plan = settings.only.as_ref().map_or_else(|| Ok(Plan::new(seed)), |name| Plan::only(seed, name))?;
    // The journal reads workloads straight from etcd.
    let options = Options::default().api_server_arg("--storage-media-type=application/json");
    let cluster = audience.waiting("the control plane", Cluster::start(options)).await?;
    operator.install_crds(&cluster).await?;
    let proxy = cluster.proxy()?;
    let bundles = world::write_bundle(&cluster)?;
    crowd::write_bundle(&bundles)?;
    let tokens = [proxy.token_file(USERS[0])?, proxy.token_file(USERS[1])?];
    let launch = operator
        .clone()
        .args(["--leader-elect", "--lease-duration", &format!("{}s", LEASE.as_secs()), "--bundles"])
        .args([bundles]);
    let replicas = [
        launch.clone().kubeconfig(tokens[0].kubeconfig()).start(&cluster).await?,
        launch.kubeconfig(tokens[1].kubeconfig()).start(&cluster).await?,
    ];
    let journal = Journal::start(&cluster).await?;
    let crowd = audience.waiting("the crowd", Crowd::install(&cluster, configs)).await?;
    let workloads = audience.waiting("the workloads", Workloads::install(&cluster, seed)).await?;
    let resources = audience.waiting("the resources", Resources::install(&cluster)).await?;
    let random = fastrand::Rng::with_seed(seed);
    let mut soak = Soak {
        cluster: &cluster,
        proxy,
        replicas,
        tokens,
        searched: [0; 2],
        journal,
        world: World::default(),
        workloads,
        resources,
        crowd,
        random,
    };
    audience.say(&format!("Soaking for {length} with seed {seed}"));
    soak.rounds(plan, settings, audience).await.map_err(|error| {
        let error = anyhow!("seed {seed}: {error:#}\nThe last events:\n{}", soak.journal.tail(25));
        soak.replicas.iter().fold(error, |error, replica| replica.explain(&error))
    })
}

impl Soak<'_> {
    async fn rounds(&mut self, mut plan: Plan, settings: &Settings, audience: Audience) -> Result<Report> {
        self.world.install(self.cluster).await?;
        self.settle().await?;
        self.journal.note(Event::Settled).await?;
        let mut report = Report { seed: settings.seed, configs: settings.configs, ..Report::default() };
        let (start, mut closes) = (Instant::now(), false);
        while plan.is_opening() || !settings.length.is_reached(start.elapsed(), report.total_faults()) {
            closes = !plan.is_opening() && settings.only.is_none();
            self.play(&plan.next(&self.world), start, &mut report, audience).await?;
        }
        if closes {
            for faults in Plan::closing() {
                let round = plan.round_of(faults, &self.world);
                for (leader, level) in self.play(&round, start, &mut report, audience).await? {
                    report.closing_levels[leader].push(level);
                }
            }
            for samples in &report.closing_levels {
                levels::check(samples)
                    .with_context(|| format!("in the closing rounds, with {samples:.1?}"))?;
            }
        }
        report.versions = self.journal.check()? + self.crowd.check()?;
        self.workloads.add_to(&mut report)?;
        self.resources.add_to(&mut report);
        report.duration = start.elapsed();
        Ok(report)
    }

    /// Announces a round, and names it in an error.
    async fn play(
        &mut self,
        round: &Round,
        start: Instant,
        report: &mut Report,
        audience: Audience,
    ) -> Result<Vec<(usize, Level)>> {
        let what = format!("round {} at {}s: {round}", report.rounds + 1, start.elapsed().as_secs());
        let levels = audience.waiting(&what, self.round(round, report)).await.context(what)?;
        report.rounds += 1;
        report.levels.extend(levels.iter().map(|(_, level)| level));
        Ok(levels)
    }

    /// Returns the leader and its level after each fault.
    async fn round(&mut self, round: &Round, report: &mut Report) -> Result<Vec<(usize, Level)>> {
        let (number, mut levels) = (report.rounds, Vec::new());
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
            let recovery = async {
                self.inject(*fault).await?;
                self.recover().await
            };
            let recovery =
                recovery.await.with_context(|| format!("fault {}, {}", position + 1, fault.name()))?;
            report.faults.entry(fault.name()).or_default().push(recovery);
            let leader = self.leader().await?;
            let replica = &self.replicas[leader];
            levels.push((
                leader,
                Level { resident_mib: replica.resident_mib()?, open_files: replica.open_files()? },
            ));
        }
        self.world.finish(self.cluster).await;
        self.settle().await?;
        self.journal.note(Event::Settled).await?;
        self.workloads.after_round(number).await?;
        self.resources.after_round(number).await?;
        Ok(levels)
    }

    /// Waits for the canary and the right status, and returns how long that took. Every checker has its say.
    async fn recover(&mut self) -> Result<Duration> {
        let since = Instant::now();
        let canary = self.crowd.settle().await;
        // A replica that has ended explains a missing canary.
        self.check_replicas().and(canary)?;
        let took = since.elapsed() + self.settle().await?;
        self.workloads.check().await?;
        self.resources.catch_up().await?;
        self.crowd.check()?;
        Ok(took)
    }

    /// Waits until the main component's status is right, and returns the operator's share of the time.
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
        self.check_replicas()?;
        settled.map(|()| took)
    }
}
