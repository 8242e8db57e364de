//! The figures of a soak.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// A soak in which no lie was found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Repeats its changes and faults.
    pub seed: u64,
    /// How long its rounds took.
    pub duration: Duration,
    /// How many faults of each kind were injected.
    pub faults: BTreeMap<&'static str, usize>,
    /// How many crash loops, flapping pods, dead nodes and hung rollouts were raised and then cleared.
    pub troubles: usize,
    /// How many scalings, rollouts, deleted pods and reboots raised nothing.
    pub harmless_changes: usize,
    /// How many failed, stalled and deleted custom resources were raised and then cleared.
    pub resource_troubles: usize,
    /// How many changes of custom resources left their health as it was.
    pub harmless_resource_changes: usize,
    /// How many versions of the ClusterOperators the operator wrote. Each was checked.
    pub versions: usize,
    /// For each round, the time from the end of its faults and rollouts to the right status.
    pub recoveries: Vec<Duration>,
}

impl Report {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// The number of faults of all kinds.
    pub fn total_faults(&self) -> usize {
        self.faults.values().sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, rounds) = (self.duration.as_secs(), self.recoveries.len());
        writeln!(
            f,
            "Seed {}: {rounds} rounds in {seconds} s, with {} faults",
            self.seed,
            self.total_faults()
        )?;
        for (kind, count) in &self.faults {
            writeln!(f, "{count:>6}  {kind}")?;
        }
        writeln!(f, "Troubles of workloads raised and cleared: {}, with no flap", self.troubles)?;
        writeln!(f, "Harmless changes of workloads: {}, with no false alarm", self.harmless_changes)?;
        writeln!(
            f,
            "Troubles of resources raised and cleared: {}, with no early version",
            self.resource_troubles
        )?;
        writeln!(
            f,
            "Harmless changes of resources: {}, with no false alarm",
            self.harmless_resource_changes
        )?;
        writeln!(f, "Versions of the ClusterOperators checked: {}, with no lie", self.versions)?;
        let mut times = self.recoveries.clone();
        times.sort();
        let [median, high, longest] = [50, 90, 100].map(|percent| {
            let rank = (times.len() * percent).div_ceil(100).saturating_sub(1);
            times.get(rank).map_or(0.0, Duration::as_secs_f64)
        });
        write!(f, "Right status after the faults and rollouts of a round: ")?;
        write!(f, "median {median:.1} s, 90% {high:.1} s, longest {longest:.1} s")
    }
}
