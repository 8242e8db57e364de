//! Tells this process's own want of a resource from a fault of what it works on.

use std::error::Error;
use std::io::{self, ErrorKind};

/// ENFILE and EMFILE, which have these numbers on every Unix, and no `ErrorKind`.
const TOO_MANY_OPEN_FILES: [i32; 2] = [23, 24];

/// Whether `error`, or a cause of it, says that the kernel has no file or memory left for this process.
pub fn is_shortage(error: &(dyn Error + 'static)) -> bool {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|error| {
        error.kind() == ErrorKind::OutOfMemory
            || (cfg!(unix) && error.raw_os_error().is_some_and(|code| TOO_MANY_OPEN_FILES.contains(&code)))
            // An `io::Error` that wraps another error leaves that one out of its sources.
            || error.get_ref().is_some_and(|inner| is_shortage(inner))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_want_of_files_or_memory_is_a_shortage() {
        let no_files = || io::Error::from_raw_os_error(24);
        assert!(is_shortage(&no_files()) && is_shortage(&io::Error::other(no_files())));
        assert!(is_shortage(&io::Error::from(ErrorKind::OutOfMemory)));
        for kind in [ErrorKind::NotFound, ErrorKind::PermissionDenied, ErrorKind::ConnectionRefused] {
            assert!(!is_shortage(&io::Error::from(kind)), "{kind}");
        }
    }
}
