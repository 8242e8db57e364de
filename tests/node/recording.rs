//! Every version of some objects, so that a test can judge what happened between its own reads.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use costatus_devcluster::{PATIENCE, wait_for};
use futures::{StreamExt, TryStreamExt};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio_util::task::AbortOnDropHandle;

/// Records from its start until it is dropped. A deleted object's last version counts as one.
pub struct Recording<K> {
    versions: Arc<Mutex<Vec<K>>>,
    task: AbortOnDropHandle<()>,
}

impl<K: Resource + Clone + Debug + DeserializeOwned + Send + 'static> Recording<K> {
    /// Starts to record the objects of `api`, or the one named. Versions from before the call are left out.
    pub async fn start(api: Api<K>, name: Option<&str>) -> Result<Self> {
        let field_selector = name.map(|name| format!("metadata.name={name}"));
        let mut events = watcher(api, watcher::Config { field_selector, ..Default::default() }).boxed();
        while !matches!(events.try_next().await?.context("the watch ended")?, Event::InitDone) {}
        let versions = Arc::<Mutex<Vec<K>>>::default();
        let shared = versions.clone();
        let task = tokio::spawn(async move {
            // An error or a new list may hide versions, so either ends the recording.
            while let Ok(Some(Event::Apply(object) | Event::Delete(object))) = events.try_next().await {
                shared.lock().unwrap_or_else(PoisonError::into_inner).push(object);
            }
        });
        Ok(Self { versions, task: AbortOnDropHandle::new(task) })
    }
}

impl<K: Clone + Debug> Recording<K> {
    /// The versions so far, oldest first.
    pub fn versions(&self) -> Result<Vec<K>> {
        anyhow::ensure!(!self.task.is_finished(), "the recording has a gap");
        Ok(self.versions.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }

    /// Waits until some version passes `test`, and returns the first that does.
    pub async fn first(&self, what: &str, test: impl Fn(&K) -> bool) -> Result<K> {
        wait_for(what, PATIENCE, || async {
            let versions = self.versions()?;
            let found = versions.iter().find(|version| test(version));
            found.cloned().with_context(|| format!("{:?}", versions.last()))
        })
        .await
    }
}
