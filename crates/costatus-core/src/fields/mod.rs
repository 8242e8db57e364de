//! The fields of an object of any kind: how users name them, who owns them, and what an apply makes of them.
//!
//! The API server keeps, in `metadata.managedFields`, the set of fields that each field manager has written. A
//! server-side apply removes the fields that its manager owned and no longer sets, unless another manager owns
//! them too. So moving fields between those sets decides what the next apply removes.

mod managers;
mod merge;
mod path;
mod set;

pub(crate) use managers::{Manager, Managers};
pub(crate) use merge::{Merged, merge, remove_field};
pub(crate) use path::{FieldPath, Step};
pub(crate) use set::{Field, FieldSet, Segment};
