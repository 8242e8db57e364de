//! What the operator knows of itself, for metrics and probes. The series are the library's.

use std::sync::atomic::{AtomicBool, Ordering};

use costatus_manager::Monitor;
use prometheus::{Registry, Result, TextEncoder};

pub(crate) struct Metrics {
    /// Covers the StatusManager of each config.
    pub monitor: Monitor,
    registry: Registry,
    ready: AtomicBool,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let (monitor, registry) = (Monitor::new(), Registry::new());
        registry.register(Box::new(monitor.collector()?))?;
        Ok(Self { monitor, registry, ready: AtomicBool::new(false) })
    }

    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }

    /// The text of one scrape.
    pub fn encode(&self) -> Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
