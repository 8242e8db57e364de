//! Noticing a fight: an object that someone else changes back as fast as we repair it.

use std::collections::BTreeMap;
use std::time::Duration;

use costatus_kube::{ApiError, Failure};
use costatus_manager::PublishedFailure;
use tokio::time::Instant;

use super::{Failed, Placed};

const IN_A_ROW: u32 = 8;
const CALM_AFTER: Duration = Duration::from_secs(15);
const FIGHT: &str = "another writer keeps changing it; take the fields that it sets out of the bundle";

/// For each object written lately: the digest if it is known, how often in a row, and when last.
#[derive(Default)]
pub(super) struct Repairs(BTreeMap<String, (Option<String>, u32, Instant)>);

impl Repairs {
    /// A fight that was published goes on until it has been calm for as long as any other.
    pub fn resume<'a>(&mut self, stored: impl Iterator<Item = PublishedFailure<'a>>) {
        let fights = stored.filter(|entry| entry.message.ends_with(FIGHT));
        self.0.extend(fights.map(|entry| (entry.object.to_owned(), (None, IN_A_ROW, Instant::now()))));
    }

    pub fn count(&mut self, Placed { id, object, .. }: &Placed) {
        let what = id.to_string();
        let same = self.0.get(&what).filter(|(digest, _, at)| {
            digest.as_ref().is_none_or(|digest| *digest == object.digest) && at.elapsed() < CALM_AFTER
        });
        let count = same.map_or(1, |(_, count, _)| count.saturating_add(1));
        self.0.insert(what, (Some(object.digest.clone()), count, Instant::now()));
    }

    pub fn fights(&mut self) -> impl Iterator<Item = Failed> {
        self.0.retain(|_, (_, _, at)| at.elapsed() < CALM_AFTER);
        self.0.iter().filter(|(_, (_, count, _))| *count >= IN_A_ROW).map(|(what, _)| Failed {
            what: what.clone(),
            error: ApiError { failure: Failure::Conflict, message: FIGHT.into() },
        })
    }
}
