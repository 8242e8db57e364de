//! Read, edit, write, and compare the reply. A conflict starts again from the read.

use std::time::Duration;

use costatus_core::dropped::{self, Zeros};
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, ReplaceOperation};
use kube::api::{GetParams, Patch, PatchParams, ValidationDirective};
use serde_json::{Value, json};

use super::Edit;
use super::conditions::{self, AutoFields, GivenTimes};
use super::refusal::Refusal;
use super::result::{EditOutcome, EditResult};
use super::target::Target;
use crate::connect::{Cluster, ClusterError};

const MAX_CONFLICTS: u32 = 60;
const FIELD_MANAGER: &str = "costatus-edit";

enum AttemptError {
    Request(ClusterError),
    /// The edit does not apply, or did not take.
    Edit(String),
}

impl From<ClusterError> for AttemptError {
    fn from(failure: ClusterError) -> Self {
        Self::Request(failure)
    }
}

/// Edits one status. What concerns only this object is in the result; an error concerns the whole cluster.
pub async fn write<E: Edit>(
    cluster: &Cluster,
    target: &Target,
    edit: &E,
    dry_run: bool,
) -> Result<EditResult, ClusterError> {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    // A restored status gains no time that it did not have, unless the schema insists.
    let auto_fields = AutoFields { now, time: !E::RESTORES, ..AutoFields::default() };
    let mut tried = vec![auto_fields.clone()];
    let mut writer = Writer { cluster, target, auto_fields, result: EditResult::of(target, dry_run) };
    let mut conflicts = 0;
    let (outcome, error) = loop {
        let status = match writer.attempt(edit).await {
            Ok(()) if writer.result.changed => {
                return Ok(EditResult { outcome: EditOutcome::Changed, ..writer.result });
            }
            Ok(()) => return Ok(writer.result),
            Err(AttemptError::Edit(error)) => break (EditOutcome::Failed, error),
            Err(AttemptError::Request(ClusterError::Api(status))) if status.code != 401 => status,
            Err(AttemptError::Request(failure)) => return Err(failure),
        };
        match status.code {
            404 => break (EditOutcome::Missing, "not found".into()),
            409 if conflicts == MAX_CONFLICTS => {
                break (
                    EditOutcome::Failed,
                    format!("another writer got in first {MAX_CONFLICTS} times; try again"),
                );
            }
            409 => {
                conflicts += 1;
                // The delay is random, so that two writers do not collide again.
                tokio::time::sleep(Duration::from_millis(fastrand::u64(..10 << conflicts.min(6)))).await;
            }
            _ => {
                let refusal = Refusal::of(&status);
                let auto_fields = refusal.adjust(&writer.auto_fields);
                if tried.contains(&auto_fields) {
                    break (EditOutcome::Failed, refusal.to_string());
                }
                tried.push(auto_fields.clone());
                writer.auto_fields = auto_fields;
            }
        }
    };
    writer.result.fail(outcome, error);
    Ok(writer.result)
}

struct Writer<'a> {
    cluster: &'a Cluster,
    target: &'a Target,
    auto_fields: AutoFields,
    result: EditResult,
}

impl Writer<'_> {
    async fn attempt<E: Edit>(&mut self, edit: &E) -> Result<(), AttemptError> {
        let mut object = self.read().await?;
        let before = object["status"].clone();
        // An approval from an earlier attempt is stored already, and stays part of the change.
        if !self.result.changed || self.result.dry_run {
            self.result.before = before.clone();
        }
        self.record(before.clone());
        let mut draft = edit.status(self.target, &object).map_err(AttemptError::Edit)?;
        let times = if E::RESTORES { GivenTimes::Keep } else { GivenTimes::OnlyWithNewStatus };
        conditions::normalize(&before, &mut draft, &self.auto_fields, times);
        self.result.warnings = draft.warnings;
        let wanted = draft.status;

        if self.target.is_signing_request() {
            object = self.write_signing_request(object, &wanted).await?;
        } else if wanted != before {
            let subresource = self.target.kind.has_subresource("status").then_some("status");
            object = self.store(subresource, &object, &wanted).await?;
        }
        self.record(object["status"].clone());

        // Strict validation has refused unknown fields, so a zero that is missing was only omitted.
        let removed_from = if E::RESTORES { &Value::Null } else { &before };
        let differences =
            dropped::compare("status", removed_from, &wanted, &object["status"], Zeros::MayBeOmitted);
        if differences.is_empty() {
            return Ok(());
        }
        let differences: Vec<_> = differences.iter().map(ToString::to_string).collect();
        Err(AttemptError::Edit(format!("the server {}", differences.join(", "))))
    }

    /// Approved and Denied go to `/approval`, and the rest to `/status`. Each ignores the other's part.
    async fn write_signing_request(
        &mut self,
        mut object: Value,
        wanted: &Value,
    ) -> Result<Value, ClusterError> {
        let decided = conditions::with_decisions(&object["status"], wanted);
        let mut decisions = object["status"].clone();
        if decided != object["status"] {
            let reply = self.store(Some("approval"), &object, &decided).await?;
            decisions = reply["status"].clone();
            self.record(decisions.clone());
            if !self.result.dry_run {
                object = reply;
            }
        }
        let rest = conditions::with_decisions(wanted, &object["status"]);
        let no_decisions = |status: &Value| {
            let status = conditions::with_decisions(status, &Value::Null);
            conditions::with_list(&status, conditions::list(&status).to_vec())
        };
        if no_decisions(&rest) != no_decisions(&object["status"]) {
            object = self.store(Some("status"), &object, &rest).await?;
        }
        Ok(json!({"status": conditions::with_decisions(&object["status"], &decisions)}))
    }

    fn record(&mut self, status: Value) {
        self.result.changed = status != self.result.before;
        self.result.after = status;
    }

    /// The patch can touch nothing but the status, and fails with a conflict if `object` is stale.
    async fn store(
        &self,
        subresource: Option<&str>,
        object: &Value,
        status: &Value,
    ) -> Result<Value, ClusterError> {
        let guard = PatchOperation::Replace(ReplaceOperation {
            path: PointerBuf::from_tokens(["metadata", "resourceVersion"]),
            value: object["metadata"]["resourceVersion"].clone(),
        });
        let path = PointerBuf::from_tokens(["status"]);
        let change = match status {
            Value::Null => PatchOperation::Remove(RemoveOperation { path }),
            _ => PatchOperation::Add(AddOperation { path, value: status.clone() }),
        };
        let patch = Patch::<()>::Json(json_patch::Patch(vec![guard, change]));
        let params = PatchParams {
            dry_run: self.result.dry_run,
            field_manager: Some(FIELD_MANAGER.into()),
            field_validation: Some(ValidationDirective::Strict),
            ..PatchParams::default()
        };
        let (requests, name) = (self.target.requests(), &self.target.name);
        let request = match subresource {
            Some(subresource) => requests.patch_subresource(subresource, name, &params, &patch),
            None => requests.patch(name, &params, &patch),
        };
        match self.cluster.send(request).await {
            // The server may have failed after it stored the write.
            Err(ClusterError::Api(error)) if error.code >= 500 => Some(self.read().await?)
                .filter(|live| live["status"] == *status)
                .ok_or(ClusterError::Api(error)),
            outcome => outcome,
        }
    }

    async fn read(&self) -> Result<Value, ClusterError> {
        self.cluster.send(self.target.requests().get(&self.target.name, &GetParams::default())).await
    }
}
