//! Tells every task that the cluster has gone back in time, as it does when etcd is restored from a backup.
//!
//! All that a task remembers is then about a future that no longer exists: its caches, its own writes, and the versions
//! that it has seen reached. Whoever notices reports it here, and everyone starts again from what is stored.

use std::fmt::Display;

use tokio::sync::watch;

/// Counts the restores that have been noticed. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct Restores(watch::Sender<u64>);

impl Restores {
    /// How many there have been. What was learnt under another count must be dropped.
    pub fn count(&self) -> u64 {
        *self.0.borrow()
    }

    /// Says that `object` is older now than it was seen to be under `count`. Several tasks may notice one restore, and
    /// it counts once.
    pub fn report(&self, count: u64, object: impl Display) {
        let is_news = self.0.send_if_modified(|present| {
            let is_news = *present == count;
            *present += u64::from(is_news);
            is_news
        });
        if is_news {
            let object = object.to_string();
            tracing::warn!(object, "the cluster has gone back in time, so everything is read again");
        }
    }

    /// Completes at the first restore after this call.
    pub fn next(&self) -> impl Future<Output = ()> + use<> {
        let (sender, mut changes) = (self.0.clone(), self.0.subscribe());
        async move {
            // With a sender held here, the channel can't close.
            let _ = changes.changed().await;
            drop(sender);
        }
    }

    /// Runs the future that `start` makes, and drops it for a new one at each restore.
    pub async fn restarting<F: Future>(&self, mut start: impl FnMut() -> F) -> F::Output {
        loop {
            tokio::select! {
                biased;
                () = self.next() => {}
                output = start() => return output,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_restore_that_several_notice_counts_once() {
        let restores = Restores::default();
        let before = restores.next();
        restores.report(0, "a");
        let after = restores.next();
        restores.report(0, "b");
        assert_eq!((restores.count(), before.now_or_never(), after.now_or_never()), (1, Some(()), None));
    }
}
