//! The shared watches, beside the bare kube-runtime parts that they are built on.
//!
//! Where a test also runs kube's own watcher or Controller, it shows why our layer or loop is there. If that half
//! fails after an upgrade of kube, our code for it may be able to go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use costatus_devcluster::{Cluster, Effect, Fault, Identity, PATIENCE, Proxy};
use costatus_kube::{Decode, Health, Query, Subscription, Wake, Watches};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, ObjectMeta, PostParams};
use kube::core::ApiResource;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, ResourceExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::support::cluster;

const LABEL: &str = "example.com/watched";

/// Keeps nothing of an object.
struct Exists;

impl Decode for Exists {
    fn decode(_: &str, _: &str) -> Result<Self, String> {
        Ok(Self)
    }
}

/// A namespace of ConfigMaps, and watches of it that go through a proxy.
struct Watched {
    name: &'static str,
    cluster: &'static Cluster,
    proxy: Proxy,
    watches: Watches,
    wake: Wake,
}

/// The events of kube's own watcher, with the cause of each error.
struct BareWatcher {
    events: mpsc::UnboundedReceiver<Result<Event<ConfigMap>, String>>,
    _task: AbortOnDropHandle<()>,
}

impl Watched {
    async fn new(name: &'static str) -> Result<Self> {
        let cluster = cluster().await;
        cluster.create_namespace(name).await?;
        let proxy = cluster.proxy()?;
        let watches = Watches::new(proxy.client_as(&Identity::admin(name))?);
        Ok(Self { name, cluster, proxy, watches, wake: Wake::default() })
    }

    fn direct(&self) -> Result<Api<ConfigMap>> {
        Ok(Api::namespaced(self.cluster.client()?, self.name))
    }

    async fn create(&self, name: &str) -> Result<()> {
        let labels = Some([(LABEL.to_owned(), String::new())].into());
        let metadata = ObjectMeta { name: Some(name.to_owned()), labels, ..ObjectMeta::default() };
        self.direct()?
            .create(&PostParams::default(), &ConfigMap { metadata, ..ConfigMap::default() })
            .await?;
        Ok(())
    }

    fn subscribe<T: Decode>(&self, namespace: &str) -> Subscription<T> {
        let query = Query::within(ApiResource::erase::<ConfigMap>(&()), namespace);
        Subscription::new(&self.watches, Query { labels: Some(LABEL.to_owned()), ..query }, &self.wake)
    }

    /// Waits until the watch's health passes `test`.
    async fn until<T: Decode>(
        &self,
        watch: &Subscription<T>,
        test: impl Fn(&Health) -> bool,
    ) -> Result<Health> {
        let changed = async {
            loop {
                match watch.health() {
                    health if test(&health) => return health,
                    _ => self.wake.notified().await,
                }
            }
        };
        tokio::time::timeout(2 * PATIENCE, changed)
            .await
            .with_context(|| format!("still {:?}", watch.health()))
    }

    async fn until_live<T: Decode>(&self, watch: &Subscription<T>) -> Result<()> {
        self.until(watch, |health| *health == Health::Live).await.map(drop)
    }

    /// Returns the message of the failure.
    async fn until_failed<T: Decode>(&self, watch: &Subscription<T>) -> Result<String> {
        match self.until(watch, |health| matches!(health, Health::Failed(_))).await? {
            Health::Failed(error) => Ok(error.message),
            other => anyhow::bail!("{other:?}"),
        }
    }

    fn bare_watcher(&self) -> BareWatcher {
        let api = Api::namespaced(self.watches.client().clone(), self.name);
        let (sender, events) = mpsc::unbounded_channel();
        let forward =
            watcher(api, watcher::Config::default().labels(LABEL).timeout(20)).for_each(move |event| {
                // The watcher retries a failure with no pause.
                let pause = Duration::from_millis(if event.is_ok() { 0 } else { 200 });
                let _ = sender.send(event.map_err(|error| error.to_string()));
                tokio::time::sleep(pause)
            });
        BareWatcher { events, _task: AbortOnDropHandle::new(tokio::spawn(forward)) }
    }

    /// Both kinds of watch, once each has had an event from an open connection.
    async fn both_running(&self) -> Result<(Subscription<Exists>, BareWatcher)> {
        let (mut ours, mut bare) = (self.subscribe(self.name), self.bare_watcher());
        bare.until("InitDone").await?;
        self.create("first").await?;
        bare.until("Apply(first)").await?;
        self.until_live(&ours).await?;
        ours.poll();
        Ok((ours, bare))
    }
}

impl BareWatcher {
    /// The events before `wanted`, with `error` for each error.
    async fn until(&mut self, wanted: &str) -> Result<Vec<String>> {
        let mut before = Vec::new();
        loop {
            let event = tokio::time::timeout(2 * PATIENCE, self.events.recv()).await?.context("it ended")?;
            match event.map_or_else(|_| "error".to_owned(), |event| event.to_string()) {
                event if event == wanted => return Ok(before),
                event => before.push(event),
            }
        }
    }
}

#[tokio::test]
async fn a_list_is_not_shown_until_its_watch_is_accepted() -> Result<()> {
    let watched = Watched::new("watch-refused").await?;
    watched.create("listed").await?;
    watched.proxy.inject(Fault::new(Effect::Status(403)).watches());
    let ours = watched.subscribe::<Exists>(watched.name);
    assert_eq!(watched.bare_watcher().until("error").await?, ["Init", "InitApply(listed)", "InitDone"]);

    watched.until_failed(&ours).await?;
    assert!(ours.get("watch-refused/listed").is_none());
    watched.proxy.heal();
    watched.until_live(&ours).await?;
    assert!(ours.get("watch-refused/listed").is_some());
    Ok(())
}

#[tokio::test]
async fn a_list_that_gets_no_answer_fails() -> Result<()> {
    let watched = Watched::new("watch-no-list").await?;
    watched.proxy.inject(Fault::new(Effect::Silence));
    let mut bare = watched.bare_watcher();
    bare.until("Init").await?;
    let message = watched.until_failed(&watched.subscribe::<Exists>(watched.name)).await?;
    assert_eq!(message, "can't list configmaps in namespace watch-no-list: no answer in 10s");
    assert!(bare.events.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_connection_that_is_cut_leads_to_a_new_list() -> Result<()> {
    let watched = Watched::new("watch-cut").await?;
    let (mut ours, mut bare) = watched.both_running().await?;
    watched.proxy.drop_connections();
    watched.until_failed(&ours).await?;
    watched.until_live(&ours).await?;
    assert!(ours.poll().relisted);

    watched.create("second").await?;
    assert!(!bare.until("Apply(second)").await?.contains(&"Init".to_owned()));
    Ok(())
}

#[tokio::test]
async fn a_connection_that_goes_silent_is_a_failure() -> Result<()> {
    let watched = Watched::new("watch-silent").await?;
    let (ours, mut bare) = watched.both_running().await?;
    watched.proxy.silence_connections();
    watched.create("second").await?;
    let message = watched.until_failed(&ours).await?;
    assert_eq!(message, "can't watch configmaps in namespace watch-silent: the connection went silent");

    let second = bare.until("Apply(second)").await?;
    assert_eq!(second, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn a_long_list_comes_whole_in_pages_and_never_from_a_stale_cache() -> Result<()> {
    let watched = Watched::new("watch-paged").await?;
    let names: Vec<_> = (0..510).map(|n| format!("c{n:03}")).collect();
    stream::iter(&names).map(|name| watched.create(name)).buffer_unordered(8).try_collect::<()>().await?;
    let mark = watched.cluster.audit_mark().await?;
    let ours = watched.subscribe::<Exists>(watched.name);
    watched.until_live(&ours).await?;
    let keys: Vec<_> = ours.objects().into_iter().map(|(key, _)| key.replace("watch-paged/", "")).collect();
    assert_eq!(keys, names);

    let mut lists = watched.cluster.audit_since(mark).await?;
    lists.retain(|request| request.user == watched.name && request.verb == "list");
    assert!(lists.len() > 1 && lists.iter().all(|list| !list.uri.contains("resourceVersion=")), "{lists:?}");
    Ok(())
}

#[tokio::test]
async fn a_watch_whose_task_panics_is_not_live_until_it_has_listed_again() -> Result<()> {
    static PANICS: AtomicBool = AtomicBool::new(false);
    struct Fragile;
    impl Decode for Fragile {
        fn decode(_: &str, _: &str) -> Result<Self, String> {
            assert!(!PANICS.load(Ordering::SeqCst), "a bug in the decoder");
            Ok(Self)
        }
    }
    let watched = Watched::new("watch-panic").await?;
    let ours = watched.subscribe::<Fragile>(watched.name);
    watched.until_live(&ours).await?;
    PANICS.store(true, Ordering::SeqCst);
    watched.create("new").await?;
    let message = watched.until_failed(&ours).await?;
    assert!(message.ends_with("panicked, and is being restarted: a bug in the decoder"), "{message}");

    PANICS.store(false, Ordering::SeqCst);
    watched.until_live(&ours).await?;
    assert!(ours.get("watch-panic/new").is_some());
    Ok(())
}

#[tokio::test]
async fn a_namespace_that_answers_does_not_hide_the_last_contact_of_another() -> Result<()> {
    let watched = Watched::new("watch-contact").await?;
    let first = watched.subscribe::<Exists>(watched.name);
    watched.until_live(&first).await?;
    watched.proxy.inject(Fault::new(Effect::Status(500)).path("/namespaces/watch-contact/"));
    watched.proxy.drop_connections();
    watched.until_failed(&first).await?;
    let before = watched.watches.last_contact();
    assert_eq!(before.iter().map(|(resource, _)| resource).collect::<Vec<_>>(), ["configmaps"]);

    let second = watched.subscribe::<Exists>("default");
    watched.until_live(&second).await?;
    assert_eq!(watched.watches.last_contact(), before);
    drop(first);
    assert!(watched.watches.last_contact() > before);
    Ok(())
}

/// So components, which clean up after their config, and workers, which must stop with their object, are started
/// and stopped by loops of our own.
#[tokio::test]
async fn a_controller_does_not_reconcile_a_deleted_object() -> Result<()> {
    let watched = Watched::new("watch-controller").await?;
    let controller = Controller::new(watched.direct()?, watcher::Config::default().labels(LABEL));
    let reconcile = |_, _| async { Ok::<_, std::io::Error>(Action::await_change()) };
    let mut reconciled = controller.run(reconcile, |_, _, _| Action::await_change(), Arc::new(())).boxed();
    let mut next = async || {
        anyhow::Ok(tokio::time::timeout(PATIENCE, reconciled.next()).await?.context("it ended")??.0.name)
    };
    watched.create("deleted").await?;
    assert_eq!(next().await?, "deleted");
    watched.direct()?.delete("deleted", &DeleteParams::default()).await?;
    watched.create("later").await?;
    assert_eq!(next().await?, "later");
    Ok(())
}

/// So each source of each config is a supervised task, and one config's bug stops no other.
#[tokio::test]
async fn a_controller_ends_with_the_first_panic_of_any_object() -> Result<()> {
    let watched = Watched::new("watch-reraise").await?;
    watched.create("healthy").await?;
    watched.create("panics").await?;
    let reconcile = |object: Arc<ConfigMap>, _| async move {
        assert_ne!(object.name_any(), "panics");
        Ok::<_, std::io::Error>(Action::await_change())
    };
    let controller = Controller::new(watched.direct()?, watcher::Config::default().labels(LABEL));
    let run = controller.run(reconcile, |_, _, _| Action::await_change(), Arc::new(())).count();
    assert!(tokio::time::timeout(PATIENCE, std::panic::AssertUnwindSafe(run).catch_unwind()).await?.is_err());
    Ok(())
}
