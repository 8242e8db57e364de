//! What the admin has asked for at one moment: the configs, and the files of their bundles.

use std::collections::BTreeMap;

use super::objects::{ANCHORS, Object, Variant};

/// Each is also the name of the config's bundle.
pub const CONFIGS: [&str; 3] = ["a", "b", "c"];
pub const FILES: [&str; 2] = ["one.yaml", "two.yaml"];
const ANCHOR_FILE: &str = "anchor.yaml";

#[derive(Clone)]
pub struct World(pub BTreeMap<&'static str, Config>);

#[derive(Clone, Default)]
pub struct Config {
    /// Each edit raises it, so the status shows when the operator has caught up.
    pub version: u32,
    pub removed: bool,
    /// A file whose last object is dropped is deleted.
    pub files: BTreeMap<&'static str, BTreeMap<Object, Variant>>,
    /// The file that is empty on disk for now. `files` still has what was in it.
    pub emptied: Option<&'static str>,
}

/// One change to one config. It touches at most one file, so the operator never sees half of it.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    /// Adds the object to this file, or changes it there.
    Put(&'static str, Object, Variant),
    Drop(Object),
    EmptyFile(&'static str),
    RestoreEmptyFile,
    DeleteEmptyFile,
    Removed,
    Managed,
}

impl World {
    pub fn new() -> Self {
        let config = |anchor| Config {
            files: [(ANCHOR_FILE, [(anchor, Variant::default())].into())].into(),
            ..Config::default()
        };
        Self(CONFIGS.into_iter().zip(ANCHORS.map(config)).collect())
    }

    pub fn edit(&mut self, config: &'static str, edit: Edit) {
        self.0.entry(config).or_default().edit(edit);
    }

    /// The configs that want the object, each with its manifest.
    pub fn wanting(&self, object: Object) -> impl Iterator<Item = (&'static str, Variant)> {
        self.0.iter().filter_map(move |(name, config)| Some((*name, config.wants(object)?)))
    }
}

impl Config {
    fn edit(&mut self, edit: Edit) {
        self.version += 1;
        match edit {
            Edit::Put(file, object, variant) => {
                _ = self.files.entry(file).or_default().insert(object, variant)
            }
            Edit::Drop(object) => self.files.retain(|_, objects| {
                objects.remove(&object);
                !objects.is_empty()
            }),
            Edit::EmptyFile(file) => self.emptied = Some(file),
            Edit::RestoreEmptyFile => self.emptied = None,
            Edit::DeleteEmptyFile => _ = self.emptied.take().map(|file| self.files.remove(file)),
            Edit::Removed => self.removed = true,
            Edit::Managed => self.removed = false,
        }
    }

    /// The file that has the object, or had it before it was emptied.
    pub fn find(&self, object: Object) -> Option<(&'static str, Variant)> {
        self.files.iter().find_map(|(file, objects)| Some((*file, *objects.get(&object)?)))
    }

    pub fn wants(&self, object: Object) -> Option<Variant> {
        let (file, variant) = self.find(object)?;
        (!self.removed && self.emptied != Some(file)).then_some(variant)
    }

    /// Whether the object is missing only because its file has become empty.
    pub fn holds(&self, object: Object) -> bool {
        self.find(object).is_some_and(|(file, _)| self.emptied == Some(file))
    }

    /// Each file that a bundle can have, with its text if it exists. `name` is the config's.
    pub fn texts(&self, name: &str) -> impl Iterator<Item = (&'static str, Option<String>)> {
        FILES.into_iter().chain([ANCHOR_FILE]).map(move |file| {
            let text = self.files.get(file).map(|objects| {
                let shown = objects.iter().filter(|_| self.emptied != Some(file));
                shown.map(|(object, variant)| object.manifest(name, *variant)).collect()
            });
            (file, text)
        })
    }
}
