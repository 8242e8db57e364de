//! Ending a watch as the API server does when its time is up.

use std::time::Instant;

use futures::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Bytes;
use kube::client::Body;
use tokio_util::sync::CancellationToken;

use super::ProxiedRequest;

pub(super) type Answer = UnsyncBoxBody<Bytes, kube::Error>;

pub(super) struct OpenWatch {
    pub(super) request: ProxiedRequest,
    pub(super) admitted: Instant,
    /// Also cancelled once the watch has ended for another reason.
    pub(super) end: CancellationToken,
}

/// A body that ends normally once `end` is cancelled, and never within an event.
pub(super) fn endable(body: Body, end: CancellationToken) -> Answer {
    let state = (body, end.clone(), end.drop_guard(), true);
    let frames = stream::unfold(state, |(mut body, end, guard, between_events)| async move {
        let frame = tokio::select! {
            biased;
            () = end.cancelled(), if between_events => None,
            frame = body.frame() => frame,
        }?;
        let last = frame.as_ref().ok().and_then(|frame| frame.data_ref()?.last());
        let between_events = last.map_or(between_events, |byte| *byte == b'\n');
        Some((frame, (body, end, guard, between_events)))
    });
    StreamBody::new(frames).boxed_unsync()
}
