//! What a worker and its parent say to each other: one line of JSON for each message.
//!
//! The parent sends a [`Job`], and then a [`Request`] for each template. `serde_json` reads 128 levels and an object
//! may have 121, so no message may wrap an object in more than six.

use std::io::{self, BufRead, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::limits::Limits;
use crate::bundle::content::{Content, Inputs};
use crate::files::limits::Budget;
use crate::files::{Document, Error};

/// All that a bundle's templates can see.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub bundle: Content,
    values: Map<String, Value>,
    cluster: Option<Value>,
    version: Option<String>,
    pub limits: Limits,
}

impl Job {
    pub(super) fn new(bundle: &Content, inputs: &Inputs<'_>, limits: Limits) -> Self {
        let files = bundle.files.iter().filter(|file| file.role.is_template_source()).cloned().collect();
        Self {
            bundle: Content { name: bundle.name.clone(), files },
            values: inputs.values.clone(),
            cluster: inputs.cluster.cloned(),
            version: inputs.version.map(str::to_owned),
            limits,
        }
    }

    pub(super) fn inputs(&self) -> Inputs<'_> {
        Inputs { values: &self.values, cluster: self.cluster.as_ref(), version: self.version.as_deref() }
    }
}

/// Asks for the objects of one template.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub file: String,
    /// What the bundle's earlier files have used.
    pub budget: Budget,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// The worker is about to compile or run this file.
    Started(String),
    Finished(Outcome),
}

/// A template's objects and the budget after them, or its fault.
pub(super) type Outcome = Result<(Vec<Document>, Budget), Error>;

pub(super) fn write(to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut to = io::BufWriter::new(to);
    serde_json::to_writer(&mut to, message)?;
    to.write_all(b"\n")?;
    to.flush()
}

pub(super) fn read<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}
