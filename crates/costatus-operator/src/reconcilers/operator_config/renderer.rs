//! Rendering off the async threads, and only when an input or a file has changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use costatus_api::{NetworkSpec, OperatorConfigSpec};
use costatus_core::config::{Accepted, Record};
use serde_json::{Map, Value};

use crate::execute::{Prepared, target_version};
use crate::settings::Settings;
use costatus_bundle::{bundle, files};

pub(super) struct Renderer {
    settings: Arc<Settings>,
    /// The bundles of the present config and of the one in force, and their fingerprints as this pass began.
    names: BTreeSet<String>,
    seen: Vec<u64>,
    present: Option<(Inputs, Result<Arc<Prepared>, files::Error>)>,
    /// With the config as it is recorded.
    in_force: Option<(Vec<u64>, Accepted, Arc<Prepared>)>,
}

type Inputs = (OperatorConfigSpec, Option<NetworkSpec>, Vec<u64>);

impl Renderer {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, names: BTreeSet::new(), seen: Vec::new(), present: None, in_force: None }
    }

    pub fn follow(&mut self, present: Option<&OperatorConfigSpec>, record: &Record) {
        let specs = present.into_iter().chain(record.accepted.as_ref().map(|accepted| &accepted.spec));
        self.names = specs.filter_map(|spec| Some(spec.bundle.as_ref()?.name.clone())).collect();
        self.seen = self.fingerprints();
    }

    pub fn fingerprints(&self) -> Vec<u64> {
        self.names.iter().map(|name| bundle::fingerprint(&self.settings.bundles, name)).collect()
    }

    pub async fn present(
        &mut self,
        spec: &OperatorConfigSpec,
        cluster: Option<&NetworkSpec>,
    ) -> Result<Arc<Prepared>, files::Error> {
        let inputs = (spec.clone(), cluster.cloned(), self.seen.clone());
        if let Some((_, outcome)) = self.present.as_ref().filter(|(known, _)| *known == inputs) {
            return outcome.clone();
        }
        let settings = self.settings.clone();
        let render = move || {
            let version = target_version(&inputs.0, settings.release_version.as_deref());
            let outcome =
                Prepared::new(&settings.bundles, &inputs.0, inputs.1.as_ref(), version).map(Arc::new);
            (inputs, outcome)
        };
        let rendered = if spec.bundle.is_some() { blocking(render).await } else { render() };
        self.present.insert(rendered).1.clone()
    }

    pub fn put_in_force(&mut self, recorded: &Accepted, prepared: Arc<Prepared>) {
        self.in_force = Some((self.seen.clone(), recorded.clone(), prepared));
    }

    /// The objects of the recorded config, or why they can't be made again.
    pub async fn in_force(
        &mut self,
        recorded: &Accepted,
        given: Map<String, Value>,
    ) -> Result<Arc<Prepared>, String> {
        let accepted = match self.in_force.as_ref().filter(|(_, known, _)| known == recorded) {
            Some((seen, _, prepared)) if *seen == self.seen => return Ok(prepared.clone()),
            // This one still has the values that the record withholds.
            Some((.., prepared)) => prepared.accepted.clone(),
            None => recorded.clone(),
        };
        let settings = self.settings.clone();
        let prepared =
            Arc::new(blocking(move || Prepared::again(&settings.bundles, &accepted, &given)).await?);
        self.put_in_force(recorded, prepared.clone());
        Ok(prepared)
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
