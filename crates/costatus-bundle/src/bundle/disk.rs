//! Finds a bundle's files, and reads them as they were at one moment.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Error;
use crate::files::Fault;
use crate::files::limits::Budget;
use crate::files::walk::{self, Entry, Links};

const ATTEMPTS: usize = 10;

/// A number that changes when the bundle's files do. It reads no content, so it is cheap to poll.
///
/// A missing or unreadable bundle has a fingerprint too, so the only error is a [`Fault::Shortage`]. The number means
/// nothing to another process.
pub fn fingerprint(bundles_dir: &Path, name: &str) -> Result<u64, Error> {
    match list(bundles_dir, name) {
        Err(error) if error.fault == Fault::Shortage => Err(error),
        listing => Ok(hash(listing.as_deref())),
    }
}

/// The name and content of each file.
pub(super) fn read(bundles_dir: &Path, name: &str) -> Result<Vec<(String, Vec<u8>)>, Error> {
    for _ in 0..ATTEMPTS {
        let listing = list(bundles_dir, name);
        if let Err(shortage @ Error { fault: Fault::Shortage, .. }) = listing {
            return Err(shortage);
        }
        let before = hash(listing.as_deref());
        let mut budget = Budget::default();
        let read_one = |entry: Entry| {
            let bytes = budget.read_file(&format!("{name}/{}", entry.name), &entry.path)?;
            Ok((entry.name, bytes))
        };
        let contents = listing.and_then(|entries| entries.into_iter().map(read_one).collect());
        // An error counts only if nothing moved: the kubelet deletes the old files right after a swap.
        if fingerprint(bundles_dir, name)? == before {
            return contents;
        }
    }
    Err(Error::in_file(name, "the bundle's files kept changing while they were read"))
}

fn list(bundles_dir: &Path, name: &str) -> Result<Vec<Entry>, Error> {
    let mut folder = locate(bundles_dir, name)?;
    let mut attempts = 1;
    loop {
        let entries = walk::files(&folder, name, Links::Inside, |_| true);
        let now = locate(bundles_dir, name)?;
        if now == folder || attempts == ATTEMPTS {
            return entries;
        }
        (folder, attempts) = (now, attempts + 1);
    }
}

/// The real folder. In a mounted ConfigMap that is the target of `..data`, which is swapped atomically.
fn locate(bundles_dir: &Path, name: &str) -> Result<PathBuf, Error> {
    if name.is_empty()
        || name.starts_with('.')
        || name.contains(|c: char| c.is_control() || "/\\:".contains(c))
    {
        let cause = "a bundle's name is that of one folder: it has no slash and does not start with a dot";
        return Err(Error::in_file(&format!("{name:?}"), cause));
    }
    let shown = bundles_dir.display();
    let bundles = bundles_dir.canonicalize().map_err(|error| {
        Error::in_file(name, format!("the bundles folder {shown} cannot be read: {error}"))
    })?;
    let folder = bundles.join(name).canonicalize().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            Error::in_file(name, format!("no such bundle in {shown}{}", describe_bundles(&bundles)))
        }
        _ => Error::io(name, &error),
    })?;
    let data =
        std::fs::read_link(folder.join("..data")).map_or_else(|_| folder.clone(), |to| folder.join(to));
    // If that folder is gone already, listing it fails and is tried again.
    let data = data.canonicalize().unwrap_or(data);
    if folder == bundles || !folder.starts_with(&bundles) || !data.starts_with(&folder) {
        return Err(Error::in_file(name, format!("a symbolic link that leads out of {shown}")));
    }
    Ok(data)
}

/// The end of a message that lists the bundles that do exist.
fn describe_bundles(bundles: &Path) -> String {
    let entries =
        std::fs::read_dir(bundles).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    match names.len() {
        0 => ", which has none".into(),
        1..=10 => format!(", which has {}", names.join(", ")),
        count => format!(", which has {} and {} more", names[..10].join(", "), count - 10),
    }
}

fn hash(listing: Result<&[Entry], &Error>) -> u64 {
    let mut hasher = DefaultHasher::new();
    match listing {
        Err(error) => error.to_string().hash(&mut hasher),
        Ok(entries) => {
            for Entry { name, path, metadata } in entries {
                (name, path, metadata.len(), metadata.modified().ok()).hash(&mut hasher);
                // Copying tools can keep the modification time, but not these.
                #[cfg(unix)]
                {
                    use std::os::unix::fs::MetadataExt;
                    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
                }
            }
        }
    }
    hasher.finish()
}
