//! The fields of an object of any kind: how users name them, and how the API server says who owns them.

mod path;

pub(crate) use path::{FieldPath, Step};
