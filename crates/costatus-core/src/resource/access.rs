//! The parts of a kind that can't be read: all of it, or some namespaces. Such an *area* is tracked as an object is,
//! under a key that no object can have, and is `WatchError` if that lasts. Its objects' findings stand meanwhile, and
//! their timers can't end.

use jiff::Timestamp;

use super::findings::Output;
use super::kind::KindTracker;
use super::observation::{Observation, Obstacle, State};
use super::tracked::{History, Role, Tracked};
use super::tracker::Shared;

/// The key of the area that is the whole kind.
pub(super) const WHOLE_KIND: &str = "";

/// The key of the area that is one namespace, which the keys of its objects start with.
pub(super) fn area_key(namespace: Option<&str>) -> Box<str> {
    namespace.map_or(WHOLE_KIND.into(), |namespace| format!("{namespace}/").into())
}

pub(super) fn is_area(key: &str) -> bool {
    key == WHOLE_KIND || key.ends_with('/')
}

/// What an object is that can't be judged because of `obstacle`. Roles from before resources were judged must not
/// make a bundle fail, so a missing permission is then a note. It does not clear a failure.
pub(super) fn unreadable(obstacle: &Obstacle, role: &Role, history: &History) -> Option<Observation> {
    match obstacle {
        Obstacle::Listing => None,
        Obstacle::Denied(cause) if !role.in_config && history.trouble.failure.is_none() => {
            Some(Observation::new(State::Noted, format!("is not judged: {cause}")))
        }
        Obstacle::Unanswered(cause)
        | Obstacle::Denied(cause)
        | Obstacle::Refused(cause)
        | Obstacle::NotServed(cause) => {
            Some(Observation::new(State::Unreadable, format!("can't be judged: {cause}")))
        }
    }
}

/// How far an area's own timer has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    InGrace,
    Failed,
    /// It is a note, and will be no more.
    Noted,
}

impl KindTracker {
    /// Records why the objects in `namespace`, or in all, can't be seen, until a [`Self::sync`] has them.
    pub fn lose_sight(
        &mut self,
        namespace: Option<&str>,
        obstacle: &Obstacle,
        shared: &Shared,
        now: Timestamp,
    ) {
        let area = area_key(namespace);
        for key in self.active.iter().filter(|key| key.starts_with(&*area) && **key != area) {
            self.tracked.get_mut(key).map(|tracked| tracked.history().unseen_since.get_or_insert(now));
        }
        let before = self.obstacles.insert(area.clone(), obstacle.clone());
        self.has_changed |= before.as_ref() != Some(obstacle);
        let mut tracked = self.tracked.remove(&area).unwrap_or_else(|| Tracked::new(None));
        let role = self.role_of_area(&area);
        let seen = unreadable(obstacle, &role, tracked.history());
        let has_failed = tracked.history().trouble.failure.is_some();
        tracked.role = role;
        if seen.is_some() {
            tracked.history().fixed = seen;
            self.put(&area, tracked, shared, now);
        } else if matches!(before, Some(Obstacle::Unanswered(_))) && !has_failed {
            // It was the whole API server that gave no answer, so the timer goes.
            self.active.remove(&area);
        } else {
            // A new attempt is under way, and what the last one found stands.
            self.tracked.insert(area, tracked);
        }
    }

    /// An area matters as much as the most important object that is expected in it.
    fn role_of_area(&self, area: &str) -> Role {
        let all = self.plan.expected.iter();
        let critical = || all.clone().filter(|it| it.critical && it.key(self.served).starts_with(area));
        Role {
            critical: critical().next().is_some(),
            in_config: critical().any(|expected| expected.deployed.is_none()),
            by_name: false,
            deployed: critical().find_map(|expected| expected.deployed.clone().map(Box::new)),
        }
    }

    /// The area that `key` is in, or is, and why it can't be read.
    pub fn obstacle_over(&self, key: &str) -> Option<(&str, &Obstacle)> {
        let namespace = key.find('/').map_or(WHOLE_KIND, |end| &key[..=end]);
        let found =
            self.obstacles.get_key_value(WHOLE_KIND).or_else(|| self.obstacles.get_key_value(namespace));
        found.map(|(area, obstacle)| (&**area, obstacle))
    }

    /// Whether the timers of `key` may end.
    pub fn can_see(&self, key: &str) -> bool {
        self.obstacle_over(key).is_none_or(|(area, obstacle)| area == key && *obstacle != Obstacle::Listing)
    }

    fn outcome(&self, area: &str) -> Outcome {
        let Some(Tracked { role, history: Some(history), .. }) = self.tracked.get(area) else {
            return Outcome::InGrace;
        };
        match &history.fixed {
            _ if history.trouble.failure.is_some() => Outcome::Failed,
            Some(seen) if seen.state == State::Noted || !role.critical => Outcome::Noted,
            _ => Outcome::InGrace,
        }
    }

    /// Whether every object has been seen, or else that it can't be is in the status.
    pub fn is_checked(&self) -> bool {
        self.obstacles.keys().all(|area| self.outcome(area) != Outcome::InGrace)
    }

    /// Whether the report says nothing yet about some critical objects, so that it answers no goal.
    pub fn awaits_list(&self) -> bool {
        self.obstacles.iter().any(|(area, obstacle)| {
            matches!(obstacle, Obstacle::Listing | Obstacle::Unanswered(_))
                && self.outcome(area) != Outcome::Failed
                && self.role_of_area(area).critical
        })
    }

    /// Whether the findings of `key` are left out of the report.
    pub fn is_withheld(&self, key: &str, output: &Output) -> bool {
        let Some((area, obstacle)) = self.obstacle_over(key) else { return false };
        match (obstacle, self.outcome(area)) {
            // Requests that get no answer are mentioned only once they have outlasted a blip of the API server.
            (Obstacle::Unanswered(_), _) if key == area => !output.has_failed(),
            _ if key == area => false,
            // That the objects of a kind which does not exist are missing says nothing more.
            (Obstacle::NotServed(_), Outcome::Failed) => true,
            // Nothing would end a hold that is left from before the permission went.
            (_, Outcome::Noted) => !output.has_failed(),
            _ => false,
        }
    }
}
