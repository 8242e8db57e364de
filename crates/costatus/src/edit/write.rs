//! Read, edit, write, and compare the reply. A conflict starts again from the read.

use std::time::Duration;

use costatus_core::dropped::{self, Zeros};
use kube::api::{GetParams, Patch, PatchParams, ValidationDirective};
use serde_json::{Value, json};

use super::conditions::{self, Fill};
use super::report::{Report, Verdict};
use super::target::Target;
use super::{Edit, refusal};
use crate::connect::{Cluster, Failure};

const MAX_CONFLICTS: u32 = 60;
const FIELD_MANAGER: &str = "costatus-edit";

enum Fault {
    Request(Failure),
    /// The edit does not apply, or did not take.
    Edit(String),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Request(failure)
    }
}

/// Edits one status. What concerns only this object is in the report; an error concerns the whole cluster.
pub async fn write<E: Edit>(
    cluster: &Cluster,
    target: &Target,
    edit: &E,
    dry_run: bool,
) -> Result<Report, Failure> {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    // A restored status gains no time that it did not have, unless the schema insists.
    let fill = Fill { now, time: !E::RESTORES, ..Fill::default() };
    let mut tried = vec![fill.clone()];
    let mut writer = Writer { cluster, target, fill, report: Report::of(target, dry_run) };
    let mut conflicts = 0;
    let (verdict, error) = loop {
        let status = match writer.attempt(edit).await {
            Ok(()) if writer.report.changed => {
                return Ok(Report { result: Verdict::Changed, ..writer.report });
            }
            Ok(()) => return Ok(writer.report),
            Err(Fault::Edit(error)) => break (Verdict::Failed, error),
            Err(Fault::Request(Failure::Api(status))) if status.code != 401 => status,
            Err(Fault::Request(failure)) => return Err(failure),
        };
        match status.code {
            404 => break (Verdict::Missing, "not found".into()),
            409 if conflicts == MAX_CONFLICTS => {
                break (
                    Verdict::Failed,
                    format!("another writer got in first {MAX_CONFLICTS} times; try again"),
                );
            }
            409 => {
                conflicts += 1;
                // Random, so that writers who collided part.
                tokio::time::sleep(Duration::from_millis(fastrand::u64(..10 << conflicts.min(6)))).await;
            }
            _ => {
                let explanation = refusal::explain(&status);
                let fill = refusal::adjust(&writer.fill, &explanation);
                if tried.contains(&fill) {
                    break (Verdict::Failed, explanation);
                }
                tried.push(fill.clone());
                writer.fill = fill;
            }
        }
    };
    writer.report.fail(verdict, error);
    Ok(writer.report)
}

struct Writer<'a> {
    cluster: &'a Cluster,
    target: &'a Target,
    fill: Fill,
    report: Report,
}

impl Writer<'_> {
    async fn attempt<E: Edit>(&mut self, edit: &E) -> Result<(), Fault> {
        let mut object = self.read().await?;
        let before = object["status"].clone();
        // An approval from an earlier attempt is stored already, and stays part of the change.
        if !self.report.changed || self.report.dry_run {
            self.report.before = before.clone();
        }
        self.record(before.clone());
        let mut draft = edit.status(self.target, &object).map_err(Fault::Edit)?;
        conditions::settle(&before, &mut draft, &self.fill, E::RESTORES);
        self.report.warnings = draft.warnings;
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
        Err(Fault::Edit(format!("the server {}", differences.join(", "))))
    }

    /// Approved and Denied go to `/approval`, and the rest to `/status`. Each ignores the other's part.
    async fn write_signing_request(&mut self, mut object: Value, wanted: &Value) -> Result<Value, Failure> {
        let decided = conditions::with_decisions(&object["status"], wanted);
        let mut decisions = object["status"].clone();
        if decided != object["status"] {
            let reply = self.store(Some("approval"), &object, &decided).await?;
            decisions = reply["status"].clone();
            self.record(decisions.clone());
            if !self.report.dry_run {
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
        self.report.changed = status != self.report.before;
        self.report.after = status;
    }

    /// The patch can touch nothing but the status, and fails with a conflict if `object` is stale.
    async fn store(
        &self,
        subresource: Option<&str>,
        object: &Value,
        status: &Value,
    ) -> Result<Value, Failure> {
        let version = &object["metadata"]["resourceVersion"];
        let guard = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version});
        let change = match status {
            Value::Null => json!({"op": "remove", "path": "/status"}),
            _ => json!({"op": "add", "path": "/status", "value": status}),
        };
        let patch = serde_json::from_value(json!([guard, change]))
            .map_err(|error| self.cluster.failure(kube::Error::SerdeError(error)))?;
        let patch = Patch::<()>::Json(patch);
        let params = PatchParams {
            dry_run: self.report.dry_run,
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
            Err(Failure::Api(error)) if error.code >= 500 => {
                Some(self.read().await?).filter(|live| live["status"] == *status).ok_or(Failure::Api(error))
            }
            outcome => outcome,
        }
    }

    async fn read(&self) -> Result<Value, Failure> {
        self.cluster.send(self.target.requests().get(&self.target.name, &GetParams::default())).await
    }
}
