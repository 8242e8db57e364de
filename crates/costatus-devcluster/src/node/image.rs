//! Images made from folders, with no builder and no registry.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::sandbox::Sandbox;
use crate::process::{Scratch, run};
use crate::tools::NodeTools;

/// How an image's containers start, unless their pod says otherwise.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ImageConfig {
    /// The program and its first arguments.
    pub entrypoint: Vec<String>,
    /// Variables, as `NAME=value`.
    pub env: Vec<String>,
    /// `UID` or `UID:GID`. Empty for root.
    pub user: String,
}

impl ImageConfig {
    pub(super) fn shell() -> Self {
        Self { entrypoint: vec!["/bin/sh".into()], env: vec!["PATH=/bin".into()], ..Self::default() }
    }

    /// The container that holds a pod's namespaces.
    pub(super) fn pause() -> Self {
        let entrypoint = vec!["/bin/sleep".into(), i32::MAX.to_string()];
        Self { entrypoint, user: "65535".into(), ..Self::default() }
    }
}

/// A root folder with busybox under all its names.
pub(super) fn busybox_folder(scratch: &Scratch, tools: &NodeTools) -> Result<PathBuf> {
    let root = scratch.unique("busybox", "root");
    let bin = root.join("bin");
    fs::create_dir_all(&bin)?;
    fs::create_dir(root.join("tmp"))?;
    fs::copy(tools.busybox(), bin.join("busybox"))?;
    for name in run(Command::new(tools.busybox()).arg("--list"))?.lines().filter(|name| *name != "busybox") {
        std::os::unix::fs::symlink("busybox", bin.join(name))?;
    }
    Ok(root)
}

/// Hands containerd an archive as `docker save` writes them, with the folder as its one layer.
pub(super) fn import(sandbox: &Sandbox, name: &str, folder: &Path, config: &ImageConfig) -> Result<()> {
    let work = tempfile::tempdir_in(&sandbox.scratch.path)?;
    let (parts, archive) = (work.path().join("parts"), work.path().join("image.tar"));
    fs::create_dir(&parts)?;
    let layer = parts.join("layer.tar");
    pack(folder, &layer)?;
    // In a debug build, our own SHA-256 takes many seconds for a large program.
    let sum = run(sandbox.command("sha256sum").arg(&layer))?;
    let digest = format!("sha256:{}", sum.get(..64).context("sha256sum printed no sum")?);
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let rootfs = json!({"type": "layers", "diff_ids": [digest]});
    let image = json!({"os": "linux", "architecture": architecture, "config": config, "rootfs": rootfs});
    fs::write(parts.join("image.json"), image.to_string())?;
    let manifest = json!([{"Config": "image.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
    fs::write(parts.join("manifest.json"), manifest.to_string())?;
    pack(&parts, &archive)?;
    sandbox.run(&["ctr", "--namespace=k8s.io", "images", "import", &archive.to_string_lossy()])
}

fn pack(folder: &Path, archive: &Path) -> Result<()> {
    let mut tar = tar::Builder::new(File::create(archive)?);
    // Every file is root's, and anyone may read it, whatever the caller's umask.
    tar.mode(tar::HeaderMode::Deterministic);
    tar.follow_symlinks(false);
    tar.sparse(false);
    tar.append_dir_all("", folder).with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(tar.finish()?)
}
