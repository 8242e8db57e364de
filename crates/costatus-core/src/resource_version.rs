//! The order of resourceVersions.

use std::cmp::Ordering;

/// Compares two resourceVersions of one resource. `None` if either is no number, which an aggregated API
/// server is free to choose.
pub fn compare(version: &str, other: &str) -> Option<Ordering> {
    Some(version.parse::<u128>().ok()?.cmp(&other.parse().ok()?))
}

/// Whether `version` is known to be later than `other`.
pub fn is_newer(version: &str, other: &str) -> bool {
    compare(version, other) == Some(Ordering::Greater)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers_or_not_at_all() {
        for (version, other, order) in [
            ("10", "9", Some(Ordering::Greater)),
            ("9", "10", Some(Ordering::Less)),
            ("7", "7", Some(Ordering::Equal)),
            ("7", "", None),
            ("b", "a", None),
        ] {
            assert_eq!(compare(version, other), order, "{version} {other}");
            assert_eq!(is_newer(version, other), order == Some(Ordering::Greater));
        }
    }
}
