//! Editing the status of any object: what `condition`, `patch`, `export` and `restore` share.
//!
//! An [`Edit`] is a pure function from the live object to the status it should have. [`write`] runs it,
//! again after each conflict, and checks the server's reply.

pub mod conditions;
pub mod generation;
pub mod patch;
mod refusal;
pub mod result;
pub mod target;
pub mod write;

use serde_json::Value;

use crate::connect::Connection;
use crate::exit::Outcome;
use crate::kinds;
use crate::output::{self, Format};
use target::{Reference, Target};

/// A change to a status.
pub trait Edit {
    /// Whether the edit gives a whole saved status. Then its times stand, and the server's defaults are welcome.
    const RESTORES: bool = false;

    /// The status that `object` should have, or why the edit does not apply to it.
    fn status(&self, target: &Target, object: &Value) -> Result<Draft, String>;
}

/// A status to write.
pub struct Draft {
    pub status: Value,
    /// Where the status departs from what the user gave.
    pub warnings: Vec<String>,
}

impl From<Value> for Draft {
    fn from(status: Value) -> Self {
        Self { status, warnings: Vec::new() }
    }
}

/// The flags of every command that writes.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Have the server check the write without storing it, and show the diff
    #[arg(long)]
    pub dry_run: bool,
    /// Print the result for a script
    #[arg(short, long, value_name = "FORMAT")]
    pub output: Option<Format>,
}

/// Edits the one object that the user named, and reports on it.
pub async fn run(
    connection: &Connection,
    object: &Reference,
    edit: &impl Edit,
    options: &Options,
) -> anyhow::Result<Outcome> {
    let cluster = connection.connect().await?;
    let kind = kinds::resolve(&cluster, &object.kind).await?;
    let target = Target::new(kind, cluster.client.default_namespace(), &object.name)?;
    let result = write::write(&cluster, &target, edit, options.dry_run).await?;
    result.show(options, "changed")?;
    if let Some(format) = options.output {
        output::print(format.render(&result)?)?;
    }
    Ok(Outcome::good_if(result.error.is_none()))
}

/// Whether restoring `saved` over `live` would change nothing.
pub fn is_already_restored(live: &Value, saved: &Value) -> bool {
    let mut draft = Draft::from(saved.clone());
    conditions::normalize(live, &mut draft, &conditions::AutoFields::default(), conditions::GivenTimes::Keep);
    draft.status == *live
}
