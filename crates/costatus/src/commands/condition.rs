//! `costatus condition set|remove`.

use std::str::FromStr;

use serde_json::Value;

use crate::connect::Connection;
use crate::edit::target::{Reference, Target};
use crate::edit::{self, Draft, Edit, Options, conditions};
use crate::exit::Outcome;

/// Set or remove one condition in the status of any object
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set a condition, and leave the others as they are
    #[command(after_help = "Examples:\n  \
        costatus condition set opc/dns BackupDegraded=True --reason Stale --message 'Two days old'\n  \
        costatus condition set csr/node-1 Approved=True")]
    Set(Set),
    /// Remove a condition, if the object has it
    Remove(Remove),
}

#[derive(clap::Args)]
struct Set {
    /// The object, such as deployment/web
    #[arg(value_name = "KIND/NAME")]
    object: Reference,
    /// The condition. STATUS is True, False or Unknown, in any case
    #[arg(value_name = "TYPE=STATUS")]
    condition: Assignment,
    /// Why, in one CamelCase word
    #[arg(long)]
    reason: Option<String>,
    /// Why, for people
    #[arg(long, allow_hyphen_values = true)]
    message: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Remove {
    /// The object, such as deployment/web
    #[arg(value_name = "KIND/NAME")]
    object: Reference,
    /// The condition's type
    #[arg(value_name = "TYPE", value_parser = condition_type)]
    name: String,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone)]
struct Assignment {
    name: String,
    status: &'static str,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, status) = text.split_once('=').ok_or("expected TYPE=STATUS, such as Ready=False")?;
        let status = conditions::parse_status(status.trim()).ok_or("the status is True, False or Unknown")?;
        Ok(Self { name: condition_type(name)?, status })
    }
}

fn condition_type(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    if name.is_empty() || name.contains(|c: char| c == '=' || c.is_control()) {
        return Err("expected a condition's type, such as Ready");
    }
    Ok(name.to_owned())
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        match &self.action {
            Action::Set(set) => edit::run(connection, &set.object, set, &set.options).await,
            Action::Remove(remove) => edit::run(connection, &remove.object, remove, &remove.options).await,
        }
    }
}

impl Edit for Set {
    fn status(&self, target: &Target, object: &Value) -> Result<Draft, String> {
        let (status, typed) = (&object["status"], &self.condition.name);
        // `approved` would be stored as a condition that approves nothing.
        let decision = conditions::DECISIONS.into_iter().find(|name| name.eq_ignore_ascii_case(typed));
        let name = decision
            .filter(|_| target.is_signing_request())
            .unwrap_or(conditions::existing_spelling(status, typed));
        let texts = [("reason", self.reason.as_deref()), ("message", self.message.as_deref())];
        conditions::set(status, name, self.condition.status, texts).map(Draft::from)
    }
}

impl Edit for Remove {
    fn status(&self, _: &Target, object: &Value) -> Result<Draft, String> {
        let status = &object["status"];
        conditions::remove(status, conditions::existing_spelling(status, &self.name)).map(Draft::from)
    }
}
