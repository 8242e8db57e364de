//! The rules that a history is judged by, written from the docs.

pub mod deletions;
pub mod forecast;
pub mod rest;

use super::live::Snapshot;
use super::objects::{Object, Variant};
use super::world::World;

/// A good reason for an object not to be as a config wants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Obstacle {
    /// Another config has it, and still renders it.
    Owned,
    /// Another config has it, and lets nothing go while one of its files is empty.
    Held,
    /// A field that can't be changed differs, and the object may not be replaced.
    Immutable,
}

fn obstacle(
    world: &World,
    live: &Snapshot,
    config: &str,
    object: Object,
    wanted: Variant,
) -> Option<Obstacle> {
    let live = live.get(&object)?;
    if !object.is_shared() && world.wanting(object).any(|(it, _)| it != config && live.owners.contains(it)) {
        return Some(Obstacle::Owned);
    }
    if !object.is_shared() && live.owners.iter().any(|it| *it != config && world.0[it].emptied.is_some()) {
        return Some(Obstacle::Held);
    }
    let is_protected = live.is_protected(object) || wanted.keep.is_some();
    let must_be_replaced = !is_protected && (object.kind.is_replaced_unasked() || wanted.replace);
    (live.shape != wanted.shape && !must_be_replaced).then_some(Obstacle::Immutable)
}

/// The objects that the config can't apply. While there is one, it prunes nothing.
fn obstacles(world: &World, live: &Snapshot, config: &str) -> Vec<(Object, Obstacle)> {
    let of = |object| Some((object, obstacle(world, live, config, object, world.0[config].wants(object)?)?));
    Object::all().filter_map(of).collect()
}
