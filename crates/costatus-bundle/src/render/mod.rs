//! From a config to the objects that it wants, as the planner takes them. Both functions read files, so they block.

mod object;
mod secret;
#[cfg(test)]
mod tests;

use std::path::Path;

use costatus_api::{NetworkSpec, OperatorConfigSpec};
use costatus_core::config::Accepted;
use costatus_core::plan::{Rendered, Suspension, target_version};
use serde_json::{Map, Value};

use crate::bundle::{Bundle, Inputs};
use crate::files::{Error, Fault};

/// Renders a valid spec from the bundles in `folder`. `release_version` is the version if neither gives one.
pub fn config(
    folder: &Path,
    spec: &OperatorConfigSpec,
    cluster: Option<&NetworkSpec>,
    release_version: Option<&str>,
) -> Result<Rendered, Error> {
    let version = target_version(spec, None, release_version);
    let mut accepted =
        Accepted { spec: spec.clone(), cluster: cluster.cloned(), version, ..Accepted::default() };
    let Some(wanted) = &mut accepted.spec.bundle else { return Ok(without_objects(accepted)) };
    let bundle = Bundle::load(folder, &wanted.name)?;
    wanted.values = Some(bundle.values(&wanted.values.take().unwrap_or_default()));
    accepted.version = target_version(spec, bundle.version(), release_version);
    accepted.bundle_version = bundle.version().map(str::to_owned);
    accepted.bundle_digest = Some(bundle.digest().to_owned());
    accepted.immutable = bundle.immutable().to_vec();
    render(&bundle, accepted)
}

/// Renders an accepted config again, or says why that can't give the same objects. `current_values`, those of the
/// config as it is written now, may hold the values that the record withholds. The error is a [`Fault::Shortage`].
pub fn accepted(
    folder: &Path,
    accepted: &Accepted,
    current_values: &Map<String, Value>,
) -> Result<Result<Rendered, Suspension>, Error> {
    let Some(wanted) = &accepted.spec.bundle else { return Ok(Ok(without_objects(accepted.clone()))) };
    let bundle = match Bundle::load(folder, &wanted.name) {
        Ok(bundle) if Some(bundle.digest()) == accepted.bundle_digest.as_deref() => bundle,
        Err(error) if error.fault == Fault::Shortage => return Err(error),
        _ => return Ok(Err(Suspension::BundleChanged)),
    };
    let accepted = accepted.revealing(&bundle.values(current_values));
    if accepted.withholds() {
        return Ok(Err(Suspension::SecretValueChanged));
    }
    match render(&bundle, accepted) {
        Err(error) if error.fault == Fault::Shortage => Err(error),
        rendered => Ok(rendered.map_err(|error| Suspension::Unrenderable(error.to_string()))),
    }
}

fn without_objects(accepted: Accepted) -> Rendered {
    Rendered::new(accepted.clone(), accepted, Vec::new())
}

fn render(bundle: &Bundle, accepted: Accepted) -> Result<Rendered, Error> {
    let cluster = accepted.cluster.as_ref().and_then(|cluster| serde_json::to_value(cluster).ok());
    let values = accepted.values().cloned().unwrap_or_default();
    let inputs = Inputs { values: &values, cluster: cluster.as_ref(), version: accepted.version.as_deref() };
    let mut secret_texts = Vec::new();
    let documents = bundle.render(&inputs)?;
    let empty_files = bundle.empty_files(&documents);
    let objects = documents
        .into_iter()
        .map(|document| object::from_document(document, &mut secret_texts))
        .collect::<Result<_, _>>()?;
    let recordable = accepted.withholding(&secret_texts);
    let rendered = Rendered { empty_files, ..Rendered::new(accepted, recordable, objects) };
    // An empty result would prune every operand.
    if let (true, Some(wanted)) = (rendered.objects.is_empty(), &rendered.accepted.spec.bundle) {
        return Err(Error::in_file(
            &wanted.name,
            "the bundle renders only Helm hooks that are never applied",
        ));
    }
    Ok(rendered)
}
