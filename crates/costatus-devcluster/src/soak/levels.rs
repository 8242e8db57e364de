//! Whether memory and open files stay level while no replica is restarted.

use anyhow::{Result, ensure};

/// The allocator keeps some of what a list needed, and the pool some of its connections.
const SPARE_MIB: f64 = 4.0;
const SPARE_MEMORY_FACTOR: f64 = 1.15;
const SPARE_FILES: usize = 8;
/// With fewer samples in a third, one of them could decide.
const LEAST_THIRD: usize = 3;

/// What the leader held after a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Level {
    /// Its resident memory.
    pub resident_mib: f64,
    /// Its open files and sockets.
    pub open_files: usize,
}

/// Takes the samples of one process. Growth is clear if all of the last third lies well above all of the first.
pub(super) fn check(samples: &[Level]) -> Result<()> {
    let third = samples.len() / 3;
    if third < LEAST_THIRD {
        return Ok(());
    }
    let (early, late) = (&samples[..third], &samples[samples.len() - third..]);
    let from = early.iter().map(|level| level.open_files).max().unwrap_or_default();
    let to = late.iter().map(|level| level.open_files).min().unwrap_or_default();
    ensure!(to <= from + SPARE_FILES, "open files have grown from at most {from} to at least {to}");
    let from = early.iter().map(|level| level.resident_mib).fold(0.0, f64::max);
    let to = late.iter().map(|level| level.resident_mib).fold(f64::MAX, f64::min);
    ensure!(
        to <= from * SPARE_MEMORY_FACTOR + SPARE_MIB,
        "memory has grown from at most {from:.1} MiB to at least {to:.1} MiB"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(level: impl Fn(u8) -> (u8, u8)) -> Result<()> {
        let sample = |(mib, files): (u8, u8)| Level { resident_mib: mib.into(), open_files: files.into() };
        check(&(0..40).map(level).map(sample).collect::<Vec<_>>())
    }

    #[test]
    fn a_leak_with_each_fault_is_found() {
        assert!(verdict(|fault| (30, 40 + fault)).unwrap_err().to_string().starts_with("open files"));
        assert!(verdict(|fault| (30 + fault, 40)).unwrap_err().to_string().starts_with("memory"));
    }

    #[test]
    fn a_pool_that_swings_and_a_heap_that_warms_up_are_level() {
        verdict(|fault| (20 + 2 * fault.min(8), 40 + 15 * (fault % 4))).unwrap();
    }
}
