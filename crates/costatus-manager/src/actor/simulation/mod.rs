//! The actor on paused time, against a model, over seeded histories of reports, restarts and faults. They
//! are played on both outputs that can hold the ledger.
//!
//! The model checks every write as it is sent, and the stored status whenever things have gone quiet. Set
//! `COSTATUS_SEED` to run one history again.

mod holders;
mod model;
mod server;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_api::ClusterOperatorStatus;
use costatus_core::output::ObjectConditions;
use costatus_core::status::{SourceState, StatusGoal, Target};
use costatus_core::{Finding, Timeouts};
use fastrand::Rng;
use holders::Holder;
use jiff::Timestamp;
use model::{ERROR_GRACE, Kind, ModelFinding};
use server::{Server, SimulatedStore, Tampering, WriteFault};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{Actor, Role};
use crate::Reporter;
use crate::shared::Shared;
use costatus_kube::{Budget, Restores, lock};

const SOURCES: [&str; 3] = ["A", "B", "C"];
/// Longer than all the actor's delays, rate limits and backoffs together.
const QUIET: Duration = Duration::from_secs(9);

struct Process {
    shared: Arc<Shared>,
    reporters: Vec<Reporter>,
    _actor: AbortOnDropHandle<()>,
}

fn start<H: Holder>(server: &Arc<Mutex<Server<H>>>, version: u8) -> Process {
    let origin = lock(server).origin;
    let shared = Shared::with_budget(
        "sim",
        Arc::new(move || Timestamp::UNIX_EPOCH + origin.elapsed()),
        &Budget::default(),
        Restores::default(),
    );
    let mut timeouts = Timeouts::default();
    timeouts.error = ERROR_GRACE;
    shared.set_goal(
        StatusGoal { target: Target::Version(version.to_string()), ..StatusGoal::default() },
        timeouts,
        None,
        None,
    );
    lock(&shared.inputs).merge.sources = SOURCES.map(|name| (name.to_owned(), SourceState::default())).into();
    lock(server).restart(version, shared.wake.clone());
    let actor =
        tokio::spawn(Actor::new(shared.clone(), Role::Primary, |_| SimulatedStore(server.clone())).run());
    let reporters = SOURCES.iter().map(|name| Reporter::new(shared.clone(), name)).collect();
    Process { shared, reporters, _actor: AbortOnDropHandle::new(actor) }
}

fn finding(modelled: &ModelFinding) -> Finding {
    let make = match modelled.kind {
        Kind::Failure => Finding::degraded,
        Kind::Outage => Finding::unavailable,
        Kind::Change => Finding::progressing,
    };
    make("Simulated", modelled.object).about(modelled.object).after(modelled.grace)
}

fn random_report(random: &mut Rng) -> Vec<ModelFinding> {
    let possible = [(Kind::Failure, "x"), (Kind::Failure, "y"), (Kind::Outage, "x"), (Kind::Change, "x")];
    let modelled = |(kind, object)| {
        let grace = Duration::from_secs(if kind == Kind::Change { 0 } else { [0, 4, 15][random.usize(..3)] });
        (random.u8(..4) == 0).then_some(ModelFinding { kind, object, grace })
    };
    possible.into_iter().filter_map(modelled).collect()
}

fn report(process: &Process, server: &Mutex<Server<impl Holder>>, source: usize, report: Vec<ModelFinding>) {
    process.reporters[source].report(report.iter().map(finding));
    lock(server).with_model(|model, now| model.report(SOURCES[source], report, now));
}

async fn settle(server: &Mutex<Server<impl Holder>>) {
    lock(server).write_faults.clear();
    lock(server).pending_tampering = None;
    lock(server).late_write = None;
    sleep(QUIET).await;
    // A timer may have ended at this very moment.
    sleep(Duration::from_millis(500)).await;
    lock(server).check_settled();
}

async fn history<H: Holder>(seed: u64) -> Server<H> {
    let mut random = Rng::with_seed(seed);
    let server = Arc::new(Mutex::new(Server::new(Instant::now())));
    let mut process = start(&server, 0);
    for _ in 0..16 {
        let source = random.usize(..SOURCES.len());
        let tampering = Tampering::ALL[random.usize(..Tampering::ALL.len())];
        match random.u8(..21) {
            0..10 => report(&process, &server, source, random_report(&mut random)),
            10 => {
                process.reporters[source].unreadable("unreadable");
                lock(&server).with_model(|model, now| model.unreadable(SOURCES[source], now));
            }
            11..13 => {
                drop(process);
                sleep(Duration::from_secs(random.u64(..20))).await;
                process = start(&server, random.u8(..2));
            }
            13..17 => lock(&server)
                .write_faults
                .push([WriteFault::Fail, WriteFault::LoseAnswer, WriteFault::Conflict][random.usize(..3)]),
            17 => {
                settle(&server).await;
                lock(&server).tamper(tampering);
                settle(&server).await;
            }
            18 => {
                settle(&server).await;
                // The actor can't detect a write that lands late and is then erased, so that case is left
                // out.
                let choices = if tampering.leaves_nothing() { 2 } else { 3 };
                lock(&server).write_faults.push(
                    [WriteFault::Fail, WriteFault::LoseAnswer, WriteFault::LandLate][random.usize(..choices)],
                );
                lock(&server).pending_tampering = Some(tampering);
                report(&process, &server, source, random_report(&mut random));
                sleep(Duration::from_millis([1, 3000][random.usize(..2)])).await;
                // This report comes while the write is unconfirmed, or soon after, and may contradict it.
                report(&process, &server, source, random_report(&mut random));
                settle(&server).await;
            }
            _ => settle(&server).await,
        }
        sleep(Duration::from_millis([0, 1, 300, 5000][random.usize(..4)])).await;
    }
    settle(&server).await;
    assert!(process.shared.is_responsive());
    std::mem::replace(&mut lock(&server), Server::new(Instant::now()))
}

fn paused<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap()
        .block_on(work)
}

#[test]
fn the_actor_agrees_with_the_model_in_ten_thousand_histories_of_a_cluster_operator() {
    run_histories::<ClusterOperatorStatus>(10_000);
}

#[test]
fn the_actor_agrees_with_the_model_in_five_thousand_histories_of_another_object() {
    run_histories::<ObjectConditions>(5_000);
}

fn run_histories<H: Holder>(count: u64) {
    let run = |seed: u64| {
        // The actor's jitter comes from here.
        fastrand::seed(seed);
        let server = paused(history::<H>(seed));
        assert!(server.violations.is_empty(), "COSTATUS_SEED={seed}: {}", server.violations.join("\n"));
        server.writes
    };
    if let Ok(seed) = std::env::var("COSTATUS_SEED") {
        run(seed.parse().unwrap());
        return;
    }
    let halves =
        [0, 1].map(|first| std::thread::spawn(move || (first..count).step_by(2).map(run).sum::<u64>()));
    let writes: u64 = halves.into_iter().map(|half| half.join().unwrap()).sum();
    assert!(writes > 5 * count, "only {writes} writes were checked");
}

/// Runs `act` a hundred times a second for a minute, and returns the number of writes.
fn writes_in_a_minute<H: Holder>(act: impl Fn(u32, &Process, &Mutex<Server<H>>)) -> u64 {
    paused(async {
        let server = Arc::new(Mutex::new(Server::new(Instant::now())));
        let process = start(&server, 0);
        process.reporters.iter().for_each(|reporter| reporter.report([]));
        for tick in 0..6000 {
            act(tick, &process, &server);
            sleep(Duration::from_millis(10)).await;
        }
        lock(&server).writes
    })
}

#[test]
fn a_flood_of_reports_makes_a_bounded_number_of_writes() {
    let reworded = writes_in_a_minute::<ClusterOperatorStatus>(|tick, process, _| {
        process.reporters[0].report([Finding::degraded("Same", tick.to_string())])
    });
    assert!((29..=31).contains(&reworded), "{reworded}");
    let flapping = writes_in_a_minute::<ClusterOperatorStatus>(|tick, process, _| {
        process.reporters[0].report((tick % 2 == 0).then(|| Finding::degraded("Same", "")))
    });
    assert!((300..=631).contains(&flapping), "{flapping}");
}

#[test]
fn a_fight_over_the_status_is_no_hot_loop() {
    for how in [Tampering::Delete, Tampering::Wipe, Tampering::GarbleLedger] {
        let writes = writes_in_a_minute::<ClusterOperatorStatus>(|_, _, server| lock(server).tamper(how));
        assert!((20..=36).contains(&writes), "{how:?}: {writes}");
    }
    for how in [Tampering::Wipe, Tampering::GarbleLedger] {
        let writes = writes_in_a_minute::<ObjectConditions>(|_, _, server| lock(server).tamper(how));
        assert!((20..=36).contains(&writes), "{how:?} of another object: {writes}");
    }
}

#[test]
fn an_actor_is_responsive_while_every_write_fails_and_not_once_it_has_stopped() {
    paused(async {
        let server = Arc::new(Mutex::new(Server::<ClusterOperatorStatus>::new(Instant::now())));
        lock(&server).write_faults = vec![WriteFault::Fail; 1000];
        let process = start(&server, 0);
        sleep(Duration::from_mins(5)).await;
        let shared = process.shared.clone();
        assert!(
            shared.is_responsive() && (75..160).contains(&shared.snapshot().writes.error),
            "{:?}",
            shared.snapshot().writes
        );
        drop(process);
        sleep(Duration::from_secs(61)).await;
        assert!(!shared.is_responsive());
    });
}
