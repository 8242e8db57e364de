//! Lists the files below a folder.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use super::Error;
use super::limits::MAX_FILES;

/// Where symbolic links may lead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    Anywhere,
    Inside,
}

pub(crate) struct Entry {
    /// The path below the folder, with `/` between its parts.
    pub name: String,
    /// The real path, with no links in it.
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// The wanted regular files, in name order. Hidden names are left out, and so a ConfigMap's `..data` is.
pub(crate) fn files(
    folder: &Path,
    label: &str,
    links: Links,
    wanted: fn(&str) -> bool,
) -> Result<Vec<Entry>, Error> {
    let root = folder.canonicalize().map_err(|error| Error::io(label, &error))?;
    let (mut found, mut seen) = (Vec::new(), 0);
    let mut pending = vec![(String::new(), root.clone(), vec![root.clone()])];
    while let Some((prefix, folder, parents)) = pending.pop() {
        let shown = |name: &str| format!("{}/{name}", label.trim_end_matches('/'));
        let unreadable = |error| Error::io(&shown(&prefix), &error);
        for child in fs::read_dir(&folder).map_err(unreadable)? {
            let child = child.map_err(unreadable)?;
            if child.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            seen += 1;
            if seen > MAX_FILES {
                return Err(Error::in_file(
                    label,
                    format!("it has more than the limit of {MAX_FILES} files"),
                ));
            }
            let name = format!("{prefix}{}", child.file_name().to_string_lossy());
            let (path, metadata) = match resolve(&child.path()) {
                Ok(resolved) => resolved,
                Err(_) if !wanted(&name) => continue,
                Err(error) => return Err(Error::io(&shown(&name), &error)),
            };
            if links == Links::Inside && !path.starts_with(&root) {
                return Err(Error::in_file(&shown(&name), "a symbolic link that leads out of the bundle"));
            }
            if metadata.is_dir() && !parents.contains(&path) {
                let parents = [parents.as_slice(), std::slice::from_ref(&path)].concat();
                pending.push((format!("{name}/"), path, parents));
            } else if metadata.is_file() && wanted(&name) {
                found.push(Entry { name, path, metadata });
            }
        }
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

fn resolve(path: &Path) -> std::io::Result<(PathBuf, Metadata)> {
    let path = path.canonicalize()?;
    let metadata = path.metadata()?;
    Ok((path, metadata))
}
