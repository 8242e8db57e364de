//! What the ledger tells a new tracker about the time before it.

use std::sync::Arc;

use jiff::Timestamp;

use super::tracked::{Tracked, Trouble};
use super::{Expected, Memory, Plan, Workload};
use crate::Impact;
use crate::status::{Ledger, SourceLedger};

#[derive(Debug)]
pub(super) struct Stored {
    source: SourceLedger,
    written_at: Option<Timestamp>,
    version: Option<String>,
    installed: bool,
}

impl Stored {
    pub fn of(ledger: &Ledger, source: &str) -> Self {
        Self {
            source: ledger.sources.get(source).cloned().unwrap_or_default(),
            written_at: ledger.written_at,
            version: ledger.version.clone(),
            installed: ledger.installed,
        }
    }

    /// The workload or selector `key` as it was stored, with the failure that stood.
    pub fn resume(&self, key: &str) -> Option<Tracked> {
        let mut memory = self.source.workloads.get(key)?.clone();
        let counting = |impact| self.source.find(impact, key).filter(|entry| entry.counts());
        let failure = counting(Impact::Degraded).map(|entry| (entry.reason.clone(), entry.message.clone()));
        memory.failing_since = failure.as_ref().map(|_| memory.failing_since.unwrap_or(memory.since));
        let trouble = Trouble::restored(failure, counting(Impact::Unavailable).is_some());
        Some(Tracked::new(memory, Some(Box::new(trouble))))
    }

    /// Whether the ledger's writer never saw it.
    pub fn is_new(&self, workload: &Workload) -> bool {
        self.written_at.is_some_and(|written_at| workload.created >= written_at)
    }

    /// Whether the plan may expect workloads that the ledger's writer did not.
    pub fn is_behind(&self, plan: &Plan) -> bool {
        plan.target.is_some() && self.version != plan.target
    }

    /// What a selector last stood for, if that has given way to `matches` and none of them serves.
    pub fn predecessor(
        &self,
        selector: &Expected,
        plan: &Plan,
        matches: &[&Arc<Workload>],
        is_gone: impl Fn(&str) -> bool,
        now: Timestamp,
    ) -> Option<Tracked> {
        let stored = &self.source.workloads;
        if matches.iter().any(|workload| workload.is_serving() || stored.contains_key(&*workload.key)) {
            return None;
        }
        if let Some(itself) = self.resume(&selector.key()) {
            return Some(itself);
        }
        if selector.added || !matches.iter().all(|workload| self.is_new(workload)) {
            return None;
        }
        // The ledger has no labels, so any critical workload that has gone from the namespace may have been the one.
        let gone = stored.iter().filter(|(key, _)| {
            let was_critical = self.source.find(Impact::Degraded, key).is_some();
            was_critical && selector.may_be(key) && !key.ends_with(']') && is_gone(key)
        });
        let worst =
            gone.min_by_key(|(_, memory)| (memory.down_since.is_none(), memory.failing_since.is_none()));
        match worst {
            Some((key, _)) => self.resume(key),
            None => (self.installed && !self.is_behind(plan))
                .then(|| Tracked::new(Memory::first(None, true, true, now), None)),
        }
    }
}
