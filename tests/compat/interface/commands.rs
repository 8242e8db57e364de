//! The exit status and the JSON or YAML output of each line of `compat/scenario/commands.txt`.

use std::process::Stdio;

use anyhow::{Context, Result};
use costatus_devcluster::{Cluster, PATIENCE};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::Facts;
use crate::compat::{read, scenario};

pub const FILE: &str = "commands.json";

/// The fields whose values scripts compare. Of any other, only the type is promised.
const ENUMERATED: &[&str] = &[
    "impact", "kind", "level", "owner", "phase", "reason", "result", "state", "subject", "value", "verdict",
];

pub async fn describe(binary: &str, cluster: &Cluster) -> Result<Facts> {
    let mut facts = Facts::default();
    for line in read(&scenario::folder().join("commands.txt"))?.lines().filter(|line| !line.starts_with('#'))
    {
        let mut command = Command::new(binary);
        command.args(line.split(' ')).current_dir(scenario::folder()).kill_on_drop(true);
        command.env_clear().env("KUBECONFIG", cluster.kubeconfig()).stdin(Stdio::null());
        let printed = if line.contains("--watch") {
            first_line(&mut command).await?
        } else {
            let output = timeout(PATIENCE, command.output()).await.with_context(|| line.to_owned())??;
            facts.add(line, format!("exit status {}", output.status.code().context("a signal ended it")?));
            String::from_utf8(output.stdout)?
        };
        let document = if line.ends_with(" json") {
            serde_json::from_str(&printed).ok()
        } else if line.ends_with(" yaml") {
            serde_saphyr::from_str(&printed).ok()
        } else {
            None
        };
        document.iter().for_each(|document| add_fields(&mut facts, line, "", document));
    }
    Ok(facts)
}

async fn first_line(command: &mut Command) -> Result<String> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    Ok(timeout(PATIENCE, lines.next_line()).await??.unwrap_or_default())
}

/// Adds a fact for each field, such as `.sources[].name is a string`.
fn add_fields(facts: &mut Facts, subject: &str, path: &str, value: &Value) {
    let is_enumerated = path.rsplit_once('.').is_some_and(|(_, field)| ENUMERATED.contains(&field));
    let description = match value {
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(name, value)| add_fields(facts, subject, &format!("{path}.{name}"), value));
            return;
        }
        Value::Array(items) => {
            items.iter().for_each(|item| add_fields(facts, subject, &format!("{path}[]"), item));
            "a list"
        }
        Value::String(text) if is_enumerated => text,
        Value::String(_) => "a string",
        Value::Number(_) => "a number",
        Value::Bool(true) => "true",
        Value::Bool(false) => "false",
        Value::Null => "null",
    };
    facts.add(subject, format!("{path} is {description}"));
}
