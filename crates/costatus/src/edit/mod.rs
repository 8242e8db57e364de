//! Editing the status of any object: what `condition`, `patch`, `export` and `restore` share.
//!
//! An [`Edit`] is a pure function from the live object to the status it should have. [`write`] runs it,
//! again after each conflict, and checks the server's reply.

pub mod conditions;
mod draft;
pub mod generation;
mod options;
pub mod patch;
mod refusal;
pub mod result;
pub mod target;
pub mod write;

use serde_json::Value;

use crate::connect::Connection;
use crate::exit::Outcome;
use crate::kinds;
use crate::output;
pub use draft::{Draft, Edit};
pub use options::Options;
use target::{Reference, Target};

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
