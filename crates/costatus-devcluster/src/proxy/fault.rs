//! Which requests fail, and how.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::{PATIENCE, wait_for};

/// What happens to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Answered with this code, such as 429, 500 or 403. For a watch, 410 comes as an error event, as it
    /// does from the API server.
    Status(u16),
    /// Answered with 429 and this `Retry-After`, in whole seconds.
    Throttle(Duration),
    /// Its connection is closed before it is forwarded.
    Drop,
    /// It is forwarded, and its connection is closed in place of the answer.
    LoseAnswer,
    /// It is forwarded, and answered with 500 all the same.
    LateError,
    /// It is forwarded once this long has passed.
    Delay(Duration),
    /// It is not forwarded, and is answered with its own body, as an update that succeeds would be.
    Echo,
    /// It is neither forwarded nor answered.
    Silence,
}

/// An effect on some requests. Unless narrowed, it hits all of them until [`Proxy::heal`](super::Proxy::heal).
#[derive(Clone, Debug)]
#[must_use]
pub struct Fault {
    effect: Effect,
    methods: Vec<String>,
    fragments: Vec<String>,
    /// How many matching requests are still to be spared.
    after: usize,
    times: usize,
    lasting: Duration,
}

impl Fault {
    /// A fault with this effect.
    pub fn new(effect: Effect) -> Self {
        Self {
            effect,
            methods: Vec::new(),
            fragments: Vec::new(),
            after: 0,
            times: usize::MAX,
            lasting: Duration::MAX,
        }
    }

    /// Only this HTTP method. Call it again to allow another.
    pub fn method(mut self, method: &str) -> Self {
        self.methods.push(method.to_ascii_uppercase());
        self
    }

    /// Only requests that change something.
    pub fn writes(self) -> Self {
        ["POST", "PUT", "PATCH", "DELETE"].into_iter().fold(self, Self::method)
    }

    /// Only requests whose path and query contain this text. Call it again to require more.
    pub fn path(mut self, fragment: &str) -> Self {
        self.fragments.push(fragment.to_owned());
        self
    }

    /// Only watches.
    pub fn watches(self) -> Self {
        self.path("watch=true")
    }

    /// Only once so many matching requests have passed.
    pub fn after(self, after: usize) -> Self {
        Self { after, ..self }
    }

    /// Only the next so many.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// Only for so long.
    pub fn lasting(self, lasting: Duration) -> Self {
        Self { lasting, ..self }
    }

    pub(super) fn arm(self) -> (Armed, Injected) {
        let hits = Arc::<AtomicUsize>::default();
        (Armed { fault: self, since: Instant::now(), hits: hits.clone() }, Injected(hits))
    }
}

/// Counts the requests that a fault has hit.
#[derive(Clone, Debug)]
pub struct Injected(Arc<AtomicUsize>);

impl Injected {
    /// How many so far.
    pub fn hits(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }

    /// Waits until there are at least so many.
    pub async fn wait_for_hits(&self, count: usize) -> Result<()> {
        wait_for(&format!("a fault to hit {count} requests"), PATIENCE, || async {
            ensure!(self.hits() >= count, "{} hits", self.hits());
            Ok(())
        })
        .await
    }
}

pub(super) struct Armed {
    fault: Fault,
    since: Instant,
    hits: Arc<AtomicUsize>,
}

impl Armed {
    /// The effect on this request, which is then counted.
    pub(super) fn hit(&mut self, method: &str, target: &str) -> Option<Effect> {
        let Fault { effect, methods, fragments, after, times, lasting } = &mut self.fault;
        let matches = (methods.is_empty() || methods.iter().any(|allowed| allowed == method))
            && fragments.iter().all(|fragment| target.contains(fragment))
            && self.hits.load(Ordering::SeqCst) < *times
            && self.since.elapsed() < *lasting;
        if matches && *after > 0 {
            *after -= 1;
            return None;
        }
        self.hits.fetch_add(matches.into(), Ordering::SeqCst);
        matches.then_some(*effect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_spares_the_first_matching_requests_and_counts_only_its_hits() {
        let (mut armed, injected) = Fault::new(Effect::Drop).writes().after(2).times(1).arm();
        let hits = ["PUT", "GET", "PUT", "PUT", "PUT"].map(|method| armed.hit(method, "/").is_some());
        assert_eq!(hits, [false, false, false, true, false]);
        assert_eq!(injected.hits(), 1);
    }
}
