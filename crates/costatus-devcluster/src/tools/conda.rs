//! Installing from conda-forge.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{KUBERNETES, clear};
use crate::process::tail;

pub(super) fn installer() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    ["micromamba", "mamba", "conda"]
        .into_iter()
        .flat_map(|name| env::split_paths(&path).map(move |folder| folder.join(name)))
        .find(|program| program.is_file())
}

pub(super) fn install(installer: &Path, prefix: &Path, lock: &File) -> Result<()> {
    let create = |extras: &[&str]| {
        clear(prefix)?;
        let mut command = Command::new(installer);
        command.args(["create", "--yes", "--quiet", "-c", "conda-forge", "--override-channels", "--prefix"]);
        command.arg(prefix).arg("etcd").args(extras);
        command.args(["server", "client", "node"].map(|part| format!("kubernetes-{part}={KUBERNETES}")));
        // The installer shares the lock, so that it keeps others out even if it outlives us.
        command.stdin(lock.try_clone()?);
        let output = command.output().with_context(|| format!("cannot run {}", installer.display()))?;
        let said = tail(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), 15);
        ensure!(output.status.success(), "{} failed ({}):\n{said}", installer.display(), output.status);
        Ok(())
    };
    // Not every platform has these two, and a cluster runs without them.
    create(&["openshift-cli", "prometheus"]).or_else(|error| {
        eprintln!("{error:#}\nTrying again without oc and Prometheus");
        create(&[])
    })
}
