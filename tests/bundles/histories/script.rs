//! Makes a history from a seed. The cluster has no say in it, so a seed always gives the same one.

use std::fmt;

use fastrand::Rng;

use super::objects::{KEEP, Object, POOL, Variant};
use super::world::{CONFIGS, Edit, FILES, World};

/// Some edits, and the operator's work on them.
pub struct Round {
    /// The edits are made while the operator is down, and `diff` is asked before it starts. If not, each is made
    /// straight after the last while it runs.
    pub while_down: bool,
    /// Installed with `kubectl apply` before the edits, unless it exists.
    pub kubectl: Option<(Object, Variant)>,
    pub edits: Vec<(&'static str, Edit)>,
    /// The operator is killed after so many writes, once for each entry, unless it is done sooner. Only a write changes
    /// what the next process finds, so these stand for the kills between any two requests.
    pub kills: Vec<usize>,
    /// The operator is started again after the last kill. If not, the next round's edits meet its half-done work.
    pub finishes: bool,
}

pub fn generate(seed: u64, rounds: usize) -> Vec<Round> {
    let mut author = Author { rng: Rng::with_seed(seed), world: World::new(), edits: Vec::new() };
    let mut script = Vec::<Round>::new();
    for number in 1..=rounds {
        let at_rest = script.last().is_some_and(|last| last.finishes);
        // Only a file that the operator has seen full can become empty.
        if at_rest && author.chance(25) {
            author.empty_a_file();
        }
        let kubectl = if author.chance(35) { author.take_over() } else { None };
        if number == 1 {
            (0..6).for_each(|_| author.add());
        }
        (0..author.rng.u8(2..5)).for_each(|_| author.step());
        let finishes = number == rounds || author.chance(75);
        let kills = author.rng.usize(usize::from(!finishes)..3);
        script.push(Round {
            while_down: !at_rest || author.chance(60),
            kubectl,
            edits: std::mem::take(&mut author.edits),
            kills: (0..kills).map(|_| author.rng.usize(..16)).collect(),
            finishes,
        });
    }
    script
}

struct Author {
    rng: Rng,
    world: World,
    /// Those of the round that is being written.
    edits: Vec<(&'static str, Edit)>,
}

/// An object in a bundle.
#[derive(Clone, Copy)]
struct Entry {
    config: &'static str,
    file: &'static str,
    object: Object,
    variant: Variant,
}

impl Author {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn edit(&mut self, config: &'static str, edit: Edit) {
        self.world.edit(config, edit);
        self.edits.push((config, edit));
    }

    fn step(&mut self) {
        let config = CONFIGS[self.rng.usize(..CONFIGS.len())];
        let state = &self.world.0[config];
        let (removed, emptied) = (state.removed, state.emptied.is_some());
        let just_emptied = matches!(self.edits.first(), Some((_, Edit::EmptyFile(_))));
        if removed && self.chance(60) {
            return self.edit(config, Edit::Managed);
        }
        if emptied && !just_emptied && self.chance(70) {
            let edit = if self.rng.bool() { Edit::RestoreEmptyFile } else { Edit::DeleteEmptyFile };
            return self.edit(config, edit);
        }
        match (self.rng.u8(..100), self.entry()) {
            (0..8, _) if !removed && !emptied => self.edit(config, Edit::Removed),
            (8..40, Some(entry)) => self.change(entry),
            (40..58, Some(entry)) => self.edit(entry.config, Edit::Drop(entry.object)),
            (58..82, Some(entry)) => self.move_to(config, entry),
            _ => self.add(),
        }
    }

    /// An object that can be edited. One in two bundles is as likely as all others, so that conflicts end.
    fn entry(&mut self) -> Option<Entry> {
        let mut entries = Vec::new();
        for (&config, state) in &self.world.0 {
            for object in POOL.into_iter().filter(|object| !state.holds(*object)) {
                entries.extend(state.find(object).map(|(file, variant)| Entry {
                    config,
                    file,
                    object,
                    variant,
                }));
            }
        }
        let contested: Vec<_> =
            entries.iter().copied().filter(|it| self.bundles_with(it.object) > 1).collect();
        let pool = if contested.is_empty() || self.rng.bool() { entries } else { contested };
        self.rng.choice(pool)
    }

    fn bundles_with(&self, object: Object) -> usize {
        self.world.0.values().filter(|config| config.find(object).is_some()).count()
    }

    fn variant(&mut self, object: Object) -> Variant {
        // Two configs' marks on a shared object would add up, and it is never deleted anyway.
        let takes_marks = !object.is_shared();
        Variant {
            value: self.rng.u8(..100),
            shape: u8::from(object.kind.immutable_field().is_some() && self.chance(20)),
            keep: self.rng.choice(KEEP).filter(|_| takes_marks && self.chance(20)),
            replace: takes_marks && self.chance(35),
        }
    }

    /// Puts the object into some file of the bundle, unless the bundle has it.
    fn put(&mut self, config: &'static str, object: Object, variant: Variant) {
        let state = &self.world.0[config];
        let file =
            self.rng.choice(FILES.into_iter().filter(|it| state.emptied != Some(it)).collect::<Vec<_>>());
        let is_held = self.world.0.values().any(|config| config.holds(object));
        if let (Some(file), None, false) = (file, state.find(object), is_held) {
            self.edit(config, Edit::Put(file, object, variant));
        }
    }

    /// An object that is in no bundle, or that may be in several.
    fn free_object(&mut self) -> Option<Object> {
        let free: Vec<_> =
            POOL.into_iter().filter(|it| it.is_shared() || self.bundles_with(*it) == 0).collect();
        self.rng.choice(free)
    }

    fn add(&mut self) {
        if let Some(object) = self.free_object() {
            self.add_object(object);
        }
    }

    fn add_object(&mut self, object: Object) {
        let (config, variant) = (CONFIGS[self.rng.usize(..CONFIGS.len())], self.variant(object));
        self.put(config, object, variant);
    }

    /// Adds an object to a bundle, and returns what kubectl is to install first.
    fn take_over(&mut self) -> Option<(Object, Variant)> {
        let object = self.free_object()?;
        self.add_object(object);
        Some((object, self.variant(object)))
    }

    fn change(&mut self, Entry { config, file, object, variant: old }: Entry) {
        let new = self.variant(object);
        let variant = match self.rng.u8(..10) {
            0..5 if object.kind.immutable_field().is_some() => {
                Variant { shape: 1 - old.shape, replace: self.rng.bool(), ..old }
            }
            0..7 => Variant { value: new.value, ..old },
            _ => Variant { shape: old.shape, ..new },
        };
        self.edit(config, Edit::Put(file, object, variant));
    }

    /// A move in either order, or only its first half: then two bundles have the object until a later drop.
    fn move_to(&mut self, config: &'static str, entry: Entry) {
        let variant = if self.chance(70) { entry.variant } else { self.variant(entry.object) };
        let order = self.rng.u8(..3);
        if order == 0 {
            self.edit(entry.config, Edit::Drop(entry.object));
        }
        self.put(config, entry.object, variant);
        if order == 1 {
            self.edit(entry.config, Edit::Drop(entry.object));
        }
    }

    /// Leaves out files with an object that another bundle has too: nothing says who then gets it.
    fn empty_a_file(&mut self) {
        let Some(Entry { config, file, .. }) = self.entry() else { return };
        let state = &self.world.0[config];
        let is_uncontested = state.files[file].keys().all(|object| self.bundles_with(*object) == 1);
        if is_uncontested && !state.removed && state.emptied.is_none() {
            self.edit(config, Edit::EmptyFile(file));
        }
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "While the operator {}:", if self.while_down { "is down" } else { "runs" })?;
        if let Some((object, variant)) = self.kubectl {
            writeln!(f, "     kubectl applies {object:?} {variant:?}, if it is absent")?;
        }
        for (config, edit) in &self.edits {
            writeln!(f, "     {config}: {edit:?}")?;
        }
        let end = if self.finishes { "finishes" } else { "stays down" };
        write!(f, "   It is killed after {:?} writes, and {end}.", self.kills)
    }
}
