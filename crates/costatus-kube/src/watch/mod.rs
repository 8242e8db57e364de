//! Watches that are shared, that say when they are not synced, and that never show a partial list.
//!
//! kube-runtime's `watcher` lists and watches (`follow`), and `cache` holds the objects. The
//! watcher does not tell whether its watch is still alive, and a status depends on that, so its client has a thin
//! layer that does (`client`). `tests/watches.rs` shows each gap that the layer closes.

mod cache;
mod client;
mod decoder;
mod follow;
mod query;
mod raw;
mod subscribers;
mod subscription;
mod watches;

pub use cache::{Changes, Decoded, Health};
pub use decoder::Decoder;
pub use query::Query;
pub use subscription::Subscription;
pub use watches::{Watches, are_same_watches, budget_of, outages_before, restores_of, watches_after};
