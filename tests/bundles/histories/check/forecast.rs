//! What `diff` said before the operator started, against what had happened once it came to rest.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::obstacles;
use crate::bundles::histories::live::{Live, Named, Snapshot};
use crate::bundles::histories::objects::{Object, Variant};
use crate::bundles::histories::world::World;

/// The output of `costatus diff -o json`.
#[derive(Debug, Deserialize)]
pub struct Forecast {
    result: Verdict,
    ok: bool,
    pub objects: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
enum Verdict {
    Unchanged,
    Changes,
    Fails,
    Refused,
}

#[derive(Debug, Deserialize)]
pub struct Entry {
    pub action: Action,
    #[serde(flatten)]
    named: Named,
    message: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Unchanged,
    Create,
    Update,
    TakeOver,
    Replace,
    Prune,
    Leave,
    HandOver,
    Fail,
    /// The forecast does not name the object.
    #[serde(skip)]
    Unlisted,
}

/// One config's part in a round.
pub struct Outcome<'a> {
    pub test: &'a str,
    pub config: &'a str,
    pub world: &'a World,
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
    /// What the other configs' records listed when `diff` ran.
    pub listed_by_others: BTreeSet<Object>,
}

pub fn check(forecast: &Forecast, outcome: &Outcome<'_>) -> Result<()> {
    let config = outcome.config;
    let has = |test: fn(Action) -> bool| forecast.objects.iter().any(|entry| test(entry.action));
    let verdicts: &[_] = if has(|action| action == Action::Fail) {
        &[Verdict::Fails]
    } else if has(|action| action != Action::Unchanged) {
        &[Verdict::Changes]
    } else {
        &[Verdict::Unchanged, Verdict::Changes]
    };
    let is_consistent =
        verdicts.contains(&forecast.result) && forecast.ok == (forecast.result != Verdict::Fails);
    ensure!(is_consistent, "the result of {config}'s diff does not fit its objects: {forecast:?}");

    let listed: Vec<_> =
        forecast.objects.iter().map(|it| it.named.object(outcome.test)).collect::<Result<_>>()?;
    for object in Object::all() {
        let entry = listed.iter().position(|it| *it == object).map(|at| &forecast.objects[at]);
        let said = entry.map_or(Action::Unlisted, |entry| entry.action);
        let true_answers = match outcome.world.0[config].wants(object) {
            Some(wanted) => outcome.of_wanted(object, wanted),
            None => outcome.of_unwanted(object),
        };
        ensure!(
            true_answers.contains(&said),
            "{config}'s diff said {said:?} ({:?}) of {object:?}, and what happened is {true_answers:?}\n\
             before: {:?}\nafter: {:?}",
            entry.and_then(|entry| entry.message.as_ref()),
            outcome.before.get(&object),
            outcome.after.get(&object),
        );
    }
    Ok(())
}

/// `diff` takes the cluster as it is. So where another config acts on the same object first, more than one answer is
/// true.
impl Outcome<'_> {
    fn of_wanted(&self, object: Object, wanted: Variant) -> Vec<Action> {
        let (before, after) = (self.before.get(&object), self.after.get(&object));
        let is_applied = |live: &Live| live.is_applied(object, self.config, wanted);
        let rivals: Vec<_> =
            self.world.wanting(object).map(|(it, _)| it).filter(|it| *it != self.config).collect();
        let has_rival = |live: &Live| rivals.iter().any(|rival| live.owners.contains(rival));
        if !object.is_shared() && after.is_some_and(has_rival) && !before.is_some_and(has_rival) {
            // Two configs raced for a free object, and this one lost.
            return vec![Action::Create, Action::TakeOver, Action::Replace, Action::Fail];
        }
        let Some(after) = after.filter(|live| is_applied(live)) else { return vec![Action::Fail] };
        let Some(before) = before else { return vec![Action::Create] };
        let mut answers = if before.uid != after.uid {
            vec![Action::Replace]
        } else if is_applied(before) && (object.is_shared() || before.digest() == after.digest()) {
            vec![Action::Unchanged]
        } else if before.owners.contains(self.config) {
            vec![Action::Update]
        } else if object.is_shared() && !before.owners.is_empty() {
            vec![Action::Update, Action::TakeOver]
        } else {
            vec![Action::TakeOver]
        };
        // The owner has dropped the object, but its record may not have said so yet.
        if !object.is_shared() && before.owners.iter().any(|owner| *owner != self.config) {
            answers.push(Action::Fail);
        }
        answers
    }

    fn of_unwanted(&self, object: Object) -> Vec<Action> {
        let Some(before) = self.before.get(&object).filter(|live| live.owners.contains(self.config)) else {
            return vec![Action::Unlisted];
        };
        let config = &self.world.0[self.config];
        let is_protected = before.is_protected(object);
        let after = self.after.get(&object);
        let is_still_ours = after.is_some_and(|live| live.owners.contains(self.config));
        let mut answers = if config.holds(object) {
            vec![Action::Unlisted]
        } else if self.world.wanting(object).next().is_some() {
            if is_protected { vec![Action::HandOver, Action::Leave] } else { vec![Action::HandOver] }
        } else if after.is_none() {
            vec![Action::Prune]
        } else if !is_still_ours {
            vec![Action::Leave]
        } else if config.emptied.is_some() || !obstacles(self.world, self.after, self.config).is_empty() {
            // `diff` lists the prunes that wait for a failing apply to be mended.
            vec![if is_protected { Action::Leave } else { Action::Prune }]
        } else {
            Vec::new()
        };
        // Another config has dropped the object too, but its record did not say so yet.
        if self.listed_by_others.contains(&object) {
            answers.push(Action::HandOver);
        }
        // An empty file also holds what other files have dropped meanwhile, unless another config takes it.
        if config.emptied.is_some() && after.is_some() {
            answers.push(Action::Unlisted);
        }
        answers
    }
}
