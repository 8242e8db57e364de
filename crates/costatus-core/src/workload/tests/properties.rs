//! Seeded random histories. What must hold is worked out from what the history did, not from the rules.

use std::time::Duration;

use costatus_api::WorkloadKind;
use fastrand::Rng;
use jiff::Timestamp;

use super::app::{Behavior, RUNS, SimPod};
use super::harness::{Harness, Lease, Role, SECOND, seconds};
use crate::status::{AVAILABLE, DEGRADED};
use crate::testing::minutes;
use crate::time::after;

/// The longest back-off, the longest proving time, and two polls.
const LONGEST_RECOVERY: Duration = Duration::from_secs(300 + 600 + 30);

/// `COSTATUS_SEEDS=5000` makes a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("COSTATUS_SEEDS").map_or(150, |count| count.parse().unwrap())
}

/// A harness, and a controller that keeps one pod in each slot and replaces old pods one at a time.
struct History {
    harness: Harness,
    rng: Rng,
    /// What the pods of the present template do, in each slot.
    slots: Vec<Behavior>,
    /// The template that each version stands for.
    versions: Vec<i64>,
}

impl History {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let pods = rng.u32(1..=4);
        let mut harness = Harness::running(*rng.choice(WorkloadKind::ALL).unwrap(), pods);
        harness.role = if rng.bool() { Role::Watch } else { Role::List };
        println!("seed {seed}: {}, {:?}", harness.app.kind, harness.role);
        Self { harness, rng, slots: vec![RUNS; pods as usize], versions: vec![1] }
    }

    fn broken(&mut self) -> Behavior {
        let run = Behavior::CrashesAfter(*self.rng.choice(&[1, 5, 20, 60, 150]).unwrap());
        *self
            .rng
            .choice(&[run, run, run, Behavior::StaysUnready, Behavior::Waits("ImagePullBackOff")])
            .unwrap()
    }

    fn live(&mut self, slot: usize) -> Option<&mut SimPod> {
        self.harness.app.pods.iter_mut().find(|pod| pod.is_live() && pod.node == format!("node-{slot}"))
    }

    fn set(&mut self, slot: usize, behavior: Behavior) {
        self.slots[slot] = behavior;
        self.live(slot).into_iter().for_each(|pod| pod.behavior = behavior);
    }

    fn delete(&mut self, slot: usize) {
        let deleted = Some((self.harness.manager.now, self.rng.u64(1..90)));
        self.live(slot).into_iter().for_each(|pod| pod.deleted = deleted);
    }

    fn scale(&mut self, least: u32) {
        let desired = self.rng.u32(least..=5);
        self.harness.app.scale(desired);
        (desired as usize..self.slots.len()).for_each(|slot| self.delete(slot));
        let start = Behavior::Starts(self.rng.u64(0..100));
        self.slots.resize(desired as usize, start);
    }

    fn upgrade(&mut self) {
        self.versions.push(self.harness.app.generation + 1);
        self.harness.upgrade_app(&self.versions.len().to_string());
    }

    fn restart(&mut self) {
        self.harness.restart(seconds(self.rng.u64(0..30)));
    }

    /// Runs the controller for `time`, and calls `check` each second.
    fn run(&mut self, time: Duration, check: &mut impl FnMut(&Self)) {
        let end = after(self.harness.manager.now, time);
        while self.harness.manager.now < end {
            let (now, app) = (self.harness.manager.now, &mut self.harness.app);
            app.pods.retain(|pod| pod.deleted.is_none_or(|(at, grace)| after(at, seconds(grace)) > now));
            let waits =
                app.pods.iter().any(|pod| pod.is_live() && pod.revision == app.revision && !pod.ready);
            let (revision, in_turn) = (app.revision, app.kind != WorkloadKind::Deployment);
            let old = (0..self.slots.len())
                .find(|slot| self.live(*slot).is_some_and(|pod| pod.revision != revision));
            if let Some(slot) =
                old.filter(|_| !waits && (0..self.slots.len()).all(|slot| self.live(slot).is_some()))
            {
                self.delete(slot);
            }
            for slot in 0..self.slots.len() {
                let taken = |pod: &SimPod| pod.node == format!("node-{slot}") && (in_turn || pod.is_live());
                if !self.harness.app.pods.iter().any(taken) {
                    self.harness.app.create(slot, self.slots[slot], now);
                }
            }
            self.harness.advance(SECOND);
            check(self);
        }
    }

    fn wait(&mut self, check: &mut impl FnMut(&Self)) {
        let time = seconds(self.rng.u64(1..240));
        self.run(time, check);
    }
}

#[test]
fn a_failure_never_clears_while_its_pod_fails_and_ends_in_bounded_time_once_that_is_over() {
    for seed in seeds() {
        let mut history = History::new(seed);
        let behavior = history.broken();
        history.set(0, behavior);
        history.run(minutes(16), &mut |_| {});
        assert!(history.harness.transitions().contains("+Degraded"), "{behavior:?}");
        let mut check = |history: &History| {
            let harness = &history.harness;
            assert!(
                !harness.transitions().contains("-Degraded"),
                "{behavior:?}: {:?} {:?}",
                harness.changes,
                harness.app.pods
            );
        };
        for _ in 0..8 {
            let other = history.rng.usize(..history.slots.len());
            let action = history.rng.u8(..6);
            println!("{}: action {action} on slot {other}", history.harness.manager.now);
            match action {
                0 => history.scale(1),
                1 => history.restart(),
                2 => history.delete(other),
                3 if other > 0 => {
                    let behavior = if history.rng.bool() { history.broken() } else { RUNS };
                    history.set(other, behavior);
                }
                4 => {
                    let time = seconds(history.rng.u64(10..200));
                    let lease = if history.rng.bool() { Lease::Lost } else { Lease::Kept };
                    history.harness.lose_api_server(time, lease);
                }
                _ => history.harness.set_target("1"),
            }
            history.wait(&mut check);
        }
        (0..history.slots.len()).for_each(|slot| history.set(slot, RUNS));
        history.run(LONGEST_RECOVERY, &mut |_| {});
        assert_eq!(history.harness.summary(), "1 Available", "{:?}", history.harness.manager.state.ledger);
    }
}

#[test]
fn scaling_whose_pods_come_up_raises_nothing() {
    for seed in seeds() {
        let mut history = History::new(seed);
        for _ in 0..20 {
            if history.rng.u8(..5) == 0 {
                history.restart();
            }
            // A StatefulSet's or DaemonSet's slot is free only once its last pod has gone.
            history.harness.app.pods.retain(SimPod::is_live);
            history.scale(0);
            history.wait(&mut |history| {
                assert_eq!(
                    history.harness.summary(),
                    "1 Available",
                    "{:?}",
                    history.harness.manager.state.ledger
                )
            });
        }
    }
}

#[test]
fn the_version_never_moves_while_an_old_pod_runs_within_its_grace_period() {
    for seed in seeds() {
        let mut history = History::new(seed);
        let mut published = "1".to_owned();
        let mut check = |history: &History| {
            let (harness, version) = (&history.harness, history.harness.manager.version().unwrap());
            if version != published {
                let revision = history.versions[version.parse::<usize>().unwrap() - 1];
                let ends = |pod: &SimPod| {
                    pod.deleted.map_or(Timestamp::MAX, |(at, grace)| after(at, seconds(grace)))
                };
                let old = harness
                    .app
                    .pods
                    .iter()
                    .find(|pod| pod.revision != revision && ends(pod) > harness.manager.now);
                assert_eq!(old, None, "version {version} at {}", harness.manager.now);
                version.clone_into(&mut published);
            }
        };
        for _ in 0..10 {
            match history.rng.u8(..6) {
                0 => history.scale(0),
                1 => history.restart(),
                2 if !history.slots.is_empty() => {
                    let behavior = if history.rng.bool() { history.broken() } else { RUNS };
                    history.set(0, behavior);
                }
                _ => history.upgrade(),
            }
            check(&history);
            history.wait(&mut check);
        }
        (0..history.slots.len()).for_each(|slot| history.set(slot, RUNS));
        history.run(LONGEST_RECOVERY, &mut check);
        let harness = &history.harness;
        assert_eq!(
            harness.manager.version(),
            Some(&*history.versions.len().to_string()),
            "{:?}",
            harness.manager.state.ledger
        );
        assert!(
            harness.manager.condition(AVAILABLE).is_true() && !harness.manager.condition(DEGRADED).is_true(),
            "{:?}",
            harness.manager.state.ledger
        );
    }
}
