//! The most memory and the most open files that an operator has had.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::Bench;
use super::probe::peak_memory;
use super::report::Check;
use crate::Operator;

const INTERVAL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub mib: f64,
    pub files: usize,
}

/// The targets with up to 1,000 configs.
pub(super) const THOUSAND_CONFIGS: Footprint = Footprint { mib: 70.0, files: 128 };

impl Footprint {
    pub fn worst(self, other: Self) -> Self {
        Self { mib: self.mib.max(other.mib), files: self.files.max(other.files) }
    }
}

/// Counts open files in a thread, since the kernel keeps no peak of them.
pub(super) struct Gauge {
    /// Dropping it ends the thread.
    running: Sender<()>,
    thread: JoinHandle<usize>,
}

impl Gauge {
    pub fn attach(operator: &Operator) -> Self {
        let (folder, (running, ended)) = (format!("/proc/{}/fd", operator.pid()), mpsc::channel());
        let thread = thread::spawn(move || {
            let mut most = open_files(&folder);
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                most = most.max(open_files(&folder));
            }
            most
        });
        Self { running, thread }
    }

    pub fn finish(self, operator: &Operator) -> Result<Footprint> {
        drop(self.running);
        let files = self.thread.join().map_err(|_| anyhow!("the count of open files panicked"))?;
        Ok(Footprint { mib: peak_memory(operator)?, files })
    }
}

/// Since Linux 6.2 the folder's size is the count, which costs far less than reading it.
fn open_files(folder: &str) -> usize {
    let size = std::fs::metadata(folder).ok().and_then(|folder| usize::try_from(folder.len()).ok());
    size.filter(|size| *size > 0).unwrap_or_else(|| std::fs::read_dir(folder).map_or(0, Iterator::count))
}

impl Bench {
    /// Prints the worse of the two against the targets.
    pub(super) fn footprint(
        &self,
        first: Footprint,
        restart: Footprint,
        mib: Option<f64>,
        files: Option<usize>,
    ) {
        let worst = first.worst(restart);
        self.checked(
            "peak memory",
            &format!("{:.1} MiB (first start {:.1}, restart {:.1})", worst.mib, first.mib, restart.mib),
            mib.map(|limit| Check::mib(worst.mib, limit)),
        );
        self.checked(
            "peak open files",
            &format!("{} (first start {}, restart {})", worst.files, first.files, restart.files),
            files.map(|limit| Check::count(worst.files, limit)),
        );
    }
}
