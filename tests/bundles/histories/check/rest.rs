//! The state that the operator must come to rest in: what is wanted is there, nothing leaks, and the status is true.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use costatus_devcluster::Status;

use super::{Obstacle, obstacle, obstacles};
use crate::bundles::histories::live::{Record, Snapshot};
use crate::bundles::histories::objects::{Kind, Object};
use crate::bundles::histories::world::World;

/// `foreign` has the UIDs of the objects that kubectl installed, and that no config has been seen to own.
pub fn objects(world: &World, snapshot: &Snapshot, foreign: &BTreeSet<String>) -> Result<()> {
    for object in Object::all() {
        for (config, wanted) in world.wanting(object) {
            let live = snapshot.get(&object).with_context(|| format!("{config}'s {object:?} is missing"))?;
            ensure!(
                live.is_applied(object, config, wanted)
                    || obstacle(world, snapshot, config, object, wanted).is_some(),
                "{config} wants {object:?} as {wanted:?}, and it is {live:?}"
            );
        }
    }
    for (&object, live) in snapshot {
        ensure!(!live.terminating, "{object:?} is being deleted");
        for owner in live.owners.iter().filter(|owner| world.0[*owner].wants(object).is_none()) {
            ensure!(
                may_linger(world, snapshot, owner, object),
                "{owner} has not given up {object:?}: {live:?}"
            );
        }
        if live.owners.is_empty() {
            ensure!(!live.is_marked(), "{object:?} has no owner, and still has our marks: {live:?}");
            ensure!(
                live.is_protected(object) || foreign.contains(&live.uid),
                "{object:?} has leaked: {live:?}"
            );
        }
    }
    Ok(())
}

/// Whether a config may still list an object that it does not want.
fn may_linger(world: &World, snapshot: &Snapshot, config: &str, object: Object) -> bool {
    let waits_for_heir = snapshot.get(&object).is_some_and(|live| {
        live.owners.contains(config) && !live.is_protected(object) && world.wanting(object).next().is_some()
    });
    waits_for_heir || world.0[config].emptied.is_some() || !obstacles(world, snapshot, config).is_empty()
}

pub fn record(world: &World, snapshot: &Snapshot, name: &str, record: &Record) -> Result<()> {
    let config = &world.0[name];
    let is_current = config.removed || record.version == Some(config.version.to_string());
    ensure!(is_current, "{name} has accepted version {:?}, not {}", record.version, config.version);
    for &object in record.inventory.iter().filter(|object| config.wants(**object).is_none()) {
        ensure!(may_linger(world, snapshot, name, object), "{name} has not forgotten {object:?}");
    }
    all_are_listed(snapshot, name, record)
}

/// This must hold after any kill too: an object that is not listed leaks if its bundle drops it now.
pub fn all_are_listed(snapshot: &Snapshot, name: &str, record: &Record) -> Result<()> {
    for (object, _) in snapshot.iter().filter(|(_, live)| live.owners.contains(name)) {
        ensure!(record.inventory.contains(object), "{name} owns {object:?}, and its record does not list it");
    }
    Ok(())
}

pub fn status(world: &World, snapshot: &Snapshot, name: &str, status: &Status) -> Result<()> {
    let config = &world.0[name];
    let is_reached = status.version() == Some(&config.version.to_string());
    let obstacles = obstacles(world, snapshot, name);
    let owned = || snapshot.iter().filter(|(_, live)| live.owners.contains(name)).map(|(object, _)| *object);
    let is_true = if config.removed {
        (status.reason("Available") == "Removed") == owned().next().is_none()
    } else if !obstacles.is_empty() {
        !is_reached && obstacles.iter().all(|(object, why)| names(status.message("Degraded"), *object, *why))
    } else if owned().any(|object| config.holds(object)) {
        !is_reached && status.reason("Progressing") == "Held"
    } else {
        // An empty file may hold the version for an object that never could be applied.
        status.is_not("Degraded") && (is_reached || config.emptied.is_some())
    };
    ensure!(
        is_true,
        "{name}, at version {} and with the obstacles {obstacles:?}, says: {status}",
        config.version
    );
    Ok(())
}

/// Whether a line of the message has the object and the cause.
fn names(message: &str, object: Object, why: Obstacle) -> bool {
    let cause = match (why, object.kind) {
        (Obstacle::Owned, _) => "config/",
        // The owner may have dropped it before the file became empty, and then the cause is another.
        (Obstacle::Held, _) => "",
        (Obstacle::Immutable, Kind::Secret) => "type",
        (Obstacle::Immutable, Kind::RoleBinding) => "roleRef",
        (Obstacle::Immutable, Kind::Deployment) => "spec.selector",
        (Obstacle::Immutable, _) => "spec",
    };
    let (kind, name) = (format!("{:?} ", object.kind), object.name.rsplit("NAME").next().unwrap_or_default());
    message.lines().any(|line| [&kind, name, cause].iter().all(|part| line.contains(part)))
}
