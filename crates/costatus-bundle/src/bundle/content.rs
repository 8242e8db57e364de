//! What goes into a rendering: the files of a bundle, and the inputs of its templates.

use costatus_core::config::is_settings_file;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::files;

/// What templates can see.
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'a> {
    /// `values`, with the defaults merged in already: see [`super::Bundle::values`].
    pub values: &'a Map<String, Value>,
    /// `cluster`, the accepted Network spec. Undefined in a template if absent.
    pub cluster: Option<&'a Value>,
    /// `version`. Undefined in a template if absent.
    pub version: Option<&'a str>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct File {
    /// The path inside the bundle.
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    Manifest,
    Template,
    /// Rendered only where a template includes or imports it.
    Partial,
    Settings,
}

impl Role {
    pub(super) fn of(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let private = name.rsplit('/').next().is_some_and(|base| base.starts_with('_'));
        match name.strip_suffix(".j2") {
            Some(stem) if files::is_manifest(stem) && !private => Self::Template,
            None if is_settings_file(&name) => Self::Settings,
            None if files::is_manifest(&name) => Self::Manifest,
            _ => Self::Partial,
        }
    }

    /// Whether the template engine may read such a file.
    pub(super) fn is_template_source(self) -> bool {
        matches!(self, Self::Template | Self::Partial)
    }
}

/// The files of one bundle, in name order.
#[derive(Serialize, Deserialize)]
pub(super) struct Content {
    /// The bundle's name.
    pub(super) name: String,
    pub(super) files: Vec<File>,
}

impl Content {
    /// How an error names one of the files.
    pub(super) fn label(&self, file: &str) -> String {
        format!("{}/{file}", self.name)
    }
}
