//! Nothing is lost: each delete of a round needs a reason.

use anyhow::{Result, ensure};
use costatus_devcluster::AuditEvent;

use crate::bundles::histories::live::{Live, Snapshot};
use crate::bundles::histories::objects::{Kind, Object, Variant};
use crate::bundles::histories::world::World;

/// What happened in one round.
pub struct Evidence<'a> {
    pub test: &'a str,
    /// Each state of the configs that the operator can have seen.
    pub worlds: &'a [World],
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
    /// The operator's requests.
    pub requests: &'a [AuditEvent],
}

/// Returns how many deletes there were.
pub fn check(evidence: &Evidence<'_>) -> Result<usize> {
    let mut total = 0;
    for object in Object::all() {
        let (before, after) = (evidence.before.get(&object), evidence.after.get(&object));
        let deletes = evidence.requests.iter().filter(|it| deletes(it, evidence.test, object)).count();
        // The garbage collector's deletes are not in the audit log.
        let is_gone = before.is_some_and(|old| after.is_none_or(|new| new.uid != old.uid || new.terminating));
        if deletes > 0 || is_gone {
            let most = evidence.worlds.len() * candidates(evidence, object).max(1);
            ensure!(deletes <= most, "{object:?} was deleted {deletes} times");
            check_one(object, before, evidence.worlds)?;
        }
        total += deletes;
    }
    Ok(total)
}

/// How many configs want the object at once, at most.
fn candidates(evidence: &Evidence<'_>, object: Object) -> usize {
    evidence.worlds.iter().map(|world| world.wanting(object).count()).max().unwrap_or_default()
}

fn deletes(request: &AuditEvent, test: &str, object: Object) -> bool {
    let kind = Kind::ALL.into_iter().find(|kind| kind.resource().plural == request.resource);
    request.verb == "delete"
        && request.code < 300
        && kind.and_then(|kind| Object::find(test, kind, &request.name)) == Some(object)
}

fn check_one(object: Object, before: Option<&Live>, worlds: &[World]) -> Result<()> {
    ensure!(!object.kind.is_never_deleted(), "{object:?} was deleted, and its kind never is");

    // An owner that wants the object throughout has the only say.
    let owner = before.and_then(|live| live.owners.first().copied());
    let keeper = owner.filter(|owner| worlds.iter().all(|world| world.0[owner].wants(object).is_some()));
    let wishes = worlds.iter().flat_map(|world| world.wanting(object));
    let manifests: Vec<Variant> =
        wishes.filter(|(config, _)| keeper.is_none_or(|it| it == *config)).map(|(_, it)| it).collect();

    let was_always_kept = before.is_none_or(Live::is_kept) && manifests.iter().all(|it| it.keep.is_some());
    ensure!(!was_always_kept, "{object:?} was deleted, though it was marked to be kept: {before:?}");
    ensure!(owner.is_some() || !manifests.is_empty(), "{object:?} was deleted, and was no config's");

    let is_unwanted = |world: &World| {
        world.wanting(object).next().is_none() && !world.0.values().any(|config| config.holds(object))
    };
    let may_be_pruned = worlds.iter().any(is_unwanted);

    let needs_new_object = |new: &Variant| {
        if object.kind == Kind::Job {
            // A Job is run again for any change.
            manifests.iter().any(|old| old != new) || before.is_some_and(|old| !old.fits(object, "", *new))
        } else {
            manifests.iter().any(|old| old.shape != new.shape)
                || before.is_some_and(|old| old.shape != new.shape)
        }
    };
    let is_allowed = object.kind.is_replaced_unasked()
        || manifests.iter().any(|it| it.replace)
        || before.is_some_and(Live::asks_for_replacement);
    let may_be_replaced =
        is_allowed && manifests.iter().any(|new| new.keep.is_none() && needs_new_object(new));
    ensure!(
        may_be_pruned || may_be_replaced,
        "{object:?} was deleted while it was wanted as {manifests:?}, or its file was empty. It was {before:?}"
    );
    Ok(())
}
