//! Notices changes to the bundles' files. One task walks the bundles that are in use, each once however many configs
//! use it, and wakes a config only if one of its bundles has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use costatus_bundle::bundle::fingerprint;
use costatus_bundle::files;
use costatus_kube::{Share, Wake, lock, supervise};
use tokio_util::task::AbortOnDropHandle;

use crate::blocking;

const POLL_EVERY: Duration = Duration::from_secs(1);
/// More bundles than this take turns, so that an idle process costs the same however many there are.
const BUNDLES_IN_A_POLL: usize = 25;

/// By the name of a bundle: a number that changes when its files do.
pub(crate) type Fingerprints = BTreeMap<String, u64>;

/// The watch of the bundles folder. It stops when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct BundleWatch {
    poller: Arc<Poller>,
    _task: Arc<AbortOnDropHandle<Infallible>>,
}

/// Gives the fingerprint of the bundle with that name. It blocks, and fails only if the process is short of files.
type Walk = dyn Fn(&str) -> Result<u64, files::Error> + Send + Sync;

struct Poller {
    walk: Box<Walk>,
    share: Share,
    subscribers: Mutex<Vec<Weak<Subscriber>>>,
}

struct Subscriber {
    /// The bundles that the subscriber uses, as it last saw them or was told of them.
    known: Mutex<Fingerprints>,
    changed: AtomicBool,
    wake: Wake,
}

/// One config's view of the bundles that it uses.
pub(crate) struct BundleSubscription {
    watch: BundleWatch,
    subscriber: Arc<Subscriber>,
}

impl BundleWatch {
    pub fn start(folder: PathBuf, share: Share) -> Self {
        Self::start_with(share, move |name| fingerprint(&folder, name))
    }

    fn start_with(
        share: Share,
        walk: impl Fn(&str) -> Result<u64, files::Error> + Send + Sync + 'static,
    ) -> Self {
        let poller = Arc::new(Poller { walk: Box::new(walk), share, subscribers: Mutex::default() });
        let polling = poller.clone();
        let task = tokio::spawn(async move {
            // A change may be missed while the task is dead, so every config must walk its bundles for itself.
            let notify_all = |_: &_| polling.subscribers().iter().for_each(|subscriber| subscriber.notify());
            supervise("bundle watch", || polling.run(), notify_all).await
        });
        Self { poller, _task: Arc::new(AbortOnDropHandle::new(task)) }
    }

    pub fn subscribe(&self, wake: &Wake) -> BundleSubscription {
        let subscriber = Arc::new(Subscriber {
            known: Mutex::default(),
            changed: AtomicBool::new(false),
            wake: wake.clone(),
        });
        lock(&self.poller.subscribers).push(Arc::downgrade(&subscriber));
        BundleSubscription { watch: self.clone(), subscriber }
    }
}

impl Poller {
    async fn run(self: &Arc<Self>) -> Result<Infallible, Infallible> {
        // The bundles that have yet to be walked in this round, and who uses each.
        let mut due = BTreeMap::<String, Vec<Weak<Subscriber>>>::new();
        loop {
            tokio::time::sleep(POLL_EVERY).await;
            if due.is_empty() {
                for subscriber in self.subscribers() {
                    for name in lock(&subscriber.known).keys() {
                        due.entry(name.clone()).or_default().push(Arc::downgrade(&subscriber));
                    }
                }
            }
            let (names, users): (_, Vec<_>) =
                std::iter::from_fn(|| due.pop_first()).take(BUNDLES_IN_A_POLL).unzip();
            // After a shortage, the next round sees what has changed.
            if let Ok(current) = self.fingerprints(&self.share, names).await {
                users.iter().flatten().filter_map(Weak::upgrade).for_each(|user| user.compare(&current));
            }
        }
    }

    fn subscribers(&self) -> Vec<Arc<Subscriber>> {
        let mut subscribers = lock(&self.subscribers);
        subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        subscribers.iter().filter_map(Weak::upgrade).collect()
    }

    async fn fingerprints(
        self: &Arc<Self>,
        share: &Share,
        names: BTreeSet<String>,
    ) -> Result<Fingerprints, files::Error> {
        if names.is_empty() {
            return Ok(Fingerprints::new());
        }
        let poller = self.clone();
        let walk = move || names.iter().map(|name| Ok((name.clone(), (poller.walk)(name)?))).collect();
        blocking::run(share, walk).await
    }
}

impl Subscriber {
    fn compare(&self, current: &Fingerprints) {
        for (name, known) in lock(&self.known).iter_mut() {
            if let Some(current) = current.get(name).filter(|current| **current != *known) {
                *known = *current;
                self.notify();
            }
        }
    }

    fn notify(&self) {
        self.changed.store(true, Ordering::Release);
        self.wake.notify_one();
    }
}

impl BundleSubscription {
    /// Follows these bundles and no others, and gives their fingerprints as they are now. The last poll would not
    /// do: a config is often edited right after its bundle.
    pub async fn follow(&self, share: &Share, names: BTreeSet<String>) -> Result<Fingerprints, files::Error> {
        let current = self.watch.poller.fingerprints(share, names).await?;
        lock(&self.subscriber.known).clone_from(&current);
        Ok(current)
    }

    /// Whether one of the bundles may have changed since the last call.
    pub fn take_change(&self) -> bool {
        self.subscriber.changed.swap(false, Ordering::Acquire)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use futures::FutureExt;

    use super::*;

    fn share() -> Share {
        costatus_kube::Budget::default().share()
    }

    /// A subscription to one bundle, and the wake-up that goes with it.
    async fn follow(watch: &BundleWatch, name: &str) -> (BundleSubscription, Wake) {
        let wake = Wake::default();
        let subscription = watch.subscribe(&wake);
        subscription.follow(&share(), [name.to_owned()].into()).await.unwrap();
        (subscription, wake)
    }

    fn was_woken((subscription, wake): &(BundleSubscription, Wake)) -> bool {
        let woken = wake.notified().now_or_never().is_some();
        assert_eq!(subscription.take_change(), woken);
        woken
    }

    async fn let_poll(times: u32) {
        tokio::time::sleep(POLL_EVERY * times + Duration::from_millis(10)).await;
    }

    #[tokio::test(start_paused = true)]
    async fn each_bundle_in_use_is_walked_once_a_second_and_off_the_async_workers() {
        let (walked, walks) = channel();
        let watch = BundleWatch::start_with(share(), move |name| {
            walked.send((name.to_owned(), std::thread::current().id())).unwrap();
            Ok(0)
        });
        let _users = [follow(&watch, "a").await, follow(&watch, "a").await, follow(&watch, "b").await];
        drop(follow(&watch, "unused").await);
        let_poll(2).await;
        let (names, threads): (Vec<_>, Vec<_>) = walks.try_iter().unzip();
        assert_eq!(names[4..], ["a", "b", "a", "b"]);
        assert!(!threads.contains(&std::thread::current().id()));
    }

    #[tokio::test(start_paused = true)]
    async fn many_bundles_take_turns() {
        let (walked, walks) = channel();
        let watch = BundleWatch::start_with(share(), move |name| {
            walked.send(name.to_owned()).unwrap();
            Ok(0)
        });
        let mut users = Vec::new();
        for number in 0..2 * BUNDLES_IN_A_POLL {
            users.push(follow(&watch, &format!("{number:03}")).await);
        }
        let names: Vec<_> = walks.try_iter().collect();
        for expected in names.chunks(BUNDLES_IN_A_POLL).cycle().take(3) {
            let_poll(1).await;
            assert_eq!(walks.try_iter().collect::<Vec<_>>(), expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_change_wakes_the_configs_that_use_the_bundle_once() {
        let folder = tempfile::tempdir().unwrap();
        ["a", "b"].iter().for_each(|name| std::fs::create_dir(folder.path().join(name)).unwrap());
        let watch = BundleWatch::start(folder.path().to_owned(), share());
        let users = [follow(&watch, "a").await, follow(&watch, "a").await, follow(&watch, "b").await];
        let_poll(2).await;
        assert_eq!(users.each_ref().map(was_woken), [false; 3]);
        std::fs::write(folder.path().join("a/new.yaml"), "").unwrap();
        let_poll(1).await;
        assert_eq!(users.each_ref().map(was_woken), [true, true, false]);
        let_poll(2).await;
        assert_eq!(users.each_ref().map(was_woken), [false; 3]);
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_panic_the_configs_are_woken_and_the_polls_go_on() {
        let results = Mutex::new(vec![Some(2), None, Some(1)]);
        let watch = BundleWatch::start_with(share(), move |_| {
            Ok(lock(&results).pop().unwrap_or(Some(2)).expect("a bad walk"))
        });
        let user = follow(&watch, "a").await;
        let_poll(1).await;
        assert!(was_woken(&user));
        let_poll(5).await;
        assert!(was_woken(&user));
    }
}
