//! What costatus needs of a Kubernetes client beyond kube itself: requests with deadlines and a budget, shared
//! watches that say when they are not synced, backoff, and supervised tasks. Nothing here knows what a status means.
//!
//! This crate is the inside of `costatus-manager` and of the `costatus` binary. Only what `costatus-manager`
//! re-exports is a stable interface.

mod api_outage;
mod budget;
pub mod discovery;
mod request;
mod restores;
mod retry;
mod retry_after;
pub mod status_writer;
mod supervisor;
mod sync;
mod watch;

pub use api_outage::ApiOutages;
pub use budget::{Budget, Lane, SLOW_AFTER, Share, Shortage, Slot};
pub use costatus_core::decode::{Decode, decode_json};
pub use request::{
    APPLY_WITHIN, ApiError, Failure, RequestError, call, call_within, classify_error, with_deadline,
};
pub use restores::Restores;
pub use retry::{Backoff, RateLimiter};
pub use retry_after::honouring_retry_after;
pub use supervisor::{Death, catch_panic, supervise};
pub use sync::{Wake, lock, wait_for_wake};
pub use watch::{
    Changes, Decoded, Decoder, Health, Query, Subscription, Watches, are_same_watches, budget_of,
    outages_before, restores_of, watches_after,
};
