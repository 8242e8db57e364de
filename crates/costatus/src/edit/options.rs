//! The flags that the commands that write have in common.

use crate::output::Format;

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
