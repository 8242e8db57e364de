//! When the API server gave no answer. No workload can recover in that time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use costatus_core::time::until;
use jiff::Timestamp;

use crate::sync::lock;

/// Well above the longest backoff. Connections that keep breaking would otherwise hold off every timeout.
const SHORTEST: Duration = Duration::from_secs(10);
const KEPT: usize = 32;

/// The latest outages of the API server. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct ApiOutages(Arc<Mutex<Log>>);

#[derive(Debug, Default)]
struct Log {
    unreachable_since: Option<Timestamp>,
    ended: VecDeque<Range<Timestamp>>,
}

impl ApiOutages {
    /// Records whether the API server gives answers at present.
    pub fn note(&self, unreachable: bool, now: Timestamp) {
        let log = &mut *lock(&self.0);
        if unreachable {
            log.unreachable_since.get_or_insert(now);
        } else if let Some(from) = log.unreachable_since.take().filter(|from| until(*from, now) >= SHORTEST) {
            if log.ended.len() == KEPT {
                log.ended.pop_front();
            }
            log.ended.push_back(from..now);
        }
    }

    /// Those that have ended, in a log of its own.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(Log { unreachable_since: None, ended: lock(&self.0).ended.clone() })))
    }

    /// Takes out those that have ended, oldest first.
    pub fn take(&self) -> VecDeque<Range<Timestamp>> {
        std::mem::take(&mut lock(&self.0).ended)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connections_that_keep_breaking_are_no_outage() {
        let (api_outages, at) = (ApiOutages::default(), |second| Timestamp::from_second(second).unwrap());
        for start in (0..500).step_by(5) {
            api_outages.note(true, at(start));
            api_outages.note(false, at(start + 4));
        }
        [500, 504, 508].into_iter().for_each(|second| api_outages.note(true, at(second)));
        assert_eq!(api_outages.fork().take(), []);
        api_outages.note(false, at(511));
        assert_eq!([api_outages.fork().take(), api_outages.take()], [[at(500)..at(511)], [at(500)..at(511)]]);
        assert_eq!(api_outages.take(), []);
    }
}
