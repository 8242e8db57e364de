//! One write, and its outcome.

use costatus_core::metadata::Identity;
use costatus_core::problem::Problem;

/// A change that an object needs.
#[derive(Clone, Debug)]
pub struct Write<T> {
    /// The object, as it was seen.
    pub object: Identity,
    /// What to write.
    pub change: T,
}

impl<T> Write<T> {
    /// A write of `change` to `object`.
    pub fn new(object: Identity, change: T) -> Self {
        Self { object, change }
    }
}

/// What became of a write.
#[derive(Clone, Debug)]
pub enum Sent {
    /// It is stored, at this resourceVersion.
    Stored(Box<str>),
    /// The object has changed or gone, which is no error.
    Overtaken,
    /// It did not take.
    Failed(Problem),
}
