//! Limits on how many connections are open, and for how long. axum-server has neither.
//!
//! axum-server owns each connection's task, so a connection is ended from outside, by shutting down a second
//! handle of its socket.

use std::collections::VecDeque;
use std::io;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::sync::Mutex;
use std::time::Duration;

use costatus_kube::lock;
use tokio::net::TcpStream;
use tokio::task::AbortHandle;
use tokio_util::task::AbortOnDropHandle;

pub(super) struct ConnectionLimits {
    max_open: usize,
    lifetime: Duration,
    /// A task for each open connection, the oldest first. When the task ends, so does its connection.
    open: Mutex<VecDeque<AbortHandle>>,
}

/// A connection's place among the open ones. Dropping it frees the place.
pub(super) type Permit = AbortOnDropHandle<()>;

impl ConnectionLimits {
    pub fn new(max_open: usize, lifetime: Duration) -> Self {
        Self { max_open, lifetime, open: Mutex::default() }
    }

    /// Counts a new connection, and closes the oldest if there is no room.
    pub fn admit(&self, stream: &TcpStream) -> io::Result<Permit> {
        let socket = ShutdownOnDrop(stream.as_fd().try_clone_to_owned()?.into());
        let expiry = tokio::time::sleep(self.lifetime);
        let task = tokio::spawn(async move {
            expiry.await;
            drop(socket);
        });
        let mut open = lock(&self.open);
        open.retain(|task| !task.is_finished());
        // The oldest goes, not the newest: idle clients must not lock out the liveness probe.
        if open.len() >= self.max_open
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        open.push_back(task.abort_handle());
        Ok(AbortOnDropHandle::new(task))
    }
}

struct ShutdownOnDrop(std::net::TcpStream);

impl Drop for ShutdownOnDrop {
    fn drop(&mut self) {
        // This fails only if the client has closed the connection already.
        _ = self.0.shutdown(Shutdown::Both);
    }
}
