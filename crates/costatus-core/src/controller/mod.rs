//! The rules for a kube-runtime `Controller` as a source.
//!
//! A Controller tells little: a stream of results that name an object, and a store of the objects. It says nothing
//! of a deletion (`objects.rs`), of the generation that it reconciled (`generation.rs`), or of a watch that has
//! recovered (`watch_errors.rs`). Each file infers one of those.

mod generation;
mod objects;
mod watch_errors;

pub use generation::{GenerationTracker, ObjectVersion};
pub use objects::{HOLD, ObjectResults};
pub use watch_errors::WatchErrors;

/// What a reconcile has returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReconcileResult {
    /// `Action::requeue`.
    Requeue,
    /// `Action::await_change`. kube's `finalizer` helper returns it too, when it has done nothing but add a finalizer.
    AwaitChange,
    /// An error, as a line that names the object.
    Failed(String),
}
