//! What one worker may use.

use std::io;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

/// The size of the stack that templates run on.
pub(super) const STACK_MIB: usize = 8;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Limits {
    pub memory_mib: u64,
    /// Processor time, not time on the clock, so that a busy node fails no template.
    pub cpu_seconds: u64,
    /// How long the parent waits for a word from the worker. A deadlock uses no processor time.
    pub silence: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mib: 512, cpu_seconds: 5, silence: Duration::from_mins(1) }
    }
}

impl Limits {
    /// Has the kernel hold this process to the limits.
    pub(super) fn impose(self) -> io::Result<()> {
        // A core file would hold the values, which may be Secrets.
        lower(Resource::Core, 0, 0)?;
        // The soft limit sends SIGXCPU, which tells the parent the cause. The hard one kills.
        lower(Resource::Cpu, self.cpu_seconds, self.cpu_seconds + 1)?;
        // macOS has no limit on memory that works.
        if cfg!(target_os = "linux") {
            let bytes = self.memory_mib << 20;
            lower(Resource::Data, bytes, bytes)?;
            // For kernels that count only `brk` as data. The program and malloc's reserves need room here too.
            let address_space = bytes + (512 << 20);
            lower(Resource::As, address_space, address_space)?;
        }
        Ok(())
    }
}

/// Keeps a limit that is lower already, as only root may raise one.
fn lower(resource: Resource, soft: u64, hard: u64) -> io::Result<()> {
    let Rlimit { current, maximum } = getrlimit(resource);
    let least = |old: Option<u64>, new: u64| Some(old.map_or(new, |old| old.min(new)));
    Ok(setrlimit(resource, Rlimit { current: least(current, soft), maximum: least(maximum, hard) })?)
}
