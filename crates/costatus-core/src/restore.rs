//! How to tell that a cluster has gone back in time, from two reads of the same objects.
//!
//! The cluster's own revision does not tell. A restore may bump it, and a busy cluster soon passes the old one anyway.
//! But the objects keep the resourceVersions and generations that they had in the backup.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;

/// How far one object had come when it was read. A cache has one for each object, so it is small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ObjectVersion {
    /// `None` if it is no number, which an aggregated API server is free to choose.
    resource_version: Option<NonZeroU64>,
    generation: i64,
    uid_hash: u64,
}

/// The highest resourceVersion among the objects and events of one watch.
#[derive(Clone, Copy, Debug, Default)]
pub struct LatestVersion(Option<NonZeroU64>);

impl ObjectVersion {
    /// From an object's metadata.
    pub fn new(uid: &str, resource_version: &str, generation: i64) -> Self {
        let mut hasher = DefaultHasher::new();
        uid.hash(&mut hasher);
        Self { resource_version: resource_version.parse().ok(), generation, uid_hash: hasher.finish() }
    }

    /// Whether only a restore can have led from `before` to this. `before` is what a watch has last shown under the
    /// object's name, and `latest` is how far that watch has come.
    pub fn has_gone_back(&self, before: Option<&Self>, latest: LatestVersion) -> bool {
        // The watch has shown every change up to `latest`. So an object that is no newer must be the one that it has.
        let is_unseen_past = self.resource_version.is_some()
            && self.resource_version <= latest.0
            && before.is_none_or(|before| before.resource_version != self.resource_version);
        // An object that was written after the restore has a new resourceVersion, but its generation still tells.
        let has_lost_edits = before
            .is_some_and(|before| before.uid_hash == self.uid_hash && self.generation < before.generation);
        is_unseen_past || has_lost_edits
    }
}

impl LatestVersion {
    /// Takes in one more object or event.
    pub fn include(&mut self, version: &ObjectVersion) {
        self.0 = self.0.max(version.resource_version);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_restore_goes_back() {
        let before = ObjectVersion::new("a", "50", 3);
        let mut latest = LatestVersion::default();
        latest.include(&ObjectVersion::new("other", "70", 1));
        latest.include(&before);
        for (what, before, (uid, version, generation), has_gone_back) in [
            ("unchanged", Some(&before), ("a", "50", 3), false),
            ("a new status", Some(&before), ("a", "71", 3), false),
            ("edited", Some(&before), ("a", "71", 4), false),
            ("deleted and created again", Some(&before), ("b", "71", 1), false),
            ("created", None, ("b", "71", 1), false),
            ("a version that is no number", None, ("b", "x", 1), false),
            ("restored", Some(&before), ("a", "40", 3), true),
            ("restored to an earlier object of its name", Some(&before), ("b", "40", 7), true),
            (
                "restored, and written under a number that was used before",
                Some(&before),
                ("a", "60", 3),
                true,
            ),
            ("restored with a bump, and written", Some(&before), ("a", "1000000071", 2), true),
            ("deleted, and then restored", None, ("b", "40", 1), true),
        ] {
            let now = ObjectVersion::new(uid, version, generation);
            assert_eq!(now.has_gone_back(before, latest), has_gone_back, "{what}");
        }
        assert!(!before.has_gone_back(None, LatestVersion::default()), "a first list");
    }
}
