//! Starts a machine for a workload that may have been failing, although the ledger has no entry for it: the
//! ledger was lost, or was too full. The failure is presumed until the pods confirm or clear it.

use jiff::Timestamp;

use super::Machine;
use super::failure::Failure;
use super::outage::Outage;
use super::restored::{Detail, Published, Restored};
use super::trouble::Trouble;
use crate::Impact;
use crate::episode::Episode;
use crate::ledger::workload::OutageKind;
use crate::status::OmittedFailure;

impl Machine {
    /// Makes a new machine go on from findings that were published, though the ledger has no memory of them.
    pub fn presume(&mut self, published: Published, since: Timestamp, now: Timestamp) {
        let mut trouble = Trouble::new(now);
        trouble.failure = published.degraded.as_ref().map(|_| Failure { since, last_failed: since });
        trouble.outage = published
            .unavailable
            .as_ref()
            .map(|_| Outage { published: true, ..Outage::new(OutageKind::Loss, since) });
        trouble.episode = Some(Episode::default());
        self.has_served |= trouble.outage.is_some();
        trouble.restored =
            Some(Box::new(Restored { published, written_at: now, counts: None, detail: Detail::Summary }));
        self.trouble = Some(Box::new(trouble));
    }

    /// Makes a new machine publish at once whatever its workload shows of the failures that did not fit in the ledger.
    pub fn presume_omitted(&mut self, omitted: &[OmittedFailure], now: Timestamp) {
        let of = |impact| omitted.iter().find(|omitted| omitted.impact == impact);
        let degraded =
            of(Impact::Degraded).map(|it| Failure { since: it.since, last_failed: it.last_failed(now) });
        let unavailable = of(Impact::Unavailable).is_some();
        let (mut trouble, detail) = (Trouble::new(now), Detail::Omitted { degraded, unavailable });
        trouble.restored = Some(Box::new(Restored {
            published: Published::default(),
            written_at: now,
            counts: None,
            detail,
        }));
        self.trouble = Some(Box::new(trouble));
    }

    /// Whether it may be one of the workloads whose findings did not fit in the ledger, and has yet to be checked.
    pub fn is_presumed(&self) -> bool {
        let restored = self.trouble.as_ref().and_then(|trouble| trouble.restored.as_ref());
        restored.is_some_and(|restored| matches!(restored.detail, Detail::Omitted { .. }))
    }
}
