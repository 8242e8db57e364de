//! The figures of a soak.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::Level;

/// A soak in which no lie was found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Repeats its changes and faults.
    pub seed: u64,
    /// How long its rounds took.
    pub duration: Duration,
    /// How many rounds there were.
    pub rounds: usize,
    /// How many healthy configs there were beside the troubled ones.
    pub configs: usize,
    /// For each fault, by kind: the time from its end to the canary and the right status, less what pods took.
    pub faults: BTreeMap<&'static str, Vec<Duration>>,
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
    /// The leader's level after each fault.
    pub levels: Vec<Level>,
    /// Those of the closing rounds, for each replica.
    pub closing_levels: [Vec<Level>; 2],
}

fn percentiles(times: impl IntoIterator<Item = Duration>) -> String {
    let mut times = Vec::from_iter(times);
    times.sort();
    let [median, high, longest] = [50, 90, 100].map(|percent| {
        let rank = (times.len() * percent).div_ceil(100).saturating_sub(1);
        times.get(rank).map_or(0.0, Duration::as_secs_f64)
    });
    format!("median {median:.1} s, 90% {high:.1} s, longest {longest:.1} s")
}

impl Report {
    /// The number of faults of all kinds.
    pub fn total_faults(&self) -> usize {
        self.faults.values().map(Vec::len).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, rounds) = (self.duration.as_secs(), self.rounds);
        writeln!(
            f,
            "Seed {}: {rounds} rounds in {seconds} s, with {} faults and {} healthy configs",
            self.seed,
            self.total_faults(),
            self.configs
        )?;
        for (kind, times) in &self.faults {
            writeln!(f, "{:>6}  {kind:<28}{}", times.len(), percentiles(times.iter().copied()))?;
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
        let mib = self.levels.iter().map(|level| level.resident_mib).fold(0.0, f64::max);
        let files = self.levels.iter().map(|level| level.open_files).max().unwrap_or_default();
        writeln!(f, "Most that the leader held after a fault: {mib:.1} MiB, {files} open files")?;
        for (number, levels) in (1..).zip(&self.closing_levels) {
            if let [first, .., last] = &levels[..] {
                write!(f, "Replica {number} as leader after {} closing faults: ", levels.len())?;
                write!(f, "from {:.1} to {:.1} MiB, ", first.resident_mib, last.resident_mib)?;
                writeln!(f, "from {} to {} open files", first.open_files, last.open_files)?;
            }
        }
        write!(
            f,
            "Right status and canary after a fault: {}",
            percentiles(self.faults.values().flatten().copied())
        )
    }
}
