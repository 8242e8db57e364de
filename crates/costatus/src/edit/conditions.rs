//! `status.conditions` as a map by type.

use serde_json::{Value, json};

use super::Draft;

const TIME: &str = "lastTransitionTime";
/// The conditions of a CertificateSigningRequest that only `/approval` writes.
pub const DECISIONS: [&str; 2] = ["Approved", "Denied"];

/// `True`, `False` or `Unknown`, from any spelling of it.
pub fn parse_status(text: &str) -> Option<&'static str> {
    ["True", "False", "Unknown"].into_iter().find(|status| status.eq_ignore_ascii_case(text))
}

pub fn list(status: &Value) -> &[Value] {
    status["conditions"].as_array().map_or(&[], Vec::as_slice)
}

fn find<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    list(status).iter().rfind(|condition| condition["type"] == name)
}

/// The type as the status spells it, so that `ready` does not become a twin of `Ready`.
pub fn existing_spelling<'a>(status: &'a Value, typed: &'a str) -> &'a str {
    let mut names = list(status).iter().filter_map(|condition| condition["type"].as_str());
    if find(status, typed).is_some() {
        typed
    } else {
        names.find(|name| name.eq_ignore_ascii_case(typed)).unwrap_or(typed)
    }
}

/// `status` with another list of conditions.
pub fn with_list(status: &Value, conditions: Vec<Value>) -> Result<Value, String> {
    let mut fields = match status {
        Value::Null => serde_json::Map::new(),
        Value::Object(fields) if matches!(status["conditions"], Value::Null | Value::Array(_)) => {
            fields.clone()
        }
        _ => return Err("its status.conditions is not a list; use `patch`".into()),
    };
    fields.insert("conditions".into(), conditions.into());
    Ok(fields.into())
}

/// Sets one condition. A reason and a message that explained another status go with it.
pub fn set(
    status: &Value,
    name: &str,
    value: &str,
    texts: [(&str, Option<&str>); 2],
) -> Result<Value, String> {
    let mut fields = find(status, name).and_then(Value::as_object).cloned().unwrap_or_default();
    fields.insert("type".into(), name.into());
    let old = fields.insert("status".into(), value.into());
    for (key, text) in texts {
        match text {
            Some(text) => _ = fields.insert(key.into(), text.into()),
            None if old.as_ref().and_then(canonical) != Some(value) => _ = fields.remove(key),
            None => {}
        }
    }
    let mut conditions = list(status).to_vec();
    put(&mut conditions, fields.into());
    with_list(status, conditions)
}

pub fn remove(status: &Value, name: &str) -> Result<Value, String> {
    let kept: Vec<_> = list(status).iter().filter(|condition| condition["type"] != name).cloned().collect();
    let unchanged = kept.len() == list(status).len();
    with_list(status, kept).map(|edited| if unchanged { status.clone() } else { edited })
}

/// Merges each of `patches` into the condition of its type. As in [`set`], a new status drops the old reason and message.
pub fn merge(status: &Value, patches: &[Value]) -> Vec<Value> {
    let mut conditions = list(status).to_vec();
    for patch in patches {
        let old = conditions.iter().rfind(|condition| condition["type"] == patch["type"]);
        let mut condition = old.cloned().unwrap_or_else(|| json!({}));
        let flips =
            canonical(&patch["status"]).is_some_and(|new| Some(new) != canonical(&condition["status"]));
        if let Some(fields) = condition.as_object_mut().filter(|_| flips) {
            fields.retain(|key, _| key != "reason" && key != "message");
        }
        json_patch::merge(&mut condition, patch);
        put(&mut conditions, condition);
    }
    conditions
}

/// Puts a condition in the place of the first of its type, and removes the others of that type.
fn put(conditions: &mut Vec<Value>, condition: Value) {
    let same = |other: &Value| other["type"] == condition["type"];
    let at = conditions.iter().position(same).unwrap_or(conditions.len());
    conditions.retain(|other| !same(other));
    conditions.insert(at, condition);
}

fn canonical(status: &Value) -> Option<&'static str> {
    match status {
        Value::Bool(value) => Some(if *value { "True" } else { "False" }),
        _ => parse_status(status.as_str()?),
    }
}

/// What becomes of a `lastTransitionTime` that an edit gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GivenTimes {
    /// It is written, as for a restored status.
    Keep,
    /// It is written only if the condition's status changes too.
    OnlyWithNewStatus,
}

/// The fields to add to an edited condition that lacks them. Schemas differ, so a refusal may change the set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AutoFields {
    pub now: String,
    pub time: bool,
    pub reason: bool,
    pub message: bool,
}

/// Applies the rules to the conditions that an edit touched: one of each type, one spelling of a
/// status, and a time that moves only with it.
pub fn normalize(before: &Value, draft: &mut Draft, auto_fields: &AutoFields, times: GivenTimes) {
    let keep_times = times == GivenTimes::Keep;
    let Some(Value::Array(conditions)) = draft.status.get_mut("conditions") else { return };
    let touched: Vec<_> =
        conditions.iter().filter(|condition| !list(before).contains(condition)).cloned().collect();
    let mut normalized = Vec::new();
    for condition in touched {
        let (Some(name), Some(mut fields)) = (condition["type"].as_str(), condition.as_object().cloned())
        else {
            continue;
        };
        if normalized.contains(&condition["type"]) {
            draft.warnings.push(format!("the condition {name} is given twice; the last one counts"));
        }
        normalized.push(condition["type"].clone());
        let old = find(before, name).unwrap_or(&Value::Null);
        let status = canonical(&condition["status"]);
        // A schema that has a boolean there keeps it.
        if let Some(status) = status {
            let boolean = old["status"].is_boolean() && status != "Unknown";
            fields.insert("status".into(), if boolean { (status == "True").into() } else { status.into() });
        }
        let moved = old.is_null()
            || (status != canonical(&old["status"])
                || status.is_none() && condition["status"] != old["status"]);
        let given =
            Some(&condition[TIME]).filter(|time| !time.is_null() && (keep_times || **time != old[TIME]));
        let time = match given {
            Some(time) if keep_times || moved || old[TIME].is_null() => time.clone(),
            None if moved => auto_fields.time.then(|| auto_fields.now.clone()).into(),
            Some(_) => {
                draft
                    .warnings
                    .push(format!("the {TIME} of {name} stays, because its status does not change"));
                old[TIME].clone()
            }
            None => old[TIME].clone(),
        };
        if !time.is_null() {
            fields.insert(TIME.into(), time);
        }
        for (wanted, key, text) in
            [(auto_fields.reason, "reason", "ManuallySet"), (auto_fields.message, "message", "")]
        {
            if wanted {
                fields.entry(key).or_insert_with(|| text.into());
            }
        }
        put(conditions, fields.into());
    }
    // Adding a copy of a condition touches none, and must not leave two.
    let mut unmatched = list(before).to_vec();
    let mut seen = Vec::new();
    conditions.retain(|condition| {
        let was_there =
            unmatched.iter().position(|old| old == condition).map(|at| unmatched.swap_remove(at)).is_some();
        let is_first = !seen.contains(&condition["type"]);
        seen.push(condition["type"].clone());
        was_there || is_first || !condition["type"].is_string()
    });
}

/// `status` with the Approved and Denied conditions of `source` in place of its own.
pub fn with_decisions(status: &Value, source: &Value) -> Value {
    let mut conditions = list(status).to_vec();
    for name in DECISIONS {
        match find(source, name) {
            Some(decision) => put(&mut conditions, decision.clone()),
            None => conditions.retain(|condition| condition["type"] != name),
        }
    }
    if conditions == list(status) {
        status.clone()
    } else {
        with_list(status, conditions).unwrap_or_else(|_| status.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn before() -> Value {
        json!({"phase": "Up", "conditions": [
            {"type": "Ready", "status": "True", "reason": "Fine", TIME: "then"},
            {"type": "Other", "status": "false"},
        ]})
    }

    fn normalized(status: Value, times: GivenTimes) -> Draft {
        let mut draft = Draft::from(status);
        normalize(
            &before(),
            &mut draft,
            &AutoFields { now: "now".into(), time: true, ..AutoFields::default() },
            times,
        );
        draft
    }

    fn after_set(name: &str, value: &str, message: Option<&str>) -> Value {
        normalized(
            set(&before(), name, value, [("reason", None), ("message", message)]).unwrap(),
            GivenTimes::OnlyWithNewStatus,
        )
        .status
    }

    #[test]
    fn a_new_status_moves_the_time_and_sheds_the_old_reason() {
        let mut expected = before();
        expected["conditions"][0] = json!({"type": "Ready", "status": "False", TIME: "now"});
        assert_eq!(after_set("Ready", "False", None), expected);
    }

    #[test]
    fn a_new_message_keeps_the_time_and_the_reason() {
        let mut expected = before();
        assert_eq!(after_set("Ready", "True", None), expected);
        expected["conditions"][0]["message"] = "m".into();
        assert_eq!(after_set("Ready", "True", Some("m")), expected);
    }

    #[test]
    fn an_appended_condition_replaces_the_one_of_its_type() {
        for appended in
            [json!({"type": "Ready", "status": true, "reason": "Fine"}), before()["conditions"][0].clone()]
        {
            let mut status = before();
            status["conditions"].as_array_mut().unwrap().push(appended);
            assert_eq!(normalized(status, GivenTimes::OnlyWithNewStatus).status, before());
        }
    }

    fn with_given_time() -> Value {
        let mut status = before();
        status["conditions"][0][TIME] = "given".into();
        status
    }

    #[test]
    fn a_given_time_is_ignored_with_a_warning_if_the_status_stays() {
        let patched = normalized(with_given_time(), GivenTimes::OnlyWithNewStatus);
        assert_eq!((patched.status, patched.warnings.len()), (before(), 1));
    }

    #[test]
    fn a_restored_time_is_kept() {
        assert_eq!(normalized(with_given_time(), GivenTimes::Keep).status, with_given_time());
    }

    #[test]
    fn a_given_time_is_kept_with_a_new_status() {
        let mut status = with_given_time();
        status["conditions"][0]["status"] = "False".into();
        assert_eq!(normalized(status.clone(), GivenTimes::OnlyWithNewStatus).status, status);
    }

    #[test]
    fn duplicates_that_others_wrote_stay_until_their_type_is_set() {
        let twice =
            json!({"conditions": [{"type": "A", "status": "True"}, {"type": "A", "status": "False"}]});
        for (name, expected) in [("B", 3), ("A", 1)] {
            let mut draft =
                Draft::from(set(&twice, name, "False", [("reason", None), ("message", None)]).unwrap());
            normalize(&twice, &mut draft, &AutoFields::default(), GivenTimes::OnlyWithNewStatus);
            assert_eq!(list(&draft.status).len(), expected);
        }
    }

    #[test]
    fn a_boolean_status_stays_one() {
        let stored = json!({"conditions": [{"type": "A", "status": true}]});
        for (value, expected) in [("True", true), ("False", false)] {
            let mut draft =
                Draft::from(set(&stored, "A", value, [("reason", None), ("message", None)]).unwrap());
            normalize(&stored, &mut draft, &AutoFields::default(), GivenTimes::OnlyWithNewStatus);
            assert_eq!(draft.status, json!({"conditions": [{"type": "A", "status": expected}]}));
        }
    }

    #[test]
    fn removing_what_is_not_there_changes_nothing() {
        assert_eq!(remove(&Value::Null, "A").unwrap(), Value::Null);
    }

    #[test]
    fn conditions_that_are_not_a_list_are_refused() {
        assert!(remove(&json!({"conditions": {"A": true}}), "A").is_err());
    }
}
