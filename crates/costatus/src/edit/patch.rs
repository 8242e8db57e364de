//! Merge patches and JSON patches that can reach only the status.
//!
//! They are applied here, not by the server, so that the rules for conditions hold for the result.

use anyhow::{Context, bail, ensure};
use costatus_bundle::files::describe;
use json_patch::PatchOperation;
use serde_json::{Value, json};

use super::target::Target;
use super::{Draft, Edit, conditions};

pub enum Patch {
    /// What the patch has under `status`.
    Merge(Value),
    Json(json_patch::Patch),
}

impl Patch {
    pub fn merge(patch: Value) -> anyhow::Result<Self> {
        let mut fields = match patch {
            Value::Object(fields) => fields,
            Value::Array(_) => bail!("the patch is a list; for a JSON patch, add --type json"),
            other => {
                bail!("the patch is {}, not a mapping such as {{\"status\": {{...}}}}", describe(&other))
            }
        };
        let status = fields.remove("status");
        if let Some(key) = fields.keys().next() {
            bail!("the patch sets {key:?}, which is outside the status; write it as {{\"status\": {{...}}}}");
        }
        let status = status.context("the patch has no status")?;
        ensure!(
            status.is_object() || status.is_null(),
            "the patch's status is {}, not a mapping",
            describe(&status)
        );
        ensure!(
            conditions::list(&status).iter().all(|condition| condition["type"].is_string()),
            "each condition in a merge patch needs a type"
        );
        Ok(Self::Merge(status))
    }

    pub fn json(patch: Value) -> anyhow::Result<Self> {
        ensure!(patch.is_array(), "a JSON patch is a list of operations, and this is {}", describe(&patch));
        let patch: json_patch::Patch =
            serde_json::from_value(patch).context("the JSON patch is not valid")?;
        for operation in &patch.0 {
            let written = match operation {
                PatchOperation::Test(_) => vec![],
                PatchOperation::Move(operation) => vec![operation.from.as_str(), operation.path.as_str()],
                other => vec![other.path().as_str()],
            };
            for path in written {
                ensure!(
                    path == "/status" || path.starts_with("/status/"),
                    "the patch writes {path:?}, which is outside /status"
                );
            }
        }
        Ok(Self::Json(patch))
    }

    fn apply(&self, object: &Value) -> Result<Value, String> {
        let before = &object["status"];
        let mut object = object.clone();
        match self {
            Self::Merge(patch) => {
                let mut status = before.clone();
                json_patch::merge(&mut status, patch);
                match conditions::list(patch) {
                    [] => Ok(status),
                    patches => conditions::with_list(&status, conditions::merge(before, patches)),
                }
            }
            Self::Json(patch) => {
                // So that the first field, or the first condition, can be added like any other.
                let appends =
                    patch.0.iter().any(|operation| operation.path().as_str() == "/status/conditions/-");
                if appends && before["conditions"].is_null() {
                    json_patch::merge(&mut object, &json!({"status": {"conditions": []}}));
                } else if before.is_null() {
                    json_patch::merge(&mut object, &json!({"status": {}}));
                }
                json_patch::patch(&mut object, patch).map_err(|error| {
                    let (number, place) = (error.operation + 1, &error.path);
                    format!("operation {number} of the patch failed at {place}: {}", error.kind)
                })?;
                Ok(object["status"].clone())
            }
        }
    }
}

impl Edit for Patch {
    fn status(&self, _: &Target, object: &Value) -> Result<Draft, String> {
        self.apply(object).map(Draft::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_that_writes_outside_the_status_is_refused() {
        for patch in [json!({"spec": {}}), json!({"status": {}, "metadata": {}}), json!({"phase": "Up"})] {
            assert!(Patch::merge(patch).err().unwrap().to_string().contains("outside the status"));
        }
        for operation in [
            json!({"op": "add", "path": "/statusx", "value": 1}),
            json!({"op": "replace", "path": "", "value": {}}),
            json!({"op": "move", "from": "/spec/a", "path": "/status/a"}),
        ] {
            assert!(Patch::json(json!([operation])).err().unwrap().to_string().contains("outside /status"));
        }
    }

    #[test]
    fn a_merge_patch_merges_conditions_by_type() {
        let object = json!({"status": {"a": 1, "conditions": [{"type": "A", "x": 1}, {"type": "B"}]}});
        let patch =
            Patch::merge(json!({"status": {"a": null, "conditions": [{"type": "A", "y": 2}]}})).unwrap();
        let expected = json!({"conditions": [{"type": "A", "x": 1, "y": 2}, {"type": "B"}]});
        assert_eq!(patch.apply(&object).unwrap(), expected);
    }

    #[test]
    fn a_json_patch_may_read_the_spec_and_start_a_status() {
        let patch = Patch::json(json!([
            {"op": "test", "path": "/spec/a", "value": 1},
            {"op": "copy", "from": "/spec/a", "path": "/status/a"},
        ]))
        .unwrap();
        assert_eq!(patch.apply(&json!({"spec": {"a": 1}})).unwrap(), json!({"a": 1}));
    }

    #[test]
    fn a_json_patch_names_the_operation_that_failed() {
        let patch = Patch::json(json!([{"op": "test", "path": "/spec/a", "value": 1}])).unwrap();
        assert!(
            patch
                .apply(&json!({"spec": {"a": 2}}))
                .unwrap_err()
                .starts_with("operation 1 of the patch failed")
        );
    }
}
