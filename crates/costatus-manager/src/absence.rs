//! When the API server gave no answer. No workload can recover in that time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use crate::api::{ApiError, Failure};
use crate::board::lock;

/// An API server often comes and goes a few times as it returns.
const KEPT: usize = 32;

/// Follows the outcomes of one task's requests.
#[derive(Debug, Default)]
pub(crate) struct Contact {
    lost_at: Option<Timestamp>,
}

impl Contact {
    pub fn failed(&mut self, error: &ApiError, now: Timestamp) {
        if error.failure == Failure::Unreachable {
            self.lost_at.get_or_insert(now);
        }
    }

    /// Returns the absence that this ends. A refusal ends none: an API server that is starting sends those too.
    pub fn succeeded(&mut self, now: Timestamp) -> Option<Range<Timestamp>> {
        self.lost_at.take().map(|from| from..now)
    }
}

/// The latest absences that an election has seen. A long one ends the term, and all that the term remembered.
#[derive(Clone, Debug, Default)]
pub struct Absences(Arc<Mutex<VecDeque<Range<Timestamp>>>>);

impl Absences {
    pub(crate) fn add(&self, absence: Range<Timestamp>) {
        let mut all = lock(&self.0);
        if all.len() == KEPT {
            all.pop_front();
        }
        all.push_back(absence);
    }

    pub(crate) fn oldest_first(&self) -> Vec<Range<Timestamp>> {
        lock(&self.0).iter().cloned().collect()
    }
}
