//! Every command and flag, from `--help`.

use anyhow::{Result, ensure};
use tokio::process::Command;

use super::Facts;

pub const FILE: &str = "flags.json";

/// One subcommand, argument or flag of a help text.
struct Entry {
    heading: String,
    /// Such as `-o, --output <FORMAT>`.
    names: String,
    description: String,
}

pub async fn describe(binary: &str) -> Result<Facts> {
    let mut facts = Facts::default();
    let mut commands = vec!["costatus".to_owned()];
    while let Some(command) = commands.pop() {
        // With -h, clap lists a flag's possible values in one form only.
        let output =
            Command::new(binary).args(command.split(' ').skip(1)).arg("-h").env_clear().output().await?;
        ensure!(output.status.success(), "{command} has no help");
        let mut position = 0;
        for Entry { heading, names, description } in entries(&String::from_utf8(output.stdout)?) {
            let name = match heading.as_str() {
                "Commands:" => {
                    commands.extend((names != "help").then(|| format!("{command} {names}")));
                    continue;
                }
                "Arguments:" => {
                    position += 1;
                    format!("argument {position}")
                }
                _ if names.starts_with('-') => without_value_name(&names),
                _ => continue,
            };
            properties(&description).for_each(|property| facts.add(&command, format!("{name} {property}")));
            facts.add(&command, name);
        }
    }
    Ok(facts)
}

fn entries(help: &str) -> Vec<Entry> {
    // A flag with no short form is indented by 6, and the further lines of a description by more.
    const DESCRIPTION_INDENT: &str = "       ";
    let (mut entries, mut heading) = (Vec::<Entry>::new(), "");
    for line in help.lines().filter(|line| !line.is_empty()) {
        match entries.last_mut() {
            Some(last) if line.starts_with(DESCRIPTION_INDENT) => last.description.extend([" ", line.trim()]),
            _ if line.starts_with(' ') => {
                let (names, description) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                entries.push(Entry {
                    heading: heading.into(),
                    names: names.into(),
                    description: description.into(),
                });
            }
            _ => heading = line,
        }
    }
    entries
}

/// The name of a flag's value is only help, and may change.
fn without_value_name(names: &str) -> String {
    names.split_once(" <").map_or(names.to_owned(), |(flags, _)| format!("{flags} VALUE"))
}

/// The default, the environment variable and each possible value.
fn properties(description: &str) -> impl Iterator<Item = String> {
    let bracketed =
        description.split('[').skip(1).filter_map(|rest| rest.split_once(']')?.0.split_once(": "));
    bracketed.flat_map(|(property, value)| match property {
        "possible values" => value.split(", ").map(|value| format!("takes {value}")).collect(),
        // A default with a space in it is prose.
        "default" | "env" if !value.contains(' ') => vec![format!("has the {property} {value}")],
        _ => Vec::new(),
    })
}
