//! The programs under test, built from the present sources.
//!
//! Cargo does not build one package's binaries for another's tests, so `cargo test` alone would leave a stale
//! `costatus` in place. The first test that needs a program therefore runs the build of `make build`.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::repository;

/// The path of the `costatus` binary.
pub fn costatus() -> &'static str {
    program("costatus")
}

/// The path of a binary or an example of the workspace.
#[expect(clippy::panic, reason = "no test can run without its program")]
pub fn program(name: &str) -> &'static str {
    static PROGRAMS: LazyLock<Result<BTreeMap<String, String>>> = LazyLock::new(build);
    match &*PROGRAMS {
        Ok(programs) => programs.get(name).unwrap_or_else(|| panic!("the workspace has no program {name}")),
        Err(error) => panic!("{error:#}"),
    }
}

/// A line of `cargo build --message-format json`.
#[derive(Deserialize)]
struct Message {
    target: Option<Target>,
    executable: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

/// Returns each program's path by its name.
fn build() -> Result<BTreeMap<String, String>> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository(""));
    cargo.args(["build", "--locked", "--workspace", "--bins", "--examples"]);
    cargo.args(["--message-format", "json-render-diagnostics"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Cargo sets these for a test. ring's build script watches them, so it would be built again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output()?;
    ensure!(output.status.success(), "the build failed:\n{}", String::from_utf8_lossy(&output.stderr));

    let mut programs = BTreeMap::new();
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
        if let Message { target: Some(target), executable: Some(path) } = message? {
            programs.insert(target.name, path);
        }
    }
    Ok(programs)
}
