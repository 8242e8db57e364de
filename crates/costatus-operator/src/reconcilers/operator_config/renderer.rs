//! Renders off the async workers, and only when an input or a file has changed.

use std::sync::Arc;

use costatus_api::{NetworkSpec, OperatorConfigSpec};
use costatus_bundle::files::{self, Fault};
use costatus_bundle::render;
use costatus_core::config::{Accepted, Record};
use costatus_core::plan::{CurrentConfig, Rendered, Suspension};
use costatus_kube::{Share, Wake};

use crate::blocking;
use crate::bundle_watch::{BundleSubscription, Fingerprints};
use crate::execute::Error;
use crate::settings::Settings;
use crate::shared::Component;

/// Keeps two renderings, which are one while the current config is in force. It keeps none of a config with no bundle,
/// which takes no time to render.
pub(super) struct Renderer {
    settings: Arc<Settings>,
    share: Share,
    bundles: BundleSubscription,
    /// The bundles' fingerprints as this reconcile began.
    files: Fingerprints,
    current: Option<Box<CurrentRendering>>,
    in_force: Option<Box<InForceRendering>>,
}

/// The rendering of the config as it is written.
struct CurrentRendering {
    spec: OperatorConfigSpec,
    cluster: Option<NetworkSpec>,
    files: Fingerprints,
    result: Result<Arc<Rendered>, files::Error>,
}

/// The rendering of the config in the record.
struct InForceRendering {
    recorded: Accepted,
    files: Fingerprints,
    rendered: Arc<Rendered>,
}

impl Renderer {
    pub fn new(Component { context, share, .. }: &Component, wake: &Wake) -> Self {
        Self {
            share: share.clone(),
            settings: context.settings.clone(),
            bundles: context.bundles.subscribe(wake),
            files: Fingerprints::new(),
            current: None,
            in_force: None,
        }
    }

    /// Whether a bundle's files may have changed since the last call.
    pub fn poll_changed(&self) -> bool {
        self.bundles.take_change()
    }

    /// Starts a reconcile: follows the bundles of the current config and of the one in force.
    pub async fn follow(&mut self, config: &CurrentConfig, record: &Record) -> Result<(), Error> {
        let specs = config.spec().into_iter().chain(record.accepted.as_ref().map(|accepted| &accepted.spec));
        let names = specs.filter_map(|spec| Some(spec.bundle.as_ref()?.name.clone())).collect();
        self.files = self.bundles.follow(&self.share, names).await.map_err(Error::Shortage)?;
        Ok(())
    }

    /// The objects of the current config.
    pub async fn current(
        &mut self,
        spec: &OperatorConfigSpec,
        cluster: Option<&NetworkSpec>,
    ) -> Result<Arc<Rendered>, files::Error> {
        if let Some(last) = &self.current
            && last.spec == *spec
            && last.cluster.as_ref() == cluster
            && last.files == self.files
            && !last.result.as_ref().is_err_and(|error| error.fault != Fault::File)
        {
            return last.result.clone();
        }
        let reads_files = spec.bundle.is_some();
        let (settings, files) = (self.settings.clone(), self.files.clone());
        let (spec, cluster) = (spec.clone(), cluster.cloned());
        let work = move || {
            let release_version = settings.release_version.as_deref();
            let result =
                render::config(&settings.bundles, &spec, cluster.as_ref(), release_version).map(Arc::new);
            CurrentRendering { spec, cluster, files, result }
        };
        if !reads_files {
            self.current = None;
            return work().result;
        }
        self.current.insert(Box::new(blocking::run(&self.share, work).await)).result.clone()
    }

    /// Keeps `rendered` as the objects of the config that the record holds as `recorded`.
    pub fn put_in_force(&mut self, recorded: &Accepted, rendered: Arc<Rendered>) {
        let keep = || InForceRendering { recorded: recorded.clone(), files: self.files.clone(), rendered };
        self.in_force = recorded.spec.bundle.is_some().then(keep).map(Box::new);
    }

    /// The objects of the recorded config, or why they can't be rendered again.
    pub async fn in_force(
        &mut self,
        recorded: &Accepted,
        config: &CurrentConfig,
    ) -> Result<Result<Arc<Rendered>, Suspension>, Error> {
        let accepted = match self.in_force.as_ref().filter(|last| last.recorded == *recorded) {
            Some(last) if last.files == self.files => return Ok(Ok(last.rendered.clone())),
            // The last rendering still has the values that the record withholds.
            Some(last) => last.rendered.accepted.clone(),
            None => recorded.clone(),
        };
        let values = config.spec().and_then(|spec| spec.bundle.as_ref()?.values.clone()).unwrap_or_default();
        let settings = self.settings.clone();
        let work = move || render::accepted(&settings.bundles, &accepted, &values);
        let rendered =
            if recorded.spec.bundle.is_some() { blocking::run(&self.share, work).await } else { work() };
        let rendered = rendered.map_err(Error::Shortage)?.map(Arc::new);
        Ok(rendered.inspect(|rendered| self.put_in_force(recorded, rendered.clone())))
    }
}
