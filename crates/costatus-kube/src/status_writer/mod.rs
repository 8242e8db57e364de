//! Writing statuses: once for each change, at a bounded rate, and never in a hot loop.

mod pacer;
mod patch;
mod write;
mod writer;

pub use pacer::{Pacer, Urgency};
pub use patch::{apply_status, patch_status, problem};
pub use write::{Sent, Write};
pub use writer::StatusWriter;
