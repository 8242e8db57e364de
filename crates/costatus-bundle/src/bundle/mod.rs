//! Bundles: folders of manifests and templates, loaded into memory and rendered without a cluster.

mod content;
mod disk;
mod filters;
mod settings;
mod skeleton;
mod template;
#[cfg(test)]
mod tests;
mod worker;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

pub use crate::files::Error;
use crate::files::limits::Budget;
use crate::files::{self, Document};
pub use content::Inputs;
use content::{Content, File, Role};
pub use disk::fingerprint;
use settings::Settings;
pub use worker::serve_if_worker;

/// The content of a bundle at one moment.
pub struct Bundle {
    content: Content,
    settings: Settings,
    digest: String,
}

impl Bundle {
    /// Reads the folder `name` in `bundles_dir`. Files that change meanwhile are read again.
    pub fn load(bundles_dir: &Path, name: &str) -> Result<Self, Error> {
        Self::from_files(name, disk::read(bundles_dir, name)?)
    }

    fn from_files(name: &str, contents: Vec<(String, Vec<u8>)>) -> Result<Self, Error> {
        let (mut files, mut settings, mut digest) = (Vec::new(), None, Sha256::new());
        for (file, bytes) in contents {
            let label = format!("{name}/{file}");
            let mut role = Role::of(&file);
            let text = match files::text::decode(&label, &bytes) {
                // Line ends must move neither the digest nor the text that a template's blocks capture.
                Ok(text) => text.replace("\r\n", "\n").replace('\r', "\n"),
                // A picture beside the manifests is no fault.
                Err(_) if role == Role::Partial && !file.to_ascii_lowercase().contains(".j2") => continue,
                Err(error) => return Err(error),
            };
            if role == Role::Settings {
                match Settings::parse(&label, &text)? {
                    Some(_) if settings.is_some() => {
                        return Err(Error::in_file(&label, "the bundle has a second bundle.yaml; keep one"));
                    }
                    Some(found) => settings = Some(found),
                    None => role = Role::Manifest,
                }
            }
            // Neither a name nor decoded text can hold a NUL.
            for part in [&file, "\0", &text, "\0"] {
                digest.update(part);
            }
            files.push(File { name: file, role, text });
        }
        let digest = format!("sha256:{}", hex::encode(digest.finalize()));
        Ok(Self {
            content: Content { name: name.to_owned(), files },
            settings: settings.unwrap_or_default(),
            digest,
        })
    }

    /// A digest of the files' names and text. Encodings, line ends and times do not move it.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The version that bundle.yaml gives the files.
    pub fn version(&self) -> Option<&str> {
        self.settings.version.as_deref()
    }

    /// The paths of the files that hold nothing, given the `documents` that the bundle has rendered. A template
    /// that renders nothing because of an `{% if %}` is not among them.
    pub fn empty_files(&self, documents: &[Document]) -> Vec<String> {
        let with_objects: HashSet<_> = documents.iter().map(|document| &document.origin.file).collect();
        let says_nothing = |line: &str| line.is_empty() || line == "---" || line.starts_with('#');
        let is_empty = |file: &&File| match file.role {
            Role::Manifest => !with_objects.contains(&self.content.label(&file.name)),
            Role::Template | Role::Settings => file.text.lines().map(str::trim).all(says_nothing),
            Role::Partial => file.text.trim().is_empty(),
        };
        self.content.files.iter().filter(is_empty).map(|file| file.name.clone()).collect()
    }

    /// The dotted paths of the values that must not change once applied.
    pub fn immutable(&self) -> &[String] {
        &self.settings.immutable
    }

    /// The given values over the bundle's defaults. Mappings merge, and anything else replaces.
    pub fn values(&self, given: &Map<String, Value>) -> Map<String, Value> {
        let mut values = self.settings.defaults.clone();
        settings::merge(&mut values, given);
        values
    }

    /// The bundle's objects, in file order. Each has an identity that no other has.
    pub fn render(&self, inputs: &Inputs<'_>) -> Result<Vec<Document>, Error> {
        let mut renderer = worker::Renderer::new(&self.content, inputs);
        let (mut budget, mut documents) = (Budget::default(), Vec::new());
        for file in &self.content.files {
            documents.extend(match file.role {
                Role::Manifest => files::parse(&self.content.label(&file.name), &file.text, &mut budget)?,
                Role::Template => renderer.render(file, &mut budget)?,
                Role::Partial | Role::Settings => continue,
            });
        }
        // An empty result would prune every operand.
        if documents.is_empty() {
            let cause = "the bundle renders no objects from its *.yaml, *.yml, *.json and *.yaml.j2 files";
            return Err(Error::in_file(&self.content.name, cause));
        }
        check_identities(&documents)?;
        Ok(documents)
    }
}

/// Leaves the content out, which may hold Secrets.
impl std::fmt::Debug for Bundle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bundle")
            .field("name", &self.content.name)
            .field("digest", &self.digest)
            .finish_non_exhaustive()
    }
}

fn check_identities(documents: &[Document]) -> Result<(), Error> {
    let mut seen = HashMap::new();
    for document in documents {
        let id = document.identity()?;
        if let Some(first) = seen.insert((id.group(), id.kind, id.namespace, id.name), &document.origin) {
            return Err(document.origin.error(format!("{id} is rendered twice; the first is at {first}")));
        }
    }
    Ok(())
}
