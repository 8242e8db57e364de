//! Checks a whole file before anything is written, and finds the object for each status.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use costatus_bundle::files::Document;
use serde_json::Value;

use crate::connect::{Cluster, Failure};
use crate::edit::report::{Report, Verdict};
use crate::edit::target::Target;
use crate::edit::{Draft, Edit, generation};
use crate::kinds;

/// An object as the file has it.
pub struct Saved(Value);

pub enum Step {
    Write(Target, Saved),
    /// Its kind could not be found, so its result is known already.
    Done(Report),
}

/// A step for each document. A fault in the file is an error; a kind that the cluster lacks is not.
pub async fn steps(
    cluster: &Cluster,
    documents: Vec<Document>,
    only_namespace: Option<&str>,
    dry_run: bool,
) -> anyhow::Result<Vec<Step>> {
    let (mut served, mut seen, mut steps) = (HashMap::new(), HashMap::new(), Vec::new());
    for document in documents {
        let (id, origin) = (document.identity()?, &document.origin);
        let kinds = match served.entry(id.api_version.to_owned()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(match kinds::served(cluster, id.api_version).await {
                Err(Failure::Api(status)) if status.code != 401 => Err(status.message),
                answer => Ok(answer?),
            }),
        };
        let Some(kind) = kinds.iter().flatten().find(|kind| kind.resource.kind == id.kind) else {
            let mut report = Report::new(id.api_version, id.kind, id.namespace, id.name, dry_run);
            match kinds {
                Ok(_) => report
                    .fail(Verdict::Missing, format!("the cluster has no {} in {}", id.kind, id.api_version)),
                Err(cause) => {
                    report.fail(Verdict::Failed, format!("discovery of {} failed: {cause}", id.api_version));
                }
            }
            steps.push(Step::Done(report));
            continue;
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
        steps.push(Step::Write(target, Saved(document.object.into())));
    }
    Ok(steps)
}

impl Edit for Saved {
    const RESTORES: bool = true;

    fn status(&self, target: &Target, object: &Value) -> Result<Draft, String> {
        let mut carried = generation::carry_over(&self.0, object, 0);
        // With no status subresource, writing the status moves the generation too.
        if !target.kind.has_subresource("status") && !crate::edit::is_settled(&object["status"], &carried.0) {
            carried = generation::carry_over(&self.0, object, 1);
        }
        let (status, withdrawn) = carried;
        let warning =
            "observedGeneration is restored as 0, because the file does not show that this spec was seen";
        Ok(Draft { status, warnings: withdrawn.then(|| warning.to_owned()).into_iter().collect() })
    }
}
