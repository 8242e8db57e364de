//! The programs that `make lint` needs besides the Rust toolchain.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::conda;
use super::install::{cache, fill_once, on_path};

/// Each one's name, as a program and as a package of conda-forge, and its version.
const LINTERS: [(&str, &str); 2] = [("cargo-deny", "0.19.0"), ("actionlint", "1.7.12")];

/// The folders that hold cargo-deny and actionlint.
///
/// They are installed once from conda-forge into the user's cache folder. With no micromamba, mamba or conda, they
/// must be on `PATH`. Blocks while it installs.
pub fn linter_folders() -> Result<Vec<PathBuf>> {
    let Some(installer) = conda::installer() else {
        let folder = |(name, _): &(&str, &str)| {
            let found = on_path(name).and_then(|program| Some(program.parent()?.to_owned()));
            found.with_context(|| format!("{name} is not on PATH; install it, or micromamba to fetch it"))
        };
        return LINTERS.iter().map(folder).collect();
    };
    let name = LINTERS.map(|(name, version)| format!("{name}-{version}")).join("-");
    let prefix = cache().context("no cache folder: set HOME or XDG_CACHE_HOME")?.join(name);
    let packages = LINTERS.map(|(name, version)| format!("{name}={version}"));
    let install = |lock: &_| conda::create(&installer, &prefix, lock, &packages);
    Ok(vec![fill_once(&prefix, "cargo-deny and actionlint", bin, install)?])
}

fn bin(prefix: &Path) -> Result<PathBuf> {
    let bin = std::path::absolute(prefix.join("bin"))?;
    for (name, _) in LINTERS {
        ensure!(bin.join(name).is_file(), "{} lacks {name}", bin.display());
    }
    Ok(bin)
}
