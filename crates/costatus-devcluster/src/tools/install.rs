//! What all installers share: where programs are looked for, and a cache folder that is filled once.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub(super) const KUBERNETES: &str = "1.34.3";

pub(super) fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(super) fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|program| program.is_file())
}

pub(super) fn cache() -> Option<PathBuf> {
    let cache = path_variable("XDG_CACHE_HOME").or_else(|| Some(path_variable("HOME")?.join(".cache")))?;
    Some(cache.join("costatus"))
}

/// Fills `prefix` under a file lock. A conda prefix cannot be moved into place, so a marker written last
/// tells a whole install from an interrupted one.
pub(super) fn fill_once<T>(
    prefix: &Path,
    what: &str,
    open: impl Fn(&Path) -> Result<T>,
    install: impl FnOnce(&File) -> Result<()>,
) -> Result<T> {
    fs::create_dir_all(prefix.parent().unwrap_or(prefix))
        .with_context(|| format!("cannot create {}", prefix.display()))?;
    let lock = File::create(prefix.with_added_extension("lock"))?;
    lock.lock()?;
    let marker = prefix.join(".complete");
    if marker.exists()
        && let Ok(tools) = open(prefix)
    {
        return Ok(tools);
    }
    clear(prefix)?;
    eprintln!("Installing {what} into {} (once)", prefix.display());
    install(&lock)?;
    let tools = open(prefix)?;
    File::create(marker)?;
    Ok(tools)
}

pub(super) fn clear(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            bail!("cannot remove {}: {error}", folder.display())
        }
        _ => Ok(()),
    }
}
