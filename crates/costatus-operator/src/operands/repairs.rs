//! Noticing a fight: an object that someone else changes back as fast as we repair it.

use std::collections::BTreeMap;
use std::time::Duration;

use costatus_core::config::ObjectId;
use costatus_manager::internal::{ApiError, Failure};
use tokio::time::Instant;

use super::{Failed, Placed};

const IN_A_ROW: u32 = 8;
const CALM_AFTER: Duration = Duration::from_secs(15);

/// For each object written lately: the digest, how often in a row, and when last.
#[derive(Default)]
pub(super) struct Repairs(BTreeMap<ObjectId, (String, u32, Instant)>);

impl Repairs {
    pub fn count(&mut self, Placed { id, object, .. }: &Placed) {
        let same =
            self.0.get(id).filter(|(digest, _, at)| *digest == object.digest && at.elapsed() < CALM_AFTER);
        let count = same.map_or(1, |(_, count, _)| count.saturating_add(1));
        self.0.insert(id.clone(), (object.digest.clone(), count, Instant::now()));
    }

    pub fn fights(&mut self) -> impl Iterator<Item = Failed> {
        self.0.retain(|_, (_, _, at)| at.elapsed() < CALM_AFTER);
        self.0.iter().filter(|(_, (_, count, _))| *count >= IN_A_ROW).map(|(id, _)| {
            let message =
                "another writer keeps changing it; take the fields that it sets out of the bundle".into();
            Failed { what: id.to_string(), error: ApiError { failure: Failure::Conflict, message } }
        })
    }
}
