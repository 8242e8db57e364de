//! Checks a whole file before anything is written, and finds the object for each status.

use std::collections::HashMap;

use costatus_bundle::files::{Document, Identity};
use costatus_kube::discovery::{AllKinds, Kind};
use kube::core::Status;
use serde_json::Value;

use crate::connect::{Cluster, ClusterError};
use crate::edit::result::{EditOutcome, EditResult};
use crate::edit::target::Target;
use crate::edit::{Draft, Edit, generation};

/// An object as the file has it.
pub struct SavedObject(Value);

pub enum Step {
    Write(Target, SavedObject),
    /// The object's kind could not be found, so its result is known already.
    Done(EditResult),
}

/// A step for each document. A fault in the file is an error; a kind that the cluster lacks is not.
pub async fn steps(
    cluster: &Cluster,
    documents: Vec<Document>,
    only_namespace: Option<&str>,
    dry_run: bool,
) -> anyhow::Result<Vec<Step>> {
    let served = match cluster.kinds().await {
        Err(ClusterError::Api(status)) if status.code != 401 => Err(status),
        answer => Ok(answer?),
    };
    let (mut seen, mut steps) = (HashMap::new(), Vec::new());
    for document in documents {
        let (id, origin) = (document.identity()?, &document.origin);
        let kind = match find_kind(served.as_ref().map_err(AsRef::as_ref), &id) {
            Ok(kind) => kind,
            Err((outcome, error)) => {
                let mut result = EditResult::new(id.api_version, id.kind, id.namespace, id.name, dry_run);
                result.fail(outcome, error);
                steps.push(Step::Done(result));
                continue;
            }
        };
        let namespace = id.namespace.unwrap_or(cluster.client.default_namespace());
        let target =
            Target::new(kind.clone(), namespace, id.name).map_err(|error| origin.error(error.to_string()))?;
        if let Some(given) = only_namespace.filter(|given| kind.namespaced && *given != namespace) {
            return Err(origin.error(format!("{id} is not in {given}, which -n names; leave -n out")).into());
        }
        let key = (kind.name(), target.namespace.clone(), target.name.clone());
        if let Some(first) = seen.insert(key, origin.clone()) {
            return Err(origin.error(format!("{id} has a status at {first} too; keep one")).into());
        }
        steps.push(Step::Write(target, SavedObject(document.object.into())));
    }
    Ok(steps)
}

/// The object's kind, or else the object's outcome and error. `served` is the answer to discovery.
fn find_kind<'a>(
    served: Result<&'a AllKinds, &Status>,
    id: &Identity<'_>,
) -> Result<&'a Kind, (EditOutcome, String)> {
    let Identity { api_version, kind, .. } = *id;
    let failed = |cause: &str| (EditOutcome::Failed, format!("discovery of {api_version} failed: {cause}"));
    let served = served.map_err(|status| failed(&status.message))?;
    if served.unavailable.iter().any(|unavailable| unavailable == api_version) {
        return Err(failed("its APIService is not available"));
    }
    let mut kinds = served.kinds.iter();
    kinds
        .find(|served| served.resource.api_version == api_version && served.resource.kind == kind)
        .ok_or_else(|| (EditOutcome::Missing, format!("the cluster has no {kind} in {api_version}")))
}

impl Edit for SavedObject {
    const RESTORES: bool = true;

    fn status(&self, target: &Target, object: &Value) -> Result<Draft, String> {
        let mut translated = generation::translate_status(&self.0, object, 0);
        // With no status subresource, writing the status moves the generation too.
        if !target.kind.has_subresource("status")
            && !crate::edit::is_already_restored(&object["status"], &translated.0)
        {
            translated = generation::translate_status(&self.0, object, 1);
        }
        let (status, was_reset) = translated;
        let warning =
            "observedGeneration is restored as 0, because the file does not show that this spec was seen";
        Ok(Draft { status, warnings: was_reset.then(|| warning.to_owned()).into_iter().collect() })
    }
}
