//! What the operator knows of itself, for metrics and probes. The series are the library's.

use std::sync::atomic::{AtomicBool, Ordering};

use costatus_manager::Monitor;
use prometheus::Result;

pub(crate) struct Metrics {
    /// Covers the StatusManager of each config.
    pub monitor: Monitor,
    ready: AtomicBool,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let monitor = Monitor::new();
        // Reconciles are counted from the first scrape on.
        monitor.metrics_text()?;
        Ok(Self { monitor, ready: AtomicBool::new(false) })
    }

    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }
}
