//! A bundle's objects: preparing, applying, repairing and pruning them, and the record of all that.

mod apply;
mod drift;
mod kinds;
mod mark;
mod prepare;
mod prune;
mod record;
mod repairs;

pub use apply::FIELD_MANAGER;
pub(crate) use apply::{Applier, Claims, Failed};
pub use kinds::{Kinds, Placed, Placement};
pub(crate) use mark::TERMINATING;
pub use mark::{DIGEST_ANNOTATION, MANAGED_LABEL, Mark};
pub use prepare::{Object, Prepared, target_version};
pub use record::read_record;
pub(crate) use record::{RecordStore, ensure_namespace, recorded_names};
