//! Quoting text that a container, a kubelet or a controller wrote, so that it is safe and short in a message.

use crate::text;

pub(super) const MESSAGE_LIMIT: usize = 320;
const REASON_LIMIT: usize = 64;

/// The message on one line, escaped and cut to [`MESSAGE_LIMIT`]. Empty if there is none.
pub(super) fn quote(message: Option<&String>) -> String {
    text::foreign(message.map_or("", String::as_str), MESSAGE_LIMIT)
}

pub(super) fn quote_reason(reason: &str) -> String {
    text::foreign(reason, REASON_LIMIT)
}
