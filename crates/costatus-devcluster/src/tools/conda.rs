//! Installing from conda-forge.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::install::{KUBERNETES, clear, on_path};
use crate::process::tail;

pub(super) fn installer() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"].into_iter().find_map(on_path)
}

/// Installs the control plane.
pub(super) fn install(installer: &Path, prefix: &Path, lock: &File) -> Result<()> {
    let create_with = |extras: &[&str]| {
        let mut packages: Vec<_> = ["etcd"].iter().chain(extras).map(ToString::to_string).collect();
        packages.extend(["server", "client", "node"].map(|part| format!("kubernetes-{part}={KUBERNETES}")));
        create(installer, prefix, lock, &packages)
    };
    // Not every platform has these two, and a cluster runs without them.
    create_with(&["openshift-cli", "prometheus"]).or_else(|error| {
        eprintln!("{error:#}\nTrying again without oc and Prometheus");
        create_with(&[])
    })
}

/// Makes `prefix` anew, with these packages.
pub(super) fn create(installer: &Path, prefix: &Path, lock: &File, packages: &[String]) -> Result<()> {
    clear(prefix)?;
    let mut command = Command::new(installer);
    command.args(["create", "--yes", "--quiet", "-c", "conda-forge", "--override-channels", "--prefix"]);
    command.arg(prefix).args(packages);
    // The installer shares the lock, so that it keeps others out even if it outlives us.
    command.stdin(lock.try_clone()?);
    let output = command.output().with_context(|| format!("cannot run {}", installer.display()))?;
    let printed = tail(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), 15);
    ensure!(output.status.success(), "{} failed ({}):\n{printed}", installer.display(), output.status);
    Ok(())
}
