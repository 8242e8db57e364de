//! `costatus patch`.

use costatus_bundle::files;

use crate::connect::Connection;
use crate::edit::patch::Patch;
use crate::edit::target::Reference;
use crate::edit::{self, Options};
use crate::exit::Outcome;

/// Patch the status of any object, and check that the patch took
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    costatus patch database/main -p '{\"status\": {\"phase\": \"Failed\"}}'\n  \
    costatus patch database/main --type json -p '[{\"op\": \"remove\", \"path\": \"/status/phase\"}]'")]
pub struct Args {
    /// The object, such as deployment/web
    #[arg(value_name = "KIND/NAME")]
    object: Reference,
    /// The patch, in JSON or YAML. It may write only under status
    #[arg(short, long, allow_hyphen_values = true)]
    patch: String,
    /// The kind of patch
    #[arg(long = "type", value_name = "TYPE", default_value = "merge")]
    format: Type,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Type {
    /// A JSON merge patch, but conditions merge by type
    Merge,
    /// A JSON patch: a list of operations
    Json,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let value = files::value_from_str("--patch", &self.patch)?;
        let patch = match self.format {
            Type::Merge => Patch::merge(value)?,
            Type::Json => Patch::json(value)?,
        };
        edit::run(connection, &self.object, &patch, &self.options).await
    }
}
