//! What each round does. A pure function of the seed.

use std::collections::VecDeque;
use std::fmt;

use anyhow::{Context, Result};

use super::checker::{Cause, Tampering};
use super::faults::Fault;
use super::world::{Change, World};
use crate::Revision;

/// The troubles of workloads and resources start before the first round of each cycle.
pub(super) const ROUNDS_PER_CYCLE: usize = 10;
/// The last of the opening rounds, so that even the shortest soak has a repair.
pub(super) const REPAIR_ROUND: usize = 6;

const FAULTS_PER_ROUND: usize = 5;

/// Faults are dealt from shuffled decks, so that even a short run meets every kind. Slow ones are rare.
const DECK: [(Fault, usize); 21] = [
    (Fault::Kill, 4),
    (Fault::Terminate, 3),
    (Fault::Freeze, 2),
    (Fault::SlowRestart, 1),
    (Fault::RestartApiServer, 1),
    (Fault::CompactedWatch, 1),
    (Fault::Restore(Revision::AsSaved), 1),
    (Fault::Restore(Revision::Bumped), 1),
    (Fault::DropConnections, 14),
    (Fault::SilenceConnections, 7),
    (Fault::LoseAnswers, 6),
    (Fault::Refuse(429), 5),
    (Fault::Refuse(500), 6),
    (Fault::Gone, 7),
    (Fault::Throttle, 3),
    (Fault::SlowWatches, 3),
    (Fault::QueuedWatches, 1),
    (Fault::RotateToken, 5),
    (Fault::Tamper(Tampering::Conditions), 4),
    (Fault::Tamper(Tampering::Ledger), 4),
    (Fault::Tamper(Tampering::Deletion), 4),
];

/// The faults of the closing rounds, which restart no replica. The first and the last third are alike, so that their
/// levels can be compared. Between them the Lease goes to the standby and back, and etcd is restored.
fn closing_faults() -> Vec<Fault> {
    use Fault::{DropConnections, Freeze, Gone, LoseAnswers, Refuse, RotateToken, SilenceConnections};
    let cheap =
        [DropConnections, Gone, RotateToken, Refuse(500), SilenceConnections, LoseAnswers, DropConnections];
    let slow = [Freeze, Freeze, Fault::Restore(Revision::AsSaved), Fault::Throttle, Fault::SlowWatches];
    [&cheap[..], &cheap, &slow, &cheap, &cheap, &cheap].concat()
}

#[derive(Debug, PartialEq)]
pub(super) struct Round {
    pub(super) change: Change,
    /// The index of the fault that the change comes before.
    pub(super) change_before: usize,
    pub(super) faults: Vec<Fault>,
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let faults: Vec<_> = self.faults.iter().map(|fault| fault.name()).collect();
        write!(f, "{:?} with {}", self.change, faults.join(", "))
    }
}

pub(super) struct Plan {
    random: fastrand::Rng,
    opening: VecDeque<Round>,
    deck: Vec<Fault>,
    only: Option<Fault>,
}

impl Plan {
    pub(super) fn new(seed: u64) -> Self {
        use Change::{Break, Repair, Rollout, Upgrade};
        use Fault::{DropConnections, Freeze, Gone, Kill, LoseAnswers, Refuse, SilenceConnections, Tamper};
        // One failure stands while other sources report, across a restart, and through an upgrade.
        let opening = [
            (Break(Cause::ClusterConfig), vec![Fault::SlowWatches, DropConnections, Refuse(429)]),
            (Break(Cause::OperatorConfig), vec![Gone, Tamper(Tampering::Conditions)]),
            (Repair(Cause::OperatorConfig), vec![Fault::SlowRestart, Fault::RotateToken]),
            (Upgrade, vec![LoseAnswers, Freeze, Fault::Restore(Revision::AsSaved)]),
            (Rollout, vec![SilenceConnections, Tamper(Tampering::Ledger), Kill]),
            (Break(Cause::CrashLoop), vec![Refuse(500), Tamper(Tampering::Deletion), Fault::Throttle]),
            (Repair(Cause::CrashLoop), vec![Fault::Restore(Revision::Bumped)]),
        ];
        let opening = opening.map(|(change, faults)| Round { change, change_before: 0, faults }).into();
        Self { random: fastrand::Rng::with_seed(seed), opening, deck: Vec::new(), only: None }
    }

    /// Rounds of one fault each, which has this name.
    pub(super) fn only(seed: u64, name: &str) -> Result<Self> {
        let kinds = DECK.map(|(fault, _)| fault);
        let fault = kinds.into_iter().find(|fault| fault.name() == name);
        let fault =
            fault.with_context(|| format!("no fault is {name:?}; there are {:?}", kinds.map(Fault::name)))?;
        Ok(Self { opening: VecDeque::new(), only: Some(fault), ..Self::new(seed) })
    }

    /// The faults of each closing round.
    pub(super) fn closing() -> Vec<Vec<Fault>> {
        closing_faults().chunks(FAULTS_PER_ROUND).map(Vec::from).collect()
    }

    pub(super) fn is_opening(&self) -> bool {
        !self.opening.is_empty()
    }

    pub(super) fn next(&mut self, world: &World) -> Round {
        if let Some(round) = self.opening.pop_front() {
            return round;
        }
        let faults = self.only.map_or_else(|| self.deal(), |fault| vec![fault]);
        self.round_of(faults, world)
    }

    pub(super) fn round_of(&mut self, faults: Vec<Fault>, world: &World) -> Round {
        let change = self.random.choice(world.possible_changes()).unwrap_or(Change::Rollout);
        Round { change, change_before: self.random.usize(..faults.len()), faults }
    }

    fn deal(&mut self) -> Vec<Fault> {
        let mut faults = Vec::new();
        while faults.len() < FAULTS_PER_ROUND {
            let Some(fault) = self.deck.pop() else {
                self.deck
                    .extend(DECK.into_iter().flat_map(|(fault, count)| std::iter::repeat_n(fault, count)));
                self.random.shuffle(&mut self.deck);
                continue;
            };
            // Two tamperings together leave the operator less to go on than the checker assumes of either.
            let tampers = |fault: &Fault| matches!(fault, Fault::Tamper(_));
            if tampers(&fault) && faults.iter().any(tampers) {
                self.deck.push(fault);
                break;
            }
            faults.push(fault);
        }
        faults
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds(seed: u64) -> Vec<Round> {
        let mut plan = Plan::new(seed);
        std::iter::repeat_with(|| plan.next(&World::default())).take(40).collect()
    }

    #[test]
    fn a_seed_fixes_the_rounds() {
        assert_eq!(rounds(1), rounds(1));
        assert_ne!(rounds(1), rounds(2));
    }

    #[test]
    fn the_closing_rounds_restart_no_replica() {
        let faults = Plan::closing().concat();
        assert_eq!(faults.len(), 40);
        assert!(!faults.iter().any(|it| matches!(it, Fault::Kill | Fault::Terminate | Fault::SlowRestart)));
    }

    #[test]
    fn every_fault_is_dealt_and_no_round_tampers_twice() {
        for rounds in (0..50).map(rounds) {
            assert!(DECK.iter().all(|(fault, _)| rounds.iter().any(|round| round.faults.contains(fault))));
            for round in rounds {
                assert!(round.faults.iter().filter(|fault| matches!(fault, Fault::Tamper(_))).count() <= 1);
            }
        }
    }
}
