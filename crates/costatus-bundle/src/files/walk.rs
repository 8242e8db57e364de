//! Lists the files below a folder.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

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
    let name_of = |path: &Path| path.strip_prefix(&root).unwrap_or(path).to_string_lossy().into_owned();
    let label_of = |name: &str| format!("{}/{name}", label.trim_end_matches('/'));
    let is_hidden = |path: &Path| name_of(path).split('/').any(|part| part.starts_with('.'));

    let mut found = Vec::new();
    let walk = WalkDir::new(&root).follow_links(true).into_iter();
    // The first entry is the folder itself, so an entry's index is the count of those inside it.
    for (count, entry) in walk.filter_entry(|entry| !is_hidden(entry.path())).enumerate() {
        if count > MAX_FILES {
            return Err(Error::in_file(label, format!("it has more than the limit of {MAX_FILES} files")));
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(&root);
                let is_needed = !is_hidden(path) && (path.is_dir() || wanted(&name_of(path)));
                match error.io_error() {
                    Some(cause) if is_needed => return Err(Error::io(&label_of(&name_of(path)), cause)),
                    // A link back to a parent folder, or a broken link that would not be read.
                    _ => continue,
                }
            }
        };
        let name = name_of(entry.path());
        let unreadable = |error| Error::io(&label_of(&name), &error);
        let path = entry.path().canonicalize().map_err(unreadable)?;
        if links == Links::Inside && !path.starts_with(&root) {
            return Err(Error::in_file(&label_of(&name), "a symbolic link that leads out of the bundle"));
        }
        if entry.file_type().is_file() && wanted(&name) {
            let metadata = path.metadata().map_err(unreadable)?;
            found.push(Entry { name, path, metadata });
        }
    }
    // By the whole path, not folder by folder: a bundle's stored digest depends on this order.
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}
