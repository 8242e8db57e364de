//! What a soak is asked to do.

use std::fmt;
use std::time::Duration;

/// When a soak stops dealing faults. The opening rounds run in any case, and a round is never cut short.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    /// After this long.
    Time(Duration),
    /// After so many faults.
    Faults(usize),
}

impl Length {
    pub(super) fn is_reached(self, elapsed: Duration, faults: usize) -> bool {
        match self {
            Self::Time(duration) => elapsed >= duration,
            Self::Faults(count) => faults >= count,
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(duration) => write!(f, "{duration:?}"),
            Self::Faults(count) => write!(f, "{count} faults"),
        }
    }
}

/// What a soak does.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A soak that goes on after its opening rounds also gets the closing ones, which come on top.
    pub length: Length,
    /// Fixes the changes and faults, but not their timing.
    pub seed: u64,
    /// How many healthy configs there are beside the troubled ones.
    pub configs: usize,
    /// Deals only the fault that the report calls this, with no opening or closing rounds.
    pub only: Option<String>,
}

impl Settings {
    /// The opening rounds alone.
    pub fn opening(seed: u64, configs: usize) -> Self {
        Self { length: Length::Faults(0), seed, configs, only: None }
    }
}
