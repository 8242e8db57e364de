//! What each round does. A pure function of the seed.

use std::collections::VecDeque;
use std::fmt;

use super::checker::{Cause, Tampering};
use super::faults::Fault;
use super::world::{Change, World};

/// The troubles of workloads and resources start before the first round of each cycle.
pub(super) const ROUNDS_PER_CYCLE: usize = 10;
/// The last of the opening rounds, so that even the shortest soak has a repair.
pub(super) const REPAIR_ROUND: usize = 6;

const FAULTS_PER_ROUND: usize = 5;

/// Faults are dealt from shuffled decks, so that even a short run meets every kind. Slow ones are rare.
const DECK: [(Fault, usize); 15] = [
    (Fault::Kill, 3),
    (Fault::Terminate, 2),
    (Fault::Freeze, 2),
    (Fault::SlowRestart, 1),
    (Fault::RestartApiServer, 1),
    (Fault::CompactedWatch, 1),
    (Fault::DropConnections, 5),
    (Fault::SilenceConnections, 4),
    (Fault::LoseAnswers, 3),
    (Fault::Refuse(429), 4),
    (Fault::Refuse(500), 4),
    (Fault::Gone, 4),
    (Fault::Tamper(Tampering::Conditions), 2),
    (Fault::Tamper(Tampering::Ledger), 2),
    (Fault::Tamper(Tampering::Deletion), 2),
];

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
}

impl Plan {
    pub(super) fn new(seed: u64) -> Self {
        use Change::{Break, Repair, Rollout, Upgrade};
        use Fault::{DropConnections, Freeze, Gone, Kill, LoseAnswers, Refuse, SilenceConnections, Tamper};
        // One failure stands while other sources report, across a restart, and through an upgrade.
        let opening = [
            (Break(Cause::ClusterConfig), vec![DropConnections, Refuse(429)]),
            (Break(Cause::OperatorConfig), vec![Gone, Tamper(Tampering::Conditions)]),
            (Repair(Cause::OperatorConfig), vec![Fault::SlowRestart]),
            (Upgrade, vec![LoseAnswers, Freeze]),
            (Rollout, vec![SilenceConnections, Tamper(Tampering::Ledger), Kill]),
            (Break(Cause::CrashLoop), vec![Refuse(500), Tamper(Tampering::Deletion)]),
            (Repair(Cause::CrashLoop), vec![Fault::CompactedWatch]),
        ];
        let opening = opening.map(|(change, faults)| Round { change, change_before: 0, faults }).into();
        Self { random: fastrand::Rng::with_seed(seed), opening, deck: Vec::new() }
    }

    pub(super) fn is_opening(&self) -> bool {
        !self.opening.is_empty()
    }

    pub(super) fn next(&mut self, world: &World) -> Round {
        if let Some(round) = self.opening.pop_front() {
            return round;
        }
        let change = self.random.choice(world.possible_changes()).unwrap_or(Change::Rollout);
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
        Round { change, change_before: self.random.usize(..faults.len()), faults }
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
    fn every_fault_is_dealt_and_no_round_tampers_twice() {
        for rounds in (0..50).map(rounds) {
            assert!(DECK.iter().all(|(fault, _)| rounds.iter().any(|round| round.faults.contains(fault))));
            for round in rounds {
                assert!(round.faults.iter().filter(|fault| matches!(fault, Fault::Tamper(_))).count() <= 1);
            }
        }
    }
}
